"""When a statement that has all the words of another says all that the other says, and when it does not."""

import re
from collections import Counter
from collections.abc import Sequence

from .. import vocabulary as known
from ..text import stem
from . import guards
from .contrast import LIGHT, Contrast, contrast
from .edit import opening_label
from .merging import NEARLY_EQUAL, item_removed, new_says_more
from .reading import Reading, Word, read

_LONGEST_NEGATION = 2
_SLIGHT = known.FILLER - known.USES
_SENTENCE_END = re.compile(r"(?<=[.;!])(?<!e\.g\.)(?<!i\.e\.)\s+")


def against_extending(whole: Contrast) -> str:
    """Why a statement that has all the words of another may still not say what that one says."""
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
    gone, added = difference.weighty()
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
    if not guards.is_english(longer) and _may_negate(own, longer, difference.shared):
        return "the added words may be a negation in another language"
    return exchanged_word(difference) or item_removed(difference)


def exchanged_word(difference: Contrast) -> str:
    """The doubt, if a word that the vocabulary passes over stands against another, as "ok" against "full"."""
    for change in difference.written.exchanges:
        for one, other in ((change.old, change.new), (change.new, change.old)):
            is_slight = any(token in _SLIGHT or stem(token) in LIGHT for token in one)
            is_preposition = len(one) == len(other) == 1 and one[0] in known.PREPOSITIONS
            cues = [{known.CUES.get(token) for token in side} - {None} for side in (one, other)]
            if (is_slight or is_preposition) and guards.content(other) and not cues[0] & cues[1]:
                was, now = (guards.shorten(" ".join(side)) for side in (change.old, change.new))
                return f"{now} may replace {was}"
    return ""


def adds_only_names_or_sentences(difference: Contrast) -> bool:
    """Whether the shared sentences stand word for word, but for more names or numbers."""
    core = _without_added_sentences(difference, new_says_more(difference))
    return not core.written.exchanges and all(word.kind != "plain" for word in (*core.gone, *core.added))


def _without_added_sentences(difference: Contrast, is_new: bool) -> Contrast:
    """A sentence of its own adds to a statement, and does not change what the other sentences say."""
    old, new = difference.written.texts
    shorter = difference.old if is_new else difference.new

    def shared_part(sentence: str) -> float:
        keys = read(sentence).keys
        return len(keys & shorter.keys) / (len(keys) + 1)

    # Sentences are taken, most alike first, until they hold every word of the shorter statement.
    wanted, core = set(shorter.keys), []
    sentences = _SENTENCE_END.split(new if is_new else old)
    for sentence in sorted(sentences, key=shared_part, reverse=True):
        if read(sentence).keys & wanted:
            wanted -= read(sentence).keys
            core.append(sentence)
    text = " ".join(sentence for sentence in sentences if sentence in core)
    return contrast(old, text) if is_new else contrast(text, new)


def _narrows(word: Word, reading: Reading, shared: frozenset[str]) -> bool:
    """Whether a word limits a shared claim: "unit tests ...", "... if offline", "never ... to main"."""
    before = reading.words[word.position - 1] if word.position else None
    follows_shared = before is not None and before.key in shared
    if word.position == 0 and word.marker in known.SETTINGS:
        return True
    if word.marker in known.CONDITIONS and follows_shared:
        return True
    if word.key in reading.denied and before and follows_shared and before.clause == word.clause:
        return word.marker not in ("and", "or")
    is_in_subject = word.position < max(reading.subject_end, 1)
    return is_in_subject and bool(guards.qualifiers([word], reading, shared))


def _has_new_setting(own: Sequence[Word], longer: Reading, shorter: Reading) -> bool:
    """Whether a shared clause is now set in an environment or on a platform."""
    shared_clauses = {word.clause for word in longer.words if word.key in shorter.keys}
    settings = (word for word in own if word.scope and word.marker not in ("and", "or"))
    return not shorter.scopes and any(word.clause in shared_clauses for word in settings)


def _is_hedged(difference: Contrast, longer: Reading, shorter: Reading) -> bool:
    """Whether "only", "may", "except" or the like bears on the shared words, and not on an added sentence."""
    if not guards.hedged(difference) and "may" not in longer.cues ^ shorter.cues:
        return False
    for change in difference.written.changes:
        # Such a word bears on what was there if it stands at the edge of what was added.
        edges = {*change.old[:2], *change.new[:2]}
        edges |= {*change.old[-2:], *change.new[-2:]} if change.place == 0 else set()
        if any(known.CUES.get(token) in ("only", "doubt", "may", "past") for token in edges):
            return True
    return difference.overlap >= NEARLY_EQUAL or bool((shorter.cues - longer.cues) & {"only", "doubt"})


def _is_under_new_verb(difference: Contrast) -> bool:
    """Whether a verb has become the object of another: "verifies" and "skips verifying"."""
    forms = {word.key: word.text for word in difference.old.words}
    following = (after for word in difference.added for after in difference.new.joined_to(word))
    return any(
        word.text.endswith("ing") and forms.get(word.key, word.text) != word.text for word in following
    )


def _may_negate(own: Sequence[Word], reading: Reading, shared: frozenset[str]) -> bool:
    """Whether a word or two stand inside a shared clause, where a negation would."""
    sizes = Counter(word.clause for word in reading.words if word.key in shared)
    clauses = {clause for clause, size in sizes.items() if size > 1}
    inside = Counter(word.clause for word in own if word.kind == "plain" and word.clause in clauses)
    return any(count <= _LONGEST_NEGATION for count in inside.values())
