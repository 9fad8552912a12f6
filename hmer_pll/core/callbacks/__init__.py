"""What every model needs around its steps. It brings these to any trainer."""
