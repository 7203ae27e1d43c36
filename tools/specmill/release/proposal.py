"""Decides what a release would be: which version it takes, what changed, and its name and number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.diff.report import Report
from specmill.diff.sides import latest_on_branch
from specmill.docs.tree import Tree
from specmill.release.record import FIRST_NUMBER, label_of, next_number, number_parts, spelled_like
from specmill.release.releases import (
    Release,
    compare_schemas,
    date_in,
    first_number,
    level_of,
    next_candidate,
    release_tag,
)
from specmill.release.specification import revised_pages
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT
from specmill.repo.version import without_v
from specmill.schema.load import read_schema
from specmill.schema.model import Schema


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    date: str | None = None
    """Today in UTC, unless given."""
    number: str | None = None
    """As `parse_number` gives it. The diff decides, unless it is given."""
    candidate: bool = False
    dry_run: bool = False
    allow_breaking: bool = False
    no_tag: bool = False


@dataclass(frozen=True)
class ProposedRelease:
    """A release, or a candidate for one, that has not been made yet."""

    schema: Schema
    """The draft. In a repo without one, the newest version that is not recorded."""
    name: str
    number: str
    date: str
    tag: str
    is_dated: bool
    """Whether the date is the name, so that no other release may have it."""
    is_candidate: bool
    is_tagged_on_merge: bool
    previous: Release | None
    since: Release | None
    """The last release that can be read, which `report` compares with. None if nothing was compared."""
    report: Report
    revised: tuple[str, ...]
    """The pages of the specification whose text differs from the last release's."""

    @property
    def label(self) -> str:
        return label_of(self.name, self.number)

    @property
    def least_number(self) -> str | None:
        """The number that the diff calls for. A first release takes any."""
        return next_number(self.previous.number, level_of(self.report.changes)) if self.previous else None


def propose(
    repo: Repo, tree: Tree, releases: Sequence[Release], request: Request, compare: bool
) -> ProposedRelease:
    """Unless `compare`, it makes no diff: a release that changed or went is no ground for one."""
    final = [release for release in releases if release.version.is_release]
    if request.number and repo.layout.releases_are_tags:
        final = _line_of(repo, final, request.number)
    else:
        _refuse_unnumbered_backport(repo)
    draft = repo.layout.draft
    existing = None if draft else _newest_unrecorded(repo, final, request)
    schema = read_schema(existing.version if existing else repo.layout.require(DRAFT))
    previous = existing.previous if existing else next(reversed(final), None)
    since, report = _compare(repo, previous, schema) if previous and compare else (None, Report())
    by_diff = next_number(previous.number, level_of(report.changes)) if previous else first_number(repo)
    number = request.number or by_diff
    date = datetime.now(UTC).date().isoformat() if request.date is None else request.date

    model = _model_name(repo, releases)
    is_dated = not existing and model is None and not request.candidate
    if existing:
        name, number, date = existing.name, existing.version.number or number, date_in(existing.name) or date
    elif model is None:
        name = f"v{date}" if previous and previous.name.startswith("v") else date
    else:
        name = spelled_like(number, model)
        number = without_v(name)
    tag = release_tag(repo, name, number, date)
    if request.candidate:
        number, tag = next_candidate(repo, number, date)
        name = number
    revised = revised_pages(tree, schema, previous.name, name) if previous else ()
    return ProposedRelease(
        schema=schema,
        name=name,
        number=number,
        date=date,
        tag=tag,
        is_dated=is_dated,
        is_candidate=request.candidate,
        is_tagged_on_merge=request.no_tag,
        previous=previous,
        since=since,
        report=report,
        revised=revised,
    )


def as_stamped(repo: Repo, tree: Tree, old: ProposedRelease) -> ProposedRelease:
    """The proposal with its schema and pages as `[release] run` has left them. Its name and number stay."""
    schema = read_schema(repo.layout.require(old.schema.version.name))
    report = old.report
    if old.since and [file.text for file in schema.files] != [file.text for file in old.schema.files]:
        report = compare_schemas(repo, read_schema(old.since.version), schema, waive=True)
    revised = revised_pages(tree, schema, old.previous.name, old.name) if old.previous else ()
    return replace(old, schema=schema, report=report, revised=revised)


def _line_of(repo: Repo, releases: list[Release], number: str) -> list[Release]:
    """The releases that this number follows. A backport leaves out higher ones that its branch lacks."""
    assert repo.checkout
    lower = [each for each in releases if number_parts(each.number) <= number_parts(number)]
    merged = repo.checkout.merged_tags()
    merged += (each.entry.tag_on_merge for each in releases if each.entry)
    is_backport = lower and not any(each.version.tag in merged for each in releases[len(lower) :])
    return lower if is_backport else releases


def _refuse_unnumbered_backport(repo: Repo) -> None:
    """The next number after the highest release would put an older line of work on top of it."""
    followed, latest = latest_on_branch(repo), repo.layout.latest
    if followed and latest and followed is not latest:
        message = f"This branch follows {followed.name}, and lacks the higher release {latest.name}."
        fix = "Give a backport's number with --version (VERSION= for make), or merge that release."
        raise Refusal(Finding("branch-behind", message, fix=fix))


def _compare(repo: Repo, previous: Release, schema: Schema) -> tuple[Release | None, Report]:
    for release, old in _readable(previous):
        return release, compare_schemas(repo, old, schema, waive=True)
    return None, Report()


def _readable(newest: Release) -> Iterator[tuple[Release, Schema]]:
    for release in (newest, *newest.earlier()):
        try:
            yield release, read_schema(release.version)
        except SpecmillError:
            continue


def _model_name(repo: Repo, releases: Sequence[Release]) -> str | None:
    """A name that shows how the repo spells numbers. None where its versions are dates."""
    final = [release for release in releases if release.version.is_release]
    if final:
        return final[-1].name if final[-1].version.number else None
    versions = (*repo.layout.placeholders, *(release.version for release in releases))
    trials = [version.name for version in versions if version.number]
    is_numbered = repo.layout.releases_are_tags or "v\0" in repo.layout.place_of("\0")
    return next(reversed(trials), FIRST_NUMBER if is_numbered else None)


def _newest_unrecorded(repo: Repo, releases: Sequence[Release], request: Request) -> Release:
    layout = repo.layout
    if not layout.versions or layout.releases_are_tags:
        message = f"There is no schema in {layout.place_of(DRAFT)} to release."
        fix = "Write it and commit it, or set `files` under [schema] in specmill.toml."
        raise Refusal(Finding("draft-missing", message, fix=fix))
    if request.candidate:
        message = "A candidate is a tag on the draft, and this repo has no draft."
        fix = f"Add a pre-release instead, such as {layout.place_of('2.0-rc.1')}. It is never frozen."
        raise Refusal(Finding("draft-missing", message, fix=fix))
    waiting = [release for release in releases if not release.recorded]
    if not waiting:
        message = "There is no draft, and every version is recorded or is a pre-release."
        fix = f"Add the new version as {layout.place_of('<version>')}, and commit it."
        raise Refusal(Finding("draft-missing", message, fix=fix))
    own = waiting[-1].version.number
    if own and request.number and number_parts(own) != number_parts(request.number):
        message = f"The version to release is {waiting[-1].name}, and its name is its number."
        raise Refusal(Finding("version-invalid", message, fix="Leave --version out, or rename the version."))
    return waiting[-1]
