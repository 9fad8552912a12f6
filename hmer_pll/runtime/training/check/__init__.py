"""The `check` command: reading all of a dataset, and saying what is in it."""
