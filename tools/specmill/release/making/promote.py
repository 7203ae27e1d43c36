"""Promotes the draft: looks for reasons not to, plans the release, and carries it out."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from specmill.core.findings import Finding, Refusal
from specmill.core.git import Checkout
from specmill.diff.compare import compare
from specmill.diff.report import Report
from specmill.generate.run import generate
from specmill.release.freeze import check_frozen
from specmill.release.history import Release, adoption_notices, following, list_releases
from specmill.release.making import refusals
from specmill.release.making.dating import dated_uri, root_id
from specmill.release.making.plan import plan_release
from specmill.release.specification import specification_state
from specmill.release.stored.record import record_path
from specmill.release.transaction.commit import Say, carry_out, recover
from specmill.release.transaction.journal import Journal, read_journal
from specmill.release.transaction.locks import sole_release
from specmill.repo.root import DRAFT, Repo
from specmill.schema.load import load_version
from specmill.schema.model import Schema


@dataclass(frozen=True)
class Request:
    date: str | None = None
    """Today in UTC, unless given."""
    dry_run: bool = False
    allow_breaking: bool = False


@dataclass(frozen=True)
class Outcome:
    release: Release
    findings: list[Finding] = field(default_factory=list)
    """An error among them refused the release."""
    tag: str | None = None
    files: list[Path] = field(default_factory=list)
    commit: str | None = None


def release(repo: Repo, request: Request, show: Callable[[Report], None], say: Say) -> Outcome:
    """`show` gets the diff before anything is written, and `say` the progress."""
    checkout = Checkout(repo.root)
    with nullcontext() if request.dry_run else sole_release(checkout):
        if (journal := read_journal(checkout)) and (
            outcome := _resume(repo, checkout, journal, request, say)
        ):
            return outcome
        return _release(repo, checkout, request, show, say)


def _resume(repo: Repo, checkout: Checkout, journal: Journal, request: Request, say: Say) -> Outcome | None:
    """Settles an interrupted release. The outcome is None unless that was the one asked for."""
    if request.dry_run:
        message = f"The release of {journal.name} is running, or was interrupted."
        raise Refusal(Finding("release-interrupted", message, fix="Run it again without --dry-run."))
    commit = recover(checkout, journal, say)
    asked_for = checkout.root / journal.record == record_path(repo) and request.date in (None, journal.name)
    if not (commit and asked_for and commit == checkout.resolve("HEAD")):
        return None
    files = [checkout.root / name for name in journal.files]
    return Outcome(list_releases(repo)[-1], [], journal.tag, files, commit)


def _release(
    repo: Repo, checkout: Checkout, request: Request, show: Callable[[Report], None], say: Say
) -> Outcome:
    if not (base := checkout.resolve("HEAD")):
        message = "The repository has no commit yet."
        raise Refusal(Finding("uncommitted-changes", message, fix="Commit the files first."))
    date = datetime.now(UTC).date().isoformat() if request.date is None else request.date
    draft = load_version(repo, DRAFT)
    releases = list_releases(repo)
    last = releases[-1] if releases else None
    # A release that changed or went is no ground for a diff.
    frozen = _errors(check_frozen(repo))
    report = compare(load_version(repo, last.date), draft) if last and not frozen else Report()
    new = following(last, date, report.changes)
    findings = [*frozen, *refusals.date_faults(repo, date, releases)]
    if last and not frozen:
        show(report)
        findings += refusals.change_faults(draft, new, last, request.allow_breaking)
    outputs = generate(repo, check=True)
    findings += [
        *refusals.unfinished_operations(checkout),
        *refusals.uncommitted(repo, checkout, [repo.schema_dir, repo.docs_dir]),
        *outputs.findings,
        *outputs.failed_examples,
        *specification_state(repo)[1],
    ]
    if _errors(findings):
        return Outcome(new, findings)

    plan = plan_release(repo, checkout, base, draft, releases, new)
    findings += refusals.tag_faults(repo, checkout, plan.tag)
    elsewhere = [path for path in plan.files if not {repo.schema_dir, repo.docs_dir} & set(path.parents)]
    findings += refusals.uncommitted(repo, checkout, elsewhere) if elsewhere else ()
    if _errors(findings):
        return Outcome(new, findings)
    findings += _remarks(repo, draft, releases, date)
    if request.dry_run:
        return Outcome(new, findings, plan.tag, list(plan.files))
    checkout.require_identity()
    say(f"Releasing {new.label}.")
    return Outcome(new, findings, plan.tag, list(plan.files), carry_out(checkout, plan, say))


def _errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.level == "error"]


def _remarks(repo: Repo, draft: Schema, releases: list[Release], date: str) -> Iterator[Finding]:
    yield from adoption_notices(repo, releases)
    if (identifier := root_id(draft)) and date not in dated_uri(identifier, date):
        message = "The $id has no segment that is `draft` or a date, so every version has the same $id."
        fix = "Give it one, as in https://example.org/schema/draft/schema.json."
        yield Finding(
            "id-undated", message, draft.path, draft.files[0].line("/$id"), fix=fix, level="warning"
        )
    for file in draft.files:
        if not file.path.is_relative_to(draft.path.parent):
            message = "The release refers to this file, so it is frozen too."
            fix = "To change it later, give the draft its own copy."
            yield Finding("shared-file-frozen", message, file.path, fix=fix, level="notice")
