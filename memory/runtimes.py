"""Who is running this command: which agent, in which session, as the environment tells it."""

import os

HUMAN = "human"

# Runtime: (the variable that it sets for its shell, the variables that may hold its session).
# The order settles a tie: an agent that another one started is more often Gemini or Codex than Claude.
_VARIABLES = {
    "gemini": ("GEMINI_CLI", ("GEMINI_SESSION_ID",)),
    "codex": ("CODEX_THREAD_ID", ("CODEX_SESSION_ID", "CODEX_THREAD_ID")),  # A subagent has its own thread.
    "copilot": ("COPILOT_CLI", ("COPILOT_AGENT_SESSION_ID",)),
    "claude": ("CLAUDECODE", ("CLAUDE_CODE_SESSION_ID",)),
    "cursor": ("CURSOR_AGENT", ("CURSOR_CONVERSATION_ID",)),
}


def detect_agent() -> str:
    """`DREAMFOLD_AGENT`, else the runtime whose shell this is, else `human`."""
    return _variable("DREAMFOLD_AGENT") or detect_runtime() or HUMAN


def detect_session() -> str | None:
    """`DREAMFOLD_SESSION`, else the runtime's session. Gemini tells its shell none."""
    if named := _variable("DREAMFOLD_SESSION"):
        return named
    runtime = detect_runtime()
    return next(filter(None, map(_variable, _VARIABLES[runtime][1])), None) if runtime else None


def detect_runtime() -> str | None:
    """The runtime whose shell this is, whatever its agent is called."""
    marked = [runtime for runtime, (mark, _) in _VARIABLES.items() if _variable(mark)]
    if len(marked) > 1:
        from .processes import ancestors

        # An agent inherits the variables of the agent that started it. The nearer one is asking.
        for process in ancestors():
            if nearest := next((runtime for runtime in marked if runtime in process.program), None):
                return nearest
    return marked[0] if marked else None


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
