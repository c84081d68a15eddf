"""Parses one file of a project: whether it is code or a test, and how it uses a name.

An old name stays in changelogs, comments, messages and tests long after the code has dropped it, so these
are distinguished from code. One pattern for each family of languages finds comments and strings well enough.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

CODE, TEST, UNREAD = "code", "test", "unread"
_LINE_BEFORE, _LINE_AFTER = 200, 300
"""How many bytes of a long line are read on each side of a name."""

_DOCUMENT_EXTENSION = re.compile("md|mdx|mdc|markdown|rst|adoc|org|tex")
_OUTPUT_EXTENSION = re.compile(
    "txt|log|lock|lockb|sum|snap|map|svg|csv|tsv|jsonl|ndjson|po|pot"
    "|patch|diff|ipynb|cast|png|jpg|jpeg|gif|webp|ico|icns|pdf|woff|woff2|ttf|otf|eot|zip|gz|tgz|xz|bz2|jar"
    "|mp3|mp4|mov|wav|webm|wasm|bin|so|dylib|dll|exe|db|sqlite|npz|onnx|pt|parquet"
)
_UNREAD_PATH = re.compile(
    r"(?:^|/)(?:ISSUE_TEMPLATE|node_modules|vendor|third_party|\.yarn|__snapshots__|\.changeset|archived?)/"
    r"|(?:^|/)(?:CHANGELOG|CHANGES|HISTORY|NEWS|LICEN[CS]E|README|NOTICE)$|[-.]lock\.\w+$|\.min\.\w+$"
)
_READ_ANYWAY = re.compile(r"(?:requirements[^/]*|requirements/[^/]*|constraints|CMakeLists)\.txt$")
_TEST_PATH = re.compile(
    r"(?:^|/)(?:[Tt]ests?|testing|testutils?|__tests__|__mocks__|spec|e2e|testdata|fixtures|\w+[-_]tests?)/"
    r"|(?:^|/)(?:test_[^/]*|conftest\.py|tests\.\w+)$|(?:[._-](?:test|spec)|[a-z]Tests?)\.\w+$"
)
_EXAMPLE_PATH = re.compile(
    r"^(?:examples?|samples)/|[.-](?:example|sample)(?:\.\w+)?$|\.template$|^docs?/", re.IGNORECASE
)

_QUOTES = rb""""[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'"""
_HASH = rb"#(?<!\S#)[^\n]*"
_SLASHES = rb"//(?<![:\\]//)[^\n]*|/\*(?<![\w*/]/\*)(?s:.*?)\*/"
_LANGUAGES = {
    "py pyi": rb'"""(?s:.*?)"""|' + rb"'''(?s:.*?)'''|#[^\n]*|" + _QUOTES,
    "rs": _SLASHES + rb"""|'\\?"'|"[^"\\]*(?:\\(?s:.)[^"\\]*)*\"""",
    "js jsx mjs cjs ts tsx mts cts vue svelte astro go java kt kts swift c h cc cpp hpp m mm cs scala dart "
    "php proto gradle groovy zig css scss less jsonc json5 prisma": _SLASHES + b"|" + _QUOTES,
    "sql lua hs": rb"--[^\n]*|" + _QUOTES,
    "html xml plist": rb"<!--(?s:.*?)-->",
    "sh bash zsh fish ps1 rb ex exs pl r tf nix": _HASH + b"|" + _QUOTES,
}
_SYNTAX = {
    extension: pattern for extensions, pattern in _LANGUAGES.items() for extension in extensions.split()
}
_SENTENCE = re.compile(rb"[A-Za-z][,.:]? [A-Za-z]+,? [A-Za-z]")
_OPENS_COMMENT_OR_STRING = re.compile(rb"""#(?!define)|//|--|["'`]|^\s*\*""")
_PROSE = re.compile(rb"(?: [A-Za-z][a-z]*,?){4} ")
_DECLARES = re.compile(
    rb"(?:\b(?:def|class|fn|func|fun|function\*?|struct|enum|trait|interface|type|protocol|module|mod|macro_rules!"
    rb"|message|model|record|object|TABLE(?: IF NOT EXISTS)?)|^func \([^)]*\)|^(?:export |pub(?:\(\w+\))? )?"
    rb"(?:const|let|var|val|static)|#define) +(?:self\.)?$"
)
_METHOD_START = re.compile(rb"\s*(?:(?:public|private|protected|static|async|override|readonly|const)\s+)*")
_METHOD_REST = re.compile(
    rb"(?:<[^>\n]*>)?\([^()\n]*\)(?:: [^=;\n]+)? \{| = (?:async )?\([^()\n]*\)[^=\n]*=>"
)
_ASSIGNS = re.compile(rb" *(?::[^=\n]+)?=(?!=)")
_WORD = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_" + bytes(range(128, 256)))
_WORD_OR_DASH = _WORD | {ord("-")}
_ONLY_WORDS = bytes(byte if byte in _WORD else 32 for byte in range(256))

_LITERAL = (
    rb"""(?:"(?P<double>[^"\n]{1,80})"|'(?P<single>[^'\n]{1,80})'"""
    rb"|(?P<plain>-?\d[\d_]*(?:\.\d+)*|[Tt]rue|[Ff]alse)(?![\w.]| *[-+*/]+ *[\w(]))"
)
# What follows a setting's name: an optional type, the operator, an optional wrapping call, the value.
_ASSIGNED = re.compile(
    rb"""["']?\]?(?: *: *[\w&.\[\]| ]+?| \w+)? *(?::=|\?=|=>|[=:](?![=:])) *"""
    rb"""(?:(?:[\w.:]+\( *)+(?:["'][A-Z_\d]+["'], *|default *= *)?|[\w.]+ *(?:\?\?|\|\|) *)??"""
    + _LITERAL
    + rb"""(?!(?<=["']), *["'\d])"""
)
_DEFAULTED = re.compile(rb"""(?:(?<=[A-Z\d])["'], *|["']?\)? *(?:\?\?|\|\|) *|:-)""" + _LITERAL)
_BARE = re.compile(rb"(?: *[:?]?= *|: +)(?P<plain>[\w./:@-]+) *$", re.MULTILINE)
_WHOLE_NUMBER = re.compile(r"-?\d[\d_,]*(?:\.0)?")
_KEY = re.compile(rb"[A-Za-z_][\w-]*")


def extension_of(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[2].lower()


def is_program(path: str) -> bool:
    """Whether a file is in a programming or markup language, rather than settings or data."""
    return extension_of(path) in _SYNTAX


def is_output(path: str) -> bool:
    """Whether a file is of a type that programs write, such as a log, an image or a database."""
    return bool(_OUTPUT_EXTENSION.fullmatch(extension_of(path))) and not _READ_ANYWAY.search(path)


@cache
def role_of(path: str) -> str:
    """CODE, TEST, or UNREAD for files that are never searched, such as docs and vendored code."""
    if is_output(path) or _DOCUMENT_EXTENSION.fullmatch(extension_of(path)) or _UNREAD_PATH.search(path):
        return UNREAD
    return TEST if _TEST_PATH.search(path) else CODE


@cache
def is_example(path: str) -> bool:
    return bool(_EXAMPLE_PATH.search(path))


def likeliest_first(paths: Iterable[str], near: Sequence[str] = ()) -> list[str]:
    """Sort files by how likely a statement means them. `near` has the files and folders that it names."""
    starts = tuple(near)
    return sorted(
        paths,
        key=lambda path: (
            path not in near,
            role_of(path) != CODE,
            not path.startswith(starts),
            is_example(path),
            path.startswith((".", "scripts/")),
            path,
        ),
    )


def split_words(data: bytes) -> list[bytes]:
    return data.translate(_ONLY_WORDS).split()


def plain_value(value: str) -> str:
    """Normalise a value for comparison: `1_000` becomes `1000`, and `True` becomes `true`."""
    if _WHOLE_NUMBER.fullmatch(value):
        return value.removesuffix(".0").replace("_", "").replace(",", "")
    return value.lower() if value in ("True", "False") else value


class SourceFile:
    def __init__(self, path: str, data: bytes, *, is_unread: bool = False) -> None:
        self.path, self.data = path, data
        self.is_unread = is_unread
        """Whether the file exists but is empty, binary, very large or missing from the clone."""
        self._is_test = role_of(path) == TEST
        self._is_program = is_program(path)
        self._values: dict[str, list[str]] = {}
        self._keys: dict[str, set[str]] = {}

    def uses(self, name: str) -> bool:
        """Whether the name occurs outside comments and sentences."""
        if name.encode() not in self.data:
            return False
        return self.defines(name) or any(
            self._is_program or not _PROSE.search(_line_at(self.code, start))
            for start, _ in _occurrences(self.code, name.encode())
        )

    def defines(self, name: str) -> bool:
        """Most anchors need only this, so it avoids the cost of finding all comments and strings."""
        return self._is_program and any(
            self._defines(self.data, start, end) and not _is_in_comment_or_string(self.data, start)
            for start, end in _occurrences(self.data, name.encode())
        )

    def has_string(self, name: str) -> bool:
        """Whether the name is a whole string literal, or a key in a settings file."""
        word, code = name.encode(), self.code
        return any(
            (code[start - 1 : start] in b"\"'" and code[end : end + 1] in b"\"'")
            or (not self._is_program and re.match(rb" *[:=]", code[end : end + 8]))
            for start, end in _occurrences(code, word)
        )

    def values(self, name: str) -> list[str]:
        """The literal values that the file assigns to a setting, in order."""
        if name not in self._values:
            patterns = (_ASSIGNED, _DEFAULTED) if self._is_program else (_ASSIGNED, _DEFAULTED, _BARE)
            ends = [end for _, end in _occurrences(self.code, name.encode())]
            found = filter(None, (pattern.match(self.code, end) for end in ends for pattern in patterns))
            values = (match[match.lastgroup or 0].decode(errors="replace") for match in found)
            self._values[name] = list(map(plain_value, values))
        return self._values[name]

    def keys_before(self, value: str) -> set[str]:
        """The names that come before a value on the same line."""
        if value not in self._keys:
            lines = (_line_before(self.data, start) for start, _ in _occurrences(self.data, value.encode()))
            self._keys[value] = {key.decode() for line in lines for key in _KEY.findall(line)}
        return self._keys[value]

    def lines_with(self, name: str) -> list[bytes]:
        return [_line_at(self.data, start).strip() for start, _ in _occurrences(self.data, name.encode())]

    @cached_property
    def code(self) -> bytes:
        """The code without its comments, and without the strings that are sentences."""

        def code_only(found: re.Match[bytes]) -> bytes:
            piece = found[0]
            if piece[:1] not in b"\"'":
                return b""
            is_prose = piece.startswith((b'"""', b"'''")) or (b" " in piece and _SENTENCE.search(piece))
            return b'""' if is_prose else piece

        extension = extension_of(self.path)
        return re.sub(_QUOTES if extension == "json" else _SYNTAX.get(extension, _HASH), code_only, self.data)

    def _defines(self, code: bytes, start: int, end: int) -> bool:
        before = _line_before(code, start)
        if not before:
            return bool(_ASSIGNS.match(code, end)) or code.startswith(b"() {", end)
        if not before.endswith((b" ", b"\t", b".")):
            return False
        if _DECLARES.search(before):
            return not before.lstrip().startswith(b"import")
        return not self._is_test and bool(_METHOD_START.fullmatch(before) and _METHOD_REST.match(code, end))


def _is_in_comment_or_string(data: bytes, position: int) -> bool:
    """Guess whether a position is inside a comment or a string."""
    if _OPENS_COMMENT_OR_STRING.search(_line_before(data, position)):
        return True
    opened = max(data.rfind(start, 0, position) for start in (b"/* ", b"/*\n", b"/**\n"))
    # `/*` opens a comment only after white space: in `dist/*` it is a glob.
    is_in_comment = opened > data.rfind(b"*/", 0, position) and not data[max(opened - 1, 0) : opened].strip()
    return is_in_comment or data.count(b'"""', 0, position) % 2 == 1


def _line_at(data: bytes, position: int) -> bytes:
    return _line_before(data, position) + data[position : position + _LINE_AFTER].partition(b"\n")[0]


def _line_before(data: bytes, position: int) -> bytes:
    return data[max(0, position - _LINE_BEFORE) : position].rpartition(b"\n")[2]


def _occurrences(data: bytes, word: bytes) -> Iterator[tuple[int, int]]:
    """The spans where `word` occurs whole. If it contains `-` or `/`, an adjacent dash also rules one out."""
    joins = _WORD_OR_DASH if b"-" in word or b"/" in word else _WORD
    start = data.find(word)
    while start >= 0:
        end = start + len(word)
        is_joined_before = start > 0 and data[start - 1] in joins and word[:1] not in b"/.@"
        is_joined_after = end < len(data) and data[end] in joins and word[-1:] != b"/"
        if not (is_joined_before or is_joined_after):
            yield start, end
        start = data.find(word, end)
