"""The commands. Each parses its arguments, calls one job or action, and prints."""
