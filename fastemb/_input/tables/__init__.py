"""Tables from files and from memory. Arrow parses them, and we find what their columns mean."""
