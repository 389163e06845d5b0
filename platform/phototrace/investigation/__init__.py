"""One image's whole story."""
