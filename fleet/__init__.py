"""Agents talking: inboxes, the review loop, tasks, leases and topics."""
