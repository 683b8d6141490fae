"""From edges to walks, and from walks to vectors."""
