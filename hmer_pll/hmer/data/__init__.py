"""Formula datasets: reading, splitting, augmenting and batching."""
