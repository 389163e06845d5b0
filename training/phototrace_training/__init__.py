"""Data synthesis, losses, Ray Train loops and Ray Tune searches."""
