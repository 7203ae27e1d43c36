"""Compares one translation with its source, in all that depends on the two pages alone."""

from collections.abc import Sequence

from specmill.docs.page import Page
from specmill.docs.reading import read_parts
from specmill.docs.sections.changes import Slot
from specmill.docs.sections.matching import doubtful_pairs, is_beyond_pairing, match_sections, with_gaps
from specmill.translations.compare.language import LANGUAGE_RULES, once_for_a_page
from specmill.translations.compare.problem import Feedback, PageComparison, Problem
from specmill.translations.compare.structure import page_problems, section_problems
from specmill.translations.compare.texts import TextPair
from specmill.translations.compare.writing import LanguagePair

_UNPAIRED = (*LANGUAGE_RULES, "heading-missing")
"""The rules that hold however the sections are paired."""


def compare_page(
    page: Page, source: Page, slots: Sequence[Slot], languages: LanguagePair, *, is_copy: bool
) -> PageComparison:
    """The problems of structure and of content. A copy of the source has no content to judge, and a section
    that has changed since the mark has only its language."""
    matches = match_sections(page, source, slots)
    doubtful = doubtful_pairs(page, source, matches)
    if is_beyond_pairing(matches, doubtful):
        return PageComparison([], [_beyond_pairing(page, source, languages)])
    found, guesses = list(page_problems(page, source, matches)), {own for _, own in doubtful}
    # `page.parts` would keep every translation in memory, and each is needed only once.
    all_parts = read_parts(page.data, page.path)
    for slot, indexes, missing in with_gaps(matches):
        told = list(section_problems(page, source, slot, indexes, missing, languages))
        if slot.index is not None and not is_copy:
            parts = [all_parts[index] for index in indexes]
            pair = TextPair([source.parts[slot.index]], parts, languages, page.lines, slot.index)
            told += pair.problems(language_only=slot.changed)
        found += (p.as_guess() if indexes[0] in guesses and p.rule not in _UNPAIRED else p for p in told)
    if page.record and page.record.verbatim:
        found = [problem for problem in found if problem.rule not in LANGUAGE_RULES]
    places = iter(range(len(slots)))
    pairs = [(next(places) if slot else None, own) for slot, own in matches]
    return PageComparison(pairs, once_for_a_page(found, source.outline.sections))


def _beyond_pairing(page: Page, source: Page, languages: LanguagePair) -> Problem:
    """Nobody knows which words it has, so the share that is left goes by its length."""
    theirs, own = source.outline.sections, page.outline.sections
    wanted = sum(languages.source.length("".join(part.prose)) for part in source.parts)
    found = sum(languages.own.length("".join(part.prose)) for part in page.parts)
    share = max(0.0, 1 - found / (wanted or 1))
    message = Feedback.BEYOND_PAIRING(len(theirs) - 1, len(own) - 1)
    undone = tuple((index, share) for index in range(len(theirs)))
    return Problem("beyond-pairing", 1, message, Feedback.SAME_HEADINGS(), undone=undone)
