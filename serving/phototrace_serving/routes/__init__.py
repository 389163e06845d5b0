"""The endpoints, a module for each topic."""
