"""Finds the entries that are similar to a statement, and judges whether it repeats or updates them."""
