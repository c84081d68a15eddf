"""Chooses the entries for one message, and puts them into words. The brief and recall share this."""
