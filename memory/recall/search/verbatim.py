"""Where a query stands word for word. Statements are known by their position in a list."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ...matching.text import is_unspaced, plain, terms
from ...statement import one_line

_MOST_IDENTIFIERS = 20
_PHRASE_CANDIDATES = 20

_TOKEN = re.compile(r"[\w./:@#$+-]+", re.ASCII)
_IDENTIFIER = re.compile(r"\w[_./:@]+\w|^--?[a-zA-Z]{2}|[a-z][A-Z]|[A-Za-z]-?\d|\d{3}|[A-Z]{6}")
# Such as `GitHub` or `S3`, which a question can mention without being about them.
_PRODUCT = re.compile(r"(?!.*(?:Error|Exception|Warning))[A-Z]+[a-z]+[A-Z][A-Za-z]*|[A-Za-z]+\d{1,2}")
_QUOTED = re.compile(r'`([^`]+)`|"([^"]+)"')
_LETTER = "0-9A-Za-z_\u00c0-\u052f"


class Query:
    def __init__(self, text: str) -> None:
        self.text = plain(one_line(text))
        self.terms = terms(self.text)
        self.literal = (
            self.text.replace("`", "").strip("\"'?!。 ").removesuffix("()").rstrip(".") or self.text
        )
        """What a statement must hold to match word for word."""
        self.is_one_word = " " not in self.literal

    def identifiers(self) -> list[str]:
        """The names, codes and quoted strings inside a longer query."""
        tokens = (token.rstrip(".:") for token in _TOKEN.findall(self.text))
        quoted = ("".join(groups) for groups in _QUOTED.findall(self.text))
        found = dict.fromkeys([*quoted, *filter(_IDENTIFIER.search, tokens)])
        return [one for one in found if one != self.literal][:_MOST_IDENTIFIERS]


class Verbatim:
    def __init__(self, texts: Sequence[str]) -> None:
        """`texts` are in the form that `comparable` gives."""
        self._texts = texts
        self._folded = [text.lower() for text in texts]

    def exactness(self, query: Query, by_words: Sequence[int]) -> dict[int, float]:
        """1 or more for the query word for word, or for an identifier of it that no other statement has.

        `by_words` lists the statements that share terms with the query, best first.
        """
        exactness: dict[int, float] = defaultdict(float)
        # Part of a word counts only where no whole one does: `port` should not bring up `export`.
        fragments = not by_words or bool(_IDENTIFIER.search(query.literal))
        # As typed too: the brackets of `t()` are what sets it apart.
        for wanted in dict.fromkeys(filter(None, (query.literal, comparable(query.text).strip()))):
            for position, level in self._literal(wanted, fragments=fragments).items():
                exactness[position] += 2 * level
        for identifier in query.identifiers():
            whole = [position for position, level in self._literal(identifier).items() if level >= 3]
            if len(whole) == 1:
                exactness[whole[0]] += 0.2 if _PRODUCT.fullmatch(identifier) else 2
        if runs := _runs(query.terms):
            for position in by_words[:_PHRASE_CANDIDATES]:
                exactness[position] += min(0.9, 0.1 * len(runs & _runs(terms(self._texts[position]))))
        return dict(exactness)

    def _literal(self, wanted: str, *, fragments: bool = False) -> dict[int, float]:
        """3 where it stands alone, 2 in a longer name such as `v1.2.3`, 1 in a word; more in its case."""
        folded = wanted.lower()
        positions = [position for position, text in enumerate(self._folded) if folded in text]
        if not positions:
            return {}
        opens, closes = (edge.isalnum() and not is_unspaced(edge) for edge in (folded[0], folded[-1]))
        body = re.escape(folded)
        word = re.compile(f"(?<![{_LETTER}])" * opens + body + f"(?![{_LETTER}])" * closes)
        alone = re.compile(f"(?<![{_LETTER}][-./])" * opens + word.pattern + f"(?![-./][{_LETTER}])" * closes)
        has_case = folded != wanted or bool(_IDENTIFIER.search(wanted))
        levels = {}
        for position in positions:
            text = self._folded[position]
            level = 3 if alone.search(text) else 2 if word.search(text) else 1
            if level > 1 or fragments:
                levels[position] = level + 0.75 * (has_case and wanted in self._texts[position])
        return levels


def comparable(text: str) -> str:
    return plain(text).replace("`", "")


def _runs(words: list[str]) -> set[tuple[str, ...]]:
    """Three terms in a row are seldom chance: they find an error message inside a pasted log."""
    return set(zip(words, words[1:], words[2:], strict=False))
