"""Which project a folder or a typed name means."""
