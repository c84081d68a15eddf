# The real Claude Code, Codex, Gemini CLI and Copilot CLI, for the end-to-end tests.
need ps procps
need ip iproute2
from_npm runtimes @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 \
    @github/copilot@1.0.102
