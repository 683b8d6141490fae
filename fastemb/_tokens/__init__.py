"""This package turns text into tokens, and tokens into ids and n-grams."""
