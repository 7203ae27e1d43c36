"""Chooses and reads the two sides of a diff.

They are two versions of the repo, or files or folders that the user names. `BranchReview` serves `--base`:
it compares each version at the merge base with the same version in the working tree.
"""

import json
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from specmill.core.files import relative_name
from specmill.core.findings import Finding, Level, RuleName, SpecmillError
from specmill.core.git import Checkout
from specmill.core.phrases import counted, first_few
from specmill.diff.report import Change, Report
from specmill.repo.frozen import recorded_names
from specmill.repo.loose import LooseFolder
from specmill.repo.places import RECORD_FILE
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT, SETTINGS_FILE
from specmill.repo.sources import DATA_SUFFIXES, CommittedFiles, are_blank
from specmill.repo.version import Version, parse_version_name, without_v
from specmill.schema.detection import could_be_schema, schema_in, unread_schemas
from specmill.schema.load import read_schema
from specmill.schema.model import Schema

_OF_THE_WHOLE_DRAFT = (RuleName.WAIVER_UNMATCHED, RuleName.TYPE_UNMATCHED, RuleName.EXAMPLE_TYPE_UNKNOWN)
"""These warnings concern the whole draft, so a review leaves them out: a waiver may be another branch's."""
_SUBMODULE_FIX = "Compare two checkouts on disk, or run the diff in the submodule."
_MOST_NAMES = 10


def newest(repo: Repo) -> Version:
    """Gives the default for NEW: the draft, or the newest version if there is no draft."""
    return next(reversed(repo.layout.versions), None) or repo.layout.require(DRAFT)


def baseline(repo: Repo) -> Version | None:
    """Gives the default for OLD: the release that a draft follows, or else the version before the newest."""
    layout = repo.layout
    layout.require_history()
    return (layout.draft and latest_on_branch(repo)) or next(reversed(layout.versions[:-1]), None)


def latest_on_branch(repo: Repo) -> Version | None:
    """Finds the highest release, apart from those of a line of work that this branch has left.

    A branch need not hold a release to follow it: many projects tag a release branch that they never merge.
    """
    layout, checkout = repo.layout, repo.checkout
    if not (layout.releases_are_tags and layout.latest and checkout and checkout.resolve("HEAD")):
        return layout.latest
    default_refs = (f"refs/{place}/{checkout.default_branch}" for place in ("heads", "remotes/origin"))
    missed = checkout.run(
        "rev-list", "--first-parent", "--topo-order", "--ignore-missing", *default_refs, "^HEAD"
    )
    fork = missed and checkout.resolve(f"{missed.split()[-1]}^")
    later_tags = checkout.run("tag", "--no-column", "--contains", fork).split("\n") if fork else []
    # A default branch with another name may be a guess, as when only one branch was cloned.
    knows_main = checkout.default_branch in ("main", "master")
    merged_tags = [] if knows_main else checkout.merged_tags()
    merged = next((release for release in reversed(layout.releases) if release.tag in merged_tags), None)
    for release in reversed(layout.releases):
        is_later = release.tag in later_tags or (merged and _starts_another_line(checkout, release, merged))
        # A tag on the merge of this branch into another has nothing that this branch lacks.
        lacking = ("rev-list", "--no-merges", "--max-count=1", release.source.commit, "^HEAD")
        if not (is_later and checkout.run(*lacking)):
            return release
    return layout.latest


def _starts_another_line(checkout: Checkout, release: Version, merged: Version) -> bool:
    """Says whether a release is more than a patch of the `merged` one, and shares no later commit."""
    if without_v(release.name).split(".")[:2] == without_v(merged.name).split(".")[:2]:
        return False
    shared = checkout.ask("merge-base", "HEAD", release.source.commit)
    return bool(shared and not checkout.run("rev-list", "--max-count=1", shared, f"^{merged.source.commit}"))


def refuse_unseen_versions(repo: Repo) -> None:
    """Raises if the repo seems to have a version that the settings do not find. A gate must not pass then."""
    if clue := next(_unseen_versions(repo), None):
        message = f"There is no earlier version to compare with, yet the repo has {clue}."
        fix = "Describe the versions under [schema] in specmill.toml; `specmill init` works that out."
        raise SpecmillError(Finding(RuleName.VERSION_UNSEEN, message, fix=fix))


def _unseen_versions(repo: Repo) -> Iterator[str]:
    """Describes each file or tag that suggests a version which the settings do not find."""
    layout = repo.layout
    yield from (f"{repo.relative(path)}, which git ignores" for path in layout.ignored_by_git())
    yield from map(repo.relative, unread_schemas(layout))
    if layout.draft and (layout.records / RECORD_FILE).exists():
        yield repo.relative(layout.records / RECORD_FILE)
    if layout.releases_are_tags and repo.checkout:
        for tag in repo.checkout.run("tag", "--list", "*[0-9]*").split():
            if layout.draft_at(tag):
                yield f"the tag {tag}"


def folder_of(version: Version) -> Path:
    """Gives the folder from which a report names the version's files."""
    first_file = next(iter(version.files.values()))
    return version.folder if isinstance(version, LooseFolder) and version.folder else first_file.parent


def read_sides(old: Version, new: Version) -> tuple[Schema, Schema]:
    """Reads both sides. A folder stands for each file in it that is a schema on either side."""
    if not (isinstance(old, LooseFolder) or isinstance(new, LooseFolder)):
        is_loose = new.is_draft and not new.outputs
        return read_schema(old, lenient=True), read_schema(_named_like(old, new) if is_loose else new)
    for name, _ in sorted(_submodules(old) ^ _submodules(new)):
        message = f"{name} is a submodule, whose files cannot be read from a commit, and they may differ."
        raise SpecmillError(Finding(RuleName.FILE_UNREADABLE, message, fix=_SUBMODULE_FIX))
    keys = {*_schema_keys(old, new), *_schema_keys(new, old)}
    old, new = _with_files(old, keys), _with_files(new, keys)
    if isinstance(new, LooseFolder):
        new = _named_like(old, new)
    before = read_schema(old, lenient=True)
    # One old mistake somewhere in a folder must not keep all its other schemas from being compared.
    return before, read_schema(new, inherited=before.warnings if isinstance(new, LooseFolder) else ())


def _named_like(old: Version, new: Version) -> Version:
    """Gives NEW the type names of OLD. Otherwise a second `item.json` would take its name from the first."""
    if len(old.files) == len(new.files) == 1:
        old = replace(old, files=dict(zip(new.files, old.files.values(), strict=True)))
    return replace(new, earlier=lambda _: (*old.earlier(old), old))


def _submodules(side: Version) -> set[tuple[str, str]]:
    """Finds each submodule in a committed folder, and gives its name there and its commit."""
    folder, source = folder_of(side), side.source
    paths = source.paths_below(folder) if isinstance(side, LooseFolder) else ()
    return {
        (path.relative_to(folder).as_posix(), commit)
        for path in paths
        if (commit := source.submodule_commit(path))
    }


def _schema_keys(side: Version, other: Version) -> Iterator[str]:
    """Yields the keys of the side's files that count as schemas."""
    if not isinstance(side, LooseFolder):
        yield from side.files
        return
    for key, path in side.files.items():
        is_example = "examples" in PurePosixPath(key).parts[:-1]
        # If a version has the file and does not count it as a schema, the folder does not either.
        is_left_out = not isinstance(other, LooseFolder) and other.source.is_file(_path_in(other, key))
        if not (is_example or is_left_out) and could_be_schema(side.source, path):
            yield key


def _with_files(side: Version, keys: set[str]) -> Version:
    files = {key: path for key, path in side.files.items() if key in keys}
    if not files:
        message, fix = "No file in this folder looks like a JSON Schema.", "Name the schema's file."
        raise SpecmillError(
            Finding(RuleName.FILE_UNREADABLE, message, side.source.shown(folder_of(side)), fix=fix)
        )
    return replace(side, files=files)


def _path_in(version: Version, key: str) -> Path:
    """Says where the version has, or would have, the file that a folder has under `key`."""
    return version.files.get(key) or (version.folder or folder_of(version)) / key


def unread_warnings(old: Version, new: Version, schemas: tuple[Schema, Schema]) -> Iterator[Finding]:
    """Names the files of a folder that differ and were not compared, in case one is a schema after all."""
    read = [{schema.version.source.real(file.path) for file in schema.files} for schema in schemas]
    unread = {
        key: None
        for side, paths in zip((old, new), read, strict=True)
        for key, path in side.files.items()
        if side.source.real(path) not in paths
        and _text(old, key) != _text(new, key)
        and not (side.examples in path.parents and schema_in(side.source, path) is None)
    }
    if unread:
        names = ", ".join(list(unread)[:_MOST_NAMES]) + ", …" * (len(unread) > _MOST_NAMES)
        message = (
            f"Not taken for a schema, and so not compared: {counted(len(unread), 'changed file')} ({names})."
        )
        fix = "To compare such a file, name it by itself."
        yield Finding(RuleName.FILES_NOT_COMPARED, message, fix=fix, level="warning")


def _text(version: Version, key: str) -> list[bytes]:
    return (version.source.read(_path_in(version, key)) or b"").splitlines()


@dataclass(frozen=True)
class VersionReport:
    """What a branch changed in one version. The `caption` says what was compared."""

    version: Version
    report: Report
    caption: str


class BranchReview:
    """Compares the working tree with the commit at which it left `ref`. Today's settings describe both."""

    def __init__(self, repo: Repo, ref: str) -> None:
        self._repo, self._layout = repo, repo.layout
        self._checkout = checkout = repo.checkout or Checkout(repo.root)
        commit = _merge_base(checkout, ref)
        short = checkout.run("rev-parse", "--short", commit)
        self._base = CommittedFiles(checkout, commit, short)
        self._base_name = f"{short}, where this branch left {ref}"
        self.caption = f"Compared {self._base_name}, with the working tree."
        self._old = self._by_name(self._layout.versions_at(commit, short))
        self._new = self._by_name(version for version in self._layout.versions if not version.tag)
        self._changed = {
            *checkout.paths("diff", "--name-only", "--no-renames", "--no-relative", "-z", commit, "--"),
            *checkout.paths("ls-files", "--others", "--exclude-standard", "-z"),
        }
        self.reports: list[VersionReport] = []
        """One for each version that has changes."""
        self.findings: list[Finding] = []
        """What else the branch did to schemas. A review says "No changes" only if both lists are empty."""

    @cached_property
    def new_releases(self) -> list[Version]:
        """The releases that this branch has recorded, and whose waivers it has therefore spent."""
        recorded = recorded_names(self._base.read(self._layout.records / RECORD_FILE))
        return [
            version
            for version in self._layout.versions
            if version.is_release and without_v(version.name) not in recorded
        ]

    def run(self, compare: Callable[[Schema, Schema], Report]) -> None:
        """Fills in `reports` and `findings`."""
        versions = [*self._old.values(), *self._new.values()]
        if not versions:
            self._note(RuleName.VERSION_UNKNOWN, f"There is no {self._layout.place_of(DRAFT)} to compare.")
        covered = {path for version in versions for path in version.files.values()}
        differing: set[Path] = set()
        explained: set[Path] = set()
        for new in self._new.values():
            old = self._old.get(new.name) or self._predecessor(new)
            before, after = self._read(old, new)
            covered.update(file.path for schema in (before, after) if schema for file in schema.files)
            if new.name not in self._old:
                how = f"It was compared with {old.name}." if old and before else "It was not compared."
                self._note(RuleName.VERSION_ADDED, f"This branch adds the version {new.name}. {how}")
            if not (old and before and after and (paths := _differing_files(before, after))):
                continue
            report = compare(before, after)
            if report.changes:
                explained |= paths
                caption = f"Compared {old.name} at {self._base_name}, with {new.name} in the working tree."
                caption = caption if old.name in self._old else f"Compared {old.name} with {new.name}."
                self.reports.append(VersionReport(new, _with_warnings_once(report), caption))
            elif old.name == new.name:
                differing |= paths
        self._note_removals()
        if differing - explained:
            self._note(
                RuleName.FILES_EDITED,
                f"Edited, with no change in meaning: {self._names(differing - explained)}.",
            )
        self._note_unread(covered)
        self._note_settings()

    def _note(self, rule: str, message: str, fix: str | None = None, level: Level = "notice") -> None:
        self.findings.append(Finding(rule, message, fix=fix, level=level))

    def _by_name(self, versions: Iterable[Version]) -> dict[str, Version]:
        """Indexes the versions, the oldest first. An empty placeholder is no version."""
        ordered = sorted(versions, key=self._order)
        return {
            version.name: version
            for version in ordered
            if not are_blank(version.files.values(), version.source)
        }

    def _order(self, version: Version) -> tuple[object, ...]:
        parsed = parse_version_name(version.name)
        return version.name == self._layout.settings.draft, not parsed, parsed or (), version.name

    def _predecessor(self, added: Version) -> Version | None:
        """Finds the earlier version to compare with one that the branch adds."""
        draft = self._old.get(self._layout.settings.draft)
        if draft and self._layout.settings.draft in self._new:
            # It is a release of the draft, whose breaks came with other branches.
            return None
        if draft and added is next(reversed(self._new.values())):
            return draft
        lower = (
            other for other in (self._new | self._old).values() if self._order(other) < self._order(added)
        )
        return max(lower, key=self._order, default=None)

    def _read(self, old: Version | None, new: Version) -> tuple[Schema | None, Schema | None]:
        """Reads what can be read. It raises only for a fault that the branch may have brought."""
        before, fault = None, None
        try:
            before = read_schema(old, lenient=True) if old else None
        except SpecmillError as error:
            fault = error.finding
        # A type that no release has named yet keeps its name from the base, so a new file cannot rename it.
        if old and before and new.is_draft and old.name == new.name:
            new = _named_like(old, new)
        try:
            after = read_schema(new, lenient=True) if fault else _read_with_mistakes_of(before, new)
        except SpecmillError:
            if fault and self._changed.isdisjoint(new.files.values()):
                return None, None
            raise
        self._refuse_submodules(after, old)
        if old and fault:
            message = f"{new.name} was not compared, since {old.name} cannot be read at {self._base_name}."
            self._note(RuleName.BASE_UNREADABLE, f"{message} {SpecmillError(fault)}", level="warning")
        return before, after

    def _refuse_submodules(self, schema: Schema, old: Version | None) -> None:
        """Raises for a file in a submodule, which no commit holds. A vendored one is read from disk."""
        for file in schema.files:
            folder = self._checkout.submodule_of(file.path)
            if folder and (folder in self._changed or not (old and old.source.is_file(file.path))):
                message = f"This file lies in a submodule, so it cannot be read at {self._base_name}."
                raise SpecmillError(Finding(RuleName.FILE_UNREADABLE, message, file.path, fix=_SUBMODULE_FIX))

    def _note_removals(self) -> None:
        for name, old in self._old.items():
            if name in self._new:
                continue
            parsed, message = parse_version_name(name), f"This branch removes the version {name}."
            if (parsed and parsed.is_final) or not self._new:
                change = Change("major", RuleName.VERSION_REMOVED, "", message, breaks=("code",))
                self.reports.append(VersionReport(old, Report((change,)), self.caption))
            else:
                self._note(RuleName.VERSION_REMOVED, message)

    def _note_unread(self, covered: set[Path]) -> None:
        """Names the changed files that look like schemas, and that no version reads."""
        sources = (self._base, self._layout.working_files())
        real = {source.real(path) for source in sources for path in covered}
        unread = [
            path
            for path in self._changed - covered - real
            if path.suffix.lower() in DATA_SUFFIXES
            and path.is_relative_to(self._repo.root)
            and "examples" not in path.relative_to(self._repo.root).parts
            and not self._layout.is_ignored(path)
            and any(could_be_schema(source, path) for source in sources)
        ]
        if not unread:
            return
        # A schema that moved, with its settings, is not found at the base and would pass for a new one.
        has_moved = self._new and not self._old and any(map(self._base.is_file, unread))
        message = f"Changed, but part of no version and so not compared: {self._names(unread)}."
        fix = "Under [schema] in specmill.toml, add such a file to `files` or to `ignore`."
        if has_moved:
            fix = "To compare a schema that moved, run `specmill diff GITREF:old-path new-path`."
        rule = RuleName.BASE_UNREADABLE if has_moved else RuleName.FILES_NOT_COMPARED
        self._note(rule, message, fix, "warning")

    def _note_settings(self) -> None:
        """Warns of an edit to the settings. They describe both sides, so it can hide what the branch did."""
        sources = (self._base, self._layout.working_files())
        texts = [source.read(self._repo.root / SETTINGS_FILE) for source in sources]
        with suppress(ValueError):
            old, new = (tomllib.loads((text or b"").decode("utf-8-sig")).get("schema") for text in texts)
            if texts[0] is not None and old != new:
                message = f"This branch edits [schema] in {SETTINGS_FILE}, and that was not compared."
                fix = "See that no schema has left `files`, or has joined `ignore`."
                self._note(RuleName.FILES_NOT_COMPARED, message, fix, "warning")

    def _names(self, paths: Iterable[Path]) -> str:
        return first_few(sorted(relative_name(path, self._repo.root) for path in paths), _MOST_NAMES)


def _merge_base(checkout: Checkout, ref: str) -> str:
    commit = checkout.require_commit(ref)
    # During a merge, the working tree has the changes of both parents.
    heads = list(filter(None, map(checkout.resolve, ("HEAD", "MERGE_HEAD"))))
    base = checkout.ask("merge-base", commit, *heads) if heads else None
    if base:
        return base
    if checkout.is_shallow:
        message = f"This clone is shallow, and lacks the commit where this branch left {ref}."
        fix = "Run `git fetch --unshallow`. In GitHub Actions, give checkout `fetch-depth: 0`."
        raise SpecmillError(Finding(RuleName.HISTORY_SHALLOW, message, fix=fix))
    fix = f"To compare them all the same, run `specmill diff {ref}:path`."
    raise SpecmillError(
        Finding(RuleName.GIT_REF_UNKNOWN, f"This branch shares no commit with {ref}.", fix=fix)
    )


def _read_with_mistakes_of(old: Schema | None, new: Version) -> Schema:
    """Reads NEW. Only a mistake that the branch brings is an error, and one that it merely moves is not."""
    schema = read_schema(new, lenient=True)
    known = {mistake.message for mistake in old.warnings} if old else set()
    inherited = [mistake for mistake in schema.warnings if mistake.message in known]
    return schema if len(inherited) == len(schema.warnings) else read_schema(new, inherited=inherited)


def _differing_files(old: Schema, new: Schema) -> set[Path]:
    """Finds the files that only one schema has, or that differ in more than white space."""
    before, after = ({(file.path, json.dumps(file.value)) for file in side.files} for side in (old, new))
    return {path for path, _ in before ^ after}


def _with_warnings_once(report: Report) -> Report:
    """Removes repeated warnings. If both sides have one, the working tree's comes later and is kept."""
    warnings = {
        (warning.rule, warning.message, warning.path and warning.path.name.rpartition(":")[2]): warning
        for warning in report.warnings
        if warning.rule not in _OF_THE_WHOLE_DRAFT
    }
    return Report(report.changes, tuple(warnings.values()))
