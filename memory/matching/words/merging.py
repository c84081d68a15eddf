"""Decides whether two wordings can be merged, and which one to keep.

A merge must lose nothing: the kept wording needs every name, number, condition and negation of the other. The
`*_objection` functions return the reason against a merge, or "" if there is none.
"""

import re
from collections import Counter
from collections.abc import Sequence

from .. import vocabulary as known
from ..text import stem
from . import lookalikes
from .differences import LIGHT, Contrast, contrast, opening_label
from .import_prefixes import without_shared_headings
from .lookalikes import clip, content, quote
from .parsing import ParsedStatement, Word, parse

LOOK_ALIKE = 0.7
"""From this `Contrast.overlap` up, a small difference is taken as deliberate and can block a merge."""
_NEARLY_EQUAL = 0.85
_CLEARLY_MORE = 1
"""A new wording replaces the old only if it is longer by more than this many words. This limits churn."""
_LONGEST_LIST_ITEM = 3
BAN = re.compile(r"\b(?:never|don't|(?:do|must|should) not|mustn't|shouldn't)\b")
_LONGEST_NEGATION = 2
_SLIGHT = known.FILLER - known.USES
_SENTENCE_END = re.compile(r"(?<=[.;!])(?<!e\.g\.)(?<!i\.e\.)\s+")


def adds_detail(old: str, new: str) -> bool:
    """Whether to keep the new wording when two statements are merged."""
    return new_says_more(contrast(*without_shared_headings(old, new)))


def new_says_more(difference: Contrast) -> bool:
    """Like `adds_detail`, for a pair that is already compared. A tie keeps the old wording."""
    gone, added = difference.significant()
    if _values_missing(gone, difference.new):
        return False
    if not gone:
        return not lookalikes.claim_flipped(difference) and (bool(added) or _only_inserts(difference))
    if _values_missing(added, difference.old):
        return len(added) > len(gone)
    is_padded = not known.INTRODUCTIONS.isdisjoint(set(difference.new.tokens) - set(difference.old.tokens))
    return len(added) > len(gone) + _CLEARLY_MORE and not is_padded


def left_out(difference: Contrast) -> list[Word]:
    """The significant words that a merge would drop."""
    gone, added = difference.significant()
    return gone if new_says_more(difference) else added


def merge_objection(difference: Contrast, *, trust_order: bool = False) -> str:
    """The reason why no judge may merge this pair; empty if there is none.

    With `trust_order`, only a clear swap of roles is an objection, and a possible one is not.
    """
    old, new = difference.old, difference.new
    kept, dropped = (new, old) if new_says_more(difference) else (old, new)
    if lookalikes.scope_clash(difference) or lookalikes.has_near_spelling(difference):
        return "a name or a setting differs"
    if missing := _values_missing(left_out(difference), kept):
        return f"only one names {quote(missing[:1])}"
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
    allowed = lookalikes.Swap.POSSIBLE if trust_order else lookalikes.Swap.NONE
    if lookalikes.swapped_roles(difference) > allowed:
        return "the same words in other roles"
    if lookalikes.hedged(difference) and difference.overlap >= _NEARLY_EQUAL:
        return "one is firmer than the other"
    exchanged = (word for span in difference.replacements for word in (span.old if kept is new else span.new))
    if difference.clash("number") or any(word.kind != "plain" for word in exchanged):
        return "a name or a number differs"
    if not (difference.gone or difference.added or difference.moved) and lookalikes.claim_flipped(difference):
        return "one denies what the other says"
    return _item_removed(difference)


def extension_objection(whole: Contrast) -> str:
    """The reason not to merge although one statement has all the words of the other; empty if none."""
    is_new = new_says_more(whole)
    written = whole.written
    old_text, new_text = written.texts
    kept_text, dropped_code = (new_text, written.code_gone) if is_new else (old_text, written.code_added)
    if any(code not in kept_text for code in dropped_code):
        return "a command or a name differs"
    labels = set(map(opening_label, written.texts))
    if len(labels) > 1 and all(labels):
        return "each is about a name of its own"
    difference = _without_added_sentences(whole, is_new)
    longer, shorter = (difference.new, difference.old) if is_new else (difference.old, difference.new)
    gone, added = difference.significant()
    own = added if is_new else gone
    if difference.flipped:
        return "one denies what the other says"
    is_narrowed = any(_narrows(word, longer, difference.shared) for word in own)
    if is_narrowed or _has_new_setting(own, longer, shorter):
        return "one may be a special case of the other"
    if _is_hedged(difference, longer, shorter):
        return "one is firmer than the other"
    if difference.new_cue("change") or difference.new_cue("fix") or _is_under_new_verb(difference):
        return "the later one may tell of a change"
    if not lookalikes.is_english(longer) and _may_negate(own, longer, difference.shared):
        return "the added words may be a negation in another language"
    return exchanged_word(difference) or _item_removed(difference)


def exchanged_word(difference: Contrast) -> str:
    """A reason not to merge if an ignored word was swapped with a content word ("ok", "full"); else ""."""
    for change in difference.written.exchanges:
        for one, other in ((change.old, change.new), (change.new, change.old)):
            is_slight = any(token in _SLIGHT or stem(token) in LIGHT for token in one)
            is_preposition = len(one) == len(other) == 1 and one[0] in known.PREPOSITIONS
            cues = [{known.CUES.get(token) for token in side} - {None} for side in (one, other)]
            if (is_slight or is_preposition) and content(other) and not cues[0] & cues[1]:
                was, now = (clip(" ".join(side)) for side in (change.old, change.new))
                return f"{now} may replace {was}"
    return ""


def adds_only_names_or_sentences(difference: Contrast) -> bool:
    """Whether the longer statement adds only names, numbers or whole sentences."""
    core = _without_added_sentences(difference, new_says_more(difference))
    return not core.written.exchanges and all(word.kind != "plain" for word in (*core.gone, *core.added))


def _values_missing(words: Sequence[Word], other: ParsedStatement) -> list[Word]:
    """The names and numbers in `words` that `other` lacks, even as part of a name."""
    return [word for word in words if word.kind != "plain" and not _is_spelled_in(word, other)]


def _is_spelled_in(word: Word, other: ParsedStatement) -> bool:
    if word.kind == "number":  # As "14" is in "14 days".
        return any(number.text.split()[0] == word.text for number in other.words)
    letters = "".join(filter(str.isalnum, word.text.casefold()))
    spelled = "".join(filter(str.isalnum, "".join(other.tokens)))
    return not letters or (len(letters) > 3 and letters in spelled)


def _item_removed(difference: Contrast) -> str:
    """A reason not to merge if the new statement only omits a list item, which may be gone; else ""."""
    if difference.added:
        return ""
    sizes = Counter(word.clause for word in difference.old.words)
    short = {clause for clause, size in sizes.items() if size <= _LONGEST_LIST_ITEM}
    kept = {word.clause for word in difference.old.words if word.key in difference.shared}
    for word in difference.gone:
        is_listed = word.clause in short - kept and bool({word.clause - 1, word.clause + 1} & short & kept)
        spelled = re.escape(word.text)
        is_listed &= bool(re.search(rf",\W*{spelled}|{spelled}\W*,", difference.written.texts[0]))
        stands_out = word.kind != "plain" or difference.overlap >= LOOK_ALIKE
        if stands_out and (is_listed or word.marker in ("and", "or")):
            return f"the later one leaves out {quote([word])}"
    for change in difference.written.changes:
        if len(change.old) > 1 and change.old[0] in ("and", "or") and not change.new:
            return f"the later one leaves out {clip(' '.join(change.old[1:]))}"
    return ""


def _only_inserts(difference: Contrast) -> bool:
    """Whether the new statement only inserts words, however minor, and none of them is an introduction."""
    written = difference.written
    inserted = [token for change in written.changes for token in content(change.new)]
    has_lead_up = not known.INTRODUCTIONS.isdisjoint(inserted)
    return written.kept == len(written.old) and bool(inserted) and not has_lead_up


def _without_added_sentences(difference: Contrast, is_new: bool) -> Contrast:
    """Compare again without the longer statement's extra sentences, which do not affect the shared ones."""
    old, new = difference.written.texts
    shorter = difference.old if is_new else difference.new

    def shared_part(sentence: str) -> float:
        keys = parse(sentence).keys
        return len(keys & shorter.keys) / (len(keys) + 1)

    # Take sentences, most similar first, until they cover every word of the shorter statement.
    wanted, core = set(shorter.keys), []
    sentences = _SENTENCE_END.split(new if is_new else old)
    for sentence in sorted(sentences, key=shared_part, reverse=True):
        if parse(sentence).keys & wanted:
            wanted -= parse(sentence).keys
            core.append(sentence)
    text = " ".join(sentence for sentence in sentences if sentence in core)
    return contrast(old, text) if is_new else contrast(text, new)


def _narrows(word: Word, parsed: ParsedStatement, shared: frozenset[str]) -> bool:
    """Whether a word limits a shared claim: "unit tests ...", "... if offline", "never ... to main"."""
    before = parsed.words[word.position - 1] if word.position else None
    follows_shared = before is not None and before.key in shared
    if word.position == 0 and word.marker in known.SETTINGS:
        return True
    if word.marker in known.CONDITIONS and follows_shared:
        return True
    if word.key in parsed.denied and before and follows_shared and before.clause == word.clause:
        return word.marker not in ("and", "or")
    is_in_subject = word.position < max(parsed.subject_end, 1)
    return is_in_subject and bool(lookalikes.qualifiers([word], parsed, shared))


def _has_new_setting(own: Sequence[Word], longer: ParsedStatement, shorter: ParsedStatement) -> bool:
    """Whether the longer statement restricts a shared clause to an environment or a platform."""
    shared_clauses = {word.clause for word in longer.words if word.key in shorter.keys}
    settings = (word for word in own if word.scope and word.marker not in ("and", "or"))
    return not shorter.scopes and any(word.clause in shared_clauses for word in settings)


def _is_hedged(difference: Contrast, longer: ParsedStatement, shorter: ParsedStatement) -> bool:
    """Whether a word such as "only", "may" or "except" applies to the shared words."""
    if not lookalikes.hedged(difference) and "may" not in longer.cues ^ shorter.cues:
        return False
    for change in difference.written.changes:
        # Such a word counts if it is at the edge of a change, and so next to the shared text.
        edges = {*change.old[:2], *change.new[:2]}
        if change.place == 0:
            edges |= {*change.old[-2:], *change.new[-2:]}
        if any(known.CUES.get(token) in ("only", "doubt", "may", "past") for token in edges):
            return True
    return difference.overlap >= _NEARLY_EQUAL or bool((shorter.cues - longer.cues) & {"only", "doubt"})


def _is_under_new_verb(difference: Contrast) -> bool:
    """Whether a verb has become the object of another: "verifies" and "skips verifying"."""
    forms = {word.key: word.text for word in difference.old.words}
    following = (after for word in difference.added for after in difference.new.joined_to(word))
    return any(
        word.text.endswith("ing") and forms.get(word.key, word.text) != word.text for word in following
    )


def _may_negate(own: Sequence[Word], parsed: ParsedStatement, shared: frozenset[str]) -> bool:
    """Whether one or two words were added inside a shared clause, as a negation would be."""
    sizes = Counter(word.clause for word in parsed.words if word.key in shared)
    clauses = {clause for clause, size in sizes.items() if size > 1}
    inside = Counter(word.clause for word in own if word.kind == "plain" and word.clause in clauses)
    return any(count <= _LONGEST_NEGATION for count in inside.values())
