"""Commits a built site to the `gh-pages` branch, without touching the working tree or the index.

Files that others put on the branch stay. A release, or a schema at its `$id`, leaves it only on request.
"""

import html
import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from specmill.core.findings import Finding, Refusal, RuleName, SpecmillError
from specmill.core.git import Checkout, GitFailure
from specmill.core.phrases import first_few
from specmill.docs.links import SCHEMA, SITEMAP
from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import Repo
from specmill.repo.sources import DATA_SUFFIXES, GivenFiles
from specmill.repo.version import parse_version_name, without_v
from specmill.site.output import MANIFEST, BuiltSite, folders_above, manifest_names, on_disk
from specmill.site.plan.copies import INDEX_PAGE, identifier_of, url_segments, value_of
from specmill.site.sources import site_sources

_DOMAIN_FILE = "CNAME"
_COMMIT_SUBJECT = "Publish the site"
_FILE_IN_EVERY_SITE = "assets/specmill/site.css"
_REDIRECT = b'http-equiv="refresh"'
_ID_KEY = re.compile(rb"""id["']?\s*:""")
_NEEDS_ESCAPE = re.compile(r'["\\\r\n]')
"""The characters that git wants in octal within a quoted path."""
_MAX_NAMED = 5


class Destination(NamedTuple):
    """The branch that the site is committed to, and the remote that it is pushed to."""

    branch: str
    remote: str

    @classmethod
    def of(cls, repo: Repo) -> "Destination":
        """Chooses as `mkdocs gh-deploy` does: `gh-pages` on `origin`, unless mkdocs.yml names others."""
        mkdocs = read_mkdocs_yml(repo.root)
        return cls(
            mkdocs.text("remote_branch") or "gh-pages",
            mkdocs.text("remote_name") or "origin",
        )

    @property
    def local_ref(self) -> str:
        return f"refs/heads/{self.branch}"


class Publication(NamedTuple):
    """The result of `publish`. If the site has not `changed`, `commit` is the one that already holds it."""

    commit: str
    changed: bool
    findings: list[Finding]


class _TreeEntry(NamedTuple):
    mode: str
    blob: str


_Tree = dict[str, _TreeEntry]
"""The files of a git tree, by their path."""


class PublishedBranch(NamedTuple):
    """The files on the branch, divided by who wrote them."""

    ours: _Tree
    """The files that specmill published, and so may remove."""
    theirs: _Tree
    """All other files. CNAME is always among them, since GitHub writes it when a maintainer sets a domain."""


def publish(repo: Repo, folder: Path, push: bool, dropped: Collection[str] = ()) -> Publication:
    """Commits the site that was built into `folder`. Only the `dropped` releases and `$id`s may leave it.

    The new commit descends from both the local branch and the remote's, so a push never needs force. If
    they have diverged, it has two parents.
    """
    checkout = Checkout(repo.root)
    target = Destination.of(repo)
    tracking_ref = f"refs/remotes/{target.remote}/{target.branch}"
    if push and checkout.run("ls-remote", target.remote, target.local_ref):
        checkout.run("fetch", "--quiet", "--no-tags", target.remote, f"+{target.local_ref}:{tracking_ref}")
    local_tip = checkout.resolve(target.local_ref)
    tips = [tip for tip in (checkout.resolve(tracking_ref), local_tip) if tip]
    parents = checkout.run("merge-base", "--independent", *tips).split() if tips else []
    parents.sort(key=tips.index)

    branch = read_branch(checkout, parents)
    site = _store_site(checkout, folder)
    _require_no_release_lost(repo, checkout, branch.ours, site, dropped)
    _require_no_id_lost(checkout, branch.ours, site, dropped)
    findings = list(_keep_domain(checkout, site, branch.theirs, target))
    displaced = _displaced(branch.theirs, site)
    if displaced:
        findings.append(_displaced_warning(displaced, target, parents[0]))
    others = {name: file for name, file in branch.theirs.items() if name not in displaced}
    tree = _store_tree(checkout, others | site)

    changed = [checkout.resolve(f"{parent}^{{tree}}") for parent in parents] != [tree]
    commit = _commit(checkout, tree, parents) if changed else parents[0]
    checkout.run("update-ref", "-m", "specmill: publish", target.local_ref, commit, local_tip or "")
    if push:
        _push(checkout, target)
    return Publication(commit, changed, findings)


def require_ready(repo: Repo, target: Destination, push: bool) -> None:
    """Raises unless git can commit to the branch and, with `push`, knows the remote."""
    checkout = Checkout(repo.root)
    if f"branch {target.local_ref}" in checkout.run("worktree", "list", "--porcelain").splitlines():
        message = f"{target.branch} is checked out, so a commit to it would leave that working tree behind."
        raise Refusal(
            Finding(RuleName.BRANCH_CHECKED_OUT, message, fix="Switch that checkout to another branch.")
        )
    if push and target.remote not in checkout.run("remote").splitlines():
        message = f"There is no remote named {target.remote} to push to."
        raise SpecmillError(
            Finding(RuleName.REMOTE_MISSING, message, fix=f"Add it: `git remote add {target.remote} URL`.")
        )
    checkout.require_identity()


def require_committed(repo: Repo, built: BuiltSite | None = None) -> None:
    """Raises if a source of the site has uncommitted changes, or any other file that the build has read.

    A plugin or a snippet may read any file, so with one of those no tracked file may have changes.
    """
    checkout = Checkout(repo.root)
    paths = site_sources(repo)
    if built:
        accesses = (access.partition(" ") for reads in built.schema_reads.values() for access in reads)
        paths += {Path(path) for kind, _, path in accesses if kind == "read"}
        paths += built.snippet_files
        if built.may_read_any_file:
            paths += set(checkout.paths("ls-files", "-z")).intersection(repo.files.uncommitted([repo.root]))
    for finding in repo.files.uncommitted_findings(
        path for path in paths if path.is_relative_to(checkout.root)
    ):
        raise Refusal(finding)


# Reading the branch


def read_branch(checkout: Checkout, tips: Sequence[str]) -> PublishedBranch:
    """Reads the branch at its `tips`: none if it is new, and two if the remote and local ones diverged."""
    sides = [_read_commit(checkout, tip) for tip in tips]
    if len(sides) < 2:
        return sides[0] if sides else PublishedBranch({}, {})
    remote, local = sides
    base = checkout.ask("merge-base", *tips)
    base_files = _read_commit(checkout, base).theirs if base else {}
    theirs = {}
    for name in remote.theirs | local.theirs:
        # The side that changed a file wins. If both did, the remote wins.
        side = local if remote.theirs.get(name) == base_files.get(name) else remote
        if name in side.theirs:
            theirs[name] = side.theirs[name]
    return PublishedBranch(local.ours | remote.ours, theirs)


def _read_commit(checkout: Checkout, commit: str) -> PublishedBranch:
    files = _read_tree(checkout, commit)
    published = _published_names(checkout, commit, files) - {_DOMAIN_FILE}
    return PublishedBranch(
        ours={name: file for name, file in files.items() if name in published},
        theirs={name: file for name, file in files.items() if name not in published},
    )


def _published_names(checkout: Checkout, commit: str, files: _Tree) -> set[str]:
    """Returns the names of the files that specmill published, as of a commit that holds `files`."""
    if MANIFEST not in files:
        # The first specmill committed no manifest, but each of its commits held the site and nothing else.
        by_subject = f"--grep=^{_COMMIT_SUBJECT}( at [0-9a-f]+)?$"
        commits = checkout.run("rev-list", "--topo-order", "--extended-regexp", by_subject, commit).split()
        trees = (_read_tree(checkout, earlier) for earlier in commits)
        files = next((tree for tree in trees if _FILE_IN_EVERY_SITE in tree or MANIFEST in tree), {})
    if MANIFEST not in files:
        return set(files)
    return {MANIFEST, *manifest_names(checkout.run_bytes("cat-file", "blob", files[MANIFEST].blob))}


def _read_tree(checkout: Checkout, commit: str) -> _Tree:
    files = {}
    for entry in checkout.run("ls-tree", "-rz", "--full-tree", commit).split("\0")[:-1]:
        details, _, name = entry.partition("\t")
        mode, _, blob = details.split()
        files[name] = _TreeEntry(mode, blob)
    return files


# What must not leave the site. `old` is the site on the branch, and `new` is the one that would replace it.


def _require_no_release_lost(
    repo: Repo, checkout: Checkout, old: _Tree, new: _Tree, dropped: Collection[str]
) -> None:
    """Raises if the new site lacks a released version of the old one, unless that is `dropped`."""
    lost = _release_folders(old) - _release_folders(new)
    for section, version in _release_folders(old) - lost:
        # If a specification has the same name, a missing schema still has a folder, with only a redirect.
        page = old.get(f"{section}/{version}/index.html")
        is_missing = section == SCHEMA and not repo.layout.find(version)
        if is_missing and page and _REDIRECT not in checkout.run_bytes("cat-file", "blob", page.blob):
            lost.add((section, version))
    dropped_versions = set(map(without_v, dropped))
    folders = sorted(
        f"{section}/{version}/" for section, version in lost if without_v(version) not in dropped_versions
    )
    if folders:
        message = f"The published site has {', '.join(folders)}, which this checkout lacks."
        fix = (
            "Publish from a checkout that has every release: pull, and fetch the tags. "
            f"To withdraw a version, pass `--drop {folders[0].split('/')[1]}`."
        )
        raise Refusal(Finding(RuleName.RELEASE_DROPPED, message, fix=fix))


def _release_folders(files: _Tree) -> set[tuple[str, str]]:
    """Returns the section and the version of each folder of a site that holds a release."""
    folders = {(parts[0], parts[1]) for name in files if len(parts := name.split("/")) > 2}
    return {
        (section, version)
        for section, version in folders
        if section in (SCHEMA, SPECIFICATION) and (parsed := parse_version_name(version)) and parsed.is_final
    }


def _require_no_id_lost(checkout: Checkout, old: _Tree, new: _Tree, dropped: Collection[str]) -> None:
    """Raises if a schema would no longer be served at its `$id`, unless that or its version is `dropped`."""
    dropped_versions = set(map(without_v, dropped))
    withdrawn_blobs = {
        file.blob
        for name, file in old.items()
        if name.startswith(f"{SCHEMA}/") and without_v(name.split("/")[1]) in dropped_versions
    } - {file.blob for file in new.values()}
    lost = [
        identifier
        for name, identifier, site_root in _vacated_ids(checkout, old, new)
        if old[name].blob not in withdrawn_blobs
        and not any(_lies_under(identifier, prefix, site_root) for prefix in dropped)
    ]
    if lost:
        message = (
            f"The new site lacks schemas that are published at their $id: {first_few(lost, _MAX_NAMED)}."
        )
        fix = (
            "Move any page or file that has taken the address. Pull, fetch the tags, and give the site's "
            "address as before, in `site_url` or --site-url. "
            "To withdraw one, pass --drop with its version, its $id or a folder above that."
        )
        raise Refusal(Finding(RuleName.ID_DROPPED, message, fix=fix))


def _lies_under(identifier: str, prefix: str, site_root: list[str]) -> bool:
    """Tells whether an `$id` is at or below `prefix`, which is a full URL or a path from the site's root."""
    as_url = url_segments(f"{prefix.partition('#')[0].rstrip('/')}/")[:-1]
    start = as_url or [*site_root, *prefix.strip("/").split("/")]
    return url_segments(identifier)[: len(start)] == start


def _vacated_ids(checkout: Checkout, old: _Tree, new: _Tree) -> Iterator[tuple[str, str, list[str]]]:
    """Finds the schemas that only the old site serves at their `$id`.

    It yields each one's path, its `$id`, and the segments of the site's URL. It reads only the published
    files, so it works on a branch that any version of specmill wrote.
    """

    def read(files: _Tree, name: str) -> bytes:
        return (name in files and checkout.read_by_id(files[name].blob)) or b""

    # A sitemap shows the URL that its site was built for, even if this build was given none.
    entries = (re.search(rb"<loc>([^<]+)", read(files, SITEMAP)) for files in (old, new))
    page_urls = [url_segments(html.unescape(entry[1].decode(errors="replace"))) for entry in entries if entry]
    for name, file in old.items():
        if not page_urls or new.get(name) == file:
            continue
        identifier, path = _id_in(read(old, name)), name.split("/")
        *folders, last = url_segments(identifier) or [""]
        url = [*folders, last or INDEX_PAGE]
        site_root = url[: -len(path)]
        is_on_site = site_root and any(page[: len(site_root)] == site_root for page in page_urls)
        if is_on_site and url == [*site_root, *path] and not _id_in(read(new, name)):
            yield name, identifier, site_root


def _id_in(content: bytes) -> str:
    """Returns the `$id` of a JSON or YAML schema, or an empty text for any other file."""
    # Parsing is slow, so first rule out HTML, and files without such a key. UTF-16 has NULs within the key.
    if content.lstrip().startswith(b"<") or not _ID_KEY.search(content.replace(b"\0", b"")):
        return ""
    path = Path("any.yaml")
    return identifier_of(value_of(GivenFiles({path: content}), path))


# Writing the commit


def _store_site(checkout: Checkout, folder: Path) -> _Tree:
    """Writes the files that the site's manifest lists into git's object store.

    A schema that git has checked out with CRLF is stored with the line ends that it was committed with.
    """
    names = [MANIFEST, *manifest_names((folder / MANIFEST).read_bytes())]
    blobs = _hash_files(checkout, (on_disk(folder, name) for name in names), "-w")
    with_lf = _blobs_before_crlf(checkout)
    return {
        # Names are spelled as the file system has them, since git's output spells them so.
        os.fsdecode(name.encode()): _TreeEntry("100644", with_lf.get(blob, blob))
        for name, blob in zip(names, blobs, strict=True)
    }


def _blobs_before_crlf(checkout: Checkout) -> dict[str, str]:
    """Maps the blob of each schema that git has checked out with CRLF, as on Windows, to the staged blob."""
    patterns = (f":(top)*{suffix}" for suffix in DATA_SUFFIXES)
    entries = checkout.run("ls-files", "--stage", "--eol", "--full-name", "-z", "--", *patterns).split("\0")
    converted = [entry.split("\t", 2) for entry in entries if re.search(r"\ti/lf +w/crlf ", entry)]
    checked_out = _hash_files(checkout, (str(checkout.root / name) for _, _, name in converted))
    return {blob: entry[0].split()[1] for blob, entry in zip(checked_out, converted, strict=True)}


def _hash_files(checkout: Checkout, paths: Iterable[str], *options: str) -> list[str]:
    """Returns the blob of each file byte for byte, since the repo's filters are not meant for the site."""
    escaped = (_NEEDS_ESCAPE.sub(lambda match: f"\\{ord(match[0]):03o}", path) for path in paths)
    lines = (f'"{path}"\n' for path in escaped)
    return checkout.feed(lines, "hash-object", *options, "--no-filters", "--stdin-paths").split()


def _keep_domain(checkout: Checkout, site: _Tree, theirs: _Tree, target: Destination) -> Iterator[Finding]:
    """Puts the branch's CNAME into `site`, and yields a warning if the site had a different one."""
    if _DOMAIN_FILE not in theirs:
        return
    domains = {
        checkout.run("cat-file", "blob", files[_DOMAIN_FILE].blob).strip()
        for files in (site, theirs)
        if _DOMAIN_FILE in files
    }
    site[_DOMAIN_FILE] = theirs[_DOMAIN_FILE]
    if len(domains) > 1:
        message = (
            f"The site has a {_DOMAIN_FILE} that differs from the one on {target.branch}, which was kept."
        )
        fix = f"To change the domain, do it in the repo's Pages settings, or on {target.branch}."
        yield Finding(RuleName.DOMAIN_KEPT, message, fix=fix, level="warning")


def _displaced(theirs: _Tree, site: _Tree) -> set[str]:
    """Returns the files of others that stand where the site has a different file, or needs a folder."""
    folders = {folder for name in site for folder in folders_above(name)}
    return {
        name
        for name, file in theirs.items()
        if site.get(name, file) != file
        or name in folders
        or any(folder in site for folder in folders_above(name))
    }


def _displaced_warning(names: Collection[str], target: Destination, parent: str) -> Finding:
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    listed = ", ".join(sorted(names)[:_MAX_NAMED]) + more
    message = f"The site takes the place of files that something else put on {target.branch}: {listed}."
    return Finding(
        RuleName.FILE_REPLACED, message, fix=f"They are still in commit {parent[:10]}.", level="warning"
    )


def _store_tree(checkout: Checkout, files: _Tree) -> str:
    """Writes a tree object by way of a temporary index, and returns its id."""
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder) / "index")}
        entries = (f"{file.mode} {file.blob}\t{name}\0" for name, file in files.items())
        checkout.feed(entries, "update-index", "-z", "--index-info", env=env)
        return checkout.run("write-tree", env=env)


def _commit(checkout: Checkout, tree: str, parents: list[str]) -> str:
    head = checkout.resolve("HEAD")
    message = f"{_COMMIT_SUBJECT} at {head[:10]}" if head else _COMMIT_SUBJECT
    signing = ["--gpg-sign"] if checkout.ask("config", "--type=bool", "commit.gpgSign") == "true" else []
    options = [word for parent in parents for word in ("-p", parent)]
    return checkout.run("commit-tree", *signing, *options, "-m", message, tree)


def _push(checkout: Checkout, target: Destination) -> None:
    try:
        checkout.run(
            "push", "--quiet", "--no-follow-tags", target.remote, f"{target.local_ref}:{target.local_ref}"
        )
    except GitFailure as error:
        fix = f"The site is committed to the local {target.branch}. Remove the cause, and publish again."
        raise SpecmillError(Finding(RuleName.PUSH_FAILED, error.finding.message, fix=fix)) from error
