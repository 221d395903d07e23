"""Episodes and runs as people read them. Nothing here needs a model."""
