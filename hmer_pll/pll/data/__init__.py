"""Image datasets, their candidate sets and their views."""
