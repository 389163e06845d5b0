"""The eval_graph commands."""
