"""Measuring graphs, searches, captions and the check against labelled cases."""
