"""What happens around a model: configuration, the run folder, saving and tracking."""
