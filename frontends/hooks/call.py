"""One call of a hook: its arguments, its runtime's adapter, its answer and its log."""

import os
import sys

from ...memory import limits, local_layout, runtimes
from ..runtimes import BaseAdapter, JsonObject, join_texts, load_adapter, parse_json

EVENTS = (
    "session-start",
    "prompt",
    "before-tool",
    "tool",
    "subagent-start",
    "stop",
    "pre-compact",
    "session-end",
)
RUNTIMES = tuple(name for name, runtime in runtimes.RUNTIMES.items() if runtime.hooks_file)
LOG = f"{local_layout.LOGS}/hooks.log"
"""Relative to the home's `.dreamfold/` folder."""
PROBE = "DREAMFOLD_PROBE"
"""`doctor` sets this environment variable when it tests a hook. The hook must then write nothing."""
TEXT_BYTES = 9500
"""The limit on a hook's text. Claude Code and Codex truncate at 10,000 bytes, including the JSON."""

_LOG_LINE_CHARACTERS = 1000
_LOG_BYTES = 200_000


class HookCall:
    adapter: BaseAdapter
    """Set by `read_payload`."""

    def __init__(self, arguments: list[str]) -> None:
        options, words = _parse(arguments)
        self.event = words[0] if words else ""
        self.runtime = options.get("--runtime", "")
        self.notice = ""
        """A message for the user, which the next answer carries."""
        self.chosen_root = options.get("--home") or os.environ.get("DREAMFOLD_HOME")

    @property
    def root(self) -> str:
        """The home's folder. Installed hooks pass `--home`, so they need not import `Home`."""
        if not self.chosen_root:
            from ...memory.home import Home

            self.chosen_root = str(Home().root)
        return os.path.abspath(os.path.expanduser(self.chosen_root))

    @property
    def session(self) -> str:
        return self.adapter.session

    @property
    def folder(self) -> str:
        return self.adapter.folder()

    @property
    def agent(self) -> str:
        return os.environ.get("DREAMFOLD_AGENT", "").strip() or self.runtime

    def is_headless(self) -> bool:
        return self.adapter.is_headless()

    def has_home(self) -> bool:
        return any(os.path.isdir(f"{self.root}/{name}") for name in (".dreamfold", "org-memory", "projects"))

    def is_off(self) -> bool:
        """Return whether the memory is off for this folder or session. Fast if it is on everywhere."""
        marks = f"{self.root}/{local_layout.FOLDER}/{local_layout.OFF}"
        if not (os.path.isdir(marks) and os.listdir(marks)):
            return self.is_session_off()
        from ...memory.home import Home
        from ...memory.projects.off import is_off

        return is_off(Home(self.root), self.folder, self.session)

    def is_session_off(self) -> bool:
        from ...memory import sessions

        return sessions.is_switched_off(self.root, self.session)

    def note_if_session_off(self) -> None:
        """The runtime still saves the prompts. Mark the session, so that they are never read later."""
        from ...memory import sessions

        if self.session and self.is_session_off() and not os.environ.get(PROBE):
            sessions.append_text(self.session_file(sessions.WAS_OFF), "")

    def note_folder(self) -> None:
        """Save the session's folder for the MCP server, which does not follow it into a worktree."""
        from ...memory import sessions

        # A subagent may have a worktree of its own, but shares the session's server.
        if not (self.session and self.adapter.text("cwd")) or self.adapter.subagent or os.environ.get(PROBE):
            return
        noted = sessions.noted_folder(self.root, self.session)
        # Save a move into a folder that is switched off too, so that the server refuses to record there.
        if noted != self.folder and (noted or not self.is_off()):
            sessions.note_folder(self.root, self.session, self.folder)

    def is_rewound(self) -> bool:
        """Return whether the context must be rebuilt, because the session was rewound or forked."""
        from ...memory import sessions

        adapter, mark = self.adapter, self.session_file(sessions.REWOUND)
        is_in_turn = self.event not in ("session-start", "prompt")
        if not self.session or adapter.subagent or (is_in_turn and not adapter.logs_rewind_late):
            return False
        path = sessions.session_file(self.root, self.session, sessions.FOLLOWED, adapter.transcript_path)
        position = sessions.read_text(path).rpartition("\n")[2]
        if adapter.transcript_path and (position or not is_in_turn):
            is_rewound, reached = adapter.find_rewind(position)
            if reached != position and not sessions.append_text(path, f"\n{reached}"):
                return False
            if (is_rewound or (not position and adapter.has_history())) and not adapter.resets_context():
                sessions.append_text(mark, "\n")
        return os.path.exists(mark) and not self.is_off()

    def reminds_headless(self) -> bool:
        """Return whether the user wants reminders in sessions that a script runs."""
        from ...memory.home import Home

        return Home(self.root).settings.ask_headless

    def session_file(self, kind: str) -> str:
        from ...memory import sessions

        return sessions.session_file(self.root, self.session, kind)

    def read_payload(self) -> None:
        """Validate the arguments, and load the runtime's adapter with the JSON on standard input."""
        if self.event not in EVENTS or self.runtime not in RUNTIMES:
            raise ValueError(f"usage: dreamfold hook {'|'.join(EVENTS)} --runtime {'|'.join(RUNTIMES)}")
        payload: JsonObject = {}
        if sys.stdin is not None and not sys.stdin.isatty():
            try:
                data = getattr(sys.stdin, "buffer", sys.stdin).read(limits.REQUEST_BYTES + 1)
                if len(data) > limits.REQUEST_BYTES:
                    raise ValueError(f"it is larger than the limit of {limits.REQUEST_BYTES:,} bytes")
                text = data.decode("utf-8", "replace") if isinstance(data, bytes) else data
                payload = dict(parse_json(text.lstrip("\ufeff").strip() or "{}"))
            except (OSError, ValueError, TypeError, RecursionError) as error:
                # Carry on with an empty payload, which is enough for the brief.
                log_failure(self, ValueError(f"the payload is not a usable JSON object: {error}"))
        self.adapter = load_adapter(self.runtime, self.event, payload)

    def add_context(self, *texts: str) -> None:
        """Add the texts to the agent's context. Print nothing if all are empty."""
        if text := join_texts(*texts):
            self.answer(self.adapter.context_answer(text))

    def answer(self, value: JsonObject) -> None:
        import json

        values, self.notice = self.adapter.with_notice(value, self.notice) if self.notice else [value], ""
        text = "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in values)
        try:
            if hasattr(sys.stdout, "buffer"):
                sys.stdout.buffer.write(text.encode("utf-8", "replace"))
            else:
                sys.stdout.write(text)
            sys.stdout.flush()
        except BrokenPipeError:
            # Redirect stdout, or Python's final flush would fail too and the exit code would be 120.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def log_failure(call: HookCall, error: BaseException) -> None:
    """Add a line to the home's hook log. Never use stderr: Gemini CLI would read it as the answer."""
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
            log.write(mask(line)[:_LOG_LINE_CHARACTERS] + "\n")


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
