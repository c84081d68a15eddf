"""Undoes the changes by which prettier and markdownlint alter an entry's text or code, not only its markup.

Each rule matches only what a formatter does, and only in that direction, so that a person's edit is kept.
"""

import re
from collections import defaultdict
from difflib import SequenceMatcher
from itertools import pairwise

from ..lines import CODE_SPAN
from .blocks import HEADING_PUNCTUATION
from .inline_text import compact_code, same_words

# Unlike `code_parts`, this also finds a fence that opens in a quote or on a step's first line.
_FENCED = re.compile(r"(?<![`~])(`{3,}+|~{3,}+) *+([\w-]*+)[^\n`]*\n((?:.*\n)*?)([ \t>]*)\1")
_TOKEN = re.compile(r"[*_\[\]]|[^\s*_\[\]]+")
_EMPHASIS_MARK = re.compile(r"\*+|_+")
_LINK_TEXT = re.compile(r"\[([^\[\]]*)\]\(")
_NUMBER_AFTER_BULLET = re.compile(r"[ \t]*[-*+][ \t]+(\d+)(?=[.)]\s)")
_HEADING_END = re.compile(rf"(?m)^([ \t]*#+ .*?)[ #{HEADING_PUNCTUATION}]*$")
_LINK_TITLE = re.compile(r"(?m)^([ \t]*\[.+\]: \S+\s+)'(.*)'$")
_LITERAL = re.compile(
    r"""["'](?P<key>\w+)["'](?=:)|".*?"|'.*?'"""
    r"|(?P<hex>(?:#|\b0[xX])[\da-fA-F]+\b)|(?<![\w.])(?P<decimal>\d*\.\d+)(?![\d.])"
)


def wording_key(markdown: str) -> str:
    """A key that a formatter rarely changes: the letters and digits outside code blocks and list numbers."""
    return re.sub(r"\d+[.)]\s|[\W_]", "", _FENCED.sub("", markdown))


def without_reformatting(old: str, new: str, spelling: str) -> str:
    """`new` without a formatter's changes to `old`. `spelling` is `old` as it was first written."""
    text = _with_spaces(spelling, _with_number(old, new))
    is_only_reformatted = not same_words(old, text) and same_words(_normalised(old), _normalised(text))
    return old if is_only_reformatted and not _lengthens_a_heading(old, text) else text


def _with_number(old: str, new: str) -> str:
    """markdownlint reads "- 1986. A year" as a list, and numbers it 1. A backslash stops that."""
    was, now = _NUMBER_AFTER_BULLET.match(old), _NUMBER_AFTER_BULLET.match(new)
    if was and now and now[1] == "1" != was[1] and wording_key(old) == wording_key(new):
        return f"{new[: now.start(1)]}{was[1]}\\{new[now.end(1) :]}"
    return new


def _with_spaces(old: str, new: str) -> str:
    """Put back the spaces that markdownlint removes from what looks like emphasis or a link's text."""
    if not (pairs := _between_marks(old)):
        return new
    before, after = list(_TOKEN.finditer(old)), list(_TOKEN.finditer(new))
    matcher = SequenceMatcher(None, [one[0] for one in before], [one[0] for one in after], autojunk=False)
    # For each end of a run of spaces in `old`: the spaces, and their span in `new`.
    gaps: dict[int, tuple[str, int, int]] = {}
    for first, second, size in matcher.get_matching_blocks():
        for step in range(1, size):
            start, end = before[first + step - 1].end(), before[first + step].start()
            if start < end and "\n" not in old[start:end]:
                gap = (old[start:end], after[second + step - 1].end(), after[second + step].start())
                gaps[start] = gaps[end] = gap
    removed = set()
    for pair in pairs:
        inner = [gaps[edge] for edge in pair if edge in gaps]
        # markdownlint removes the spaces on both sides, so a person made any other change.
        if all(start == end for _, start, end in inner):
            removed |= {(start, spaces) for spaces, start, _ in inner}
    for position, spaces in sorted(removed, reverse=True):
        new = new[:position] + spaces + new[position:]
    return new


def _between_marks(markdown: str) -> list[tuple[int, int]]:
    """The spans between two equal emphasis marks, or a link's brackets. Code and bullets do not count."""
    prose = markdown
    for pattern in (_FENCED, CODE_SPAN, r"(?m)^[ \t]*\*(?= )"):
        prose = re.sub(pattern, lambda found: "x" * len(found[0]), prose)
    marks = defaultdict(list)
    for mark in _EMPHASIS_MARK.finditer(prose):
        marks[mark[0]].append(mark)
        # A longer mark can also pair with a single one, because part of it may close other emphasis.
        marks[f"any {mark[0][0]}"].append(mark)
    spans = [(one.end(), other.start()) for same in marks.values() for one, other in pairwise(same)]
    return spans + [link.span(1) for link in _LINK_TEXT.finditer(prose)]


def _normalised(markdown: str) -> str:
    """The markdown without what formatters change in code blocks, headings and link definitions."""
    prose = _FENCED.sub(lambda fence: f"`{_code_key(fence).encode().hex()}`", markdown)
    return _LINK_TITLE.sub(r'\1"\2"', _HEADING_END.sub(r"\1", prose))


def _lengthens_a_heading(old: str, new: str) -> bool:
    headings = [[found[0].strip() for found in _HEADING_END.finditer(text)] for text in (old, new)]
    return any(len(now) > len(was) for was, now in zip(*headings, strict=False))


def _code_key(fence: re.Match[str]) -> str:
    language, margin = fence[2].lower(), len(fence[4])
    code = "\n".join(line[margin:] for line in fence[3].split("\n"))
    if language in ("yaml", "yml"):
        return _yaml_key(code)
    if language in ("graphql", "gql"):
        return " ".join(re.findall(r'".*?"|\w+|[^\s,]', code))
    return compact_code(language, _LITERAL.sub(_literal_key, code), optional_space=" ") or code


def _literal_key(literal: re.Match[str]) -> str:
    """prettier removes the quotes from keys, and changes how numbers and colours are spelled."""
    if literal["decimal"]:
        return str(float(literal["decimal"]))
    return literal[0].lower() if literal["hex"] else literal["key"] or literal[0]


def _yaml_key(code: str) -> str:
    """The structure, values and comments of a YAML text, without its layout."""
    import yaml

    try:
        events = [
            (type(event).__name__, getattr(event, "value", None), bool(getattr(event, "style", None)))
            for event in yaml.parse(code, yaml.SafeLoader)
        ]
    except yaml.YAMLError:
        return code
    return repr((events, re.findall(r"\w+", code), [one.split() for one in re.findall(r"\s#.*", f" {code}")]))
