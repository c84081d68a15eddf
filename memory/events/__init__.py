"""What agents record: event files, who recorded them, and which are still pending."""
