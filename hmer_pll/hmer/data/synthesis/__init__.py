"""Endless formulas, written with real symbols, in which the place of every symbol is known."""
