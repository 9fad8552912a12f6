"""Our speed and memory beside the official code's. docs/results.md has method and figures."""
