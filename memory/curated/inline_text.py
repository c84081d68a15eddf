"""Compares pieces of markdown by their text, ignoring the markup that a person or a formatter chose."""

import re

from ..lines import BULLET, CODE_SPAN, ID_MARK, KEEP_FORMAT, code_parts, digest_of
from .blocks import DELIMITER_ROW, is_numbered, starts_a_list

_LINE_MARKS = re.compile(r"^[ \t]*(?:>[ \t]?)*(?:#{1,6}[ \t]+)?")
_RULED_LINE = re.compile(r"[ \t]*(?:[-*_=|:][ \t]*){3,}")
_ESCAPE = re.compile(r"\\+(?=[*_#\[\]<>|~$&+-])|(?<=\d)\\(?=[.)])|\\(?=\\)")
_AUTOLINK = re.compile(r"<((?:[a-z][a-z0-9+.-]*://|www\.|[\w.+-]+@)[^\s<>]+)>", re.IGNORECASE)
# Matches emphasis only around whole words, so that `shop/__init__.py` keeps its underscores.
_EMPHASIS = re.compile(r"(?<![^\s(\"'])(\*{1,3})(?=[^\s*])(.{1,500}?)(?<=[^\s*])\1(?=[.,:;!?)\"']*(?:\s|$))")
# markdownlint rewrites `split(line)[0]` as the link `split[line](0)`, so the two compare as equal.
_REVERSED_LINK = re.compile(r"\(([^()]{1,200})\)\[([^\[\]]{1,200})\]")
_MARKED_WORD = re.compile(r"[*_\\<]|\]\(")
_FREE_FORM = ("js", "jsx", "javascript", "ts", "tsx", "typescript", "json", "jsonc", "css", "scss", "html")
"""prettier changes the layout of code in these languages."""
_VERBATIM = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|//.*|/[^\s/][^/\n]*/)""")
"""Strings, comments and regular expressions, in which every space counts."""
_LAYOUT_SPACE = r"(?<=[{}\[(,:=>]) | (?=[{}\]),=])"


def same_words(one: str, other: str) -> bool:
    """Whether two pieces of markdown differ only in markup."""
    return one == other or markup_free_key(one) == markup_free_key(other)


def same_text(one: str, other: str) -> bool:
    """Like `same_words`, but for one line of a statement, where a leading number or bullet counts as text."""
    return one == other or _without_markup(one) == _without_markup(other)


def words_digest(markdown: str) -> str:
    """A digest that ignores markup, so that a line can be recognised after a formatter has run."""
    return digest_of(markup_free_key(markdown))


def markup_free_key(markdown: str) -> str:
    """Normalise for comparison: drop wrapping, bullets, emphasis and escapes, but keep code's layout."""
    prose: list[str] = []
    is_in_numbered_list = False
    has_table = markdown.lstrip().startswith("|") or any(
        DELIMITER_ROW.match(line.lstrip("> ")) for line in markdown.split("\n")
    )
    for line, part in code_parts(ID_MARK.sub("", markdown).replace(KEEP_FORMAT, "")):
        if part == "prose" and not _RULED_LINE.fullmatch(line):
            # A number at the start of a wrapped line is part of the sentence, not a bullet.
            is_in_text = bool(prose and prose[-1].strip()) and not is_in_numbered_list
            bullet = BULLET.match(line) if starts_a_list(line) or not is_in_text else None
            is_in_numbered_list = is_in_numbered_list or bool(bullet and is_numbered(line))
            text = _LINE_MARKS.sub("", line[bullet.end() :] if bullet else line)
            prose.append(_without_padding(text) if has_table else text)
    return "\n".join([_without_markup(" ".join(" ".join(prose).split())), *code_of(markdown)])


def _without_padding(row: str) -> str:
    return re.sub(rf"{CODE_SPAN}|\s*\|\s*", lambda found: found[0] if found[1] else "|", row).strip("|")


def code_of(markdown: str) -> list[str]:
    """The content of each fenced block, normalised so that running a formatter does not change it."""
    blocks: list[tuple[str, list[str]]] = []
    margin = 0
    for line, part in code_parts(markdown):
        indent = len(line) - len(line.lstrip(" "))
        if part == "opening":
            margin = indent
            blocks.append((line.strip("`~ \t").lower().partition(" ")[0], []))
        elif part == "code" and line.strip():
            # markdownlint removes tabs and shell prompts, so ignore both.
            blocks[-1][1].append(line[min(margin, indent) :].replace("\t", " ").removeprefix("$ ").rstrip())
    return [_code_key(language, code) for language, code in blocks if code]


def _code_key(language: str, code: list[str]) -> str:
    if language in ("md", "markdown"):
        return markup_free_key("\n".join(code))
    if language in ("yml", "yaml"):
        indents = [len(line) - len(line.lstrip()) for line in code]
        depths = {indent: depth for depth, indent in enumerate(sorted(set(indents)))}
        nested = (
            f"{depths[indent]} {' '.join(line.split())}" for indent, line in zip(indents, code, strict=True)
        )
        return "\n".join(nested).replace("'", '"')
    return compact_code(language, "\n".join(code)) or "\n".join(code)


def compact_code(language: str, code: str, optional_space: str = _LAYOUT_SPACE) -> str:
    """The code without optional white space and punctuation; "" unless its language is in `_FREE_FORM`."""
    if language not in _FREE_FORM:
        return ""
    parts = _VERBATIM.split(code)
    parts[::2] = (re.sub(optional_space, "", re.sub(r"[\s;]+", " ", part)).strip() for part in parts[::2])
    return re.sub(r",(?=[)\]}]|//)|\((\w+)\)(?==>)", r"\1", "".join(parts).replace("'", '"'))


def respelled(text: str, earlier: str) -> str:
    """Undo a formatter's changes: a word that differs from `earlier` only in markup gets its old spelling."""
    words = set(earlier.split())
    if not _MARKED_WORD.search(text):
        return text
    spellings = {_word_key(word): word for word in earlier.split()}

    def respell(found: re.Match[str]) -> str:
        word = found[0]
        is_changed = not found[1] and word not in words and _MARKED_WORD.search(word)
        return spellings.get(_word_key(word), word) if is_changed else word

    # Formatters do not change the markup in code, so a change there is a person's.
    return "\n".join(
        re.sub(rf"{CODE_SPAN}|\S+", respell, line) if part == "prose" else line
        for line, part in code_parts(text)
    )


def unescaped(text: str) -> str:
    """The text without the backslashes that keep a star or an underscore from being emphasis."""
    if "\\" not in text:
        return text
    return re.sub(
        rf"{CODE_SPAN}|(?<![\\:\w])\\(?=[*_])|\\(?=_)", lambda found: found[0] if found[1] else "", text
    )


def _word_key(word: str) -> str:
    plain = _AUTOLINK.sub(r"\1", _ESCAPE.sub("", word))
    return _REVERSED_LINK.sub(r"[\1](\2)", plain).replace("_", "*")


def _without_markup(text: str) -> str:
    # Protect the marks inside code spans by swapping them for private-use characters until the end.
    hidden = str.maketrans("*_\\<", "\ue000\ue001\ue002\ue003")
    text = re.sub(CODE_SPAN, lambda span: span[2].strip().translate(hidden), text)
    text = _word_key(text.replace("&lt;", "<"))
    text = _EMPHASIS.sub(r"\2", _EMPHASIS.sub(r"\2", text))
    return text.translate(str.maketrans("\ue000\ue001\ue002\ue003", "**\\<"))
