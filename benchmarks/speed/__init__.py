"""Our speed and memory beside the official code's. docs/results.md has the method and the figures."""
