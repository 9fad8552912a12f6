"""Reading with the pointer network.

An export has a copy of `reader` and of all that it imports, so that it reads as `predict` does.
Those modules need only NumPy, Pillow and SciPy.
"""
