"""Scores the judge on labelled pairs and streams, and fits its weights."""
