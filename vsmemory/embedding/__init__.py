"""Models: text in, vectors out."""
