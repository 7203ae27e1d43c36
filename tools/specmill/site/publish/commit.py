"""Commits a built site to the `gh-pages` branch, without touching the working tree or the index."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout, GitFailure
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import Repo
from specmill.repo.sources import DATA_SUFFIXES
from specmill.site.output import MANIFEST, manifest_names, on_disk
from specmill.site.publish.branch import DOMAIN, SUBJECT, StoredFile, StoredFiles, read_branch
from specmill.site.publish.refusals import require_no_identifier_lost, require_no_release_lost

_MOST_NAMED = 5


@dataclass(frozen=True)
class Destination:
    branch: str
    remote: str

    @classmethod
    def of(cls, repo: Repo) -> "Destination":
        """As for `mkdocs gh-deploy`: `gh-pages` on `origin`, unless mkdocs.yml names others."""
        mkdocs = read_mkdocs_yml(repo.root)
        return cls(mkdocs.text("remote_branch") or "gh-pages", mkdocs.text("remote_name") or "origin")

    @property
    def local_ref(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def tracking_ref(self) -> str:
        return f"refs/remotes/{self.remote}/{self.branch}"


@dataclass(frozen=True)
class Publication:
    commit: str
    changed: bool
    findings: list[Finding]


def publish(repo: Repo, site: Path, push: bool, dropped: Collection[str] = ()) -> Publication:
    """Commits the files that the build in `site` lists. Only `dropped` releases and `$id`s may leave.

    The new commit follows both the local branch and the remote's, so a push never needs force.
    """
    checkout, to = Checkout(repo.root), Destination.of(repo)
    if push and checkout.run("ls-remote", to.remote, to.local_ref):
        checkout.run("fetch", "--quiet", "--no-tags", to.remote, f"+{to.local_ref}:{to.tracking_ref}")
    local = checkout.resolve(to.local_ref)
    tips = [tip for tip in (checkout.resolve(to.tracking_ref), local) if tip]
    parents = checkout.run("merge-base", "--independent", *tips).split() if tips else []
    parents.sort(key=tips.index)

    branch = read_branch(checkout, parents)
    files = _store_files(checkout, site)
    require_no_release_lost(repo, checkout, branch, files, dropped)
    require_no_identifier_lost(checkout, branch, files, dropped)
    findings = list(_keep_domain(checkout, files, branch.theirs, to))
    displaced = _displaced(branch.theirs, files)
    if displaced:
        findings.append(_displacement(displaced, to, parents[0]))
    kept = {name: file for name, file in branch.theirs.items() if name not in displaced}
    tree = _store_tree(checkout, kept | files)

    changed = [checkout.resolve(f"{parent}^{{tree}}") for parent in parents] != [tree]
    commit = _commit(checkout, tree, parents) if changed else parents[0]
    checkout.run("update-ref", "-m", "specmill: publish", to.local_ref, commit, local or "")
    if push:
        _push(checkout, to)
    return Publication(commit, changed, findings)


def _store_files(checkout: Checkout, site: Path) -> StoredFiles:
    """Stores each file byte for byte: the repo's ignore rules and filters are not meant for the site."""
    names = [MANIFEST, *manifest_names((site / MANIFEST).read_bytes())]
    lines = (f"{_quoted(on_disk(site, name))}\n" for name in names)
    blobs = checkout.feed(lines, "hash-object", "-w", "--no-filters", "--stdin-paths").split()
    committed = _committed_blobs(checkout)
    blobs = [committed.get(blob, blob) for blob in blobs]
    # Git's answers spell names as the file system does.
    spelled = (os.fsdecode(name.encode()) for name in names)
    return {name: StoredFile("100644", blob) for name, blob in zip(spelled, blobs, strict=True)}


def _committed_blobs(checkout: Checkout) -> dict[str, str]:
    """For each schema that git has checked out with CRLF, as it does on Windows, the blob that it holds."""
    patterns = (f":(top)*{suffix}" for suffix in DATA_SUFFIXES)
    listed = checkout.run("ls-files", "--stage", "--eol", "--full-name", "-z", "--", *patterns).split("\0")
    converted = [entry.split("\t", 2) for entry in listed if re.search(r"\ti/lf +w/crlf ", entry)]
    lines = (f"{_quoted(str(checkout.root / name))}\n" for _, _, name in converted)
    checked_out = checkout.feed(lines, "hash-object", "--no-filters", "--stdin-paths").split()
    return {blob: entry[0].split()[1] for blob, entry in zip(checked_out, converted, strict=True)}


def _quoted(path: str) -> str:
    return '"' + "".join(f"\\{ord(each):03o}" if each in '"\\\r\n' else each for each in path) + '"'


def _keep_domain(
    checkout: Checkout, files: StoredFiles, theirs: StoredFiles, to: Destination
) -> Iterator[Finding]:
    """Puts the branch's domain among `files`, and warns if the site had another."""
    if DOMAIN not in theirs:
        return
    texts = {
        checkout.run("cat-file", "blob", own[DOMAIN].blob).strip() for own in (files, theirs) if DOMAIN in own
    }
    files[DOMAIN] = theirs[DOMAIN]
    if len(texts) > 1:
        message = f"The site has a {DOMAIN} that differs from the one on {to.branch}, which was kept."
        fix = f"To change the domain, do it in the repo's Pages settings, or on {to.branch}."
        yield Finding("domain-kept", message, fix=fix, level="warning")


def _displaced(theirs: StoredFiles, files: StoredFiles) -> set[str]:
    """Others' files that stand where the site has another file, or needs a folder."""
    folders = {folder for name in files for folder in _folders_above(name)}
    return {
        name
        for name, file in theirs.items()
        if files.get(name, file) != file
        or name in folders
        or not files.keys().isdisjoint(_folders_above(name))
    }


def _folders_above(name: str) -> Iterator[str]:
    return map(str, PurePosixPath(name).parents)


def _displacement(names: Collection[str], to: Destination, parent: str) -> Finding:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    listed = ", ".join(sorted(names)[:_MOST_NAMED]) + more
    message = f"The site takes the place of files that something else put on {to.branch}: {listed}."
    return Finding("file-replaced", message, fix=f"They are still in commit {parent[:10]}.", level="warning")


def _store_tree(checkout: Checkout, files: StoredFiles) -> str:
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder) / "index")}
        entries = (f"{file.mode} {file.blob}\t{name}\0" for name, file in files.items())
        checkout.feed(entries, "update-index", "-z", "--index-info", env=env)
        return checkout.run("write-tree", env=env)


def _commit(checkout: Checkout, tree: str, parents: list[str]) -> str:
    source = checkout.resolve("HEAD")
    message = f"{SUBJECT} at {source[:10]}" if source else SUBJECT
    signed = ["--gpg-sign"] if checkout.ask("config", "--type=bool", "commit.gpgSign") == "true" else []
    options = [word for parent in parents for word in ("-p", parent)]
    return checkout.run("commit-tree", *signed, *options, "-m", message, tree)


def _push(checkout: Checkout, to: Destination) -> None:
    try:
        checkout.run("push", "--quiet", "--no-follow-tags", to.remote, f"{to.local_ref}:{to.local_ref}")
    except GitFailure as error:
        fix = f"The site is committed to the local {to.branch}. Remove the cause, and publish again."
        raise SpecmillError(Finding("push-failed", error.finding.message, fix=fix)) from error
