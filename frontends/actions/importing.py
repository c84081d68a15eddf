"""`import`: list other tools' memory files, or import them or the prompts of past sessions."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import Annotated

from ...jobs.importing import ORG, Imported, discover, import_path
from ...memory.errors import InputError
from ...memory.events.event import Event
from ...memory.home import Home
from ...memory.statement import one_line
from ...memory.wording import count, shorten
from . import Call, Cli, Result, action

_MOST_LISTED = 20
"""How many skipped lines or dropped entries are listed. A dry run lists all skipped lines."""


@action("import", ". --dry-run", "~/.claude", "docs/adr --project shop", "--history --since 2026-06-01")
def import_files(
    call: Call,
    path: Annotated[str | None, "a file or folder; if omitted, list the memory files found"] = None,
    *,
    project: Annotated[
        str,
        "default: the project that each file is about; with --history, only this project",
        Cli(exclusive=True),
    ] = "",
    org: Annotated[bool, "import into the org layer", Cli(exclusive=True)] = False,
    assign: Annotated[
        str, "the project, or org, for statements whose project is unknown", Cli("PROJECT")
    ] = "",
    dry_run: Annotated[bool, "show the statements and record nothing"] = False,
    all: Annotated[bool, "also import the lines that look like a template"] = False,
    encoding: Annotated[str, "the encoding of files that are not Unicode", Cli("NAME")] = "",
    history: Annotated[
        bool, "import the prompts that you typed in past sessions, for a model to read"
    ] = False,
    since: Annotated[str, "with --history, only prompts typed on or after this date", Cli("DATE")] = "",
) -> Result:
    if history:
        if path or org or assign or all or encoding:
            raise InputError("--history takes no path, and only the options --since, --project and --dry-run")
        from .past_prompts import import_past_prompts

        chosen = call.layer(project) if project else None
        imported_prompts = import_past_prompts(call.home, chosen, since, dry_run=dry_run)
        call.warn(imported_prompts.value["warnings"])
        return imported_prompts
    if since:
        raise InputError("--since needs --history")
    if path is None:
        return _list_sources(call.home)
    layer = call.layer(project) if project else None
    if assign not in ("", ORG):
        assign = call.layer(assign) or ""
    imported = import_path(
        call.home,
        path,
        layer,
        org=org,
        dry_run=dry_run,
        encoding=encoding,
        everything=all,
        assign=assign,
        caller=call.caller(),
    )
    call.warn(imported.warnings)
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
        "passed_over": [{"path": file, "reason": reason} for file, reason in imported.passed_over],
        "dropped": [entry._asdict() for entry in imported.dropped],
        # Leave out the text, so that a log does not become another copy of a purged statement.
        "forgotten": [{"file": one.file, "line": one.line} for one in imported.forgotten],
        "unplaced": [
            {"file": one.file, "line": one.line, "text": one.event.text} for one in imported.unplaced
        ],
        "warnings": imported.warnings,
    }
    return Result(value, _describe(imported, dry_run=dry_run))


def _describe(imported: Imported, *, dry_run: bool) -> str:
    lines = list(map(_statement, imported.added)) if dry_run else []
    lines += _skipped(imported, dry_run=dry_run)
    lines += (f"Not read: {_display_path(path)} ({reason})" for path, reason in imported.passed_over)
    lines += _left_out(imported, None if dry_run else _MOST_LISTED)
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
    # If the list is cut short, leave out skipped frontmatter first: users expect it to be skipped.
    listed = (
        skipped if dry_run else sorted(skipped, key=lambda line: line.reason == "frontmatter")[:_MOST_LISTED]
    )
    for file, own in groupby(listed, key=lambda line: line.file):
        lines += (
            f"  {_display_path(file)}:{line.line}: {line.reason}: {shorten(one_line(line.text), 70)}"
            for line in own
        )
    if len(listed) < len(skipped):
        lines.append(f"  and {len(skipped) - len(listed):,} more, which --dry-run lists")
    return lines


def _left_out(imported: Imported, most: int | None) -> Iterator[str]:
    if forgotten := imported.forgotten:
        statements = count(len(forgotten), "statement")
        yield f"Left out forgotten text in {statements}; `dreamfold remember` records it again:"
        yield from (f"  {_display_path(one.file)}:{one.line}" for one in forgotten[:most])
    if unplaced := imported.unplaced:
        yield f"The project of {count(len(unplaced), 'statement')} is unknown:"
        for one in unplaced[:most]:
            yield f"  {_display_path(one.file)}:{one.line}: {shorten(one.event.text, 70)}"


def _summary(imported: Imported, *, dry_run: bool) -> str:
    files = count(len(imported.files), "file")
    known = f"; {count(imported.known, 'statement')} already imported" if imported.known else ""
    if not imported.added:
        return f"Nothing new in {files}{known}."
    layers = Counter(event.project or "the org" for event in imported.added)
    where = ", ".join(f"{layer} ({size})" if len(layers) > 1 else layer for layer, size in layers.items())
    summary = f"{count(len(imported.added), 'statement')} from {files} into {where}{known}."
    if dry_run:
        return f"Would import {summary}"
    return f"Imported {summary}\nBriefs and search use them now; the next dream consolidates them."


def _display_path(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def _list_sources(home: Home) -> Result:
    sources = discover(home)
    lines = [f"{source.path}  ({source.label}; for {source.project or 'the org'})" for source in sources]
    advice = "Run `dreamfold import PATH` for those you want." if sources else "Found no memory files."
    return Result([source._asdict() for source in sources], "\n".join([*lines, advice]))
