"""Calls to the optional language model."""
