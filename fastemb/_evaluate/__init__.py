"""Scores on evaluation sets, and the SGNS objective as a measure."""
