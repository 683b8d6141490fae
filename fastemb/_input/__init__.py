"""The one way in: any source becomes a stream of text, or a table of named columns."""
