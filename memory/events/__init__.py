"""What agents record: event files, who recorded them, and which of them still wait for a dream."""
