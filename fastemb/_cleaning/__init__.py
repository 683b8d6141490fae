"""This package drops the duplicates from a source of texts, and writes what is kept in the same format."""
