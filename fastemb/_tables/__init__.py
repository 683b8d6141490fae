"""Rows and fields: delimited text, JSON Lines and Parquet."""
