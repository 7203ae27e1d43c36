"""What `[schema]` and `[[examples]]` say about single files: whose they are, and where they would lie."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from specmill.core.findings import Finding, SpecmillError
from specmill.repo.settings import (
    SETTINGS_FILE,
    ExampleSettings,
    GenerateSettings,
    ReleaseSettings,
    SchemaSettings,
    read_entries,
    read_table,
)
from specmill.repo.sources import DATA_SUFFIXES, FileSource
from specmill.repo.version import VERSION, ExampleSet, PathPattern, parse_version_name

RECORD_FILE = "releases.json"
CHANGES_FILE = "changes.json"
CHANGES_FOLDER = "changes"
BASELINE_FILE = "specmill-baseline.json"

_EXAMPLES = "examples"


class SchemaPlaces:
    """The part of a `Layout` that needs no list of versions."""

    def __init__(self, root: Path, settings: SchemaSettings) -> None:
        self._root = root
        self._settings = settings
        written = [settings.files] if isinstance(settings.files, str) else settings.files
        self.patterns = [self._pattern(text) for text in written]
        if len({pattern.has_version for pattern in self.patterns}) != 1:
            raise self._invalid(f"`files` needs a pattern, and either each has {VERSION} or none does.")
        self._ignored = [self._pattern(text) for text in settings.ignore]
        self.homes = list(dict.fromkeys(root / pattern.fixed_folder for pattern in self.patterns))
        self.refs = [root / self._pattern(text).text for text in settings.refs]

    @cached_property
    def records(self) -> Path:
        return self._root / self._pattern(read_table(self._root, "release", ReleaseSettings).records).text

    @cached_property
    def example_sets(self) -> list[ExampleSet]:
        entries = read_entries(self._root, "examples", ExampleSettings)
        return [ExampleSet(self._root, self._pattern(each.files), each.type, each.valid) for each in entries]

    def matches(self, source: FileSource) -> dict[str, list[Path]]:
        """The files that the patterns find, by the name of their version."""
        found: dict[str, dict[Path, None]] = defaultdict(dict)
        for pattern in self.patterns:
            # A fixed file name proves that a folder is a version, whatever the folder is called.
            takes_any_name = "*" not in pattern.text and f"/{VERSION}/" in f"/{pattern.text}"
            for path in pattern.find(self._root, source):
                captured = pattern.version_of(self._relative(path))
                if captured is None or self.is_ignored(path) or self._is_caught_by_mistake(path, pattern):
                    continue
                name = captured or self._settings.draft
                is_version = takes_any_name or name == self._settings.draft or parse_version_name(name)
                if is_version and source.is_file(path):
                    found[name][path] = None
        return {name: list(paths) for name, paths in found.items()}

    def is_ignored(self, path: Path) -> bool:
        """Whether `[schema] ignore` names the file, or it is one of specmill's own records."""
        name = self._relative(path)
        return self._is_record(path) or any(pattern.covers(name) for pattern in self._ignored)

    def documents(self, pattern: PathPattern, name: str, source: FileSource) -> Iterator[tuple[Path, str]]:
        """The files that a pattern of examples matches with `name` filled in, and the version each names.

        A pattern that ends in `*` takes only JSON and YAML. One that spells the suffix takes any file.
        """
        filled, any_suffix = PathPattern(pattern.filled(name)), not pattern.text.endswith("*")
        for path in filled.find(self._root, source, any_suffix=any_suffix):
            relative = self._relative(path)
            is_data = any_suffix or path.suffix.lower() in DATA_SUFFIXES
            is_match = is_data and filled.version_of(relative) is not None
            if is_match and source.is_file(path) and not self._is_record(path):
                yield path, pattern.version_of(relative) or name

    def renamed_example(self, file: Path, pattern: PathPattern, new: str) -> Path:
        """Where a file that the pattern matches lies in version `new`."""
        return self._root / pattern.renamed(unicodedata.normalize("NFC", self._relative(file)), new)

    def is_versioned(self, name: str) -> bool:
        """Whether a file or folder at the repo's root is named like a version, whatever it holds."""
        steps = (VERSION, *(pattern.text.partition("/")[0] for pattern in self.patterns))
        captured = (PathPattern(_stem(step)).version_of(_stem(name)) for step in steps)
        return any(each == self._settings.draft or parse_version_name(each or "") for each in captured)

    def ignores_tag(self, tag: str) -> bool:
        return any(pattern.version_of(tag) is not None for pattern in self._ignored)

    def own_folder(self, file: Path) -> Path | None:
        """The folder that belongs to the version of this file alone, if there is one."""
        folder = self._pattern_of(file).own_folder(self._relative(file))
        return self._root / folder if folder else None

    def examples(self, file: Path, name: str) -> Path | None:
        """The folder of the examples of the version `name`, given one of its files."""
        if self._settings.examples is not None:
            written = self._settings.examples
            return self._root / self._pattern(written).filled(name) if written else None
        folder = self.own_folder(file)
        if not folder and self.patterns[0].has_version:
            return file.parent / _EXAMPLES / name
        return (folder or file.parent) / _EXAMPLES

    def outputs(self, file: Path, name: str) -> Path:
        """The folder of the outputs of the version `name`, given one of its files."""
        if self._outputs:
            return self._root / self._outputs.filled(name)
        return self.own_folder(file) or self._root / "generated" / name

    def keyed(self, files: Sequence[Path]) -> dict[str, Path]:
        """The files of one version, each under a name that says nothing of the version."""
        return {self._key(file): file for file in files}

    def renamed(self, file: Path, old: str, new: str) -> Path | None:
        """Where a file of version `old` lies in version `new`. None unless a pattern finds it."""
        name = self._relative(file)
        pattern = next((pattern for pattern in self.patterns if pattern.version_of(name) == old), None)
        return self._root / pattern.renamed(name, new) if pattern else None

    def _is_record(self, path: Path) -> bool:
        if path.name == CHANGES_FILE:
            return path.parent.parent in (self.records, self.records / CHANGES_FOLDER)
        return path in (self.records / RECORD_FILE, self._root / BASELINE_FILE)

    def _key(self, file: Path) -> str:
        pattern, name = self._pattern_of(file), self._relative(file)
        start = pattern.own_folder(name) or (pattern.fixed_folder if len(self.homes) == 1 else "")
        marked = pattern.renamed(name, VERSION).split("/")[len(PurePosixPath(start).parts) :]
        return re.sub(r"[-_.]?[vV]?\{version\}", "", "/".join(marked))

    def _is_caught_by_mistake(self, path: Path, pattern: PathPattern) -> bool:
        """Whether a `**` has caught an example or another project's schema."""
        steps = path.relative_to(self._root / pattern.fixed_folder).parts
        return "**" in pattern.text and (_EXAMPLES in steps or any(map(path.is_relative_to, self.refs)))

    @cached_property
    def _outputs(self) -> PathPattern | None:
        written = read_table(self._root, "generate", GenerateSettings).to
        if written and self.patterns[0].has_version and VERSION not in written:
            raise self._invalid(f"`to` under [generate] needs {VERSION}, or versions would share files.")
        return self._pattern(written) if written else None

    def _pattern_of(self, file: Path) -> PathPattern:
        name = self._relative(file)
        return next(pattern for pattern in self.patterns if pattern.version_of(name) is not None)

    def _relative(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()

    def _pattern(self, text: str) -> PathPattern:
        path = PurePosixPath(text)
        if path.is_absolute() or ".." in path.parts:
            raise self._invalid(f'"{text}" leads out of the repo.')
        return PathPattern(path.as_posix())

    def _invalid(self, message: str) -> SpecmillError:
        return SpecmillError(
            Finding("settings-invalid", message, self._root / SETTINGS_FILE, fix="Correct it.")
        )


def _stem(name: str) -> str:
    """The name without a suffix of JSON or YAML. Any other dot may be part of a version's number."""
    return name.rpartition(".")[0] if name.lower().endswith(DATA_SUFFIXES) else name
