"""All input comes in here, where any source becomes a stream of text or a table of named columns."""
