"""This package holds word vectors and their queries."""
