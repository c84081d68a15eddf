"""Search over the current entries. It takes no lock on the home.

It ranks as recall does, with two additions that a hook has no time for: the model embeds the whole query, and
an entry that contains the query verbatim comes first.
"""

import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from heapq import nlargest
from typing import TYPE_CHECKING, NamedTuple

from .. import clock
from ..errors import DreamfoldError, InputError
from ..freshness import file_times
from ..home import Home
from ..index.current import CurrentEntries
from ..index.terms import searchable
from ..index.view import View
from ..layout import Layer
from ..ledger.stamp import home_inputs
from ..matching.models.embedder import Embedder, load_embedder
from ..matching.text import is_unspaced, plain, terms
from ..statement import one_line
from ..wording import Progress, quiet
from .ranking import WordMatch, score
from .reader import Reader

if TYPE_CHECKING:
    from .semantic_search import SemanticIndex

_MOST_IDENTIFIERS = 20
_PHRASE_CANDIDATES = 20

_TOKEN = re.compile(r"[\w./:@#$+-]+", re.ASCII)
_IDENTIFIER = re.compile(r"\w[_./:@]+\w|^--?[a-zA-Z]{2}|[a-z][A-Z]|[A-Za-z]-?\d|\d{3}|[A-Z]{6}")
# Product names such as `GitHub` or `S3`, which a question can mention without being about them.
_PRODUCT = re.compile(r"(?!.*(?:Error|Exception|Warning))[A-Z]+[a-z]+[A-Z][A-Za-z]*|[A-Za-z]+\d{1,2}")
_QUOTED = re.compile(r'`([^`]+)`|"([^"]+)"')
_LETTER = "0-9A-Za-z_\u00c0-\u052f"

_SPARE = 20
"""Extra candidates beyond the limit, since some will not apply to the reader."""
_CANDIDATES_PER_RESULT = 5
_EXACTNESS_WEIGHT = 30.0
_MODEL_WEIGHT = 4.0
"""Scales the cosine in search. The model embeds the query here, which beats recall's approximation."""
_LEAST_NEARNESS = 0.1
_LEAST_NEARNESS_OF_A_WORD = 0.3
_LEAST_NEARNESS_WITHOUT_LIMIT = 0.25

_LEAST_SHARE_OF_LATIN = 0.6
_MOST_SAMPLED_CHARACTERS = 1_000

# How exactly a string occurs: inside a word, as a word in a longer name such as `v1.2.3`, or on its own.
_IN_A_WORD, _IN_A_NAME, _ALONE = 1, 2, 3
_SAME_CASE = 0.75

# What each kind of match adds to an entry's exactness.
_ITS_ID = 100.0
_ITS_REF = 1.0
_WHOLE_QUERY = 2  # multiplied by `_IN_A_WORD`, `_IN_A_NAME` or `_ALONE`
_UNIQUE_IDENTIFIER = 2
_UNIQUE_PRODUCT = 0.2
_ONE_PHRASE, _ALL_PHRASES = 0.1, 0.9

DEFAULT_LIMIT = 10
_MOST_POOLS = 3


class Query:
    def __init__(self, text: str) -> None:
        self.text = plain(one_line(text))
        self.terms = terms(self.text)
        bare = self.text.replace("`", "").strip("\"'?!。 ").removesuffix("()").rstrip(".")
        self.literal = bare or self.text
        """The string that a statement must contain to match verbatim."""
        self.is_one_word = " " not in self.literal

    def identifiers(self) -> list[str]:
        """The names, codes and quoted strings inside a longer query."""
        tokens = (token.rstrip(".:") for token in _TOKEN.findall(self.text))
        quoted = ("".join(groups) for groups in _QUOTED.findall(self.text))
        found = dict.fromkeys([*quoted, *filter(_IDENTIFIER.search, tokens)])
        return [one for one in found if one != self.literal][:_MOST_IDENTIFIERS]


class Verbatim:
    """Finds where a query occurs verbatim. Statements are identified by their position in a list."""

    def __init__(self, texts: Sequence[str]) -> None:
        """`texts` must have passed through `_comparable`."""
        self._texts = texts
        self._lowered = [text.lower() for text in texts]

    def exactness(self, query: Query, by_words: Sequence[int]) -> dict[int, float]:
        """By position, how exactly each statement matches.

        It is 1 or more for the verbatim query, or for an identifier from it that no other statement has.
        `by_words` lists the statements that share terms with the query, best first.
        """
        exactness: dict[int, float] = defaultdict(float)
        # Match inside words only for identifiers, or if no term matched: `port` should not find `export`.
        fragments = not by_words or bool(_IDENTIFIER.search(query.literal))
        # Also try the query as typed, so that `t()` is matched with its brackets.
        for wanted in dict.fromkeys(filter(None, (query.literal, _comparable(query.text).strip()))):
            for position, level in self._literal(wanted, fragments=fragments).items():
                exactness[position] += _WHOLE_QUERY * level
        for identifier in query.identifiers():
            whole = [position for position, level in self._literal(identifier).items() if level >= _ALONE]
            if len(whole) == 1:
                exactness[whole[0]] += (
                    _UNIQUE_PRODUCT if _PRODUCT.fullmatch(identifier) else _UNIQUE_IDENTIFIER
                )
        if phrases := _phrases(query.terms):
            for position in by_words[:_PHRASE_CANDIDATES]:
                shared = phrases & _phrases(terms(self._texts[position]))
                exactness[position] += min(_ALL_PHRASES, _ONE_PHRASE * len(shared))
        return dict(exactness)

    def _literal(self, wanted: str, *, fragments: bool = False) -> dict[int, float]:
        """By position, how exactly `wanted` occurs, from `_IN_A_WORD` (only with `fragments`) to `_ALONE`."""
        lowered = wanted.lower()
        positions = [position for position, text in enumerate(self._lowered) if lowered in text]
        if not positions:
            return {}
        word, alone = _patterns(lowered)
        has_case = lowered != wanted or bool(_IDENTIFIER.search(wanted))
        levels = {}
        for position in positions:
            text = self._lowered[position]
            level = _ALONE if alone.search(text) else _IN_A_NAME if word.search(text) else _IN_A_WORD
            if level > _IN_A_WORD or fragments:
                is_same_case = has_case and wanted in self._texts[position]
                levels[position] = level + (_SAME_CASE if is_same_case else 0)
        return levels


class WordResults(NamedTuple):
    match: WordMatch
    best: list[int]
    """The positions of the entries that share words with the query, best first."""
    exactness: dict[int, float]


class Pool:
    """The current entries of some layers, loaded for search and identified by position in `views`."""

    def __init__(self, home: Home, layers: Sequence[Layer] | None, also: Sequence[View] = ()) -> None:
        self._entries = entries = CurrentEntries(home, layers, also=also)
        self._also = {view.id: view for view in also}
        indexed = entries.index.numbered(entries.layers).items()
        numbered = {
            number: view
            for number, view in indexed
            if view.id not in entries.hidden and not view.attributes.has_ended(entries.now)
        }
        numbered |= {~position: view for position, view in enumerate(entries.unindexed)}
        self._numbers, self.views = list(numbered), list(numbered.values())
        self._positions = {number: position for position, number in enumerate(numbered)}
        self._verbatim = Verbatim([_comparable(searchable(view)) for view in self.views])
        self._semantic: SemanticIndex | None = None

    def close(self) -> None:
        self._entries.index.close()

    def by_words(self, query: Query, limit: int | None) -> WordResults:
        match = WordMatch(self._entries, query.text, is_exhaustive=limit is None)
        wanted = len(self.views) if limit is None else _CANDIDATES_PER_RESULT * (limit + _SPARE)
        current = filter(self._positions.__contains__, match.strength)
        numbers = nlargest(wanted, current, key=match.strength.__getitem__)
        best = [self._positions[number] for number in numbers]
        exactness = self._verbatim.exactness(query, best)
        if query.is_one_word:
            named = self._entries.resolve(query.literal.strip("[]").removeprefix("id:"))
            for position, view in enumerate(self.views):
                if view.id == named or query.literal in view.refs:
                    bonus = _ITS_ID if view.id == named else _ITS_REF
                    exactness[position] = exactness.get(position, 0) + bonus
        most_exact = nlargest(wanted, exactness, key=exactness.__getitem__)
        return WordResults(match, best, {position: exactness[position] for position in most_exact})

    def wordings(self) -> list[list[str]]:
        """For each entry, the texts that are embedded for it."""
        repeats = self._entries.index.repeats()
        return [
            list(dict.fromkeys((view.text, searchable(view), *repeats.get(view.id, ()))))
            for view in self.views
        ]

    def best(
        self,
        query: Query,
        words: WordResults,
        embedder: Embedder | None,
        limit: int | None,
        reader: Reader | None,
    ) -> list[View]:
        nearness: dict[int, float | None] = dict.fromkeys([*words.exactness, *words.best])
        if embedder and self.views:
            nearness |= self._nearness(query, embedder, list(nearness), limit)

        def order(position: int) -> tuple[float, bool, float, str]:
            view = self.views[position]
            total = score(words.match, self._numbers[position], nearness[position])
            total += _EXACTNESS_WEIGHT * words.exactness.get(position, 0)
            return -round(total, 2), view.project is None, -view.weight, view.id

        now = clock.now()
        views = (self.views[position] for position in sorted(nearness, key=order))
        views = (view for view in views if view.id in self._also or not view.attributes.has_ended(now))
        if reader:
            views = (view for view in views if view.applies(reader.project, reader.machine, reader.branch))
        return list(views)[:limit]

    def _nearness(
        self, query: Query, embedder: Embedder, by_words: list[int], limit: int | None
    ) -> dict[int, float]:
        from .semantic_search import SemanticIndex, nearest

        self._semantic = semantic = self._semantic or SemanticIndex(embedder, self.wordings())
        if not semantic.is_complete:
            semantic.catch_up([*by_words, *reversed(range(len(self.views)))])
        nearness = semantic.nearness(query.text)
        if query.is_one_word:
            least = _LEAST_NEARNESS_OF_A_WORD
        else:
            least = _LEAST_NEARNESS if limit else _LEAST_NEARNESS_WITHOUT_LIMIT
        near = [one for one in nearest(nearness, (limit or 0) + _SPARE) if nearness[one] >= least]
        return {position: _MODEL_WEIGHT * float(nearness[position]) for position in (*by_words, *near)}


class Searcher:
    """Searches repeatedly with the model and entries cached. It detects changes, and is thread-safe."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._file_times = ""
        self._pools: dict[tuple[tuple[Layer, ...] | None, tuple[View, ...]], Pool] = {}
        self._settings = home.settings
        self._embedder: Embedder | None = None

    def search(
        self,
        text: str,
        layers: Sequence[Layer] | None = None,
        limit: int = DEFAULT_LIMIT,
        warn: Progress = quiet,
        *,
        reader: Reader | None = None,
    ) -> list[View]:
        """The best matches in some layers, or in all. With a reader, only those that apply to that reader."""
        if limit < 1:
            raise InputError(f"the limit must be 1 or more, not {limit}")
        return self._find(text, layers, limit, warn, reader, ())

    def all_matches(
        self,
        text: str,
        layers: Sequence[Layer] | None = None,
        *,
        also: Sequence[View] = (),
        warn: Progress = quiet,
    ) -> list[View]:
        """Every entry that shares a word with the query, and the nearest in meaning; best first.

        `also` adds entries that are not current, such as replaced or proposed ones.
        """
        return self._find(text, layers, None, warn, None, tuple(also))

    def _find(
        self,
        text: str,
        layers: Sequence[Layer] | None,
        limit: int | None,
        warn: Progress,
        reader: Reader | None,
        also: tuple[View, ...],
    ) -> list[View]:
        self._home.require()
        query = Query(text)
        if not query.text:
            return []
        with self._lock:
            pool = self._pool(layers, also)
            words = pool.by_words(query, limit)
            if self._needs_meaning(query, words):
                try:
                    self._embedder = self._embedder or load_embedder(self._home, download=False)
                    return pool.best(query, words, self._embedder, limit, reader)
                except DreamfoldError as error:
                    warn(f"searched by words alone: {error.message}")
            return pool.best(query, words, None, limit, reader)

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].close()

    def _pool(self, layers: Sequence[Layer] | None, also: tuple[View, ...]) -> Pool:
        times = file_times(str(self._home.root), home_inputs(self._home))
        if not times or times != self._file_times:
            self.close()
            if (settings := self._home.settings) != self._settings:
                self._settings, self._embedder = settings, None
        self._file_times = times
        key = (None if layers is None else tuple(layers), also)
        if key not in self._pools:
            if len(self._pools) >= _MOST_POOLS:
                self.close()
            self._pools[key] = Pool(self._home, layers, also)
        return self._pools[key]

    def _needs_meaning(self, query: Query, words: WordResults) -> bool:
        """Whether to use the model. It cannot help with numbers, or with one word that already matches."""
        letters = [character for character in query.text[:_MOST_SAMPLED_CHARACTERS] if character.isalpha()]
        # Skip the default model for non-Latin scripts: it gives all such text nearly the same vector.
        is_latin = sum(letter < "\u0250" for letter in letters) > _LEAST_SHARE_OF_LATIN * len(letters)
        if not letters or not (is_latin or self._settings.embedding_model):
            return False
        return not (is_latin and query.is_one_word and (words.best or words.exactness))


def prepare(home: Home) -> None:
    """Compute the vectors that searches and hooks will need, if the model is on this machine."""
    with suppress(DreamfoldError):
        if embedder := load_embedder(home, download=False):
            from .semantic_search import keep_vectors

            with closing(Pool(home, None)) as pool:
                embedder.vectors(
                    [text for texts in pool.wordings() for text in texts if not embedder.knows(text)]
                )
                embedder.save()
                keep_vectors(home, embedder, pool.views)


def _patterns(text: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Two patterns: for the text as a whole word, and for it outside any longer name."""
    word = alone = re.escape(text)
    if text[0].isalnum() and not is_unspaced(text[0]):
        word, alone = f"(?<![{_LETTER}]){word}", f"(?<![{_LETTER}][-./])(?<![{_LETTER}]){alone}"
    if text[-1].isalnum() and not is_unspaced(text[-1]):
        word, alone = f"{word}(?![{_LETTER}])", f"{alone}(?![{_LETTER}])(?![-./][{_LETTER}])"
    return re.compile(word), re.compile(alone)


def _comparable(text: str) -> str:
    return plain(text).replace("`", "")


def _phrases(words: list[str]) -> set[tuple[str, ...]]:
    """Each run of three terms. Sharing one is rarely chance, so it finds an error message in a pasted log."""
    return set(zip(words, words[1:], words[2:], strict=False))
