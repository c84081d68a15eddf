"""What is believed right now, and which of it a reader is given."""
