"""Whose word something is. A person outranks an agent, and an agent outranks a judge."""

PERSON, AGENT, JUDGE = "person", "agent", "judge"
