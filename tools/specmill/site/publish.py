"""What the published branch holds: the files that specmill wrote, and those that others put there.

What stands in the way of a publication.

Commits a built site to the `gh-pages` branch, without touching the working tree or the index.
"""

import html
import os
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.git import Checkout, GitFailure
from specmill.core.phrases import first_few
from specmill.docs.links import SCHEMA, SITEMAP
from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import Repo
from specmill.repo.sources import DATA_SUFFIXES, GivenFiles
from specmill.repo.version import parse_version_name, without_v
from specmill.site.output import MANIFEST, BuildState, manifest_names, on_disk
from specmill.site.plan.copies import INDEX_PAGE, steps_of
from specmill.site.plan.versions import identifier_of, value_of
from specmill.site.sources import site_sources

DOMAIN = "CNAME"
SUBJECT = "Publish the site"

_IN_EVERY_SITE = "assets/specmill/site.css"


class StoredFile(NamedTuple):
    """A file as a git tree has it."""

    mode: str
    blob: str


StoredFiles = dict[str, StoredFile]


@dataclass(frozen=True)
class PublishedBranch:
    ours: StoredFiles = field(default_factory=dict)
    """What an earlier publication wrote, which the next one may remove."""
    theirs: StoredFiles = field(default_factory=dict)
    """All else. The domain is always here, as GitHub writes it when a maintainer sets one."""


def read_branch(checkout: Checkout, tips: Sequence[str]) -> PublishedBranch:
    """`tips` is empty for a new branch. It has two commits where the remote's and the local one parted."""
    sides = [_read_commit(checkout, tip) for tip in tips]
    if len(sides) < 2:
        return sides[0] if sides else PublishedBranch()
    remote, local = sides
    base = checkout.ask("merge-base", *tips)
    before = _read_commit(checkout, base).theirs if base else {}
    theirs = {}
    for name in remote.theirs | local.theirs:
        # The side that changed a file decides. Where both did, that is the remote.
        side = local if remote.theirs.get(name) == before.get(name) else remote
        if name in side.theirs:
            theirs[name] = side.theirs[name]
    return PublishedBranch(local.ours | remote.ours, theirs)


def _read_commit(checkout: Checkout, commit: str) -> PublishedBranch:
    files = _files_at(checkout, commit)
    written = _written_names(checkout, commit, files) - {DOMAIN}
    ours = {name: file for name, file in files.items() if name in written}
    return PublishedBranch(ours, {name: file for name, file in files.items() if name not in written})


def _written_names(checkout: Checkout, commit: str, files: StoredFiles) -> set[str]:
    if MANIFEST not in files:
        # The first specmill committed no list, but each of its commits held the site and nothing else.
        own_subject = f"--grep=^{SUBJECT}( at [0-9a-f]+)?$"
        commits = checkout.run("rev-list", "--topo-order", "--extended-regexp", own_subject, commit).split()
        trees = (_files_at(checkout, each) for each in commits)
        files = next((tree for tree in trees if _IN_EVERY_SITE in tree or MANIFEST in tree), {})
    if MANIFEST not in files:
        return set(files)
    return {MANIFEST, *manifest_names(checkout.run_bytes("cat-file", "blob", files[MANIFEST].blob))}


def _files_at(checkout: Checkout, commit: str) -> StoredFiles:
    files = {}
    for entry in checkout.run("ls-tree", "-rz", "--full-tree", commit).split("\0")[:-1]:
        details, _, name = entry.partition("\t")
        mode, _, blob = details.split()
        files[name] = StoredFile(mode, blob)
    return files


_REDIRECT = b'http-equiv="refresh"'
_SIGN_OF_AN_IDENTIFIER = re.compile(rb"""id["']?\s*:""")


def require_ready(repo: Repo, branch: str, remote: str | None) -> None:
    """Raises unless git could commit to `branch`, and push to `remote` if there is one."""
    checkout = Checkout(repo.root)
    if f"branch refs/heads/{branch}" in checkout.run("worktree", "list", "--porcelain").splitlines():
        message = f"{branch} is checked out, so a commit to it would leave that working tree behind."
        raise Refusal(Finding("branch-checked-out", message, fix="Switch that checkout to another branch."))
    if remote and remote not in checkout.run("remote").splitlines():
        message = f"There is no remote named {remote} to push to."
        raise SpecmillError(Finding("remote-missing", message, fix=f"Add it: `git remote add {remote} URL`."))
    checkout.require_identity()


def require_committed(repo: Repo, built: BuildState | None = None) -> None:
    """Raises unless the site's sources are as committed, and all else that a `built` site has read.

    A plugin or a snippet may read any file, so with one of those no tracked file may have changes.
    """
    checkout = Checkout(repo.root)
    paths = site_sources(repo)
    if built:
        questions = (question.partition(" ") for reads in built.schema_reads.values() for question in reads)
        paths += {Path(path) for asked, _, path in questions if asked == "read"}
        paths += built.included
    if built and built.is_whole:
        paths += set(checkout.paths("ls-files", "-z")).intersection(repo.files.uncommitted([repo.root]))
    for finding in repo.files.uncommitted_findings(
        path for path in paths if path.is_relative_to(checkout.root)
    ):
        raise Refusal(finding)


def require_no_release_lost(
    repo: Repo, checkout: Checkout, branch: PublishedBranch, site: Collection[str], dropped: Collection[str]
) -> None:
    """Raises if a released version on the branch is not in the new `site`, nor one to be `dropped`."""
    lost = _released(branch.ours) - _released(site)
    for section, version in _released(branch.ours) - lost:
        # Where a specification has the date, a redirect takes the place of a schema that is missing.
        page = branch.ours.get(f"{section}/{version}/index.html")
        is_missing = section == SCHEMA and not repo.layout.find(version)
        if is_missing and page and _REDIRECT not in checkout.run_bytes("cat-file", "blob", page.blob):
            lost.add((section, version))
    allowed = set(map(without_v, dropped))
    folders = sorted(
        f"{section}/{version}/" for section, version in lost if without_v(version) not in allowed
    )
    if folders:
        message = f"The published site has {', '.join(folders)}, which this checkout lacks."
        fix = (
            "Publish from a checkout that has every release: pull, and fetch the tags. "
            f"To withdraw a version, pass `--drop {folders[0].split('/')[1]}`."
        )
        raise Refusal(Finding("release-dropped", message, fix=fix))


def require_no_identifier_lost(
    checkout: Checkout, branch: PublishedBranch, site: StoredFiles, dropped: Collection[str]
) -> None:
    """Raises if a schema would leave the address in its `$id`, unless that or its version is `dropped`."""
    versions = set(map(without_v, dropped))
    withdrawn = {
        file.blob
        for name, file in branch.ours.items()
        if name.startswith(f"{SCHEMA}/") and without_v(name.split("/")[1]) in versions
    } - {file.blob for file in site.values()}
    lost = [
        identifier
        for name, identifier, root in _leaving_identifiers(checkout, branch, site)
        if branch.ours[name].blob not in withdrawn
        and not any(_lies_under(identifier, each, root) for each in dropped)
    ]
    if lost:
        message = f"The new site lacks schemas that are published at their $id: {first_few(lost, 5)}."
        fix = (
            "Move any page or file that has taken the address. Pull, fetch the tags, and give the site's "
            "address as before, in `site_url` or --site-url. "
            "To withdraw one, pass --drop with its version, its $id or a folder above that."
        )
        raise Refusal(Finding("id-dropped", message, fix=fix))


def _lies_under(identifier: str, written: str, root: list[str]) -> bool:
    """`written` is a full address, or a path from the site's `root`."""
    start = steps_of(f"{written.partition('#')[0].rstrip('/')}/")[:-1] or [
        *root,
        *written.strip("/").split("/"),
    ]
    return steps_of(identifier)[: len(start)] == start


def _leaving_identifiers(
    checkout: Checkout, branch: PublishedBranch, site: StoredFiles
) -> Iterator[tuple[str, str, list[str]]]:
    """The place and the `$id` of each schema that leaves its address, and the steps of the site's address.

    The files themselves tell, so this holds for a branch that any specmill wrote.
    """

    def read(files: StoredFiles, name: str) -> bytes:
        return (name in files and checkout.read_by_id(files[name].blob)) or b""

    def identifier_at(files: StoredFiles, name: str) -> str:
        content, path = read(files, name), Path("any.yaml")
        if content.lstrip().startswith(b"<") or not _SIGN_OF_AN_IDENTIFIER.search(
            content.replace(b"\0", b"")
        ):
            return ""
        return identifier_of(value_of(GivenFiles({path: content}), path))

    # A sitemap shows the address that its site was built for, even if this build was given none.
    entries = (re.search(rb"<loc>([^<]+)", read(files, SITEMAP)) for files in (branch.ours, site))
    pages = [steps_of(html.unescape(entry[1].decode(errors="replace"))) for entry in entries if entry]
    for name, file in branch.ours.items() if pages else ():
        if site.get(name) == file:
            continue
        identifier, place = identifier_at(branch.ours, name), name.split("/")
        *folders, last = steps_of(identifier) or [""]
        steps = [*folders, last or INDEX_PAGE]
        root = steps[: -len(place)]
        is_on_site = root and any(page[: len(root)] == root for page in pages)
        if is_on_site and steps == [*root, *place] and not identifier_at(site, name):
            yield name, identifier, root


def _released(names: Collection[str]) -> set[tuple[str, str]]:
    """The section and the version of each folder of the site that holds a release."""
    places = {(steps[0], steps[1]) for name in names if len(steps := name.split("/")) > 2}
    return {
        (section, version)
        for section, version in places
        if section in (SCHEMA, SPECIFICATION) and (parsed := parse_version_name(version)) and parsed.is_final
    }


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
