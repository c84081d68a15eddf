"""The lines of a published block: how an entry is written there, and how they compare with the memory."""

import re

from ..ids import fingerprint, statement_key
from ..index.current import CurrentEntries
from ..index.view import View
from ..lines import CODE_SPAN, code_parts, compose, indented, written_steps
from ..wording import shorten
from .formatting import safe, without_tags
from .reader import Reader

KINDS = ("rule", "decision")
OVERVIEW = "### Overview"

_BEHIND = (
    "These lines of the published block in your instructions were since changed or withdrawn. "
    "Do not follow them, and tell the user that `dreamfold publish` updates the block."
)
_BUDGET_PER_LINE, _LONGEST_LINE = 250, 120
_INLINE = (
    rf"{CODE_SPAN}|(?P<mention>(?<![^\W_])\\*@[^\s`]*[\w/])|\\."
    r"|(?P<markup>`+|<(?=/?[A-Za-z][\w-]*[\s/>]))"
)
_BEFORE_A_HEADING = r"^((?:[\s>*+-]|\d+[.)])*(?=#+(?:\s|$))|[\s>]*(?=[=-]+$))"


class Published:
    """Published blocks, compared with the memory. The work depends on their size, not on the memory's."""

    def __init__(self, text: str, entries: CurrentEntries, reader: Reader) -> None:
        self.views: list[View] = []
        """The entries of which the blocks say all that they say now."""
        self._entries, self._reader = entries, reader
        self._unindexed = {statement_key(one.text): one for one in entries.unindexed if one.kind in KINDS}
        self._overview: dict[str, str] = {}
        self._outdated: list[str] = []
        heading = ""
        for part in split(text):
            if part.startswith("#"):
                heading = part
            elif heading == OVERVIEW:
                self._overview[statement_key(statement_of(part))] = part
            else:
                self._compare(part)

    def has_sentence(self, text: str) -> bool:
        return statement_key(text) in self._overview

    def notice(self, budget: int) -> list[str]:
        """A warning for a brief of `budget` tokens, about the lines that are no longer true."""
        lines, most = self._outdated + self._outdated_sentences(), max(budget // _BUDGET_PER_LINE, 1)
        listed = [f"Outdated: {shorten(safe(line[2:]), _LONGEST_LINE)}" for line in lines[:most]]
        rest = [f"And {len(lines) - most} more; see `dreamfold publish --check`."] if lines[most:] else []
        return [_BEHIND, *listed, *rest] if lines else []

    def _compare(self, line: str) -> None:
        """A line is outdated if this memory once stated it and no longer does. Any other is not judged."""
        entries, reader, statement = self._entries, self._reader, statement_of(line)
        key = statement_key(statement)
        # Of a purged entry, the index has only the fingerprint.
        known = entries.index.stating([key, fingerprint(statement)], entries.layers)
        found = filter(None, [*map(entries.view, known), self._unindexed.get(key)])
        views = [view for view in found if statement_key(view.text) == key]
        self.views += [view for view in views if _is_same(item_of(view), line)]
        if known and not any(view.applies(reader.project, reader.machine, reader.branch) for view in views):
            merged_into = {entries.index.resolve(one) or one for one in known} - known
            if not any(map(entries.view, merged_into)):
                self._outdated.append(line)

    def _outdated_sentences(self) -> list[str]:
        sentences = self._entries.index.overview(self._reader.project or "")
        current = {statement_key(text) for text, cited in sentences if all(map(self._entries.view, cited))}
        # The index has no former overview sentences, so count them as this memory's if any other line is.
        is_ours = self.views or self._outdated or current & self._overview.keys()
        return [line for key, line in self._overview.items() if is_ours and key not in current]


def item_of(view: View) -> str:
    scope = ", ".join(f"`{glob}`" for glob in sorted(view.attributes.paths))
    return item(f"In {scope}: {view.text}" if scope else view.text, view.why, view.attributes.steps)


def item(text: str, why: str = "", steps: str = "") -> str:
    """A list item in which the text cannot form a marker, a heading or an `@file` import."""
    line = "- " + _escaped(compose(safe(text), safe(why), []))
    if not steps:
        return line
    from ..statement import as_lines

    parts = list(code_parts(without_tags(as_lines(steps))))
    lines = [_escaped(one) if role == "prose" else one for one, role in parts]
    if parts[-1][1] in ("opening", "code"):
        opening = next(one for one, role in reversed(parts) if role == "opening")
        lines += re.findall(r"^\s*[`~]+", opening)
    body = written_steps("\n".join(lines))
    return f"{line}\n\n{indented(body, 2)}"


def split(block: str) -> list[str]:
    """A block's headings, items and paragraphs."""
    return list(filter(None, map(str.strip, re.split(r"\n(?=[-*+] |#+ )|\n\s*\n(?=\S)", block))))


def statement_of(line: str) -> str:
    """An item's statement, without its bullet, scope, reason, steps and escapes."""
    words = " ".join(line.partition("\n\n")[0].replace("\\", "").split())
    return re.sub(r"^(?:[-*+] )?(?:In(?: `[^`]+`,?)+: )?", "", words).partition(" Why: ")[0]


def _is_same(written: str, line: str) -> bool:
    if written == line:
        return True
    from ..curated.inline_text import same_words

    return same_words(written, line)


def _escaped(line: str) -> str:
    def escape(found: re.Match[str]) -> str:
        if found["mention"]:
            return "`" + found[0].lstrip("\\") + "`"
        return "".join(f"\\{mark}" for mark in found[0]) if found["markup"] else found[0]

    return re.sub(_BEFORE_A_HEADING, r"\1\\", re.sub(_INLINE, escape, line.replace("<!--", "&lt;!--")))
