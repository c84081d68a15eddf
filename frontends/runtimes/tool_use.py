"""One tool call in a form that is the same for all runtimes: where it worked, and what it printed."""

import os

_EDITING = {"edit", "multiedit", "write", "notebookedit", "strreplace", "delete", "applypatch"}
_EDITING |= {"editfile", "writefile", "searchreplace", "replace", "filechange", "create"}
_PATH_KEYS = ("file_path", "notebook_path", "absolute_path", "target_file", "path", "paths", "include")
_FOLDER_KEYS = ("dir_path", "working_directory", "workdir", "cwd")
_OUTPUT_KEYS = ("stdout", "stderr", "output", "llmContent", "content", "file", "task")
_PATCH_LINES = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_SHELL_PUNCTUATION = str.maketrans(dict.fromkeys("`<>()=:", " ") | dict.fromkeys(";&|\n", " ; "))
# The commands that only show or search text that is stored somewhere.
_VIEWERS = (
    *("cat", "bat", "head", "tail", "sed", "awk", "nl", "less", "grep", "egrep", "rg", "ag", "find", "fd"),
    *("ls", "wc", "sort", "uniq", "cut", "tr", "jq", "diff", "echo", "printf", "cd", "pwd", "true"),
    *("for", "done", "dreamfold"),
)
_GIT_VIEWERS = frozenset(
    ["diff", "show", "log", "grep", "blame", "status", "ls-files", "view", "list", "api"]
)
_SURVEYS = frozenset(["diff", "show", "log", "grep", "egrep", "rg", "ag", "Grep"])
_READERS = frozenset(["cat", "bat", "sed", "nl"])
_LOG_SUFFIXES = (".log", ".out", ".output", ".err")
_BACKGROUND_READERS = ("BashOutput", "TaskOutput", "read_background_output", "read_bash")
_CURSORS_RECORDING_TOOLS = ("MCP:remember", "MCP:wrap_up")  # Cursor does not name the server.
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
        self.output = ""
        """What a command printed, or the log that the call read."""
        self.failure: str | None = None
        """The output of a shell command that failed. None if it succeeded or the user interrupted it."""
        self.has_failed = False
        """The runtime reported an error, for any kind of tool."""

    def error(self) -> str:
        """Return a failed command on the first line and its output below, or "" if none failed."""
        if self.failure is None:
            return ""
        return f"{' '.join(self.command.split())[:_QUOTED_CHARACTERS]}\n{self.failure}"

    def places(self) -> tuple[list[str], list[str]]:
        """Return the files that the call names or shows a diff of, and the folders in which it runs."""
        if not self.is_shell:
            return list(dict.fromkeys(self.named_files(self.folder)))[:_MOST_FILES], []
        words, output = _words_in(self.command), self.failure or self.output
        files, folders = _places_in_command(words, self.shell_folder())
        diffs = [number for number, word in enumerate(words) if word in ("diff", "show", "log")]
        if "diff --git " in output or (output and diffs):
            from ...memory.index.gate import top_of
            from .diffs import changed_files

            folder = _places_in_command(words[: max(diffs, default=len(words))], self.shell_folder())[1][-1]
            top = folder if "--relative" in words else top_of(folder) or folder
            files += changed_files(self.command, output, top)
        return list(dict.fromkeys(map(os.path.normpath, files))), list(dict.fromkeys(folders))

    def is_survey(self) -> bool:
        """Return whether the call searches or compares its files, and reads none of them."""
        words = _words_in(self.command) if self.is_shell else [self.name]
        return not _SURVEYS.isdisjoint(words) and _READERS.isdisjoint(words)

    def reads_a_log(self) -> bool:
        if self.is_shell:
            # A word such as `console.log` is usually a search pattern, so a bare name must exist.
            files, _ = _places_in_command(words := _words_in(self.command), self.shell_folder())
            return any(map(_is_log, [*files, *(word for word in words if "*" in word or "/" in word)]))
        is_named = not is_editing(self.name) and any(map(_is_log, self.named_files(self.folder)))
        return is_named or self.name in _BACKGROUND_READERS

    def shows_a_run(self) -> bool:
        """Return whether a program printed the output. Source code can contain an error's text as well."""
        if self.reads_a_log():
            return True
        from ...memory.shell import simple_commands

        commands = simple_commands(self.command[:_SEARCHED_CHARACTERS])
        return not all(one.script() or _is_viewer(one.program, one.arguments) for one in commands)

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
    if "dreamfold" in tool or tool in _CURSORS_RECORDING_TOOLS:
        return tool.endswith(("remember", "wrap_up", "wrap-up"))
    text = " ".join(map(str, command)) if isinstance(command, list) else str(command)
    if is_editing(tool) or "dreamfold" not in text:
        return False
    import re

    return re.search(_RECORDING_COMMAND, text) is not None


def text_in(result: object) -> str:
    """Return the text of a tool's result, wherever the runtime has put it."""
    if isinstance(result, dict):
        return "\n".join(filter(None, (text_in(result.get(key)) for key in _OUTPUT_KEYS)))
    return as_text(result)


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
    return [path for path in paths if path and "\0" not in path]


def _words_in(command: str) -> list[str]:
    """Split a line roughly, with `;` between its commands. `shell.py` is too slow to load for every call."""
    words = []
    for number, part in enumerate(command[:_SEARCHED_CHARACTERS].replace('"', "'").split("'")):
        # Quoted text is either one path with spaces, or a line for another shell.
        words += [part] * (number % 2) + part.translate(_SHELL_PUNCTUATION).split()
    return words


def _places_in_command(words: list[str], start: str) -> tuple[list[str], list[str]]:
    """Return the existing files that a command names, and the folder of each of its steps."""
    folder = shells_folder = os.path.normpath(start)
    files, folders = [], [folder]
    for before, word in zip(["", *words], [] if words[:1] == ["dreamfold"] else words, strict=False):
        path = os.path.normpath(os.path.join(folder, _expanded(word)))
        if word == ";":
            folders.append(folder := shells_folder)
        elif before in ("cd", "pushd", "-C") and os.path.isdir(path):
            folders.append(folder := path)
            shells_folder = shells_folder if before == "-C" else path
        elif os.path.isfile(path):
            files.append(path)
    return list(dict.fromkeys(files))[:_MOST_FILES], folders


def _expanded(word: str) -> str:
    start, slash, rest = word.partition("/")
    return os.path.expanduser("~") + slash + rest if start in ("~", "$HOME", "${HOME}") else word


def _is_viewer(program: str, arguments: list[str]) -> bool:
    if program in ("git", "gh"):
        return "run" not in arguments and not _GIT_VIEWERS.isdisjoint(arguments)
    return program in _VIEWERS


def _is_log(path: str) -> bool:
    """Return whether a file has the suffix of a log, or is plain text outside any repository."""
    from ...memory.index.gate import top_of

    suffix = os.path.splitext(path)[1]
    is_plain = suffix in ("", ".txt") and os.path.isfile(path) and not os.access(path, os.X_OK)
    return suffix in _LOG_SUFFIXES or (is_plain and not top_of(os.path.dirname(path)))
