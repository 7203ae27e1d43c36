"""What the judge says of one edit in one type."""

from dataclasses import dataclass, replace
from functools import cached_property

from specmill.core.phrases import Phrase
from specmill.diff.edits.align import Spot
from specmill.diff.edits.pairs import Edit
from specmill.diff.judging.lineage import Survivor
from specmill.diff.report import PROMISED, Audience, Compatibility, Effect, Level
from specmill.diff.rules import RULES
from specmill.diff.solver.answers import Found, Unknown
from specmill.diff.solver.terms import Term


@dataclass(frozen=True)
class Evidence:
    """A document that is valid on one side only, as yet unconfirmed, or why none was found."""

    owner: Survivor
    term: Term
    """Holds for each document that would do as well."""
    answer: Found | Unknown
    spot: Spot | None = None
    focus: Term | None = None
    """Holds for the offending value at that spot."""
    alone: Term | None = None
    """Holds for the documents that show no neighbouring edit as well."""


@dataclass(frozen=True)
class Verdict:
    """An edit, the rule that it falls under, and what it does to the documents of its `owner`."""

    rule: str
    owner: Survivor
    edit: Edit
    spot: Spot | None = None
    lost: Evidence | None = None
    gained: Evidence | None = None
    compatibility: Compatibility = "backward"
    accepted: str | None = None
    is_binding: bool = False
    """Whether the settings say that implementations obey the edited annotation."""
    remarks: tuple[Phrase, ...] = ()

    @property
    def words(self) -> Phrase:
        return self.edit.words

    @property
    def type_name(self) -> str:
        return self.owner[1] or self.owner[0]

    @property
    def path(self) -> tuple[str, ...]:
        """The property names from the type down to the one that the edit is about."""
        around = self.spot.path if self.spot else ()
        return around if self.edit.name is None else (*around, self.edit.name)

    @property
    def pointer(self) -> str:
        """The changed keyword in NEW, or in OLD where NEW no longer has it."""
        edit = self.edit
        is_removal = self.effect == "removed"
        places = (
            edit.former if is_removal else None,
            edit.place,
            edit.former,
            self.spot and self.spot.pair.new.place,
        )
        return next((place.pointer for place in places if place), "")

    @property
    def effect(self) -> Effect:
        if self.rule in ("type-removed", "property-removed"):
            return "removed"
        is_new_property = self.edit.name is not None and self.edit.brought
        return "added" if is_new_property or self.rule in ("type-added", "type-extracted") else "changed"

    @property
    def renames_root(self) -> bool:
        """Whether the edit is to the title from which a root takes its name in generated code."""
        return self.edit.annotation == "title" and self.pointer == "/title" and len(set(self.owner)) > 1

    @property
    def is_respelling(self) -> bool:
        """Whether only the text differs. A definition that moved has lost its address too."""
        return self.rule == "respelled" and not self.edit.former

    @cached_property
    def breaks(self) -> tuple[Audience, ...]:
        lost, gained = bool(self.lost), bool(self.gained)
        if self.rule == "property-removed":
            # An open object takes any value under the name now, but no sender has a reason to put one there.
            lost, gained = (
                bool(self.lost and isinstance(self.lost.answer, Found)),
                gained and self.edit.misleads,
            )
        signs: dict[Audience, bool] = {
            "senders": lost or self.is_binding,
            "receivers": gained or self.is_binding or (self.rule == "default-changed" and self.edit.misleads),
            "code": RULES[self.rule].breaks_code or self.renames_root,
            "referrers": self.rule in ("address-removed", "respelled") and not self.is_respelling,
        }
        return tuple(audience for audience, sign in signs.items() if sign)

    @cached_property
    def level(self) -> Level:
        """Major if it breaks someone to whom its type made a promise, and nobody has accepted that."""
        rule = RULES[self.rule]
        if self.accepted is not None:
            return "minor"
        if self.is_binding:
            return "major"
        if rule.in_every_mode or not self.breaks:
            return rule.level
        return "minor" if set(self.breaks).isdisjoint(PROMISED[self.compatibility]) else "major"

    def evidence(self, lost: bool) -> Evidence | None:
        return self.lost if lost else self.gained

    def shown_by(self, evidence: Evidence, lost: bool) -> "Verdict":
        return replace(self, lost=evidence) if lost else replace(self, gained=evidence)
