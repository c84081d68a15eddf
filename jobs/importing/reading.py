"""Turns a file's outline into statements that each make sense alone."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ...memory.clock import Time
from ...memory.matching.text import terms
from .decisions import grouped, is_decision, read_decision, split_label
from .filler import is_filler, is_general, is_navigation
from .kinds import kind_of, kind_of_place, states_something
from .outline import Block, Section
from .prose import COMFORTABLE, LONG_EXAMPLE, commands, flatten, is_shell, join, series
from .statement import Statement, date_in, split_stamp

_LEANS_BACK = re.compile(
    r"(?i:solution|fix|workaround|(?:root )?cause|prevention|解决(?:方案)?)[:：]"
    r"|(?:etc\W*$|(?:This|These|That|Those)\b"
    r"(?! (?:project|repo|codebase|app|library|package|service|is an?\b))"
    r"|(?:They|Otherwise|However|Instead|Then|Exception|For example|Examples?|E\.g)\b|It\b(?! is))"
)
_PROCEDURE = re.compile(
    r"step|flow|process|procedure|how to|set ?up|install|releas|deploy|order|步骤|流程", re.I
)
_CHECKBOX = re.compile(r"\[([ xX])\] ")
_NOTE_TYPES = {"feedback": "rule", "user": "fact", "project": "", "reference": "fact"}
_MOST_SUBJECTS = 3


class Place(NamedTuple):
    """What the headings and lead-ins above a block say about it."""

    subjects: tuple[str, ...] = ()
    kind: str = ""
    at: Time = ""
    scope: str = ""
    """The files that the statements are about, if not all of the project's."""
    lead: str = ""


class Reader:
    def __init__(self, path: Path, project: str | None, follow: Callable[[str], bool | None]) -> None:
        """`follow` queues a linked file: False if that is missing, None if the link is not to notes."""
        self._path, self._project, self._follow = path, project, follow
        self._status = ""
        self._preamble: Block | None = None

    def statements(self, header: dict[str, Any], root: Section, folder: str = "") -> list[Statement]:
        """`folder` is the part of the repository that the file speaks for."""
        self._status = _text(header.get("status"))
        if not root.blocks and len(root.sections) == 1 and is_general(root.sections[0].title):
            self._preamble = next(iter(root.sections[0].blocks), None)
        place = self._place_of_file(header, root, folder)
        found = list(self._section(root, place))
        summary = _text(header.get("description"))
        if summary and not root.blocks and not root.sections:
            return [self._placed(Statement(summary), place)]
        return found

    def _place_of_file(self, header: dict[str, Any], root: Section, folder: str) -> Place:
        metadata = header.get("metadata")
        note_type = _text((metadata if isinstance(metadata, dict) else header).get("type"))
        kind = _NOTE_TYPES.get(note_type) or kind_of_place(self._path.stem)
        if kind_of_place(self._path.parent.name) == "decision":
            kind = "decision"
        patterns = _text(header.get("globs") or header.get("paths") or header.get("applyto"))
        if _text(header.get("alwaysapply")) == "true" or not patterns.strip("*/."):
            patterns = ""
        is_titled = any(section.level == 1 for section in root.sections)
        name = _text(header.get("name") or header.get("title")) or self._path.name.split(".")[0]
        place = Place(kind=kind, at=date_in(_text(header.get("date"))), scope=patterns or folder)
        return place if is_titled else self._under(_topic(name), place)._replace(kind=kind)

    def _section(self, section: Section, place: Place) -> Iterator[Statement]:
        if is_navigation(section.title):
            return
        if is_decision(section, in_log=place.kind == "decision"):
            if decision := read_decision(section, self._status):
                yield decision._replace(at=decision.at or place.at)
            return
        outer, place = place, self._under(section.title, place)
        if section.level == 1 and place.kind == "rule" and section.sections:
            # A title such as "Guidelines" stands over facts as well.
            place = place._replace(kind=outer.kind)
        yield from self._blocks(section.blocks, place)
        for part in grouped(section.sections):
            yield from self._section(part, place)

    def _under(self, heading: str, place: Place) -> Place:
        at, title = split_stamp(re.sub(r"^(?:\d+(?:\.\d+)*[.)] |[^\w`.\[(@$/-])+", "", heading))
        is_subject = not is_general(title, self._project) and not is_filler(title)
        return place._replace(
            subjects=(*place.subjects, title) if is_subject else place.subjects,
            kind=kind_of_place(title) or place.kind,
            at=at or place.at,
        )

    def _blocks(self, blocks: list[Block], place: Place) -> list[Statement]:
        found: list[Statement] = []
        for block in _with_leads(blocks):
            if block is self._preamble and _is_caption(block):
                continue
            if block.shape == "prose":
                self._prose(block, place, found)
            elif block.shape == "code":
                self._code(block, place, found)
            elif _is_one_thing(block, place):
                self._prose(Block("prose", flatten([block])), place, found)
            else:
                for item in block.parts:
                    self._prose(item, place, found, listed=True)
        return found

    def _prose(self, block: Block, place: Place, found: list[Statement], *, listed: bool = False) -> None:
        followed = self._follow(block.link) if block.link and (listed or block.text[0] == "@") else None
        if followed is not None:
            # The line only describes the file. With the file gone, it is all that is left.
            summary = "".join(re.split(r" [-–—] |: ", block.text, maxsplit=1)[1:])
            if not followed and summary and (place.kind == "thread" or states_something(summary)):
                found.append(
                    self._placed(Statement(summary), self._under(_topic(Path(block.link).stem), place))
                )
            found += self._blocks(block.parts, place)
            return
        if _should_split(block, place, listed=listed):
            *before, lead = re.split(r"(?<=[.!?]) (?=[A-Z])", block.text)
            if before and len(block.text) > 120:
                self._prose(Block("prose", " ".join(before)), place, found)
            else:
                lead = block.text
            lead = "" if is_general(lead) else lead
            found += self._blocks(block.parts, place._replace(lead=join(place.lead, lead, introduces=True)))
            return
        own, why = _without_reason(block)
        text = flatten([own])
        explaining = ("aside", "context", "status", "date") if place.kind == "decision" else ("aside",)
        if found and (not text or split_label(text).role in explaining or _LEANS_BACK.match(text)):
            found[-1] = _extended(found[-1], text, why)
        elif text or why:
            code = "\n\n".join(part.text for part in block.parts if part.shape == "code")
            found.append(self._placed(Statement(text or why, why=why if text else "", detail=code), place))

    def _code(self, block: Block, place: Place, found: list[Statement]) -> None:
        text = flatten([block])
        if is_shell(block) and not found and ("# " in block.text or text == LONG_EXAMPLE):
            found += (self._placed(Statement(command, "fact"), place) for command in commands(block))
        elif found and len(found[-1].text) + len(text) <= 2 * COMFORTABLE:
            found[-1] = _extended(found[-1], text, "")
        elif text and (text != LONG_EXAMPLE or place.subjects):
            found.append(self._placed(Statement(text, detail=block.text), place))

    def _placed(self, statement: Statement, place: Place) -> Statement:
        at, text = split_stamp(statement.text)
        kind = kind_of(join(place.lead, text, introduces=True), place.kind)
        if box := _CHECKBOX.match(text):
            text = text[box.end() :]
            if box[1] != " ":
                kind, text = "event", f"Done: {text}"
            else:
                kind = "rule" if "checklist" in " ".join((*place.subjects, place.lead)).lower() else "thread"
        text = join(place.lead, text, introduces=True)
        subjects = [title for title in place.subjects[-_MOST_SUBJECTS:] if not _opens_with(text, title)]
        heading = " / ".join(dict.fromkeys(subjects))
        if place.scope:
            heading = f"{heading} (in {place.scope})" if heading else f"In {place.scope}"
        return statement._replace(
            text=f"{heading}: {text}" if heading else text, kind=kind, at=at or place.at
        )


def _with_leads(blocks: list[Block]) -> list[Block]:
    """A paragraph that ends in a colon takes what it introduces as its parts."""
    joined: list[Block] = []
    for block in blocks:
        last = joined[-1] if joined else Block("code")
        if last.shape == "prose" and not last.parts and last.text.endswith((":", "：")):
            joined[-1] = Block("prose", last.text, [block])
        else:
            joined.append(block)
    return joined


def _should_split(block: Block, place: Place, *, listed: bool) -> bool:
    """Whether the items under this text are statements of their own, each opened by it."""
    lists = [part for part in block.parts if part.shape in ("list", "steps", "table")]
    if not lists or split_label(block.text).role:
        return False
    items = [item for part in lists for item in part.parts]
    if len(flatten([block])) > COMFORTABLE or not block.text or any(item.link for item in items):
        return True
    return (
        not listed and lists[0].shape != "steps" and sum(len(item.text) for item in items) > 70 * len(items)
    )


def _is_one_thing(block: Block, place: Place) -> bool:
    """Whether a list is a procedure or an enumeration, whose items mean nothing one by one."""
    if len(flatten([block])) > 2 * COMFORTABLE or any(
        item.link or _CHECKBOX.match(item.text) for item in block.parts
    ):
        return False
    if place.kind in ("thread", "debt"):
        return False
    if block.shape == "steps" and _PROCEDURE.search(" ".join((*place.subjects[-1:], place.lead))):
        return True
    return all(
        len(terms(item.text)) <= 3
        and not item.parts
        and not states_something(item.text)
        and ": " not in item.text
        for item in block.parts
    )


def _opens_with(text: str, title: str) -> bool:
    return re.match(rf"\W*(?:the )?{re.escape(title)}(?!\w)", text, re.IGNORECASE) is not None


def _is_caption(block: Block) -> bool:
    """Whether the line under a file's title only says what the file is for."""
    about = re.search(
        r"\b(?:information|notes|guidance|instructions|guidelines|reference)\b", block.text, re.I
    )
    return bool(about) and len(block.text) < 100 and not block.parts and not states_something(block.text)


def _without_reason(block: Block) -> tuple[Block, str]:
    """The block without what is labelled as its reason, and that reason."""
    field = split_label(block.text) if block.shape == "prose" else None
    if field and field.role == "why":
        return Block("prose"), flatten([Block("prose", field.text, block.parts)])
    parts = [_without_reason(part) for part in block.parts]
    kept = Block(block.shape, block.text, [part for part, _ in parts], language=block.language)
    return kept, series(why for _, why in parts)


def _extended(statement: Statement, text: str, why: str) -> Statement:
    glued = f"{statement.text}, {text}" if text.startswith("etc") else join(statement.text, text)
    return statement._replace(text=glued, why=join(statement.why, why))


def _topic(name: str) -> str:
    """A file's name as a heading: `feedback_db_locks` is about `Db locks`."""
    if " " in name:
        return name
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[_-]+", " ", name).lower()
    return re.sub(rf"^(?:{'|'.join(_NOTE_TYPES)}|\d+) ", "", words).capitalize()


def _text(value: Any) -> str:
    return (
        ", ".join(map(_text, value))
        if isinstance(value, list)
        else value.strip()
        if isinstance(value, str)
        else ""
    )
