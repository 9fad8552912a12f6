"""The callbacks that every model needs, and brings to any trainer."""
