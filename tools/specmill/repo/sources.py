"""Reads a version's files from the working tree, from a git commit, or from memory.

Every source names a file by the path that it has, or would have, in the working tree.
"""

import os
import stat
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

from specmill.core.files import digest, is_blank, relative_name
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.git import Checkout, GitFailure, TreeEntry
from specmill.repo.files import TOOL_FOLDERS, ProjectFiles

MAX_BYTES = 20_000_000
"""The largest schema or example that is read."""
DATA_SUFFIXES = (".json", ".yaml", ".yml")

_MOST_LINKS = 40
_SUBMODULE_MODE = 0o160000

T = TypeVar("T")


class FileSource(ABC):
    """Answers questions about files. It logs them in `answers`, so that a cache can tell what changed."""

    commit: str = ""
    """The commit that the files come from. Empty for the working tree."""
    _can_change = True

    def __init__(self) -> None:
        self.answers: dict[str, str] = {}

    def read(self, path: Path) -> bytes | None:
        """Returns the content, cut one byte past `MAX_BYTES`, or None if the project has no such file."""
        return self._remember("read", path, self._read(path))

    def real(self, path: Path) -> Path:
        """Resolves every symbolic link in the path."""
        return self._remember("real", path, self._real(path))

    def locate(self, path: Path) -> Path | None:
        """Finds the file whether its name is stored in composed or in decomposed Unicode."""
        forms = (Path(unicodedata.normalize(form, str(path))) for form in ("NFC", "NFD"))
        return self._remember("locate", path, next(filter(self.is_file, (path, *forms)), None))

    def data_files(self, folder: Path) -> list[Path]:
        """Lists the project's JSON and YAML files at any depth below `folder`, in a fixed order."""
        paths = (path for path in self.paths_below(folder) if path.suffix.lower() in DATA_SUFFIXES)
        in_order = sorted(paths, key=lambda path: unicodedata.normalize("NFC", path.as_posix()))
        return self._remember("data_files", folder, list(filter(self.is_file, in_order)))

    def still_answers(self, answers: dict[str, str]) -> bool:
        """Tells whether the questions that an earlier run logged get the same answers now."""
        for question, answer in answers.items():
            method, _, path = question.partition(" ")
            if _digest_of(getattr(self, method)(Path(path))) != answer:
                return False
        return True

    def shown(self, path: Path) -> Path:
        """Returns the path as messages show it, such as `v1.0:schema.json`."""
        return path

    def submodule_commit(self, path: Path) -> str | None:
        """Returns the commit of a submodule at this path, if this source lacks the submodule's files."""
        return None

    @abstractmethod
    def is_file(self, path: Path) -> bool:
        """Tells whether this is a file of the project."""

    @abstractmethod
    def entries(self, folder: Path) -> dict[str, bool]:
        """Maps each name in the folder to whether it is a folder itself. A missing folder is empty."""

    @abstractmethod
    def _read(self, path: Path) -> bytes | None: ...

    def _real(self, path: Path) -> Path:
        return path

    def paths_below(self, folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
        """Yields the visible files at any depth. `above` keeps a symbolic link from leading in a circle."""
        real = self._real(folder)
        for name, is_folder in self.entries(folder).items() if real not in above else ():
            if not name.startswith(".") and name not in TOOL_FOLDERS:
                yield from self.paths_below(folder / name, (*above, real)) if is_folder else [folder / name]

    def _remember(self, method: str, path: Path, answer: T) -> T:
        """Logs a digest of the first answer that `method` gave for the path, and passes the answer on."""
        question = f"{method} {path}"
        if self._can_change and question not in self.answers:
            self.answers[question] = _digest_of(answer)
        return answer


class WorkingFiles(FileSource):
    """The files on disk. With `project`, only those that belong to it."""

    def __init__(self, project: ProjectFiles | None = None) -> None:
        super().__init__()
        self._project = project

    def is_file(self, path: Path) -> bool:
        return os.path.isfile(path) and (not self._project or self._project.belongs(path))  # noqa: PTH113

    def entries(self, folder: Path) -> dict[str, bool]:
        if not os.path.isdir(folder):  # noqa: PTH112
            return {}
        return {path.name: path.is_dir() for path in sorted(folder.iterdir())}

    def _read(self, path: Path) -> bytes | None:
        if not self.is_file(path):
            return None
        try:
            with path.open("rb") as stream:
                return stream.read(MAX_BYTES + 1)
        except OSError as error:
            message = f"Cannot read it: {error.strerror}."
            raise SpecmillError(Finding(RuleName.FILE_UNREADABLE, message, path)) from error

    def _real(self, path: Path) -> Path:
        return self._project.real(path) if self._project else Path(os.path.realpath(path))


class GivenFiles(FileSource):
    """Files that are held in memory, such as those of a planned release or unpacked frozen copies."""

    def __init__(self, files: Mapping[Path, bytes]) -> None:
        super().__init__()
        self._files = files

    def is_file(self, path: Path) -> bool:
        return path in self._files

    def entries(self, folder: Path) -> dict[str, bool]:
        below = [path.relative_to(folder).parts for path in sorted(self._files) if folder in path.parents]
        return {steps[0]: len(steps) > 1 for steps in below}

    def _read(self, path: Path) -> bytes | None:
        return self._files.get(path)


class WithVendoredFiles(FileSource):
    """A commit, plus the working tree's copies of other projects' schemas, which an old tag may lack."""

    def __init__(self, committed: FileSource, working: FileSource, vendored: Sequence[Path]) -> None:
        super().__init__()
        self.commit = committed.commit
        self._committed, self._working, self._vendored = committed, working, vendored

    def shown(self, path: Path) -> Path:
        return self._source_of(path).shown(path)

    def is_file(self, path: Path) -> bool:
        return self._source_of(path).is_file(path)

    def entries(self, folder: Path) -> dict[str, bool]:
        return self._source_of(folder).entries(folder) | self._committed.entries(folder)

    def _read(self, path: Path) -> bytes | None:
        return self._source_of(path).read(path)

    def _real(self, path: Path) -> Path:
        return self._source_of(path).real(path)

    def _source_of(self, path: Path) -> FileSource:
        is_vendored = any(map(path.is_relative_to, self._vendored))
        return self._working if is_vendored and not self._committed.is_file(path) else self._committed


class CommittedFiles(FileSource):
    """The files of one commit, which messages call `ref`."""

    _can_change = False

    def __init__(self, checkout: Checkout, commit: str, ref: str) -> None:
        super().__init__()
        self.commit = commit
        self._checkout = checkout
        self._ref = ref
        self._top = TreeEntry(stat.S_IFDIR, f"{commit}^{{tree}}")
        self._tree_entries = cache(checkout.tree_entries)

    def shown(self, path: Path) -> Path:
        return Path(f"{self._ref}:{relative_name(path, self._checkout.root)}")

    def submodule_commit(self, path: Path) -> str | None:
        entry = self._follow(path)[1]
        return entry.object_id if entry and entry.mode == _SUBMODULE_MODE else None

    def is_file(self, path: Path) -> bool:
        entry = self._follow(path)[1]
        return entry is not None and stat.S_ISREG(entry.mode)

    def entries(self, folder: Path) -> dict[str, bool]:
        names = self._children(self._follow(folder)[1])
        followed = {name: self._follow(folder / name)[1] for name in names}
        return {name: entry is not None and stat.S_ISDIR(entry.mode) for name, entry in followed.items()}

    def _read(self, path: Path) -> bytes | None:
        entry = self._follow(path)[1]
        return self._content(entry)[: MAX_BYTES + 1] if entry and self.is_file(path) else None

    def _real(self, path: Path) -> Path:
        return self._follow(path)[0]

    def _follow(self, path: Path, links: int = 0) -> tuple[Path, TreeEntry | None]:
        """Resolves the commit's symbolic links in the path. Returns the real path, and the entry there."""
        if not path.is_relative_to(self._checkout.root) or links > _MOST_LINKS:
            return path, None
        steps = path.relative_to(self._checkout.root).parts
        entry: TreeEntry | None = self._top
        for index, step in enumerate(steps):
            entry = self._children(entry).get(step)
            if entry and stat.S_ISLNK(entry.mode):
                target = os.fsdecode(self._content(entry))
                onward = self._checkout.root.joinpath(*steps[:index], target, *steps[index + 1 :])
                return self._follow(Path(os.path.normpath(onward)), links + 1)
        return path, entry

    def _children(self, folder: TreeEntry | None) -> dict[str, TreeEntry]:
        if not folder or not stat.S_ISDIR(folder.mode):
            return {}
        return self._present(self._tree_entries(folder.object_id), folder)

    def _content(self, entry: TreeEntry) -> bytes:
        return self._present(self._checkout.read_by_id(entry.object_id), entry)

    def _present(self, content: T | None, entry: TreeEntry) -> T:
        """Raises where git has lost an object that the commit lists, so that it cannot pass for empty."""
        if content is None:
            raise GitFailure(
                "cat-file", f"The object {entry.object_id} of {self._ref} is missing or damaged."
            )
        return content


def are_blank(paths: Iterable[Path], source: FileSource) -> bool:
    """Tells whether the files hold nothing but white space."""
    return all(is_blank(source.read(path) or b"") for path in paths)


def _digest_of(answer: object) -> str:
    return digest(answer if isinstance(answer, bytes) else ascii([answer]))
