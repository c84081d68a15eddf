"""Whole-process CPU time of every job that a user or an agent waits for, beside two peers."""
