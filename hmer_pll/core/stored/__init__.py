"""Migrations of what earlier releases stored. No code outside asks which release wrote a file."""
