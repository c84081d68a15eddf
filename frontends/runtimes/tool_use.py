"""One tool call in a form that is the same for all runtimes: the files that it touched, and its error."""

import os

_EDITING = {"edit", "multiedit", "write", "notebookedit", "strreplace", "delete", "applypatch"}
_EDITING |= {"editfile", "writefile", "searchreplace", "replace", "filechange"}
_PATH_KEYS = ("file_path", "notebook_path", "absolute_path", "target_file", "path", "paths", "include")
_FOLDER_KEYS = ("dir_path", "working_directory", "workdir", "cwd")
_PATCH_LINES = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_SHELL_PUNCTUATION = str.maketrans(dict.fromkeys("'\"`;&|<>()=", " "))
_SEARCHED_CHARACTERS = 2000
_QUOTED_CHARACTERS = 200
_MOST_FILES = 20
_RECORDING_COMMAND = (
    r"""(?:^|[\s/;&|("'])dreamfold["']?\s+(?:--home[ =]\S+\s+)?(?:remember|wrap-up)\b(?! (?:-h|--help))"""
)


class ToolUse:
    def __init__(self, name: str, arguments: dict[str, object], folder: str, is_shell: bool) -> None:
        self.name, self.arguments, self.folder, self.is_shell = name, arguments, folder, is_shell
        self.command = _command_line(arguments.get("command"))
        self.failure: str | None = None
        """The output of a shell command that failed. None if it succeeded or the user interrupted it."""
        self.has_failed = False
        """The runtime reported an error, for any kind of tool."""

    def error(self) -> str:
        """Return a failed command on the first line and its output below, or "" if none failed."""
        if self.failure is None:
            return ""
        return f"{' '.join(self.command.split())[:_QUOTED_CHARACTERS]}\n{self.failure}"

    def files(self) -> list[str]:
        """Return the absolute paths of the files that the call names."""
        if self.is_shell:
            files = _files_in_command(self.command, self.shell_folder())
        else:
            files = self.named_files(self.folder)
        return list(dict.fromkeys(map(os.path.normpath, files)))[:_MOST_FILES]

    def named_files(self, folder: str) -> list[str]:
        """Return the absolute paths of the files in its arguments or its patch, relative to `folder`."""
        return [os.path.normpath(os.path.join(folder, path)) for path in _named_paths(self.arguments)]

    def shell_folder(self) -> str:
        """Return the folder in which its command starts."""
        subfolders = (as_text(self.arguments.get(key)) for key in _FOLDER_KEYS)
        return os.path.join(self.folder, next(filter(None, subfolders), ""))

    def has_recorded(self) -> bool:
        return self.failure is None and not self.has_failed and is_recording(self.name, self.command)


def is_editing(tool: str) -> bool:
    return tool.lower().replace("_", "") in _EDITING


def is_recording(tool: str, command: object) -> bool:
    """Return whether a tool call is our `remember` or `wrap-up`, through MCP or a shell."""
    if "dreamfold" in tool:
        return tool.endswith(("remember", "wrap_up", "wrap-up"))
    text = " ".join(map(str, command)) if isinstance(command, list) else str(command)
    if is_editing(tool) or "dreamfold" not in text:
        return False
    import re

    return re.search(_RECORDING_COMMAND, text) is not None


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _command_line(command: object) -> str:
    """Return a command as a shell line. Some runtimes give a list of words."""
    if not isinstance(command, list):
        return as_text(command)
    import shlex

    return shlex.join(map(as_text, command))


def _named_paths(arguments: dict[str, object]) -> list[str]:
    values = [arguments.get(key) for key in _PATH_KEYS]
    paths = [as_text(path) for value in values for path in (value if isinstance(value, list) else [value])]
    patch = _command_line(arguments.get("command") or arguments.get("patch")).split("\n")
    paths += [line.partition(": ")[2].strip() for line in patch if line.startswith(_PATCH_LINES)]
    return [path for path in paths if path]


def _files_in_command(command: str, folder: str) -> list[str]:
    """Return the existing files that a command names. Agents often read files through the shell."""
    command, files = command[:_SEARCHED_CHARACTERS], []
    words = command.translate(_SHELL_PUNCTUATION).split()
    if words[:1] == ["dreamfold"]:
        return []
    words += [*command.split("'")[1::2], *command.split('"')[1::2]]  # A quoted path may contain spaces.
    for before, word in zip(["", *words], words, strict=False):
        path = os.path.join(folder, word)
        if before == "cd":
            folder = path
        elif os.path.isfile(path):
            files.append(path)
    return files
