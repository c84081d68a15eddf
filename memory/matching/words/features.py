"""The difference between two statements as numbers, and the odds that a fitted linear model gives them."""

import json
from collections.abc import Sequence
from functools import cache
from math import exp, log1p
from pathlib import Path

from .. import vocabulary as known
from ..odds import Odds
from . import guards
from .contrast import Contrast, Span
from .reading import Reading, Word

WEIGHTS = Path(__file__).with_name("word_weights.json")


def word_odds(difference: Contrast) -> Odds:
    if not (difference.old.words and difference.new.words):
        return Odds(0.0, 1.0, 0.0)
    weights = _weights()
    same = distinct = update = 0.0
    for name, value in features(difference).items():
        if value:
            to_same, to_distinct, to_update = weights[name]
            same, distinct, update = (
                same + value * to_same,
                distinct + value * to_distinct,
                update + value * to_update,
            )
    return Odds.of(exp(same), exp(distinct), exp(update))


def features(difference: Contrast) -> dict[str, float]:
    """Both statements must have words. Only the cues tell which of the two came first."""
    old, new = difference.old, difference.new
    gone, added = difference.weighty()
    before, after = _one_side(gone, old, difference.shared), _one_side(added, new, difference.shared)
    found = {"bias": 1.0}
    for (name, one), other in zip(before.items(), after.values(), strict=True):
        found[f"both {name}"], found[f"either {name}"] = (one, other) if one < other else (other, one)
    replacements, changed = difference.replacements, difference.new_cue("change")
    kinds_shared = {word.kind for word in old.words if word.key in difference.shared}
    return (
        found
        | _values(difference, gone, added)
        | {
            "overlap": difference.overlap,
            "shared words": log1p(len(difference.shared)),
            "shared name": "name" in kinds_shared,
            "shared number": "number" in kinds_shared,
            "pieces": log1p(guards.pieces(difference) - 1),
            "length apart": abs(log1p(len(old.tokens)) - log1p(len(new.tokens))),
            "introduced": bool(old.claim_start or new.claim_start),
            "flipped": bool(difference.flipped),
            "flipped overlap": bool(difference.flipped) * difference.overlap,
            "claim flipped": guards.claim_flipped(difference),
            "one negated": bool(old.denied) != bool(new.denied),
            "both negated": bool(old.denied and new.denied),
            "change": changed,
            "change covering": changed * before["covered"],
            "fix": difference.new_cue("fix"),
            "addition": difference.new_cue("addition"),
            "narrowed": guards.narrowed(difference),
            "hedged": guards.hedged(difference),
            "both rules": bool(old.cues & new.cues & {"every", "must"}),
            "scopes differ": old.scopes != new.scopes,
            "replacements": min(len(replacements), 3),
            "subject replaced": any(guards.other_subject(difference, span) for span in replacements),
            "plain word replaced": any(span.kinds == {"plain"} for span in replacements),
            "same frame": difference.same_frame,
        }
    )


def _one_side(own: Sequence[Word], reading: Reading, shared: frozenset[str]) -> dict[str, float]:
    """What one statement has that the other lacks."""
    words, kinds = reading.words, [word.kind for word in own]
    plain = kinds.count("plain")
    shared_clauses = {word.clause for word in words if word.key in shared}
    qualifiers = guards.qualifiers(own, reading, shared)
    verb_places = range(1, max(reading.subject_end, 2) + 1)
    return {
        "covered": 1 - len(own) / len(words),
        "nothing": not own,
        "name": "name" in kinds,
        "number": "number" in kinds,
        "plain words": log1p(plain),
        "no plain word": plain == 0,
        "one plain word": plain == 1,
        "first word": any(word.position == reading.claim_start for word in own),
        "last word": words[-1] in own,
        "subject": any(guards.names_its_subject(reading, word) for word in own),
        "label": any(word.kind == "number" and guards.is_label(reading, word) for word in own),
        "verb": any(
            w.kind == "plain" and w.position in verb_places and w.text.endswith(("ed", "s")) for w in own
        ),
        "qualifier": bool(qualifiers),
        "opening qualifier": any(word.position < reading.claim_start + 2 for word in qualifiers),
        "place": any(word.marker in known.SETTINGS for word in own),
        "aside": bool(own) and all(word.clause not in shared_clauses for word in own),
    }


def _values(difference: Contrast, gone: Sequence[Word], added: Sequence[Word]) -> dict[str, float]:
    """How the names and numbers that only one statement has stand to each other."""
    was, now = ([word for word in side if word.kind != "plain"] for side in (gone, added))
    clash = bool(was and now)
    span = Span(tuple(was[-1:]), tuple(now[-1:]))
    measures = [{word.measure for word in side if word.kind == "number"} for side in (was, now)]
    return {
        "values clash": clash,
        "only values clash": clash and (len(was) == len(gone) or len(now) == len(added)),
        "same measure": bool(measures[0] & measures[1]),
        "many valued": clash and guards.many_valued(difference, span),
        "one rule of many": clash and guards.one_rule_of_many(difference, span),
        "single valued": clash and guards.single_valued(difference, span),
    }


@cache
def _weights() -> dict[str, list[float]]:
    return dict(json.loads(WEIGHTS.read_bytes()))
