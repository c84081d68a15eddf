"""Renders the page's templates. Everything is escaped, so recorded text cannot inject HTML."""

import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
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


def steps(text: str) -> Markup:
    """Render a procedure: its fenced blocks as code, and its other lines as they were written."""
    lines, parts, done = text.split("\n"), [], 0

    def add_lines(end: int) -> None:
        if between := "\n".join(lines[done:end]).strip("\n"):
            parts.append(Markup("<p>{}</p>").format(prose(between)))

    for token in MarkdownIt().parse(text):
        if token.type == "fence" and token.map:
            add_lines(token.map[0])
            # A list item may start with its fence. Keep the item's number.
            parts.append(escape(lines[token.map[0]].partition(token.markup)[0].strip()))
            parts.append(Markup("<pre>{}</pre>").format(token.content.rstrip("\n")))
            done = token.map[1]
    add_lines(len(lines))
    return Markup('<div class="procedure" dir="auto">{}</div>').format(Markup().join(parts))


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
        steps=steps,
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
    """Return both texts as HTML, with `<del>` around removed words and `<ins>` around added ones.

    Nothing is marked if they share less than a third of the shorter text: it would be hard to read.
    """
    before, after = _WORD.findall(old), _WORD.findall(new)
    steps = Indel.editops(*([word.casefold() for word, _ in words] for words in (before, after)))
    removed = {step.src_pos for step in steps if step.tag == "delete"}
    added = {step.dest_pos for step in steps if step.tag == "insert"}
    if 3 * (len(before) - len(removed)) < min(len(before), len(after)):
        removed = added = set()
    return _marked(before, removed, "del"), _marked(after, added, "ins")


def _marked(words: list[tuple[str, str]], changed: set[int], tag: str) -> Markup:
    parts = []
    for position, (word, space) in enumerate(words):
        opens = position in changed and position - 1 not in changed
        closes = position in changed and position + 1 not in changed
        parts += [f"<{tag}>" if opens else "", str(escape(word)), f"</{tag}>" if closes else "", space]
    return Markup("".join(parts))
