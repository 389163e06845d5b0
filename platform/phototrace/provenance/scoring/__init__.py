"""From comparisons to candidate links: their odds, their direction and their words."""
