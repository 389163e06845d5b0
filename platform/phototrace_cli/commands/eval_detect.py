"""The eval_detect commands."""
