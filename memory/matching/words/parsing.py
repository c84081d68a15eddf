"""Parses a statement into content words, each with its clause, negation and preceding function word."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from .. import vocabulary as known
from ..text import CACHED_STATEMENTS, is_negation, is_unspaced, stem, unformatted

Kind = Literal["plain", "name", "number"]

_JAPANESE_AND_CHINESE = re.compile(r"([\u3040-\u309f]+|[\u30a0-\u30ff]+|[\u3400-\u9fff])")
_JAPANESE_NEGATION = re.compile("ない|ません|なく|なかっ|ず$")
_QUANTITY = re.compile(r"([~≈]?[$€£¥]?|v)(-?\d+(?:,\d{3})*(?:\.\d+)*)(%|[a-z]*)")
_CLOCK = re.compile(r"(\d\d?)(?::(\d\d))?(am|pm)?")
_HYPHENATED = re.compile(r"(?:\d+|[^\W\d_]+)(?:-[^\W\d_]+)+")
_OPENING, _CLOSING = "([{\"'`¿¡「", ")]}\"'`,;:.!?」"
_LONGEST_LEAD_UP = 5
_LONGEST_PARTICLE = 4
_CLAUSE_ENDS = frozenset(",;:.!?)")

_SYNONYMS = {stem(word): stem(usual) for word, usual in known.SYNONYMS.items()}
_OPPOSITES = {stem(word): stem(denied) for word, denied in known.OPPOSITES.items()}
_PHRASE_STARTS = frozenset(phrase[0] for phrase in known.PHRASES)
_LONGEST_PHRASE = max(map(len, known.PHRASES))
_SCOPES = {word: (family, scope) for family, words in known.SCOPES.items() for word, scope in words.items()}
_CALENDAR = known.PERIODS | known.WEEKDAYS | {f"{day}s" for day in known.WEEKDAYS}


class Word(NamedTuple):
    key: str
    """The normalised form by which words are compared, such as a stem, or "300s" for "5min"."""
    kind: Kind
    text: str
    marker: str
    """The preposition, linking verb or conjunction just before it, if any."""
    clause: int
    position: int

    @property
    def scope(self) -> tuple[str, str] | None:
        """The word's group and name in `vocabulary.SCOPES`, if it names a platform or environment."""
        folded = self.text.casefold()
        return _SCOPES.get(known.ABBREVIATIONS.get(folded, folded))

    @property
    def measure(self) -> str:
        """A number's kind of unit, such as "s", "b" or "calendar"; empty if it has none."""
        if self.key in _CALENDAR:
            return "calendar"
        return self.key.strip("0123456789.-+") if self.kind == "number" else ""


class ParsedStatement(NamedTuple):
    words: tuple[Word, ...]
    keys: frozenset[str]
    denied: frozenset[str]
    """The words (as `Word.key`) that occur only in negated clauses."""
    reasons: frozenset[int]
    """The clauses that give a cause or a consequence."""
    cues: frozenset[str]
    scopes: frozenset[tuple[str, str]]
    subject_end: int
    """The number of words before the first clause's linking verb; 0 if it has none."""
    claim_start: int
    """The number of words in an introduction such as "one thing I noticed today is that"."""
    tokens: tuple[str, ...]
    """Every word in lower case, grammar words included."""

    @property
    def grammar(self) -> list[str]:
        return [
            token for token in self.tokens if token in known.FUNCTION_WORDS and token not in known.ARTICLES
        ]

    def joined_to(self, word: Word) -> list[Word]:
        """The word after `word`, as a list. Empty if a `marker` or a clause break comes between them."""
        following = self.words[word.position + 1 : word.position + 2]
        return [after for after in following if not after.marker and after.clause == word.clause]


class _Token(NamedTuple):
    text: str
    folded: str
    in_code: bool = False


_BREAK = _Token(",", ",")

# Statements share equal words and equal small sets, so that the cache of `parse` needs less memory.
_shared_word = lru_cache(maxsize=1 << 16)(Word)
_shared_set: Callable[[frozenset[Any]], frozenset[Any]] = lru_cache(maxsize=1 << 12)(frozenset)


@lru_cache(maxsize=CACHED_STATEMENTS)
def parse(text: str) -> ParsedStatement:
    parser = _Parser()
    if text.rstrip().endswith(("?", "？")):
        parser.cues.add("doubt")
    tokens = _join_phrases(_tokens(text))
    for token, following in zip(tokens, [*tokens[1:], _BREAK], strict=False):
        parser.take(token, following)
    return parser.finish(tuple(token.folded for token in tokens))


class _Parser:
    def __init__(self) -> None:
        self.words: list[Word] = []
        self.cues: set[str] = set()
        self.scopes: set[tuple[str, str]] = set()
        self.negated: set[int] = set()
        self.reasons: set[int] = set()
        self.clause = self.subject_end = self.claim_start = 0
        self.introduced = False
        self.marker = ""
        self.previous = _BREAK

    def take(self, token: _Token, following: _Token) -> None:
        if self.introduced and token.folded in (",", "that"):
            is_lead_up = len(self.words) <= _LONGEST_LEAD_UP and all(w.kind == "plain" for w in self.words)
            self.claim_start, self.introduced = len(self.words) if is_lead_up else self.claim_start, False
        if token is _BREAK:
            self.clause, self.marker = self.clause + 1, ""
        elif self._is_code(token, following) or not self._take_grammar(token, following):
            self._take_content(token)
        self.previous = token

    def finish(self, tokens: tuple[str, ...]) -> ParsedStatement:
        keys = frozenset({word.key for word in self.words})
        affirmed = {word.key for word in self.words if word.clause not in self.negated}
        cues, scopes = _shared_set(frozenset(self.cues)), _shared_set(frozenset(self.scopes))
        denied, reasons = _shared_set(keys - affirmed), _shared_set(frozenset(self.reasons))
        return ParsedStatement(
            tuple(self.words), keys, denied, reasons, cues, scopes, self.subject_end, self.claim_start, tokens
        )

    def _is_code(self, token: _Token, following: _Token) -> bool:
        """Whether a token is code. Lower-case words in the middle of a code span count as prose."""
        return token.in_code and not (self.previous.in_code and following.in_code and token.text.islower())

    def _take_grammar(self, token: _Token, following: _Token) -> bool:
        """Handle a negation, cue, function word or filler. Return false if the token is a content word."""
        word = token.folded
        if word in known.CUES and (word != "too" or following is _BREAK):
            self.cues.add(known.CUES[word])
        if word in known.BOUNDS and following.text[0].isdigit():
            self.cues.add("bound")
        if is_negation(word) or word == "no-longer":
            self._negate(word)
        elif word in known.REJECTIONS or word == "instead-of":
            self.clause += 1
            self.negated.add(self.clause)
        elif word in ("on", "off") and self._is_switch(following):
            self._take_content(_Token(word, "enabled" if word == "on" else "disabled"))
        elif word in known.INTRODUCTIONS:
            self.introduced = True
            return not self._is_noun(following)
        elif word in known.PRONOUNS and self.previous.folded == "the":
            return False
        elif word in known.USES:
            if (word, following.folded) == ("used", "to") and self.marker not in known.LINKING_VERBS:
                self.cues.add("doubt")
            self.marker = "use"
        elif word in known.FUNCTION_WORDS and not self._is_name(token):
            self._mark(word)
        elif "\u3040" <= word[0] <= "\u309f":
            if _JAPANESE_NEGATION.search(word):
                self.negated ^= {self.clause}
            return len(word) <= _LONGEST_PARTICLE
        else:
            return word in known.FILLER or word in known.BARE_CUES or word in known.PARTICLES
        return True

    def _is_noun(self, following: _Token) -> bool:
        """Whether an introductory word such as "note" is used as a noun here, as in "the note service"."""
        after = following.folded
        is_compound = (
            following is not _BREAK and after not in known.FUNCTION_WORDS and after not in known.FILLER
        )
        return is_compound or self.previous.folded in ("the", "a", "each", "every")

    def _is_switch(self, following: _Token) -> bool:
        """Whether "on" or "off" is a state here, as in "it is on for all"."""
        return following is _BREAK or (
            self.marker in known.COPULAS and following.folded in known.PREPOSITIONS
        )

    def _negate(self, word: str) -> None:
        self.negated ^= {self.clause}
        if word == "no-longer":
            self.cues.add("change")
        elif word.endswith("n't") or word == "cannot":
            self._mark("is")

    def _mark(self, word: str) -> None:
        if word in known.CONJUNCTIONS:
            self.clause += 1
        if word in known.CAUSES:
            self.reasons.add(self.clause)
        if word in known.LINKING_VERBS and not self.subject_end and self.words:
            self.subject_end = len(self.words) if self.words[0].clause == self.clause else 0
        if word not in known.ARTICLES and word not in known.PRONOUNS:
            self.marker = word

    def _is_name(self, token: _Token) -> bool:
        """Whether a grammar word is written as a name: "plan A", "the US region", "MIT"."""
        if not token.text.isupper() or token.folded == "i" or token.folded in known.CUES:
            return False
        return len(token.text) in (2, 3) or (len(token.text) == 1 and self.previous is not _BREAK)

    def _take_content(self, token: _Token) -> None:
        if self._extend_number(token):
            return
        if self.previous.folded in ("a", "an") and self.marker and token.folded in known.SPANS_OF_TIME:
            token = _Token(token.text, f"1{token.folded}")  # As in "for a day".
        key, kind = _classify(token, self.previous is _BREAK)
        if key in _OPPOSITES and not token.in_code:
            key = _OPPOSITES[key]
            self.negated ^= {self.clause}
        if scope := _SCOPES.get(known.ABBREVIATIONS.get(token.folded, token.folded)):
            self.scopes.add(scope)
        if key != "requir":
            self.words.append(_shared_word(key, kind, token.text, self.marker, self.clause, len(self.words)))
        self.marker = ""

    def _extend_number(self, token: _Token) -> bool:
        """Make a unit part of the number before it."""
        if not self.words or (token.folded not in known.UNITS and token.folded not in ("am", "pm")):
            return False
        last = self.words[-1]
        if last.kind != "number" or last.text != self.previous.text:
            return False
        key = _number(f"{known.NUMBERS.get(self.previous.folded, self.previous.folded)}{token.folded}")
        if key:
            self.words[-1] = last._replace(key=key, text=f"{last.text} {token.text}")
        return bool(key)


@lru_cache(maxsize=1 << 16)
def _classify(token: _Token, starts_clause: bool) -> tuple[str, Kind]:
    text, word = token.text, token.folded
    if number := _number(word):
        return number, "number"
    if word in _CALENDAR:
        return word.removesuffix("s"), "number"
    if word.isalpha():
        key = stem(word)
        capitals = text[1:] if starts_clause else text
        named = (token.in_code or capitals != capitals.lower()) and word not in known.ABBREVIATIONS
        return _SYNONYMS.get(key, key), "name" if named else "plain"
    if word in known.ABBREVIATIONS:
        return stem(word), "plain"
    is_flag = text[0] == "-" and text[1:2] != "-"
    return text if is_flag else word.removesuffix("()").rstrip("/") or word, "name"


def _number(word: str) -> str:
    """The canonical form of a quantity ("300s" for "5min"), time of day or version; empty for other words."""
    if word in known.NUMBERS:
        return str(known.NUMBERS[word])
    if (clock := _CLOCK.fullmatch(word)) and (clock[2] or clock[3]):
        hour = int(clock[1])
        if clock[3]:
            hour = hour % 12 + (12 if clock[3] == "pm" else 0)
        return f"{hour}:{clock[2] or '00'}"
    quantity = _QUANTITY.fullmatch(word)
    if not quantity:
        return ""
    sign, digits, unit = quantity[1].strip("~≈v"), quantity[2].replace(",", ""), quantity[3]
    if unit in known.UNITS and digits.count(".") < 2:
        dimension, size = known.UNITS[unit]
        return f"{sign}{float(digits) * size:.12g}{dimension}"
    return sign + digits + ("" if unit in ("st", "nd", "rd", "th") else unit)


def _tokens(text: str) -> list[_Token]:
    text = unformatted(text)
    if not text.isascii():
        text = _JAPANESE_AND_CHINESE.sub(r" \1 ", text.replace("。", ". ").replace("、", ", "))
    tokens: list[_Token] = []
    in_code = False
    for chunk in text.replace("``", "").replace("`/`", "` `").split():
        tokens += _split(chunk, in_code)
        in_code ^= chunk.count("`") % 2 == 1
    return tokens


@lru_cache(maxsize=1 << 16)
def _split(chunk: str, in_code: bool) -> tuple[_Token, ...]:
    """Tokenise a chunk without spaces, emitting `_BREAK` for punctuation that separates clauses."""
    core = chunk.lstrip(_OPENING).rstrip(_CLOSING)
    if "/" not in core or core.count("**") == 2:
        core = core.removeprefix("**").removesuffix("**").lstrip(_OPENING).rstrip(_CLOSING)
    in_code = in_code or "`" in chunk
    if not core or (core in ("-", "--", "'s") and not in_code):
        return (_BREAK,) if _CLAUSE_ENDS & set(chunk) or "-" in chunk else ()
    if core.endswith("'s") and core.casefold() not in known.PRONOUNS:
        core = core[:-2]
    core = core.replace("`", "").removesuffix("(") or core
    tens, _, ones = core.casefold().partition("-")
    if tens in known.NUMBERS and ones in known.NUMBERS and tens.endswith("ty"):
        core = str(known.NUMBERS[tens] + known.NUMBERS[ones])
    parts = core.split("-") if _HYPHENATED.fullmatch(core) else [core]
    words = [_Token(part, part.casefold(), in_code and not is_unspaced(part)) for part in parts]
    ends_clause = chunk.rstrip("\"'*")[-1:] in _CLAUSE_ENDS and not chunk.endswith("()")
    before = [_BREAK] if chunk[0] == "(" else []
    return (*before, *words, _BREAK) if ends_clause else (*before, *words)


def _join_phrases(tokens: list[_Token]) -> list[_Token]:
    joined: list[_Token] = []
    start = 0
    while start < len(tokens):
        length, word = _phrase_at(tokens, start) if tokens[start].folded in _PHRASE_STARTS else (0, "")
        if word or not length:
            joined.append(_Token(word, word) if length else tokens[start])
        start += length or 1
    return joined


def _phrase_at(tokens: list[_Token], start: int) -> tuple[int, str]:
    ahead = tuple([token.folded for token in tokens[start : start + _LONGEST_PHRASE]])
    for length in range(len(ahead), 0, -1):
        if ahead[:length] in known.PHRASES:
            return length, known.PHRASES[ahead[:length]]
    return 0, ""
