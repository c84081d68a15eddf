"""The map of a memory: a few words and globs that tell an agent what there is to ask for."""

from collections import Counter
from collections.abc import Sequence

from .small_talk import names_a_subject
from .view import View

MOST_TOPICS = 14
_MOST_GLOBS = 5
_MOST_READ = 400
_EDGES = "`*_()[]{}<>\"'.,:;!?"
# A word in more of the entries than this tells none of them apart.
_MOST_SHARE = 0.3
_LABEL_WEIGHT = 3


def topics_of(views: Sequence[View]) -> list[str]:
    """Words that between them cover many of the entries. Cues and headings count most: someone chose them."""
    sample = views[:: len(views) // _MOST_READ + 1]
    holders: dict[str, dict[int, int]] = {}
    for position, view in enumerate(sample):
        for word, weight in _candidates(view).items():
            holders.setdefault(word, {})[position] = weight
    most = max(3, _MOST_SHARE * len(sample))
    frequent = sorted(
        (word for word in holders if 1 < len(holders[word]) <= most), key=lambda word: -len(holders[word])
    )
    left, topics = frequent[: 10 * MOST_TOPICS], list[str]()
    covered: Counter[int] = Counter()
    while left and len(topics) < MOST_TOPICS:
        best = max(
            left, key=lambda word: sum(weight / 4 ** covered[at] for at, weight in holders[word].items())
        )
        topics.append(best)
        covered.update(holders[best].keys())
        left = [word for word in left if word[:5] != best[:5] and word.rstrip("s") != best.rstrip("s")]
    return topics


def globs_of(views: Sequence[View]) -> list[str]:
    counts = Counter(glob for view in views for glob in view.attributes.paths)
    return [glob for glob, _ in counts.most_common(_MOST_GLOBS)]


def _candidates(view: View) -> dict[str, int]:
    label, colon, _ = view.text[:120].partition(": ")
    chosen = " ".join((view.section, label if colon else "", *view.attributes.cues))
    return dict.fromkeys(_words(view.text[:300]), 1) | dict.fromkeys(_words(chosen), _LABEL_WEIGHT)


def _words(text: str) -> list[str]:
    words = (word.strip(_EDGES) for word in text.lower().split())
    return [
        word
        for word in words
        if 2 < len(word) < 25 and word.replace("-", "").isalpha() and names_a_subject(word)
    ]
