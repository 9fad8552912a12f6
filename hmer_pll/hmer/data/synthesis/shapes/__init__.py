"""The handwritten and printed symbols that synthesis writes with."""
