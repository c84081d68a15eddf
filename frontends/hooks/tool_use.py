"""What a finished tool call did, from any runtime's payload: the files that it touched, and its error."""

import os

from .call import HookCall

_EDITING = {"edit", "multiedit", "write", "notebookedit", "strreplace", "delete", "applypatch"}
_EDITING |= {"editfile", "writefile", "searchreplace", "replace", "filechange"}
_SHELLS = ("Bash", "Shell", "run_shell_command")
_PATH_KEYS = ("file_path", "notebook_path", "absolute_path", "target_file", "path", "paths", "include")
_PATCH_LINES = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_SHELL_MARKS = str.maketrans(dict.fromkeys("'\"`;&|<>()=", " "))
_COMMAND_CHARACTERS = 2000
_MOST_FILES = 20
_RECORDING_COMMAND = (
    r"""(?:^|[\s/;&|("'])dreamfold["']?\s+(?:--home[ =]\S+\s+)?(?:remember|wrap-up)\b(?! (?:-h|--help))"""
)
_READERS = ("cat", "sed", "head", "tail", "nl", "rg", "grep")
_FAILURE_WORDS = (
    *("err", "fail", "fatal", "panic", "exception", "traceback", "cannot", "can't", "could not", "unable"),
    *("denied", "refused", "invalid", "missing", "not found", "no such", "timed out"),
)


class ToolUse:
    def __init__(self, call: HookCall) -> None:
        name, given = call.text("tool_name"), call.mapping("tool_input")
        command, folder = _text(given.get("command")), call.folder
        self.is_edit = is_editing(name)
        self.error = ""
        """A failed command on the first line, then its output."""
        output: str | None = None
        if name in _SHELLS:
            output, folder = (
                _codex_outcome(call, command) if call.runtime == "codex" else (_failure(call), folder)
            )
            if output is not None:
                self.error = f"{' '.join(command.split())[:200]}\n{output}"
            within = _text(given.get("dir_path") or given.get("working_directory"))
            files = _files_in_command(command, os.path.join(folder, within))
        else:
            files = [os.path.join(folder, path) for path in _named_paths(given)]
        self.files = list(dict.fromkeys(map(os.path.normpath, files)))[:_MOST_FILES]
        """Absolute paths."""
        has_failed = output is not None or "Failure" in call.text("hook_event_name")
        has_failed = has_failed or bool(call.mapping("tool_response").get("error"))
        self.is_recording = not has_failed and is_recording(name, command)


def is_editing(tool: str) -> bool:
    return tool.lower().replace("_", "") in _EDITING


def is_recording(tool: str, command: object) -> bool:
    if "dreamfold" in tool:
        return tool.endswith(("remember", "wrap_up", "wrap-up"))
    text = " ".join(map(str, command)) if isinstance(command, list) else str(command)
    if is_editing(tool) or "dreamfold" not in text:
        return False
    import re

    return re.search(_RECORDING_COMMAND, text) is not None


def _named_paths(given: dict[str, object]) -> list[str]:
    values = [given.get(key) for key in _PATH_KEYS]
    paths = [_text(path) for value in values for path in (value if isinstance(value, list) else [value])]
    patch = _text(given.get("command") or given.get("patch")).split("\n")
    paths += [line.partition(": ")[2].strip() for line in patch if line.startswith(_PATCH_LINES)]
    return [path for path in paths if path]


def _files_in_command(command: str, folder: str) -> list[str]:
    """The words of a command that are files. Codex reads only through its shell, and the others often do."""
    command, files = command[:_COMMAND_CHARACTERS], []
    words = command.translate(_SHELL_MARKS).split()
    if words[:1] == ["dreamfold"]:
        return []
    quoted = [*command.split("'")[1::2], *command.split('"')[1::2]]
    for before, word in zip(["", *words, *quoted], [*words, *quoted], strict=False):
        path = os.path.join(folder, word)
        if before == "cd":
            folder = path
        elif os.path.isfile(path):
            files.append(path)
    return files


def _failure(call: HookCall) -> str | None:
    """The output of a command that failed; None if it did not, or if the user stopped it."""
    if call.payload.get("is_interrupt"):
        return None
    if error := call.text("error") or call.text("error_message"):
        return error
    if call.runtime == "gemini":
        response = call.mapping("tool_response")
        content = _text(response.get("llmContent"))
        # The command's own output comes first, and may hold any words.
        codes = [line for line in content.split("\n")[-5:] if line.startswith("Exit Code: ")]
        has_failed = response.get("error") or (codes and codes[-1] != "Exit Code: 0")
        return _text(response.get("returnDisplay")) or content if has_failed else None
    if call.runtime == "cursor":
        import json

        try:
            result = json.loads(call.text("tool_output"))
            outputs = (_text(result.get(key)) for key in ("stdout", "stderr", "output"))
            return "\n".join(outputs).strip() if result["exitCode"] else None
        except (ValueError, LookupError, AttributeError):
            return None
    return None


def _codex_outcome(call: HookCall, command: str) -> tuple[str | None, str]:
    """As `_failure`, and the folder that the command ran in. Codex tells both only to its transcript."""
    from .tail import codex_command

    output = call.text("tool_response")
    item = codex_command(call.text("transcript_path"), call.text("tool_use_id"), len(output))
    if item is None:
        is_reading, ending = command.partition(" ")[0] in _READERS, output[-_COMMAND_CHARACTERS:].lower()
        return output if not is_reading and any(
            word in ending for word in _FAILURE_WORDS
        ) else None, call.folder
    folder = _text(item.get("cwd")).removeprefix("file://")
    return output if item.get("exit_code") else None, folder if os.path.isdir(folder) else call.folder


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
