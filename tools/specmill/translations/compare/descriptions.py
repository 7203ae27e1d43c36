"""Holds the translations in schema.po to the rules for what a page says."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from specmill.core.findings import SpecmillError
from specmill.docs.markdown.active import Active, added_findings
from specmill.docs.markdown.document import Part
from specmill.docs.markdown.parse import parse
from specmill.translations.compare.problem import Problem
from specmill.translations.compare.silencing import entry_silencers, silence
from specmill.translations.compare.texts import TextPair
from specmill.translations.compare.writing import LanguagePair
from specmill.translations.po.entry import PoEntry


def entry_problems(entry: PoEntry, languages: LanguagePair) -> list[Problem]:
    """The problems of one translated entry, all at the line of its `msgid`."""
    try:
        theirs, own = parse(entry.source), parse(entry.translation)
    except SpecmillError:
        # A description past the limits of a page is shown as plain text, and has no blocks to compare.
        return []

    def at_entry(problems: Iterable[Problem]) -> list[Problem]:
        return [replace(problem, line=entry.line, source_line=None) for problem in problems]

    found = at_entry(TextPair(theirs, own, languages).problems())
    added = added_findings(_active(own), _active(theirs), Path())
    silencers = entry_silencers(entry.comments, entry.line)
    return at_entry(map(Problem.of, added)) + silence(found, silencers, report_unused=True)


def _active(parts: list[Part]) -> list[Active]:
    return [each for part in parts for each in part.active]
