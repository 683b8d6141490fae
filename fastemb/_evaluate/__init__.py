"""This package scores and measures models: on evaluation sets, by their loss, and against each other."""
