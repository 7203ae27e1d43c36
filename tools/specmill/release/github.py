"""Makes the GitHub release for a tag, with `gh`."""

import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.git import Checkout
from specmill.release.record import NOTES_FILE, list_folder, notes, read_record
from specmill.release.releases import (
    Release,
    all_tags,
    candidates,
    changes_between,
    is_recorded_at,
    is_unmerged,
    list_releases,
    release_tag,
    title_of,
)
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT, OUTPUT_FILES
from specmill.repo.version import Version, parse_version_name

MOST_CHARACTERS = 120_000
"""GitHub takes notes of up to 125,000 characters."""
_RETRY_SECONDS = 30 * 24 * 60 * 60
"""How long GitHub lets a failed run be repeated."""


@dataclass(frozen=True)
class _Announcement:
    tag: str
    title: str
    notes: str
    version: Version
    """Whose files are attached. Where releases are tags, it is the draft."""
    is_candidate: bool = False
    is_backport: bool = False


def make_github_release(repo: Repo, tag: str | None = None) -> str:
    """Publishes the notes, the schema and the outputs, and returns the release's address.

    The tag is one at HEAD, unless it is given.
    """
    checkout = Checkout(repo.root)
    found = _announcement(repo, checkout, tag)
    options = ["--verify-tag", "--title", found.title, "--notes-file", "-"]
    if found.is_candidate:
        options.append("--prerelease")
    if found.is_backport:
        options.append("--latest=false")
    with tempfile.TemporaryDirectory() as scratch:
        attachments = _attachments(repo, checkout, found, Path(scratch))
        done = _gh(repo, checkout, ["release", "create", found.tag, *options, *attachments], found.notes)
    if done.returncode:
        message = f"`gh release create` failed.\n{done.stderr}".strip()
        fix = f"Remove the cause, and run `specmill release --github {found.tag}`."
        raise SpecmillError(Finding("gh-failed", message, fix=fix))
    return done.stdout.strip()


def unpublished_tags(repo: Repo) -> list[str]:
    """The tags of releases by `--no-tag` that origin lacks, or whose GitHub release failed. Oldest first."""
    checkout, entries = Checkout(repo.root), read_record(repo)
    tags, local = [entry.tag_on_merge for entry in entries if entry.tag_on_merge], all_tags(repo)
    remote = checkout.run("ls-remote", "--tags", "origin").split() if tags else []
    missing = [tag for tag in tags if f"refs/tags/{tag}" not in remote]
    if unmerged := next((tag for tag in missing if is_unmerged(repo, checkout, tag)), None):
        message = f"The release for {unmerged} is not merged into {checkout.default_branch} on origin."
        fix = (
            "Merge it, and pull. On a maintenance branch, use `release --tag`, push, and `release --github`."
        )
        raise Refusal(Finding("release-unmerged", message, fix=fix))
    # Publishing stops at a failure, so an earlier tag without a GitHub release has had it deleted.
    pushed = [entry.tag_on_merge for entry in entries if entry.tag_on_merge not in missing]
    if pushed and (last := pushed[-1]) in local:
        made = checkout.run("for-each-ref", "--format=%(creatordate:unix)", f"refs/tags/{last}")
        is_recent = time.time() - int(made) < _RETRY_SECONDS
        if is_recent and _gh(repo, checkout, ["release", "view", last]).returncode:
            missing.insert(0, last)
    return [
        tag for tag in missing if tag not in local or is_recorded_at(repo, checkout, f"refs/tags/{tag}", tag)
    ]


def _gh(repo: Repo, checkout: Checkout, words: list[str], text: str = "") -> subprocess.CompletedProcess[str]:
    program = shutil.which("gh")
    if not program:
        message = "This needs `gh`, which is not on the PATH."
        raise SpecmillError(Finding("gh-missing", message, fix="Install it."))
    return subprocess.run(
        [program, *words],
        cwd=repo.root,
        env=checkout.env,
        input=text,
        encoding="utf-8",
        capture_output=True,
        check=False,
    )


def _announcement(repo: Repo, checkout: Checkout, wanted: str | None) -> _Announcement:
    at_head = checkout.run("tag", "--no-column", "--points-at", "HEAD").split("\n")
    tags = [tag for tag in all_tags(repo) if tag == wanted] if wanted else at_head
    releases = [release for release in list_releases(repo) if release.version.is_release]
    for release in reversed(releases):
        usual = release_tag(repo, release.name, release.number, release.date or "")
        tag = release.entry and (release.entry.tag_on_merge or usual)
        if tag in tags:
            version = repo.layout.require(DRAFT) if release.version.tag else release.version
            text = _notes_of(repo, release)
            return _Announcement(
                tag, title_of(repo, release), text, version, is_backport=release is not releases[-1]
            )
    trials = [
        (parse_version_name(name) or (), name, tag)
        for name, tag in candidates(repo).items()
        if tag in at_head and tag in tags
    ]
    if not trials:
        message = f"No release has the tag {wanted}." if wanted else "No release is tagged at this commit."
        fix = (
            "Name a release's tag after --github, or check out a candidate's. After a merge, run --tag first."
        )
        raise Refusal(Finding("tag-missing", message, fix=fix))
    _, name, tag = max(trials)
    draft, text = repo.layout.require(DRAFT), notes(None, ())
    if releases:
        text = notes(title_of(repo, releases[-1]), changes_between(repo, releases[-1].version, draft).changes)
    return _Announcement(
        tag, name, _cut(text, f"the output of `specmill diff` at {tag}"), draft, is_candidate=True
    )


def _notes_of(repo: Repo, release: Release) -> str:
    path = list_folder(repo, release.name, release.version.folder) / NOTES_FILE
    text = path.read_text(encoding="utf-8-sig")
    return _cut(
        text.removeprefix(f"# {release.label}\n\n").removeprefix(f"# {release.name}\n\n"), repo.relative(path)
    )


def _cut(text: str, whole: str) -> str:
    if len(text) <= MOST_CHARACTERS:
        return text
    kept = text[:MOST_CHARACTERS].rpartition("\n")[0]
    return f"{kept}\n\nThe rest is in {whole}.\n"


def _attachments(repo: Repo, checkout: Checkout, found: _Announcement, scratch: Path) -> list[str]:
    """GitHub knows an attachment by its file name, so of two with one name the first is taken."""
    version, ref = found.version, f"refs/tags/{found.tag}"
    if version.is_draft and checkout.resolve(f"{ref}^{{commit}}") != checkout.resolve("HEAD"):
        # The draft may have moved on since the tag.
        version = replace(repo.layout.draft_at(ref) or version, outputs=version.outputs)
    outputs = [version.outputs / name for name in OUTPUT_FILES.values()] if version.outputs else []
    by_name: dict[str, str] = {}
    for path in (*version.files.values(), *outputs):
        if not version.tag and path.is_file():
            by_name.setdefault(path.name, repo.relative(path))
        elif path.name not in by_name and (content := version.source.read(path)):
            (scratch / path.name).write_bytes(content)
            by_name[path.name] = str(scratch / path.name)
    return list(by_name.values())
