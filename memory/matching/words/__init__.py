"""The rule-based judge, which compares words and needs no model."""
