"""LaTeX as tokens."""
