"""What every model needs: errors, safe loading, checkpoints, downloads and schedules."""
