"""Makes a release or a candidate: looks for reasons not to, plans it, and carries it out.

Tags the releases that `--no-tag` made, once their pull request is merged.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.git import Checkout
from specmill.core.phrases import first_few
from specmill.diff.report import Change
from specmill.docs.tree import Tree, read_tree
from specmill.release import refusals
from specmill.release.frozen import (
    PAGES_NOT_FROZEN,
    check_frozen,
    pages_changed_at,
    schema_changed_at,
    untaggable_fix,
)
from specmill.release.plan import plan_release
from specmill.release.proposal import ProposedRelease, Request, as_stamped, propose
from specmill.release.record import ReleaseEntry, entries_in, label_of, number_parts, read_record, record_path
from specmill.release.recording import require_no_interrupted_release
from specmill.release.releases import (
    all_tags,
    changes_of,
    is_recorded_at,
    is_unmerged,
    list_releases,
    tag_message,
)
from specmill.release.schema_copy import Renaming, root_id
from specmill.release.specification import translation_findings
from specmill.release.transaction import (
    ReleaseCommit,
    Say,
    carry_out,
    is_interrupted,
    read_journal,
    recover,
    restore_after_kill,
    sole_release,
    stamping,
)
from specmill.repo.frozen import commit_that_brought
from specmill.repo.journal import records_lock
from specmill.repo.root import Repo
from specmill.repo.settings import SETTINGS_FILE, ReleaseSettings, read_table
from specmill.repo.sources import CommittedFiles
from specmill.schema.jsonfile import read_from
from specmill.schema.strays import ignored_findings


@dataclass(frozen=True)
class ReleaseResult:
    """What was released, would be, or was refused."""

    name: str
    number: str
    date: str | None
    changes: tuple[Change, ...]
    revised: tuple[str, ...]
    findings: list[Finding] = field(default_factory=list)
    """An error among them refused the release."""
    tag: str | None = None
    """None also for a release that is tagged after a merge."""
    files: list[Path] = field(default_factory=list)
    commit: str | None = None
    """The commit that was made, or for a candidate tagged."""

    @property
    def label(self) -> str:
        return label_of(self.name, self.number)


def release(repo: Repo, request: Request, show: Callable[[ProposedRelease], None], say: Say) -> ReleaseResult:
    """`show` gets the proposal with its diff before anything is written, and `say` the progress."""
    checkout = Checkout(repo.root)
    with ExitStack() as held:
        if not request.dry_run:
            held.enter_context(sole_release(checkout))
            held.enter_context(records_lock(repo))
        resumed = _resume(repo.reopened(), checkout, request, say) if is_interrupted(checkout) else None
        return resumed or _release(repo.reopened(), checkout, request, show, say)


def _resume(repo: Repo, checkout: Checkout, request: Request, say: Say) -> ReleaseResult | None:
    """Settles an interrupted release. The result is None unless that was the one asked for."""
    if request.dry_run:
        message = "A release is running, or was interrupted."
        raise Refusal(Finding("release-interrupted", message, fix="Run it again without --dry-run."))
    journal = read_journal(checkout)
    commit = recover(checkout, journal, say) if journal else None
    restore_after_kill(checkout, journal if not commit else None, say)
    if (
        not journal
        or commit != checkout.resolve("HEAD")
        or checkout.root / journal.record != record_path(repo)
    ):
        return None
    done = next((each for each in list_releases(repo) if each.name == journal.name), None)
    if not done or request.candidate or request.date not in (None, done.date):
        return None
    if request.number and number_parts(request.number) != number_parts(done.number):
        return None
    files = [checkout.root / name for name in sorted({*journal.files, *journal.stamped})]
    changes = changes_of(repo, done).changes
    return ReleaseResult(
        done.name, done.number, done.date, changes, done.revised, [], journal.tag or None, files, commit
    )


def _release(
    repo: Repo, checkout: Checkout, request: Request, show: Callable[[ProposedRelease], None], say: Say
) -> ReleaseResult:
    base = checkout.resolve("HEAD")
    if not (base and repo.checkout):
        message = "Git ignores this folder." if base else "The repository has no commit yet."
        raise Refusal(Finding("uncommitted-changes", message, fix="Commit the files first."))
    tree, releases = read_tree(repo), list_releases(repo)
    thawed = _thawed(tree)
    proposal = propose(repo, tree, releases, request, compare=not thawed)
    findings = [*thawed, *refusals.name_faults(repo, proposal)]
    if proposal.since:
        show(proposal)
    if not thawed:
        findings += refusals.nothing_new(repo, checkout, proposal, request)
        findings += refusals.number_faults(proposal, request)
    inputs = refusals.inputs(repo, tree, proposal)
    findings += refusals.unfinished_operations(checkout)
    command = read_table(repo.root, "release", ReleaseSettings).run.strip()
    uncommitted = list(refusals.uncommitted_anywhere(checkout)) if command else []
    findings += uncommitted or repo.files.uncommitted_findings(inputs)
    findings += (replace(each, level="error") for each in ignored_findings(repo.layout))
    # These are findings of `check` too. What only a release refuses has options of its own.
    findings += repo.rule_levels.apply([*refusals.output_faults(repo, proposal), *proposal.schema.slips])
    findings += translation_findings(tree, proposal.name)
    changes = proposal.report.changes
    result = ReleaseResult(proposal.name, proposal.number, proposal.date, changes, proposal.revised, findings)
    if _errors(findings):
        return result

    planned, notices = plan_release(tree, checkout, base, releases, proposal)
    findings += refusals.tag_faults(repo, checkout, proposal)
    elsewhere = [path for path in planned.files if set(inputs).isdisjoint([path, *path.parents])]
    findings += repo.files.uncommitted_findings(elsewhere)
    if not (request.candidate or _errors(findings)):
        findings += [*notices, *_remarks(repo, proposal, list(planned.files))]
        # The command may yet stamp the `$id`.
        if not command or request.candidate:
            findings += repo.rule_levels.apply(_id_remarks(repo, proposal))
    if _errors(findings):
        return result
    result = replace(result, tag=planned.tag or None, files=[] if request.candidate else list(planned.files))
    if request.dry_run:
        if command and not request.candidate:
            message = f"The release would first run this command, and commit what it changes: {command}"
            findings.append(Finding("run-skipped", message, level="notice"))
        return result
    checkout.require_identity()
    if request.candidate:
        checkout.run(
            "tag", "--annotate", f"--message=Release candidate {proposal.name}", "--", proposal.tag, base
        )
        return replace(result, commit=base)
    say(f"Releasing {proposal.label}.")
    if not command:
        return replace(result, commit=carry_out(checkout, planned, say))
    values = {"VERSION": proposal.number, "NAME": proposal.name, "DATE": proposal.date}
    variables = {f"SPECMILL_{name}": value for name, value in values.items()}
    with stamping(checkout, command, repo.root, variables, say) as stamped:
        proposal, planned, faults = _plan_again(repo.reopened(), checkout, base, proposal, request, stamped)
        findings[:] = [*(each for each in findings if each.rule != "specification-translation"), *faults]
        if _errors(findings):
            return replace(result, tag=None, files=[])
        commit = carry_out(checkout, planned, say)
    files = sorted({*planned.files, *stamped})
    return replace(
        result, changes=proposal.report.changes, revised=proposal.revised, files=files, commit=commit
    )


def _plan_again(
    repo: Repo, checkout: Checkout, base: str, before: ProposedRelease, request: Request, stamped: list[Path]
) -> tuple[ProposedRelease, ReleaseCommit, list[Finding]]:
    """Plans from the files as `[release] run` has left them, and finds what it has spoilt."""
    tree = read_tree(repo)
    proposal = as_stamped(repo, tree, before)
    planned, _ = plan_release(tree, checkout, base, list_releases(repo), proposal, stamped)
    outputs = (each for each in refusals.output_faults(repo, proposal) if each.path not in planned.files)
    faults = _errors([*_thawed(tree), *repo.rule_levels.apply([*outputs, *proposal.schema.slips])])
    faults += repo.rule_levels.apply(_id_remarks(repo, proposal))
    fix = "`run` under [release] caused this. Edit and mark the pages before the release, and not in it."
    for finding in translation_findings(tree, proposal.name):
        if finding.level == "error":
            faults.append(replace(finding, fix=fix))
        elif finding.rule == "specification-translation":
            faults.append(finding)
    for path in sorted(set(repo.files.uncommitted(refusals.inputs(repo, tree, proposal))) - set(stamped)):
        message = "`run` under [release] has made this file, and git does not track it."
        fix = "Remove it. Then let the command remove it too, or add it with `git add`."
        faults.append(Finding("uncommitted-changes", message, path, fix=fix))
    return proposal, planned, [*faults, *refusals.stamp_faults(before, proposal, request)]


def _thawed(tree: Tree) -> list[Finding]:
    """The changes to earlier releases. Pages that are not frozen yet are none: the release freezes them."""
    return [each for each in _errors(check_frozen(tree.repo, tree)) if each.rule != PAGES_NOT_FROZEN]


def _errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.level == "error"]


def _remarks(repo: Repo, proposal: ProposedRelease, written: list[Path]) -> Iterator[Finding]:
    """What the maintainer should know about a release that goes ahead."""
    schema = proposal.schema
    if proposal.previous and proposal.since is not proposal.previous:
        instead = (
            f"the changes are counted from {proposal.since.label}"
            if proposal.since
            else "nothing was compared"
        )
        yield Finding(
            "release-unreadable", f"{proposal.previous.label} cannot be read, so {instead}.", level="warning"
        )
    if not repo.layout.releases_are_tags:
        for file in schema.files:
            if repo.layout.renamed(file.path, schema.version, f"{proposal.name}0") == file.path:
                message = "The release refers to this file, so it is frozen too."
                fix = "To change it later, give the next version its own copy."
                yield Finding("shared-file-frozen", message, file.path, fix=fix, level="notice")
    if repo.root / SETTINGS_FILE in written:
        message = "A waiver holds for one release, so this one removes each [[diff.accept]] without `keep`."
        yield Finding("waivers-spent", message, repo.root / SETTINGS_FILE, level="notice")


def _id_remarks(repo: Repo, proposal: ProposedRelease) -> Iterator[Finding]:
    schema = proposal.schema
    file = schema.files[0]
    uri, pointer = root_id(file) or ("", "")
    renamed = Renaming(repo, schema, proposal.name).uri(uri)
    is_copied = schema.version.is_draft and not repo.layout.releases_are_tags
    if is_copied and uri and proposal.name.lstrip("vV") not in renamed:
        message = "The $id has no segment that names a version, so every version has the same $id."
        fix = "Give it one, as in https://example.org/schema/draft/schema.json."
        yield Finding("id-undated", message, file.shown, file.line(pointer), fix=fix, level="warning")
    elif not is_copied and renamed != uri:
        message = f"The $id names another version than {proposal.name}, and is released as it is."
        fix = f"If that is not meant, write {renamed} first."
        yield Finding("id-outdated", message, file.shown, file.line(pointer), fix=fix, level="warning")


_MOST_NAMED = 10


def tag_merged(repo: Repo, dry_run: bool) -> tuple[dict[str, str], list[Finding]]:
    """The commit of each new tag, and the findings. A release that cannot be tagged stops no other."""
    checkout = Checkout(repo.root)
    with sole_release(checkout):
        require_no_interrupted_release(repo)
        for finding in repo.files.uncommitted_findings([record_path(repo)]):
            raise Refusal(finding)
        entries = {entry.tag_on_merge: entry for entry in read_record(repo) if entry.tag_on_merge}
        existing = entries.keys() & all_tags(repo)
        taken = (
            tag for tag in sorted(existing) if not is_recorded_at(repo, checkout, f"refs/tags/{tag}", tag)
        )
        findings = [_taken(entries[tag]) for tag in taken]
        if existing == entries.keys():
            return {}, findings
        tree, commits = read_tree(repo), {}
        for tag in (tag for tag in entries if tag not in existing):
            try:
                commits[tag] = _commit_to_tag(tree, checkout, entries[tag])
            except Refusal as refusal:
                findings.append(refusal.finding)
        findings += (_unmerged(checkout, tag) for tag in commits if is_unmerged(repo, checkout, tag))
        if not dry_run:
            checkout.require_identity()
            for tag, commit in commits.items():
                message = tag_message(entries[tag].number, entries[tag].date)
                checkout.run("tag", "--annotate", f"--message={message}", "--", tag, commit)
    return commits, findings


def _commit_to_tag(tree: Tree, checkout: Checkout, entry: ReleaseEntry) -> str:
    repo, tag = tree.repo, entry.tag_on_merge
    commit = commit_that_brought(checkout, repo.layout.records, tag)
    # The oldest commit of a shallow clone seems to bring everything.
    if not commit or (checkout.is_shallow and not checkout.resolve(f"{commit}^")):
        message = f"This clone lacks the commit that brought {entry.label}."
        fix = "Run `git fetch --unshallow --tags`. In GitHub Actions, give checkout `fetch-depth: 0`."
        raise SpecmillError(Finding("history-shallow", message, fix=fix))
    source = CommittedFiles(checkout, commit, commit[:10])
    # An erratum may have changed the record since.
    recorded = next(
        each for each in entries_in(read_from(source, record_path(repo))) if each.tag_on_merge == tag
    )
    if changed := [*schema_changed_at(repo, recorded, source), *pages_changed_at(tree, recorded, source)]:
        names = first_few(list(map(repo.relative, changed)), _MOST_NAMED)
        message = (
            f"Commit {commit[:10]} brought {entry.label}, and these differ from the record there: {names}."
        )
        raise Refusal(Finding("merge-changed-release", message, fix=untaggable_fix(tag)))
    return commit


def _unmerged(checkout: Checkout, tag: str) -> Finding:
    message = f"{checkout.default_branch} does not have the release for {tag}."
    fix = f"If it is still to be merged, run `git tag --delete {tag}`, and tag it after the merge."
    return Finding("release-unmerged", message, fix=fix, level="warning")


def _taken(entry: ReleaseEntry) -> Finding:
    message = f"The tag {entry.tag_on_merge} exists, and its commit does not hold {entry.label}."
    return Finding(
        "version-taken", message, fix="If it is wrong, delete it and run this again.", level="warning"
    )
