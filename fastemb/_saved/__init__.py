"""This package writes and reads the saved file, which holds any of our objects."""
