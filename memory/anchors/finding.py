"""Which of a statement's claims are really so at a commit. Those are its anchors."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from .anchor import (
    COUNT,
    DEPENDENCY,
    EXACT,
    MANAGER,
    PARAMETER,
    PATH,
    PLACED,
    SCRIPT,
    SETTING,
    SYMBOL,
    Anchor,
)
from .claims import Claims, Value
from .manifests import DEPENDENCIES, RUNNERS, is_version, lock_files, package_key
from .names import Name, is_shaped
from .signatures import takes
from .source import CODE, Presence, role_of
from .tree import Tree

_MOST_TRIED = 40
"""A name that is in more files than this is looked for in the likeliest ones only."""
_DEFINED = Presence.DEFINED.name.lower()
_PLACEHOLDER = re.compile(r"<[^>]*>|\{[^}]*\}")
_MEMBER = re.compile(r"::|[.:#]")
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_SUBWORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_EXAMPLE = re.compile(
    r"^(?:examples?|samples)/|[.-](?:example|sample)(?:\.\w+)?$|\.template$|^docs?/", re.IGNORECASE
)
_SETTINGS_FILE = re.compile(r"conf|setting|constant|default|\.env|compose", re.IGNORECASE)
_SYSTEM_PATH = re.compile(r"/(?:usr|bin|etc|tmp|var|opt|dev|home|Users|Library|Applications)\b")
_UNIT = re.compile(r"(?:(?:milli)?second|minute|hour|day|week|month|time|line|byte|space|character)s")
_DIGIT = re.compile(r"\d")
_FILE_IN_FOLDER = re.compile(r"@?(?:\.?\w[\w.-]*/)+[\w.-]+\.[a-z]\w*")
_KEY = re.compile(r"[\w-]+")
_HELPER = re.compile(r"^\.\w+/|^(?:scripts|hack)/|(?:^|/)\w+$")
_FILLER = {
    "default",
    "max",
    "min",
    "num",
    "count",
    "limit",
    "size",
    "second",
    "sec",
    "ms",
    "minute",
    "in",
    "per",
}


def searched_for(claims: Claims) -> Iterator[str]:
    """Every name that `anchors_at` may look for."""
    for name in claims.names:
        yield from (name.text, *_MEMBER.split(name.text))
    yield from (value.text for value in claims.values if _is_telling(value))


def anchors_at(tree: Tree, claims: Claims, known: Sequence[Anchor], folder: str = "") -> list[Anchor]:
    """The known anchors, and those that a commit adds to them.

    The first reading of a name stands, so one that has sunk into a test is not anchored anew. `folder` is
    where the statement's own file lies: its relative paths start there.
    """
    anchors = {anchor.key: anchor for anchor in known}

    def add(found: Iterable[Anchor | None]) -> None:
        for anchor in filter(None, found):
            anchors.setdefault(anchor.key, anchor)

    def of_kind(kind: str) -> list[Anchor]:
        return [anchor for anchor in anchors.values() if anchor.kind == kind]

    def open_names() -> list[Name]:
        taken = {anchor.name.rpartition(" ")[2] for anchor in anchors.values()}
        return [name for name in claims.names if name.text not in taken]

    add(_scripts(tree, claims))
    add(_dependencies(tree, claims))
    add(_managers(tree, claims, folder))
    add(_path(tree, name, folder) for name in open_names())
    files = [anchor.file for anchor in of_kind(PATH)]
    near = [*files, folder] if folder else files
    for symbol in (anchor for name in open_names() for anchor in _symbols(tree, name, near)):
        is_defined = symbol.detail == _DEFINED
        if symbol.key not in anchors and (is_defined or symbol.name not in claims.banned):
            add([symbol])
            if is_defined and symbol.file in files and is_shaped(symbol.name):
                add([symbol._replace(kind=PLACED, detail="")])
    add(_parameters(tree, claims, of_kind(SYMBOL)))
    valued = {anchor.detail for anchor in of_kind(SETTING)}
    # The project's own files and functions are anchors already, and are not looked for as values too.
    valued |= {anchor.name for anchor in anchors.values() if anchor.kind == PATH or anchor.detail == _DEFINED}
    for value in claims.values:
        if value.text not in valued:
            add(_setting(tree, value, of_kind(SYMBOL), near))
    add(_counts(tree, claims, files) if tree.is_whole else ())
    return list(anchors.values())


def likeliest_first(paths: list[str], near: list[str]) -> list[str]:
    if len(paths) < 2:
        return paths
    starts = tuple(near)
    return sorted(
        paths,
        key=lambda path: (
            path not in near,
            role_of(path) != CODE,
            not path.startswith(starts),
            is_example(path),
            path.startswith((".", "scripts/")),
            path,
        ),
    )


@cache
def is_example(path: str) -> bool:
    return bool(_EXAMPLE.search(path))


def as_path(written: str) -> str:
    """A path as the tree is asked for it: placeholders are globs, and a dotted module is a path."""
    path = _PLACEHOLDER.sub("*", written).removeprefix("@/").removeprefix("@")
    return re.sub(r"^(?:\.\.?/)+", "", path)


def is_outside_path(name: str) -> bool:
    """Whether a name that is not in the tree is a file that is built, made at run time or imported."""
    return bool(_FILE_IN_FOLDER.fullmatch(name))


def _path(tree: Tree, name: Name, folder: str) -> Anchor | None:
    if not (name.may_be_path or name.is_dashed) or name.text.startswith(("~", "/")):
        return None
    path = as_path(name.text)
    matches = tree.matching(path)
    if not matches and "/" not in path and path.count(".") > 1:
        if name.is_called:
            return _path(tree, Name(name.text.rpartition(".")[0], name.is_marked), folder)
        matches = tree.matching(path := path.replace(".", "/"))
    # In a sentence, "client/server" and "and/or" are words.
    if not matches or not (
        name.is_marked or "." in path or path.endswith("/") or matches[0].startswith(path)
    ):
        return None
    # A memory file moves with its package, and its paths then start at the package's new place.
    for match in (
        tree.code.now.matching(path) if folder and "/" in path.rstrip("/") and "*" not in path else ()
    ):
        if folder.startswith(match.rpartition(path.rstrip("/"))[0]) and not tree.has(match):
            return Anchor(PATH, name.text, match)
    local = posixpath.normpath(folder + name.text.removeprefix("@"))
    if "/" in name.text.rstrip("/"):
        for whole in (local, path.rstrip("/")):
            if exact := next((match for match in matches if match.rstrip("/") == whole), None):
                return Anchor(PATH, name.text, exact, EXACT)
    # A bare name that only a test's data has is that of a file which the program makes or reads.
    if all(re.search(r"(?:^|/)(?:fixtures?|testdata)/.", match) for match in matches):
        return None
    return Anchor(PATH, name.text, next((match for match in matches if match.startswith(folder)), matches[0]))


def _scripts(tree: Tree, claims: Claims) -> Iterator[Anchor]:
    for runner, script in claims.scripts:
        manifests = tree.declared(RUNNERS[runner]).items()
        if path := next((path for path, declared in manifests if script in (declared or ())), None):
            yield Anchor(SCRIPT, f"{runner} {script}", path, RUNNERS[runner])


def _dependencies(tree: Tree, claims: Claims) -> Iterator[Anchor]:
    manifests = [
        (path, declared)
        for path, declared in tree.declared(DEPENDENCIES).items()
        if declared and role_of(path) == CODE
    ]
    for name, version in claims.packages if manifests else ():
        key = package_key(name)
        for path, declared in manifests:
            if key in declared and (not version or is_version(version, declared[key])):
                yield Anchor(DEPENDENCY, name, path, version)
                break


def _managers(tree: Tree, claims: Claims, folder: str) -> Iterator[Anchor]:
    for manager in claims.managers:
        own = [file for file, writer in lock_files(manager).items() if writer == manager]
        paths = (place + file for place in (folder, "") for file in own)
        if path := next(filter(tree.has, paths), None):
            yield Anchor(MANAGER, manager, path)


def _counts(tree: Tree, claims: Claims, paths: list[str]) -> Iterator[Anchor]:
    """A number counts a folder that the statement names, or the only one that is called as the things are."""
    named = [path for path in paths if path.endswith("/")]
    for number, things in claims.counts:
        called = tree.matching(f"{things}/")
        for folder in named or (called if len(called) == 1 else ()):
            if not _UNIT.fullmatch(things) and int(number) in tree.counts(folder):
                yield Anchor(COUNT, things, folder, number)


def _symbols(tree: Tree, name: Name, near: list[str]) -> Iterator[Anchor]:
    text = name.text
    if re.search(r"[*<{~]", text) or _SYSTEM_PATH.match(text):
        return
    parts = _MEMBER.split(text)
    if "/" in text or not all(map(_IDENTIFIER.fullmatch, parts)):
        is_literal = name.is_alone or (name.is_marked and "/" in text)
        if text.startswith("--"):
            yield from _symbol(tree, text, near, Presence.USED, as_string=True)
        elif is_outside_path(text) or (is_literal and not re.search(r"\.\w+$|/$", text)):
            yield from _symbol(tree, text, near, Presence.USED)
        elif name.is_dashed and "." not in text:
            # Within a command, it is a program or subcommand if the code declares it as a string or key.
            yield from _symbol(tree, text, near, Presence.USED, as_string=True)
        return
    for position, part in enumerate(parts, 1):
        if is_shaped(part):
            # Outside a code span, "GitHub" and "macOS" are words unless the project defines them.
            is_plainly_code = name.is_marked or name.is_called or "_" in part
            yield from _symbol(tree, part, near, Presence.TESTED if is_plainly_code else Presence.DEFINED)
        elif len(part) > 2 and name.is_called and position == len(parts):
            yield from _symbol(tree, part, near, Presence.DEFINED)
        elif len(part) > 2 and name.is_alone and len(parts) == 1:
            yield from _symbol(tree, part, near, Presence.USED, as_string=True)


def _symbol(
    tree: Tree, name: str, near: list[str], least: Presence, *, as_string: bool = False
) -> Iterator[Anchor]:
    """The name where it stands most firmly. With `as_string`, a use counts only as a string or key."""
    sources = [tree.source(path) for path in likeliest_first(tree.holding(name), near)[:_MOST_TRIED]]
    if name.isalpha():
        # The words in helper scripts and workflows are mostly those of the programs that they call.
        sources = [
            one
            for one in sources
            if not _HELPER.search(one.path) or (one.defines(name) and not name.isupper())
        ]
    for source in sources:
        if source.defines(name):
            yield Anchor(SYMBOL, name, source.path, _DEFINED)
            return
    for wanted in (Presence.USED, Presence.QUOTED, Presence.TESTED):
        for source in sources if wanted >= least else ():
            if source.standing(name) == wanted and (not as_string or source.has_string(name)):
                yield Anchor(SYMBOL, name, source.path, wanted.name.lower())
                return


def _parameters(tree: Tree, claims: Claims, symbols: list[Anchor]) -> Iterator[Anchor]:
    """Of several functions of one name, the statement means the one that takes most of what it lists."""
    for function in (symbol.name for symbol in symbols if symbol.detail == _DEFINED):
        listed = [parameter for called, parameter in claims.parameters if called == function]
        paths = likeliest_first(tree.holding(function), [])[:_MOST_TRIED] if listed else []
        taken = (
            [
                Anchor(PARAMETER, one, path, function)
                for one in listed
                if takes(tree.source(path), function, one)
            ]
            for path in paths
        )
        yield from max(taken, key=len, default=[])


def _setting(tree: Tree, value: Value, symbols: list[Anchor], near: list[str]) -> Iterator[Anchor]:
    """The setting that has this value: one that the statement names, or else one that its words describe."""
    around = _KEY.findall(" ".join(value.near))
    for symbol in symbols:
        if symbol.name in around and symbol.name != value.text:
            paths = [path for path in tree.holding(symbol.name) if role_of(path) == CODE]
            for path in likeliest_first(paths, [symbol.file, *near])[:_MOST_TRIED]:
                if value.text in tree.source(path).values(symbol.name):
                    yield Anchor(SETTING, symbol.name, path, value.text)
                    return
    # A variable's default is often a constant beside it, with a name made of the same words.
    beside = [symbol.file for symbol in symbols if symbol.name in around]
    paths = [path for path in (*near, *beside) if path in tree.files and role_of(path) == CODE]
    if _is_telling(value):
        holders = [path for path in tree.holding(value.text) if role_of(path) == CODE]
        if len(holders) > _MOST_TRIED:
            holders = list(filter(_SETTINGS_FILE.search, holders))
        paths += likeliest_first(holders, near)[:_MOST_TRIED]
    # A number or an address is seldom there by chance. Another value must follow the words for its setting.
    is_rare = value.text[0].isdigit() or "/" in value.text
    words = _subwords(" ".join(value.near if is_rare else value.just_before))
    for source in map(tree.source, paths):
        for key in sorted(source.keys_near(value.text) - {"localhost"}):
            own = _subwords(key)
            if len(key) > 2 and own - _FILLER and own - _FILLER <= words and value.text in source.values(key):
                yield Anchor(SETTING, key, source.path, value.text)
                return


def _is_telling(value: Value) -> bool:
    """Whether a value is worth a search of every file."""
    return bool(_DIGIT.search(value.text))


@cache
def _subwords(text: str) -> set[str]:
    return {
        re.sub(r"(?:ies|y|s)$", "", word.lower()) if len(word) > 3 else word.lower()
        for word in _SUBWORD.findall(text)
    }
