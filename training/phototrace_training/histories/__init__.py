"""Labelled edit histories, made from any photos, for training and measuring the link scorer."""
