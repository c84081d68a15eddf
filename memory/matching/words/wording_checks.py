"""Checks a language model's wording against the recorded statements that it would replace.

`loses` and `invents` return the problem as a predicate, such as `drops "8080"`, or "" if there is none.
"""

import re
from collections.abc import Iterator

from ...lines import CODE_SPAN
from ...wording import shorten
from .. import vocabulary as known
from ..text import terms, unformatted
from .differences import contrast
from .merging import BAN
from .parsing import Word, parse

_CLAUSE_END = re.compile(r"[.;:!?,]\s|[。；，]|\s[-–—]+\s")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_LEAST_SHARED = 1 / 3
"""A wording with a smaller share of a statement's content words is unrelated to it."""


def loses(kept: str, text: str, why: str = "") -> str:
    """Describe what the wording `kept` drops or reverses from the statement `text` and its reason `why`."""
    if literal := missing_literal(kept, f"{text} {why}"):
        return f"drops {literal}"
    if clause := _lost_ban(kept, f"{text}. {why}") or _affirmed_denial(kept, text):
        return f"drops or reverses {clause}"
    affirmed = _terms(text) - _denied(f"{text}. {why}")
    for clause in clauses(kept):
        if len(affirmed & _denied(clause)) > len(_terms(text)) / 2:
            return f"reverses a statement with {_quoted(clause)}"
    # We cannot recognise negations in other languages, so require every word to be kept.
    if _is_foreign(text) and (gone := [one for one in parse(text).words if not _has_word(kept, one)]):
        return f"drops {_quoted(gone[0].text)}"
    if name := _replaced_name(kept, text):
        return f"drops {_quoted(name)}"
    return "has few of the words of a statement" if is_unrelated(kept, text) else ""


def invents(wording: str, sources: str, share_of_new_words: float) -> str:
    """Describe what a wording says that its sources do not."""
    if literal := missing_literal(sources, wording):
        return f"introduces {literal}"
    if clause := _new_ban(wording, sources) or _affirmed_denial(sources, wording):
        return f"introduces {clause}"
    words = {word.key: word for word in parse(wording).words}
    new = [word for word in words.values() if not _has_word(sources, word)]
    # Treat every capitalised word as a name: at the start of a sentence the two look the same.
    if names := [word for word in new if word.text[0].isupper() or _is_exchanged(word, wording, sources)]:
        return f"introduces {_quoted(names[0].text)}"
    if len(new) > max(1, share_of_new_words * len(words)):
        return f"adds words of its own: {_quoted(', '.join(word.text for word in new))}"
    return ""


def missing_literal(wording: str, text: str) -> str:
    """The first code span, path, name, number or environment in `text` that `wording` lacks, quoted."""
    spans = (span[2] for span in re.finditer(CODE_SPAN, text))
    lacking = [span for span in spans if not _has_literal(wording, span)]
    lacking += [word.text for word in parse(text).words if _is_literal(word) and not _has_word(wording, word)]
    return _quoted(lacking[0]) if lacking else ""


def is_unrelated(wording: str, text: str) -> bool:
    keys = parse(text).keys
    return len(keys & parse(wording).keys) < _LEAST_SHARED * len(keys)


def _replaced_name(wording: str, text: str) -> str:
    """A capitalised word of `text` that `wording` lacks, where its sentences have another in that place.

    A name that starts a sentence parses as a plain word, so `missing_literal` does not report it.
    """
    sentences, length = _SENTENCE_END.split(wording), len(_SENTENCE_END.split(text))
    for start in range(max(len(sentences) - length, 0) + 1):
        difference = contrast(text, " ".join(sentences[start : start + length]))
        if difference.same_frame and difference.overlap >= 0.5:
            word = difference.gone[0]
            if word.text[0].isupper() and not _has_word(wording, word):
                return word.text
    return ""


def _is_literal(word: Word) -> bool:
    """Whether a rewording must keep `word`: a name, number or environment, but not a symbol or "one"."""
    is_article = word.key == "1" and word.text.isalpha()
    return bool(word.scope) or (word.kind != "plain" and any(map(str.isalnum, word.text)) and not is_article)


def _has_word(text: str, word: Word) -> bool:
    if word.key in parse(text).keys or _has_literal(text, word.text):
        return True
    # Prose joins alternatives with a slash, as in "resizing/compressing".
    parts = word.text.split("/")
    return len(parts) > 1 and all(map(str.isalpha, parts)) and set(terms(" ".join(parts))) <= set(terms(text))


def _has_literal(text: str, literal: str) -> bool:
    """Whether the text has the literal as a whole word: 3.1 is not in 3.11, nor `--run` in `--run-all`."""
    pattern = re.escape(unformatted(literal).replace("`", ""))
    return bool(re.search(rf"(?<![\w-])(?<!\d\.){pattern}(?![.-]?\w)", unformatted(text).replace("`", "")))


def _is_exchanged(word: Word, wording: str, sources: str) -> bool:
    """Whether `sources` has another word in place of `word`, between the same two neighbours."""
    own, theirs = (
        list(zip(tokens, tokens[1:], tokens[2:], strict=False))
        for tokens in (parse(wording).tokens, parse(sources).tokens)
    )
    places = {(before, after) for before, token, after in own if token == word.text.casefold()}
    return any(
        (before, after) in places and terms(token) and token not in parse(wording).tokens
        for before, token, after in theirs
    )


def _is_foreign(text: str) -> bool:
    has_other_letters = any(letter.isalpha() and not letter.isascii() for letter in text)
    return has_other_letters and known.ONLY_ENGLISH.isdisjoint(parse(text).tokens)


def _lost_ban(wording: str, text: str) -> str:
    """Quote the first prohibition in the text that no single clause of the wording fully contains."""
    kept = list(map(_denied, clauses(wording)))
    lost = (clause for clause in _bans(text) if not any(_denied(clause) <= denied for denied in kept))
    return next(map(_quoted, lost), "")


def _new_ban(wording: str, sources: str) -> str:
    """Quote the first prohibition in the wording whose terms are mostly not negated in the sources."""
    denied = _denied(sources)
    new = (one for one in _bans(wording) if 2 * len(_denied(one) & denied) < len(_denied(one)))
    return next(map(_quoted, new), "")


def _affirmed_denial(wording: str, text: str) -> str:
    """Quote the first negated clause of the text whose terms all appear in the wording without negation."""
    affirmed = _terms(wording) - _denied(wording)
    flipped = (clause for clause in clauses(text) if _denied(clause) and _denied(clause) <= affirmed)
    return next(map(_quoted, flipped), "")


def _bans(text: str) -> Iterator[str]:
    for clause in filter(_denied, clauses(text)):
        tokens = parse(clause).tokens
        if BAN.search(" ".join(tokens)) or tokens[0] in known.NEGATIONS or _is_foreign(clause):
            yield clause


def _denied(text: str) -> set[str]:
    """The terms of the words that some clause negates."""
    found: set[str] = set()
    for clause in clauses(text):
        parsed = parse(clause)
        # Outside English, two negations often do not cancel out, so treat the whole clause as negated.
        is_whole = not parsed.denied and _is_foreign(clause) and not known.NEGATIONS.isdisjoint(parsed.tokens)
        found.update(
            term for one in parsed.words if is_whole or one.key in parsed.denied for term in terms(one.text)
        )
    return found


def _terms(text: str) -> set[str]:
    return {term for word in parse(text).words for term in terms(word.text)}


def _quoted(words: str) -> str:
    return f'"{shorten(words, 60)}"'


def clauses(text: str) -> Iterator[str]:
    return filter(None, map(str.strip, _CLAUSE_END.split(text)))
