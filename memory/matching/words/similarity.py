"""Estimates whether two statements are about the same thing, with two logistic regressions on their words.

`bench.quality.fit_words` fits the weights. The estimates can raise a question or veto a rule, but never cause
a merge or a replacement alone.
"""

import json
from collections.abc import Sequence
from functools import cache
from math import log1p, tanh
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from .. import vocabulary as known
from . import lookalikes
from .differences import Contrast, DifferingSpan, TextDiff
from .parsing import ParsedStatement, Word

WEIGHTS = Path(__file__).with_name("word_weights.json")

_GENERIC_LABEL = 9
"""Labels of up to this many characters, such as "Note" and "Example", do not identify a subject."""
_NEARLY_ALL = 0.8


class Chances(NamedTuple):
    edit: float
    """The probability that the new statement is an edited version of the old line."""
    retelling: float
    """The probability that the new statement was written independently, but about the same thing."""


def chances(difference: Contrast) -> Chances:
    if not (difference.old.words and difference.new.words):
        return Chances(0.0, 0.0)
    weights = _weights()
    for_edit = for_retelling = 0.0
    for name, value in features(difference).items():
        if value:
            for_edit += value * weights[name][0]
            for_retelling += value * weights[name][1]
    return Chances(_chance(for_edit), _chance(for_retelling))


def features(difference: Contrast) -> dict[str, float]:
    """The inputs of the regressions, by name. Both statements must have content words."""
    old, new = difference.old, difference.new
    gone, added = difference.significant()
    before, after = _one_side(gone, old, difference.shared), _one_side(added, new, difference.shared)
    found = {"bias": 1.0}
    for (name, one), other in zip(before.items(), after.values(), strict=True):
        found[f"both {name}"], found[f"either {name}"] = (one, other) if one < other else (other, one)
    replacements, changed = difference.replacements, difference.new_cue("change")
    kinds_shared = {word.kind for word in old.words if word.key in difference.shared}
    found |= _values(difference, gone, added) | _as_written(difference.written)
    return found | {
        "overlap": difference.overlap,
        "shared words": log1p(len(difference.shared)),
        "shared name": "name" in kinds_shared,
        "shared number": "number" in kinds_shared,
        "pieces": log1p(lookalikes.pieces(difference) - 1),
        "length apart": abs(log1p(len(old.tokens)) - log1p(len(new.tokens))),
        "introduced": bool(old.claim_start or new.claim_start),
        "flipped": bool(difference.flipped),
        "flipped overlap": difference.overlap if difference.flipped else 0,
        "claim flipped": lookalikes.claim_flipped(difference),
        "one negated": bool(old.denied) != bool(new.denied),
        "both negated": bool(old.denied and new.denied),
        "change": changed,
        "change covering": before["covered"] if changed else 0,
        "fix": difference.new_cue("fix"),
        "addition": difference.new_cue("addition"),
        "narrowed": lookalikes.narrowed(difference),
        "hedged": lookalikes.hedged(difference),
        "both rules": bool(old.cues & new.cues & {"every", "must"}),
        "scopes differ": old.scopes != new.scopes,
        "replacements": min(len(replacements), 3),
        "subject replaced": any(lookalikes.other_subject(difference, span) for span in replacements),
        "plain word replaced": any(span.kinds == {"plain"} for span in replacements),
        "same frame": difference.same_frame,
    }


def _chance(log_odds: float) -> float:
    return (1 + tanh(log_odds / 2)) / 2


def _one_side(own: Sequence[Word], parsed: ParsedStatement, shared: frozenset[str]) -> dict[str, float]:
    """The features of the words that only one statement has."""
    words, kinds = parsed.words, [word.kind for word in own]
    plain = kinds.count("plain")
    shared_clauses = {word.clause for word in words if word.key in shared}
    qualifiers = lookalikes.qualifiers(own, parsed, shared)
    verb_places = range(1, max(parsed.subject_end, 2) + 1)
    return {
        "covered": 1 - len(own) / len(words),
        "nothing": not own,
        "name": "name" in kinds,
        "number": "number" in kinds,
        "plain words": log1p(plain),
        "no plain word": plain == 0,
        "one plain word": plain == 1,
        "first word": any(word.position == parsed.claim_start for word in own),
        "last word": words[-1] in own,
        "subject": any(lookalikes.names_its_subject(parsed, word) for word in own),
        "label": any(word.kind == "number" and lookalikes.is_label(parsed, word) for word in own),
        "verb": any(
            w.kind == "plain" and w.position in verb_places and w.text.endswith(("ed", "s")) for w in own
        ),
        "qualifier": bool(qualifiers),
        "opening qualifier": any(word.position < parsed.claim_start + 2 for word in qualifiers),
        "place": any(word.marker in known.SETTINGS for word in own),
        "aside": bool(own) and all(word.clause not in shared_clauses for word in own),
    }


def _values(difference: Contrast, gone: Sequence[Word], added: Sequence[Word]) -> dict[str, float]:
    """The features of the names and numbers that differ."""
    was, now = ([word for word in side if word.kind != "plain"] for side in (gone, added))
    clash = bool(was and now)
    span = DifferingSpan(tuple(was[-1:]), tuple(now[-1:]))
    measures = [{word.measure for word in side if word.kind == "number"} for side in (was, now)]
    return {
        "values clash": clash,
        "only values clash": clash and (len(was) == len(gone) or len(now) == len(added)),
        "same measure": bool(measures[0] & measures[1]),
        "many valued": clash and lookalikes.many_valued(difference, span),
        "one rule of many": clash and lookalikes.one_rule_of_many(difference, span),
        "single valued": clash and lookalikes.single_valued(difference, span),
    }


def _as_written(written: TextDiff) -> dict[str, float]:
    """The features of the token-level diff."""
    old, new, changes = " ".join(written.old), " ".join(written.new), written.changes
    shorter = min(len(written.old), len(written.new))
    exchanged = [(" ".join(change.old), " ".join(change.new)) for change in written.exchanges]
    labelled = all(written.labels)
    return {
        "letters alike": ratio(old, new) / 100,
        "old kept": written.kept / (len(written.old) or 1),
        "new kept": written.kept / (len(written.new) or 1),
        "shorter kept": written.kept / (shorter or 1),
        "tokens kept": log1p(written.kept),
        "longest run": log1p(written.longest_run),
        "same opening": log1p(changes[0].place if changes else shorter),
        "same ending": log1p(
            len(written.old) - changes[-1].place - len(changes[-1].old) if changes else shorter
        ),
        "opening exchanged": bool(changes and changes[0].place == 0 and changes[0].old and changes[0].new),
        "changes": log1p(len(changes)),
        "exchanges": log1p(len(exchanged)),
        "exchanges alike": min((ratio(*texts) for texts in exchanged), default=100) / 100,
        "one label": written.has_one_label,
        "one long label": written.has_one_label and len(written.labels[0]) > _GENERIC_LABEL,
        "nearly all kept": written.kept >= _NEARLY_ALL * shorter,
        "only insertions": written.kept == len(written.old),
        "other labels": labelled and not written.has_one_label,
        "labels alike": ratio(*written.labels) / 100 if labelled else 0,
        "first exchange in label": bool(exchanged) and labelled and exchanged[0][0] in written.labels[0],
        "code exchanged": min(len(written.code_gone), len(written.code_added), 3),
    }


@cache
def _weights() -> dict[str, list[float]]:
    return dict(json.loads(WEIGHTS.read_bytes()))
