"""Mistakes in a schema that other tools pass over, such as a repeated key or a reference to nothing."""

from dataclasses import replace

from specmill.core.findings import Finding, SpecmillError


class Slips:
    """In a draft a slip is an error. A released schema cannot be mended, so there it is a warning."""

    def __init__(self, *, tolerated: bool) -> None:
        self._tolerated = tolerated
        self.warnings: dict[Finding, None] = {}

    def report(self, slip: Finding, assumption: str, *, keep_fix: bool = False) -> None:
        """Raises the slip, or notes it with what is assumed in its place."""
        if not self._tolerated:
            raise SpecmillError(slip)
        message = f"{slip.message} {assumption}"
        self.warnings[replace(slip, message=message, fix=slip.fix if keep_fix else None, level="warning")] = (
            None
        )
