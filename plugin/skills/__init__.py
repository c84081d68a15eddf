"""Agent Skills, one folder each."""
