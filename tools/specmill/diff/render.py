"""A report in words, and as Markdown for a pull request, a changelog or a release page."""

import json
from collections import Counter
from collections.abc import Sequence

from specmill.core import markdown
from specmill.diff.report import Change, Level, Report, Witness

HEADINGS: dict[Level, str] = {"major": "Breaking changes", "minor": "Additions", "patch": "Same meaning"}
_MOST_NAMES = 8
_LONGEST_DOCUMENT = 480


def summary(report: Report) -> str:
    if not report.changes:
        return "No changes."
    counts = Counter(change.level for change in report.changes)
    parts = [f"{counts[level]} {level}" for level in HEADINGS if counts[level]]
    undecided = sum(change.undecided for change in report.changes)
    note = f" ({undecided} undecided)" if undecided else ""
    return f"Bump: {report.bump}. Changes: {', '.join(parts)}{note}."


def listed(names: Sequence[str], most: int = _MOST_NAMES) -> str:
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def document_text(witness: Witness) -> str:
    text = json.dumps(witness.document, ensure_ascii=False)
    if len(text) <= _LONGEST_DOCUMENT:
        return text
    return f"{text[:100]} … {text[-40:]} ({len(text):,} characters; the JSON report has them all)"


def details(change: Change) -> list[tuple[str, Witness]]:
    """The documents of a change, each with the words that introduce it."""
    pairs = (("No longer a valid", change.witness), ("Now a valid", change.gained))
    return [(f"{words} {witness.type}", witness) for words, witness in pairs if witness]


def reach(change: Change) -> str:
    """The types that a change affects without having been made in them, or nothing."""
    edited = {site.type for site in change.sites}
    others = [name for name in change.affects if name not in edited]
    return f"Also affects {listed(others)}" if others else ""


def as_markdown(report: Report, heading_level: int = 2) -> str:
    """A section for each level that has changes, with headings of the given depth."""
    blocks = [summary(report)]
    for level, heading in HEADINGS.items():
        if changes := [change for change in report.changes if change.level == level]:
            blocks += [f"{'#' * heading_level} {heading}", "\n".join(map(_item, changes))]
    return "\n\n".join(blocks) + "\n"


def _item(change: Change) -> str:
    lines = [f"- {markdown.escape(change.message)} {markdown.code_span(change.rule)}"]
    for words, witness in details(change):
        lines.append(f"    - {markdown.escape(words)}: {markdown.code_span(document_text(witness))}")
    if words := reach(change):
        lines.append(f"    - {markdown.escape(words)}")
    return "\n".join(lines)
