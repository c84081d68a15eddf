"""The commands that need a handwritten parser: `setup`, the servers, and those with subcommands."""
