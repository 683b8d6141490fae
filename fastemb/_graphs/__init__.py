"""This package turns edges into walks, and walks into vectors."""
