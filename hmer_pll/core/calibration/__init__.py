"""Confidences and their uncertainty: fitting, thresholds for a stated precision, and statistics."""
