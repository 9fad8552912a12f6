"""Preprocessing: background removal, cropping, rescaling, and finding a page's lines."""
