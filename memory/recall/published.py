"""The lines of a published block: how an entry is written there, and how they compare with the memory."""

import re

from ..curated.inline_text import markup_free_key
from ..index.current import CurrentEntries
from ..index.view import View
from ..lines import CODE_SPAN, code_parts, compose, indented, written_steps
from ..statement import as_lines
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
    """The published blocks that a runtime has loaded."""

    def __init__(self, text: str) -> None:
        self._items: dict[str, str] = {}
        self._overview: set[str] = set()
        heading = ""
        for key, part in parts_of(text).items():
            if part.startswith("#"):
                heading = part
            else:
                self._items[key] = part
                self._overview |= {key} if heading == OVERVIEW else set()
        self._statements = set(map(_statement, self._items.values()))

    def has(self, view: View) -> bool:
        """Whether the block says all that the entry says now."""
        return _statement(view.text) in self._statements and markup_free_key(item_of(view)) in self._items

    def has_sentence(self, text: str) -> bool:
        return markup_free_key(item(text)) in self._items

    def notice(self, entries: CurrentEntries, reader: Reader, budget: int) -> list[str]:
        """A warning for a brief of `budget` tokens, about the lines that are no longer true."""
        lines, most = self._outdated(entries, reader), max(budget // _BUDGET_PER_LINE, 1)
        listed = [f"Outdated: {shorten(safe(line[2:]), _LONGEST_LINE)}" for line in lines[:most]]
        rest = [f"And {len(lines) - most} more; see `dreamfold publish --check`."] if lines[most:] else []
        return [_BEHIND, *listed, *rest] if lines else []

    def _outdated(self, entries: CurrentEntries, reader: Reader) -> list[str]:
        """The lines that this memory has changed or withdrawn. A line that it never had is not judged."""
        views = filter(self.has, entries.views(KINDS))
        here = (view for view in views if view.applies(reader.project, reader.machine, reader.branch))
        sentences = entries.index.overview(reader.project or "")
        overview = (text for text, cited in sentences if all(map(entries.view, cited)))
        current = set(map(markup_free_key, [*map(item_of, here), *map(item, overview)]))
        others = {key: line for key, line in self._items.items() if key not in current}
        if not (others and entries.index.note("ledger")):
            return []
        from ..index.all_entries import stated_texts

        known = set(map(_statement, stated_texts(entries.index.connection, entries.layers)))
        # The index has no former overview sentences, so count them as this memory's if any other line is.
        overview_keys = self._overview if len(others) < len(self._items) or known & self._statements else ()
        return [line for key, line in others.items() if key in overview_keys or _statement(line) in known]


def unfit_because(view: View) -> str:
    """Why an entry is not true for everyone who works on the project, or ""."""
    reasons = {
        "for the org": view.project is None,
        "for one machine": view.attributes.machine,
        "for one branch": view.attributes.branch,
        "temporary": view.attributes.until,
        "stale": view.stale,
        "in doubt": view.doubts or view.later,
    }
    return next((reason for reason, applies in reasons.items() if applies), "")


def item_of(view: View) -> str:
    scope = ", ".join(f"`{glob}`" for glob in sorted(view.attributes.paths))
    return item(f"In {scope}: {view.text}" if scope else view.text, view.why, view.attributes.steps)


def item(text: str, why: str = "", steps: str = "") -> str:
    """A list item in which the text cannot form a marker, a heading or an `@file` import."""
    line = "- " + _escaped(compose(safe(text), safe(why), []))
    if not steps:
        return line
    parts = list(code_parts(without_tags(as_lines(steps))))
    lines = [_escaped(one) if role == "prose" else one for one, role in parts]
    if parts[-1][1] in ("opening", "code"):
        opening = next(one for one, role in reversed(parts) if role == "opening")
        lines += re.findall(r"^\s*[`~]+", opening)
    body = written_steps("\n".join(lines))
    return f"{line}\n\n{indented(body, 2)}"


def parts_of(block: str) -> dict[str, str]:
    """A block's headings, items and paragraphs, each by a key that a formatter does not change."""
    parts = (part.strip() for part in re.split(r"\n(?=[-*+] |#+ )|\n\s*\n(?=\S)", block))
    return {markup_free_key(part): part for part in parts if part}


def compact(text: str) -> str:
    """The letters, digits and operators of a text, which neither escaping nor a formatter changes."""
    return re.sub(r"[^\w<>=!+/]+|_", "", text.replace("&lt;", "<"))


def _statement(text: str) -> str:
    """A key for the statement in an item or an entry's text, without its scope, reason and steps."""
    return compact(re.split(r"\sWhy:\s|\n\n", re.sub(r"^(?:[-*+] )?(?:In(?:\s`[^`]+`,?)+:\s)+", "", text))[0])


def _escaped(line: str) -> str:
    def escape(found: re.Match[str]) -> str:
        if found["mention"]:
            return "`" + found[0].lstrip("\\") + "`"
        return "".join(f"\\{mark}" for mark in found[0]) if found["markup"] else found[0]

    return re.sub(_BEFORE_A_HEADING, r"\1\\", re.sub(_INLINE, escape, line.replace("<!--", "&lt;!--")))
