"""The local models: where they are, and how they are run."""
