"""Worksheets: a language model reads the entries, and code checks its answer.

The daily job's judge, an agent with the skill, MCP and the API all get their worksheets from `sheet.py`, and
have their answers applied by `applying.py`.
"""
