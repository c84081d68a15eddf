"""The terms and keys that the index finds entries by. The gate imports from here, so this is empty."""
