"""Decisions that are written as a section: ADRs, and the records of a decision log."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .filler import is_filler, is_general
from .outline import Block, Section
from .prose import flatten, join
from .statement import Statement, date_in, split_stamp

_ROOM = 1500
"""Context and consequences join the decision and its reason while all of it stays this short."""

_ROLES = {
    "decision": "decision|decision outcome|decided|chosen option|choice|决策|决定|決定",
    "why": "why|rationale|reasons?|reasoning|justification|motivation|推理|理由|原因",
    "context": "context|context and problem statement|background|problem|decision drivers|背景|问题",
    "aside": "(?:positive |negative )?consequences?|implications?|impact|trade-?offs?"
    "|implementation(?: details)?|(?:considered )?(?:alternatives?|options?)(?: considered)?|how to apply"
    "|影响|影響|后果|(?:考虑的)?选项|备选方案",
    "status": "status|状态|ステータス",
    "date": "date|日期|日付",
    "credits": "deciders|decision.makers|authors?|owner|consulted|informed|stakeholders|references|links"
    "|相关方|参考",
}
_LABEL = re.compile(r"([^:：`]{1,40})[:：]\s*(.*)")
_NUMBERED = re.compile(
    r"(?:(?:ADR|DEC|D)[- ]?\d+|decision(?: #?\d+)?|决策|決定)\s*[:：.–—-]\s*\S", re.IGNORECASE
)
_WITHDRAWN = re.compile(
    r"\W*(?:superseded|superceded|deprecated|obsolete|replaced|已废弃|已取代)", re.IGNORECASE
)
_UNDECIDED = re.compile(r"\W*(proposed|draft|rejected)", re.IGNORECASE)


class Field(NamedTuple):
    role: str
    label: str
    text: str


def role_of(label: str) -> str:
    name = label.strip().lower()
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, name)), "")


def split_label(text: str) -> Field:
    """`Rationale: it is faster` as a field. Text without a label that we know has no role."""
    found = _LABEL.fullmatch(text)
    role = role_of(found[1]) if found else ""
    return Field(role, found[1], found[2]) if found and role else Field("", "", text)


def grouped(sections: list[Section]) -> list[Section]:
    """Where `Decision`, `Rationale` and the like repeat as siblings, each round becomes one section."""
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


def is_decision(section: Section, *, in_log: bool) -> bool:
    """Whether the section is one decision, and not a heading over several statements."""
    headed = [role for part in section.sections if (role := role_of(part.title))]
    roles = [field.role for field in _labelled(section.blocks, Field("", "", ""))] + headed
    inner = [part for part in section.sections if not role_of(part.title)]
    if roles.count("decision") > 1 or roles.count("why") > 1:
        return False
    title = split_stamp(section.title)[1]
    if inner:
        # An ADR can have sections of its own naming, but a file is no ADR for holding a decision somewhere.
        is_adr = "decision" in headed and len(headed) > 1 and (in_log or len(inner) <= len(headed))
        return is_adr or bool(_NUMBERED.match(title))
    if "decision" in roles and (len(set(roles) - {""}) > 1 or not section.title or in_log):
        return True
    if _NUMBERED.match(title):
        return True
    if is_general(title):
        return False
    explained = len({"why", "context", "aside"} & set(roles))
    is_prose = bool(section.blocks) and section.blocks[0].shape == "prose"
    if in_log:
        return bool(explained) or (section.level > 1 and is_prose and len(title.split()) > 1)
    return explained > 1 and "context" in roles and roles.count("") < 2


def read_decision(section: Section, status: str = "") -> Statement | None:
    """The section as one statement; None for a blank template or a decision that was superseded."""
    fields = [field for field in _fields(section) if field.text]
    said = {role: " ".join(field.text for field in fields if field.role == role) for role in (*_ROLES, "")}
    status = said["status"] or status
    dated, title = split_stamp(re.sub(r"^\d+\. ", "", section.title))
    if is_filler(title) or is_general(title):
        title = ""
    stamped, decision = split_stamp(said["decision"])
    opening = " ".join(field.text for field in fields if not field.label)
    text = join(title, join(opening, decision), introduces=not _NUMBERED.match(title))
    if not text or _WITHDRAWN.match(status) or (not fields and len(title.split()) < 3):
        return None
    reason = "why" if said["why"] else "context"
    for field in fields:
        is_extra = field.label and field.role in ("context", "aside", "") and field.role != reason
        if is_extra and (extra := _whole_sentences(field.text, _ROOM - len(text) - len(said[reason]))):
            text = join(text, f"{field.label}: {extra}")
    undecided = _UNDECIDED.match(status)
    return Statement(
        f"{undecided[1].capitalize()}: {text}" if undecided else text,
        "thread" if undecided and undecided[1].lower() != "rejected" else "decision",
        said[reason],
        "\n\n".join(
            f"{field.label}: {field.text}" for field in fields if field.label and field.text not in text
        ),
        stamped or dated or date_in(said["date"]) or date_in(status) or date_in(title),
    )


def _whole_sentences(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    ends = [end.end() for end in re.finditer(r"\.(?= [A-Z`])|。", text[: max(room, 0)])]
    return text[: ends[-1]] if ends else ""


def _fields(section: Section) -> Iterator[Field]:
    yield from _labelled(section.blocks, Field("", "", ""))
    for part in section.sections:
        yield from _labelled(part.blocks, Field(role_of(part.title), part.title, ""))
        for inner in part.sections:
            yield from _fields(Section("", sections=[inner]))


def _labelled(blocks: list[Block], first: Field) -> Iterator[Field]:
    """The blocks as fields: each label starts one, and what has none goes on with the one before."""
    runs: list[tuple[Field, list[Block]]] = [(first, [])]
    for block in blocks:
        has_labels = block.shape == "list" and any(split_label(item.text).role for item in block.parts)
        for part in block.parts if has_labels else [block]:
            field = split_label(part.text if part.shape == "prose" else "")
            if field.role:
                runs.append((field, [Block("prose", field.text, part.parts)]))
            elif runs[-1][0].role in ("date", "status", "credits") and runs[-1][1] and len(runs) > 1:
                runs.append((first, [part]))
            else:
                runs[-1][1].append(part)
    return (field._replace(text=flatten(parts)) for field, parts in runs if parts)
