"""What happens around the steps of a run, one callback to a file."""
