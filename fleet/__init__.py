"""Coordination between agents: inboxes, handoffs, reviews, tasks, locks and topics."""
