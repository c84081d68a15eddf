"""Which of two wordings stays when they are merged, and why they must not be.

A merge may lose nothing: the wording that stays has every name, number, condition and negation of the other.
"""

import re
from collections import Counter
from collections.abc import Sequence

from .. import vocabulary as known
from . import guards
from .contrast import Contrast, contrast
from .edit import opening_label
from .headings import below_shared_headings
from .reading import Reading, Word

LOOK_ALIKE = 0.7
"""The overlap from which two statements are nearly one sentence, and a small difference is meant."""
NEARLY_EQUAL = 0.85
_CLEARLY_MORE = 1
"""A new wording must have more than this many words more, or an entry would change with each retelling."""
_LONGEST_LIST_ITEM = 3
BAN = re.compile(r"\b(?:never|don't|(?:do|must|should) not|mustn't|shouldn't)\b")


def adds_detail(old: str, new: str) -> bool:
    """Of two wordings of one belief, whether the new is the one to keep."""
    return new_says_more(contrast(*below_shared_headings(old, new)))


def new_says_more(difference: Contrast) -> bool:
    """Whether the new wording is the one to keep. Between equals, the old one stays."""
    gone, added = difference.weighty()
    if _values_missing(gone, difference.new):
        return False
    if not gone:
        return not guards.claim_flipped(difference) and (bool(added) or _only_inserts(difference))
    if _values_missing(added, difference.old):
        return len(added) > len(gone)
    is_padded = not known.INTRODUCTIONS.isdisjoint(set(difference.new.tokens) - set(difference.old.tokens))
    return len(added) > len(gone) + _CLEARLY_MORE and not is_padded


def left_out(difference: Contrast) -> list[Word]:
    """The words that a merge would drop, as far as they bear on the claim."""
    gone, added = difference.weighty()
    return gone if new_says_more(difference) else added


def against_merging(difference: Contrast, *, trust_order: bool = False) -> str:
    """What forbids a merge, whoever finds the two alike; empty if nothing does.

    With `trust_order`, the caller vouches for words that may, but need not, have swapped roles.
    """
    old, new = difference.old, difference.new
    kept, dropped = (new, old) if new_says_more(difference) else (old, new)
    if guards.scope_clash(difference) or guards.near_namesakes(difference):
        return "a name or a setting differs"
    if missing := _values_missing(left_out(difference), kept):
        return f"only one names {guards.quote(missing[:1])}"
    if len(difference.shared) < 2 and difference.gone and difference.added:
        return "they have few words in common"
    if "doubt" in dropped.cues - kept.cues:
        return "only one has a doubt or an exception"
    if BAN.search(" ".join(dropped.tokens)) and not kept.denied:
        return "only one forbids something"
    old_label, new_label = map(opening_label, difference.texts)
    if old_label and set(old_label) < set(new_label):
        return "the later one may be about a special case"
    if difference.overlap < LOOK_ALIKE:
        return ""
    if guards.swapped_roles(difference) > (guards.Swap.POSSIBLE if trust_order else guards.Swap.NONE):
        return "the same words in other roles"
    if guards.hedged(difference) and difference.overlap >= NEARLY_EQUAL:
        return "one is firmer than the other"
    exchanged = (word for span in difference.replacements for word in (span.old if kept is new else span.new))
    if difference.clash("number") or any(word.kind != "plain" for word in exchanged):
        return "a name or a number differs"
    if not (difference.gone or difference.added or difference.moved) and guards.claim_flipped(difference):
        return "one denies what the other says"
    return item_removed(difference)


def _values_missing(words: Sequence[Word], other: Reading) -> list[Word]:
    """The names and numbers among these words that the other statement has nowhere, even inside a name."""
    return [word for word in words if word.kind != "plain" and not _is_spelled_in(word, other)]


def _is_spelled_in(word: Word, other: Reading) -> bool:
    if word.kind == "number":  # As "14" is in "14 days".
        return any(number.text.split()[0] == word.text for number in other.words)
    letters = "".join(filter(str.isalnum, word.text.casefold()))
    spelled = "".join(filter(str.isalnum, "".join(other.tokens)))
    return not letters or (len(letters) > 3 and letters in spelled)


def item_removed(difference: Contrast) -> str:
    """A later statement that is the old one but for an item of a list may mean that the item is gone."""
    sizes = Counter(word.clause for word in difference.old.words)
    short = {clause for clause, size in sizes.items() if size <= _LONGEST_LIST_ITEM}
    kept = {word.clause for word in difference.old.words if word.key in difference.shared}
    for word in difference.gone if not difference.added else ():
        is_listed = word.clause in short - kept and bool({word.clause - 1, word.clause + 1} & short & kept)
        spelled = re.escape(word.text)
        is_listed &= bool(re.search(rf",\W*{spelled}|{spelled}\W*,", difference.written.texts[0]))
        stands_out = word.kind != "plain" or difference.overlap >= LOOK_ALIKE
        if stands_out and (is_listed or word.marker in ("and", "or")):
            return f"the later one leaves out {guards.quote([word])}"
    for change in difference.written.changes if not difference.added else ():
        if len(change.old) > 1 and change.old[0] in ("and", "or") and not change.new:
            return f"the later one leaves out {guards.shorten(' '.join(change.old[1:]))}"
    return ""


def _only_inserts(difference: Contrast) -> bool:
    """Whether the new statement is the old one with more words, however slight they seem, and no lead-up."""
    written = difference.written
    inserted = [token for change in written.changes for token in guards.content(change.new)]
    has_lead_up = not known.INTRODUCTIONS.isdisjoint(inserted)
    return written.kept == len(written.old) and bool(inserted) and not has_lead_up
