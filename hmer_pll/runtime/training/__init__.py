"""A run from start to end: build, fit, evaluate and resume."""
