"""Commits a built site to the `gh-pages` branch, without touching the working tree or the index."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from specmill.core.checkout import Checkout, GitFailure
from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.site.output import MANIFEST

BRANCH = "gh-pages"
REMOTE = "origin"
_LOCAL = f"refs/heads/{BRANCH}"
_TRACKING = f"refs/remotes/{REMOTE}/{BRANCH}"
_DOMAIN = "CNAME"


@dataclass(frozen=True)
class Publication:
    commit: str
    changed: bool
    findings: list[Finding]


def require_publishable(checkout: Checkout, push: bool) -> None:
    """Says what stands in the way before the site is built."""
    if f"branch {_LOCAL}" in checkout.run("worktree", "list", "--porcelain").splitlines():
        message = f"{BRANCH} is checked out, so a commit to it would leave that working tree behind."
        raise Refusal(Finding("branch-checked-out", message, fix="Switch that checkout to another branch."))
    if push and not checkout.ask("remote", "get-url", REMOTE):
        message = f"There is no remote named {REMOTE} to push to."
        raise SpecmillError(Finding("remote-missing", message, fix=f"Add it: `git remote add {REMOTE} URL`."))
    checkout.require_identity()


def publish(checkout: Checkout, site: Path, push: bool) -> Publication:
    """The new commit follows both the local branch and the remote's, so a push never needs force."""
    if push and checkout.run("ls-remote", REMOTE, _LOCAL):
        checkout.run("fetch", "--quiet", "--no-tags", REMOTE, f"+{_LOCAL}:{_TRACKING}")
    local, remote = checkout.resolve(_LOCAL), checkout.resolve(_TRACKING)
    tips = [tip for tip in (remote, local) if tip]
    parents = checkout.run("merge-base", "--independent", *tips).split() if tips else []
    parents.sort(key=tips.index)

    blobs, findings = _store_files(checkout, site), []
    if domain := _domain(checkout, parents):
        if _DOMAIN in blobs and _text(checkout, blobs[_DOMAIN]) != _text(checkout, domain):
            message = f"The site has a {_DOMAIN} that differs from the one on {BRANCH}, which was kept."
            fix = f"To change the domain, do it in the repo's Pages settings, or on {BRANCH}."
            findings.append(Finding("domain-kept", message, fix=fix, level="warning"))
        blobs[_DOMAIN] = domain
    tree = _store_tree(checkout, blobs)

    changed = [checkout.resolve(f"{parent}^{{tree}}") for parent in parents] != [tree]
    commit = _commit(checkout, tree, parents) if changed else parents[0]
    checkout.run("update-ref", "-m", "specmill: publish", _LOCAL, commit, local or "")
    if push:
        _push(checkout)
    return Publication(commit, changed, findings)


def _store_files(checkout: Checkout, site: Path) -> dict[str, str]:
    """Each file's blob, byte for byte: the repo's ignore rules and filters are not meant for the site."""
    paths = sorted(path for path in site.rglob("*") if path.is_file() and path != site / MANIFEST)
    lines = (f"{_quoted(path)}\n" for path in paths)
    blobs = checkout.feed(lines, "hash-object", "-w", "--no-filters", "--stdin-paths").split()
    return {path.relative_to(site).as_posix(): blob for path, blob in zip(paths, blobs, strict=True)}


def _quoted(path: Path) -> str:
    return '"' + "".join(f"\\{ord(each):03o}" if each in '"\\\r\n' else each for each in str(path)) + '"'


def _store_tree(checkout: Checkout, blobs: dict[str, str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder) / "index")}
        entries = (f"100644 {blob}\t{name}\0" for name, blob in blobs.items())
        checkout.feed(entries, "update-index", "-z", "--index-info", env=env)
        return checkout.run("write-tree", env=env)


def _domain(checkout: Checkout, parents: list[str]) -> str | None:
    """The blob of the branch's CNAME. Of two sides that parted, the one that changed it decides."""
    domains = [checkout.resolve(f"{parent}:{_DOMAIN}") for parent in parents]
    if len(parents) < 2:
        return next(iter(domains), None)
    base = checkout.ask("merge-base", *parents)
    remote, local = domains
    return local if remote == (base and checkout.resolve(f"{base}:{_DOMAIN}")) else remote


def _text(checkout: Checkout, blob: str) -> str:
    return checkout.run("cat-file", "blob", blob).strip()


def _commit(checkout: Checkout, tree: str, parents: list[str]) -> str:
    source = checkout.ask("describe", "--always", "--exclude=*", "--abbrev=10")
    message = f"Publish the site at {source}" if source else "Publish the site"
    signed = ["--gpg-sign"] if checkout.ask("config", "--type=bool", "commit.gpgSign") == "true" else []
    options = [word for parent in parents for word in ("-p", parent)]
    return checkout.run("commit-tree", *signed, *options, "-m", message, tree)


def _push(checkout: Checkout) -> None:
    try:
        checkout.run("push", "--quiet", "--no-follow-tags", REMOTE, f"{_LOCAL}:{_LOCAL}")
    except GitFailure as error:
        fix = f"The site is committed to the local {BRANCH}. Remove the cause, and publish again."
        raise SpecmillError(Finding("push-failed", error.finding.message, fix=fix)) from error
