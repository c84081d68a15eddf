"""The steps of planning that the dream, sync and corrections share."""
