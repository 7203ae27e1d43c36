"""Compares what a page says with what its source says, section by section."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from specmill.core.findings import SpecmillError
from specmill.docs.facts.section import ENGLISH
from specmill.docs.markdown.document import Part
from specmill.docs.markdown.parse import parse
from specmill.docs.outline import Section
from specmill.docs.page import Page
from specmill.docs.reading import content_hash, read_parts
from specmill.docs.sections.matching import Match
from specmill.translations.compare.language import COPIED_WORDS, LANGUAGE_RULES, WrongLanguage
from specmill.translations.compare.problem import Problem, words_undone
from specmill.translations.compare.texts import TextPair, shortness
from specmill.translations.compare.writing import LanguagePair

_WHOLE_PAGE = 0.8
"""With this share of its words in a wrong language, a page gets one finding for all of it."""


def content_problems(
    page: Page, source: Page, matches: Sequence[Match], languages: LanguagePair
) -> list[Problem]:
    """A section that has changed since the mark is checked for its language only."""
    found: list[Problem] = []
    for position, (slot, own) in enumerate(matches):
        if not slot or slot.index is None or own is None:
            continue
        if _is_plainly_faithful(source.outline.sections[slot.index], page.outline.sections[own], languages):
            continue
        parts = [_part(page, index) for index in (own, *_extra_sections(matches, position))]
        pair = TextPair([_part(source, slot.index)], parts, languages, page.lines, slot.index)
        found += pair.language_problems() if slot.changed else pair.problems()
    return _once_for_a_page(found, source, languages)


def _is_plainly_faithful(theirs: Section, own: Section, languages: LanguagePair) -> bool:
    """The usual case, in which no rule can fire, and so neither page has to be parsed again."""
    wanted, found = theirs.facts, own.facts
    kept = wanted.literals == found.literals or not (
        Counter(wanted.literals.splitlines()) - Counter(found.literals.splitlines())
    )
    return (
        kept
        and wanted.paragraphs <= found.paragraphs
        and not shortness(languages.source.length(wanted), languages.own.length(found))
        and not any(script == ENGLISH or languages.own.is_foreign(script) for script in found.scripts.split())
        and all(own.blocks[checksum] < COPIED_WORDS for checksum in own.blocks.keys() & theirs.blocks)
    )


@lru_cache(maxsize=1024)
def _part(page: Page, index: int) -> Part:
    """One section in full. Where its lines say the same without the rest of the page, only they are read."""
    sections = page.outline.sections
    start = sections[index].line - 1 if index else 0
    end = sections[index + 1].line - 1 if index + 1 < len(sections) else None
    text = "\n".join(page.lines[start:end])
    with suppress(SpecmillError):
        part = (parse(text, start + 1) if index else read_parts(text.encode(), page.path))[-1]
        if content_hash(part) == sections[index].hash:
            return part
    return page.parts[index]


def _extra_sections(matches: Sequence[Match], position: int) -> Iterator[int]:
    """Those that follow a match. The text under an extra heading belongs to the section before it."""
    for later in range(position + 1, len(matches)):
        slot, own = matches[later]
        if slot or own is None:
            return
        yield own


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
