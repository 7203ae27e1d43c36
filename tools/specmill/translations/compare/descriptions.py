"""Holds the translations in schema.po to the rules for what a page says."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from specmill.core.findings import SpecmillError
from specmill.docs.markdown.parse import parse
from specmill.translations.compare.problem import Problem
from specmill.translations.compare.silencing import entry_silencers, silence
from specmill.translations.compare.texts import TextPair
from specmill.translations.compare.writing import LanguagePair
from specmill.translations.po.entry import PoEntry


def entry_problems(entry: PoEntry, languages: LanguagePair) -> list[Problem]:
    """The problems of one translated entry, all at the line of its `msgid`."""
    found = [replace(problem, line=entry.line, source_line=None) for problem in _problems(entry, languages)]
    return silence(found, entry_silencers(entry.comments, entry.line), report_unused=True)


def _problems(entry: PoEntry, languages: LanguagePair) -> Iterator[Problem]:
    # A description past the limits of a page is shown as plain text, and has no blocks to compare.
    with suppress(SpecmillError):
        yield from TextPair(parse(entry.source), parse(entry.translation), languages).problems()
