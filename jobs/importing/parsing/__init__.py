"""Parses a file into statements. The stages are `preprocessing`, `outline`, `filler` and `reader`."""
