"""Learning from cheap labels: CAN for handwritten formulas, PaPi for partial labels."""

__version__ = "0.1.0"
