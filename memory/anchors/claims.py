"""Reduces a statement to what it claims about the current code, for the kinds of anchor to read.

Whatever it puts in the past or denies is left out: "`a` was renamed to `b`" depends on `b` alone, and
"use `b`, not `a`" stays true when `a` is removed. A misreading can add or miss a stale mark, but never
removes an entry.
"""

import re
from typing import NamedTuple

from .names import Name, names_in

STOPS = (".", ";", "\n")
"""The tokens that end a sentence."""

_CODE_SPAN = re.compile(r"`[^`\n]+`")
_FENCED = re.compile(r"^ *```.*\n((?s:.*?))^ *```", re.MULTILINE)
_LINE_OF_CODE = re.compile(r"^ *([^#\s](?:(?! # ).)*)", re.MULTILINE)
_TERMS = (re.compile(r"\w+"), re.compile(r"[\w:./-]*\w"))
_TOKEN = re.compile(
    _CODE_SPAN.pattern + r"|\"[^\"\n]+\"|@?\w(?:[\w./@-]|,(?=\d{3}\b))*(?<![./-])|[.;|](?=\s)|\n"
)
_CLAUSE_END = re.compile(
    r"[.!?;](?=\s|$)|\n|\s[-–—|]+\s|—|[()](?<!\w\()(?<!\(\))|,\s(?=(?:and|but|so|use|which|now)\b)"
    r"|\s(?=(?:but|because|since|so|now)\s)",
    re.IGNORECASE,
)
_CHANGED = (
    "removed|deleted|dropped|retired|renamed|replaced|moved|migrated|extracted|split|merged|switched"
    "|superseded|upgraded|downgraded|bumped|raised|lowered|changed|reverted|ported|abandoned"
)
_NOT_PASSIVE = r"(?<!\bis )(?<!\bare )(?<!\bbe )(?<!\bget )(?<!\bgets )"
_PAST_PHRASES = (
    "was|were|had|formerly|previously|originally|historically|no longer|any ?more|got rid of",
    rf"{_NOT_PASSIVE}(?:used to (?:be|live|have|sit|exist)|(?:{_CHANGED}) (?:from|to|into|out of))",
    "(?:we|i|it|they|there) used to|(?<=` )used to",
    rf"(?:we|i|they|has|have|been|got) (?:\w+ly |just )?(?:{_CHANGED})",
    "(?:is|are) (?:now )?(?:gone|obsolete|dead|deprecated)",
    r"(?:not|\w+n['’]t|never) exist\w*",
)
_PAST = re.compile(
    rf"\b(?=[a-z])(?:{'|'.join(_PAST_PHRASES)})\b|^\W*(?:(?:{_CHANGED})\b|(?:until|before) v?\d)",
    re.IGNORECASE,
)
_UP_TO_RESULT = re.compile(
    rf"\b(?:{_CHANGED})\b.*?\s(?:to|into|with|by|for|in favou?r of|→|->)\s", re.IGNORECASE
)
_REMARK = re.compile(rf"^\W*(?:(?:it|this|that|which|they|both|now|since)\s|(?:{_CHANGED})\b)", re.IGNORECASE)
_GONE = re.compile(r"\b(?:removed|deleted|dropped|retired|renamed|replaced|gone|exists?)\b", re.IGNORECASE)
_NAME = r"[*_]*(?:`[^`]+`|[^\s,]+)[*_]*"
_DENIED = re.compile(
    r"(?:\b(?:instead of|rather than|in place of|replaces|replacing|supersedes|unlike|avoid(?: using)?)"
    r"|(?:\bnot|n['’]t|\bnever)[*_]* (?:\w+ )?(?:use|call|import|add|create|recreate|reintroduce|restore"
    r"|have|need|bring back|look for|depend on|rely on)"
    r"|\b(?:not|no|never|without|nor|neither|old|former))"
    rf"[*_:]*\s+(?:(?:the|an?|any|old|legacy|raw|bare|make|npm run)\s+)*"
    rf"{_NAME}(?:,?\s+(?:or|nor|/)\s+{_NAME})*"
    rf"|\bfrom\s+{_NAME}(?=\s+(?:to|→|->)\s+[`\d])",
    re.IGNORECASE,
)
_BAN = re.compile(
    r"\b(?:never|do not|don['’]t|must not|avoid)\b(?:`[^`]*`|[^.;—|`\n]|\.(?=\w))*", re.IGNORECASE
)


class Claims(NamedTuple):
    text: str
    """The statement, with spaces in place of whatever it puts in the past or denies."""
    names: list[Name]
    tokens: list[str]
    """The words, code spans, quotations and sentence ends (`STOPS`) of `text`."""
    banned: str
    """The parts of the original statement that forbid something."""

    def terms(self) -> set[str]:
        """Its names, their parts, and its words."""
        return {name.text for name in self.names}.union(*(term.findall(self.text) for term in _TERMS))

    def opens_with(self, name: str) -> bool:
        """Whether the name is the statement's subject, as in a list of files or commands."""
        return self.text.lstrip("`*|[ \n").startswith(name)


def claims_in(statement: str) -> Claims:
    text = _present_only(_FENCED.sub(_as_code_spans, statement))
    return Claims(
        text, names_in(text), _TOKEN.findall(text.replace("**", "")), " ".join(_BAN.findall(statement))
    )


def _as_code_spans(block: re.Match[str]) -> str:
    """A code block with each line as a code span. Comments stay prose."""
    return _LINE_OF_CODE.sub(r"`\1`", block[1].replace("`", ""))


def _present_only(text: str) -> str:
    """The text with spaces in place of whatever it puts in the past or denies."""
    # Mask code spans, so that dots and words inside them are not parsed as prose.
    masked = _CODE_SPAN.sub(lambda span: f"`{'x' * (len(span[0]) - 2)}`", text)
    spans = [found.span() for found in _DENIED.finditer(masked)]
    start = previous = 0
    for end, following in [*(found.span() for found in _CLAUSE_END.finditer(masked)), (len(text), 0)]:
        clause = masked[start:end]
        if _PAST.search(clause):
            result = _UP_TO_RESULT.search(clause)
            # In "`a` (removed in 2.0)" and "`a`; it is gone", the clause refers to the previous clause.
            is_remark = _REMARK.match(clause) and _GONE.search(clause)
            names_its_own = "`" in clause[: result.end() if result else None]
            first = previous if is_remark and not names_its_own else start
            spans.append((first, start + result.end() if result else end))
        if clause.strip():
            previous = start
        start = following
    for first, last in spans:
        text = text[:first] + " " * (last - first) + text[last:]
    return text
