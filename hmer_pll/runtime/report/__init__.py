"""Comparing finished runs: reading them, grouping them, and the tables and curves."""
