"""The markdown of an entry, and whether a block of a file shows that entry."""

from functools import lru_cache
from textwrap import dedent

from .. import lines
from ..ledger.entries import Entry
from .blocks import Block
from .handwriting import read_block
from .markup import code_of, same_text, same_words


def markdown_of(entry: Entry, bullet: str = "- ") -> str:
    """The entry as its writer left it, or else as a list item of ours."""
    if entry.raw:
        return dedent(entry.raw)
    line = lines.compose(entry.text, entry.why, lines.file_notes(entry.kind, entry.at, entry.attributes))
    return lines.item(
        line, entry.id, bullet, entry.attributes.steps and lines.written_steps(entry.attributes.steps)
    )


def as_item(entry: Entry, bullet: str = "- ") -> str:
    """The entry as a list item with its id, which says the same wherever it stands."""
    if not entry.raw:
        return markdown_of(entry, bullet)
    first, _, rest = lines.ID_MARK.sub("", dedent(entry.raw)).partition("\n")
    line, steps = (
        (lines.body_of(first), dedent(rest).strip("\n")) if entry.attributes.steps else (entry.body, "")
    )
    return lines.item(f"{governing_of(entry)} {line}".lstrip(), entry.id, bullet, steps)


def shape_of(markdown: str) -> str:
    if lines.BULLET.match(markdown):
        return "item"
    return {"#": "section", "|": "row"}.get(markdown.lstrip()[:1], "paragraph")


def block_of(entry: Entry) -> Block:
    """The entry's markdown as a block that stands alone."""
    return _block(markdown_of(entry))


def _block(raw: str) -> Block:
    mark = lines.ID_MARK.search(raw)
    return Block(shape_of(raw), 0, 0, raw, id=mark[1] if mark else "")


def governing_of(entry: Entry) -> str:
    """The words that an entry's text has from above its list, and that its own markdown lacks."""
    if not entry.raw or entry.raw.endswith(entry.text) or shape_of(entry.raw) not in ("item", "row"):
        return ""
    return _words_before(entry.raw, entry.text)


@lru_cache(maxsize=2**16)
def _words_before(raw: str, text: str) -> str:
    own, words = read_block(_block(raw)).text, text.split()
    size = len(words) - len(own.split())
    return " ".join(words[:size]) if size > 0 and same_text(" ".join(words[size:]), own) else ""


def shows(block: Block, entry: Entry | None) -> bool:
    """Whether the block says what the entry does, in whatever markup."""
    if entry is None:
        return False
    governing = governing_of(entry)
    if governing and not same_words(governing, block.governing):
        return bool(block.id) and same_words(block.raw, as_item(entry))
    if block.digest == entry.digest:
        # A digest ignores white space, which matters in code.
        return not entry.attributes.steps or code_of(block.raw) == code_of(markdown_of(entry))
    return same_words(block.raw, markdown_of(entry))
