"""From candidate links, and an analyst's decisions, to the graph."""
