"""Compares one translation with its source, in all that depends on the two pages alone."""

from collections.abc import Sequence

from specmill.docs.page import Page
from specmill.docs.sections.changes import Slot
from specmill.docs.sections.matching import is_beyond_pairing, match_sections
from specmill.translations.compare.content import content_problems
from specmill.translations.compare.language import LANGUAGE_RULES
from specmill.translations.compare.problem import PageComparison, Problem
from specmill.translations.compare.structure import structure_problems
from specmill.translations.compare.wording import Feedback
from specmill.translations.compare.writing import LanguagePair


def compare_page(
    page: Page, source: Page, slots: Sequence[Slot], languages: LanguagePair, *, is_copy: bool
) -> PageComparison:
    """The problems of structure and of content. A copy of the source has no content to judge."""
    matches = match_sections(page, source, slots)
    if is_beyond_pairing(page, source, matches):
        return PageComparison([], [_beyond_pairing(page, source, languages)])
    same_structure = page.outline.skeleton == source.outline.skeleton and all(
        slot and slot.index == own for slot, own in matches
    )
    structure = [] if same_structure else list(structure_problems(page, source, matches, languages))
    content = [] if is_copy else content_problems(page, source, matches, languages)
    if page.record and page.record.verbatim:
        content = [problem for problem in content if problem.rule not in LANGUAGE_RULES]
    places = iter(range(len(slots)))
    pairs = [(next(places) if slot else None, own) for slot, own in matches]
    return PageComparison(pairs, structure + content)


def _beyond_pairing(page: Page, source: Page, languages: LanguagePair) -> Problem:
    """Nobody knows which words it has, so the share that is left goes by its length."""
    theirs, own = source.outline.sections, page.outline.sections
    wanted = sum(languages.source.length("".join(part.prose)) for part in source.parts)
    found = sum(languages.own.length("".join(part.prose)) for part in page.parts)
    share = max(0.0, 1 - found / (wanted or 1))
    message = Feedback.BEYOND_PAIRING(len(theirs) - 1, len(own) - 1)
    undone = tuple((index, share) for index in range(len(theirs)))
    return Problem("beyond-pairing", 1, message, Feedback.SAME_HEADINGS(), undone=undone)
