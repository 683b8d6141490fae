"""From any source to tokens, and from tokens to ids and n-grams."""
