"""Compares the code blocks, lists and tables of one section, and finds the line of each difference."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from specmill.core.phrases import Phrase
from specmill.docs.markdown.document import PageTable, Part, Unit
from specmill.docs.markdown.shape import Shape, TableShape
from specmill.docs.page import Page
from specmill.docs.sections.align import Pair, align, align_texts
from specmill.translations.compare.problem import Problem, excerpt
from specmill.translations.compare.wording import Feedback

ALMOST_HEADING = re.compile(r"\s*(?:#+[^#\s]|#+[\u3000\xa0]|＃)")
_ALMOST_ITEM = re.compile(
    r"[\s>]*(?:[-+](?![-+ \t>]|$)|\*(?=[^*\s][^*]*$|\*\*[^*]+\*\*(?!\*))"
    r"|[0-9]+[.)](?![ \t0-9]|$)|[0-9]+[．、）]|[・•－])"
)
_ALMOST_TABLE = re.compile(r"[\s>]*[|｜]|.*\|.*\|")
_ALMOST_FENCE = re.compile(r"[\s>]*(?:``(?!`)\w*$|｀|'''|[^`]+```\w*$)")
_NAMES = {
    "code-block": Feedback.CODE_BLOCK,
    "list-item": Feedback.LIST_ITEM,
    "table": Feedback.TABLE,
    "table-row": Feedback.TABLE_ROW,
}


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
    def _places(self) -> list[tuple[int, int]]:
        """For each line that starts a block of the source, the line that stands there in the translation."""
        theirs, own = self.model.units if self.model else [], self.part.units
        places, line = [], self.part.last_line
        for i, j in reversed(align_texts([unit.text for unit in theirs], [unit.text for unit in own])):
            line = line if j is None else own[j].line
            if i is not None:
                places.append((theirs[i].line, line))
        return places[::-1]

    def _place_of(self, source_line: int | None) -> int:
        if source_line is None:
            return self.part.line
        index = bisect_left(self._places, (source_line, 0))
        return self._places[index][1] if index < len(self._places) else self.part.last_line

    def _missing(self, rule: str, line: int, unit: Unit | None, fix: Phrase, size: int = 0) -> Problem:
        """`size` is the length of the text that is missing with it."""
        if not (unit and self.model):
            return Problem(f"{rule}-missing", line, Feedback.SOME_MEMBER_MISSING(_NAMES[rule]()), fix)
        message = Feedback.MEMBER_MISSING(_NAMES[rule](), unit.line)
        undone = ((self.index, size / self._model_size),) if size else ()
        return Problem(f"{rule}-missing", line, message, fix, source_text=excerpt(unit.text), undone=undone)

    @cached_property
    def _model_size(self) -> int:
        return sum(map(len, self.model.prose if self.model else ())) or 1

    def _extra(self, rule: str, line: int, wanted: int, found: int) -> Problem:
        message = Feedback.MEMBER_EXTRA(_NAMES[rule](), wanted, found)
        return Problem(f"{rule}-extra", line, message, Feedback.REMOVE_EXTRA())

    def _codes(self) -> Iterator[Problem]:
        own, wanted = self.part.codes, self.wanted.codes
        theirs = [Unit(code.line, code.text) for code in self.model.codes] if self.model else None
        strays = iter(self.stray_lines(_ALMOST_FENCE) if len(own) < len(wanted) else ())
        for i, j in _pairs(theirs, len(wanted), [Unit(code.line, code.text) for code in own]):
            if i is None and j is not None:
                yield self._extra("code-block", own[j].line, len(wanted), len(own))
            elif i is not None and j is None:
                unit = theirs[i] if theirs else None
                line = next(strays, 0) or self._place_of(unit and unit.line)
                yield self._missing("code-block", line, unit, Feedback.ADD_CODE_BLOCK())
            elif i is not None and j is not None and wanted[i] == "j":
                error = own[j].json_error()
                if error:
                    line = own[j].line + error.lineno
                    yield Problem(
                        "json-invalid", line, Feedback.JSON_INVALID(error.msg), Feedback.KEEP_JSON()
                    )

    def _items(self) -> Iterator[Problem]:
        own, wanted = self.part.items, self.wanted.items
        if len(own) == wanted:
            return
        strays = self.stray_lines(_ALMOST_ITEM)[: max(0, wanted - len(own))]
        for line in strays:
            yield Problem("list-item-missing", line, Feedback.NOT_AN_ITEM(), Feedback.START_ITEM())
        # One such line also unmakes the items nested under it.
        if not strays:
            theirs = self.model.items if self.model else None
            yield from self._members("list-item", theirs, wanted, own, self.part.line)

    def _members(
        self, rule: str, theirs: Sequence[Unit] | None, wanted: int, own: Sequence[Unit], start: int
    ) -> Iterator[Problem]:
        """The rows of a table, or the items of a section's lists."""
        pairs = _pairs(theirs, wanted, own)
        lines = {i: own[j].line for i, j in pairs if i is not None and j is not None}
        for i, j in pairs:
            if i is None and j is not None:
                yield self._extra(rule, own[j].line, wanted, len(own))
            elif i is not None and j is None:
                if not theirs:
                    yield self._missing(rule, own[-1].line if own else start, None, Feedback.ADD_IT())
                    continue
                if i - 1 in lines and theirs[i].line - theirs[i - 1].line == 1 and i + 1 not in lines:
                    line = min(lines[i - 1] + 1, len(self.page.lines))
                elif i + 1 in lines and theirs[i + 1].line - theirs[i].line == 1:
                    line = lines[i + 1]
                else:
                    line = self._place_of(theirs[i].line)
                yield self._missing(rule, line, theirs[i], Feedback.ADD_IT(), len(theirs[i].text))

    def _tables(self) -> Iterator[Problem]:
        own, wanted = self.part.tables, self.wanted.tables

        def cost(i: int, j: int) -> float:
            return 0.4 * (wanted[i].columns != own[j].columns) + 0.4 * (wanted[i].rows != len(own[j].rows))

        strays = self.stray_lines(_ALMOST_TABLE)
        first_strays = iter(sorted(set(strays) - {line + 1 for line in strays}))
        for i, j in align([1.0] * len(wanted), len(own), cost):
            model = self.model.tables[i] if self.model and i is not None else None
            if i is None and j is not None:
                yield self._extra("table", own[j].line, len(wanted), len(own))
            elif i is not None and j is None:
                unit = Unit(model.line, "") if model else None
                line = next(first_strays, 0) or self._place_of(unit and unit.line)
                size = sum(len(row.text) for row in model.rows) if model and not strays else 0
                yield self._missing("table", line, unit, Feedback.ADD_TABLE(), size)
            elif i is not None and j is not None:
                yield from self._table(own[j], wanted[i], model)

    def _table(self, table: PageTable, wanted: TableShape, model: PageTable | None) -> Iterator[Problem]:
        misfits = table.ragged if len(table.ragged) > wanted.ragged else []
        if table.columns != wanted.columns:
            misfits = [(table.line, table.columns)] if table.columns and wanted.columns else []
        for line, cells in misfits:
            rule = "table-column-missing" if cells < wanted.columns else "table-column-extra"
            yield Problem(rule, line, Feedback.CELLS(cells, wanted.columns), Feedback.ADD_CELL())
        if bool(table.columns) == bool(wanted.columns):
            rows = model.rows if model else None
            yield from self._members("table-row", rows, wanted.rows, table.rows, table.line)


def _pairs(theirs: Sequence[Unit] | None, wanted: int, own: Sequence[Unit]) -> list[Pair]:
    if wanted == len(own):
        return [(index, index) for index in range(wanted)]
    if theirs is None:
        return align([1.0] * wanted, len(own), lambda i, j: 0.0)
    return align_texts([unit.text for unit in theirs], [unit.text for unit in own])
