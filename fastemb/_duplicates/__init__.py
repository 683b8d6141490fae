"""This package finds the texts that repeat each other, by their wording or by their vectors."""
