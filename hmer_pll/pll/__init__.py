"""Partial-label learning: each training image has a set of candidate classes, one right."""
