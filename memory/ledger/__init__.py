"""The ledger: a log of every change to entries, and the fold that computes the entries from it."""
