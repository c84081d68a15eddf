"""Benchmarks of quality and speed. They are run from a clone and are not installed."""
