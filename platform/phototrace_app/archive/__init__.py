"""Collections: filling them and searching them."""
