"""The provenance paper's method and its baselines. Each method's module has a `find_links(photos, options)`."""
