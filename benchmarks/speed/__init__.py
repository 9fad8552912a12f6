"""Our speed and memory beside the official code's. docs/speed.md has the method and the figures."""
