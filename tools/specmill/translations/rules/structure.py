"""Compares a translated page with its source, and holds the rules about its structure.

`compare_page` matches the sections of the two pages. For each match it runs the rules of `content`, and those
here: on headings, anchors, code blocks, lists and tables. Each of these is a generator of findings that takes
a `_SectionPair`. `_RULES`, at the end, lists them.
"""

import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise, repeat, zip_longest
from typing import NamedTuple

from specmill.core.findings import Finding, Level
from specmill.core.phrases import Phrase
from specmill.docs.document import (
    Block,
    PageTable,
    Section,
    Shape,
    TableShape,
    analyzed_block,
    analyzed_blocks,
)
from specmill.docs.links import page_anchors
from specmill.docs.page import Page, SectionOutline, read_sections
from specmill.docs.sections import Match, Pair, SectionDiff, doubtful_pairs, match_sections, section_runs
from specmill.translations.rules.content import LANGUAGE_RULES, TextPair, once_for_a_page
from specmill.translations.rules.findings import (
    Feedback,
    PageComparison,
    Rule,
    as_guess,
    brief,
    excerpt,
    finding_at,
)
from specmill.translations.rules.pairing import Pairing, pair_blocks
from specmill.translations.rules.writing import LanguagePair

_ALMOST_HEADING = re.compile(r"\s*(?:#+[^#\s]|#+[\u3000\xa0]|＃)")
_ALMOST_ITEM = re.compile(
    r"[\s>]*(?:[-+](?![-+ \t>]|$)|\*(?=[^*\s][^*]*$|\*\*[^*]+\*\*(?!\*))"
    r"|[0-9]+[.)](?![ \t0-9]|$)|[0-9]+[．、）]|[・•－])"
)
_ALMOST_TABLE = re.compile(r"[\s>]*[|｜]|.*\|.*\|")
_ALMOST_FENCE = re.compile(r"[\s>]*(?:``(?!`)\w*$|｀|'''|[^`]+```\w*$)")
_MEMBERS = {
    Feedback.CODE_BLOCK: (Rule.CODE_BLOCK_MISSING, Rule.CODE_BLOCK_EXTRA, Feedback.ADD_CODE_BLOCK),
    Feedback.LIST_ITEM: (Rule.LIST_ITEM_MISSING, Rule.LIST_ITEM_EXTRA, Feedback.ADD_IT),
    Feedback.TABLE: (Rule.TABLE_MISSING, Rule.TABLE_EXTRA, Feedback.ADD_TABLE),
    Feedback.TABLE_ROW: (Rule.TABLE_ROW_MISSING, Rule.TABLE_ROW_EXTRA, Feedback.ADD_IT),
}
"""For each kind of thing that is counted: the rules for too few and too many, and the fix for too few."""
_SURE_RULES = (*LANGUAGE_RULES, Rule.HEADING_MISSING)
"""The findings of these rules hold even if the sections were matched wrongly."""


class _SectionPair(NamedTuple):
    """One section of a source and its translation, as `section_runs` groups them."""

    page: Page
    source: Page
    languages: LanguagePair
    diff: SectionDiff
    indexes: list[int]
    """The indexes of the translated section and of the extra sections right after it."""
    missing: list[SectionDiff]
    """The source's sections that the translation lacks right after it."""

    @property
    def outline(self) -> SectionOutline:
        """The outline of the translated section."""
        return self.page.outline.sections[self.indexes[0]]


def compare_page(
    page: Page, source: Page, diffs: Sequence[SectionDiff], languages: LanguagePair, *, is_copy: bool
) -> PageComparison:
    """Runs the rules of structure and content on a translation.

    A copy of the source has no content to judge. In a section that has changed since the mark, the only
    content rules that run are those about its language.
    """
    matches = match_sections(page, source, diffs)
    doubtful = doubtful_pairs(page, source, matches)
    if doubtful is None:
        return PageComparison([], [_beyond_pairing(page, source, languages)])
    guessed = {match.position for match in doubtful}
    findings = [*_lost_anchors(page, source, matches), *_section_order(page, matches)]
    # `page.sections` would keep every translation in memory, and each is needed only once.
    sections = read_sections(page.data, page.path)
    for diff, indexes, missing in section_runs(matches):
        pair = _SectionPair(page, source, languages, diff, indexes, missing)
        in_section = [finding for rule in _RULES for finding in rule(pair)]
        if diff.index is not None and not is_copy:
            translation = [sections[index] for index in indexes]
            texts = TextPair([source.sections[diff.index]], translation, languages, page.lines, diff.index)
            in_section += texts.language_findings if diff.changed else texts.findings()
        for finding in in_section:
            is_guess = indexes[0] in guessed and finding.rule not in _SURE_RULES
            findings.append(as_guess(finding) if is_guess else finding)
    if page.record and page.record.verbatim:
        findings = [finding for finding in findings if finding.rule not in LANGUAGE_RULES]
    numbers = iter(range(len(diffs)))
    pairs = [(next(numbers) if diff else None, position) for diff, position in matches]
    return PageComparison(pairs, once_for_a_page(findings, source.outline.sections))


def _beyond_pairing(page: Page, source: Page, languages: LanguagePair) -> Finding:
    """Reports a page whose sections cannot be matched. Only its length tells how much is left to do."""
    expected = sum(languages.source.length("".join(section.prose)) for section in source.sections)
    actual = sum(languages.translation.length("".join(section.prose)) for section in page.sections)
    share = max(0.0, 1 - actual / (expected or 1))
    message = Feedback.BEYOND_PAIRING(len(source.sections) - 1, len(page.sections) - 1)
    left_to_do = tuple((index, share) for index in range(len(source.sections)))
    return finding_at(Rule.BEYOND_PAIRING, 1, message, Feedback.SAME_HEADINGS(), left_to_do=left_to_do)


def _lost_anchors(page: Page, source: Page, matches: Sequence[Match]) -> Iterator[Finding]:
    """Reports lost anchors that are not on a heading, such as `<a id>`."""
    lost = set(source.outline.anchors) - page_anchors(page)
    for diff, position in matches if lost else ():
        if diff and not diff.changed and diff.index is not None and position is not None:
            for anchor in filter(lost.__contains__, source.sections[diff.index].anchors):
                section = page.sections[position]
                renamed = set(section.anchors).difference(source.outline.anchors)
                lines = (block.line for block in section.blocks if any(new in block.text for new in renamed))
                message, fix = Feedback.ANCHOR_LOST(anchor), Feedback.COPY(f"#{anchor}")
                yield finding_at(Rule.ANCHOR_CHANGED, next(lines, section.line), message, fix)


def _section_order(page: Page, matches: Sequence[Match]) -> Iterator[Finding]:
    """Reports each section that stands before the one that it follows in the source."""
    paired = [page.outline.sections[position] for diff, position in matches if diff and position is not None]
    for before, section in pairwise(paired):
        if section.line < before.line:
            message = Feedback.SECTION_ORDER(brief(section.name), brief(before.name))
            yield finding_at(Rule.SECTION_ORDER, section.line, message, None, "notice")


def _heading_anchor(pair: _SectionPair) -> Iterator[Finding]:
    """Reports a heading that lacks the `{#anchor}` of its source."""
    anchor = pair.diff.versions[-1].explicit_anchor
    has_anchor = any(version.explicit_anchor in ("", pair.outline.anchor) for version in pair.diff.versions)
    if not (has_anchor or anchor in pair.page.outline.anchors):
        fix = Feedback.END_HEADING(f"{{#{anchor}}}")
        yield finding_at(Rule.ANCHOR_CHANGED, pair.outline.line, Feedback.HEADING_ANCHOR(anchor), fix)


def _heading_level(pair: _SectionPair) -> Iterator[Finding]:
    """Reports a heading whose level is not its source's."""
    section, level = pair.outline, pair.diff.versions[-1].level
    if all(version.level != section.level for version in pair.diff.versions):
        message, fix = Feedback.HEADING_LEVEL(section.level, level), Feedback.START_HEADING("#" * level)
        yield finding_at(Rule.HEADING_LEVEL, section.line, message, fix, "notice")


def _shape(pair: _SectionPair) -> Iterator[Finding]:
    """Reports missing or extra headings, code blocks, items and tables, or else the lesser differences.

    A section that has changed since the mark may have the source's old shape or its new one.
    """
    has_shape = any(version.shape == pair.outline.shape for version in pair.diff.versions)
    is_regular = has_shape and len(pair.indexes) == 1 and not pair.missing
    findings = [] if is_regular else list(_shape_differences(pair))
    yield from findings or _lesser_differences(pair.diff, pair.outline)


def _shape_differences(pair: _SectionPair) -> Iterator[Finding]:
    """Reports what a section lacks or adds. If only a heading is at fault, its content goes unreported."""
    page, diff = pair.page, pair.diff
    section, *extra = (page.sections[index] for index in pair.indexes)
    source_section = pair.source.sections[diff.index or 0]
    comparisons = []
    for version in diff.versions:
        model = source_section if diff.new and diff.new.shape == version.shape else None
        comparisons.append(_ShapeComparison(pair, section, Shape.read(version.shape), model))
    joined_shapes = list(accumulate(map(Shape.of, [section, *extra[:10]])))
    is_whole = any(comparison.expected in joined_shapes for comparison in comparisons)
    # Without a mark, nothing says which state of a changed section was translated, and it is outdated anyway.
    if not is_whole and (page.record or not diff.changed):
        fewest = min((comparison.findings() for comparison in comparisons), key=len)
        yield from (finding for finding in fewest if finding.level != "notice" or not (extra or pair.missing))
    strays = iter(comparisons[0].stray_lines(_ALMOST_HEADING))
    for lost in pair.missing[_in_html("h[1-6]", section, source_section) :]:
        name, index = brief(lost.name), lost.index or 0
        stray = next(strays, None)
        content_line = _run_on_line(section, comparisons[-1].model, pair.source.sections[index])
        if stray:
            line, message, fix = stray, Feedback.NOT_A_HEADING(name), Feedback.START_HEADING("#")
        else:
            end = min(section.last_line + 1, len(page.lines)) if section.blocks else section.line
            line, message = content_line or end, Feedback.SECTION_MISSING(name)
            fix = _unclosed_fence(section) or Feedback.TRANSLATE()
        heading = pair.source.sections[index].blocks[0]
        left_to_do = () if stray or content_line else ((index, 1.0),)
        yield finding_at(
            Rule.HEADING_MISSING,
            line,
            message,
            fix,
            "error",
            heading.line,
            heading.text,
            left_to_do=left_to_do,
        )
    if extra:
        message = Feedback.HEADING_EXTRA(brief(extra[0].title))
        yield finding_at(Rule.HEADING_EXTRA, extra[0].line, message, None, "notice")


def _in_html(element: str, translation: Section, source: Section) -> int:
    """Counts the elements of one kind that the translation has in HTML, where the source has Markdown."""
    pattern = re.compile(f"<{element}[ >]")
    return max(0, len(pattern.findall(translation.text)) - len(pattern.findall(source.text)))


def _run_on_line(before: Section, model: Section | None, lost: Section) -> int | None:
    """Finds where the content of a lost heading starts, if it is at the end of the section before."""
    if model and len(before.blocks) - len(model.blocks) >= max(1, (len(lost.blocks) - 1) / 2):
        return before.blocks[len(model.blocks)].line
    return None


def _unclosed_fence(section: Section) -> Phrase | None:
    """Returns the advice to close a fence, if a code block seems to have swallowed a heading."""
    for code in section.codes:
        if "\n\n#" in code.text and ("\n```" in code.text or code is section.codes[-1]):
            return Feedback.CLOSE_FENCE(code.line)
    return None


def _lesser_differences(diff: SectionDiff, translation: SectionOutline) -> Iterator[Finding]:
    """Reports an unchanged section with other nested items, admonitions or code languages than its source."""
    source, line = diff.new, translation.line
    if diff.changed or not source:
        return
    for rule, sentence, expected, actual in (
        (Rule.LIST_NESTING, Feedback.NESTING, source.nested_items, translation.nested_items),
        (Rule.ADMONITION_COUNT, Feedback.ADMONITIONS, source.admonitions, translation.admonitions),
    ):
        if expected != actual:
            level: Level = "warning" if actual < expected else "notice"
            yield finding_at(rule, line, sentence(expected, actual), Feedback.FOLLOW_SOURCE(), level)
    sides = source.code_languages, translation.code_languages
    if len(sides[0]) == len(sides[1]) and sides[0] != sides[1]:
        names = (", ".join(name or "none" for name in side) for side in sides)
        yield finding_at(Rule.CODE_LANGUAGE, line, Feedback.CODE_LANGUAGES(*names), None, "notice")


@dataclass(frozen=True)
class _ShapeComparison:
    """Compares one translated section with the shape that it should have."""

    pair: _SectionPair
    section: Section
    expected: Shape
    model: Section | None
    """The source's section. It is None if only the record still knows the expected shape."""

    def findings(self) -> list[Finding]:
        return [*self._codes(), *self._items(), *self._tables()]

    def stray_lines(self, pattern: re.Pattern[str]) -> list[int]:
        """Finds the lines, outside code, that look like a failed attempt at some markup."""
        section, lines = self.section, self.pair.page.lines
        taken = {item.line for item in section.items} | {section.line if section.level else 0}
        for code in section.codes:
            taken.update(range(code.line, code.line + code.text.count("\n") + 3))
        for table in section.tables:
            taken.update(range(table.line, max([table.line + 1, *(row.line for row in table.rows)]) + 1))
        numbers = range(section.line, min(section.last_line, len(lines)) + 1)
        return [number for number in numbers if number not in taken and pattern.match(lines[number - 1])]

    def _codes(self) -> Iterator[Finding]:
        codes, expected = self.section.codes, self.expected.codes
        if 0 < len(expected) - len(codes) <= _in_html("pre", self.section, self.model or Section(0)):
            return
        source = [Block(code.line, code.text) for code in self.model.codes] if self.model else None
        actual = [Block(code.line, code.text) for code in codes]
        strays = self.stray_lines(_ALMOST_FENCE)
        pairs = yield from self._members(Feedback.CODE_BLOCK, source, len(expected), actual, strays)
        for i, j in pairs:
            if expected[i] == "j" and (error := codes[j].json_error()):
                message = Feedback.JSON_INVALID(error.msg)
                yield finding_at(
                    Rule.JSON_INVALID, codes[j].line + error.lineno, message, Feedback.KEEP_JSON()
                )

    def _items(self) -> Iterator[Finding]:
        items, expected = self.section.items, self.expected.items
        strays = self.stray_lines(_ALMOST_ITEM)[: max(0, expected - len(items))]
        for line in strays:
            yield finding_at(Rule.LIST_ITEM_MISSING, line, Feedback.NOT_AN_ITEM(), Feedback.START_ITEM())
        # A line that fails to start an item also unmakes the items nested under it, so those go unreported.
        if not strays:
            source = self.model.items if self.model else None
            yield from self._members(Feedback.LIST_ITEM, source, expected, items)

    def _tables(self) -> Iterator[Finding]:
        tables, expected = self.section.tables, self.expected.tables
        source = _as_blocks(self.model.tables) if self.model else None
        strays = self.stray_lines(_ALMOST_TABLE)
        starts = sorted(set(strays) - {line + 1 for line in strays})
        pairs = yield from self._members(Feedback.TABLE, source, len(expected), _as_blocks(tables), starts)
        for i, j in pairs:
            # A table in HTML cannot be compared with one in Markdown.
            if bool(tables[j].columns) == bool(expected[i].columns):
                yield from self._rows(
                    tables[j], expected[i], self.model.tables[i].rows if self.model else None
                )

    def _rows(self, table: PageTable, expected: TableShape, source: list[Block] | None) -> Iterator[Finding]:
        pairs = yield from self._members(Feedback.TABLE_ROW, source, expected.rows, table.rows)
        # A row may leave out the cells at its end that are empty in the source.
        filled = {table.rows[j].line: source[i].text.rstrip("| ").count("|") for i, j in pairs if source}
        misfits = table.ragged if len(table.ragged) > expected.ragged else []
        for line, cells in misfits if table.columns == expected.columns else [(table.line, table.columns)]:
            message = Feedback.CELLS(cells, expected.columns)
            if cells < filled.get(line, expected.columns):
                yield finding_at(Rule.TABLE_COLUMN_MISSING, line, message, Feedback.ADD_CELL())
            elif cells > table.columns:
                yield finding_at(Rule.TABLE_COLUMN_EXTRA, line, message, Feedback.ADD_CELL())
            elif cells > expected.columns:
                yield finding_at(Rule.TABLE_COLUMN_EXTRA, line, message, None, "notice")

    def _members(
        self,
        kind: Feedback,
        source: Sequence[Block] | None,
        expected: int,
        actual: Sequence[Block],
        strays: Sequence[int] = (),
    ) -> Generator[Finding, None, list[tuple[int, int]]]:
        """Reports the code blocks, items, tables or rows that have no partner, and returns the pairs.

        `source` is None if only the `expected` number is known. `strays` are the lines at which the
        translator may have tried to start one.
        """
        missing_rule, extra_rule, fix = _MEMBERS[kind]
        pairs: Sequence[Pair] = list(zip_longest(range(expected), range(len(actual))))
        if source and expected != len(actual):
            sides = [
                [analyzed_block(line, text, "item") for line, text, *_ in side] for side in (source, actual)
            ]
            pairs = Pairing(sides[0], sides[1], self.pair.languages).pairs
        partners = {i: j for i, j in pairs if i is not None and j is not None}
        if len(actual) > expected:
            line = next(actual[j].line for i, j in pairs if i is None and j is not None)
            yield finding_at(
                extra_rule, line, Feedback.MEMBER_EXTRA(kind(), expected, len(actual)), None, "notice"
            )
        lost = [i for i in range(expected) if i not in partners][: max(0, expected - len(actual))]
        size = sum(map(len, self.model.prose if self.model else ())) or 1
        is_code = kind == Feedback.CODE_BLOCK
        for i, stray in zip(lost, chain(strays, repeat(0)), strict=False):
            if not (source and self.model):
                line = stray or (actual[-1].line if actual else self.section.line)
                yield finding_at(missing_rule, line, Feedback.SOME_MEMBER_MISSING(kind()), fix())
                continue
            start, text, last_line = source[i].line, source[i].text, self.section.last_line
            line = stray or self._translated_lines.get(start, last_line)
            if not stray and i - 1 in partners and start - source[i - 1].line == 1:
                line = min(actual[partners[i - 1]].line + 1, last_line + 1, len(self.pair.page.lines))
            # Where the section has as many blocks as ever, the items may have become paragraphs.
            is_recast = kind == Feedback.LIST_ITEM and len(self.section.blocks) >= len(self.model.blocks)
            is_inline = is_code and f"`{text.strip()}`" in self.section.text.replace("```", "")
            is_joined = is_code and any(
                text.strip() in actual[j].text and text.strip() not in source[k].text
                for k, j in partners.items()
            )
            yield finding_at(
                missing_rule,
                line,
                Feedback.MEMBER_MISSING(kind(), start),
                fix(),
                "notice" if is_inline or is_joined else "warning" if is_recast else "error",
                source_line=start,
                source_text=excerpt(text),
                left_to_do=() if stray or is_code else ((self.pair.diff.index or 0, len(text) / size),),
            )
        return list(partners.items())

    @cached_property
    def _translated_lines(self) -> dict[int, int]:
        """For each line that starts a block of the source, the line that stands there in the translation."""
        lines, line = {}, self.section.last_line
        sides = analyzed_blocks(self.model or Section(0)), analyzed_blocks(self.section)
        for source, translation in reversed(pair_blocks(*sides, self.pair.languages)):
            line = translation.line if translation else line
            if source:
                lines[source.line] = line
        return lines


def _as_blocks(tables: Sequence[PageTable]) -> list[Block]:
    return [Block(table.line, " ".join(row.text for row in table.rows)) for table in tables]


_RULES = (_shape, _heading_anchor, _heading_level)
