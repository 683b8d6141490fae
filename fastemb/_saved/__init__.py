"""The saved file, which holds any of our objects."""
