"""Finds a repo's versions. No other module knows whether one is a folder, a file name or a git tag."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.git import Checkout
from specmill.repo.files import ProjectFiles
from specmill.repo.frozen import FrozenFiles, commit_that_brought, read_copy, recorded_names, tagged_on_merge
from specmill.repo.places import RECORD_FILE, SchemaPaths
from specmill.repo.settings import DRAFT, SchemaSettings, read_table
from specmill.repo.sources import (
    DATA_SUFFIXES,
    CommittedFiles,
    FileSource,
    GivenFiles,
    WithVendoredFiles,
    WorkingFiles,
    are_blank,
)
from specmill.repo.version import (
    VERSION,
    ExampleSet,
    PathPattern,
    Version,
    VersionState,
    parse_version_name,
    without_v,
)

_TAG_FORMAT = "--format=%(refname:strip=2) %(objecttype) %(objectname) %(*objecttype) %(*objectname)"

_URL_AS_KEY = re.compile(rb""":(?:\\?/\\?/|(?<=urn:))[^\s"']{1,2000}(?:["']\s*:|:\s)""", re.IGNORECASE)

_Location = tuple[list[Path], FileSource, str | None]
"""A version's files, the source to read them from, and its tag if it has one."""


class Layout(SchemaPaths):
    """The versions of the repo at `root`, as `[schema]` describes them."""

    def __init__(
        self,
        root: Path,
        checkout: Checkout | None,
        project: ProjectFiles,
        settings: SchemaSettings | None = None,
    ) -> None:
        super().__init__(root, settings or read_table(root, "schema", SchemaSettings))
        self._checkout = checkout
        self._project = project

    @cached_property
    def versions(self) -> list[Version]:
        """All versions, oldest first and the draft last.

        A shallow clone may lack some. Call `require_history` where that matters.
        """
        return [*self._published, *filter(None, [self.draft])]

    @cached_property
    def draft(self) -> Version | None:
        files = self._on_disk.get(self.settings.draft)
        if not files or any(version.is_draft for version in self.placeholders):
            return None
        return self._version(self.settings.draft, "draft", files, self.working_files())

    @cached_property
    def placeholders(self) -> list[Version]:
        """The versions whose files are empty and that were never recorded. They are not among `versions`.

        An empty draft is a placeholder only until there is a release. After that, it has lost its content.
        """
        empty = [self._version(name, "prerelease", *self._locations[name]) for name in self._empty]
        files, source = self._on_disk.get(self.settings.draft), self.working_files()
        has_release = self._recorded or any(version.is_release for version in self._published)
        if files and not has_release and are_blank(files, source):
            empty.append(self._version(self.settings.draft, "draft", files, source))
        return empty

    @property
    def releases(self) -> list[Version]:
        """The versions that are neither the draft nor a pre-release, oldest first."""
        self.require_history()
        return [version for version in self._published if version.is_release]

    @property
    def with_placeholders(self) -> list[Version]:
        """The placeholders, and then `versions`."""
        return [*self.placeholders, *self.versions]

    @property
    def latest(self) -> Version | None:
        return next(reversed(self.releases), None)

    def find(self, name: str) -> Version | None:
        """Finds a version by name, with or without a leading `v`. `draft` always names the draft."""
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
        for empty in self.placeholders:
            if without_v(name) in (without_v(empty.name), empty.state):
                fix = "Write the schema in it."
                raise SpecmillError(
                    Finding(RuleName.VERSION_EMPTY, "This is an empty placeholder.", empty.path, fix=fix)
                )
        known = ", ".join(version.name for version in self.versions)
        fix = f"The versions are: {known}." if known else "Start one with `specmill init`."
        raise SpecmillError(Finding(RuleName.VERSION_UNKNOWN, f"There is no {self.place_of(name)}.", fix=fix))

    def require_history(self) -> None:
        """Raises where releases are tags and the clone is shallow, since some may be missing."""
        if self.releases_are_tags and self._checkout and self._checkout.is_shallow:
            message = "The releases are git tags, and this clone is shallow, so it may lack some."
            fix = "Run `git fetch --unshallow --tags`. In GitHub Actions, give checkout `fetch-depth: 0`."
            raise SpecmillError(Finding(RuleName.HISTORY_SHALLOW, message, fix=fix))

    def place_of(self, name: str) -> str:
        """Says for a message where such a version would be: `schema/1.0/schema.json` or `tag v1.0`."""
        name = self.settings.draft if name == DRAFT else name
        if self.releases_are_tags and name != self.settings.draft:
            return f"tag {self.tag_for(name)} that holds {self.patterns[0].text}"
        return self.patterns[0].filled(name)

    def tag_for(self, name: str) -> str:
        """Fills in the pattern `[schema] tags`. The name keeps its `v` unless the pattern has one."""
        tags = self.settings.tags
        return tags.replace(VERSION, without_v(name) if f"v{VERSION}" in tags else name)

    def planned(self, name: str, like: Version, source: FileSource) -> Version:
        """Returns the version that copying `like` under a new name would make, read from `source`."""
        files = [self.renamed_schema(path, like.name, name) or path for path in like.files.values()]
        return self._version(name, "latest", files, source)

    def renamed(self, path: Path, version: Version, name: str) -> Path:
        """Returns where a file or example of `version` would lie in version `name`. A shared file stays."""
        moved = self.renamed_schema(path, version.name, name)
        if moved:
            return moved
        mapped = version.mapped_examples.get(path)
        if mapped and mapped.pattern.has_version:
            return self.renamed_example(path, mapped.pattern, name)
        copy = self.planned(name, version, version.source)
        for old, new in ((version.examples, copy.examples), (version.folder, copy.folder)):
            if old and new and path.is_relative_to(old):
                return new / path.relative_to(old)
        return path

    def draft_at(self, ref: str) -> Version | None:
        """Returns the draft as of a git ref, such as a release candidate's tag."""
        commit = self._checkout.resolve(f"{ref}^{{commit}}") if self._checkout else None
        if not (self._checkout and commit):
            return None
        source = self._committed(commit, ref)
        files = self.schema_files(source).get(self.settings.draft)
        return self._version(ref, "prerelease", files, source, ref) if files else None

    def examples_matching(self, pattern: PathPattern, version: Version) -> Iterator[Path]:
        """Yields the files that a pattern of `[[examples]]` assigns to a version, apart from schema files.

        A tagged version was the draft when it was tagged, so it has the examples that the draft had then.
        """
        source, name = version.source, version.name
        is_draft = bool(version.tag) or name == self.settings.draft
        if not (pattern.has_version or is_draft or name in [last.name for last in self.versions[-1:]]):
            return
        if version.tag and not (pattern.has_version and any(self.example_documents(pattern, name, source))):
            name = self.settings.draft
        schemas = set(version.files.values()) if source.commit else self._versioned_paths
        for path, named in self.example_documents(pattern, name, source):
            # Beside a `*`, the name 1.1 also finds the files of 1.10.
            is_of_another_version = named != name and self.find(named)
            if not (is_of_another_version or path in schemas):
                yield path

    def ignored_by_git(self) -> list[Path]:
        """Lists the files that would belong to a version if git did not ignore them."""
        everything = (path for files in self.schema_files(WorkingFiles()).values() for path in files)
        return [path for path in everything if not self._project.belongs(path)]

    def unclaimed(self) -> list[Path]:
        """Lists the JSON and YAML files that lie among the versions, but are no schema or example."""
        source = self.working_files()
        on_disk = [version for version in self.with_placeholders if not version.tag]
        places = [*self.homes, *(version.folder for version in on_disk if version.folder)]
        if self.root in self.homes and not self.releases_are_tags:
            # At the repo's root, versions lie among unrelated files, so only names like a version count.
            places += (self.root / name for name in source.entries(self.root) if self.is_versioned(name))
        claimed = {
            path for version in on_disk for path in (*version.files.values(), *version.mapped_examples)
        }
        accounted_for = [*self.refs, *(version.examples for version in on_disk if version.examples)]
        candidates = {path for place in places if place != self.root for path in source.data_files(place)}
        candidates.update(place for place in places if place.suffix.lower() in DATA_SUFFIXES)
        return sorted(
            path
            for path in candidates - claimed
            if not (self.is_ignored(path) or any(map(path.is_relative_to, accounted_for)))
        )

    def working_files(self) -> FileSource:
        """Returns a source of the project's files as they are on disk."""
        return WorkingFiles(self._project)

    def versions_at(self, commit: str, ref: str) -> list[Version]:
        """Lists the versions in a commit, which messages call `ref`. None of them counts as released."""
        source = self._committed(commit, ref)
        by_version = self.schema_files(source)
        return [self._version(name, "prerelease", files, source) for name, files in by_version.items()]

    def _committed(self, commit: str, ref: str) -> FileSource:
        assert self._checkout
        source = CommittedFiles(self._checkout, commit, ref)
        return WithVendoredFiles(source, self.working_files(), self.refs) if self.refs else source

    @cached_property
    def _on_disk(self) -> dict[str, list[Path]]:
        return self.schema_files(self.working_files())

    @cached_property
    def _locations(self) -> dict[str, _Location]:
        """Where each version but the draft lies, by its name."""
        if self.releases_are_tags:
            return dict(self._tagged())
        names = [name for name in self._on_disk if name != self.settings.draft]
        return {name: (self._on_disk[name], self.working_files(), None) for name in names}

    @cached_property
    def _recorded(self) -> set[str]:
        """The names of the releases in `releases.json`, without their `v`."""
        return recorded_names(WorkingFiles().read(self.records / RECORD_FILE))

    @cached_property
    def _empty(self) -> list[str]:
        """The names of the unrecorded versions whose files are blank, apart from the draft."""
        unrecorded = (name for name in self._locations if without_v(name) not in self._recorded)
        return [name for name in unrecorded if are_blank(*self._locations[name][:2])]

    @cached_property
    def _published(self) -> list[Version]:
        """The releases and pre-releases, oldest first."""
        locations = {name: location for name, location in self._locations.items() if name not in self._empty}
        parsed = {name: parse_version_name(name) for name in locations}
        names = sorted(locations, key=lambda name: (not parsed[name], parsed[name] or (), name))
        final = [name for name in names if (parsed_name := parsed[name]) and parsed_name.is_final]
        states: dict[str, VersionState] = dict.fromkeys(final, "superseded")
        states |= dict.fromkeys(final[-1:], "latest")
        return [self._version(name, states.get(name, "prerelease"), *locations[name]) for name in names]

    def _tagged(self) -> Iterator[tuple[str, _Location]]:
        """Yields each tag that names a version and holds a schema, and each release that awaits its tag."""
        if not self._checkout:
            return
        lines = self._checkout.run("for-each-ref", _TAG_FORMAT, "refs/tags").splitlines()
        commits = {tag: commit for tag, *_, kind, commit in map(str.split, lines) if kind == "commit"}
        # A tag such as `v1` beside `v1.4.2` moves with each release, and is no release itself.
        moving = {(short, commit) for tag, commit in commits.items() for short in _shortenings(tag)}
        for tag, commit in commits.items():
            name = PathPattern(self.settings.tags).version_of(tag)
            if not (name and parse_version_name(name)) or self.ignores_tag(tag) or (tag, commit) in moving:
                continue
            source = self._committed(commit, tag)
            files = self.schema_files(source).get(self.settings.draft)
            if files:
                yield name, (files, source, tag)
        for tag, checksums in tagged_on_merge(WorkingFiles().read(self.records / RECORD_FILE)).items():
            if tag not in commits:
                yield from self._frozen(tag, checksums)

    def _frozen(self, tag: str, checksums: dict[str, str]) -> Iterator[tuple[str, _Location]]:
        """Yields an untagged release as its tag will hold it, unless one of its frozen copies is gone."""
        assert self._checkout
        stored = {
            self.root / key: read_copy(self.records, checksum, "json") for key, checksum in checksums.items()
        }
        copies = {path: copy for path, copy in stored.items() if copy}
        name = PathPattern(self.settings.tags).version_of(tag)
        files = self.schema_files(GivenFiles(copies)).get(self.settings.draft)
        commit = commit_that_brought(self._checkout, self.records, tag) or self._checkout.resolve("HEAD")
        if name and files and commit and copies == stored:
            yield name, (files, FrozenFiles(copies, self._committed(commit, tag)), tag)

    def _version(
        self,
        name: str,
        state: VersionState,
        paths: Sequence[Path],
        source: FileSource,
        tag: str | None = None,
    ) -> Version:
        # A tag's examples lie where the draft's did.
        examples = self.examples_folder(paths[0], self.settings.draft if tag else name)
        return Version(
            name=name,
            state=state,
            files=self.keyed(paths),
            source=source,
            reach=[*self.homes, *self.refs, *([examples] if examples and self.settings.examples else [])],
            folder=self.version_folder(paths[0]),
            examples=examples,
            outputs=None if tag else self.outputs_folder(paths[0], name),
            tag=tag,
            neighbours=self._neighbours,
            earlier=self._earlier,
            vendor_folder=next(iter(self.refs), None),
            find_examples=self._mapped_examples,
        )

    def _mapped_examples(self, version: Version) -> dict[Path, ExampleSet]:
        """Pairs each of the version's mapped examples with the last `[[examples]]` entry that matches."""
        matched = {
            path: entry
            for entry in self.example_sets
            for path in self.examples_matching(entry.pattern, version)
        }
        in_order = sorted(matched, key=lambda path: unicodedata.normalize("NFC", path.as_posix()))
        return {path: matched[path] for path in in_order}

    def _neighbours(self, version: Version) -> Iterator[Sequence[Path]]:
        """Yields the version's own files, then those of no version, then those of other versions."""
        source = version.source
        in_folder = source.data_files(version.folder) if version.folder else []
        examples = set(version.example_files())
        yield [path for path in dict.fromkeys([*version.files.values(), *in_folder]) if path not in examples]
        # The repo's root is not searched, since test fixtures and copies of the schema would match too.
        searched = [home for home in self.homes if home != self.root]
        around = [path for home in searched for path in source.data_files(home) if not self.is_ignored(path)]
        around = [path for path in around if path not in version.mapped_examples]
        vendored = [path for place in self.refs for path in source.data_files(place) or [place]]
        versioned = {path for path in around if not self._versioned_paths.isdisjoint((path, *path.parents))}
        yield list(dict.fromkeys([*(path for path in around if path not in versioned), *vendored]))
        yield sorted(versioned)

    @cached_property
    def _versioned_paths(self) -> set[Path]:
        """The files and folders on disk that belong to one version."""
        files = {path for paths in self._on_disk.values() for path in paths}
        return files | set(filter(None, map(self.version_folder, files)))

    def _earlier(self, version: Version) -> Sequence[Version]:
        """Lists the versions whose type names this one inherits, oldest first."""
        first, *others = self.patterns
        # One plain file takes no type names from earlier versions. A tag is not opened to find out whether
        # it is a bundle, since depending on earlier tags, which never change, costs less.
        if not (others or "*" in first.text or version.tag or _may_be_bundle(version)):
            return ()
        names = [published.name for published in self._published]
        return self._published[: names.index(version.name)] if version.name in names else self._published


def _may_be_bundle(version: Version) -> bool:
    """Tells whether a key of the schema may be a URL. It parses nothing, since every cache lookup asks."""
    texts = (version.source.read(path) or b"" for path in version.files.values())
    return any(_URL_AS_KEY.search(text.replace(b"\0", b"")) for text in texts)


def _shortenings(tag: str) -> Iterator[str]:
    """Yields `v1.4` and `v1` for `v1.4.2`."""
    while re.search(r"[0-9]\.[0-9]+$", tag):
        tag = tag.rpartition(".")[0]
        yield tag
