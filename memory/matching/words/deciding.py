"""From odds to a verdict. However sure the odds are, a guard can hold back a fold or a replacement."""

from collections.abc import Sequence
from typing import NamedTuple

from ..odds import Odds
from ..verdict import Judgement
from . import guards
from .contrast import Contrast
from .reading import Word

_ALIKE = 0.5
_LOOK_ALIKE = 0.7
_NEARLY_EQUAL = 0.85
_QUOTED_CHARACTERS = 30


class Bars(NamedTuple):
    """The odds that each verdict must reach."""

    same: float
    update: float
    distinct: float
    same_if_alike: float
    """For statements with nearly the same words, in which a small difference is easy to overlook."""
    despite_order: float = 1.0
    """The odds at which a fold stands although two words may have swapped roles."""


def decide(difference: Contrast, odds: Odds, bars: Bars) -> Judgement:
    related = round(1 - odds.distinct, 3)
    if odds.distinct >= bars.distinct:
        return Judgement("distinct", "they say different things", related)
    doubt = ""
    same_bar = bars.same_if_alike if difference.overlap >= _LOOK_ALIKE else bars.same
    if odds.same >= same_bar and not (doubt := _against_same(difference, odds.same > bars.despite_order)):
        return Judgement("same", "the same in other words", related)
    if odds.update >= bars.update and not (doubt := _against_update(difference)):
        return Judgement(
            "update", _change(difference, "{old} became {new}") or "it contradicts the other", related
        )
    if not doubt and odds.update > odds.same:
        doubt = _change(difference, "{new} may replace {old}") or "one may outdate the other"
    return Judgement("unsure", doubt or "they may say the same", related)


def quote(words: Sequence[Word]) -> str:
    text = " ".join(word.text for word in words)
    return text if len(text) <= _QUOTED_CHARACTERS else f"{text[: _QUOTED_CHARACTERS - 1]}…"


def _against_same(difference: Contrast, is_sure: bool) -> str:
    if guards.scope_clash(difference):
        return "they name different settings"
    if len(difference.shared) < 2 and difference.gone and difference.added:
        return "they have few words in common"
    if guards.near_namesakes(difference):
        return "a name or a number differs"
    if difference.overlap < _LOOK_ALIKE:
        return ""
    if guards.swapped_roles(difference) > (guards.Swap.POSSIBLE if is_sure else guards.Swap.NONE):
        return "the same words in other roles"
    if guards.hedged(difference) and difference.overlap >= _NEARLY_EQUAL:
        return "one says more than the other"
    if difference.clash("number") or any("plain" not in span.kinds for span in difference.replacements):
        return "a name or a number differs"
    if (
        difference.flipped
        and not (difference.gone or difference.added or difference.moved)
        and guards.claim_flipped(difference)
    ):
        return "one denies what the other says"
    return ""


def _against_update(difference: Contrast) -> str:
    if difference.new_cue("change"):
        return ""
    if guards.scope_clash(difference):
        return "they name different settings"
    if guards.narrowed(difference) and difference.overlap >= _ALIKE:
        return "one may be an exception to the other"
    if difference.new_cue("addition") and not difference.flipped and difference.overlap >= _LOOK_ALIKE:
        return "it may only add to the other"
    spans = difference.replacements if difference.same_frame and not difference.flipped else ()
    if len(spans) == 1 and "plain" not in spans[0].kinds and guards.many_valued(difference, spans[0]):
        return "both may hold"
    if not (difference.gone and difference.added) and guards.swapped_roles(difference):
        return "the same words in other roles"
    return ""


def _change(difference: Contrast, form: str) -> str:
    """The form filled with the one name or number that stands where another stood, if there is one."""
    spans = [span for span in difference.replacements if "plain" not in span.kinds]
    return form.format(old=quote(spans[0].old), new=quote(spans[0].new)) if len(spans) == 1 else ""
