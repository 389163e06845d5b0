"""The ways to link images. Each module has a `find_links(photos, options)`."""
