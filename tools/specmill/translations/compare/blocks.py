"""Compares the code blocks, lists and tables of one section, and finds the line of each difference."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from specmill.core.findings import Finding
from specmill.docs.markdown.document import Part, Table, Unit
from specmill.docs.markdown.shape import Shape, TableShape
from specmill.docs.page import Page
from specmill.docs.sections.align import Pair, align, align_texts

ALMOST_HEADING = re.compile(r"\s*(?:#+[^#\s]|#+[\u3000\xa0]|＃)")
_ALMOST_ITEM = re.compile(
    r"[\s>]*(?:[-+](?![-+ \t>]|$)|\*(?=[^*\s][^*]*$|\*\*[^*]+\*\*(?!\*))"
    r"|[0-9]+[.)](?![ \t0-9]|$)|[0-9]+[．、）]|[・•－])"
)
_ALMOST_TABLE = re.compile(r"[\s>]*[|｜]|.*\|.*\|")
_ALMOST_FENCE = re.compile(r"[\s>]*(?:``(?!`)\w*$|｀|'''|[^`]+```\w*$)")


def brief(text: str, most: int = 50) -> str:
    text = " ".join(text.split())
    return f'"{text if len(text) <= most else text[: most - 1] + "…"}"'


@dataclass(frozen=True)
class Comparison:
    """One section of a translation against the shape that it should have."""

    page: Page
    part: Part
    wanted: Shape
    model: Part | None
    """The source's section in full, where the source still has it in that shape."""

    def problems(self) -> Iterator[Finding]:
        yield from self._codes()
        yield from self._items()
        yield from self._tables()

    def _finding(self, rule: str, line: int, message: str, fix: str) -> Finding:
        return Finding(rule, message, self.page.path, line, fix=fix)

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

    def _missing(self, rule: str, what: str, line: int, unit: Unit | None, fix: str) -> Finding:
        which = f"The {what} on line {unit.line} of the source" if unit else f"One {what} of the source"
        text = f": {brief(unit.text)}" if unit and unit.text else "."
        return self._finding(f"{rule}-missing", line, f"{which} is missing{text}", fix)

    def _extra(self, rule: str, what: str, line: int, wanted: int, found: int) -> Finding:
        message = f"There is an extra {what}: the source has {wanted} here, and the translation {found}."
        return self._finding(f"{rule}-extra", line, message, "Remove it, or add it to the source first.")

    def _codes(self) -> Iterator[Finding]:
        own, wanted = self.part.codes, self.wanted.codes
        theirs = [Unit(code.line, code.text) for code in self.model.codes] if self.model else None
        strays = iter(self.stray_lines(_ALMOST_FENCE) if len(own) < len(wanted) else ())
        for i, j in _pairs(theirs, len(wanted), [Unit(code.line, code.text) for code in own]):
            if i is None and j is not None:
                yield self._extra("code-block", "code block", own[j].line, len(wanted), len(own))
            elif i is not None and j is None:
                unit = theirs[i] if theirs else None
                line = next(strays, 0) or self._place_of(unit and unit.line)
                yield self._missing("code-block", "code block", line, unit, "Add it, or repair its fences.")
            elif i is not None and j is not None and wanted[i] == "j" and (error := own[j].json_error()):
                message = f"This JSON example does not parse, though the source's does: {error.msg}."
                fix = "Keep JSON's own quotes, commas and brackets."
                yield self._finding("json-invalid", own[j].line + error.lineno, message, fix)

    def _items(self) -> Iterator[Finding]:
        own, wanted = self.part.items, self.wanted.items
        if len(own) == wanted:
            return
        strays = self.stray_lines(_ALMOST_ITEM)[: max(0, wanted - len(own))]
        for line in strays:
            message = "A list item of the source is missing: this line does not start one."
            fix = "Start it with `-` or `1.` and a plain space."
            yield self._finding("list-item-missing", line, message, fix)
        # One such line also unmakes the items nested under it.
        if not strays:
            theirs = self.model.items if self.model else None
            yield from self._members("list-item", "list item", theirs, wanted, own, self.part.line)

    def _members(
        self,
        rule: str,
        what: str,
        theirs: Sequence[Unit] | None,
        wanted: int,
        own: Sequence[Unit],
        start: int,
    ) -> Iterator[Finding]:
        """The rows of a table, or the items of a section's lists."""
        pairs = _pairs(theirs, wanted, own)
        lines = {i: own[j].line for i, j in pairs if i is not None and j is not None}
        for i, j in pairs:
            if i is None and j is not None:
                yield self._extra(rule, what, own[j].line, wanted, len(own))
            elif i is not None and j is None:
                if not theirs:
                    yield self._missing(rule, what, own[-1].line if own else start, None, "Add it.")
                    continue
                if i - 1 in lines and theirs[i].line - theirs[i - 1].line == 1 and i + 1 not in lines:
                    line = min(lines[i - 1] + 1, len(self.page.lines))
                elif i + 1 in lines and theirs[i + 1].line - theirs[i].line == 1:
                    line = lines[i + 1]
                else:
                    line = self._place_of(theirs[i].line)
                yield self._missing(rule, what, line, theirs[i], "Add it.")

    def _tables(self) -> Iterator[Finding]:
        own, wanted = self.part.tables, self.wanted.tables

        def cost(i: int, j: int) -> float:
            return 0.4 * (wanted[i].columns != own[j].columns) + 0.4 * (wanted[i].rows != len(own[j].rows))

        strays = self.stray_lines(_ALMOST_TABLE)
        first_strays = iter(sorted(set(strays) - {line + 1 for line in strays}))
        for i, j in align([1.0] * len(wanted), len(own), cost):
            model = self.model.tables[i] if self.model and i is not None else None
            if i is None and j is not None:
                yield self._extra("table", "table", own[j].line, len(wanted), len(own))
            elif i is not None and j is None:
                unit = Unit(model.line, "") if model else None
                line = next(first_strays, 0) or self._place_of(unit and unit.line)
                fix = "Add it, or give its header and its line of hyphens the same number of cells."
                yield self._missing("table", "table", line, unit, fix)
            elif i is not None and j is not None:
                yield from self._table(own[j], wanted[i], model)

    def _table(self, table: Table, wanted: TableShape, model: Table | None) -> Iterator[Finding]:
        misfits = table.ragged if len(table.ragged) > wanted.ragged else []
        if table.columns != wanted.columns:
            misfits = [(table.line, table.columns)] if table.columns and wanted.columns else []
        for line, cells in misfits:
            rule = "table-column-missing" if cells < wanted.columns else "table-column-extra"
            message = f"This row has {cells} cells, and the source's table has {wanted.columns}."
            yield self._finding(rule, line, message, r"Add or remove a cell. Write a | inside a cell as \|.")
        if bool(table.columns) == bool(wanted.columns):
            rows = model.rows if model else None
            yield from self._members("table-row", "table row", rows, wanted.rows, table.rows, table.line)


def _pairs(theirs: Sequence[Unit] | None, wanted: int, own: Sequence[Unit]) -> list[Pair]:
    if wanted == len(own):
        return [(index, index) for index in range(wanted)]
    if theirs is None:
        return align([1.0] * wanted, len(own), lambda i, j: 0.0)
    return align_texts([unit.text for unit in theirs], [unit.text for unit in own])
