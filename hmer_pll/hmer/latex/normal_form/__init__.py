"""From LaTeX as people type it, and from published captions, to one spelling in tokens."""
