"""Mistakes in a schema that other tools pass over, such as a repeated key or a reference to nothing."""

from collections.abc import Iterable
from dataclasses import replace

from specmill.core.findings import Finding, SpecmillError

DUPLICATE = "json-duplicate-key"
LAST_COUNTS = "The last one counts."
"""The rule for a repeated key, and what is assumed of one."""


class Slips:
    """In a draft a slip is an error. A released schema cannot be mended, so there it is a warning.

    So is each slip that is `inherited` from the schema that a draft is compared with.
    """

    def __init__(self, *, tolerated: bool, inherited: Iterable[Finding] = ()) -> None:
        self._tolerated = tolerated
        self._inherited = set(map(_likeness, inherited))
        self.warnings: dict[Finding, None] = {}

    def warn(self, finding: Finding) -> None:
        """Notes what is allowed but hardly meant, and so is a warning in a draft too."""
        self.warnings[replace(finding, level="warning")] = None

    def report(self, slip: Finding, assumption: str, *, keep_fix: bool = False) -> None:
        """Raises the slip, or notes it with what is assumed in its place."""
        message = f"{slip.message} {assumption}"
        warning = replace(slip, message=message, fix=slip.fix if keep_fix else None, level="warning")
        if not (self._tolerated or _likeness(warning) in self._inherited):
            raise SpecmillError(slip)
        self.warnings[warning] = None


def _likeness(slip: Finding) -> tuple[str | None, str]:
    """What stays of a slip from one version to the next, where its path and its line do not."""
    return slip.pointer, slip.message
