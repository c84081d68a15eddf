"""How well entries match the words of a text: its terms, other forms of them, and the entries' cues."""

from itertools import takewhile

from .. import postings
from ..beliefs import Recall
from ..keys.of_entries import text_terms
from ..keys.of_files import CUE
from ..postings import FULL_IMPACT, Holders
from ..small_talk import names_a_subject, words_in

_MOST_WORDS = 120
_GENERAL_WEIGHT = 0.35
_OTHER_FORM_SHARE = 0.6
_MOST_FORMS = 12
_LONGEST_ENDING = 6


class _Word:
    """One word of the text. An identifier is one word with several terms."""

    def __init__(self, terms: list[str], is_subject: bool) -> None:
        self.terms = terms
        self.is_subject = is_subject
        """It names something, as the words that any prompt may use do not."""


class WordMatch:
    """Entries go by the numbers that `Recall.holders` gives them."""

    def __init__(self, recall: Recall, text: str, *, is_exhaustive: bool = False) -> None:
        self._recall, self._words = recall, _words_of(text)
        size = recall.count()
        self._holders = recall.holders(term for word in self._words for term in word.terms)
        self._weights: dict[str, float] = {}
        for word in self._words:
            for term in word.terms:
                if word.is_subject and term.isalpha() and not (term.isascii() and self._holders[term]):
                    self._holders[term] = self._other_forms(term) | self._holders[term]
                weight = postings.rarity(len(self._holders[term]), size) * (
                    1 if word.is_subject else _GENERAL_WEIGHT
                )
                self._weights[term] = max(weight, self._weights.get(term, 0))
        self._total = sum(self._weights.values())
        self.strength = postings.summed(
            ((self._weights[term], self._holders[term]) for term in self._weights),
            is_exhaustive=is_exhaustive,
        )
        """About 1 for each word that an entry shares with the text and with no other entry."""
        self.cued = self._cued(size)
        """For each entry with a cue that the text holds whole, how rare that cue is."""

    @property
    def subjects(self) -> int:
        """How many of the text's words name something."""
        return sum(word.is_subject for word in self._words)

    def coverage(self, number: int) -> float:
        """The share of the text's terms that an entry holds, where rare terms weigh more."""
        return sum(weight for term, weight in self._weights.items() if number in self._holders[term]) / (
            self._total or 1
        )

    def shared_words(self, number: int) -> int:
        held = (word for word in self._words if any(number in self._holders[term] for term in word.terms))
        return sum(word.is_subject for word in held)

    def shares_a_name(self, number: int) -> bool:
        """Whether an entry holds a whole identifier of the text, and few other entries do."""
        names = (
            word.terms[0] for word in self._words if len(word.terms) > 1 and word.terms[0] != word.terms[1]
        )
        return any(
            number in self._holders[name]
            and self._weights[name] > 0.7
            and not name.replace("-", "").isalpha()
            for name in names
        )

    def _cued(self, size: int) -> dict[int, float]:
        terms = set(self._weights)
        keys = {key for term in terms if self._holders[term] for key in self._recall.terms_from(CUE + term)}
        whole = [key for key in keys if terms.issuperset(key.removeprefix(CUE).split("&"))]
        cued: dict[int, float] = {}
        for holders in self._recall.holders(whole).values():
            rarity = postings.rarity(len(holders), size)
            cued.update((number, max(rarity, cued.get(number, 0))) for number in holders)
        return cued

    def _other_forms(self, term: str) -> Holders:
        """The stemmer knows English alone. In most languages the forms of a word differ in their endings."""
        shortest = 5 if term.isascii() else 2 if "\uac00" <= term[0] <= "\ud7a3" else 3
        if len(term) < shortest:
            return {}
        forms = [
            form
            for form in sorted(self._recall.terms_from(term[: max(shortest, len(term) - _LONGEST_ENDING)]))
            if form.isalpha() and _share_a_stem(term, form)
        ]
        found = self._recall.holders(forms[:_MOST_FORMS]).values()
        return {
            number: round(min(weight, 2 * FULL_IMPACT) * _OTHER_FORM_SHARE)
            for one in found
            for number, weight in one.items()
        }


def _words_of(text: str) -> list[_Word]:
    words = []
    for word in dict.fromkeys(text.split()):
        terms, is_subject = text_terms(word[:200]), any(map(names_a_subject, words_in(word[:200])))
        # Chinese and Japanese have no spaces, so each pair of characters stands for a word.
        groups = [[term] for term in terms] if max(word) > "\u3000" else [terms] if terms else []
        words += [_Word(group, is_subject) for group in groups]
        if len(words) >= _MOST_WORDS:
            break
    return list({tuple(word.terms): word for word in words}.values())


def _share_a_stem(one: str, other: str) -> bool:
    common = sum(takewhile(bool, map(str.__eq__, one, other)))
    shorter, longer = sorted((len(one), len(other)))
    return shorter - common <= (1 if shorter < 7 else 2) and longer - common <= min(_LONGEST_ENDING, common)
