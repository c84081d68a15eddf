# The real Claude Code, Codex and Gemini CLI, for the end-to-end tests.
need ps procps
need ip iproute2
from_npm runtimes @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0
