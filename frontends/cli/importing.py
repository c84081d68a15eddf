"""`import`."""

from collections import Counter

from ...jobs.importing import Imported, discover, import_path
from ...memory.home import Home
from ...memory.wording import count
from .options import chosen_layer
from .output import show, warn
from .parser import Arguments, Parser


def import_command(parser: Parser) -> None:
    parser.add_argument(
        "path", nargs="?", metavar="PATH", help="a file or folder; without it, list what was found"
    )
    layer = parser.add_mutually_exclusive_group()
    layer.add_argument("--project", metavar="P", help="default: the project that each file is about")
    layer.add_argument("--org", action="store_true", help="import into the org layer")
    parser.add_argument("--dry-run", action="store_true", help="show the statements and record nothing")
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
    imported = import_path(home, arguments.path, project, org=arguments.org, dry_run=arguments.dry_run)
    warn(imported.warnings)
    shown = ("id", "path", "text", "why", "kind", "project", "ref")
    value = {
        "added": len(imported.added),
        "known": imported.known,
        "files": imported.files,
        "events": [{name: getattr(event, name) for name in shown} for event in imported.added],
        "warnings": imported.warnings,
    }
    show(arguments, value, _describe(imported, dry_run=arguments.dry_run))


def _describe(imported: Imported, *, dry_run: bool) -> str:
    files = count(len(imported.files), "file")
    known = f"; {count(imported.known, 'statement')} came in earlier" if imported.known else ""
    if not imported.added:
        return f"Nothing new in {files}{known}."
    layers = Counter(event.project or "the org" for event in imported.added)
    where = ", ".join(f"{layer} ({size})" if len(layers) > 1 else layer for layer, size in layers.items())
    summary = f"{count(len(imported.added), 'statement')} from {files} into {where}{known}."
    if not dry_run:
        return f"Imported {summary}\nBriefs and search have them now; the next dream folds them in."
    lines = [f"{event.kind:<9}{event.text}{event.why and ' Why: ' + event.why}" for event in imported.added]
    return "\n".join([*lines, f"Would import {summary}"])


def _list_sources(home: Home, arguments: Arguments) -> None:
    sources = discover(home)
    lines = [f"{source.path}  ({source.label}; for {source.project or 'the org'})" for source in sources]
    advice = "Run `dreamfold import PATH` for those you want." if sources else "Found no memory files."
    show(arguments, [source._asdict() for source in sources], "\n".join([*lines, advice]))
