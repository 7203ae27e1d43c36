"""What the last build into one folder read and wrote."""

import os
from pathlib import Path

import msgspec

from specmill.core.findings import Finding
from specmill.repo.root import Repo
from specmill.site.output import on_disk, stat_signature


class Written(msgspec.Struct, array_like=True, gc=False):
    """One file of the site."""

    key: str
    """Covers all that the file was made from."""
    signature: str
    """Tells whether the file was touched since."""
    findings: list[Finding] = []
    links: dict[str, str | None] = {}
    """Each link of a page as written, and where it led."""


class BuildState(msgspec.Struct):
    inputs: str = ""
    """Covers the settings, the commit and the sources. Empty if the next build must look at every page."""
    link_targets: str = ""
    """While this stays the same, so does the end of every link."""
    probes: dict[str, bool] = {}
    """Whether each file outside the docs that a page links to exists."""
    schema_reads: dict[str, dict[str, str]] = {}
    """For each version, what was read to resolve it, wherever its references led."""
    files: dict[str, Written] = {}
    """By place on the site."""
    findings: list[Finding] = []
    pages: int = 0
    ignored_pages: list[Path] = []
    included: list[Path] = []
    """The files that pages took snippets from."""
    has_address: bool = False
    is_whole: bool = False
    """Whether something that may read any file took part, so that every page was built."""

    def holds(self, out: Path, name: str, key: str) -> bool:
        """Whether the file in `out` is still the one that was made from `key`."""
        written = self.files.get(name)
        if not written or written.key != key:
            return False
        return written.signature == stat_signature(on_disk(out, name))

    def is_current(self, repo: Repo, inputs: str, out: Path) -> bool:
        """Whether a build would change nothing."""
        return (
            self.inputs == inputs
            and all(os.path.exists(path) == found for path, found in self.probes.items())  # noqa: PTH110
            and all(self.holds(out, name, written.key) for name, written in self.files.items())
            and all(
                each.source.still_answers(self.schema_reads.get(each.name, {}))
                for each in repo.layout.versions
            )
        )
