"""Training a clarifier: recipes, and the two trainers that run them."""
