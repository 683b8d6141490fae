"""A whole text as ids: the pass that reads it, its phrases, and `Corpus`."""
