"""The operations on the memory: recording, the dream, sync, corrections, import and the daily job."""
