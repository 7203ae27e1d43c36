"""Where the versions lie. Nothing else knows whether one is a folder, part of a file's name or a git tag."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout
from specmill.repo.files import ProjectFiles
from specmill.repo.patterns import VERSION, PathPattern
from specmill.repo.settings.generate import GenerateSettings
from specmill.repo.settings.release import ReleaseSettings
from specmill.repo.settings.schema import DRAFT, SchemaSettings
from specmill.repo.settings.tables import SETTINGS_FILE, read_table
from specmill.repo.sources import CommittedFiles, FileSource, WithVendoredFiles, WorkingFiles
from specmill.repo.version import Version, VersionState
from specmill.repo.version_names import parse_version_name, without_v

RECORD_FILE = "releases.json"
CHANGES_FILE = "changes.json"
CHANGES_FOLDER = "changes"
BASELINE_FILE = "specmill-baseline.json"

_TAG_FORMAT = "--format=%(refname:strip=2) %(objecttype) %(objectname) %(*objecttype) %(*objectname)"


class Layout:
    """The versions of the repo at `root`, as `[schema]` describes them."""

    def __init__(
        self,
        root: Path,
        checkout: Checkout | None,
        project: ProjectFiles,
        settings: SchemaSettings | None = None,
    ) -> None:
        self.root = root
        self.settings = settings or read_table(root, "schema", SchemaSettings)
        self._checkout = checkout
        self._project = project
        written = self.settings.files
        self._patterns = [
            self._pattern(text) for text in ([written] if isinstance(written, str) else written)
        ]
        self._ignored = [self._pattern(text) for text in self.settings.ignore]
        if len({pattern.has_version for pattern in self._patterns}) != 1:
            raise self._invalid(f"`files` needs a pattern, and either each has {VERSION} or none does.")
        self.releases_are_tags = not self._patterns[0].has_version
        self.homes = list(dict.fromkeys(root / pattern.fixed_folder for pattern in self._patterns))
        """The folders that hold the files of every version."""
        self.refs = [root / self._pattern(text).text for text in self.settings.refs]

    @cached_property
    def records(self) -> Path:
        """The folder of `releases.json`, the frozen copies and each release's list of changes."""
        return self.root / self._pattern(read_table(self.root, "release", ReleaseSettings).records).text

    @cached_property
    def versions(self) -> list[Version]:
        """Oldest first, and the draft last. A shallow clone may lack tags: see `require_history`."""
        return [*self._published, *filter(None, [self.draft])]

    @cached_property
    def draft(self) -> Version | None:
        files = self._on_disk.get(self.settings.draft)
        return self._version(self.settings.draft, "draft", files, self.working_files()) if files else None

    @property
    def releases(self) -> list[Version]:
        """The versions that are neither the draft nor a pre-release, oldest first."""
        self.require_history()
        return [version for version in self._published if version.is_release]

    @property
    def latest(self) -> Version | None:
        return next(reversed(self.releases), None)

    def find(self, name: str) -> Version | None:
        """The version of that name, with or without a leading `v`. `draft` always names the draft."""
        if name in (DRAFT, self.settings.draft):
            return self.draft
        exact = (version for version in self._published if name in (version.name, version.tag))
        alike = (version for version in self._published if without_v(version.name) == without_v(name))
        return next(exact, None) or next(alike, None)

    def require(self, name: str) -> Version:
        """Like `find`, but raises an error that lists the versions."""
        version = self.find(name)
        if version:
            return version
        self.require_history()
        known = ", ".join(version.name for version in self.versions)
        fix = f"The versions are: {known}." if known else "Start one with `specmill init`."
        raise SpecmillError(Finding("version-unknown", f"There is no {self.place_of(name)}.", fix=fix))

    def require_history(self) -> None:
        """Raises where releases are tags and the clone is shallow, since some may be missing."""
        if self.releases_are_tags and self._checkout and self._checkout.is_shallow:
            message = "The releases are git tags, and this clone is shallow, so it may lack some."
            fix = "Run `git fetch --unshallow --tags`. In GitHub Actions, give checkout `fetch-depth: 0`."
            raise SpecmillError(Finding("history-shallow", message, fix=fix))

    def place_of(self, name: str) -> str:
        """Where a version of this name would be, in words: `schema/1.0/schema.json` or `tag v1.0`."""
        name = self.settings.draft if name == DRAFT else name
        if self.releases_are_tags and name != self.settings.draft:
            return f"tag {self.tag_for(name)} that holds {self._patterns[0].text}"
        return self._patterns[0].filled(name)

    def tag_for(self, name: str) -> str:
        """The tag that `[schema] tags` spells for a version."""
        return self.settings.tags.replace(VERSION, without_v(name))

    def planned(self, name: str, like: Version, source: FileSource) -> Version:
        """The version that copying `like` under a new name would make, read from `source`."""
        files = [self.renamed(path, like, name) for path in like.files.values()]
        return self._version(name, "latest", files, source)

    def renamed(self, path: Path, version: Version, name: str) -> Path:
        """Where a file or example of `version` lies in a version called `name`. A shared file stays."""
        relative = self._relative(path)
        for pattern in self._patterns:
            if pattern.version_of(relative) == version.name:
                return self.root / pattern.renamed(relative, name)
        for old, new in zip(self._own_folders(version), self._own_folders(version, name), strict=True):
            if path.is_relative_to(old):
                return new / path.relative_to(old)
        return path

    def draft_at(self, ref: str) -> Version | None:
        """The draft as of a git ref, such as a release candidate's tag."""
        commit = self._checkout.resolve(f"{ref}^{{commit}}") if self._checkout else None
        if not (self._checkout and commit):
            return None
        source = self._committed(commit, ref)
        files = self._matches(source).get(self.settings.draft)
        return self._version(ref, "prerelease", files, source, ref) if files else None

    def is_ignored(self, path: Path) -> bool:
        """Whether `[schema] ignore` names the file, or it is one of specmill's own records."""
        is_record = path in (self.records / RECORD_FILE, self.root / BASELINE_FILE)
        is_change_list = path.name == CHANGES_FILE and path.parent.parent in (self.records, *self.homes)
        is_change_list |= path.is_relative_to(self.records / CHANGES_FOLDER)
        name = self._relative(path)
        return is_record or is_change_list or any(pattern.covers(name) for pattern in self._ignored)

    def ignored_by_git(self) -> list[Path]:
        """The files that would be a version's if git did not ignore them."""
        everything = (path for files in self._matches(WorkingFiles()).values() for path in files)
        return [path for path in everything if not self._project.belongs(path)]

    def unclaimed(self) -> list[Path]:
        """The JSON and YAML files among the versions that are no version's files or examples."""
        source = self.working_files()
        on_disk = [version for version in self.versions if not version.tag]
        # At the repo's root, versions lie among files that have nothing to do with them.
        places = [*self.homes, *(version.folder for version in on_disk if version.folder)]
        claimed = {path for version in on_disk for path in version.files.values()}
        aside = [*self.refs, *(version.examples for version in on_disk if version.examples)]
        found = {path for place in places if place != self.root for path in source.data_files(place)}
        return sorted(
            path
            for path in found - claimed
            if not (self.is_ignored(path) or any(map(path.is_relative_to, aside)))
        )

    def working_files(self) -> FileSource:
        """The project's files as they are on disk."""
        return WorkingFiles(self._project)

    def _committed(self, commit: str, ref: str) -> FileSource:
        assert self._checkout
        source = CommittedFiles(self._checkout, commit, ref)
        return WithVendoredFiles(source, self.working_files(), self.refs) if self.refs else source

    @cached_property
    def _on_disk(self) -> dict[str, list[Path]]:
        return self._matches(self.working_files())

    def _matches(self, source: FileSource) -> dict[str, list[Path]]:
        """The files that the patterns find, by the name of their version."""
        found: dict[str, list[Path]] = defaultdict(list)
        for pattern in self._patterns:
            for path in pattern.find(self.root, source):
                captured = pattern.version_of(self._relative(path))
                if captured is None or self.is_ignored(path) or not source.is_file(path):
                    continue
                name = captured or self.settings.draft
                # A fixed file name proves that a folder is a version, whatever the folder is called.
                is_proven = "*" not in pattern.text and f"/{VERSION}/" in f"/{pattern.text}"
                is_version = is_proven or name == self.settings.draft or parse_version_name(name)
                if is_version and path not in found[name] and not self._is_aside(path, pattern):
                    found[name].append(path)
        return found

    def _is_aside(self, path: Path, pattern: PathPattern) -> bool:
        """Whether a wide pattern has caught an example or another project's schema."""
        steps = path.relative_to(self.root / pattern.fixed_folder).parts
        return "**" in pattern.text and ("examples" in steps or any(map(path.is_relative_to, self.refs)))

    @cached_property
    def _published(self) -> list[Version]:
        found: dict[str, tuple[list[Path], FileSource, str | None]] = dict(self._tagged())
        if not self.releases_are_tags:
            found = {name: (files, self.working_files(), None) for name, files in self._on_disk.items()}
            found.pop(self.settings.draft, None)
        parsed = {name: parse_version_name(name) for name in found}
        names = sorted(found, key=lambda name: (not parsed[name], parsed[name] or (), name))
        final = [name for name in names if (reading := parsed[name]) and reading.is_final]
        states: dict[str, VersionState] = dict.fromkeys(final, "superseded")
        states |= dict.fromkeys(final[-1:], "latest")
        return [self._version(name, states.get(name, "prerelease"), *found[name]) for name in names]

    def _tagged(self) -> Iterator[tuple[str, tuple[list[Path], FileSource, str]]]:
        """Each tag that names a version and holds a schema."""
        if not (self.releases_are_tags and self._checkout):
            return
        for line in self._checkout.run("for-each-ref", _TAG_FORMAT, "refs/tags").splitlines():
            tag, *_, kind, commit = line.split()
            name = PathPattern(self.settings.tags).version_of(tag)
            is_ignored = any(pattern.version_of(tag) is not None for pattern in self._ignored)
            if name and kind == "commit" and parse_version_name(name) and not is_ignored:
                source = self._committed(commit, tag)
                files = self._matches(source).get(self.settings.draft)
                if files:
                    yield name, (files, source, tag)

    def _version(
        self,
        name: str,
        state: VersionState,
        paths: Sequence[Path],
        source: FileSource,
        tag: str | None = None,
    ) -> Version:
        first = self._relative(paths[0])
        pattern = next(pattern for pattern in self._patterns if pattern.version_of(first) is not None)
        spelled = pattern.version_of(first) or name
        own = pattern.own_folder(first)
        folder = self.root / own if own else None
        examples = (folder or paths[0].parent) / "examples"
        if self.settings.examples is not None:
            examples = self.root / self._pattern(self.settings.examples).filled(spelled)
        elif pattern.has_version and not folder:
            examples /= spelled
        outputs = self.root / self._outputs.filled(name) if self._outputs else folder
        return Version(
            name,
            state,
            dict(self._keyed(paths, spelled if pattern.has_version else "", folder)),
            source,
            [*self.homes, *self.refs, *([examples] if self.settings.examples else [])],
            folder,
            None if examples == self.root else examples,
            None if tag else outputs or self.root / "generated" / name,
            tag,
            self._neighbours,
            self._earlier,
            self.refs[0] if self.refs else None,
        )

    def _keyed(self, paths: Sequence[Path], name: str, folder: Path | None) -> Iterator[tuple[str, Path]]:
        """Each file under its name in the version, without the version's own name."""
        for path in paths:
            home = next(place for place in (folder, *self.homes) if place and path.is_relative_to(place))
            key = path.relative_to(home if folder or len(self.homes) == 1 else self.root).as_posix()
            yield re.sub(rf"[-_.]?[vV]?{re.escape(name)}", "", key) if name else key, path

    @cached_property
    def _outputs(self) -> PathPattern | None:
        written = read_table(self.root, "generate", GenerateSettings).to
        if written and not (self.releases_are_tags or VERSION in written):
            raise self._invalid(f"`to` under [generate] needs {VERSION}, or versions would share files.")
        return self._pattern(written) if written else None

    def _own_folders(self, version: Version, name: str | None = None) -> list[Path]:
        """The folders that hold only this version's files, as they are called in version `name`."""
        if name:
            version = self.planned(name, version, version.source)
        return [folder for folder in (version.examples, version.folder) if folder]

    def _neighbours(self, version: Version) -> Iterator[Sequence[Path]]:
        """Its own files, then those of no version, then those of the other versions."""
        source = version.source
        own = source.data_files(version.folder) if version.folder else []
        examples = set(version.example_files())
        yield [path for path in dict.fromkeys([*version.files.values(), *own]) if path not in examples]
        # A whole repo would bring its fixtures and copies with it.
        searched = [home for home in self.homes if home != self.root]
        around = [path for home in searched for path in source.data_files(home) if not self.is_ignored(path)]
        vendored = [path for place in self.refs for path in source.data_files(place) or [place]]
        versioned = {path for path in around if self._is_versioned(path)}
        yield list(dict.fromkeys([*(path for path in around if path not in versioned), *vendored]))
        yield sorted(versioned)

    def _is_versioned(self, path: Path) -> bool:
        return any(path in files for files in self._on_disk.values()) or any(
            version.folder in path.parents for version in self.versions if not version.tag
        )

    def _earlier(self, version: Version) -> Sequence[Version]:
        if len(self._patterns) == 1 and "*" not in self._patterns[0].text:
            return ()
        names = [each.name for each in self._published]
        return self._published[: names.index(version.name)] if version.name in names else self._published

    def _relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _pattern(self, text: str) -> PathPattern:
        path = PurePosixPath(text)
        if path.is_absolute() or ".." in path.parts:
            raise self._invalid(f'"{text}" leads out of the repo.')
        return PathPattern(path.as_posix())

    def _invalid(self, message: str) -> SpecmillError:
        return SpecmillError(
            Finding("settings-invalid", message, self.root / SETTINGS_FILE, fix="Correct it.")
        )
