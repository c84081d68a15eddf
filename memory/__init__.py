"""The data model and its storage: events, entries, markdown, ledger, index, matching and recall."""
