"""The reasons not to release. Each says what to do."""

import datetime
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from specmill.core.findings import Finding, Level
from specmill.core.git import Checkout
from specmill.core.phrases import first_few
from specmill.docs.tree import Tree
from specmill.generate.run import generate
from specmill.release.proposal import ProposedRelease, Request
from specmill.release.record import number_parts
from specmill.release.releases import date_in
from specmill.release.transaction import changed_files
from specmill.repo.root import Repo
from specmill.repo.settings import SETTINGS_FILE
from specmill.repo.sources import WorkingFiles, are_blank
from specmill.repo.version import parse_version_name, without_v
from specmill.schema.examples import check_examples
from specmill.schema.values import Json

_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
_MOST_NAMED = 10
_OTHER_DATE = "Give a later date with --date (DATE= for make)."
_OTHER_NUMBER = "Give a higher number with --version (VERSION= for make)."
_ALLOW = "--allow-breaking (ALLOW_BREAKING=1 for make)"


def name_faults(repo: Repo, proposal: ProposedRelease) -> Iterator[Finding]:
    """The date must be one, and the name must be free and follow the last release's."""
    name, last = proposal.name, proposal.previous
    if not _is_date(proposal.date):
        message = f'"{proposal.date}" is not a date.'
        yield Finding("date-invalid", message, fix="Write a day of the calendar as YYYY-MM-DD.")
    elif proposal.is_dated and last and name == last.name:
        yield Finding("date-taken", f"{name} is taken: it is release {last.number}.", fix=_OTHER_DATE)
    elif (
        proposal.is_dated
        and last
        and (parse_version_name(name) or ()) < (parse_version_name(last.name) or ())
    ):
        yield Finding(
            "date-earlier", f"{name} is earlier than the last release, {last.label}.", fix=_OTHER_DATE
        )
    elif proposal.schema.version.is_draft and not (
        last and number_parts(proposal.number) <= number_parts(last.number)
    ):
        is_placeholder = any(version.name == name for version in repo.layout.placeholders)
        for path in _places_of_copy(repo, proposal):
            inside = filter(Path.is_file, path.rglob("*"))
            if path.exists() and not (is_placeholder and are_blank(inside, WorkingFiles())):
                yield _taken(
                    proposal, f"{name} is taken by this {'folder' if path.is_dir() else 'file'}.", path
                )
                return


def number_faults(proposal: ProposedRelease, request: Request) -> Iterator[Finding]:
    """A break needs consent: --allow-breaking, or a number that the maintainer chose and that shows it."""
    last, least, path = proposal.previous, proposal.least_number, proposal.schema.path
    if not (last and least):
        return
    version = proposal.schema.version
    subject = "The draft" if version.is_draft else version.name
    is_chosen = bool(request.number or version.number)
    if number_parts(proposal.number) <= number_parts(last.number):
        message = f"{proposal.number} is not higher than the last release, {last.label}."
        yield Finding("version-not-higher", message, fix=_OTHER_NUMBER)
    elif request.allow_breaking:
        return
    elif number_parts(proposal.number) < number_parts(least):
        message = f"{subject} makes a {proposal.report.bump} change to {last.label}, which calls for {least}."
        choose = "Use that number" if version.is_draft or not version.number else "Rename the version"
        yield Finding(
            "version-too-low", message, path, fix=f"{choose}, or release {proposal.number} with {_ALLOW}."
        )
    elif proposal.report.bump == "major" and not is_chosen:
        message = f"{subject} breaks the users of {last.label}, so it would be {proposal.number}."
        yield Finding(
            "breaking-change", message, path, fix=f"Make it compatible, or release it with {_ALLOW}."
        )


def nothing_new(
    repo: Repo, checkout: Checkout, proposal: ProposedRelease, request: Request
) -> Iterator[Finding]:
    """A draft that equals the last release. A tag covers the whole repo, so there a given number will do."""
    last = proposal.previous
    has_changed = proposal.report.changes or proposal.revised or proposal.since is not last
    if not last or has_changed or not proposal.schema.version.is_draft:
        return
    has_commits = last.version.tag and last.version.source.commit != checkout.resolve("HEAD")
    if not (has_commits and request.number):
        message = f"The draft equals the last release, {last.label}, so there is nothing to release."
        fix = "Edit the draft first."
        if has_commits:
            fix += " To release the repo's other changes, give a number with --version (VERSION= for make)."
        yield Finding("draft-unchanged", message, proposal.schema.path, fix=fix)


def output_faults(repo: Repo, proposal: ProposedRelease) -> Iterator[Finding]:
    """Stale outputs of any version stop a release. Another version's own mistakes cannot be mended."""
    yield from check_examples(proposal.schema)
    for finding in generate(repo, check=True).findings:
        is_unreadable = not finding.rule.startswith(("output-", "schema-misnamed"))
        yield replace(finding, level="warning") if is_unreadable else finding


def tag_faults(repo: Repo, checkout: Checkout, proposal: ProposedRelease) -> Iterator[Finding]:
    tag = proposal.tag
    if tag.startswith("-") or checkout.ask("check-ref-format", f"refs/tags/{tag}") is None:
        setting = "`tags` in [schema]" if repo.layout.releases_are_tags else "`tag` in [release]"
        message = f'Git does not take "{tag}" as the name of a tag.'
        yield Finding("tag-invalid", message, repo.root / SETTINGS_FILE, fix=f"Correct {setting}.")
    elif checkout.resolve(f"refs/tags/{tag}"):
        taken = _taken(proposal, f"The tag {tag} exists.")
        is_renamable = proposal.schema.version.is_draft
        yield (
            taken
            if is_renamable
            else replace(taken, fix="To record the version without a tag, run `specmill freeze`.")
        )


def unfinished_operations(checkout: Checkout) -> Iterator[Finding]:
    for name, operation in _OPERATIONS.items():
        if (checkout.git_dir / name).exists():
            yield Finding("git-busy", f"A {operation} is in progress.", fix="Finish it or abort it first.")
            return


def uncommitted_anywhere(checkout: Checkout) -> Iterator[Finding]:
    """With `run`, every changed file is committed, so none may hold other work."""
    if changed := changed_files(checkout):
        names = first_few(list(map(checkout.name, changed)), _MOST_NAMED)
        message = f"With `run` under [release], every tracked file must be committed. These are not: {names}."
        yield Finding("uncommitted-changes", message, fix="Commit them or stash them first.")


def stamp_faults(before: ProposedRelease, after: ProposedRelease, request: Request) -> Iterator[Finding]:
    """The number was chosen before `run`. A break that only puts the version into a text refuses nothing."""
    old, new = ([file.value for file in each.schema.files] for each in (before, after))
    is_stamp = _is_stamp(old, new, (without_v(after.name), after.number, after.date))
    for finding in number_faults(after, request):
        message = f"`run` under [release] has changed the schema. {finding.message}"
        fix = "If a property only names the version, list it in `version-fields` under [diff]."
        level: Level = "warning" if is_stamp else "error"
        yield replace(finding, message=message, fix=fix if is_stamp else finding.fix, level=level)


def _is_stamp(old: Json, new: Json, stamps: tuple[str, ...]) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_is_stamp(old[key], new[key], stamps) for key in old)
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return all(_is_stamp(was, now, stamps) for was, now in zip(old, new, strict=True))
    return old == new or (isinstance(new, str) and any(stamp in new for stamp in stamps))


def inputs(repo: Repo, tree: Tree, proposal: ProposedRelease) -> list[Path]:
    """The files and folders that a release reads, and that must therefore be committed."""
    layout = repo.layout
    versions = [version for version in layout.versions if not version.tag]
    # The commit's draft shows a file that was deleted since.
    versions += filter(None, [layout.draft_at("HEAD")])
    places = [*layout.homes, *layout.refs, layout.records, tree.layout.directory, repo.root / SETTINGS_FILE]
    for version in versions:
        places += filter(None, [version.folder, version.examples, version.outputs, *version.files.values()])
        places += version.mapped_examples
    places += [file.path for file in proposal.schema.files]
    wanted = set(places) - {repo.root}
    return sorted(place for place in wanted if wanted.isdisjoint(place.parents))


def _places_of_copy(repo: Repo, proposal: ProposedRelease) -> list[Path]:
    draft = proposal.schema.version
    if repo.layout.releases_are_tags:
        return []
    copy = repo.layout.planned(proposal.name, draft, draft.source)
    return (
        [copy.folder]
        if copy.folder
        else [path for path in copy.files.values() if path not in draft.files.values()]
    )


def _taken(proposal: ProposedRelease, message: str, path: Path | None = None) -> Finding:
    if proposal.is_dated:
        return Finding("date-taken", message, path, fix=_OTHER_DATE)
    return Finding("version-taken", message, path, fix=_OTHER_NUMBER)


def _is_date(text: str) -> bool:
    try:
        return bool(date_in(text) and datetime.date.fromisoformat(text))
    except ValueError:
        return False
