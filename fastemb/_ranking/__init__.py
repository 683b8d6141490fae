"""This package finds the rows with the best scores, for words and texts alike."""
