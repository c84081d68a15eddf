"""Every change to entries, as records in runs, and the fold that makes entries of them."""
