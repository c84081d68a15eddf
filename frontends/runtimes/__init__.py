"""Connects the agents on this machine to a home, proves each connection, and takes it all back."""
