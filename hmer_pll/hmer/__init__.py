"""Handwritten mathematical expression recognition."""
