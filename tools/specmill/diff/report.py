"""The result of a diff, as frozen values with one JSON form."""

from typing import Any, Literal

import msgspec

Level = Literal["major", "minor", "patch"]
Bump = Literal["major", "minor", "patch", "none"]

BUMPS: tuple[Bump, ...] = ("major", "minor", "patch", "none")
"""The most severe first."""


class Witness(msgspec.Struct, frozen=True):
    """A document that is valid for its type on one side only."""

    type: str
    document: Any


class ChangeSite(msgspec.Struct, frozen=True):
    type: str | None
    """The named type that was edited; None for the file as a whole."""
    property: str | None
    """The property of that type which the edit is to, or lies within."""
    pointer: str
    file: str
    """The file of NEW to look at, relative to the folder of its schema."""
    line: int
    """The line in that file; for a removal, the nearest that is left."""


class Change(msgspec.Struct, frozen=True):
    level: Level
    rule: str
    pointer: str
    """The changed keyword as written in NEW, or in OLD where NEW no longer has it."""
    message: str
    affects: tuple[str, ...] = ()
    """The named types that the change reaches, the one that holds it first."""
    undecided: bool = False
    witness: Witness | None = None
    """Valid under OLD, invalid under NEW."""
    gained: Witness | None = None
    """Valid under NEW, invalid under OLD."""
    sites: tuple[ChangeSite, ...] = ()
    """Each place where this change was made."""


class Report(msgspec.Struct, frozen=True):
    changes: tuple[Change, ...] = ()
    """The most severe first."""

    @property
    def bump(self) -> Bump:
        return min((change.level for change in self.changes), key=BUMPS.index, default="none")

    def reaches(self, level: Level) -> bool:
        return BUMPS.index(self.bump) <= BUMPS.index(level)

    def to_json(self) -> dict[str, Any]:
        changes = msgspec.json.decode(msgspec.json.encode(self.changes))
        return {"bump": self.bump, "changes": changes}
