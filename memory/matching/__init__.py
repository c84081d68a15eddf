"""Finding the entries that a statement may concern, and judging how it stands to each."""
