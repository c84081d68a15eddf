"""Reads decisions that are written as a whole section: ADRs and the records of a decision log."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ....memory import word_lists
from .blocks import flatten, grouped_blocks, has_code_block, join, markdown_of
from .classification import is_general, without_decoration
from .outline import LIST, PROSE, OutlineBlock, Section
from .statement import SkippedLines, Statement, date_in, split_stamp

_JOINED_CHARACTERS = 1500
"""Context and consequences are appended to a decision while it stays within this length."""

_INHERITED_ROLES = ("context", "options", "credits")
_LABEL = re.compile(r"([^:：`]{1,40})[:：]\s*(.*)")
_NUMBERED = re.compile(
    r"(?:(?:ADR|DEC|D)[- ]?\d+|decision(?: #?\d+)?|决策|決定)\s*[:：.–—-]\s*\S", re.IGNORECASE
)
_RECORD_FILE = re.compile(r"(?:adr[-_]?)?\d+[-_]", re.IGNORECASE)
_ACCEPTED = re.compile(
    r"\W*(?:accepted|approved|active|adopted|implemented|decided|done|final|current|已接受|已采纳|承認済み|採用済み"
    r"|akzeptiert|angenommen|acceptée?|aceptad[oa]|aceit[oa]|принято?)\b[\W\d]*",
    re.IGNORECASE,
)
_WITHDRAWN = re.compile(
    r"(?:\W*accepted\b[\W\d]*)?\W*(?:super[sc]eded|deprecated|obsolete|replaced|已废弃|已取代)(?!.*\bpart)",
    re.IGNORECASE,
)
_UNDECIDED = re.compile(r"\W*(?:proposed|draft|提案|提议|草案)", re.IGNORECASE)
_SHORT_FIELD = 40


class Field(NamedTuple):
    """One labelled part of a decision record. `role` is a key of `IMPORT_FIELDS`, or empty."""

    role: str
    label: str
    text: str
    steps: str = ""
    lines: frozenset[int] = frozenset()


def role_of(label: str) -> str:
    name = without_decoration(label).strip().lower()
    return next(
        (role for role, pattern in word_lists.IMPORT_FIELDS.items() if re.fullmatch(pattern, name)), ""
    )


def split_label(text: str) -> Field:
    """Parse text such as `Rationale: it is faster` as a field. Without a known label, its role is empty."""
    found = _LABEL.fullmatch(text)
    role = role_of(found[1]) if found else ""
    return Field(role, found[1], found[2]) if found and role else Field("", "", text)


def grouped_records(sections: list[Section]) -> list[Section]:
    """Where sibling headings such as `Decision` and `Rationale` repeat, make one section for each record."""
    roles = [role_of(section.title) for section in sections]
    if roles.count("decision") < 2:
        return sections
    groups: list[Section] = []
    opener = next(filter(None, roles))
    for section, role in zip(sections, roles, strict=True):
        taken = [role_of(part.title) for part in groups[-1].sections] if groups else []
        if not role:
            groups.append(section)
        elif role == opener or groups[-1].title or (role == "decision" and role in taken):
            groups.append(Section("", section.level, sections=[section]))
        else:
            groups[-1].sections.append(section)
    return groups


def is_accepted(status: str) -> bool:
    return bool(_ACCEPTED.fullmatch(status))


def record_in(root: Section, file: Path, *, in_log: bool) -> Section | None:
    """If the whole file is one decision, its top section; otherwise None.

    A numbered file in a folder of decisions (`in_log`) counts as one, whatever its headings' language.
    """
    whole = root.sections[0] if len(root.sections) == 1 and not root.blocks else root
    is_numbered = in_log and _RECORD_FILE.match(file.name) and whole.sections
    if is_numbered and len(grouped_records(whole.sections)) == len(whole.sections):
        return None if any(_NUMBERED.match(part.title) for part in whole.sections[1:]) else whole
    return whole if is_decision(whole, in_log=in_log) else None


def is_decision(section: Section, *, in_log: bool) -> bool:
    """Whether the section is one decision, and not a heading over several statements."""
    headed = [role for part in section.sections if (role := role_of(part.title))]
    roles = [field.role for field in _labelled(section.blocks, Field("", "", ""))] + headed
    inner = [part for part in section.sections if not role_of(part.title)]
    if roles.count("decision") > 1 or roles.count("why") > 1 or _decisions_in(section) > 1:
        return False
    title = split_stamp(section.title)[1]
    if inner:
        # An ADR may have custom sections, but one "Decision" heading alone does not make an ADR.
        is_adr = "decision" in headed and len(headed) > 1 and (in_log or len(inner) <= len(headed))
        return is_adr or bool(_NUMBERED.match(title))
    if "decision" in roles and (len(set(roles) - {""}) > 1 or not section.title or in_log):
        return True
    if _NUMBERED.match(title):
        return True
    if is_general(title):
        return False
    explained = len({"why", "context", "aside", "options"} & set(roles))
    is_prose = bool(section.blocks) and section.blocks[0].shape == PROSE
    if in_log:
        return bool(explained) or (section.level > 1 and is_prose and len(title.split()) > 1)
    return explained > 1 and "context" in roles and roles.count("") < 2


def read_decision(section: Section, skips: SkippedLines, status: str = "") -> list[Statement]:
    """A statement for the decision, then one for each field that did not fit. Empty if it was superseded."""
    fields = [field for field in _fields(section) if field.text or field.steps]
    by_role = {
        role: " ".join(field.text for field in fields if field.role == role)
        for role in (*word_lists.IMPORT_FIELDS, "")
    }
    status = by_role["status"] or status or _unknown_status(fields)
    dated, title = split_stamp(without_decoration(section.title))
    title = "" if is_general(title) else title
    stamped, decision = split_stamp(by_role["decision"])
    opening = " ".join(field.text for field in fields if not field.label)
    text = join(title, join(opening, decision), introduces=not _NUMBERED.match(title))
    if _WITHDRAWN.match(status) or not (fields or len(title.split()) > 2):
        reason = "a decision that was superseded" if fields else "a heading with no statement under it"
        skips.skip(section.all_lines(), reason)
        return []
    skips.note_labels([status, by_role["date"], *(field.label for field in _fields(section))])
    # Put any status except "accepted" before the text: an unknown one may mean "rejected".
    mark = "" if not status or is_accepted(status) else status[0].upper() + status[1:]
    kind = "thread" if _UNDECIDED.match(status) else "decision"
    at = stamped or dated or date_in(by_role["date"]) or date_in(status) or date_in(title)
    reason = "why" if by_role["why"] else "context"
    if not text and any(field.steps for field in fields):
        text = fields[0].label or section.title or "Decision"
    if not (text or by_role[reason]):
        text = " ".join(
            f"{field.label}: {field.text}" for field in fields if field.role not in ("status", "date")
        )
    if not (text or by_role[reason]):
        skips.skip(section.all_lines(), "a decision with nothing in it")
        return []
    subject, steps, background, further = title or text[:200], [], [], []
    for field in fields:
        labelled = f"{field.label}: {field.text}"
        is_date = field.role == "date" and date_in(field.text) and len(field.text) < _SHORT_FIELD
        is_included = field.role in ("decision", reason, "status") or labelled == status or labelled in text
        if not field.label or is_included or is_date:
            steps.append(field.steps)
        elif (
            field.role != "credits" and len(text) + len(labelled) + len(by_role[reason]) <= _JOINED_CHARACTERS
        ):
            text = join(text, labelled)
            steps.append(field.steps and f"{field.label}:\n\n{field.steps}")
        elif field.role in ("credits", "date"):
            background.append(f"{labelled}\n\n{field.steps}".strip())
            skips.skip(field.lines, "credits of a decision, kept in its event on this machine only")
        else:
            further.append(Statement(join(subject, labelled), kind, at=at, steps=field.steps))
    main = Statement(
        text or by_role[reason],
        kind,
        by_role[reason] if text else "",
        "\n\n".join(background),
        at,
        "\n\n".join(filter(None, steps)),
    )
    return [one._replace(text=join(mark, one.text, introduces=True)) for one in (main, *further) if one.text]


def _decisions_in(section: Section) -> int:
    """How many headings under this one say "Decision", at any depth."""
    return sum((role_of(part.title) == "decision") + _decisions_in(part) for part in section.sections)


def _unknown_status(fields: list[Field]) -> str:
    """Guess the status of a record with unrecognised headings: the first field of at most three words."""
    short = (
        f"{field.label}: {field.text}"
        for field in fields
        if field.label and not field.role and len(field.text) < _SHORT_FIELD and len(field.text.split()) < 4
    )
    is_foreign = not any(field.role == "decision" for field in fields)
    return next((text for text in short if is_foreign and not date_in(text)), "")


def _whole_field(field: Field, blocks: list[OutlineBlock]) -> Field:
    blocks = grouped_blocks(blocks)
    with_code = [block for block in blocks if has_code_block(block)]
    lines = frozenset(number for block in blocks for number in block.all_lines())
    return field._replace(text=flatten(blocks), steps=markdown_of(with_code), lines=field.lines | lines)


def _fields(section: Section, above: Field | None = None) -> Iterator[Field]:
    """Yield the section's fields. An unrecognised subheading may inherit the role of the heading above it."""
    if above is None:
        yield from _labelled(section.blocks, Field("", "", ""))
    for part in section.sections:
        field = Field(role_of(part.title), part.title, "", lines=frozenset(part.lines))
        if above and not field.role:
            role = above.role if above.role in _INHERITED_ROLES else ""
            label = part.title if above.role == "decision" else f"{above.label} / {part.title}"
            field = field._replace(role=role, label=label)
        if not (part.blocks or part.sections or role_of(part.title)):
            yield field._replace(role="", label="", text=part.title)
        elif field.role == "options":
            # Do not split at labels: a "Status: rejected" here is about the option, not the decision.
            yield _whole_field(field, part.blocks)
        else:
            yield from _labelled(part.blocks, field)
        yield from _fields(part, field)


def _labelled(blocks: list[OutlineBlock], first: Field) -> Iterator[Field]:
    """Split the blocks into fields. A label starts a field, and unlabelled blocks continue the last one."""
    runs: list[tuple[Field, list[OutlineBlock]]] = [(first, [])]
    for block in blocks:
        has_labels = block.shape == LIST and any(split_label(item.text).role for item in block.parts)
        for part in block.parts if has_labels else [block]:
            text = f"{part.text}:" if part.is_bold and role_of(part.text) else part.text
            field = split_label(text if part.shape == PROSE else "")
            if field.role:
                runs.append((field, [replace(part, text=field.text)]))
            elif runs[-1][0].role in ("date", "status", "credits") and _is_filled(runs[-1][1]) and runs[1:]:
                runs.append((first, [part]))
            else:
                runs[-1][1].append(part)
    return (_whole_field(field, parts) for field, parts in runs if parts)


def _is_filled(blocks: list[OutlineBlock]) -> bool:
    return any(block.text or block.parts for block in blocks)
