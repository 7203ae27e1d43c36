"""Compares what a page says with what its source says, section by section."""

from collections.abc import Sequence
from itertools import takewhile

from specmill.docs.page import Page
from specmill.docs.reading import read_parts
from specmill.docs.sections.matching import Match
from specmill.translations.compare.language import LANGUAGE_RULES, WrongLanguage
from specmill.translations.compare.problem import Problem, words_undone
from specmill.translations.compare.texts import TextPair
from specmill.translations.compare.writing import LanguagePair

_WHOLE_PAGE = 0.8
"""With this share of its words in a wrong language, a page gets one finding for all of it."""


def content_problems(
    page: Page, source: Page, matches: Sequence[Match], languages: LanguagePair
) -> list[Problem]:
    """A section that has changed since the mark is checked for its language only."""
    found: list[Problem] = []
    # `page.parts` would keep every translation in memory, and each is needed only once.
    all_parts = read_parts(page.data, page.path)
    for position, (slot, own) in enumerate(matches):
        if not slot or slot.index is None or own is None:
            continue
        # The text under an extra heading belongs to the section before it.
        following = (matches[later] for later in range(position + 1, len(matches)))
        extra = takewhile(lambda match: not match.slot, following)
        parts = [all_parts[own], *(all_parts[match.own or 0] for match in extra)]
        pair = TextPair([source.parts[slot.index]], parts, languages, page.lines, slot.index)
        found += pair.language_problems() if slot.changed else pair.problems()
    return _once_for_a_page(found, source, languages)


def _once_for_a_page(found: list[Problem], source: Page, languages: LanguagePair) -> list[Problem]:
    wrong = [problem for problem in found if problem.rule in LANGUAGE_RULES]
    sections = source.outline.sections
    words = sum(section.words for section in sections)
    if len(wrong) < 3 or sum(words_undone(wrong, sections).values()) < _WHOLE_PAGE * words:
        return found
    worst = max(wrong, key=lambda problem: problem.level == "error")
    everything = tuple((index, 1.0) for index in range(len(sections)))
    whole = WrongLanguage(worst.rule, worst.level).problem("page", 1, languages, worst.text, everything)
    return [whole, *(problem for problem in found if problem.rule not in LANGUAGE_RULES)]
