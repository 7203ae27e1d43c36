"""Where the versions lie. Nothing else knows whether one is a folder, part of a file's name or a git tag."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout
from specmill.repo.files import ProjectFiles
from specmill.repo.frozen import FrozenFiles, commit_that_brought, read_copy, recorded_names, tagged_on_merge
from specmill.repo.places import RECORD_FILE, SchemaPlaces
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
        self._places = SchemaPlaces(root, self.settings)
        self.releases_are_tags = not self._places.patterns[0].has_version
        self.homes = self._places.homes
        """The folders that hold the files of every version."""
        self.refs = self._places.refs
        """The other places where a `$ref` may lead."""

    @property
    def records(self) -> Path:
        """The folder of `releases.json`, the frozen copies and each release's list of changes."""
        return self._places.records

    @property
    def example_sets(self) -> list[ExampleSet]:
        """The `[[examples]]` entries, in the order of the settings."""
        return self._places.example_sets

    @cached_property
    def versions(self) -> list[Version]:
        """Oldest first, and the draft last. A shallow clone may lack tags: see `require_history`."""
        return [*self._published, *filter(None, [self.draft])]

    @cached_property
    def draft(self) -> Version | None:
        files = self._on_disk.get(self.settings.draft)
        if not files or any(version.is_draft for version in self.placeholders):
            return None
        return self._version(self.settings.draft, "draft", files, self.working_files())

    @cached_property
    def placeholders(self) -> list[Version]:
        """The empty versions that were never recorded. They are not among `versions`.

        An empty draft is one only until there is a release: after that, it has lost its content.
        """
        empty = [self._version(name, "prerelease", *self._found[name]) for name in self._empty]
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
        for empty in self.placeholders:
            if without_v(name) in (without_v(empty.name), empty.state):
                fix = "Write the schema in it."
                raise SpecmillError(
                    Finding("version-empty", "This is an empty placeholder.", empty.path, fix=fix)
                )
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
            return f"tag {self.tag_for(name)} that holds {self._places.patterns[0].text}"
        return self._places.patterns[0].filled(name)

    def tag_for(self, name: str) -> str:
        """The tag that `[schema] tags` spells. A name keeps its `v` unless the pattern has one."""
        tags = self.settings.tags
        return tags.replace(VERSION, without_v(name) if f"v{VERSION}" in tags else name)

    def planned(self, name: str, like: Version, source: FileSource) -> Version:
        """The version that copying `like` under a new name would make, read from `source`."""
        files = [self._places.renamed(path, like.name, name) or path for path in like.files.values()]
        return self._version(name, "latest", files, source)

    def renamed(self, path: Path, version: Version, name: str) -> Path:
        """Where a file or example of `version` lies in a version called `name`. A shared file stays."""
        moved = self._places.renamed(path, version.name, name)
        if moved:
            return moved
        mapped = version.mapped_examples.get(path)
        if mapped and mapped.pattern.has_version:
            return self._places.renamed_example(path, mapped.pattern, name)
        copy = self.planned(name, version, version.source)
        for old, new in ((version.examples, copy.examples), (version.folder, copy.folder)):
            if old and new and path.is_relative_to(old):
                return new / path.relative_to(old)
        return path

    def draft_at(self, ref: str) -> Version | None:
        """The draft as of a git ref, such as a release candidate's tag."""
        commit = self._checkout.resolve(f"{ref}^{{commit}}") if self._checkout else None
        if not (self._checkout and commit):
            return None
        source = self._committed(commit, ref)
        files = self._places.matches(source).get(self.settings.draft)
        return self._version(ref, "prerelease", files, source, ref) if files else None

    def examples_matching(self, pattern: PathPattern, version: Version) -> Iterator[Path]:
        """The files that a pattern of `[[examples]]` gives to a version. A schema's file is never one.

        A tag was the draft once, so it has the files that the draft had then.
        """
        source, name = version.source, version.name
        is_draft = bool(version.tag) or name == self.settings.draft
        if not (pattern.has_version or is_draft or name in [each.name for each in self.versions[-1:]]):
            return
        if version.tag and not (pattern.has_version and any(self._places.documents(pattern, name, source))):
            name = self.settings.draft
        schemas = set(version.files.values()) if source.commit else self._own_places
        for path, named in self._places.documents(pattern, name, source):
            # Beside a `*`, the name 1.1 also finds the files of 1.10.
            is_others = named != name and self.find(named)
            if not (is_others or path in schemas):
                yield path

    def is_ignored(self, path: Path) -> bool:
        """Whether `[schema] ignore` names the file, or it is one of specmill's own records."""
        return self._places.is_ignored(path)

    def ignored_by_git(self) -> list[Path]:
        """The files that would be a version's if git did not ignore them."""
        everything = (path for files in self._places.matches(WorkingFiles()).values() for path in files)
        return [path for path in everything if not self._project.belongs(path)]

    def unclaimed(self) -> list[Path]:
        """The JSON and YAML files among the versions that are no version's files or examples."""
        source = self.working_files()
        on_disk = [version for version in self.with_placeholders if not version.tag]
        places = [*self.homes, *(version.folder for version in on_disk if version.folder)]
        if self.root in self.homes and not self.releases_are_tags:
            # There the versions lie among files that have nothing to do with them, so the name decides.
            places += (
                self.root / name for name in source.entries(self.root) if self._places.is_versioned(name)
            )
        claimed = {
            path for version in on_disk for path in (*version.files.values(), *version.mapped_examples)
        }
        aside = [*self.refs, *(version.examples for version in on_disk if version.examples)]
        found = {path for place in places if place != self.root for path in source.data_files(place)}
        found.update(place for place in places if place.suffix.lower() in DATA_SUFFIXES)
        return sorted(
            path
            for path in found - claimed
            if not (self.is_ignored(path) or any(map(path.is_relative_to, aside)))
        )

    def working_files(self) -> FileSource:
        """The project's files as they are on disk."""
        return WorkingFiles(self._project)

    def versions_at(self, commit: str, ref: str) -> list[Version]:
        """The versions among the files of a commit, which messages call `ref`. None counts as released."""
        source = self._committed(commit, ref)
        found = self._places.matches(source)
        return [self._version(name, "prerelease", files, source) for name, files in found.items()]

    def _committed(self, commit: str, ref: str) -> FileSource:
        assert self._checkout
        source = CommittedFiles(self._checkout, commit, ref)
        return WithVendoredFiles(source, self.working_files(), self.refs) if self.refs else source

    @cached_property
    def _on_disk(self) -> dict[str, list[Path]]:
        return self._places.matches(self.working_files())

    @cached_property
    def _found(self) -> dict[str, tuple[list[Path], FileSource, str | None]]:
        """The files, the source and the tag of each version but the draft."""
        if self.releases_are_tags:
            return dict(self._tagged())
        names = [name for name in self._on_disk if name != self.settings.draft]
        return {name: (self._on_disk[name], self.working_files(), None) for name in names}

    @cached_property
    def _recorded(self) -> set[str]:
        return recorded_names(WorkingFiles().read(self.records / RECORD_FILE))

    @cached_property
    def _empty(self) -> list[str]:
        unrecorded = (name for name in self._found if without_v(name) not in self._recorded)
        return [name for name in unrecorded if are_blank(*self._found[name][:2])]

    @cached_property
    def _published(self) -> list[Version]:
        found = {name: place for name, place in self._found.items() if name not in self._empty}
        parsed = {name: parse_version_name(name) for name in found}
        names = sorted(found, key=lambda name: (not parsed[name], parsed[name] or (), name))
        final = [name for name in names if (reading := parsed[name]) and reading.is_final]
        states: dict[str, VersionState] = dict.fromkeys(final, "superseded")
        states |= dict.fromkeys(final[-1:], "latest")
        return [self._version(name, states.get(name, "prerelease"), *found[name]) for name in names]

    def _tagged(self) -> Iterator[tuple[str, tuple[list[Path], FileSource, str]]]:
        """Each tag that names a version and holds a schema, and each release that waits for its tag."""
        if not (self.releases_are_tags and self._checkout):
            return
        lines = self._checkout.run("for-each-ref", _TAG_FORMAT, "refs/tags").splitlines()
        commits = {tag: commit for tag, *_, kind, commit in map(str.split, lines) if kind == "commit"}
        # A tag such as `v1` beside `v1.4.2` moves on with each release, and is none itself.
        moving = {(short, commit) for tag, commit in commits.items() for short in _shortenings(tag)}
        for tag, commit in commits.items():
            name = PathPattern(self.settings.tags).version_of(tag)
            if (
                not (name and parse_version_name(name))
                or self._places.ignores_tag(tag)
                or (tag, commit) in moving
            ):
                continue
            source = self._committed(commit, tag)
            files = self._places.matches(source).get(self.settings.draft)
            if files:
                yield name, (files, source, tag)
        for tag, checksums in tagged_on_merge(WorkingFiles().read(self.records / RECORD_FILE)).items():
            if tag not in commits:
                yield from self._frozen(tag, checksums)

    def _frozen(
        self, tag: str, checksums: dict[str, str]
    ) -> Iterator[tuple[str, tuple[list[Path], FileSource, str]]]:
        """The release as its tag will hold it, unless a frozen copy is gone."""
        assert self._checkout
        found = {self.root / key: read_copy(self.records, each, "json") for key, each in checksums.items()}
        copies = {path: copy for path, copy in found.items() if copy}
        name = PathPattern(self.settings.tags).version_of(tag)
        files = self._places.matches(GivenFiles(copies)).get(self.settings.draft)
        commit = commit_that_brought(self._checkout, self.records, tag) or self._checkout.resolve("HEAD")
        if name and files and commit and copies == found:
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
        examples = self._places.examples(paths[0], self.settings.draft if tag else name)
        return Version(
            name=name,
            state=state,
            files=self._places.keyed(paths),
            source=source,
            reach=[*self.homes, *self.refs, *([examples] if examples and self.settings.examples else [])],
            folder=self._places.own_folder(paths[0]),
            examples=examples,
            outputs=None if tag else self._places.outputs(paths[0], name),
            tag=tag,
            neighbours=self._neighbours,
            earlier=self._earlier,
            vendor_folder=next(iter(self.refs), None),
            find_examples=self._mapped_examples,
        )

    def _mapped_examples(self, version: Version) -> dict[Path, ExampleSet]:
        found = {
            path: each for each in self.example_sets for path in self.examples_matching(each.pattern, version)
        }
        in_order = sorted(found, key=lambda path: unicodedata.normalize("NFC", path.as_posix()))
        return {path: found[path] for path in in_order}

    def _neighbours(self, version: Version) -> Iterator[Sequence[Path]]:
        """Its own files, then those of no version, then those of the other versions."""
        source = version.source
        own = source.data_files(version.folder) if version.folder else []
        examples = set(version.example_files())
        yield [path for path in dict.fromkeys([*version.files.values(), *own]) if path not in examples]
        # A whole repo would bring its fixtures and copies with it.
        searched = [home for home in self.homes if home != self.root]
        around = [path for home in searched for path in source.data_files(home) if not self.is_ignored(path)]
        around = [path for path in around if path not in version.mapped_examples]
        vendored = [path for place in self.refs for path in source.data_files(place) or [place]]
        versioned = {path for path in around if not self._own_places.isdisjoint((path, *path.parents))}
        yield list(dict.fromkeys([*(path for path in around if path not in versioned), *vendored]))
        yield sorted(versioned)

    @cached_property
    def _own_places(self) -> set[Path]:
        """The files and folders on disk that are some version's own."""
        files = {path for paths in self._on_disk.values() for path in paths}
        return files | set(filter(None, map(self._places.own_folder, files)))

    def _earlier(self, version: Version) -> Sequence[Version]:
        first, *others = self._places.patterns
        # Reading a tag to find out would cost more than its earlier tags do, which never change.
        if not (others or "*" in first.text or version.tag or _may_be_bundle(version)):
            return ()
        names = [each.name for each in self._published]
        return self._published[: names.index(version.name)] if version.name in names else self._published


def _may_be_bundle(version: Version) -> bool:
    """Whether something in it looks like a key that is a URL. It parses nothing, since each cache asks."""
    texts = (version.source.read(path) or b"" for path in version.files.values())
    return any(_URL_AS_KEY.search(text.replace(b"\0", b"")) for text in texts)


def _shortenings(tag: str) -> Iterator[str]:
    """`v1.4` and `v1` for `v1.4.2`."""
    while re.search(r"[0-9]\.[0-9]+$", tag):
        tag = tag.rpartition(".")[0]
        yield tag
