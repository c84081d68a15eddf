"""Compares a statement with the sentences that an agent quotes from its user to support it.

These checks are strict. A statement that fails one is not refused: the user is asked about it.
"""

from collections.abc import Sequence

from .. import vocabulary as known
from ..sentences import may_limit
from ..text import is_negation, normalise, plain, stem
from .judge import by_words
from .merging import BAN
from .parsing import parse
from .wording_checks import clauses, is_unrelated, missing_literal

_PHRASE_OPENERS = known.SETTINGS | known.CAUSES
_MARKERS = frozenset[str]().union(*known.OPPOSED_MARKERS)
_NEGATED = "!"
_LIGHT = frozenset(map(stem, known.LIGHT))


def is_related(text: str, quote: str) -> bool:
    """Whether the quote has a fair share of the text's content words, or the text has all of the quote's."""
    own, quoted = parse(text).keys, parse(quote).keys
    return bool((own & quoted) - _LIGHT) and (not is_unrelated(quote, text) or quoted <= own)


def says_no_more(text: str, sentences: Sequence[str], *, is_for_org: bool) -> bool:
    """Whether the text is whole phrases of the sentences, in order, and drops none that may limit them."""
    if normalise(text) in map(normalise, [*sentences, ". ".join(sentences)]):
        return not missing_literal(" ".join(sentences), text)
    wanted = [key for clause in clauses(plain(text)) for one in _phrases(clause) for key in _meaning(one)]
    used: list[str] = []
    for sentence in map(_without_interjection, sentences):
        # Conditions are known only in English, so a sentence that may not be English keeps every clause.
        is_english = not known.ONLY_ENGLISH.isdisjoint(parse(sentence).tokens)
        start, is_limited = len(used), False
        for clause in clauses(sentence):
            kept, dropped = _take(_phrases(clause), wanted)
            used += [" ".join(kept)] if kept else []
            is_limited |= any(_is_needed(one, is_for_org, bool(kept) or not is_english) for one in dropped)
        if is_limited and used[start:]:
            return False
    quoted = ", ".join(used)
    is_same = parse(text).denied == parse(quoted).denied and not missing_literal(quoted, text)
    return bool(parse(text).words) and not wanted and is_same


def takes_place_of(old: str, text: str) -> bool:
    """Whether a quoted statement is plainly about the same thing as the `old` one, and may replace it."""
    before, after = parse(old), parse(text)
    if not (before.keys & after.keys) - _LIGHT:
        return False
    # Two prohibitions that differ in one word usually both apply.
    is_one_apart = len(before.keys - after.keys) == len(after.keys - before.keys) == 1
    is_other_value = is_one_apart and not (before.denied or after.denied)
    is_update = by_words(old, text).judgement.verdict == "update"
    is_negated = after.keys <= before.keys and bool(after.denied) != bool(before.denied)
    return before.keys <= after.keys or is_negated or is_other_value or is_update


def _without_interjection(sentence: str) -> str:
    """Drop a negation that stands alone before the first comma, unless it is a prohibition."""
    first, _, rest = sentence.partition(", ")
    is_dropped = first.isascii() and is_negation(first.casefold()) and not BAN.search(first.casefold())
    return rest if is_dropped else sentence


def _phrases(clause: str) -> list[str]:
    """Split a clause before each negation, setting and cause."""
    found: list[list[str]] = [[]]
    for word in clause.split():
        folded = word.casefold()
        # Do not split what the parser reads as one word.
        is_opener = folded in _PHRASE_OPENERS and folded in parse(" ".join([*found[-1], word])).tokens[-1:]
        if is_opener or is_negation(folded):
            found.append([])
        found[-1].append(word)
    return [" ".join(words) for words in found if words]


def _take(phrases: list[str], wanted: list[str]) -> tuple[list[str], list[str]]:
    """Remove from the start of `wanted` what the phrases say. Return those that matched, and the others."""
    kept, dropped = list[str](), list[str]()
    for phrase in phrases:
        meaning = _meaning(phrase)
        if meaning and wanted[: len(meaning)] == meaning:
            kept.append(phrase)
            del wanted[: len(meaning)]
        else:
            dropped.append(phrase)
    return kept, dropped


def _is_needed(phrase: str, is_for_org: bool, needs_content: bool) -> bool:
    """Whether dropping a phrase may change what the rest of its sentence says."""
    parsed, first = parse(phrase), phrase.split()[0].casefold()
    has_number = any(word.kind == "number" for word in parsed.words)
    if may_limit(phrase) or parsed.denied or has_number or "may" in parsed.cues:
        return True
    if first in known.SETTINGS and parsed.words:
        return is_for_org and "every" not in parsed.cues
    return needs_content and bool(parsed.words) and first not in known.CAUSES


def _meaning(phrase: str) -> list[str]:
    """The content words in order, with the negations and grammar words that bear on them."""
    found: list[str] = []
    for token in parse(phrase).tokens:
        if parse(f"{token} x").denied:
            found.append(_NEGATED)
        if token in known.CONDITIONS or known.CUES.get(token) == "may" or (found and token in _MARKERS):
            found.append(token)
        found += [word.key for word in parse(token).words]
    # The parser reads some settings as nothing.
    return found or ([normalise(phrase)] if may_limit(phrase) else [])
