"""Runs `specmill release`: checks the proposal, plans every byte in memory, and only then writes.

With `[release] run`, the release is planned twice: once to find the reasons to refuse it, and again from the
files as that command has left them.
"""

import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from msgspec import structs

from specmill.core.files import relative_name
from specmill.core.findings import Finding, Refusal, RuleName
from specmill.core.git import Checkout
from specmill.diff.report import Report
from specmill.docs.tree import Tree, read_tree
from specmill.generate.files import Destinations
from specmill.generate.run import OutputStore, has_content
from specmill.release.changelog import updated_changelog
from specmill.release.frozen import ignored_by_git
from specmill.release.proposal import (
    Proposal,
    Request,
    after_command,
    check_earlier_releases,
    check_id,
    check_name,
    check_number,
    check_number_after_command,
    check_outputs,
    check_something_changed,
    check_tag,
    check_working_tree,
    input_paths,
    propose,
)
from specmill.release.record import (
    NOTES_FILE,
    change_list_files,
    encode_record,
    list_folder,
    number_parts,
    record_path,
)
from specmill.release.recording import new_entry, record_releases
from specmill.release.releases import (
    Release,
    changes_of,
    fill_template,
    list_releases,
    release_settings,
    tag_message,
    title_of,
)
from specmill.release.schema_copy import copy_draft
from specmill.release.specification import copy_specification, omission_notices, translation_findings
from specmill.release.transaction import (
    ReleaseCommit,
    Say,
    carry_out,
    is_interrupted,
    read_journal,
    recover,
    release_lock,
    restore_after_kill,
    run_command,
)
from specmill.repo.journal import content, records_lock
from specmill.repo.root import Repo
from specmill.repo.settings import SETTINGS_FILE, DiffSettings, read_table
from specmill.schema.detection import ignored_findings
from specmill.schema.model import Schema

_LEAVE_THE_SUBMODULE = f"Make it an ordinary folder of this repo, or name another place in {SETTINGS_FILE}."


@dataclass(frozen=True)
class ReleaseResult:
    """What was released, would be released, or was refused."""

    release: Proposal | Release
    """It is a `Release` if this run has only finished an interrupted one."""
    report: Report
    findings: list[Finding]
    """An error among them has refused the release."""
    tag: str | None = None
    """It is None for a refused release, and for one that is tagged after a merge."""
    files: list[Path] = field(default_factory=list)
    commit: str | None = None
    """The commit that was made or, for a candidate, tagged."""


def release(repo: Repo, request: Request, show: Callable[[Proposal], None], say: Say) -> ReleaseResult:
    """Makes a release. `show` gets the proposal before anything is written, and `say` reports progress."""
    checkout = Checkout(repo.root)
    with ExitStack() as locks:
        if not request.dry_run:
            locks.enter_context(release_lock(checkout))
            locks.enter_context(records_lock(repo))
        resumed = _resume(repo.reopened(), checkout, request, say) if is_interrupted(checkout) else None
        return resumed or _release(repo.reopened(), checkout, request, show, say)


def _resume(repo: Repo, checkout: Checkout, request: Request, say: Say) -> ReleaseResult | None:
    """Finishes or takes back an interrupted release.

    It returns a result only if it has finished the requested release. Otherwise that is still to be made.
    """
    if request.dry_run:
        message = "A release is running, or was interrupted."
        raise Refusal(Finding(RuleName.RELEASE_INTERRUPTED, message, fix="Run it again without --dry-run."))
    journal = read_journal(checkout)
    commit = recover(checkout, journal, say) if journal else None
    restore_after_kill(checkout, None if commit else journal, say)
    if (
        not journal
        or commit != checkout.resolve("HEAD")
        or checkout.root / journal.record != record_path(repo)
    ):
        return None
    finished = next((release for release in list_releases(repo) if release.name == journal.name), None)
    if (
        not finished
        or request.candidate
        or request.date not in (None, finished.date)
        or (request.number and number_parts(request.number) != number_parts(finished.number))
    ):
        return None
    report = Report(changes_of(repo, finished).changes)
    files = [checkout.root / name for name in sorted({*journal.files, *journal.changed_by_command})]
    return ReleaseResult(finished, report, [], journal.tag or None, files, commit)


def _release(
    repo: Repo,
    checkout: Checkout,
    request: Request,
    show: Callable[[Proposal], None],
    say: Say,
) -> ReleaseResult:
    base = checkout.resolve("HEAD")
    if not (base and repo.checkout):
        message = "Git ignores this folder." if base else "The repository has no commit yet."
        raise Refusal(Finding(RuleName.UNCOMMITTED_CHANGES, message, fix="Commit the files first."))
    tree, releases = read_tree(repo), list_releases(repo)
    changed_releases = check_earlier_releases(tree)
    proposal = propose(tree, releases, request, compare=not changed_releases)
    findings = [*changed_releases, *check_name(repo, proposal)]
    if proposal.since:
        show(proposal)
    if not changed_releases:
        findings += [*check_something_changed(checkout, proposal), *check_number(proposal)]
    inputs = input_paths(tree, proposal)
    findings += check_working_tree(repo, checkout, inputs)
    findings += (replace(finding, level="error") for finding in ignored_findings(repo.layout))
    # `check` reports these too, so `[[rules]]` applies. What only a release refuses has options of its own.
    findings += repo.rule_levels.apply([*check_outputs(repo, proposal), *proposal.schema.warnings])
    findings += translation_findings(tree, proposal.name)
    if _errors(findings):
        return ReleaseResult(proposal, proposal.report, findings)

    planned, notices = _plan(tree, checkout, base, releases, proposal)
    findings += check_tag(repo, checkout, proposal)
    outside_inputs = [path for path in planned.files if set(inputs).isdisjoint([path, *path.parents])]
    findings += repo.files.uncommitted_findings(outside_inputs)
    command = "" if request.candidate else release_settings(repo).run.strip()
    if not (request.candidate or _errors(findings)):
        findings += [*notices, *_remarks(repo, proposal, planned)]
        # The command may yet put the version into the `$id`.
        if not command:
            findings += repo.rule_levels.apply(check_id(repo, proposal))
    if _errors(findings):
        return ReleaseResult(proposal, proposal.report, findings)

    files = [] if request.candidate else list(planned.files)
    result = ReleaseResult(proposal, proposal.report, findings, planned.tag or None, files)
    if request.dry_run:
        if command:
            message = f"The release would first run this command, and commit what it changes: {command}"
            findings.append(Finding(RuleName.RUN_SKIPPED, message, level="notice"))
        return result
    checkout.require_identity()
    if request.candidate:
        message = f"Release candidate {proposal.name}"
        checkout.run("tag", "--annotate", f"--message={message}", "--", proposal.tag, base)
        return replace(result, commit=base)
    say(f"Releasing {proposal.label}.")
    if command:
        return _release_with_command(repo, checkout, base, proposal, findings, command, say)
    return replace(result, commit=carry_out(checkout, planned, say))


def _release_with_command(
    repo: Repo,
    checkout: Checkout,
    base: str,
    proposal: Proposal,
    findings: list[Finding],
    command: str,
    say: Say,
) -> ReleaseResult:
    """Runs `[release] run`, plans and checks the release again, and carries it out."""
    variables = {
        "SPECMILL_VERSION": proposal.number,
        "SPECMILL_NAME": proposal.name,
        "SPECMILL_DATE": proposal.date,
    }
    with run_command(checkout, command, repo.root, variables, say) as changed:
        tree = read_tree(repo.reopened())
        final = after_command(tree, proposal)
        planned, _ = _plan(tree, checkout, base, list_releases(tree.repo), final, changed)
        # The translations' progress is reported afresh.
        findings = [finding for finding in findings if finding.rule != RuleName.SPECIFICATION_TRANSLATION]
        findings += [
            *_check_after_command(tree, final, planned),
            *check_number_after_command(proposal, final),
        ]
        if _errors(findings):
            return ReleaseResult(proposal, proposal.report, findings)
        commit = carry_out(checkout, planned, say)
    return ReleaseResult(
        final, final.report, findings, planned.tag or None, sorted({*planned.files, *changed}), commit
    )


def _check_after_command(tree: Tree, proposal: Proposal, planned: ReleaseCommit) -> Iterator[Finding]:
    """Repeats the checks whose outcome `[release] run` can have changed."""
    repo = tree.repo
    yield from check_earlier_releases(tree)
    outputs = (finding for finding in check_outputs(repo, proposal) if finding.path not in planned.files)
    yield from _errors(repo.rule_levels.apply([*outputs, *proposal.schema.warnings]))
    yield from repo.rule_levels.apply(check_id(repo, proposal))
    fix = "`run` under [release] caused this. Edit and mark the pages before the release, and not in it."
    for finding in translation_findings(tree, proposal.name):
        if finding.level == "error":
            yield replace(finding, fix=fix)
        elif finding.rule == RuleName.SPECIFICATION_TRANSLATION:
            yield finding
    for path in repo.files.uncommitted(input_paths(tree, proposal)):
        if path not in planned.changed_by_command:
            message = "`run` under [release] has made this file, and git does not track it."
            fix = "Remove it. Then let the command remove it too, or add it with `git add`."
            yield Finding(RuleName.UNCOMMITTED_CHANGES, message, path, fix=fix)


def _remarks(repo: Repo, proposal: Proposal, planned: ReleaseCommit) -> Iterator[Finding]:
    """Tells the maintainer what is worth knowing about a release that goes ahead."""
    schema, since = proposal.schema, proposal.since
    if proposal.previous and since is not proposal.previous:
        outcome = f"the changes are counted from {since.label}" if since else "nothing was compared"
        message = f"{proposal.previous.label} cannot be read, so {outcome}."
        yield Finding(RuleName.RELEASE_UNREADABLE, message, level="warning")
    for file in () if repo.layout.releases_are_tags else schema.files:
        # A file is shared between the versions if its path stays the same under another, made-up name.
        if repo.layout.renamed(file.path, schema.version, f"{proposal.name}0") == file.path:
            message = "The release refers to this file, so it is frozen too."
            fix = "To change it later, give the next version its own copy."
            yield Finding(RuleName.SHARED_FILE_FROZEN, message, file.path, fix=fix, level="notice")
    if repo.root / SETTINGS_FILE in planned.files:
        message = "A waiver holds for one release, so this one removes each [[diff.accept]] without `keep`."
        yield Finding(RuleName.WAIVERS_SPENT, message, repo.root / SETTINGS_FILE, level="notice")


def _errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.level == "error"]


# The plan


def _plan(
    tree: Tree,
    checkout: Checkout,
    base: str,
    releases: Sequence[Release],
    proposal: Proposal,
    changed_by_command: Sequence[Path] = (),
) -> tuple[ReleaseCommit, list[Finding]]:
    """Works out the commit to make on top of `base`, and notices of what else it records or leaves out."""
    repo, name, schema = tree.repo, proposal.name, proposal.schema
    _refuse_submodules(repo, checkout, schema.version.files.values(), _LEAVE_THE_SUBMODULE)
    recording = record_releases(tree, [old for old in releases if old.version is not schema.version])
    files: dict[Path, bytes] = {}
    if proposal.copies_draft(repo):
        schema, files = copy_draft(repo, checkout, schema, name)
    if ignored_sources := ignored_by_git(
        repo, (file.path for file in schema.files if file.path not in files)
    ):
        message = "Git ignores this file, so a release could not hold it."
        raise Refusal(
            Finding(RuleName.UNCOMMITTED_CHANGES, message, min(ignored_sources), fix="Commit it first.")
        )
    outputs = _outputs(repo, proposal.schema, schema, renew=bool(changed_by_command))
    changelog = updated_changelog(repo, checkout, proposal)
    copies = copy_specification(tree, proposal.schema, name)
    # The copy of a file that git tracks is committed, whatever an ignore rule says of its new name.
    untracked = ignored_by_git(repo, (copy.original for copy in copies))
    untracked_copies = [copy.path for copy in copies if copy.original in untracked]
    ignored = ignored_by_git(repo, [*outputs, *changelog, *untracked_copies])

    tag_on_merge = proposal.tag if proposal.request.no_tag else ""
    entry = new_entry(name, proposal.number, proposal.date, proposal.since, proposal.previous)
    entry = structs.replace(entry, revised=proposal.revised, tag_on_merge=tag_on_merge)
    entry = recording.freeze_schema(repo, entry, schema)
    pages = {copy.name: copy.data for copy in copies if copy.is_frozen and copy.path not in ignored}
    entry = recording.freeze_pages(tree, entry, pages)
    files = recording.files | files | outputs | {copy.path: copy.data for copy in copies}
    files |= _change_list(repo, proposal) | _settings_without_waivers(repo) | changelog
    files[record_path(repo)] = encode_record([*recording.entries, entry])
    planned = ReleaseCommit(
        name=name,
        number=proposal.number,
        base=base,
        message=fill_template(release_settings(repo).commit_message, name, proposal.number, proposal.date),
        tag="" if tag_on_merge else proposal.tag,
        tag_message=tag_message(proposal.number, proposal.date),
        files={path: files[path] for path in sorted(files) if content(path) != files[path]},
        record=record_path(repo),
        ignored=frozenset(ignored),
        changed_by_command=tuple(changed_by_command),
    )
    # A candidate is only a tag, so it commits no file.
    if not proposal.request.candidate:
        translated = {copy.path: copy.language.tag for copy in copies if copy.language != tree.languages.base}
        _refuse_submodules(
            repo, checkout, planned.files.keys() - ignored - translated.keys(), _LEAVE_THE_SUBMODULE
        )
        languages = sorted({translated[path] for path in translated if checkout.submodule_of(path)})
        fix = (
            f"Add {', '.join(languages)} to `release-omits` under [translations] in {SETTINGS_FILE}. "
            "The release then says how to make the copy."
        )
        _refuse_submodules(repo, checkout, translated, fix)
    return planned, [*recording.findings, *omission_notices(tree, copies)]


def _refuse_submodules(repo: Repo, checkout: Checkout, paths: Iterable[Path], fix: str) -> None:
    """Raises if any of the paths lies in a submodule, where it would need a commit of its own."""
    if submodules := sorted(set(filter(None, map(checkout.submodule_of, paths)))):
        names = ", ".join(relative_name(folder, repo.root) for folder in submodules)
        message = f"A release is one commit, so it cannot hold its files that lie in a submodule: {names}."
        raise Refusal(Finding(RuleName.RELEASE_IN_SUBMODULE, message, fix=fix))


def _outputs(repo: Repo, original: Schema, schema: Schema, *, renew: bool) -> dict[Path, bytes]:
    """Generates the outputs of the new version, `schema`, and the copies that follow `latest`.

    With `renew` it also updates those of the `original`, whose files `[release] run` may have changed.
    """
    store = OutputStore(repo)
    outputs = {}
    if renew:
        current = Destinations(repo, store.settings).place(original.version, store.files_of(original))
        outputs = {path: wanted for path, wanted in current.items() if not has_content(path, wanted)}
    # A tag has no folder for outputs.
    folder = None if repo.layout.releases_are_tags else schema.version.outputs
    if original.version.is_draft and (folder or store.settings.copies):
        outputs |= Destinations(repo, store.settings).place_release(folder, store.files_of(schema))
    return outputs


def _change_list(repo: Repo, proposal: Proposal) -> dict[Path, bytes]:
    """Renders the release's `changes.json` and `CHANGES.md`."""
    version = proposal.schema.version
    new_folder = version.folder and repo.layout.planned(proposal.name, version, version.source).folder
    files = change_list_files(
        list_folder(repo, proposal.name, new_folder),
        proposal.label,
        title_of(repo, proposal.since) if proposal.since else None,
        proposal.report.changes,
        proposal.revised,
    )
    # A version that exists already may have notes of the project's own.
    return {path: text for path, text in files.items() if not (path.name == NOTES_FILE and path.exists())}


# Waivers


def _settings_without_waivers(repo: Repo) -> dict[Path, bytes]:
    """Removes each `[[diff.accept]]` without `keep` from the settings, since it holds for one release."""
    if all(waiver.keep for waiver in read_table(repo.root, "diff", DiffSettings).accept):
        return {}
    path = repo.root / SETTINGS_FILE
    text = path.read_bytes().decode()
    old = text.removeprefix("\ufeff")
    new = without_waivers(old)
    if _lasting_settings(new) != _lasting_settings(old):
        message = "A release removes the waivers, and these stand in one value with other settings."
        fix = "Write each as a [[diff.accept]] table."
        raise Refusal(Finding(RuleName.SETTINGS_INVALID, message, path, fix=fix))
    return {path: new.encode("utf-8" if old == text else "utf-8-sig")}


def without_waivers(text: str) -> str:
    """Removes from TOML the waivers without `keep`, the comments above them and the blank lines after them.

    Every other byte stays.
    """
    waivers = iter(tomllib.loads(text).get("diff", {}).get("accept", []))
    output: list[str] = []
    header = ""
    is_lasting = follows_removal = False
    for statement in _toml_statements(text):
        first_character = statement.lstrip()[:1]
        if first_character == "[":
            header = statement
            is_waiver = _is_waiver(header)
            is_lasting = is_waiver and next(waivers).get("keep")
        else:
            is_waiver = first_character not in ("", "#") and _is_waiver(header + statement)
        if is_waiver and not is_lasting:
            while output and output[-1].lstrip().startswith("#"):
                output.pop()
            follows_removal = True
        elif first_character or not follows_removal or (output and output[-1].strip()):
            output.append(statement)
            follows_removal = False
    while follows_removal and output and not output[-1].strip():
        output.pop()
    return "".join(output)


def _is_waiver(toml: str) -> bool:
    return "accept" in tomllib.loads(toml).get("diff", {})


def _toml_statements(text: str) -> Iterator[str]:
    """Splits TOML into headers, settings, comments and blank lines. A setting runs on until it is valid."""
    statement = ""
    for line in text.splitlines(keepends=True):
        statement += line
        with suppress(tomllib.TOMLDecodeError):
            tomllib.loads(statement)
            yield statement
            statement = ""


def _lasting_settings(text: str) -> dict[str, Any]:
    """Parses the settings, and drops the waivers that a release uses up."""
    tables = tomllib.loads(text)
    diff = tables.setdefault("diff", {})
    diff["accept"] = [waiver for waiver in diff.get("accept", ()) if waiver.get("keep")]
    return tables
