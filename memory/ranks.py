"""The ranks of those who state or decide something: a person outranks an agent, which outranks a judge."""

PERSON, AGENT, JUDGE = "person", "agent", "judge"
