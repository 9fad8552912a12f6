"""From tokens to LaTeX that compiles, and to MathML."""
