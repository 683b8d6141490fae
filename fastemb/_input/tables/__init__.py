"""Arrow parses tables from files and from memory, and this package finds what their columns mean."""
