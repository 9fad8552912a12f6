"""LaTeX: one parser and its tree, rendered as tokens, as typed LaTeX and as MathML."""
