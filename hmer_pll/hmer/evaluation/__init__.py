"""Judging readings: metrics, scoring, error analysis, and resolving candidate sets."""
