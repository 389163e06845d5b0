"""Training transformation-aware embeddings."""
