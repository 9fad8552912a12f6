"""Using a trained reader: from a user's picture to LaTeX, with a confidence."""
