"""Formats an entry for an agent: its text, date, scope and doubts, followed by its id."""

from collections.abc import Callable, Container, Iterable

from ..attributes import BY_MODEL
from ..index.view import Doubt, View
from ..layout import Layer
from .reader import Reader

STALE_ADVICE = (
    "Check a stale note against the code. Still true: `dreamfold check --confirm ID`. "
    'Changed: `dreamfold remember "..." --supersedes ID`. Obsolete: `dreamfold forget ID`.'
)

_MOST_DOUBTS = 3
_MOST_GLOBS = 4
_LONGEST_TAG = 200
_DATED_BY_THEIR_START = ("decision", "thread", "debt", "event")
_RESERVED_TAGS = ("dreamfoldbrief", "dreamfoldrecall", "dreamfoldmail", "systemreminder", "hookcontext")
"""The letters of the tags that delimit our blocks and those of the runtimes."""
_OPENING_BRACKETS = "<\uff1c\ufe64\u2039\u2329\u3008\u27e8"


def entry_lines(view: View, project: Layer, *notes: str, with_cause: bool = True) -> str:
    """An entry as a list item, for a reader in `project`. Steps are indented, unlike entries.

    Without `with_cause`, a stale mark does not say what changed.
    """
    text, steps = view.text, view.attributes.steps
    if view.why:
        text += f"{'.' if text[-1:].isalnum() or text.endswith('`') else ''} Why: {view.why}"
    marks = "; ".join(filter(None, (*_notes(view, project, with_cause), *notes)))
    line = "- " + safe(f"{text} ({marks})" if marks else text) + f" [{view.id}]"
    if not steps:
        return line
    from ..statement import as_lines

    return "\n".join([line, *(f"    {step}".rstrip() for step in without_tags(as_lines(steps)).split("\n"))])


def too_long(view: View) -> str:
    """What stands for an entry that the reader must not miss, if it does not fit whole."""
    return f"- A {view.kind} that is too long to show here. Read it with `dreamfold why {view.id}`."


def with_doubts(
    view: View, lines_of: Callable[[View], str], find: Callable[[View, Doubt], View], shown: Container[str]
) -> tuple[str, list[View]]:
    """An entry's lines, then those of each entry that it may conflict with, and how to settle each doubt.

    Also returns the entries that the lines show. An entry whose id is in `shown` is referred to but not
    repeated.
    """
    lines, views = [lines_of(view)], [view]
    # Later entries come first, since one of them may be the correct one now.
    for doubt in sorted(view.doubts, key=lambda doubt: not doubt.is_later)[:_MOST_DOUBTS]:
        if doubt.id not in shown:
            views.append(find(view, doubt))
            lines.append(lines_of(views[-1]))
        lines.append(_how_to_settle(view, doubt))
    return "\n".join(lines), views


def other_side(view: View, doubt: Doubt) -> View:
    """A view of the other entry in a doubt, built only from the doubt's own fields."""
    back = doubt._replace(id=view.id, text=view.text, at=view.last_seen, is_later=not doubt.is_later)
    return View(
        doubt.id, doubt.text, "", view.kind, view.project, "active", 1, doubt.at, doubt.at, doubts=(back,)
    )


def advice_on(views: Iterable[View]) -> list[str]:
    return [STALE_ADVICE] if any(view.stale for view in views) else []


def safe(text: str) -> str:
    """The text as one line, without hidden characters or tags that could fake the bounds of a block."""
    if not (text.isprintable() and (text.isascii() or all(map(_is_plainly_visible, set(text))))):
        from ..statement import one_line

        text = one_line(text)
    return without_tags(text)


def _is_plainly_visible(letter: str) -> bool:
    """Whether a printable character is Latin or a common symbol, and so cannot be an invisible one."""
    return letter < "\u0300" or "\u2010" <= letter <= "\u2bff"


def without_tags(text: str) -> str:
    for bracket in _OPENING_BRACKETS:
        if bracket in text:
            first, *rest = text.split(bracket)
            text = first + "".join(("&lt;" if _is_reserved_tag(after) else bracket) + after for after in rest)
    return text


def _is_reserved_tag(text: str) -> bool:
    """Whether the text after a bracket is a reserved tag, and not a command such as `< system.sql`.

    Only the letters of a name count, so padding cannot hide one.
    """
    import re
    import unicodedata

    start = unicodedata.normalize("NFKD", text[:_LONGEST_TAG]).lower()
    if re.match(r"\s*[\w-]+[./]\w", start):
        return False  # A file name.
    name = re.match(r"[^\w>]*(\w*)[^>]*>", start)
    is_bare_tag = name is not None and name[1] in ("dreamfold", "system") and not start.startswith(" ")
    return is_bare_tag or re.sub("[^a-z]", "", start).startswith(_RESERVED_TAGS)


def _notes(view: View, project: Layer, with_cause: bool) -> list[str]:
    attributes = view.attributes
    day = (view.first_seen if view.kind in _DATED_BY_THEIR_START else view.last_seen)[:10]
    globs = ", ".join(attributes.paths[:_MOST_GLOBS])
    if len(attributes.paths) > _MOST_GLOBS:
        globs += " and more"
    return [
        "" if day in view.text else day,
        attributes.until and f"until {attributes.until[:10]}",
        attributes.exception_to and f"exception to org entry {attributes.exception_to}",
        view.section and f"under {view.section}",
        _layer(view, project),
        globs and f"for {globs}",
        attributes.machine and f"only on the machine {attributes.machine}",
        attributes.branch and f"from the branch {attributes.branch}",
        BY_MODEL if view.is_by_model else "",
        view.stale and view.stale_label + (f": {view.stale}" if with_cause else ""),
        "in doubt" if view.doubts else "",
    ]


def _layer(view: View, project: Layer) -> str:
    if view.proposed_in is not None:
        return "proposed for the org"
    return "" if view.project == project else view.project or "org"


def _how_to_settle(view: View, doubt: Doubt) -> str:
    earlier, later = (view.id, doubt.id) if doubt.is_later else (doubt.id, view.id)
    action = (
        "Ask the user, then `dreamfold decide" if doubt.needs_a_person else "Once you know: `dreamfold answer"
    )
    return (
        f"  {earlier} and {later} may conflict. {action} {doubt.question} update|same|distinct` "
        f"(update keeps only {later})."
    )


def visit_notice(reader: Reader) -> list[str]:
    """A line that names the project, if the reader works in another one."""
    notice = f'These are for work on the project "{reader.project}", in {reader.top}.'
    return [safe(notice)] if reader.is_visiting else []
