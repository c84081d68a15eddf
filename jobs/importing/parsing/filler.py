"""Removes filler from an outline: unfilled templates, tables of contents and remarks about the file.

Each removed line is listed with the reason. `import --all` skips this stage.
"""

import re
from dataclasses import replace
from itertools import takewhile

from ....memory import word_lists
from .classification import may_forbid
from .decisions import role_of
from .outline import CODE, COLONS, LISTS, PROSE, OutlineBlock, Section
from .statement import SkippedLines

_TEMPLATE = "an unfilled template"
_ABOUT = "it only describes the file"

# A slot is a blank to fill in, such as `[describe the goal]`. Text with a digit or a quote is not a slot.
_SLOT = r"\[[^\[\]\d\"`]{2,}\]|\{\w[^{}\d\":]* [^{}\d\":]+\}|<[^<>=\d]+ [^<>=\d]+>|\{\{[A-Z_]+\}\}"
_BLANK_DATE = r"\[?YYYY-MM-DD(?: HH:MM(?::SS)?)?\]?"
_ONLY_SLOTS = re.compile(rf"(?:\[[ x]\] )?[\W_]*?(?:(?:{_SLOT}|{_BLANK_DATE})[^\w\[{{<]*)+")
_LABELLED_SLOT = re.compile(rf"[^:：]{{1,60}}[:：]\s*({_SLOT}|{_BLANK_DATE})\W*")
_ASKS_FOR_WORDS = re.compile(
    r"\W(?:describe|add|insert|enter|explain|list|your|brief|what|why|how|e\.g|to be|fill|tbd|todo)\b", re.I
)
_BLANK_TITLE = re.compile(rf"(?:\w+[- ])?(?:X{{3,}}|N{{3,}})\b|{_BLANK_DATE}|.*\({_BLANK_DATE}\)$")
_FILE_DATE = re.compile(
    r"\W*(?:last (?:updated|modified|reviewed)|updated|created|最后更新|更新日期|最終更新日?)(?: on)?\W+"
    r"(?:\d{4}\D\d\d?\D\d\d?[\d :TZ日]*|(?:\d\d? )?[A-Za-z]{3,9}\.? (?:\d\d?, )?\d{4})\W*",
    re.IGNORECASE,
)
_CONTINUES_A_REMARK = re.compile(
    r"^(?:\w+,? )?it (?:is|was|serves|helps)\b|\bthis (?:file|document)\b", re.IGNORECASE
)
_IS_BINDING = re.compile(
    r"\b(?:must|always|only|overrides?|precedence|required|mandatory)\b|必须|必ず", re.IGNORECASE
)
_STAMP = re.compile(r"\[?(?:\d{4}-\d\d-\d\d|YYYY-MM-DD) [\dHMS:]+\]? - ")
_BREADCRUMBS = re.compile(r"[^>]{1,80}(?: > [^>]{1,60})+")
_STRUCK_OUT = re.compile(r"(?:\[.\] )?~~[^~]+~~\W*")
_LONGEST_SLOT = 300
_STAMP_WORDS = 9
_PREAMBLE_BLOCKS = 5


def remove_filler(root: Section, skips: SkippedLines) -> None:
    top = root.sections[0] if root.sections and not root.blocks else root
    if top.blocks and top.level <= 1:
        _remove_preamble(top, skips)
    _remove_from(root, skips)


def _remove_preamble(top: Section, skips: SkippedLines) -> None:
    """Remove the sentences at the top of a file that only describe the file and give no instruction."""
    remark_ends = -1
    for block in takewhile(lambda block: block.shape == PROSE, top.blocks[:_PREAMBLE_BLOCKS]):
        rest, remarks = list(filter(None, re.split(word_lists.IMPORT_REMARK_END, block.text))), list[str]()
        while rest and _is_remark(rest[0], follows_one=bool(remarks) or block.lines.start == remark_ends):
            remarks.append(rest.pop(0))
        if remarks:
            block.text, remark_ends = " ".join(rest).strip(), block.lines.stop
            skips.skip(block.lines, _ABOUT, " ".join(remarks) if block.text else "")
            skips.note_structure(block.lines)


def _is_remark(sentence: str, *, follows_one: bool) -> bool:
    if _IS_BINDING.search(sentence) or may_forbid(sentence) or "`" in sentence or sentence.endswith(COLONS):
        return False
    if not follows_one:
        return bool(re.match(word_lists.IMPORT_ABOUT_THE_FILE, sentence))
    # A short timestamped line after a remark only says when the file was created, so it is a remark too.
    is_stamp = _STAMP.match(sentence) and len(sentence.split()) < _STAMP_WORDS
    return bool(is_stamp or _CONTINUES_A_REMARK.search(sentence))


def _remove_from(section: Section, skips: SkippedLines) -> None:
    if _BLANK_TITLE.match(section.title):
        # Skip the text and fields under a title like `ADR-XXX: Title`. Keep other subsections, which may be
        # real records.
        fields = [part for part in section.sections if role_of(part.title)]
        skips.skip(replace(section, sections=fields).all_lines(), _TEMPLATE)
        section.title, section.blocks = "", []
        section.sections = [part for part in section.sections if not role_of(part.title)]
    prose = [block.text for top in section.blocks for block in top.walk() if block.shape == PROSE]
    slots = [slot for text in (section.title, *prose) if (slot := _slot_in(text))]
    is_form = len(slots) > 1 and 2 * len(slots) >= len(prose) and not all(map(_is_one_word, slots))
    if _reason_to_skip(section.title, is_form=is_form) == _TEMPLATE and (is_form or not prose):
        skips.skip(section.lines, _TEMPLATE)
        section.title = ""
    section.blocks = _kept(section.blocks, skips, is_form=is_form)
    for part in section.sections:
        _remove_from(part, skips)


def _kept(blocks: list[OutlineBlock], skips: SkippedLines, *, is_form: bool) -> list[OutlineBlock]:
    kept: list[OutlineBlock] = []
    for block in blocks:
        had_parts = bool(block.parts)
        block.parts = _kept(block.parts, skips, is_form=is_form)
        if block.parts or (block.shape == CODE and block.text):
            kept.append(block)
        elif block.shape in LISTS:
            skips.skip(block.lines, "a table with no rows")
            if kept and kept[-1].shape == PROSE and kept[-1].text.endswith(COLONS):
                skips.skip(kept.pop().lines, "an introduction with nothing after it")
        elif block.is_only_link and block.link.startswith("#"):
            skips.skip(block.lines, "a table of contents")
        elif block.link and _BREADCRUMBS.fullmatch(block.text):
            skips.skip(block.lines, "a row of navigation links")
        elif reason := _reason_to_skip(block.text, is_form=is_form):
            skips.skip(block.lines, reason)
        elif had_parts and block.text.endswith(COLONS):
            skips.skip(block.lines, "an introduction with nothing after it")
        else:
            kept.append(block)
    return kept


def _reason_to_skip(text: str, *, is_form: bool) -> str:
    if not any(character.isalnum() for character in text):
        return "it has no words"
    if _STRUCK_OUT.fullmatch(text):
        return "struck out"
    if len(text) > _LONGEST_SLOT:
        return ""
    if _FILE_DATE.fullmatch(text):
        return _ABOUT
    if re.fullmatch(word_lists.IMPORT_PLACEHOLDER, text):
        return _TEMPLATE
    slot = _slot_in(text)
    stands_alone = slot == text and not re.search(r",\s*[A-Z]", slot)
    return _TEMPLATE if slot and (stands_alone or is_form or _ASKS_FOR_WORDS.match(slot)) else ""


def _slot_in(text: str) -> str:
    """The template slot that makes up the whole text or everything after its label, or ""."""
    if len(text) > _LONGEST_SLOT or text.startswith("[["):
        return ""
    if _ONLY_SLOTS.fullmatch(text):
        return text
    labelled = _LABELLED_SLOT.fullmatch(text)
    return labelled[1] if labelled else ""


def _is_one_word(slot: str) -> bool:
    """Whether the slot has only single words, like `[main]` or `[MIT, BSD]`, and so may be a real value."""
    return slot.isascii() and all(len(part.split()) < 2 for part in slot.split(","))
