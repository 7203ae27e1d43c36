"""How deeply a page may nest. Parsers and templates recurse, or slow down, at each level."""

from specmill.core.findings import Finding, SpecmillError

MAX_DEPTH = 50
"""For lists, quotes, admonitions and emphasis within each other, and again for `///` blocks."""
MAX_HTML_DEPTH = 500
"""Browsers flatten whatever lies deeper than 512."""


def too_deep(what: str, limit: int, line: int | None) -> SpecmillError:
    """The error for a page past a limit. `what` is a plural noun that starts a sentence."""
    message = f"{what} are nested more than {limit} deep."
    return SpecmillError(Finding("page-too-deep", message, None, line, fix="Flatten them."))
