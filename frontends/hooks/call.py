"""One call of a hook: its arguments, its payload in any runtime's dialect, its answer and its log."""

import json
import os
import sys

from ...memory import ids, local_layout

EVENTS = ("session-start", "prompt", "tool", "subagent-start", "stop", "pre-compact", "session-end")
RUNTIMES = ("claude", "codex", "gemini", "cursor")
LOG = f"{local_layout.LOGS}/hooks.log"
"""Under the home's local folder."""
PROBE = "DREAMFOLD_PROBE"
"""The variable that `doctor` sets for its trial call, which must leave no trace."""
DELEGATING_TOOL = "invoke_agent"
TEXT_BYTES = 9500
"""Claude Code and Codex cut a hook's text at 10,000. The rest is room for the JSON around it."""

_LOG_BYTES = 200_000


class HookCall:
    def __init__(self, arguments: list[str]) -> None:
        options, words = _parse(arguments)
        self.event = words[0] if words else ""
        self.runtime = options.get("--runtime", "")
        self.payload: dict[str, object] = {}
        self._root = options.get("--home") or os.environ.get("DREAMFOLD_HOME")

    @property
    def root(self) -> str:
        """The home's folder. Installed hooks name it, which spares them the import of `Home`."""
        if not self._root:
            from ...memory.home import Home

            self._root = str(Home().root)
        return os.path.abspath(os.path.expanduser(self._root))

    @property
    def session(self) -> str:
        return self.text("conversation_id") or self.text("session_id")

    @property
    def folder(self) -> str:
        """Where the agent works. Cursor runs hooks in its own folder, and names the project's."""
        roots = self.payload.get("workspace_roots")
        if isinstance(roots, list) and roots and isinstance(roots[0], str):
            return roots[0]
        return self.text("cwd") or (os.sep if self.runtime == "cursor" else os.getcwd())

    @property
    def agent(self) -> str:
        return os.environ.get("DREAMFOLD_AGENT", "").strip() or self.runtime

    def text(self, key: str) -> str:
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""

    def mapping(self, key: str) -> dict[str, object]:
        value = self.payload.get(key)
        return value if isinstance(value, dict) else {}

    def has_home(self) -> bool:
        return any(os.path.isdir(f"{self.root}/{name}") for name in (".dreamfold", "org-memory", "projects"))

    def is_ours(self) -> bool:
        """False when Cursor runs Claude Code's hooks, which it does beside its own."""
        return not (self.runtime == "claude" and "cursor_version" in self.payload)

    def is_off(self) -> bool:
        """Whether the memory is switched off here. While nothing is off, this loads nothing."""
        marks = f"{self.root}/{local_layout.FOLDER}/{local_layout.OFF}"
        if not os.environ.get("DREAMFOLD_OFF") and not (os.path.isdir(marks) and os.listdir(marks)):
            return False
        from ...memory.home import Home
        from ...memory.projects.off import is_off

        return is_off(Home(self.root), self.folder)

    def is_delegating(self) -> bool:
        """Gemini has no event for a subagent's start, only the one before the tool that starts it."""
        return self.text("hook_event_name") == "BeforeTool" and self.text("tool_name") == DELEGATING_TOOL

    def mark(self, name: str) -> str:
        """The path of a file that notes something about this session."""
        return mark_path(self.root, self.session, name)

    def read_payload(self) -> None:
        """A payload that cannot be read counts as empty: the brief can do without one."""
        if self.event not in EVENTS or self.runtime not in RUNTIMES:
            raise ValueError(f"usage: dreamfold hook {'|'.join(EVENTS)} --runtime {'|'.join(RUNTIMES)}")
        if sys.stdin is None or sys.stdin.isatty():
            return
        try:
            data = getattr(sys.stdin, "buffer", sys.stdin).read()
            text = data.decode("utf-8", "replace") if isinstance(data, bytes) else data
            self.payload = dict(json.loads(text.lstrip("\ufeff").strip() or "{}"))
        except (OSError, ValueError, TypeError, RecursionError) as error:
            log_failure(self, ValueError(f"the payload is not a JSON object: {error}"))

    def tell(self, event: str, *texts: str) -> None:
        """Add the texts to the agent's context, if any. `event` is for a payload that names none."""
        text = "\n\n".join(text.strip("\n") for text in texts if text)
        if not text:
            return
        if self.runtime == "cursor":
            self.answer(({"continue": True} if self.event == "prompt" else {}) | {"additional_context": text})
        else:
            name = self.text("hook_event_name") or event
            self.answer({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}})

    def answer(self, value: object) -> None:
        text = json.dumps(value, ensure_ascii=False) + "\n"
        try:
            if hasattr(sys.stdout, "buffer"):
                sys.stdout.buffer.write(text.encode("utf-8", "replace"))
            else:
                sys.stdout.write(text)
            sys.stdout.flush()
        except BrokenPipeError:
            # Python would fail again on its last flush, and exit with 120.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def mark_path(root: str, session: str, name: str) -> str:
    return f"{root}/{local_layout.FOLDER}/{local_layout.SESSIONS}/{ids.derive('session', session)}.{name}"


def log_failure(call: HookCall, error: BaseException) -> None:
    """Add a line to the home's hook log. Not to stderr, which Gemini would take for the answer."""
    import time
    from contextlib import suppress

    with suppress(Exception):
        from ...memory.secrets import mask

        if not call.has_home():
            return
        path = f"{call.root}/{local_layout.FOLDER}/{LOG}"
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if os.path.exists(path) and os.path.getsize(path) > _LOG_BYTES:
            os.replace(path, f"{path}.old")
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        line = " ".join(f"{now} {call.runtime} {call.event}: {type(error).__name__}: {error}".split())
        with open(path, "a", encoding="utf-8", errors="replace") as log:
            log.write(mask(line)[:1000] + "\n")


def _parse(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    options, words = {}, []
    rest = iter(arguments)
    for argument in rest:
        name, equals, value = argument.partition("=")
        if name in ("--home", "--runtime"):
            options[name] = value if equals else next(rest, "")
        elif not argument.startswith("-"):
            words.append(argument)
    return options, words
