"""Anchors: the things in a project's code that a statement names, and whether they are still there."""
