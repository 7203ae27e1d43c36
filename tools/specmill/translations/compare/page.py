"""Compares a translation with its source: headings, code blocks, lists, tables and, by `texts`, content."""

import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise, repeat, zip_longest

from specmill.core.findings import Level
from specmill.core.phrases import Phrase
from specmill.docs.facts.blocks import blocks_of, text_block
from specmill.docs.links import own_anchors
from specmill.docs.markdown.document import PageTable, Part, Shape, TableShape, Unit
from specmill.docs.outline import Section
from specmill.docs.page import Page
from specmill.docs.reading import read_parts
from specmill.docs.sections.align import Pair
from specmill.docs.sections.changes import Slot
from specmill.docs.sections.matching import Match, doubtful_pairs, match_sections, with_gaps
from specmill.translations.compare.language import LANGUAGE_RULES, once_for_a_page
from specmill.translations.compare.pairing import Pairing, pair_blocks
from specmill.translations.compare.problem import Feedback, PageComparison, Problem, brief, excerpt
from specmill.translations.compare.texts import TextPair
from specmill.translations.compare.writing import LanguagePair

_ALMOST_HEADING = re.compile(r"\s*(?:#+[^#\s]|#+[\u3000\xa0]|＃)")
_ALMOST_ITEM = re.compile(
    r"[\s>]*(?:[-+](?![-+ \t>]|$)|\*(?=[^*\s][^*]*$|\*\*[^*]+\*\*(?!\*))"
    r"|[0-9]+[.)](?![ \t0-9]|$)|[0-9]+[．、）]|[・•－])"
)
_ALMOST_TABLE = re.compile(r"[\s>]*[|｜]|.*\|.*\|")
_ALMOST_FENCE = re.compile(r"[\s>]*(?:``(?!`)\w*$|｀|'''|[^`]+```\w*$)")
_NAMES = {
    "code-block": (Feedback.CODE_BLOCK, Feedback.ADD_CODE_BLOCK),
    "list-item": (Feedback.LIST_ITEM, Feedback.ADD_IT),
    "table": (Feedback.TABLE, Feedback.ADD_TABLE),
    "table-row": (Feedback.TABLE_ROW, Feedback.ADD_IT),
}
"""What each kind of member is called, and what to do if one is missing."""
_UNPAIRED = (*LANGUAGE_RULES, "heading-missing")
"""The rules that hold however the sections are paired."""


def compare_page(
    page: Page, source: Page, slots: Sequence[Slot], languages: LanguagePair, *, is_copy: bool
) -> PageComparison:
    """The problems of structure and of content. A copy of the source has no content to judge, and a section
    that has changed since the mark has only its language."""
    matches = match_sections(page, source, slots)
    doubtful = doubtful_pairs(page, source, matches)
    if doubtful is None:
        return PageComparison([], [_beyond_pairing(page, source, languages)])
    found, guesses = list(_page_problems(page, source, matches)), {own for _, own in doubtful}
    # `page.parts` would keep every translation in memory, and each is needed only once.
    all_parts = read_parts(page.data, page.path)
    for slot, indexes, missing in with_gaps(matches):
        told = list(_section_problems(page, source, slot, indexes, missing, languages))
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


def _section_problems(
    page: Page, source: Page, slot: Slot, indexes: list[int], missing: list[Slot], languages: LanguagePair
) -> Iterator[Problem]:
    """The headings, code blocks, lists and tables that differ in one member of `with_gaps`. A section that
    has changed since the mark may have its old or its new structure."""
    section, errors = page.outline.sections[indexes[0]], []
    if indexes[1:] or missing or all(version.shape != section.shape for version in slot.versions):
        errors = list(_shape_problems(page, source, slot, indexes, missing, languages))
    yield from errors or _lesser_differences(slot, section)
    anchor, level = slot.versions[-1].explicit_anchor, slot.versions[-1].level
    has_anchor = any(version.explicit_anchor in ("", section.anchor) for version in slot.versions)
    if not (has_anchor or anchor in page.outline.anchors):
        fix = Feedback.END_HEADING(f"{{#{anchor}}}")
        yield Problem("anchor-changed", section.line, Feedback.HEADING_ANCHOR(anchor), fix)
    if all(version.level != section.level for version in slot.versions):
        message, fix = Feedback.HEADING_LEVEL(section.level, level), Feedback.START_HEADING("#" * level)
        yield Problem("heading-level", section.line, message, fix, "notice")


def _page_problems(page: Page, source: Page, matches: Sequence[Match]) -> Iterator[Problem]:
    """Lost anchors that are not on a heading, such as `<a id>`, and sections that are out of order."""
    lost = set(source.outline.anchors) - own_anchors(page)
    for slot, index in matches if lost else ():
        if slot and not slot.changed and slot.index is not None and index is not None:
            for anchor in (each for each in source.parts[slot.index].anchors if each in lost):
                part, fix = page.parts[index], Feedback.COPY(f"#{anchor}")
                renamed = set(part.anchors).difference(source.outline.anchors)
                lines = (line for line, text in part.units if any(each in text for each in renamed))
                yield Problem("anchor-changed", next(lines, part.line), Feedback.ANCHOR_LOST(anchor), fix)
    paired = [page.outline.sections[own] for slot, own in matches if slot and own is not None]
    for before, section in pairwise(paired):
        if section.line < before.line:
            message = Feedback.SECTION_ORDER(brief(section.name), brief(before.name))
            yield Problem("section-order", section.line, message, None, "notice")


def _shape_problems(
    page: Page, source: Page, slot: Slot, indexes: list[int], missing: list[Slot], languages: LanguagePair
) -> Iterator[Problem]:
    """The problems of one section, and of the missing or extra headings after it. Where only a heading is
    at fault, the content around it is all there, and is not reported as well."""
    (part, *extra), place = [page.parts[index] for index in indexes], slot.index or 0
    comparisons = []
    for version in slot.versions:
        model = source.parts[place] if slot.new and slot.new.shape == version.shape else None
        comparisons.append(_ShapeComparison(page, part, Shape.read(version.shape), model, place, languages))
    is_whole = any(each.wanted in accumulate(map(Shape.of, [part, *extra[:10]])) for each in comparisons)
    # Without a mark, nothing says which state of a changed section was translated, and it is outdated anyway.
    if not is_whole and (page.record or not slot.changed):
        found = min((list(each.problems()) for each in comparisons), key=len)
        yield from (problem for problem in found if not ((extra or missing) and problem.level == "notice"))
    strays = iter(comparisons[0].stray_lines(_ALMOST_HEADING))
    for lost in missing[_in_html("h[1-6]", part, source.parts[place]) :]:
        name, place = brief(lost.name), lost.index or 0
        stray = next(strays, None)
        content_line = _run_on_line(part, comparisons[-1].model, source.parts[place])
        if stray:
            line, message, fix = stray, Feedback.NOT_A_HEADING(name), Feedback.START_HEADING("#")
        else:
            end = min(part.last_line + 1, len(page.lines)) if part.units else part.line
            line, message = content_line or end, Feedback.SECTION_MISSING(name)
            fix = _unclosed_fence(part) or Feedback.TRANSLATE()
        start, heading = source.parts[place].units[0]
        undone = () if stray or content_line else ((place, 1.0),)
        yield Problem("heading-missing", line, message, fix, "error", start, heading, undone=undone)
    for added in extra[:1]:
        yield Problem("heading-extra", added.line, Feedback.HEADING_EXTRA(brief(added.title)), None, "notice")


def _in_html(element: str, translation: Part, source: Part) -> int:
    """How many such elements the translation has written in HTML, where the source has Markdown."""
    found, wanted = (len(re.findall(f"<{element}[ >]", part.text)) for part in (translation, source))
    return max(0, found - wanted)


def _run_on_line(before: Part, model: Part | None, lost: Part) -> int | None:
    """Where the content of a lost heading starts, if it is still there at the end of the section before."""
    if model and len(before.units) - len(model.units) >= max(1, (len(lost.units) - 1) / 2):
        return before.units[len(model.units)].line
    return None


def _unclosed_fence(part: Part) -> Phrase | None:
    for code in part.codes:
        if "\n\n#" in code.text and ("\n```" in code.text or code is part.codes[-1]):
            return Feedback.CLOSE_FENCE(code.line)
    return None


def _lesser_differences(slot: Slot, own: Section) -> Iterator[Problem]:
    theirs = slot.new
    if slot.changed or not theirs:
        return
    for rule, remark, wanted, found in (
        ("list-nesting", Feedback.NESTING, theirs.nested_items, own.nested_items),
        ("admonition-count", Feedback.ADMONITIONS, theirs.admonitions, own.admonitions),
    ):
        if wanted != found:
            level: Level = "warning" if found < wanted else "notice"
            yield Problem(rule, own.line, remark(wanted, found), Feedback.FOLLOW_SOURCE(), level)
    if len(theirs.code_languages) == len(own.code_languages) and theirs.code_languages != own.code_languages:
        names = (", ".join(name or "none" for name in each.code_languages) for each in (theirs, own))
        yield Problem("code-language", own.line, Feedback.CODE_LANGUAGES(*names), None, "notice")


@dataclass(frozen=True)
class _ShapeComparison:
    """One section of a translation against the shape that it should have."""

    page: Page
    part: Part
    wanted: Shape
    model: Part | None
    """The source's section in full, where the source still has it in that shape."""
    index: int
    """The place of `model` among the source's sections."""
    languages: LanguagePair

    def problems(self) -> Iterator[Problem]:
        return chain(self._codes(), self._items(), self._tables())

    def stray_lines(self, pattern: re.Pattern[str]) -> list[int]:
        """The lines, outside code, that look like a failed attempt at some markup."""
        part = self.part
        taken = {item.line for item in part.items} | {part.line if part.level else 0}
        for code in part.codes:
            taken.update(range(code.line, code.line + code.text.count("\n") + 3))
        for table in part.tables:
            taken.update(range(table.line, max([table.line + 1, *(row.line for row in table.rows)]) + 1))
        lines = range(part.line, min(part.last_line, len(self.page.lines)) + 1)
        return [line for line in lines if line not in taken and pattern.match(self.page.lines[line - 1])]

    @cached_property
    def _places(self) -> dict[int, int]:
        """For each line that starts a block of the source, the line that stands there in the translation."""
        places, line = {}, self.part.last_line
        pairs = pair_blocks(blocks_of(self.model or Part(0)), blocks_of(self.part), self.languages)
        for source, translation in reversed(pairs):
            line = translation.line if translation else line
            if source:
                places[source.line] = line
        return places

    def _members(
        self,
        rule: str,
        source: Sequence[Unit] | None,
        wanted: int,
        found: Sequence[Unit],
        strays: Sequence[int] = (),
    ) -> Generator[Problem, None, list[tuple[int, int]]]:
        """Reports the members that have no partner, and returns the pairs. `source` is None where only their
        number is known, and `strays` are the lines at which one may have failed."""
        pairs: Sequence[Pair] = list(zip_longest(range(wanted), range(len(found))))
        if source and wanted != len(found):
            blocks = [[text_block(*unit, "item") for unit in side] for side in (source, found)]
            pairs = Pairing(blocks[0], blocks[1], self.languages).pairs
        name, fix = (sentence() for sentence in _NAMES[rule])
        partners = {i: j for i, j in pairs if i is not None and j is not None}
        if len(found) > wanted:
            line = next(found[j].line for i, j in pairs if i is None and j is not None)
            message = Feedback.MEMBER_EXTRA(name, wanted, len(found))
            yield Problem(f"{rule}-extra", line, message, None, "notice")
        lost = [i for i in range(wanted) if i not in partners][: max(0, wanted - len(found))]
        size = sum(map(len, self.model.prose if self.model else ())) or 1
        for i, stray in zip(lost, chain(strays, repeat(0)), strict=False):
            if not (source and self.model):
                line = stray or (found[-1].line if found else self.part.line)
                yield Problem(f"{rule}-missing", line, Feedback.SOME_MEMBER_MISSING(name), fix)
                continue
            start, text = source[i]
            line = stray or self._places.get(start, self.part.last_line)
            if not stray and i - 1 in partners and start - source[i - 1].line == 1:
                line = min(found[partners[i - 1]].line + 1, self.part.last_line + 1, len(self.page.lines))
            undone = () if stray or rule == "code-block" else ((self.index, len(text) / size),)
            message = Feedback.MEMBER_MISSING(name, start)
            # Where the section has as many blocks as ever, the items may have become paragraphs.
            is_recast = rule == "list-item" and len(self.part.units) >= len(self.model.units)
            is_inline = rule == "code-block" and f"`{text.strip()}`" in self.part.text.replace("```", "")
            is_joined = rule == "code-block" and any(
                text.strip() in found[j].text and text.strip() not in source[k].text
                for k, j in partners.items()
            )
            level: Level = "notice" if is_inline or is_joined else "warning" if is_recast else "error"
            yield Problem(f"{rule}-missing", line, message, fix, level, start, excerpt(text), undone=undone)
        return list(partners.items())

    def _codes(self) -> Iterator[Problem]:
        codes, wanted = self.part.codes, self.wanted.codes
        source = [Unit(code.line, code.text) for code in self.model.codes] if self.model else None
        found = [Unit(code.line, code.text) for code in codes]
        strays = self.stray_lines(_ALMOST_FENCE)
        if 0 < len(wanted) - len(found) <= _in_html("pre", self.part, self.model or Part(0)):
            return
        pairs = yield from self._members("code-block", source, len(wanted), found, strays)
        for i, j in pairs:
            if wanted[i] == "j" and (error := codes[j].json_error()):
                line = codes[j].line + error.lineno
                yield Problem("json-invalid", line, Feedback.JSON_INVALID(error.msg), Feedback.KEEP_JSON())

    def _items(self) -> Iterator[Problem]:
        items, wanted = self.part.items, self.wanted.items
        strays = self.stray_lines(_ALMOST_ITEM)[: max(0, wanted - len(items))]
        for line in strays:
            yield Problem("list-item-missing", line, Feedback.NOT_AN_ITEM(), Feedback.START_ITEM())
        # One such line also unmakes the items nested under it.
        if not strays:
            yield from self._members("list-item", self.model.items if self.model else None, wanted, items)

    def _tables(self) -> Iterator[Problem]:
        tables, wanted = self.part.tables, self.wanted.tables
        source = list(map(_as_unit, self.model.tables)) if self.model else None
        strays = self.stray_lines(_ALMOST_TABLE)
        starts = sorted(set(strays) - {line + 1 for line in strays})
        pairs = yield from self._members("table", source, len(wanted), list(map(_as_unit, tables)), starts)
        for i, j in pairs:
            yield from self._table(tables[j], wanted[i], self.model.tables[i].rows if self.model else None)

    def _table(self, table: PageTable, wanted: TableShape, rows: list[Unit] | None) -> Iterator[Problem]:
        if bool(table.columns) != bool(wanted.columns):
            return
        pairs = yield from self._members("table-row", rows, wanted.rows, table.rows)
        # A row may leave out the cells at its end that are empty in the source.
        filled = {table.rows[j].line: rows[i].text.rstrip("| ").count("|") for i, j in pairs if rows}
        misfits = table.ragged if len(table.ragged) > wanted.ragged else []
        for line, cells in misfits if table.columns == wanted.columns else [(table.line, table.columns)]:
            message = Feedback.CELLS(cells, wanted.columns)
            if cells < filled.get(line, wanted.columns):
                yield Problem("table-column-missing", line, message, Feedback.ADD_CELL())
            elif cells > table.columns:
                yield Problem("table-column-extra", line, message, Feedback.ADD_CELL())
            elif cells > wanted.columns:
                yield Problem("table-column-extra", line, message, None, "notice")


def _as_unit(table: PageTable) -> Unit:
    return Unit(table.line, " ".join(row.text for row in table.rows))
