"""What the judge says of one edit in one type.

One side of a diff with the tolerated edits undone, so that what it still rejects is another break.
"""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

from specmill.core.phrases import Phrase
from specmill.diff.edits.align import Spot
from specmill.diff.edits.views import Edit
from specmill.diff.lineage import Lineage, Survivor, nodes_by_definition
from specmill.diff.report import PROMISED, Audience, Compatibility, Effect, Level
from specmill.diff.rules import RULES
from specmill.diff.solver.terms import Found, Term, Unknown
from specmill.diff.solver.translate import Translator
from specmill.schema.model import Node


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


class Undone(Translator):
    """NEW if the documents in question are `lost`, and otherwise OLD."""

    def __init__(
        self,
        sides: tuple[Translator, Translator],
        lineage: Lineage,
        verdicts: Iterable[Verdict],
        lost: bool,
        is_unstable: Callable[[Survivor, tuple[str, ...]], object],
    ) -> None:
        accepting, rejecting = sides if lost else sides[::-1]
        self.logic, self._lost = rejecting.logic, lost
        self._rewritten: dict[int, Node] = {}
        self._excused: dict[int, Term] = {}
        """By the id of a node, the values that it is taken to accept as well."""
        self.edits: list[Edit] = []
        for verdict in verdicts:
            self.edits.append(verdict.edit)
            spot, evidence = verdict.spot, verdict.evidence(lost)
            if spot:
                self._undo(verdict, spot)
            elif evidence and all(evidence.owner):
                there, here = evidence.owner if lost else evidence.owner[::-1]
                self._excuse([rejecting.schema.types[here]], accepting.definition(there))
            while spot and is_unstable(verdict.owner, spot.path):
                self._excuse_at(spot, self.logic.true)
                spot = spot.way[0] if spot.way else None
        touched = self._rewritten.keys() | self._excused.keys()
        holders = nodes_by_definition(rejecting.schema).items()
        edited = {name for name, nodes in holders if not touched.isdisjoint(map(id, nodes))}
        super().__init__(rejecting.logic, rejecting.schema, lineage.unchanged(edited))

    def term(self, node: Node) -> Term:
        term = super().term(self._rewritten.get(id(node), node))
        return term | self._excused[id(node)] if id(node) in self._excused else term

    def _applied(self, node: Node) -> list[tuple[Node, Term]]:
        return [(self._rewritten.get(id(part), part), when) for part, when in super()._applied(node)]

    def _undo(self, verdict: Verdict, spot: Spot) -> None:
        edit, name = verdict.edit, verdict.edit.name
        if name is None or edit.last_resort or spot.pair.rough:
            if effect := edit.lost if self._lost else edit.gained:
                # Where any value was valid, one edit stands for all that the other side demands.
                was_free = (spot.pair.old if self._lost else spot.pair.new).term is self.logic.true
                self._excuse_at(spot, self.logic.true if was_free and not spot.pair.rough else effect[1])
            return
        # Every document may show an edit to a required property, so excusing those would excuse them all.
        for part in (spot.pair.new if self._lost else spot.pair.old).parts:
            node = self._rewritten.setdefault(id(part), copy(part))
            node["required"] = [each for each in node.get("required", ()) if each != name]
            if verdict.rule not in ("required-added", "required-removed"):
                node["properties"] = node.get("properties", {}) | {name: Node(part.origin, True)}

    def _excuse_at(self, spot: Spot, focus: Term) -> None:
        pair = spot.pair
        accepting, rejecting = (pair.old, pair.new) if self._lost else (pair.new, pair.old)
        self._excuse(rejecting.nodes, focus if pair.rough else focus & accepting.term)

    def _excuse(self, nodes: Iterable[Node], values: Term) -> None:
        for node in nodes:
            self._excused[id(node)] = self._excused.get(id(node), self.logic.false) | values
