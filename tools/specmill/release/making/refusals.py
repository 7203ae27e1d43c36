"""The reasons not to release. Each says what to do."""

import datetime
from collections.abc import Iterable, Iterator
from pathlib import Path

from specmill.core.findings import Finding
from specmill.core.git import Checkout
from specmill.release.history import Release
from specmill.repo.root import DATE, SETTINGS_FILE, Repo
from specmill.schema.model import Schema

_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
_MOST_FILES = 10
_OTHER_DATE = "Give a later date with --date (DATE= for make)."


def date_faults(repo: Repo, date: str, releases: list[Release]) -> Iterator[Finding]:
    if not _is_date(date):
        message = f'"{date}" is not a date.'
        yield Finding("date-invalid", message, fix="Write a day of the calendar as YYYY-MM-DD.")
    elif taken := next((release for release in releases if release.date == date), None):
        yield Finding("date-taken", f"{date} is taken: it is release {taken.version}.", fix=_OTHER_DATE)
    elif releases and date < releases[-1].date:
        message = f"{date} is earlier than the last release, {releases[-1].label}."
        yield Finding("date-earlier", message, fix=_OTHER_DATE)
    elif (folder := repo.schema_dir / date).exists():
        yield Finding("date-taken", f"{date} is taken by this folder.", folder, fix=_OTHER_DATE)


def change_faults(draft: Schema, new: Release, last: Release, allow_breaking: bool) -> Iterator[Finding]:
    if not new.changes:
        message = f"The draft equals the last release, {last.label}, so there is nothing to release."
        yield Finding("draft-unchanged", message, draft.path, fix="Edit the draft first.")
    elif new.bump == "major" and not allow_breaking:
        message = f"The draft breaks the users of {last.label}, so it would be {new.version}."
        fix = "Make the draft compatible, or release it with --allow-breaking (ALLOW_BREAKING=1 for make)."
        yield Finding("breaking-change", message, draft.path, fix=fix)


def tag_faults(repo: Repo, checkout: Checkout, tag: str) -> Iterator[Finding]:
    if tag.startswith("-") or checkout.ask("check-ref-format", f"refs/tags/{tag}") is None:
        message = f'Git does not take "{tag}" as the name of a tag.'
        yield Finding("tag-invalid", message, repo.root / SETTINGS_FILE, fix="Correct `tag` in [release].")
    elif checkout.resolve(f"refs/tags/{tag}"):
        yield Finding("date-taken", f"The tag {tag} exists.", fix=_OTHER_DATE)


def unfinished_operations(checkout: Checkout) -> Iterator[Finding]:
    for name, operation in _OPERATIONS.items():
        if (checkout.git_dir / name).exists():
            yield Finding("git-busy", f"A {operation} is in progress.", fix="Finish it or abort it first.")
            return


def uncommitted(repo: Repo, checkout: Checkout, paths: Iterable[Path]) -> Iterator[Finding]:
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")
    entries = checkout.run("status", *options, "--", *map(checkout.pathspec, paths)).split("\0")
    if names := sorted(repo.relative(checkout.root / entry[3:]) for entry in entries if entry):
        more = [f"and {len(names) - _MOST_FILES} more"] if len(names) > _MOST_FILES else []
        message = "\n  ".join(["These files have uncommitted changes:", *names[:_MOST_FILES], *more])
        yield Finding("uncommitted-changes", message, fix="Commit them or stash them first.")


def _is_date(text: str) -> bool:
    try:
        return bool(DATE.fullmatch(text) and datetime.date.fromisoformat(text))
    except ValueError:
        return False
