"""Publishes releases that are committed: tags those merged from a pull request, and makes GitHub releases."""

import shutil
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from specmill.core.findings import Finding, Refusal, RuleName, SpecmillError
from specmill.core.git import Checkout
from specmill.core.phrases import first_few
from specmill.docs.tree import Tree, read_tree
from specmill.release.frozen import pages_changed_at, schema_changed_at, untaggable_fix
from specmill.release.record import (
    NOTES_FILE,
    ReleaseEntry,
    list_folder,
    parse_record,
    read_record,
    record_path,
    render_notes,
)
from specmill.release.releases import (
    all_tags,
    candidate_tags,
    changes_between,
    is_recorded_at,
    is_unmerged,
    list_releases,
    release_tag,
    tag_message,
    title_of,
)
from specmill.release.transaction import MOST_NAMED, release_lock, require_not_interrupted
from specmill.repo.frozen import commit_that_brought
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT, known_output_files
from specmill.repo.sources import CommittedFiles
from specmill.repo.version import Version, parse_version_name
from specmill.schema.jsonfile import read_from

_MOST_CHARACTERS = 120_000
"""GitHub takes notes of up to 125,000 characters."""
_RETRY_SECONDS = 30 * 24 * 60 * 60
"""GitHub lets a failed workflow run be repeated for this long."""


def tag_merged(repo: Repo, dry_run: bool) -> tuple[dict[str, str], list[Finding]]:
    """Tags the releases that `--no-tag` made, and returns the commit of each new tag with the findings.

    A release that cannot be tagged does not stop the others.
    """
    checkout = Checkout(repo.root)
    with release_lock(checkout):
        require_not_interrupted(repo.checkout)
        for finding in repo.files.uncommitted_findings([record_path(repo)]):
            raise Refusal(finding)
        entries = {entry.tag_on_merge: entry for entry in read_record(repo) if entry.tag_on_merge}
        existing = entries.keys() & all_tags(repo)
        findings = []
        for tag in sorted(existing):
            if not is_recorded_at(repo, checkout, f"refs/tags/{tag}", tag):
                message = f"The tag {tag} exists, and its commit does not hold {entries[tag].label}."
                fix = "If it is wrong, delete it and run this again."
                findings.append(Finding(RuleName.VERSION_TAKEN, message, fix=fix, level="warning"))
        untagged = [tag for tag in entries if tag not in existing]
        if not untagged:
            return {}, findings
        tree, commits = read_tree(repo), {}
        for tag in untagged:
            try:
                commits[tag] = _commit_to_tag(tree, checkout, entries[tag])
            except Refusal as refusal:
                findings.append(refusal.finding)
        for tag in commits:
            if is_unmerged(repo, checkout, tag):
                message = f"{checkout.default_branch} does not have the release for {tag}."
                fix = (
                    f"If it is still to be merged, run `git tag --delete {tag}`, and tag it after the merge."
                )
                findings.append(Finding(RuleName.RELEASE_UNMERGED, message, fix=fix, level="warning"))
        if not dry_run:
            checkout.require_identity()
            for tag, commit in commits.items():
                message = tag_message(entries[tag].number, entries[tag].date)
                checkout.run("tag", "--annotate", f"--message={message}", "--", tag, commit)
    return commits, findings


def _commit_to_tag(tree: Tree, checkout: Checkout, entry: ReleaseEntry) -> str:
    """Finds the commit that brought a release into this branch. Refuses if it differs from the record."""
    repo, tag = tree.repo, entry.tag_on_merge
    commit = commit_that_brought(checkout, repo.layout.records, tag)
    # The oldest commit of a shallow clone seems to bring everything.
    if not commit or (checkout.is_shallow and not checkout.resolve(f"{commit}^")):
        message = f"This clone lacks the commit that brought {entry.label}."
        fix = "Run `git fetch --unshallow --tags`. In GitHub Actions, give checkout `fetch-depth: 0`."
        raise SpecmillError(Finding(RuleName.HISTORY_SHALLOW, message, fix=fix))
    source = CommittedFiles(checkout, commit, commit[:10])
    # The record of that commit counts, since an erratum may have changed it since.
    old_entries = parse_record(read_from(source, record_path(repo)))
    old_entry = next(old for old in old_entries if old.tag_on_merge == tag)
    if changed := [*schema_changed_at(repo, old_entry, source), *pages_changed_at(tree, old_entry, source)]:
        names = first_few(list(map(repo.relative, changed)), MOST_NAMED)
        message = (
            f"Commit {commit[:10]} brought {entry.label}, and these differ from the record there: {names}."
        )
        raise Refusal(Finding(RuleName.MERGE_CHANGED_RELEASE, message, fix=untaggable_fix(tag)))
    return commit


def unpublished_tags(repo: Repo) -> list[str]:
    """Lists, oldest first, the `--no-tag` releases' tags that origin lacks or whose publishing failed."""
    checkout, entries = Checkout(repo.root), read_record(repo)
    tags = [entry.tag_on_merge for entry in entries if entry.tag_on_merge]
    local_tags = all_tags(repo)
    remote_refs = checkout.run("ls-remote", "--tags", "origin").split() if tags else []
    missing = [tag for tag in tags if f"refs/tags/{tag}" not in remote_refs]
    if unmerged := next((tag for tag in missing if is_unmerged(repo, checkout, tag)), None):
        message = f"The release for {unmerged} is not merged into {checkout.default_branch} on origin."
        fix = (
            "Merge it, and pull. On a maintenance branch, use `release --tag`, push, and `release --github`."
        )
        raise Refusal(Finding(RuleName.RELEASE_UNMERGED, message, fix=fix))
    # Publishing stops at a failure, so only the last pushed tag can still lack its GitHub release.
    # If an earlier tag has none, someone has deleted it.
    pushed = [entry.tag_on_merge for entry in entries if entry.tag_on_merge not in missing]
    if pushed and (last := pushed[-1]) in local_tags:
        created = checkout.run("for-each-ref", "--format=%(creatordate:unix)", f"refs/tags/{last}")
        is_recent = time.time() - int(created) < _RETRY_SECONDS
        if is_recent and _run_gh(repo, checkout, ["release", "view", last]).returncode:
            missing.insert(0, last)
    return [
        tag
        for tag in missing
        if tag not in local_tags or is_recorded_at(repo, checkout, f"refs/tags/{tag}", tag)
    ]


def make_github_release(repo: Repo, requested: str | None = None) -> str:
    """Publishes the notes, the schema and the outputs of a tag, and returns the GitHub release's URL.

    By default the tag is one at HEAD. A release is preferred to a candidate, and a newer one to an older.
    """
    checkout = Checkout(repo.root)
    at_head = checkout.run("tag", "--no-column", "--points-at", "HEAD").split("\n")
    tags = [tag for tag in all_tags(repo) if tag == requested] if requested else at_head
    releases = [release for release in list_releases(repo) if release.version.is_release]
    for release in reversed(releases):
        usual_tag = release_tag(repo, release.name, release.number, release.date)
        tag = release.entry and (release.entry.tag_on_merge or usual_tag)
        if tag in tags:
            # Where releases are tags, the attachments lie where the draft's files do.
            version = repo.layout.require(DRAFT) if release.version.tag else release.version
            path = list_folder(repo, release.name, release.version.folder) / NOTES_FILE
            notes = path.read_text(encoding="utf-8-sig")
            notes = notes.removeprefix(f"# {release.label}\n\n").removeprefix(f"# {release.name}\n\n")
            notes = _truncated(notes, repo.relative(path))
            options = [] if release is releases[-1] else ["--latest=false"]
            return _create(repo, checkout, tag, title_of(repo, release), notes, version, options)
    candidates = [
        (parse_version_name(name) or (), name, tag)
        for name, tag in candidate_tags(repo).items()
        if tag in at_head and tag in tags
    ]
    if not candidates:
        message = (
            f"No release has the tag {requested}." if requested else "No release is tagged at this commit."
        )
        fix = (
            "Name a release's tag after --github, or check out a candidate's. After a merge, run --tag first."
        )
        raise Refusal(Finding(RuleName.TAG_MISSING, message, fix=fix))
    _, name, tag = max(candidates)
    draft = repo.layout.require(DRAFT)
    since = title_of(repo, releases[-1]) if releases else None
    changes = changes_between(repo, releases[-1].version, draft).changes if releases else ()
    notes = _truncated(render_notes(since, changes), f"the output of `specmill diff` at {tag}")
    return _create(repo, checkout, tag, name, notes, draft, ["--prerelease"])


def _create(
    repo: Repo,
    checkout: Checkout,
    tag: str,
    title: str,
    notes: str,
    version: Version,
    options: list[str],
) -> str:
    """Runs `gh release create`, with the files of `version` attached, and returns the URL that it prints."""
    arguments = ["release", "create", tag, "--verify-tag", "--title", title, "--notes-file", "-", *options]
    with tempfile.TemporaryDirectory() as scratch:
        arguments += _attachments(repo, checkout, f"refs/tags/{tag}", version, Path(scratch))
        process = _run_gh(repo, checkout, arguments, notes)
    if process.returncode:
        message = f"`gh release create` failed.\n{process.stderr}".strip()
        fix = f"Remove the cause, and run `specmill release --github {tag}`."
        raise SpecmillError(Finding(RuleName.GH_FAILED, message, fix=fix))
    return process.stdout.strip()


def _truncated(notes: str, place_of_rest: str) -> str:
    if len(notes) <= _MOST_CHARACTERS:
        return notes
    whole_lines = notes[:_MOST_CHARACTERS].rpartition("\n")[0]
    return f"{whole_lines}\n\nThe rest is in {place_of_rest}.\n"


def _attachments(repo: Repo, checkout: Checkout, ref: str, version: Version, scratch: Path) -> list[str]:
    """Lists the files to attach. GitHub knows each by its file name, so the first of a name is taken."""
    if version.is_draft and checkout.resolve(f"{ref}^{{commit}}") != checkout.resolve("HEAD"):
        # The draft may have moved on since the tag.
        version = replace(repo.layout.draft_at(ref) or version, outputs=version.outputs)
    outputs = [version.outputs / name for name in known_output_files(repo.root)] if version.outputs else []
    by_name: dict[str, str] = {}
    for path in (*version.files.values(), *outputs):
        if not version.tag and path.is_file():
            by_name.setdefault(path.name, repo.relative(path))
        elif path.name not in by_name and (content := version.source.read(path)):
            (scratch / path.name).write_bytes(content)
            by_name[path.name] = str(scratch / path.name)
    return list(by_name.values())


def _run_gh(
    repo: Repo, checkout: Checkout, arguments: list[str], stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    program = shutil.which("gh")
    if not program:
        message = "This needs `gh`, which is not on the PATH."
        raise SpecmillError(Finding(RuleName.GH_MISSING, message, fix="Install it."))
    return subprocess.run(
        [program, *arguments],
        cwd=repo.root,
        env=checkout.env,
        input=stdin,
        encoding="utf-8",
        capture_output=True,
        check=False,
    )
