"""This package fits sentence encoders, and pools word vectors with them."""
