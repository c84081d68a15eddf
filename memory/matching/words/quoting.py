"""Compares a statement with the sentences that an agent quotes from its user to support it.

These checks are strict. A statement that fails one is not refused: the user is asked about it.
"""

import re
from collections.abc import Sequence

from .. import vocabulary as known
from ..sentences import may_limit, without_reach
from ..text import plain, stem
from .judge import by_words
from .parsing import parse
from .wording_checks import is_unrelated, missing_literal

_CLAUSE_END = re.compile(r"[.;:!,] |[。;,](?![!-~])| -+ | (?=because )")
# Grammar words that change what a clause says.
_SIGNIFICANT = known.CONDITIONS | {"or", "from", "by", "than", "may", "might", "can", "could", "cannot"}
_LIGHT = frozenset(map(stem, known.LIGHT))


def is_related(text: str, quote: str) -> bool:
    """Whether the quote has a fair share of the text's content words, or the text has all of the quote's."""
    own, quoted = parse(text).keys, parse(quote).keys
    return bool((own & quoted) - _LIGHT) and (not is_unrelated(quote, text) or quoted <= own)


def says_no_more(text: str, sentences: Sequence[str], *, is_for_org: bool) -> bool:
    """Whether the text is whole clauses of the sentences, in order, and drops none that may limit them."""
    text = without_reach(plain(text), is_for_org=is_for_org)
    wanted, used = _meaning(text), list[str]()
    for sentence in sentences:
        clauses, taken = _CLAUSE_END.split(without_reach(sentence, is_for_org=is_for_org)), list[str]()
        for clause in clauses:
            if (meaning := _meaning(clause)) and wanted[: len(meaning)] == meaning and parse(clause).words:
                taken.append(clause)
                del wanted[: len(meaning)]
        dropped = [clause for clause in clauses if clause not in taken and not clause.startswith("because ")]
        # Conditions are known only in English, so a sentence that may not be English must be kept whole.
        is_english = not known.ONLY_ENGLISH.isdisjoint(parse(sentence).tokens)
        is_limited = any(may_limit(one) or (parse(one).words and not is_english) for one in dropped)
        if taken and (is_limited or any(map(_may_ask, taken))):
            return False
        used += taken
    quoted = ", ".join(used)
    has_same_limits = parse(text).denied == parse(quoted).denied and _settings(text) >= _settings(quoted)
    return bool(used) and not wanted and has_same_limits and not missing_literal(quoted, text)


def takes_place_of(old: str, text: str, quote: str) -> bool:
    """Whether a quoted statement is plainly about the same thing as the `old` one, and may replace it."""
    before, after = parse(old), parse(text)
    if not (before.keys & after.keys) - _LIGHT:
        return False
    # Two prohibitions that differ in one word usually both apply.
    is_other_value = len(before.keys - after.keys) == len(after.keys - before.keys) == 1
    is_negated = after.keys <= before.keys and bool(after.denied) != bool(before.denied)
    return (
        before.keys <= parse(quote).keys
        or is_negated
        or (is_other_value and not (before.denied or after.denied))
        or by_words(old, text).judgement.verdict == "update"
    )


def _settings(text: str) -> int:
    """The number of words that can say when or where. The parser skips some, as in "for now"."""
    return sum(word in known.SETTINGS for word in text.casefold().split())


def _meaning(text: str) -> list[str]:
    """The content words in order, with the negations and grammar words that bear on them."""
    found: list[str] = []
    is_negated = False
    for token in parse(text).tokens:
        if token in known.NEGATIONS | known.REJECTIONS | {"instead-of", "no-longer"} or token.endswith("n't"):
            found.append("not")
            is_negated = True
        elif token == ",":
            is_negated = False
        # "You do not need to" is no prohibition.
        elif token in _SIGNIFICANT or (is_negated and known.CUES.get(token) == "must"):
            found.append(token)
        else:
            parsed = parse(token)
            found += [*("not" for _ in parsed.denied), *(word.key for word in parsed.words)]
    return found


def _may_ask(clause: str) -> bool:
    """Whether a clause has the word order of a question, as in "should we"."""
    first, second, *_ = (*parse(clause).tokens, "", "")
    return first in ("why", "how", "what") or (first in known.LINKING_VERBS and second in known.PRONOUNS)
