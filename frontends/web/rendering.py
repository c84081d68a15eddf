"""Renders the page's templates. Everything is escaped, so recorded text cannot inject HTML."""

import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from rapidfuzz.distance import Indel

from ... import templates
from ...jobs.correct import version_of
from ...memory.wording import count, shorten
from . import questions, wording
from .wording import ago, day, last_day, moment

_FOLDER = Path(templates.__file__).with_name("web")
STATIC = _FOLDER / "static"

_MARKED = re.compile(r"`([^`]+)`|(?<![\w*/])\*\*(\w[^*`]*?)\*\*(?![\w*/])")

# A word and the space after it. Each Chinese or Japanese character counts as a word.
_WORD = re.compile(r"([\u3040-\u9fff]|[^\W\u3040-\u9fff]+(?:[.'’][^\W\u3040-\u9fff]+)*|\S)(\s*)")


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(**values)


def prose(text: str) -> Markup:
    """Render `code` and **bold** in `text` as HTML. No other markdown is interpreted."""

    def marked(found: re.Match[str]) -> str:
        return f"<code>{found[1]}</code>" if found[1] else f"<strong>{found[2]}</strong>"

    return Markup(_MARKED.sub(marked, str(escape(text))))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        say=wording, differences=_differences, prompt_for=questions.question_text, version_of=version_of
    )
    environment.filters.update(
        prose=prose,
        counted=count,
        shorten=shorten,
        number="{:,}".format,
        ago=ago,
        day=day,
        last_day=last_day,
        moment=moment,
    )
    return environment


def _differences(old: str, new: str) -> tuple[Markup, Markup]:
    """Return both texts as HTML, with `<del>` around removed words and `<ins>` around added ones."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    steps = Indel.editops(*([word.casefold() for word, _ in words] for words in (before, after)))
    removed = {step.src_pos for step in steps if step.tag == "delete"}
    added = {step.dest_pos for step in steps if step.tag == "insert"}
    return _marked(before, removed, "del"), _marked(after, added, "ins")


def _marked(words: list[tuple[str, str]], changed: set[int], tag: str) -> Markup:
    parts = []
    for position, (word, space) in enumerate(words):
        opens = position in changed and position - 1 not in changed
        closes = position in changed and position + 1 not in changed
        parts += [f"<{tag}>" if opens else "", str(escape(word)), f"</{tag}>" if closes else "", space]
    return Markup("".join(parts))
