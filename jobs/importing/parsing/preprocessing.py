"""Prepares a file for parsing: decodes it, reads its frontmatter, and removes comments, tags and markup.

Every line keeps its number, so that skipped lines can be reported and statements dated by git blame.
"""

import re
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from frontmatter.default_handlers import YAMLHandler
from markdown_it import MarkdownIt

from ....memory.errors import InputError
from ....memory.events import plain_yaml
from ....memory.files import decode, decode_text
from ....memory.secrets import mask
from ....memory.statement import one_line
from ....memory.wording import shorten
from .statement import SkippedLines

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_CHARACTERS_PER_CONTROL = 20

# Unlike `lines.CODE_SPAN`, this can cross a line break and cannot contain a backtick.
_CODE_SPAN = r"(?P<code>(?P<ticks>`+)(?:[^`\n]|\n(?!\n))+?(?P=ticks))"
_BOLD = re.compile(
    _CODE_SPAN + r"|(?<![A-Za-z0-9/*])\*\*(?=[^\s/*])(?P<bold>.{1,1000}?)\*\*(?![/*])"
    r"|</?(?:summary|br|b|strong) ?/?>"
)
_WIKI_LINK_OR_INCLUDE = re.compile(r"(?:\*\*)?\[\[([^\[\]|#]+)[^\[\]]*\]\]|@(\S+)$")

OPENS, CLOSES = "\ue000", "\ue001"
"""Tags such as `<forbidden>` and `</forbidden>` are rewritten as headings that start with these marks."""

EXAMPLE = "\ue003"
"""An element such as `<example>` is rewritten as a code fence whose info string starts with this mark."""

_HIDDEN_FENCE = "\ue002"
_LONG_FENCE = "~" * 12
_MEMORY_TOOL = r"(?:[\w-]*[-_:])?(?:\w*mem\d?|memory[-_]\w+|\w+[-_]?memory)(?:[-_][\w-]*)?"
_NOT_THE_AUTHORS = re.compile(
    _CODE_SPAN + r"|(?P<own><!-- dreamfold:.*?<!-- /dreamfold:[^>]*>|<!-- dreamfold:published.*"
    r"|<(?P<own_tag>dreamfold-\w+)[^<>]*>.*?</(?P=own_tag)>)"
    rf"|(?P<foreign>^<(?P<tag>(?=\w+-){_MEMORY_TOOL})(?<=context)>.*?</(?P=tag)>"
    r"|^<(?P<any_tag>[\w-]+)>(?=[^<]{0,200}<!--[^>]{0,60}auto-?generated).*?</(?P=any_tag)>"
    rf"|<!--\s*(?:BEGIN|START)[ :]+(?P<begun>{_MEMORY_TOOL})\b[^>]*>.*?<!--\s*END[ :]+(?P=begun)[^>]*>"
    rf"|<!--\s*(?P<started>{_MEMORY_TOOL})[ :](?:start|begin)[^>]*>.*?<!--\s*(?P=started)[ :]end[^>]*>)"
    r"|<!--.*?-->",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_TAG_LINE = re.compile(r"([ \t]*)<(/?)([A-Za-z][\w-]*)((?: [^<>=]+=[^<>]*| open)?)/?>[ \t]*")
_LAYOUT_TAGS = frozenset(
    ("a", "br", "center", "details", "div", "hr", "img", "p", "picture", "section", "source", "summary")
)
_SUMMARY = re.compile(r"([ \t]*)(?:<details[^<>]*>)?<summary>(.+?)[:：]?</summary>[ \t]*")
_ODD_BULLET = re.compile(r"^([ \t]*)(?:[•◦‣▪–—●○][ \t]+|[•・])")
# Text that was copied out of another code block still has its fences escaped.
_ESCAPED_FENCE = re.compile(r"^([ \t]*)\\`\\?`\\?`", re.MULTILINE)
_TIGHT_HEADING = re.compile(r"^(#{2,6})(?=[^\W\d_])")
_NOTE_DIVIDER = re.compile(r"(?m)^[ \t]*§[ \t]*$")
# An indented block, other than a list, between blank lines and under an unindented line that ends in a colon.
_INDENTED_CODE = re.compile(
    r"(?m)^(?![-*+>] |\d+[.)] )(\S.*[:：]\**\n)\n(?!\s*(?:[-*+•] |\d+[.)] |[|>]|```|~~~))"
    r"((?:(?: {4}|\t).*\n|\n(?= {4}|\t))+)(?:\n|\Z)"
)

_OPENS_WITH_A_KEY = re.compile(r"\s*(?:#.*\n\s*)*(?:[\w-]+[ \t]*:|$)")
_LINE_OF_YAML = re.compile(r"[\w\"'-][\w\"' -]*:.*|[\s#\]}-].*|")


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link

    def validateLink(self, url: str) -> bool:
        return True


# Indented code is off, because people indent lists and prose freely. Emphasis and escapes are off, because
# they would remove characters from `**/*.ts`, `__init__` and `C:\*`.
PARSER = (
    _Parser("commonmark", {"html": False, "maxNesting": 100})
    .enable("table")
    .disable(["code", "emphasis", "escape", "entity", "reference"])
)


class Inline(NamedTuple):
    text: str
    link: str
    """The target of the link that opens the line, if one does."""
    is_only_link: bool


def check_encoding(name: str) -> None:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise InputError(f'"{name}" is not an encoding', "examples: gbk, shift_jis, cp1251, cp1252") from None


def read_text(data: bytes, encoding: str = "") -> tuple[str, str]:
    """The text with secrets masked, and a warning if its encoding was guessed and not given."""
    decoded = decode_text(data, "never" if encoding else "best")
    guess = "" if encoding else decoded.legacy
    if guess and guess != decoded.codec:
        # Detection failed and fell back to cp1252. Refuse, rather than import garbled text.
        unknown = "it is not UTF-8, and its encoding could not be detected; name it with --encoding"
        raise InputError("it is not a text file" if b"\0" in data else unknown)
    try:
        text = decode(data.decode(encoding or guess).encode()) if decoded.legacy else decoded.text
    except UnicodeError:
        raise InputError(f"it is not in the encoding {encoding or guess}") from None
    if len(_CONTROL.findall(text)) * _CHARACTERS_PER_CONTROL > len(text):
        raise InputError("it is not a text file")
    text = _masked(text.replace("\0", ""))
    if not guess:
        return text, ""
    sample = next((line.strip() for line in text.split("\n") if not line.isascii()), "")
    return text, (
        f'is not UTF-8, and was read in the encoding {guess}: "{shorten(sample, 60)}". '
        "If that is wrong, import it again with --encoding"
    )


def split_frontmatter(text: str) -> tuple[dict[str, Any], int, str]:
    """The merged keys of the frontmatter blocks at the file's top, their line count, and any warning."""
    handler, header, rest, fault = YAMLHandler(), dict[str, Any](), text, ""
    while handler.detect(rest.lstrip()):
        try:
            block, after = handler.split(rest.lstrip())
        except ValueError:
            break
        # Two horizontal rules with prose between them are no frontmatter.
        if not (_OPENS_WITH_A_KEY.match(block) and all(map(_LINE_OF_YAML.fullmatch, block.split("\n")))):
            break
        if rest != text and re.search(r"^[A-Z]|\n\n\S", block.strip(), re.MULTILINE):
            break
        try:
            loaded = plain_yaml.load(block.replace("\t", "  "), verbatim=True) or {}
        except InputError:
            loaded = None
        if not isinstance(loaded, dict):
            fault = "its frontmatter is not valid YAML, so only its plain `key: value` lines were read"
            loaded = dict(re.findall(r"^(\w+):[ \t]*(.*)$", block, re.MULTILINE))
        header |= {str(key).lower(): value for key, value in loaded.items()}
        rest = after
    if rest == text:
        return {}, 0, ""
    return header, text[: len(text) - len(rest)].rstrip().count("\n") + 1, fault


def text_of(value: Any) -> str:
    """A frontmatter value as one string, without its quotes or trailing comment."""
    if isinstance(value, list):
        return ", ".join(text_of(part) for part in value if isinstance(part, str))
    if isinstance(value, str) and "\n" in value:
        return " ".join(value.split())  # In a block of text, quotes and `#` are part of the text.
    value = value.strip() if isinstance(value, str) else ""
    quoted = re.fullmatch(r"([\"'])((?:(?!\1).)*)\1(?:\s+#.*)?", value)
    return quoted[2] if quoted else re.sub(r"(?:^|\s+)#\s.*", "", value)


def with_plain_blocks(text: str) -> str:
    """The text with a blank line for each `§` that divides notes, and fences around its indented code."""
    if not (_NOTE_DIVIDER.search(text) or _INDENTED_CODE.search(f"{text}\n")):
        return text
    lines = text.split("\n")
    fenced = _fenced_lines(list(lines))
    text = "\n".join(
        "" if number not in fenced and _NOTE_DIVIDER.match(line) else line
        for number, line in enumerate(lines)
    )

    def with_fences(found: re.Match[str]) -> str:
        is_code = text.count("\n", 0, found.start()) in fenced
        return found[0] if is_code else f"{found[1]}````\n{found[2]}````\n"

    return _INDENTED_CODE.sub(with_fences, f"{text}\n")


def unwrap(text: str, skips: SkippedLines) -> str:
    """The text as plain markdown: without comments or generated blocks, and with paired tags as headings."""
    lines = _ESCAPED_FENCE.sub(r"\1```", text).split("\n")
    fenced = _fenced_lines(lines)
    visible = "\n".join(_HIDDEN_FENCE if number in fenced else line for number, line in enumerate(lines))

    def without(found: re.Match[str]) -> str:
        if found["code"]:
            return found[0]
        first, breaks = visible.count("\n", 0, found.start()), found[0].count("\n")
        reason = "a comment"
        if found["own"] or found["foreign"]:
            reason = "written by Dreamfold" if found["own"] else "generated by another tool"
        skips.skip(range(first, first + breaks + 1), reason, "" if breaks else found[0])
        return "\n" * breaks

    plain = _NOT_THE_AUTHORS.sub(without, visible).split("\n")
    plain = [lines[number] if _HIDDEN_FENCE in line else line for number, line in enumerate(plain)]
    fenced |= _fence_examples(plain, fenced)
    tags = [
        tag
        for number, line in enumerate(plain)
        if number not in fenced and (tag := _TAG_LINE.fullmatch(line))
    ]
    paired = {tag[3] for tag in tags if tag[2]} & {tag[3] for tag in tags if not tag[2]}
    for number, line in enumerate(plain):
        if number in fenced:
            continue
        tag = _TAG_LINE.fullmatch(line)
        if tag and (tag[3].lower() in _LAYOUT_TAGS or (tag[2] and tag[3] not in paired)):
            skips.skip([number], "HTML layout")
            plain[number] = ""
        elif tag and tag[3] in paired:
            title = re.sub(r"[_-]+", " ", tag[3]).capitalize() + tag[4].replace("=", " ")
            plain[number] = f"# {CLOSES}" if tag[2] else f"# {OPENS}{title}"
        elif summary := _SUMMARY.fullmatch(line):
            plain[number] = f"{summary[1]}{summary[2]}:"
        else:
            plain[number] = _TIGHT_HEADING.sub(r"\1 ", _ODD_BULLET.sub(r"\1- ", line.replace("\xa0", " ")))
    return "\n".join(plain)


def read_inline(source: str) -> Inline:
    """A line of prose without bold or link markup. A link's target follows its label in brackets."""
    parts: list[str] = []
    link, after_link, label_start, target = "", 0, 0, ""
    for token in PARSER.parseInline(source)[0].children or ():
        if token.type == "link_open":
            label_start, target = len(parts), _target(token.attrs["href"])
        elif token.type == "link_close":
            label = "".join(parts[label_start:])
            if not (target.startswith("#") or label.strip("`./") == target.strip("./")):
                parts.append(f" ({target})")
            if not link and not "".join(parts[:label_start]).strip("* "):
                link, after_link = target, len(parts)
        elif token.type == "code_inline":
            space = " " if "`" in token.content else ""
            parts.append(token.markup + space + token.content + space + token.markup)
        else:
            parts.append(token.content if token.type == "text" else " ")
    text = one_line(_without_bold("".join(parts)))
    if not link and (other := _WIKI_LINK_OR_INCLUDE.match(source)):
        return Inline(text, other[2] or f"{other[1].strip()}.md", not source[other.end() :].strip("* "))
    return Inline(text, link, bool(link) and not "".join(parts[after_link:]).strip("* "))


def _masked(text: str) -> str:
    """The text with secrets masked. A multi-line secret is padded with empty lines to keep line numbers."""
    before, after = text.split("\n"), mask(text).split("\n")
    if len(before) == len(after):
        return "\n".join(after)
    lines: list[str] = []
    for _, _, end, start_after, end_after in SequenceMatcher(None, before, after).get_opcodes():
        lines += after[start_after:end_after]
        lines += [""] * (end - len(lines))
    return "\n".join(lines)


def _target(href: Any) -> str:
    """A link's target, without the `mdc:` that Cursor writes before a path in the repository."""
    return str(href).strip().removeprefix("mdc:")


def _without_bold(text: str) -> str:
    return _BOLD.sub(lambda found: found["code"] or _without_bold(found["bold"] or " "), text)


def _fence_examples(lines: list[str], fenced: set[int]) -> set[int]:
    """Turn `<example>` elements and quoted markup into code fences, in place. Returns their line numbers."""
    inside: set[int] = set()
    before = ""
    for number, line in enumerate(lines):
        tag = None if number in fenced or number in inside else _TAG_LINE.fullmatch(line)
        if tag and not tag[2] and tag[3].lower() not in _LAYOUT_TAGS:
            is_shown = before.endswith((":", "：")) and re.match("[A-Z][a-z]", tag[3])
            ends = (
                end for end in range(number + 1, len(lines)) if lines[end].rstrip() == f"{tag[1]}</{tag[3]}>"
            )
            if (is_shown or "example" in tag[3].lower()) and (end := next(ends, None)):
                lines[number], lines[end] = (
                    f"{tag[1]}{_LONG_FENCE}{EXAMPLE}{line.strip()}",
                    tag[1] + _LONG_FENCE,
                )
                inside.update(range(number, end + 1))
        if number not in inside:
            before = line.strip() or before
    return inside


def _fenced_lines(lines: list[str]) -> set[int]:
    """The numbers of the lines in code fences. Also erases the opening of an unclosed fence from `lines`."""
    fences = [token for token in PARSER.parse("\n".join(lines)) if token.type == "fence" and token.map]
    spans = [range(*token.map) for token in fences if token.map]
    if fences and fences[-1].level == 0:
        last = spans[-1]
        if len(last) < 2 or not lines[last[-1]].strip().startswith(fences[-1].markup):
            lines[spans.pop().start] = ""
    return {number for span in spans for number in span}
