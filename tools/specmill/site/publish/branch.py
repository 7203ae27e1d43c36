"""What the published branch holds: the files that specmill wrote, and those that others put there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from specmill.core.git import Checkout
from specmill.site.output import MANIFEST, manifest_names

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
