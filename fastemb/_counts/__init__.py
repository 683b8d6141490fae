"""Co-occurrence counts and the association measures on them."""
