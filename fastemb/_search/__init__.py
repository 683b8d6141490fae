"""This package holds the index of texts: building it, its keywords, its ranking and its duplicates."""
