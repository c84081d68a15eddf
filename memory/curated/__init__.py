"""The markdown files: reading a person's edits out of them, and patching entries into them."""
