"""Reading with the pointer network.

An export has a copy of `engine`, `preprocessing`, `framing` and `search`, so that it reads as
`predict` does. Those need only NumPy, Pillow and SciPy.
"""
