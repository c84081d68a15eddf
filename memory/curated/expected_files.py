"""Computes the expected content of every curated file from the entries."""

from collections.abc import Collection, Iterable

from .. import layout
from ..layout import Layer, chosen_spelling
from ..ledger.fold import State
from ..ledger.overview import overviews
from . import generated_blocks
from .document import Document
from .layout_merge import merge_layout
from .locate import EntryLocator
from .patch import new_file, patch
from .revisions import Versions


def render_files(
    state: State,
    files: Versions,
    private: frozenset[str],
    *,
    redraw: bool,
    only: Iterable[str] | None = None,
    changed: Collection[Layer] = (),
) -> dict[str, bytes | None]:
    """Return the patched files, and any new ones that entries need. `redraw` also renews generated blocks.

    Overview files are created only for `changed` layers and for overviews that a model wrote. This keeps an
    upgrade or a sync from adding files.
    """
    locator = EntryLocator(state)
    result = dict(files)
    for file in files:
        follow_rename(state, file, result)
    names = _one_spelling_each(locator, result)
    for file in sorted(names.values() if only is None else {names.get(file.lower(), file) for file in only}):
        result[file] = patch(state, locator, file, result.get(file))
        if layout.layer_of(file) in state.names.renames and _is_bare(file, result[file]):
            result[file] = None
    if redraw:
        _redraw(state, result, names, private, changed)
    return result


def follow_rename(state: State, file: str, *versions: dict[str, bytes | None]) -> None:
    """If the project was renamed, move `file` to its new path in all `versions`. Never overwrites a file."""
    moved = layout.in_layer(file, state.names.layer(layout.layer_of(file)))
    if moved == file or any(None not in (files.get(file), files.get(moved)) for files in versions):
        return
    old_title, new_title = (new_file(name).partition(b"\n")[0] for name in (file, moved))
    for files in versions:
        if (data := files.get(file)) is not None:
            files[moved] = new_title + data.removeprefix(old_title) if data.startswith(old_title) else data
            files[file] = None


def _redraw(
    state: State,
    files: dict[str, bytes | None],
    names: dict[str, str],
    private: frozenset[str],
    changed: Collection[Layer],
) -> None:
    data = files.get(layout.RECENT) or new_file(layout.RECENT)
    if (block := generated_blocks.recent_block(state, data, private)) or files.get(layout.RECENT) is not None:
        files[layout.RECENT] = generated_blocks.with_block(data, block)
    written = overviews(state)
    by_project = generated_blocks.overview_blocks(state, written)
    blocks = {layout.overview_file(project): block for project, block in by_project.items()}
    changed = {*changed, *written}
    for key in {*blocks, *filter(generated_blocks.has_block, names)} - {layout.RECENT}:
        file = names.get(key, key)
        data = generated_blocks.with_block(files.get(file) or new_file(file), blocks.get(key, ""))
        if files.get(file) is not None or layout.layer_of(file) in changed:
            files[file] = None if data == new_file(file) else data


def _one_spelling_each(locator: EntryLocator, files: dict[str, bytes | None]) -> dict[str, str]:
    """Merge the files whose names differ only in case. Returns the chosen names, keyed by lower case."""
    spellings: dict[str, list[str]] = {}
    for file in sorted(files):
        if files[file] is not None:
            spellings.setdefault(file.lower(), []).append(file)
    names = {file.lower(): chosen_spelling([file]) for file in (*files, *locator.files())}
    for key, same in spellings.items():
        names[key], joined = chosen_spelling(same), files[same[0]] or b""
        for other in same[1:]:
            joined = merge_layout(locator, names[key], None, files[other] or b"", joined)
        files |= dict.fromkeys(same) | {names[key]: joined}
    return names


def _is_bare(file: str, data: bytes | None) -> bool:
    """Whether the file contains only headings and the text of a new file's template."""
    ours = {block.raw for block in Document(new_file(file)).blocks}
    return all(block.shape == "heading" or block.raw in ours for block in Document(data or b"").blocks)
