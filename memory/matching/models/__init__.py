"""Downloads and runs the local models."""
