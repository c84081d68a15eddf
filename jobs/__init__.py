"""What runs on the memory: wrap-up, dream, sync, corrections, import and the schedule."""
