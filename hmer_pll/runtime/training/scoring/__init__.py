"""Scoring test sets: the end of `train`, and all of `evaluate`."""
