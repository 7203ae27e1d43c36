"""What the last build into one folder read and wrote."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from specmill.core.findings import Finding
from specmill.site.incremental.snapshot import folders_digest, stat_signature
from specmill.site.plan.sources import on_disk

Advance = Callable[[int, int, str], None]
Followed = dict[str, str | None]
"""Each link of a page as written, and where it leads."""


@dataclass(frozen=True)
class Outcome:
    findings: list[Finding]
    """An error means that a page or a schema could not be read, so the site is incomplete."""
    pages: int
    written: int
    """The number of pages that were built anew."""


class Written(msgspec.Struct, array_like=True, gc=False):
    key: str
    """Covers all that the file was made from."""
    signature: str
    findings: list[Finding] = []
    links: Followed = {}


class State(msgspec.Struct):
    inputs: str = ""
    """Empty if the next build must look at every page."""
    theme_folder: Path | None = None
    theme: str = ""
    layout: str = ""
    """While this stays the same, so does the end of every link."""
    probes: dict[str, bool] = {}
    """Whether each file outside docs/ that a page links to exists."""
    files: dict[str, Written] = {}
    findings: list[Finding] = []
    pages: int = 0

    def holds(self, out: Path, name: str, key: str) -> bool:
        written = self.files.get(name)
        return bool(
            written and written.key == key and written.signature == stat_signature(on_disk(out, name))
        )

    def is_current(self, inputs: str, out: Path) -> bool:
        return (
            self.inputs == inputs
            and (not self.theme_folder or self.theme == folders_digest(self.theme_folder))
            and all(os.path.exists(path) == found for path, found in self.probes.items())  # noqa: PTH110
            and all(self.holds(out, name, written.key) for name, written in self.files.items())
        )
