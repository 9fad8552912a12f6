"""A run's folder, which training, inference and reports all read."""
