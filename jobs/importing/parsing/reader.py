"""Turns a file's outline into statements that each make sense alone.

A list becomes a procedure, one statement of names, or a statement for each item. Headings and lead-ins become
prefixes.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ....memory import word_lists
from ....memory.clock import Time
from ....memory.curated.lead_ins import forbids, may_govern, split_lead_in
from ....memory.matching.text import terms
from . import classification
from .blocks import (
    STATEMENT_TARGET,
    as_code,
    commands_in,
    flatten,
    grouped_blocks,
    has_code_block,
    join,
    markdown_of,
    series,
)
from .classification import is_general, is_project_title, topic_of, without_decoration
from .decisions import (
    grouped_records,
    is_accepted,
    is_decision,
    read_decision,
    record_in,
    role_of,
    split_label,
)
from .outline import CODE, COLONS, LISTS, NUMBERED, PROSE, TABLE, OutlineBlock, Section
from .preprocessing import text_of
from .statement import SkippedLines, Statement, date_in, split_stamp

_CHECKBOX = re.compile(r"\[([ xX])\] ")
_SHORT_ITEM = 70
_LONGEST_LEAD = 200

_NOTE_TYPES = {"feedback": "rule", "user": "fact", "project": "", "reference": "fact"}
_INDEX_FILES = ("MEMORY.md", "index.md", "README.md")
_SHORT_SUMMARY = 15
_LABEL_WORDS = 4
_FRAGMENT_WORDS = 5
_NAME_TERMS = 3
# Text whose label has one of these roles (see `IMPORT_FIELDS`) is appended to the previous statement.
_DETAILS = ("aside", "options")
_DECISION_DETAILS = (*_DETAILS, "context", "status", "date")


class BlockContext(NamedTuple):
    """What the headings and lead-ins above a block say about it."""

    subjects: tuple[str, ...] = ()
    """The headings that become a prefix of the statement."""
    kind: str = ""
    at: Time = ""
    lead: str = ""
    heading: str = ""
    """The nearest heading, even if it is too general to be a subject."""
    lines: frozenset[int] = frozenset()
    """The line numbers of the block that is being read."""

    def at_block(self, block: OutlineBlock) -> "BlockContext":
        return self._replace(lines=frozenset(block.all_lines()) or self.lines)

    def under_lead(self, lead: str) -> "BlockContext":
        return self._replace(lead=join(self.lead, "" if is_general(lead) else lead, introduces=True))


class StatementReader:
    def __init__(
        self,
        path: Path,
        project: str | None,
        skips: SkippedLines,
        follow: Callable[[str], bool | None],
        *,
        shortens_leads: bool = True,
    ) -> None:
        """`follow` queues a linked file. It returns False on failure, or None if it is not markdown."""
        self._path, self._project, self._skips, self._follow = path, project, skips, follow
        self._shortens_leads = shortens_leads

    def statements(self, header: dict[str, Any], root: Section) -> list[Statement]:
        context = self._context_of_file(header, root)
        status, summary = text_of(header.get("status")), text_of(header.get("description"))
        if summary and not root.blocks and not root.sections:
            return [self._in_context(Statement(summary), context)]
        if record := record_in(root, self._path, in_log=context.kind == "decision"):
            return self._decision(record, context, status)
        if status and not is_accepted(status):
            context = context._replace(subjects=(*context.subjects, f"Status: {status}"))
        found = self._blocks(root.blocks, context)
        for section in grouped_records(root.sections):
            found += self._section(section, context, is_title=len(root.sections) == 1)
        return _with_shared_steps(found)

    def _context_of_file(self, header: dict[str, Any], root: Section) -> BlockContext:
        metadata = header.get("metadata")
        note_type = text_of((metadata if isinstance(metadata, dict) else header).get("type"))
        kind = _NOTE_TYPES.get(note_type) or classification.announced_kind(self._path.stem)
        if classification.announced_kind(self._path.parent.name) == "decision":
            kind = "decision"
        context = BlockContext(kind=kind, at=date_in(text_of(header.get("date"))))
        name = topic_of(text_of(header.get("name") or header.get("title")) or self._path.name.split(".")[0])
        is_titled = any(section.level == 1 for section in root.sections)
        if is_titled and not classification.may_forbid(name):
            return context
        return self._under(name, context)._replace(kind=kind, heading="")

    def _section(self, section: Section, outer: BlockContext, *, is_title: bool = False) -> list[Statement]:
        if is_decision(section, in_log=outer.kind == "decision"):
            return self._decision(section, outer, "")
        context = inner = self._under(section.title, outer)
        if section.level == 1 and section.sections and not classification.may_forbid(section.title):
            if context.kind == "rule":
                # A title such as "Guidelines" also covers facts, so it does not set the kind.
                context = inner = context._replace(kind=outer.kind)
            if is_title and is_project_title(section.title, (self._project, self._path.parent.name)):
                inner = context._replace(subjects=outer.subjects)
        blocks, lead = section.blocks, ""
        if section.sections and blocks and _introduces_sections(blocks[-1]):
            own, lead = self._split_lead_in(blocks[-1])
            inner = inner._replace(subjects=(*inner.subjects, lead.rstrip(":："))) if lead else inner
            blocks = [*blocks[:-1], replace(blocks[-1], text=own)]
        found = self._blocks(blocks, context)
        for part in grouped_records(section.sections):
            # Prefix the project's title only until some statement has been found.
            found += self._section(part, inner if found or lead else context)
        if lead and not found:
            self._skips.skip(section.blocks[-1].lines, "an introduction with nothing after it")
        return found or self._bare_heading(section, outer)

    def _bare_heading(self, section: Section, outer: BlockContext) -> list[Statement]:
        """Read an empty section's heading as a statement if it is a sentence, or else skip it."""
        title = without_decoration(section.title)
        is_sentence = classification.states_something(title) or title.endswith((".", "。", "!"))
        is_long = len(title.split()) > 2 or (len(title) > 7 and not title.isascii())
        if is_sentence and is_long and not (section.blocks or section.sections):
            return [self._in_context(Statement(title), outer._replace(lines=frozenset(section.lines)))]
        self._skips.skip(section.lines, "a heading with no statement under it")
        return []

    def _decision(self, section: Section, context: BlockContext, status: str) -> list[Statement]:
        # Keep headings such as "Rejected" or "Old decisions": they say whether the decision applies.
        file_name = topic_of(self._path.name.split(".")[0])
        subjects = tuple(title for title in context.subjects if title != file_name and not role_of(title))
        lines = frozenset(section.all_lines())
        return [
            one._replace(text=_under_subjects(one.text, subjects), at=one.at or context.at, lines=lines)
            for one in read_decision(section, self._skips, status)
        ]

    def _under(self, heading: str, context: BlockContext) -> BlockContext:
        at, title = split_stamp(without_decoration(heading))
        return context._replace(
            subjects=context.subjects if is_general(title, self._project) else (*context.subjects, title),
            kind=classification.announced_kind(title) or context.kind,
            at=at or context.at,
            heading=title,
        )

    def _blocks(self, blocks: list[OutlineBlock], context: BlockContext) -> list[Statement]:
        found: list[Statement] = []
        takes_examples = False
        for block in grouped_blocks(blocks):
            before = len(found)
            if takes_examples and _is_example(block):
                found[-1] = _extended(found[-1], steps=markdown_of([block]))
                continue
            if block.shape == PROSE:
                self._prose(block, context, found)
            elif block.shape == CODE:
                self._code(block, context, found)
            else:
                self._list(block, context, found)
            # Do not attach an example to the last of several statements: it may be about all of them.
            takes_examples = bool(found) and len(found) <= before + 1
        return found

    def _list(self, block: OutlineBlock, context: BlockContext, found: list[Statement]) -> None:
        context = context.at_block(block)
        if block.shape == TABLE:
            self._skips.note_structure(block.lines)
        if _is_procedure(block, context):
            opening = "" if context.subjects or context.lead else block.parts[0].text
            found.append(self._in_context(Statement(opening, steps=block.source), context))
        elif _is_enumeration(block, context) or _is_short_sequence(block, context):
            self._prose(OutlineBlock(PROSE, flatten([block])), context, found)
        else:
            # Collect the items apart from `found`, so that a follow-up such as "This..." joins the previous
            # item. A reason or aside that opens the list joins the statement above the list.
            items: list[Statement] = []
            for item in block.parts:
                explains_earlier = not items and split_label(item.text).role in ("why", "aside")
                self._prose(item, context, found if explains_earlier else items, listed=True)
            found += items

    def _prose(
        self, block: OutlineBlock, context: BlockContext, found: list[Statement], *, listed: bool = False
    ) -> None:
        context = context.at_block(block)
        if block.link and (listed or block.is_only_link) and self._follow_link(block, context, found):
            return
        if _should_split(block, context, listed=listed):
            own, lead = self._split_lead_in(block)
            self._prose(OutlineBlock(PROSE, own), context, found)
            self._skips.note_structure(block.lines if is_general(lead) else ())
            items = self._blocks(block.parts, context.under_lead(lead))
            if not items and lead.endswith(COLONS):
                self._skips.skip(block.lines, "an introduction with nothing after it", lead if own else "")
            elif not items and lead not in own:
                self._prose(OutlineBlock(PROSE, lead), context, found)
            found += items
            return
        steps = ""
        if has_code_block(block) or any(
            _is_procedure(part, context.under_lead(block.text)) for part in block.parts
        ):
            block, steps = replace(block, parts=[]), markdown_of(block.parts)
        if not (steps or listed) and _is_bare_label(block):
            self._skips.skip(block.lines, "an introduction with nothing after it")
            return
        own_block, why = _without_reason(block)
        self._skips.note_structure(
            number for part in block.walk() if _is_reason(part) for number in part.lines
        )
        text = flatten([own_block])
        explaining = _DECISION_DETAILS if context.kind == "decision" else _DETAILS
        is_follow_up = split_label(text).role in explaining or (
            re.match(word_lists.IMPORT_FOLLOW_UP, text) and (listed or not steps)
        )
        if found and (not text or is_follow_up):
            found[-1] = _extended(found[-1], text, why, steps)
        elif text or why:
            found.append(
                self._in_context(Statement(text or why, why=why if text else "", steps=steps), context)
            )

    def _split_lead_in(self, block: OutlineBlock) -> tuple[str, str]:
        """Split a paragraph into its own statement and the prefix of each item under it.

        A long prefix is cut to the sentences that refer to the items, and the paragraph is stated once.
        """
        own, lead = split_lead_in(block.text)
        if len(lead) <= _LONGEST_LEAD or not self._shortens_leads:
            return own, lead
        # A bare name takes its meaning from the paragraph. A row or a whole sentence has its own.
        items = [item.text for part in block.parts if part.shape != TABLE for item in part.parts]
        are_names = sum(map(len, items)) < _SHORT_ITEM * len(items)
        sentences = list(filter(None, re.split(word_lists.SENTENCE_END, lead)))
        kept = [one for one in sentences if may_govern(one) or (are_names and forbids(one))]
        if kept == sentences:
            return own, lead
        stated = sentences[:-1] if lead.endswith(COLONS) else sentences
        return " ".join((own, *stated)).strip(), " ".join(kept)

    def _follow_link(self, block: OutlineBlock, context: BlockContext, found: list[Statement]) -> bool:
        """Follow the link that opens a line. Returns True if the line needs no further reading."""
        followed = self._follow(block.link.partition("#")[0])
        if followed is None or block.parts:
            return False
        if not (block.is_only_link or self._path.name in _INDEX_FILES):
            return False
        summary = "" if block.is_only_link else "".join(re.split(r" [-–—] |: ", block.text, maxsplit=1)[1:])
        if followed and (summary or block.is_only_link) and not classification.may_forbid(context.lead):
            self._skips.skip(block.lines, "it points to a file that is imported separately")
        elif len(summary) > _SHORT_SUMMARY or classification.states_something(summary):
            # Import the summary, since it may be all that is known of the linked file.
            self._skips.note_structure(block.lines)
            found.append(
                self._in_context(Statement(summary), self._under(topic_of(Path(block.link).stem), context))
            )
        elif not followed and (summary or block.text.startswith("@")):
            self._skips.skip(block.lines, "it points to a file that could not be imported")
        else:
            return False
        return True

    def _code(self, block: OutlineBlock, context: BlockContext, found: list[Statement]) -> None:
        context = context.at_block(block)
        if _is_command_list(block, context):
            found += (self._in_context(Statement(command), context) for command in commands_in(block))
        elif not has_code_block(block):
            found.append(self._in_context(Statement(flatten([block])), context))
        else:
            first_line = as_code(block.text.partition("\n")[0][:100])
            opening = "" if context.subjects or context.lead else context.heading or first_line
            found.append(self._in_context(Statement(opening, steps=block.source), context))

    def _in_context(self, statement: Statement, context: BlockContext) -> Statement:
        """The statement with its prefixes, kind, date and line numbers filled in from the context."""
        at, text = split_stamp(statement.text)
        kind = classification.kind_of(join(context.lead, text, introduces=True), context.kind)
        if box := _CHECKBOX.match(text):
            text = text[box.end() :]
            if box[1] != " ":
                kind, text = "event", f"Done: {text}"
            else:
                kind = (
                    "rule" if "checklist" in " ".join((*context.subjects, context.lead)).lower() else "thread"
                )
        text, subjects = join(context.lead, text, introduces=True), context.subjects
        if not subjects and context.heading and _is_fragment(text) and kind == "fact":
            subjects = (context.heading,)
        text = _under_subjects(text, subjects)
        return _fact_if_fixed(
            statement._replace(
                text=text or statement.text, kind=kind, at=at or context.at, lines=context.lines
            )
        )


def _introduces_sections(block: OutlineBlock) -> bool:
    if block.shape != PROSE:
        return False
    return block.text.endswith(COLONS) or (
        classification.may_forbid(block.text) and bool(re.search(word_lists.IMPORT_POINTS_DOWN, block.text))
    )


def _should_split(block: OutlineBlock, context: BlockContext, *, listed: bool) -> bool:
    """Whether each block under this text becomes its own statement, with the text as its prefix."""
    under = context.under_lead(block.text)
    if not block.parts or split_label(block.text).role:
        return False
    if not block.text or (
        len(block.parts) == 1
        and len(commands_in(block.parts[0])) > 2
        and _is_command_list(block.parts[0], under)
    ):
        return True
    if block.parts[0].shape == PROSE and block.parts[0].parts:
        return True
    lists = [part for part in block.parts if part.shape in LISTS]
    if not lists or any(_is_procedure(part, under) for part in lists):
        return False
    items = [item for part in lists for item in part.parts]
    if len(flatten([block])) > STATEMENT_TARGET or any(map(has_code_block, lists)):
        return True
    if any(map(_is_link_or_task, items)):
        return True
    if listed or lists[0].shape == NUMBERED:
        return False
    if block.text.endswith(COLONS) or block.is_bold:
        return sum(len(item.text) for item in items) > _SHORT_ITEM * len(items)
    return not all(_is_enumeration(part, under) for part in lists)


def _is_link_or_task(item: OutlineBlock) -> bool:
    return item.link.endswith((".md", ".mdc")) or bool(_CHECKBOX.match(item.text))


def _is_procedure(block: OutlineBlock, context: BlockContext) -> bool:
    """Whether a numbered list is a sequence of steps, rather than numbered rules or tasks."""
    if block.shape != NUMBERED or len(block.parts) < 2 or context.kind in ("thread", "debt", "event"):
        return False
    title = " ".join((*context.subjects[-1:], context.lead))
    if any(map(_is_link_or_task, block.parts)):
        return False
    if classification.announces_procedure(title) and not classification.may_forbid(title):
        return True
    orders = sum(classification.is_order(item.text) for item in block.parts)
    if classification.may_forbid(title) or 2 * orders >= len(block.parts):
        return False
    if context.kind in ("rule", "decision") and not context.lead:
        return False
    has_code = any(part.shape == CODE for part in block.walk())
    return has_code or (bool(context.lead) and _is_short_sequence(block, context))


def _is_short_sequence(block: OutlineBlock, context: BlockContext) -> bool:
    """Whether this is a short numbered list, which stays one statement because its order may matter."""
    if block.shape != NUMBERED or context.kind not in ("", "fact") or has_code_block(block):
        return False
    if any(
        item.link or _CHECKBOX.match(item.text) or classification.is_order(item.text) for item in block.parts
    ):
        return False
    return len(flatten([block])) <= min(_SHORT_ITEM * len(block.parts), STATEMENT_TARGET)


def _is_enumeration(block: OutlineBlock, context: BlockContext) -> bool:
    """Whether a list's items are bare names, which make sense only together as one statement."""
    if len(flatten([block])) > 2 * STATEMENT_TARGET or context.kind in ("thread", "debt"):
        return False
    return all(
        len(terms(item.text)) <= _NAME_TERMS
        and not (item.parts or item.link or _CHECKBOX.match(item.text))
        and not classification.states_something(item.text)
        and ": " not in item.text
        for item in block.parts
    )


def _is_command_list(block: OutlineBlock, context: BlockContext) -> bool:
    title = context.lead or " ".join(context.subjects[-1:])
    return bool(commands_in(block)) and not classification.announces_procedure(title)


def _is_example(block: OutlineBlock) -> bool:
    """Whether the block is code, alone or under a label such as "Good:", for the statement before it."""
    if block.shape == CODE:
        return not commands_in(block)
    is_label = block.shape == PROSE and len(block.text.split()) < _LABEL_WORDS and len(block.text) < 24
    return (
        is_label
        and bool(block.parts)
        and all(part.shape == CODE for part in block.parts)
        and has_code_block(block)
    )


def _is_bare_label(block: OutlineBlock) -> bool:
    is_label = (
        block.text.endswith(COLONS)
        and len(block.text.split()) < _LABEL_WORDS
        and len(block.text.encode()) < 30
    )
    return is_label and not block.parts and not classification.states_something(block.text)


def _is_fragment(text: str) -> bool:
    """Whether the text is too incomplete to understand without its heading, even a generic one."""
    if text.startswith("(1) "):
        return True
    is_short = 0 < len(text.split()) < _FRAGMENT_WORDS and text.isascii() and ":" not in text
    return is_short and not text.endswith((".", "!")) and not classification.states_something(text)


def _under_subjects(text: str, subjects: tuple[str, ...]) -> str:
    """Prefix `text` with the headings in `subjects`. Omits one that the next heading or `text` repeats."""
    following = (*subjects[1:], text)
    needed = (
        title
        for title, after in zip(subjects, following, strict=False)
        if not (_opens_with(after, title) or _opens_with(text, title))
    )
    heading = " / ".join(dict.fromkeys(needed))
    return f"{heading}: {text}".strip() if heading else text


def _opens_with(text: str, title: str) -> bool:
    return re.match(rf"\W*(?:the )?{re.escape(title)}(?!\w)", text, re.IGNORECASE) is not None


def _is_reason(block: OutlineBlock) -> bool:
    return block.shape == PROSE and split_label(block.text).role == "why"


def _without_reason(block: OutlineBlock) -> tuple[OutlineBlock, str]:
    """Split the block into the block without its labelled reason, and that reason."""
    if _is_reason(block):
        return OutlineBlock(PROSE), flatten([replace(block, text=split_label(block.text).text)])
    parts = [_without_reason(part) for part in block.parts]
    return replace(block, parts=[part for part, _ in parts]), series(why for _, why in parts)


def _extended(statement: Statement, text: str = "", why: str = "", steps: str = "") -> Statement:
    if statement.steps and (steps or statement.text.endswith(COLONS)):
        # Put the text in the steps, next to the code that it describes.
        text, steps = "", f"{text}\n\n{steps}".strip()
    glued = f"{statement.text}, {text}" if text.startswith("etc") else join(statement.text, text)
    steps = f"{statement.steps}\n\n{steps}".strip()
    return _fact_if_fixed(statement._replace(text=glued, why=join(statement.why, why), steps=steps))


def _fact_if_fixed(statement: Statement) -> Statement:
    """Change a debt to a fact if its text says that the bug was fixed."""
    is_fixed = statement.kind == "debt" and classification.is_solved(statement.text)
    return statement._replace(kind="fact") if is_fixed else statement


def _with_shared_steps(statements: list[Statement]) -> list[Statement]:
    """Merge statements that have the same text, joining their steps and reasons."""
    first: dict[str, int] = {}
    kept: list[Statement] = []
    for one in statements:
        position = first.setdefault(one.text, len(kept))
        if position == len(kept):
            kept.append(one)
        elif (one.steps, one.why) != (kept[position].steps, kept[position].why):
            kept[position] = _extended(kept[position], why=one.why, steps=one.steps)
    return kept
