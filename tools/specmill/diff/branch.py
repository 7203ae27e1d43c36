"""Reviews a branch: the versions where it left another ref, against those of the working tree."""

import json
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from specmill.core.files import relative_name
from specmill.core.findings import Finding, Level, SpecmillError
from specmill.core.git import Checkout
from specmill.core.words import first_few
from specmill.diff.report import UNREAD, Change, Report
from specmill.diff.sides import following
from specmill.repo.frozen import recorded_names
from specmill.repo.places import RECORD_FILE
from specmill.repo.root import Repo
from specmill.repo.settings.schema import DRAFT
from specmill.repo.settings.tables import SETTINGS_FILE
from specmill.repo.sources import DATA_SUFFIXES, CommittedFiles, are_blank
from specmill.repo.version import Version
from specmill.repo.version_names import parse_version_name, without_v
from specmill.schema.load import read_schema
from specmill.schema.model import Schema
from specmill.schema.recognise import could_be_schema

NOT_COMPARED = "base-unreadable"
"""The rule of the warning that a schema was edited, and that its earlier state could not be read."""

_MOST_NAMES = 10
_OF_THE_WHOLE_DRAFT = ("waiver-unmatched", "type-unmatched", "example-type-unknown")
"""These warnings are for `check` and the diff since the release. A waiver may be for an earlier branch."""


@dataclass(frozen=True)
class VersionReport:
    """What a branch changed in one version. The `caption` says what was compared."""

    version: Version
    report: Report
    caption: str


@dataclass
class Review:
    parts: list[VersionReport] = field(default_factory=list)
    """One for each version that has changes."""
    findings: list[Finding] = field(default_factory=list)
    """What else the branch did to schemas. A review says "No changes" only if both lists are empty."""

    def note(self, rule: str, message: str, fix: str | None = None, level: Level = "notice") -> None:
        self.findings.append(Finding(rule, message, fix=fix, level=level))


class GitBranch:
    """The working tree, and the commit at which it left `ref`. Today's settings describe both."""

    def __init__(self, repo: Repo, ref: str) -> None:
        self._repo, self._layout = repo, repo.layout
        self._checkout = checkout = repo.checkout or Checkout(repo.root)
        commit = _merge_base(checkout, ref)
        short = checkout.run("rev-parse", "--short", commit)
        self._base = CommittedFiles(checkout, commit, short)
        self._place = f"{short}, where this branch left {ref}"
        self.caption = f"Compared {self._place}, with the working tree."
        self._old = self._by_name(self._layout.versions_at(commit, short))
        self._new = self._by_name(each for each in self._layout.versions if not each.tag)
        self._changed = {
            *checkout.paths("diff", "--name-only", "--no-renames", "--no-relative", "-z", commit, "--"),
            *checkout.paths("ls-files", "--others", "--exclude-standard", "-z"),
        }

    @cached_property
    def new_releases(self) -> list[Version]:
        """Those that this branch has recorded, and whose waivers it has therefore spent."""
        record = self._layout.records / RECORD_FILE
        before = recorded_names(self._base.read(record))
        return [
            each for each in self._layout.versions if each.is_release and without_v(each.name) not in before
        ]

    def review(self, compare: Callable[[Schema, Schema], Report]) -> Review:
        review = Review()
        versions = [*self._old.values(), *self._new.values()]
        if not versions:
            review.note("version-unknown", f"There is no {self._layout.place_of(DRAFT)} to compare.")
        covered = {path for version in versions for path in version.files.values()}
        differing: set[Path] = set()
        explained: set[Path] = set()
        for new in self._new.values():
            old = self._old.get(new.name) or self._predecessor(new)
            before, after = self._read(old, new, review)
            covered.update(file.path for schema in (before, after) if schema for file in schema.files)
            if new.name not in self._old:
                how = f"It was compared with {old.name}." if old and before else "It was not compared."
                review.note("version-added", f"This branch adds the version {new.name}. {how}")
            if not (old and before and after and (paths := _differing_files(before, after))):
                continue
            report = compare(before, after)
            if report.changes:
                explained |= paths
                caption = f"Compared {old.name} at {self._place}, with {new.name} in the working tree."
                caption = caption if old.name in self._old else f"Compared {old.name} with {new.name}."
                review.parts.append(VersionReport(new, _with_warnings_once(report), caption))
            elif old.name == new.name:
                differing |= paths
        self._note_removals(review)
        if differing - explained:
            message = f"Edited, with no change in meaning: {self._names(differing - explained)}."
            review.note("files-edited", message)
        self._note_unread(covered, review)
        self._note_settings(review)
        return review

    def _by_name(self, versions: Iterable[Version]) -> dict[str, Version]:
        """Oldest first. An empty placeholder is no version."""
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
        """What a version that the branch adds was made from."""
        draft = self._old.get(self._layout.settings.draft)
        if draft and self._layout.settings.draft in self._new:
            # It is a release of the draft, whose breaks came with other branches.
            return None
        if draft and added is next(reversed(self._new.values())):
            return draft
        lower = (each for each in (self._new | self._old).values() if self._order(each) < self._order(added))
        return max(lower, key=self._order, default=None)

    def _read(self, old: Version | None, new: Version, review: Review) -> tuple[Schema | None, Schema | None]:
        """Reads what can be read. It raises only for a fault that the branch may have brought."""
        before, fault = None, None
        try:
            before = read_schema(old, tolerate_slips=True) if old else None
        except SpecmillError as error:
            fault = error.finding
        # What no release has named yet is called as at the base, so that a new file does not rename it.
        if old and before and new.is_draft and old.name == new.name:
            new = following(old, new)
        try:
            after = read_schema(new, tolerate_slips=True) if fault else _read_with_slips_of(before, new)
        except SpecmillError:
            if fault and self._changed.isdisjoint(new.files.values()):
                return None, None
            raise
        self._refuse_submodules(after, old)
        if old and fault:
            message = f"{new.name} was not compared, since {old.name} cannot be read at {self._place}."
            review.note(NOT_COMPARED, f"{message} {SpecmillError(fault)}", level="warning")
        return before, after

    def _refuse_submodules(self, schema: Schema, old: Version | None) -> None:
        """A commit does not hold a submodule's files. Vendored ones are read from disk on both sides."""
        for file in schema.files:
            folder = self._checkout.submodule_of(file.path)
            if folder and (folder in self._changed or not (old and old.source.is_file(file.path))):
                message = f"This file lies in a submodule, so it cannot be read at {self._place}."
                fix = "Compare two checkouts on disk, or run the diff in the submodule."
                raise SpecmillError(Finding("file-unreadable", message, file.path, fix=fix))

    def _note_removals(self, review: Review) -> None:
        for name, old in self._old.items():
            if name in self._new:
                continue
            parsed, message = parse_version_name(name), f"This branch removes the version {name}."
            if (parsed and parsed.is_final) or not self._new:
                change = Change("major", "version-removed", "", message, breaks=("code",))
                review.parts.append(VersionReport(old, Report((change,)), self.caption))
            else:
                review.note("version-removed", message)

    def _note_unread(self, covered: set[Path], review: Review) -> None:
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
        review.note(NOT_COMPARED if has_moved else UNREAD, message, fix, "warning")

    def _note_settings(self, review: Review) -> None:
        """Today's settings read both sides, so an edit to them can hide what else the branch did."""
        sources = (self._base, self._layout.working_files())
        texts = [source.read(self._repo.root / SETTINGS_FILE) for source in sources]
        with suppress(ValueError):
            old, new = (tomllib.loads((text or b"").decode("utf-8-sig")).get("schema") for text in texts)
            if texts[0] is not None and old != new:
                message = f"This branch edits [schema] in {SETTINGS_FILE}, and that was not compared."
                fix = "See that no schema has left `files`, or has joined `ignore`."
                review.note(UNREAD, message, fix, "warning")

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
        raise SpecmillError(Finding("history-shallow", message, fix=fix))
    fix = f"To compare them all the same, run `specmill diff {ref}:path`."
    raise SpecmillError(Finding("git-ref-unknown", f"This branch shares no commit with {ref}.", fix=fix))


def _read_with_slips_of(old: Schema | None, new: Version) -> Schema:
    """Only a slip that the branch brings is an error. One that it moves is not."""
    schema = read_schema(new, tolerate_slips=True)
    known = {slip.message for slip in old.slips} if old else set()
    inherited = [slip for slip in schema.slips if slip.message in known]
    return schema if len(inherited) == len(schema.slips) else read_schema(new, inherited=inherited)


def _differing_files(old: Schema, new: Schema) -> set[Path]:
    """The files that only one schema has, or that differ in more than white space."""
    before, after = ({(file.path, json.dumps(file.value)) for file in each.files} for each in (old, new))
    return {path for path, _ in before ^ after}


def _with_warnings_once(report: Report) -> Report:
    """Of a warning that both sides have, it keeps the working tree's, which comes later."""
    warnings = {
        (each.rule, each.message, each.path and each.path.name.rpartition(":")[2]): each
        for each in report.warnings
        if each.rule not in _OF_THE_WHOLE_DRAFT
    }
    return Report(report.changes, tuple(warnings.values()))
