"""The `dreamfold` command. Each command parses, calls one job and prints."""
