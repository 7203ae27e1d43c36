"""The result of a diff, as frozen values with one JSON form.

Releases store these values. So a new field needs a default, which is what older records get.
"""

from typing import Any, Literal

import msgspec

from specmill.core.findings import Finding
from specmill.core.phrases import Span

Level = Literal["major", "minor", "patch"]
Bump = Literal["major", "minor", "patch", "none"]
Audience = Literal["senders", "receivers", "code", "referrers"]
Compatibility = Literal["backward", "forward", "full"]
Effect = Literal["added", "removed", "changed"]

BUMPS: tuple[Bump, ...] = ("major", "minor", "patch", "none")
"""The bumps, the most severe first."""

PROMISED: dict[Compatibility, tuple[Audience, ...]] = {
    "backward": ("senders", "code", "referrers"),
    "forward": ("receivers", "code", "referrers"),
    "full": ("senders", "receivers", "code", "referrers"),
}
"""Whom each mode promises not to break."""


class Counterexample(msgspec.Struct, frozen=True, omit_defaults=True):
    """A document that is valid for its type on one side only."""

    type: str
    document: Any
    pointer: str = ""
    """The place in the document that the other side rejects."""
    reason: str | None = None
    """Why that side rejects it, in English."""
    reason_parts: Span | None = None
    """The reason as a template and its parts, for any language."""


class Declaration(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one schema says of a field, or of any other place in a document."""

    type: Span | None
    """The type in words, or None for a property that the schema does not declare."""
    required: bool | None = None
    """This is None for a place that is no property, and where neither answer could be proven."""
    deprecated: bool = False
    limits: tuple[Span, ...] = ()


class ChangeSite(msgspec.Struct, frozen=True, omit_defaults=True):
    """One place where a change was made."""

    type: str | None
    """The named type that was edited; None for the file as a whole."""
    property: str | None
    """The property of that type which the edit is to, or lies within."""
    pointer: str
    file: str
    """The file to look at, relative to the folder of NEW. For a removed type or address it is OLD's."""
    line: int
    """The line in that file; for a removed field, the nearest that is left."""
    path: tuple[str, ...] = ()
    """The property names from the type down to the field that changed. Empty for the type itself."""
    effect: Effect | None = None
    """What happened to that field or type."""
    label: str | None = None
    """The place as a report shows it, such as `Tool.tags[]`."""
    detail: Span | None = None
    """What changed here, if the change folds many edits that differ."""
    way: tuple[Span, ...] | None = None
    """The steps from the type down to what changed: a `Code` for a property, a `Text` such as `[]` or `.*`
    for members of an array or a map, and a `Phrase` for a branch or a condition. Older records lack it."""
    before: Declaration | None = None
    after: Declaration | None = None
    """What OLD and NEW say at the end of the way. A site has both or neither."""
    commit_file: str | None = None
    """If the file is OLD's and was read from git, its name there, such as `v1.0.0:schema/order.json`."""


class WireName(msgspec.Struct, frozen=True):
    """A constant that documents carry, such as a method's name, and the property that holds it."""

    property: str
    value: Any


class Change(msgspec.Struct, frozen=True):
    """One entry of a report: an edit, or the same edit in several places, and what it does to whom."""

    level: Level
    rule: str
    pointer: str
    """The changed keyword as written in NEW, or in OLD where NEW no longer has it."""
    message: str
    """The change in English: its sentence, its places and its remarks, with long lists cut short."""
    affects: tuple[str, ...] = ()
    """The named types that the change reaches, the one that holds it first."""
    undecided: bool = False
    witness: Counterexample | None = None
    """A document that OLD accepts and NEW rejects."""
    gained: Counterexample | None = None
    """A document that NEW accepts and OLD rejects."""
    sites: tuple[ChangeSite, ...] = ()
    breaks: tuple[Audience, ...] = ()
    """Whom it breaks. It is major if `compatibility` promises not to break one of them."""
    accepted: str | None = None
    """Why a break counts as minor: the reason of a waiver, or that the type is unstable."""
    compatibility: Compatibility = "backward"
    sentence: Span | None = None
    """What changed, without its places and with no full stop."""
    remarks: tuple[Span, ...] = ()
    """Whole sentences that follow the `sentence`."""
    gone: tuple[WireName, ...] = ()
    """The constants that this change takes away, and that NEW has nowhere else."""
    new: tuple[WireName, ...] = ()
    """The constants that it brings, and that OLD had nowhere."""


class Report(msgspec.Struct, frozen=True):
    """All that changed between two schemas."""

    changes: tuple[Change, ...] = ()
    """The changes, the most severe first."""
    warnings: tuple[Finding, ...] = ()
    """Warnings about the input, such as a waiver that matches nothing."""

    @property
    def bump(self) -> Bump:
        return min((change.level for change in self.changes), key=BUMPS.index, default="none")

    def reaches(self, level: Level) -> bool:
        """Says whether a change has this level or a higher one."""
        return BUMPS.index(self.bump) <= BUMPS.index(level)

    def to_json(self) -> dict[str, Any]:
        """Gives the bump and the changes as plain JSON values."""
        changes = msgspec.json.decode(msgspec.json.encode(self.changes))
        return {"bump": self.bump, "changes": changes}
