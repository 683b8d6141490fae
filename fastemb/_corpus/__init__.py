"""This package holds a whole text as ids: the pass that reads it, its phrases, and `Corpus`."""
