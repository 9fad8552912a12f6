"""What the datasets of both halves share."""
