"""The active entries in a form that is quick to read: the SQLite index, and the forecast laid over it."""
