"""Results as pages and pictures that a person can check."""
