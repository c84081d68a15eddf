"""Fills in the pages' templates. Everything is escaped, so recorded text stays text."""

import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from ... import templates
from ...jobs.correct import version_of
from ...memory.wording import count, shorten
from . import prompts, times, wording
from .differences import differences

_FOLDER = Path(templates.__file__).with_name("web")
STATIC = _FOLDER / "static"

_MARKED = re.compile(r"`([^`]+)`|(?<![\w*/])\*\*(\w[^*`]*?)\*\*(?![\w*/])")


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(**values)


def prose(text: str) -> Markup:
    """A statement with its `code` and **bold** shown as such. No other markdown is interpreted."""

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
        say=wording, differences=differences, prompt_for=prompts.prompt, version_of=version_of
    )
    environment.filters.update(
        prose=prose,
        counted=count,
        shorten=shorten,
        number="{:,}".format,
        ago=times.ago,
        day=times.day,
        last_day=times.last_day,
        moment=times.moment,
    )
    return environment
