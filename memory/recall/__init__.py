"""Chooses which of the current entries a reader is given: brief, recall and search."""
