"""Candidates: lasting statements from a person's prompts, which wait in the review until they are accepted.

A language model finds them through a worksheet. Without one, `fallback.py` uses the list in `phrases.py`.
"""
