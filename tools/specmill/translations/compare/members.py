"""Compares the code blocks, lists and tables of one section, and finds the line of each difference."""

import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat, zip_longest

from specmill.docs.facts.blocks import blocks_of, text_block
from specmill.docs.markdown.document import PageTable, Part, Unit
from specmill.docs.markdown.shape import Shape, TableShape
from specmill.docs.page import Page
from specmill.docs.sections.align import Pair
from specmill.translations.compare.pairing import Pairing, pair_blocks
from specmill.translations.compare.problem import Problem, excerpt
from specmill.translations.compare.wording import Feedback
from specmill.translations.compare.writing import LanguagePair

ALMOST_HEADING = re.compile(r"\s*(?:#+[^#\s]|#+[\u3000\xa0]|＃)")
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


@dataclass(frozen=True)
class ShapeComparison:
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
        yield from self._codes()
        yield from self._items()
        yield from self._tables()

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
        blocks = [list(blocks_of(part)) for part in (self.model or Part(0), self.part)]
        places, line = {}, self.part.last_line
        for source, translation in reversed(pair_blocks(blocks[0], blocks[1], self.languages)):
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
        name, lines = (
            _NAMES[rule][0](),
            {i: found[j].line for i, j in pairs if i is not None and j is not None},
        )
        if len(found) > wanted:
            line = next(found[j].line for i, j in pairs if i is None and j is not None)
            yield Problem(
                f"{rule}-extra", line, Feedback.MEMBER_EXTRA(name, wanted, len(found)), None, "notice"
            )
        lost = [i for i in range(wanted) if i not in lines][: max(0, wanted - len(found))]
        for i, stray in zip(lost, chain(strays, repeat(0)), strict=False):
            fix = _NAMES[rule][1]()
            if not source:
                line = stray or (found[-1].line if found else self.part.line)
                yield Problem(f"{rule}-missing", line, Feedback.SOME_MEMBER_MISSING(name), fix)
                continue
            start, text = source[i]
            if i + 1 in lines and source[i + 1].line - start == 1:
                line = lines[i + 1]
            elif i - 1 in lines and start - source[i - 1].line == 1:
                line = min(lines[i - 1] + 1, self.part.last_line + 1, len(self.page.lines))
            else:
                line = self._places.get(start, self.part.last_line)
            undone = () if stray or rule == "code-block" else ((self.index, len(text) / self._model_size),)
            message = Feedback.MEMBER_MISSING(name, start)
            yield Problem(
                f"{rule}-missing", stray or line, message, fix, "error", start, excerpt(text), "", undone
            )
        return [(i, j) for i, j in pairs if i is not None and j is not None]

    @cached_property
    def _model_size(self) -> int:
        return sum(map(len, self.model.prose if self.model else ())) or 1

    def _codes(self) -> Iterator[Problem]:
        codes, wanted = self.part.codes, self.wanted.codes
        source = [Unit(code.line, code.text) for code in self.model.codes] if self.model else None
        found = [Unit(code.line, code.text) for code in codes]
        pairs = yield from self._members(
            "code-block", source, len(wanted), found, self.stray_lines(_ALMOST_FENCE)
        )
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
        first_strays = sorted(set(strays) - {line + 1 for line in strays})
        pairs = yield from self._members(
            "table", source, len(wanted), list(map(_as_unit, tables)), first_strays
        )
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
