"""The curated markdown files: capturing a person's edits from them, and writing entries into them."""
