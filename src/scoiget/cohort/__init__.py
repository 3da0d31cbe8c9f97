"""What the patients of a study share, from the small tables of their results."""
