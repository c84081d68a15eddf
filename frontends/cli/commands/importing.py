"""`import`."""

import os
from collections import Counter
from itertools import groupby
from pathlib import Path
from textwrap import indent

from ....jobs.importing import Imported, discover, import_path
from ....memory.events.event import Event
from ....memory.home import Home
from ....memory.statement import one_line
from ....memory.wording import count, shorten
from ..actions import chosen_layer
from ..output import show, warn
from ..parser import Arguments, Parser

_MOST_LISTED = 20
"""A real import lists so many skipped lines, and a dry run all."""


def import_command(parser: Parser) -> None:
    parser.add_argument(
        "path", nargs="?", metavar="PATH", help="a file or folder; without it, list what was found"
    )
    layer = parser.add_mutually_exclusive_group()
    layer.add_argument("--project", metavar="P", help="default: the project that each file is about")
    layer.add_argument("--org", action="store_true", help="import into the org layer")
    parser.add_argument("--dry-run", action="store_true", help="show the statements and record nothing")
    parser.add_argument("--all", action="store_true", help="also import the lines that look like a template")
    parser.add_argument("--encoding", default="", metavar="NAME", help="of the files that are not Unicode")
    parser.runs(
        _import,
        "dreamfold import . --dry-run",
        "dreamfold import ~/.claude",
        "dreamfold import docs/adr --project shop",
    )


def _import(home: Home, arguments: Arguments) -> None:
    if arguments.path is None:
        _list_sources(home, arguments)
        return
    project = chosen_layer(home, arguments.project) if arguments.project else None
    imported = import_path(
        home,
        arguments.path,
        project,
        org=arguments.org,
        dry_run=arguments.dry_run,
        encoding=arguments.encoding,
        everything=arguments.all,
    )
    warn(imported.warnings)
    shown = ("id", "path", "text", "why", "kind", "project", "ref")
    value = {
        "added": len(imported.added),
        "known": imported.known,
        "files": imported.files,
        "events": [
            {name: getattr(event, name) for name in shown} | event.attributes.given()
            for event in imported.added
        ],
        "lines": imported.lines,
        "skipped": [line._asdict() for line in imported.skipped],
        "passed_over": [{"path": path, "reason": reason} for path, reason in imported.passed_over],
        "dropped": [entry._asdict() for entry in imported.dropped],
        "warnings": imported.warnings,
    }
    show(arguments, value, _describe(imported, dry_run=arguments.dry_run))


def _describe(imported: Imported, *, dry_run: bool) -> str:
    lines = list(map(_statement, imported.added)) if dry_run else []
    lines += _skipped(imported, dry_run=dry_run)
    lines += (f"Not read: {_near(path)} ({reason})" for path, reason in imported.passed_over)
    lines.append(_summary(imported, dry_run=dry_run))
    if dropped := imported.dropped:
        asks = "the review would ask" if dry_run else "`dreamfold review` asks"
        lines.append(
            f"The files no longer say this; {asks} whether to forget {count(len(dropped), 'entry')}:"
        )
        lines += (f"  {shorten(entry.text, 100)} [{entry.entry}]" for entry in dropped[:_MOST_LISTED])
        lines += ["  ..."] if dropped[_MOST_LISTED:] else []
    return "\n".join(lines)


def _statement(event: Event) -> str:
    paths, steps = event.attributes.paths, event.attributes.steps
    line = f"{event.kind:<9}{event.text}{event.why and ' Why: ' + event.why}"
    line += f" (in {', '.join(paths)})" if paths else ""
    return f"{line}\n{indent(steps, ' ' * 11)}" if steps else line


def _skipped(imported: Imported, *, dry_run: bool) -> list[str]:
    skipped = imported.skipped
    if not skipped:
        return []
    lines = [f"Skipped {len(skipped):,} of {count(imported.lines, 'line')}:"]
    # Frontmatter is the least surprising, so it goes last where not all is listed.
    listed = (
        skipped if dry_run else sorted(skipped, key=lambda line: line.reason == "frontmatter")[:_MOST_LISTED]
    )
    for file, own in groupby(listed, key=lambda line: line.file):
        lines += (
            f"  {_near(file)}:{line.line}: {line.reason}: {shorten(one_line(line.text), 70)}" for line in own
        )
    if len(listed) < len(skipped):
        lines.append(f"  and {len(skipped) - len(listed):,} more, which --dry-run lists")
    return lines


def _summary(imported: Imported, *, dry_run: bool) -> str:
    files = count(len(imported.files), "file")
    known = f"; {count(imported.known, 'statement')} came in earlier" if imported.known else ""
    if not imported.added:
        return f"Nothing new in {files}{known}."
    layers = Counter(event.project or "the org" for event in imported.added)
    where = ", ".join(f"{layer} ({size})" if len(layers) > 1 else layer for layer, size in layers.items())
    summary = f"{count(len(imported.added), 'statement')} from {files} into {where}{known}."
    if dry_run:
        return f"Would import {summary}"
    return f"Imported {summary}\nBriefs and search have them now; the next dream files them."


def _near(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def _list_sources(home: Home, arguments: Arguments) -> None:
    sources = discover(home)
    lines = [f"{source.path}  ({source.label}; for {source.project or 'the org'})" for source in sources]
    advice = "Run `dreamfold import PATH` for those you want." if sources else "Found no memory files."
    show(arguments, [source._asdict() for source in sources], "\n".join([*lines, advice]))
