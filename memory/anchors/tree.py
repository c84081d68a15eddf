"""Lists and searches a project's files at several commits. Each version of a file is searched only once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import translate
from functools import cached_property, lru_cache

from .git import PARTIAL, FileDiff, Repository, Unreadable
from .manifests import Declared, declared_in, families_of
from .source import UNREAD, SourceFile, role_of, split_words

MOST_FILES = 100_000
_MOST_BYTES = 2_000_000_000
_SOURCES_CACHED = 4_000
_FEW_WORDS = 12

File = tuple[str, str]
"""A path and its blob."""


class Search:
    """Finds which files have each of many words, in one pass over them."""

    def __init__(self, repository: Repository, words: set[bytes]) -> None:
        self._repository, self._words = repository, words
        self._searched: set[File] = set()
        self._files_by_word: dict[bytes, set[File]] = defaultdict(set)

    def cover(self, files: Iterable[File]) -> None:
        """Search those of the files that have not been searched yet."""
        paths, size = defaultdict(list), 0
        for path, blob in set(files) - self._searched:
            self._searched.add((path, blob))
            if role_of(path) != UNREAD:
                paths[blob].append(path)
        for blob, data in self._repository.read_all(list(paths)):
            if data is None and self._repository.is_partial:
                raise Unreadable(PARTIAL)
            if (size := size + len(data or b"")) > _MOST_BYTES:
                raise Unreadable("the repository is too large: its code exceeds 2 GB")
            if data and (len(self._words) > _FEW_WORDS or any(word in data for word in self._words)):
                versions = [(path, blob) for path in paths[blob]]
                for word in self._words.intersection(split_words(data)):
                    self._files_by_word[word].update(versions)

    def files_with(self, name: str) -> set[File]:
        """The searched files that contain every word of a name."""
        first, *others = sorted(
            (self._files_by_word[word] for word in split_words(name.encode())), key=len
        ) or [set()]
        return first.intersection(*others) if others else first


class Code:
    """A cache of the paths, files and searches of a repository, shared by its trees."""

    def __init__(self, repository: Repository, tip: str) -> None:
        self.repository = repository
        files = repository.files(tip)
        if len(files) > MOST_FILES:
            raise Unreadable(f"the repository is too large: it has over {MOST_FILES:,} files")
        self.now = Tree(self, tip, files)
        self.source = lru_cache(_SOURCES_CACHED)(self._source)
        self.declared = lru_cache(None)(self._declared)
        self._searches: dict[str, Search] = {}
        self._paths: set[str] = set()
        self._last_parts: dict[str, set[str]] = defaultdict(set)
        self._children: dict[str, list[str]] = defaultdict(list)
        self.manifests: dict[str, list[str]] = defaultdict(list)
        """The manifests of each family, in any of the commits read."""
        self._index_paths(files)

    def trees(self, commits: Sequence[str]) -> Iterator["Tree"]:
        """The tree of each commit. Each is derived from the one before, so pass them in history order."""
        others = [commit for commit in commits if commit != self.now.commit]
        edits = self.repository.edits(list(zip([self.now.commit, *others], others, strict=False)))
        changed = [edit for step in edits.values() for edit in step if edit.new_blob]
        self._index_paths(edit.path for edit in changed)
        searches = set(self._searches.values())
        for search in searches:
            search.cover([*self.now.files.items(), *((edit.path, edit.new_blob) for edit in changed)])
        files = self.now.files
        for commit in commits:
            if commit == self.now.commit:
                yield self.now
            else:
                files = _edited(files, edits[commit])
                yield Tree(self, commit, files, searches)

    @cached_property
    def versions(self) -> dict[str, list[str]]:
        """`Repository.versions`. It reads the whole history, after which `ending_in` knows every path."""
        versions = self.repository.versions()
        self._index_paths(filter(str.isprintable, versions))
        return versions

    def ever_matching(self, written: str) -> list[str]:
        """Like `Tree.matching`, in all the files that the repository ever had."""
        return Tree(self, "", dict.fromkeys(self.versions, "")).matching(written)

    def ever_declared(self, family: str) -> Iterator[tuple[str, Declared]]:
        """What each version of each manifest of a family declared, with its path."""
        for path, blobs in self.versions.items():
            if family in families_of(path):
                yield from ((path, self.declared(path, blob, family) or {}) for blob in blobs)

    def expect(self, names: Iterable[str]) -> None:
        """Register names that may be searched for, so that one pass over the files finds them all."""
        new = set(names) - self._searches.keys()
        search = Search(self.repository, {word for name in new for word in split_words(name.encode())})
        self._searches |= dict.fromkeys(new, search)

    def search_for(self, name: str) -> Search:
        if name not in self._searches:
            self.expect([name])
        return self._searches[name]

    def ending_in(self, part: str) -> set[str]:
        """The files and folders named `part`, with or without an extension, in any commit read so far."""
        return self._last_parts.get(part, set())

    def children(self, folder: str) -> list[str]:
        return self._children.get(folder, [])

    def below(self, folder: str) -> Iterator[str]:
        for child in self.children(folder):
            yield from self.below(child) if child.endswith("/") else (child,)

    def _index_paths(self, paths: Iterable[str]) -> None:
        for path in paths:
            if path not in self._paths:
                for family in families_of(path):
                    self.manifests[family].append(path)
            while path and path not in self._paths:
                self._paths.add(path)
                folder, slash, part = path.removesuffix("/").rpartition("/")
                self._last_parts[part].add(path)
                self._last_parts[part.rpartition(".")[0]].add(path)
                self._children[folder + slash].append(path)
                path = folder + slash

    def _source(self, path: str, blob: str) -> SourceFile:
        data = self.repository.read(blob) if blob else b""
        if data is None and self.repository.is_partial:
            raise Unreadable(PARTIAL)
        return SourceFile(path, data or b"", is_unread=bool(blob) and not data)

    def _declared(self, path: str, blob: str, family: str) -> Declared | None:
        return declared_in(path, self.source(path, blob).data, family)


class Tree:
    """The project at one commit."""

    def __init__(
        self, code: Code, commit: str, files: dict[str, str], covered: Iterable[Search] = ()
    ) -> None:
        self.code, self.commit, self.files = code, commit, files
        self._covered = set(covered)
        self._declared: dict[str, dict[str, Declared | None]] = {}

    def only(self, paths: set[str]) -> "Tree":
        return Tree(self.code, self.commit, {path: self.files[path] for path in paths & self.files.keys()})

    def source(self, path: str) -> SourceFile:
        return self.code.source(path, self.files.get(path, ""))

    def files_with(self, name: str) -> list[str]:
        """The files that contain every word of a name, though perhaps not the name itself."""
        search = self.code.search_for(name)
        if search not in self._covered:
            search.cover(self.files.items())
            self._covered.add(search)
        return [path for path, blob in search.files_with(name) if self.files.get(path) == blob]

    def mentions(self, name: str) -> bool:
        """Whether any code or test contains the name, even in a comment."""
        return any(self.source(path).lines_with(name) for path in self.files_with(name))

    def has(self, path: str) -> bool:
        if path.endswith("/"):
            return any(file in self.files for file in self.code.below(path))
        return path in self.files

    def matching(self, written: str) -> list[str]:
        """The files and folders whose paths end with `written`, the shallowest first."""
        tail = written.strip("/")
        if "*" in tail:
            return self._globbed(tail)
        found = [
            path
            for path in self.code.ending_in(tail.rpartition("/")[2])
            if (path.endswith("/") or not written.endswith("/")) and _ends_as(path, tail) and self.has(path)
        ]
        return sorted(found, key=lambda path: (path.rstrip("/").count("/"), len(path), path))

    def declared(self, family: str) -> dict[str, Declared | None]:
        """What each manifest of a family declares, the shallowest first."""
        if family not in self._declared:
            paths = [path for path in self.code.manifests[family] if path in self.files]
            self._declared[family] = {
                path: self.code.declared(path, self.files[path], family)
                for path in sorted(paths, key=lambda path: (path.count("/"), path))
                if role_of(path) != UNREAD
            }
        return self._declared[family]

    def _globbed(self, glob: str) -> list[str]:
        """The folders that match a glob's part before the first `*` and contain a match for the rest."""
        fixed = glob[: glob.index("*")].rpartition("/")[0]
        rest = re.sub(r"\*\*/?", "*", glob[len(fixed) :].lstrip("/"))
        pattern = re.compile(f"{translate(rest)}|{translate(rest + '/*')}")
        return [
            folder
            for folder in (self.matching(fixed + "/") if fixed else ())
            if any(
                file in self.files and pattern.match(file, len(folder)) for file in self.code.below(folder)
            )
        ]


def _ends_as(path: str, tail: str) -> bool:
    """Whether a path ends with `tail`. A tail with a folder may omit the extension, as imports do."""
    whole = f"/{path.removesuffix('/')}"
    return whole.endswith(f"/{tail}") or ("/" in tail and whole.rpartition(".")[0].endswith(f"/{tail}"))


def _edited(files: dict[str, str], edits: list[FileDiff]) -> dict[str, str]:
    files = files.copy()
    for edit in edits:
        if edit.new_blob:
            files[edit.path] = edit.new_blob
        else:
            del files[edit.path]
    return files
