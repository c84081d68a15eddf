"""Splits a shell line into its simple commands, and matches a guard's command against them.

Nothing is expanded or run, and invalid syntax raises no error. `shlex` cannot do this job: it knows no
substitutions or here-documents, and does not say which words were quoted.
"""

import os
import re

_SHELLS = frozenset(["sh", "bash", "zsh", "dash", "ksh", "fish"])
_KEYWORDS = frozenset(["!", "{", "if", "then", "elif", "else", "while", "until", "do", "time"])
_DEEPEST = 30
_SUBSTITUTION = r"(?P<substitution>\$\()|`(?P<backticks>(?:[^`\\]|\\.)*+)`"
_TOKEN = re.compile(
    r"(?P<space>[ \t\r]+)|(?P<continuation>\\\n)|(?P<redirection><<-|&?[<>]++&?)"
    r"""|(?P<operator>[\n;&|()])|(?P<double>")|'(?P<single>[^']*+)'?|\$'(?P<dollar>(?:[^'\\]|\\.)*+)'"""
    r"|(?P<arithmetic>\$\(\([^()]*+\)\))"
    rf"""|{_SUBSTITUTION}|\\(?P<escaped>.)|(?P<text>[^\s\\<>;&|()"'`$]+|.)""",
    re.DOTALL,
)
_QUOTED_TOKEN = re.compile(
    rf'(?P<double>")|(?P<continuation>\\\n)|{_SUBSTITUTION}|\\(?P<escaped>[\\"`$])|(?P<text>[^\\"`$]+|.)',
    re.DOTALL,
)

_Word = tuple[str, str]
"""A word as it was typed, and without its quotes."""


class Command:
    """A simple command. Its redirections count as words."""

    def __init__(self, words: list[_Word], folder: str) -> None:
        self._typed, self.words = [typed for typed, _ in words], [word for _, word in words]
        self.folder = folder
        """Where it runs, after any earlier `cd` in the line and its own `-C`."""
        is_prefix = [word in _KEYWORDS or bool(re.match(r"\w+=", word)) for word in self._typed]
        self._start = is_prefix.index(False) if False in is_prefix else 0
        self.program = os.path.basename(self.words[self._start])
        self.arguments = self.words[self._start + 1 :]
        if self.program in ("git", "make") and self.arguments[:1] == ["-C"] and self.arguments[1:]:
            self.folder = os.path.join(folder, os.path.expanduser(self.arguments[1]))

    def has_words(self, wanted: list[str]) -> bool:
        """Whether it has these words in this order. The first is a program, and may be given by its path."""
        for position, word in enumerate(self.words):
            if self._may_run(position, wanted[0], has_more_words=len(wanted) > 1):
                rest = iter(self.words[position + 1 :])
                return all(one in rest for one in wanted[1:])
            is_recording = self.words[position + 1 : position + 2] in (["remember"], ["edit"])
            if os.path.basename(word) == "dreamfold" and (position == self._start or is_recording):
                break  # Its arguments are text, such as the guard that is being recorded.
        return False

    def script(self) -> str:
        """The line that it passes to a shell with `-c`, or ""."""
        rest = iter(self.words)
        is_shell = any(os.path.basename(word) in _SHELLS for word in rest)
        if is_shell and any(re.fullmatch(r"-[a-bd-z]*c[a-z]*", word) for word in rest):
            return next((word for word in rest if not word.startswith("-")), "")
        return ""

    def _may_run(self, position: int, program: str, *, has_more_words: bool) -> bool:
        """Whether a word is the program. A later word counts too, as after a wrapper like `sudo`."""
        word, program = self.words[position], program.removeprefix("./")
        if position == self._start or has_more_words:
            return f"/{word}".endswith(f"/{program}")
        # With no further words to confirm it, `grep "pip"` and `ls src/pip` must not count.
        typed = self._typed[position]
        return typed == program or typed.endswith((f"bin/{program}", f"./{program}"))


def simple_commands(line: str, folder: str = "") -> list[Command]:
    """The commands of a line that starts in `folder`, including those in substitutions and in `sh -c`."""
    commands: list[Command] = []
    _Scanner(line, commands, folder, 0).read_list()
    return commands


def matching(guard: str, commands: list[Command]) -> list[Command]:
    """The commands that a guard's command matches. For one like `curl | sh`, each part must match in turn."""
    *earlier, last = [part.words for part in simple_commands(guard)] or [[guard]]
    rest = iter(commands)
    if all(any(command.has_words(words) for command in rest) for words in earlier):
        return [command for command in rest if command.has_words(last)]
    return []


class _Scanner:
    def __init__(self, text: str, commands: list[Command], folder: str, depth: int) -> None:
        self._text, self._commands, self._folder, self._depth = text, commands, folder, depth
        self._position = 0
        self._delimiters: list[_Word] = []
        """Those of the here-documents that begin on the next line."""

    def read_list(self, *, is_nested: bool = False) -> None:
        """Read commands to the end of the text or, if `is_nested`, to the closing parenthesis."""
        words: list[_Word] = []
        typed, word, outer_folders = "", "", []
        while self._depth < _DEEPEST and (token := self._next(_TOKEN)):
            kind, text = token.lastgroup, token[0]
            if kind == "text" and text.startswith("#") and not typed:
                self._position = self._end_of_line()
                continue
            if kind not in ("space", "operator", "redirection"):
                word += self._part_of_word(token)
                typed += "" if kind == "continuation" else self._text[token.start() : self._position]
                continue
            if typed and words and words[-1][0] in ("<<", "<<-"):
                self._delimiters.append((typed, word))
            words += [(typed, word)] if typed else []
            words += [(text, text)] if kind == "redirection" else []
            typed = word = ""
            if kind == "operator":
                self._add(words)
                words = []
                if text == "\n":
                    self._skip_here_documents()
                elif text == "(":
                    outer_folders.append(self._folder)
                elif text == ")" and outer_folders:
                    self._folder = outer_folders.pop()
                elif text == ")" and is_nested:
                    return
        self._add([*words, (typed, word)] if typed else words)

    def _part_of_word(self, token: re.Match[str]) -> str:
        """Read the rest of a token, and return its text without quotes. A substitution gives `$()`."""
        match token.lastgroup:
            case "double":
                parts = []
                while (inner := self._next(_QUOTED_TOKEN)) and inner.lastgroup != "double":
                    parts.append(self._part_of_word(inner))
                return "".join(parts)
            case "substitution":
                nested = self._nested(self._text)
                nested._position = self._position
                nested.read_list(is_nested=True)
                self._position = nested._position
                return "$()"
            case "backticks":
                self._nested(token["backticks"]).read_list()
                return "$()"
            case "dollar":
                escapes = {"n": "\n", "t": "\t"}
                return re.sub(r"\\(.)", lambda one: escapes.get(one[1], one[1]), token["dollar"])
            case "single" | "escaped" as kind:
                return token[kind]
        return "" if token.lastgroup == "continuation" else token[0]

    def _add(self, words: list[_Word]) -> None:
        if not words:
            return
        self._commands.append(command := Command(words, self._folder))
        if script := command.script():
            self._nested(script).read_list()
        if command.program in ("cd", "pushd") and command.arguments:
            self._folder = os.path.join(self._folder, os.path.expanduser(command.arguments[0]))

    def _skip_here_documents(self) -> None:
        for typed, delimiter in self._delimiters:
            last_line = re.compile(rf"(?m)^\t*{re.escape(delimiter)}(?=\r?$|\))")
            found = last_line.search(self._text, self._position)
            start, end = found.span() if found else (len(self._text), len(self._text))
            if typed == delimiter:
                # Without quotes around the delimiter, the shell runs the substitutions in the text.
                body = self._nested(self._text[self._position : start])
                while token := body._next(_QUOTED_TOKEN):
                    body._part_of_word(token)
            self._position = end
        self._delimiters.clear()

    def _nested(self, text: str) -> "_Scanner":
        return _Scanner(text, self._commands, self._folder, self._depth + 1)

    def _next(self, tokens: re.Pattern[str]) -> re.Match[str] | None:
        if token := tokens.match(self._text, self._position):
            self._position = token.end()
        return token

    def _end_of_line(self) -> int:
        end = self._text.find("\n", self._position)
        return len(self._text) if end < 0 else end
