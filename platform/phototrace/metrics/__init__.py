"""Measures of graphs, searches and detections."""
