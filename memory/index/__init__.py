"""The current entries in a form that is quick to read: an SQLite index, and a forecast of later changes."""
