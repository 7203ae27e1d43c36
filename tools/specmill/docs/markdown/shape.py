"""The structure of a section that every translation must keep, in a form short enough to record."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from specmill.docs.markdown.document import Part

EMPTY = "-"
PATTERN = r"-|(?=[cjlt])[cj]*(?:l[0-9]{1,9})?(?:t[0-9]{1,9}x[0-9]{1,9}(?:r[0-9]{1,9})?)*"


class TableShape(NamedTuple):
    rows: int
    columns: int
    ragged: int


@dataclass(frozen=True)
class Shape:
    codes: str
    """A letter for each code block: `j` for JSON that parses, otherwise `c`."""
    items: int
    tables: tuple[TableShape, ...]

    @classmethod
    def of(cls, part: Part) -> "Shape":
        """The shape of a section as it is now."""
        codes = "".join(
            "j" if code.language == "json" and not code.json_error() else "c" for code in part.codes
        )
        tables = (TableShape(len(table.rows), table.columns, len(table.ragged)) for table in part.tables)
        return cls(codes, len(part.items), tuple(tables))

    @classmethod
    def read(cls, text: str) -> "Shape":
        """The shape that `str` wrote into a record."""
        items = re.search("l([0-9]+)", text)
        tables = re.findall("t([0-9]+)x([0-9]+)r?([0-9]*)", text)
        return cls(
            re.sub("[^cj]", "", text),
            int(items[1]) if items else 0,
            tuple(TableShape(int(rows), int(columns), int(ragged or 0)) for rows, columns, ragged in tables),
        )

    def __str__(self) -> str:
        tables = "".join(f"t{t.rows}x{t.columns}{f'r{t.ragged}' if t.ragged else ''}" for t in self.tables)
        return f"{self.codes}{f'l{self.items}' if self.items else ''}{tables}" or EMPTY

    def __add__(self, other: "Shape") -> "Shape":
        return Shape(self.codes + other.codes, self.items + other.items, self.tables + other.tables)
