"""Separates what a person typed from what a runtime, an editor or a hook added to their message.

Only the runtimes' own markup is used, so a paste that the runtime did not mark counts as typed. The prompt
hook calls this, so `re` is imported only for a message that has markup.
"""

REMINDER_PREFIX = "[dreamfold]"
"""Starts our reminder to record, which Gemini CLI and Cursor can store as a user message."""

_PLAN = "Implement the following plan:\n"
# The openings of messages that a runtime writes in the user's role.
_GENERATED = (
    # Claude Code
    "Stop hook feedback",
    "Operation stopped by hook:",
    "[Request interrupted",
    "Caveat: The messages below",
    "This session is being continued from a previous conversation",
    _PLAN,
    "The user wants to clarify these questions.",
    "Base directory for this skill:",
    "Another Claude session sent a message",
    "A peer session sent a message",
    "The coordinator sent a message",
    # Codex
    "# Context from my IDE setup:",
    "# AGENTS.md instructions for ",
    "Generate a file named AGENTS.md that serves as a contributor guide",
    "Another language model started to solve this problem",
    # Gemini CLI
    "Here is the user's editor context as a JSON object.",
    "Here is a summary of changes in the user's editor context",
    "I ran the following shell command:\n",
    "You are an AI agent that brings the power of Gemini",
    "System: Please continue.",
    # Copilot CLI
    "You have not yet marked the task as complete using the task_complete tool.",
)
# Runtimes put untagged instructions around these elements, so nothing in such a message is typed.
_NOTICES = (
    "<task-notification",
    "<teammate-message",
    "<cross-session-message",
    "<agent-message",
    "<channel ",
)
_PASTE = "pasted_content"
_CODEX_REQUEST = "## My request for Codex:"
_GEMINI_FILES = "--- Content from referenced files ---"

# Runtimes' tags have two or more words, unlike HTML's. The exceptions are listed.
_TAG = r"<(/?)([^\W_]+[-_][\w-]+|timestamp|skill)(\s[^<>]*)?>"
_TYPED_TAGS = ("user_query", "command-name", "command-args")
_PLACEHOLDER = r"\[(?:Pasted [Tt]ext|Pasted Content|Paste #|Image #|\.\.\.Truncated text)[^\[\]\n]{0,40}\]"


def typed_text(message: str) -> str:
    """Return the part of a user message that a person typed, or "" if there is none.

    A line break replaces each removed part, so that the text around it does not join into a new sentence.
    """
    if any(line.startswith(_NOTICES) for line in message.lstrip().split("\n", 2)[:2]):
        return ""
    text = _without_elements(message) if "<" in message else message
    # Selected text can contain Codex's heading too, so use the last one.
    text = text.rpartition(_CODEX_REQUEST)[2].partition(_GEMINI_FILES)[0].partition(REMINDER_PREFIX)[0]
    if "<user_query>" in text:
        text = _content_of("user_query", text)
    elif text.lstrip().startswith("<command-name>"):
        text = f"{_content_of('command-name', text)} {_content_of('command-args', text)}"
    text = _joined(split_at_pastes(text))
    return "" if text.startswith(_GENERATED) or _is_bare_command(text) else text


def request_text(message: str) -> str:
    """Return what a message asks for: the typed part, or an approved plan, and any marked pastes, fenced."""
    if message.startswith(_PLAN):
        return message.removeprefix(_PLAN)
    pastes = (part.partition(">")[2].partition("</" + _PASTE)[0] for part in message.split("<" + _PASTE)[1:])
    return _joined([typed_text(message), *(f"```\n{paste.replace('```', '')}\n```" for paste in pastes)])


def split_at_pastes(text: str) -> list[str]:
    """Return the text before, between and after placeholders such as `[Pasted text #1]`."""
    if "[" not in text:
        return [text]
    import re

    return [part.strip() for part in re.split(_PLACEHOLDER, text)]


def _joined(parts: list[str]) -> str:
    return "\n".join(filter(None, map(str.strip, parts)))


def _is_bare_command(text: str) -> bool:
    """Return whether this is a slash command with at most one word after it, such as `/model opus`."""
    words = text.split(maxsplit=2) if text.startswith("/") else []
    return 0 < len(words) <= 2 and text.isascii() and text.count("/", 0, len(words[0])) == 1


def _content_of(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]


def _without_elements(text: str) -> str:
    """Remove each `<some_tag>...</some_tag>`, in linear time even if many tags are never closed."""
    import re

    tags = [tag for tag in re.finditer(_TAG, text) if tag[2] not in _TYPED_TAGS]
    # Claude Code repeats a paste's id in its closing tag, so that the pasted text cannot close it.
    repeated = {tag[2] + tag[3] for tag in tags if tag[1] and tag[3]}
    names = [full if (full := tag[2] + (tag[3] or "")) in repeated else tag[2] for tag in tags]
    last_closing = {name: tag.start() for name, tag in zip(names, tags, strict=True) if tag[1]}
    kept: list[str] = []
    position, inside, closed = 0, "", ""
    for name, tag in zip(names, tags, strict=True):
        if tag[1]:
            # A second closing tag means that the first was part of the content.
            if name == (inside or closed):
                position, inside, closed = tag.end(), "", name
        elif not inside and last_closing.get(name, -1) > tag.start():
            kept.append(text[position : tag.start()])
            inside = name
        elif not inside and name == _PASTE and tag[3]:
            return _joined([*kept, text[position : tag.start()]])
    return _joined([*kept, text[position:]])
