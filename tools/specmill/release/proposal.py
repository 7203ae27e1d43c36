"""Decides what a release would be, and finds the reasons to refuse it.

`propose` picks the version, diffs it, and gives it a name, a number and a tag. Each `check_` function yields
findings that say what to do, and an error among them refuses the release. `promote` calls them in order.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from specmill.core.findings import Finding, Refusal, RuleName, SpecmillError
from specmill.core.git import Checkout
from specmill.core.phrases import first_few
from specmill.diff.report import Report
from specmill.diff.sides import latest_on_branch
from specmill.docs.tree import Tree
from specmill.generate.run import generate
from specmill.release.frozen import check_frozen
from specmill.release.record import FIRST_NUMBER, label_of, level_of, next_number, number_parts, parse_number
from specmill.release.releases import (
    Release,
    all_tags,
    candidate_tag,
    candidate_tags,
    compare_schemas,
    date_in,
    have_same_text,
    release_settings,
    release_tag,
)
from specmill.release.schema_copy import Renaming, root_id
from specmill.release.specification import revised_pages
from specmill.release.transaction import MOST_NAMED, changed_files
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT, SETTINGS_FILE
from specmill.repo.sources import WorkingFiles, are_blank
from specmill.repo.version import PathPattern, parse_version_name, without_v
from specmill.schema.examples import check_examples
from specmill.schema.load import read_schema
from specmill.schema.model import Schema
from specmill.schema.values import Json

_GIT_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
"""The files in git's folder that show an operation to be unfinished."""
_OTHER_DATE = "Give a later date with --date (DATE= for make)."
_OTHER_NUMBER = "Give a higher number with --version (VERSION= for make)."
_ALLOW_BREAKING = "--allow-breaking (ALLOW_BREAKING=1 for make)"


@dataclass(frozen=True)
class Request:
    """The options of `specmill release`."""

    date: str | None = None
    """The default is today in UTC."""
    number: str | None = None
    """A number as `parse_number` returns it. By default, the diff decides."""
    candidate: bool = False
    dry_run: bool = False
    allow_breaking: bool = False
    no_tag: bool = False


@dataclass(frozen=True)
class Proposal:
    """A release, or a release candidate, that has not been made yet."""

    request: Request
    schema: Schema
    """The draft or, in a repo without one, the newest version that is not recorded."""
    name: str
    number: str
    date: str
    tag: str
    is_named_by_date: bool
    previous: Release | None
    since: Release | None
    """The newest readable release, which `report` compares with. It is None if nothing was compared."""
    report: Report
    revised: tuple[str, ...]
    """The pages of the specification whose text differs from the previous release's."""

    @property
    def label(self) -> str:
        return label_of(self.name, self.number)

    def copies_draft(self, repo: Repo) -> bool:
        """Tells whether the release gets a copy of the draft, and does not take its files where they lie."""
        return self.schema.version.is_draft and not repo.layout.releases_are_tags


def propose(tree: Tree, releases: Sequence[Release], request: Request, compare: bool) -> Proposal:
    """Works out the next release. With `compare=False` no diff is made, as when a release was edited."""
    repo = tree.repo
    newest_first = _releases_to_follow(repo, releases, request)
    existing = None if repo.layout.draft else _newest_unrecorded(repo, newest_first, request)
    previous = existing.previous if existing else next(iter(newest_first), None)
    schema = read_schema(existing.version if existing else repo.layout.require(DRAFT))
    since, report = _compare_with_readable(repo, previous if compare else None, schema)
    by_diff = next_number(previous.number, level_of(report.changes)) if previous else _first_number(repo)
    number = request.number or by_diff
    date = datetime.now(UTC).date().isoformat() if request.date is None else request.date

    sample_name = _sample_name(repo, releases)
    if existing:
        name = existing.name
        number = existing.version.number or number
        date = date_in(name) or date
    elif sample_name:
        name = spelled_like(number, sample_name)
        number = without_v(name)
    else:
        name = f"v{date}" if previous and previous.name.startswith("v") else date
    if request.candidate:
        name = number = _next_candidate(repo, number)
    return Proposal(
        request=request,
        schema=schema,
        name=name,
        number=number,
        date=date,
        tag=candidate_tag(repo, name, date) if request.candidate else release_tag(repo, name, number, date),
        is_named_by_date=not (existing or sample_name or request.candidate),
        previous=previous,
        since=since,
        report=report,
        revised=revised_pages(tree, schema, previous.name, name) if previous else (),
    )


def after_command(tree: Tree, old: Proposal) -> Proposal:
    """Reads the schema and pages again, as `[release] run` has left them. The name and number stay."""
    schema = read_schema(tree.repo.layout.require(old.schema.version.name))
    report = old.report
    if old.since and not have_same_text(old.schema, schema):
        report = compare_schemas(tree.repo, read_schema(old.since.version), schema, all_waivers=True)
    revised = revised_pages(tree, schema, old.previous.name, old.name) if old.previous else ()
    return replace(old, schema=schema, report=report, revised=revised)


def spelled_like(number: str, sample: str) -> str:
    """Spells a number as the repo spells its versions: `v3.1` for `3.1.0`, if the sample is `v3.0`."""
    match = re.match(r"([vV]?)([0-9]+(?:([.]|__?)[0-9]+)*)", sample)
    assert match, "the sample is a numbered version"
    length = len(re.split("[._]+", match[2]))
    parts = number.split(".") + ["0"] * (length - 3)
    while len(parts) > length and parts[-1] == "0":
        parts.pop()
    return match[1] + (match[3] or ".").join(parts)


def _releases_to_follow(repo: Repo, releases: Sequence[Release], request: Request) -> list[Release]:
    """Lists the final releases, newest first. A backport leaves out the higher ones that its branch lacks."""
    final = [release for release in reversed(releases) if release.version.is_release]
    if request.number and repo.layout.releases_are_tags:
        assert repo.checkout
        lower = [release for release in final if number_parts(release.number) <= number_parts(request.number)]
        higher = final[: len(final) - len(lower)]
        merged_tags = repo.checkout.merged_tags()
        merged_tags += (release.entry.tag_on_merge for release in final if release.entry)
        is_backport = lower and not any(release.version.tag in merged_tags for release in higher)
        return lower if is_backport else final
    # Without a given number, an older line of work would be released on top of the highest release.
    followed, latest = latest_on_branch(repo), repo.layout.latest
    if followed and latest and followed is not latest:
        message = f"This branch follows {followed.name}, and lacks the higher release {latest.name}."
        fix = "Give a backport's number with --version (VERSION= for make), or merge that release."
        raise Refusal(Finding(RuleName.BRANCH_BEHIND, message, fix=fix))
    return final


def _newest_unrecorded(repo: Repo, newest_first: Sequence[Release], request: Request) -> Release:
    """Picks the version to release in a repo that has no draft."""
    layout = repo.layout
    newest = next((release for release in newest_first if not release.recorded), None)
    if not layout.versions or layout.releases_are_tags:
        message = f"There is no schema in {layout.place_of(DRAFT)} to release."
        fix = "Write it and commit it, or set `files` under [schema] in specmill.toml."
    elif request.candidate:
        message = "A candidate is a tag on the draft, and this repo has no draft."
        fix = f"Add a pre-release instead, such as {layout.place_of('2.0-rc.1')}. It is never frozen."
    elif not newest:
        message = "There is no draft, and every version is recorded or is a pre-release."
        fix = f"Add the new version as {layout.place_of('<version>')}, and commit it."
    elif (
        request.number
        and newest.version.number
        and number_parts(newest.version.number) != number_parts(request.number)
    ):
        message = f"The version to release is {newest.name}, and its name is its number."
        raise Refusal(
            Finding(RuleName.VERSION_INVALID, message, fix="Leave --version out, or rename the version.")
        )
    else:
        return newest
    raise Refusal(Finding(RuleName.DRAFT_MISSING, message, fix=fix))


def _compare_with_readable(
    repo: Repo, newest: Release | None, schema: Schema
) -> tuple[Release | None, Report]:
    """Diffs the schema against the newest release that can be read, and returns that release too."""
    for release in (newest, *newest.earlier) if newest else ():
        try:
            old = read_schema(release.version)
        except SpecmillError:
            continue
        return release, compare_schemas(repo, old, schema, all_waivers=True)
    return None, Report()


def _first_number(repo: Repo) -> str:
    """Numbers a first release: 1.0.0, unless pre-releases or older tags have got further."""
    numbers = [FIRST_NUMBER]
    for version in repo.layout.versions:
        if version.number and version.state == "prerelease":
            numbers.append(".".join(map(str, number_parts(version.number)[:3])))
    for tag in all_tags(repo) if repo.layout.releases_are_tags else ():
        if number := parse_number(PathPattern(repo.layout.settings.tags).version_of(tag) or ""):
            numbers.append(next_number(number, "minor"))
    return max(numbers, key=number_parts)


def _sample_name(repo: Repo, releases: Sequence[Release]) -> str | None:
    """Finds a name that shows how the repo spells numbers. Returns None if its versions are dates."""
    versions = [release.version for release in releases]
    if final := [version for version in versions if version.is_release]:
        return final[-1].name if final[-1].number else None
    names = [version.name for version in (*repo.layout.placeholders, *versions) if version.number]
    is_numbered = repo.layout.releases_are_tags or "v\0" in repo.layout.place_of("\0")
    return next(reversed(names), FIRST_NUMBER if is_numbered else None)


def _next_candidate(repo: Repo, number: str) -> str:
    """Names the next candidate for a release of this number, such as `1.2.0-rc.3`."""
    existing = (re.split("(?i)rc[-._]?", name) for name in candidate_tags(repo))
    counts = [int(count) for start, count in existing if number_parts(start) == number_parts(number)]
    return f"{number}-rc.{max(counts, default=0) + 1}"


# Reasons to refuse


def check_earlier_releases(tree: Tree) -> list[Finding]:
    """Reports changes to earlier releases. Unfrozen pages are no error here: the release freezes them."""
    errors = (finding for finding in check_frozen(tree.repo, tree) if finding.level == "error")
    return [error for error in errors if error.rule != RuleName.PAGES_NOT_FROZEN]


def check_name(repo: Repo, proposal: Proposal) -> Iterator[Finding]:
    """Checks that the date is valid, and that the name is free and follows the previous release's."""
    name, previous, draft = proposal.name, proposal.previous, proposal.schema.version
    dated_previous = previous if proposal.is_named_by_date else None
    if not _is_date(proposal.date):
        message = f'"{proposal.date}" is not a date.'
        yield Finding(RuleName.DATE_INVALID, message, fix="Write a day of the calendar as YYYY-MM-DD.")
    elif dated_previous and name == dated_previous.name:
        yield _taken(proposal, f"{name} is taken: it is release {dated_previous.number}.")
    elif dated_previous and (parse_version_name(name) or ()) < (
        parse_version_name(dated_previous.name) or ()
    ):
        message = f"{name} is earlier than the last release, {dated_previous.label}."
        yield Finding(RuleName.DATE_EARLIER, message, fix=_OTHER_DATE)
    elif proposal.copies_draft(repo) and _is_number_higher(proposal):
        copy = repo.layout.planned(name, draft, draft.source)
        new_files = [path for path in copy.files.values() if path not in draft.files.values()]
        is_placeholder = any(version.name == name for version in repo.layout.placeholders)
        for path in filter(Path.exists, [copy.folder] if copy.folder else new_files):
            if not (is_placeholder and are_blank(filter(Path.is_file, path.rglob("*")), WorkingFiles())):
                kind = "folder" if path.is_dir() else "file"
                yield _taken(proposal, f"{name} is taken by this {kind}.", path)
                return


def check_something_changed(checkout: Checkout, proposal: Proposal) -> Iterator[Finding]:
    """Refuses a draft that equals the previous release.

    A tag covers the whole repo, so where releases are tags, new commits and a given number are enough.
    """
    previous = proposal.previous
    has_changed = proposal.report.changes or proposal.revised or proposal.since is not previous
    if not previous or has_changed or not proposal.schema.version.is_draft:
        return
    has_commits = previous.version.tag and previous.version.source.commit != checkout.resolve("HEAD")
    if not (has_commits and proposal.request.number):
        message = f"The draft equals the last release, {previous.label}, so there is nothing to release."
        fix = "Edit the draft first."
        if has_commits:
            fix += " To release the repo's other changes, give a number with --version (VERSION= for make)."
        yield Finding(RuleName.DRAFT_UNCHANGED, message, proposal.schema.path, fix=fix)


def check_number(proposal: Proposal) -> Iterator[Finding]:
    """Checks that the number rises as far as the diff calls for.

    A break needs consent: --allow-breaking, or a number that the maintainer chose and that shows the break.
    """
    previous, version = proposal.previous, proposal.schema.version
    if not previous:
        return
    bump = proposal.report.bump
    least = next_number(previous.number, level_of(proposal.report.changes))
    subject = "The draft" if version.is_draft else version.name
    if not _is_number_higher(proposal):
        message = f"{proposal.number} is not higher than the last release, {previous.label}."
        yield Finding(RuleName.VERSION_NOT_HIGHER, message, fix=_OTHER_NUMBER)
    elif proposal.request.allow_breaking:
        return
    elif number_parts(proposal.number) < number_parts(least):
        message = f"{subject} makes a {bump} change to {previous.label}, which calls for {least}."
        remedy = "Use that number" if version.is_draft or not version.number else "Rename the version"
        fix = f"{remedy}, or release {proposal.number} with {_ALLOW_BREAKING}."
        yield Finding(RuleName.VERSION_TOO_LOW, message, proposal.schema.path, fix=fix)
    elif bump == "major" and not (proposal.request.number or version.number):
        message = f"{subject} breaks the users of {previous.label}, so it would be {proposal.number}."
        fix = f"Make it compatible, or release it with {_ALLOW_BREAKING}."
        yield Finding(RuleName.BREAKING_CHANGE, message, proposal.schema.path, fix=fix)


def check_number_after_command(before: Proposal, after: Proposal) -> Iterator[Finding]:
    """Checks the number again after `[release] run`, since it was chosen before.

    If the command has only written the version into strings, a break is just a warning.
    """
    old, new = ([file.value for file in proposal.schema.files] for proposal in (before, after))
    is_harmless = _only_inserts(old, new, (without_v(after.name), after.number, after.date))
    for finding in check_number(after):
        finding = replace(finding, message=f"`run` under [release] has changed the schema. {finding.message}")
        fix = "If a property only names the version, list it in `version-fields` under [diff]."
        yield replace(finding, fix=fix, level="warning") if is_harmless else finding


def check_working_tree(repo: Repo, checkout: Checkout, inputs: list[Path]) -> Iterator[Finding]:
    """Checks that git is idle, and that the `inputs` are committed."""
    operations = [
        operation for name, operation in _GIT_OPERATIONS.items() if (checkout.git_dir / name).exists()
    ]
    if operations:
        yield Finding(
            RuleName.GIT_BUSY, f"A {operations[0]} is in progress.", fix="Finish it or abort it first."
        )
    # With `run`, the release commits every changed file, so none may hold other work.
    if release_settings(repo).run.strip() and (changed := changed_files(checkout)):
        names = first_few(list(map(checkout.name, changed)), MOST_NAMED)
        message = f"With `run` under [release], every tracked file must be committed. These are not: {names}."
        yield Finding(RuleName.UNCOMMITTED_CHANGES, message, fix="Commit them or stash them first.")
    else:
        yield from repo.files.uncommitted_findings(inputs)


def check_outputs(repo: Repo, proposal: Proposal) -> Iterator[Finding]:
    """Checks the examples, and the outputs of all versions.

    A mistake in another version's schema can no longer be mended, so it is only a warning.
    """
    yield from check_examples(proposal.schema)
    for finding in generate(repo, check=True).findings:
        is_mendable = finding.rule.startswith(("output-", RuleName.SCHEMA_MISNAMED))
        yield finding if is_mendable else replace(finding, level="warning")


def check_tag(repo: Repo, checkout: Checkout, proposal: Proposal) -> Iterator[Finding]:
    """Checks that the tag's name is valid and free."""
    tag = proposal.tag
    if tag.startswith("-") or checkout.ask("check-ref-format", f"refs/tags/{tag}") is None:
        setting = "`tags` in [schema]" if repo.layout.releases_are_tags else "`tag` in [release]"
        message = f'Git does not take "{tag}" as the name of a tag.'
        yield Finding(RuleName.TAG_INVALID, message, repo.root / SETTINGS_FILE, fix=f"Correct {setting}.")
    elif checkout.resolve(f"refs/tags/{tag}"):
        taken = _taken(proposal, f"The tag {tag} exists.")
        fix = "To record the version without a tag, run `specmill freeze`."
        yield taken if proposal.schema.version.is_draft else replace(taken, fix=fix)


def check_id(repo: Repo, proposal: Proposal) -> Iterator[Finding]:
    """Warns if the released `$id` will not name this version."""
    file = proposal.schema.files[0]
    uri, pointer = root_id(file)
    renamed = Renaming(repo, proposal.schema, proposal.name).uri(uri)
    if proposal.copies_draft(repo) and uri and proposal.name.lstrip("vV") not in renamed:
        message = "The $id has no segment that names a version, so every version has the same $id."
        fix = "Give it one, as in https://example.org/schema/draft/schema.json."
        yield Finding(RuleName.ID_UNDATED, message, file.shown, file.line(pointer), fix=fix, level="warning")
    elif not proposal.copies_draft(repo) and renamed != uri:
        message = f"The $id names another version than {proposal.name}, and is released as it is."
        fix = f"If that is not meant, write {renamed} first."
        yield Finding(RuleName.ID_OUTDATED, message, file.shown, file.line(pointer), fix=fix, level="warning")


def input_paths(tree: Tree, proposal: Proposal) -> list[Path]:
    """Lists the files and folders that a release reads, and that must therefore be committed."""
    root, layout = tree.repo.root, tree.repo.layout
    paths = {*layout.homes, *layout.refs, layout.records, tree.layout.directory, root / SETTINGS_FILE}
    paths.update(file.path for file in proposal.schema.files)
    on_disk = [version for version in layout.versions if not version.tag]
    # The last commit's draft has the files that were deleted since.
    for version in filter(None, [*on_disk, layout.draft_at("HEAD")]):
        paths.update(filter(None, [version.folder, version.examples, version.outputs]))
        paths.update(version.files.values(), version.mapped_examples)
    paths.discard(root)
    return sorted(path for path in paths if paths.isdisjoint(path.parents))


def _is_number_higher(proposal: Proposal) -> bool:
    return not proposal.previous or number_parts(proposal.number) > number_parts(proposal.previous.number)


def _taken(proposal: Proposal, message: str, path: Path | None = None) -> Finding:
    """Makes the error for a name that is in use. Its fix asks for another date, or another number."""
    if proposal.is_named_by_date:
        return Finding(RuleName.DATE_TAKEN, message, path, fix=_OTHER_DATE)
    return Finding(RuleName.VERSION_TAKEN, message, path, fix=_OTHER_NUMBER)


def _is_date(text: str) -> bool:
    try:
        return bool(date_in(text) and datetime.fromisoformat(text))
    except ValueError:
        return False


def _only_inserts(old: Json, new: Json, words: tuple[str, ...]) -> bool:
    """Tells whether two values differ only in strings, each of which now holds one of the words."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_only_inserts(old[key], new[key], words) for key in old)
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return all(_only_inserts(old[index], new[index], words) for index in range(len(old)))
    return old == new or (isinstance(new, str) and any(word in new for word in words))
