"""Applies the path patterns of the settings: which version a file belongs to, and where a new one goes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from specmill.core.findings import SpecmillError
from specmill.repo.settings import (
    ExampleSettings,
    GenerateSettings,
    ReleaseSettings,
    SchemaSettings,
    read_entries,
    read_table,
    settings_error,
)
from specmill.repo.sources import DATA_SUFFIXES, FileSource
from specmill.repo.version import VERSION, ExampleSet, PathPattern, parse_version_name

RECORD_FILE = "releases.json"
CHANGES_FILE = "changes.json"
CHANGES_FOLDER = "changes"
BASELINE_FILE = "specmill-baseline.json"

_EXAMPLES = "examples"


class SchemaPaths:
    """The base of `Layout`, with everything that needs only the patterns and no list of versions."""

    def __init__(self, root: Path, settings: SchemaSettings) -> None:
        self.root = root
        self.settings = settings
        written = [settings.files] if isinstance(settings.files, str) else settings.files
        self.patterns = [self._pattern(text) for text in written]
        if len({pattern.has_version for pattern in self.patterns}) != 1:
            raise self._invalid(f"`files` needs a pattern, and either each has {VERSION} or none does.")
        self.releases_are_tags = not self.patterns[0].has_version
        self._ignored = [self._pattern(text) for text in settings.ignore]
        self.homes = list(dict.fromkeys(root / pattern.fixed_folder for pattern in self.patterns))
        """The folders that hold the files of every version."""
        self.refs = [root / self._pattern(text).text for text in settings.refs]
        """The other files and folders that a `$ref` may lead to."""

    @cached_property
    def records(self) -> Path:
        """The folder of `releases.json`, the frozen copies and each release's list of changes."""
        return self.root / self._pattern(read_table(self.root, "release", ReleaseSettings).records).text

    @cached_property
    def example_sets(self) -> list[ExampleSet]:
        """The `[[examples]]` entries, in the order of the settings."""
        entries = read_entries(self.root, "examples", ExampleSettings)
        return [
            ExampleSet(self.root, self._pattern(entry.files), entry.type, entry.valid) for entry in entries
        ]

    def schema_files(self, source: FileSource) -> dict[str, list[Path]]:
        """Finds the files that `[schema] files` matches, and groups them by the name of their version."""
        by_version: dict[str, dict[Path, None]] = defaultdict(dict)
        for pattern in self.patterns:
            # A fixed file name proves that a folder is a version, whatever the folder is called.
            takes_any_name = "*" not in pattern.text and f"/{VERSION}/" in f"/{pattern.text}"
            for path in pattern.find(self.root, source):
                captured = pattern.version_of(self._relative(path))
                if captured is None or self.is_ignored(path) or self._is_caught_by_mistake(path, pattern):
                    continue
                name = captured or self.settings.draft
                is_version = takes_any_name or name == self.settings.draft or parse_version_name(name)
                if is_version and source.is_file(path):
                    by_version[name][path] = None
        return {name: list(paths) for name, paths in by_version.items()}

    def is_ignored(self, path: Path) -> bool:
        """Tells whether `[schema] ignore` names the file, or it is one of specmill's own records."""
        name = self._relative(path)
        return self._is_record(path) or any(pattern.covers(name) for pattern in self._ignored)

    def example_documents(
        self, pattern: PathPattern, name: str, source: FileSource
    ) -> Iterator[tuple[Path, str]]:
        """Yields each example that the pattern matches for version `name`, and the version in its path.

        A pattern that ends in `*` takes only JSON and YAML. One that spells the suffix takes any file.
        """
        filled, any_suffix = PathPattern(pattern.filled(name)), not pattern.text.endswith("*")
        for path in filled.find(self.root, source, any_suffix=any_suffix):
            relative = self._relative(path)
            is_data = any_suffix or path.suffix.lower() in DATA_SUFFIXES
            is_match = is_data and filled.version_of(relative) is not None
            if is_match and source.is_file(path) and not self._is_record(path):
                yield path, pattern.version_of(relative) or name

    def renamed_example(self, file: Path, pattern: PathPattern, new: str) -> Path:
        """Returns where a file that the pattern matches would lie in version `new`."""
        return self.root / pattern.renamed(unicodedata.normalize("NFC", self._relative(file)), new)

    def is_versioned(self, name: str) -> bool:
        """Tells whether a file or folder at the repo's root is named like a version, whatever it holds."""
        steps = (VERSION, *(pattern.text.partition("/")[0] for pattern in self.patterns))
        captured = (PathPattern(_stem(step)).version_of(_stem(name)) for step in steps)
        return any(
            version == self.settings.draft or parse_version_name(version or "") for version in captured
        )

    def ignores_tag(self, tag: str) -> bool:
        return any(pattern.version_of(tag) is not None for pattern in self._ignored)

    def version_folder(self, file: Path) -> Path | None:
        """Returns the folder that holds only the version of this file, if there is one."""
        folder = self._pattern_of(file).version_folder(self._relative(file))
        return self.root / folder if folder else None

    def examples_folder(self, file: Path, name: str) -> Path | None:
        """Returns the folder of the examples of version `name`, given one of its files."""
        if self.settings.examples is not None:
            written = self.settings.examples
            return self.root / self._pattern(written).filled(name) if written else None
        folder = self.version_folder(file)
        if not folder and not self.releases_are_tags:
            return file.parent / _EXAMPLES / name
        return (folder or file.parent) / _EXAMPLES

    def outputs_folder(self, file: Path, name: str) -> Path:
        """Returns the folder of the generated files of version `name`, given one of its files."""
        if self._outputs:
            return self.root / self._outputs.filled(name)
        return self.version_folder(file) or self.root / "generated" / name

    def keyed(self, files: Sequence[Path]) -> dict[str, Path]:
        """Keys the files of one version by their paths without the version, so that versions compare."""
        return {self._key(file): file for file in files}

    def renamed_schema(self, file: Path, old: str, new: str) -> Path | None:
        """Returns where a schema file of version `old` would lie in `new`, or None if it is not one."""
        name = self._relative(file)
        pattern = next((pattern for pattern in self.patterns if pattern.version_of(name) == old), None)
        return self.root / pattern.renamed(name, new) if pattern else None

    def _is_record(self, path: Path) -> bool:
        if path.name == CHANGES_FILE:
            return path.parent.parent in (self.records, self.records / CHANGES_FOLDER)
        return path in (self.records / RECORD_FILE, self.root / BASELINE_FILE)

    def _key(self, file: Path) -> str:
        """Returns `order.json` for both `spec/1.0/order.json` and `spec/order-v1.0.json`."""
        pattern, name = self._pattern_of(file), self._relative(file)
        start = pattern.version_folder(name) or (pattern.fixed_folder if len(self.homes) == 1 else "")
        marked = pattern.renamed(name, VERSION).split("/")[len(PurePosixPath(start).parts) :]
        return re.sub(r"[-_.]?[vV]?\{version\}", "", "/".join(marked))

    def _is_caught_by_mistake(self, path: Path, pattern: PathPattern) -> bool:
        """Tells whether a `**` has matched an example or another project's schema."""
        steps = path.relative_to(self.root / pattern.fixed_folder).parts
        return "**" in pattern.text and (_EXAMPLES in steps or any(map(path.is_relative_to, self.refs)))

    @cached_property
    def _outputs(self) -> PathPattern | None:
        written = read_table(self.root, "generate", GenerateSettings).to
        if written and self.patterns[0].has_version and VERSION not in written:
            raise self._invalid(f"`to` under [generate] needs {VERSION}, or versions would share files.")
        return self._pattern(written) if written else None

    def _pattern_of(self, file: Path) -> PathPattern:
        name = self._relative(file)
        return next(pattern for pattern in self.patterns if pattern.version_of(name) is not None)

    def _relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _pattern(self, text: str) -> PathPattern:
        path = PurePosixPath(text)
        if path.is_absolute() or ".." in path.parts:
            raise self._invalid(f'"{text}" leads out of the repo.')
        return PathPattern(path.as_posix())

    def _invalid(self, message: str) -> SpecmillError:
        return settings_error(self.root, message, "Correct it.")


def _stem(name: str) -> str:
    """Removes a JSON or YAML suffix. Any other dot may be part of a version's number."""
    return name.rpartition(".")[0] if name.lower().endswith(DATA_SUFFIXES) else name
