"""The common-sense check, with its stored captions and rules."""
