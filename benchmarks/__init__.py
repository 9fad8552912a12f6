"""Timings. Run each from the checkout: python -m benchmarks.NAME --help"""
