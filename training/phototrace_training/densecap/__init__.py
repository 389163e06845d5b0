"""Training DenseCap, and making the data that it learns from."""
