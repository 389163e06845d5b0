"""Starting or joining Ray, and spreading work over it."""
