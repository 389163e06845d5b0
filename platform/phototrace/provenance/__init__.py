"""Which image was edited from which."""
