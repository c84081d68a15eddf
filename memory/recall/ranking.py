"""Ranks entries for a text by words, cues and vectors, and decides which matches are relevant."""

from itertools import takewhile
from math import log, sqrt

from ..home import Home
from ..index import postings
from ..index.current import CurrentEntries
from ..index.path_keys import CUE
from ..index.postings import FULL_IMPACT, Posting
from ..index.small_talk import is_remark, names_a_subject, words_in
from ..index.terms import text_terms
from ..index.vectors import nearness_to

_MOST_WORDS = 120
_LONGEST_WORD = 200
_GENERAL_WEIGHT = 0.35
_OTHER_FORM_SHARE = 0.6
_MOST_FORMS = 12
_LONGEST_ENDING = 6
_MOST_IMPACT_OF_A_FORM = 2 * FULL_IMPACT
_SHORTEST_ASCII_STEM, _SHORTEST_KOREAN_STEM, _SHORTEST_OTHER_STEM = 5, 2, 3
_LONG_WORD = 7  # from this length, two of its last letters may differ from another form's

_CUE_WEIGHT = 1.0
_NEARNESS_WEIGHT = 7.0
_USUAL_NEARNESS = 0.07
"""For an entry with no vector yet, the cosine is estimated as this times its `WordMatch.strength`."""
_MOST_USUAL_NEARNESS = 0.2
_CANDIDATES = 100
_SMALL_MEMORY = 300
"""In a memory of up to this size, entries that share no word with the text are also ranked by meaning."""

_LEAST_CUE_RARITY = 0.4
_LEAST_NAME_RARITY = 0.7
_LEAST_SCORE = 1.3
_LEAST_COVERAGE_OF_ONE_WORD = 0.2
_SPREAD_OF_NEARNESS = 0.06
_NEARNESS_MARGIN = 0.03
# An entry needs this share of the best score. A long prompt, a cue or a name lowers the share.
_SHARE_OF_THE_BEST = 0.72
_SHARE_FOR_A_TASK_OR_CUE = 0.55
_SUBJECTS_OF_A_TASK = 6


class _Word:
    """One word of the text. An identifier is one word with several terms."""

    def __init__(self, terms: list[str], is_subject: bool) -> None:
        self.terms = terms
        self.is_subject = is_subject
        """False for general words that any prompt may use."""


class WordMatch:
    """How well entries match a text's terms, other forms of those terms, and cues.

    Entries are identified by their numbers from `CurrentEntries.lookup`.
    """

    def __init__(self, entries: CurrentEntries, text: str, *, is_exhaustive: bool = False) -> None:
        self._entries, self._words = entries, _words_of(text)
        size = entries.size
        self._postings = entries.lookup(term for word in self._words for term in word.terms)
        self._weights: dict[str, float] = {}
        for word in self._words:
            for term in word.terms:
                if word.is_subject and term.isalpha() and not (term.isascii() and self._postings[term]):
                    self._postings[term] = self._other_forms(term) | self._postings[term]
                weight = postings.rarity(len(self._postings[term]), size)
                if not word.is_subject:
                    weight *= _GENERAL_WEIGHT
                self._weights[term] = max(weight, self._weights.get(term, 0))
        self._total = sum(self._weights.values())
        weighted = ((weight, self._postings[term]) for term, weight in self._weights.items())
        self.strength = postings.sum_scores(weighted, is_exhaustive=is_exhaustive)
        """By entry: about 1 for each word of the text that only this entry has; less for common words."""
        self.cued = self._cued(size)
        """For each entry with a cue that the text fully contains, how rare that cue is."""

    @property
    def subjects(self) -> int:
        """How many of the text's words are neither small talk nor general words such as "fix"."""
        return sum(word.is_subject for word in self._words)

    def coverage(self, number: int) -> float:
        """The share of the text's terms that an entry contains, weighted by rarity."""
        shared = sum(weight for term, weight in self._weights.items() if number in self._postings[term])
        return shared / (self._total or 1)

    def shared_words(self, number: int) -> int:
        shared = (word for word in self._words if any(number in self._postings[term] for term in word.terms))
        return sum(word.is_subject for word in shared)

    def shares_a_name(self, number: int) -> bool:
        """Whether an entry contains a whole identifier from the text that few other entries contain."""
        split = (word.terms for word in self._words if len(word.terms) > 1)
        names = (terms[0] for terms in split if terms[0] != terms[1])
        rare = (name for name in names if self._weights[name] > _LEAST_NAME_RARITY)
        return any(number in self._postings[name] and not name.replace("-", "").isalpha() for name in rare)

    def _cued(self, size: int) -> dict[int, float]:
        terms = set(self._weights)
        keys = {key for term in terms if self._postings[term] for key in self._entries.terms_from(CUE + term)}
        whole = [key for key in keys if terms.issuperset(key.removeprefix(CUE).split("&"))]
        cued: dict[int, float] = {}
        for posting in self._entries.lookup(whole).values():
            rarity = postings.rarity(len(posting), size)
            cued.update((number, max(rarity, cued.get(number, 0))) for number in posting)
        return cued

    def _other_forms(self, term: str) -> Posting:
        """The entries with a word that differs from the term only in its ending.

        This covers other languages, since the stemmer handles only English.
        """
        shortest = _shortest_stem(term)
        if len(term) < shortest:
            return {}
        forms = [
            form
            for form in sorted(self._entries.terms_from(term[: max(shortest, len(term) - _LONGEST_ENDING)]))
            if form.isalpha() and _share_a_stem(term, form)
        ]
        found = self._entries.lookup(forms[:_MOST_FORMS]).values()
        return {
            number: round(min(weight, _MOST_IMPACT_OF_A_FORM) * _OTHER_FORM_SHARE)
            for one in found
            for number, weight in one.items()
        }


class RankedEntry:
    def __init__(self, entry_id: str, number: int, score: float, nearness: float | None) -> None:
        self.id, self.number, self.score, self.nearness = entry_id, number, score, nearness


def score(words: WordMatch, number: int, nearness: float | None) -> float:
    strength = words.strength.get(number, 0)
    if nearness is None:
        nearness = min(_USUAL_NEARNESS * strength, _MOST_USUAL_NEARNESS)
    return strength + _CUE_WEIGHT * words.cued.get(number, 0) + _NEARNESS_WEIGHT * nearness


def ranked(
    home: Home, entries: CurrentEntries, text: str, words: WordMatch | None = None
) -> list[RankedEntry]:
    """The entries that may be relevant to a text, best first."""
    words = words or WordMatch(entries, text)
    numbers = sorted(words.strength, key=words.strength.__getitem__, reverse=True)[:_CANDIDATES]
    numbers += list(words.cued)[:_CANDIDATES]
    if entries.size <= _SMALL_MEMORY:
        numbers += (number for layer in entries.layers for number in entries.index.numbers(layer))
    ids = entries.ids_at(set(numbers))
    near = nearness_to(home, text, ids.values())
    matches = (
        RankedEntry(key, number, score(words, number, near.get(key)), near.get(key))
        for number, key in ids.items()
    )
    return sorted((match for match in matches if match.score > 0), key=lambda match: (-match.score, match.id))


class RelevanceTest:
    """Decides which matches are relevant to a prompt. Rank cannot: some entry always ranks first."""

    def __init__(self, prompt: str, words: WordMatch, size: int) -> None:
        self._words = words
        self.is_remark = is_remark(prompt)
        # To match by meaning alone, an entry must beat the best cosine expected from `size` unrelated ones.
        self._least_nearness = _SPREAD_OF_NEARNESS * sqrt(2 * log(size + 2)) + _NEARNESS_MARGIN

    def reason(self, match: RankedEntry, best: float) -> str:
        """Why an entry is relevant, without quoting the prompt; empty if it is not relevant.

        `best` is the score of the best relevant entry so far.
        """
        words, number = self._words, match.number
        is_cued = words.cued.get(number, 0) >= _LEAST_CUE_RARITY
        is_named = words.shares_a_name(number)
        is_wide = is_cued or is_named or words.subjects >= _SUBJECTS_OF_A_TASK
        if match.score < best * (_SHARE_FOR_A_TASK_OR_CUE if is_wide else _SHARE_OF_THE_BEST):
            return ""
        if is_cued:
            return "the prompt contains one of its cues"
        if is_named:
            return "it contains a name from the prompt"
        shared, coverage = words.shared_words(number), words.coverage(number)
        is_one_enough = not self.is_remark and coverage >= _LEAST_COVERAGE_OF_ONE_WORD
        # Common words score little, so accept a low score if the entry has all the prompt's subject words.
        is_strong = match.score >= _LEAST_SCORE or shared == words.subjects > 1
        if is_strong and (shared > 1 or (shared and is_one_enough)):
            return "it shares words with the prompt"
        if not self.is_remark and words.subjects > 1 and (match.nearness or 0) >= self._least_nearness:
            return "it is similar to the prompt in meaning"
        return ""


def _words_of(text: str) -> list[_Word]:
    words = []
    for word in dict.fromkeys(text.split()):
        start = word[:_LONGEST_WORD]
        terms, is_subject = text_terms(start), any(map(names_a_subject, words_in(start)))
        # Chinese and Japanese have no spaces, so treat each term (a pair of characters) as a word.
        groups = [[term] for term in terms] if max(word) > "\u3000" else [terms] if terms else []
        words += [_Word(group, is_subject) for group in groups]
        if len(words) >= _MOST_WORDS:
            break
    return list({tuple(word.terms): word for word in words}.values())


def _shortest_stem(term: str) -> int:
    if term.isascii():
        return _SHORTEST_ASCII_STEM
    return _SHORTEST_KOREAN_STEM if "\uac00" <= term[0] <= "\ud7a3" else _SHORTEST_OTHER_STEM


def _share_a_stem(one: str, other: str) -> bool:
    common = sum(takewhile(bool, map(str.__eq__, one, other)))
    shorter, longer = sorted((len(one), len(other)))
    may_differ = 1 if shorter < _LONG_WORD else 2
    return shorter - common <= may_differ and longer - common <= min(_LONGEST_ENDING, common)
