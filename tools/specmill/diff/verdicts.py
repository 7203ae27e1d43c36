"""A verdict says what one edit does to the documents of one type, and so whom it breaks and at what level."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

from specmill.core.phrases import Phrase
from specmill.diff.edits import Edit, Location
from specmill.diff.lineage import Lineage, TypePair, nodes_by_definition
from specmill.diff.report import PROMISED, Audience, Compatibility, Effect, Level
from specmill.diff.rules import Rule
from specmill.diff.solver import Found, Term, Translator, Unknown
from specmill.schema.model import Node


@dataclass(frozen=True)
class Evidence:
    """The solver's answer to whether a type lost or gained a document, not yet confirmed by a validator."""

    owner: TypePair
    term: Term
    """Holds for every document that would be equally good evidence."""
    answer: Found | Unknown
    location: Location | None = None
    focus: Term | None = None
    """Holds for the offending value at that location."""
    alone: Term | None = None
    """Holds for those of the documents that show this edit and no neighbouring one."""

    @property
    def is_proof(self) -> bool:
        return isinstance(self.answer, Found)


@dataclass(frozen=True)
class Verdict:
    """An edit, the rule that it falls under, and what it does to the documents of the type that holds it."""

    rule: Rule
    owner: TypePair
    edit: Edit
    location: Location | None = None
    """None for an edit that the alignment did not find, such as one to a whole type or file."""
    lost: Evidence | None = None
    gained: Evidence | None = None
    compatibility: Compatibility = "backward"
    accepted: str | None = None
    """Why the settings accept this break, if they do."""
    is_binding: bool = False
    """Whether the settings say that implementations obey the edited annotation."""
    remarks: tuple[Phrase, ...] = ()

    @property
    def path(self) -> tuple[str, ...]:
        """The property names from the type down to the one that the edit is about."""
        around = self.location.path if self.location else ()
        return around if self.edit.name is None else (*around, self.edit.name)

    @property
    def pointer(self) -> str:
        """The changed keyword in NEW, or in OLD where NEW no longer has it."""
        places = (
            self.edit.old_place if self.effect == "removed" else None,
            self.edit.new_place,
            self.edit.old_place,
            self.location and self.location.pair.new.place,
        )
        return next((place.pointer for place in places if place), "")

    @property
    def effect(self) -> Effect:
        is_new_property = self.edit.name is not None and self.edit.added
        return "added" if is_new_property else self.rule.entry.effect

    @property
    def renames_root(self) -> bool:
        """Whether the edit is to the title from which a root takes its name in generated code."""
        return (
            self.edit.annotation == "title" and self.pointer == "/title" and self.owner.old != self.owner.new
        )

    @property
    def is_respelling(self) -> bool:
        """Whether only the text differs. That is false for a moved definition, which has lost its address."""
        return self.rule is Rule.RESPELLED and not self.edit.old_place

    @cached_property
    def breaks(self) -> tuple[Audience, ...]:
        """Whom the edit breaks, whatever its type promises."""
        lost, gained = bool(self.lost), bool(self.gained)
        if self.rule is Rule.PROPERTY_REMOVED:
            lost = bool(self.lost and self.lost.is_proof)
            # An open object takes any value under the name now, but no sender has a reason to put one there.
            gained = gained and self.edit.misleads
        is_misread = self.rule is Rule.DEFAULT_CHANGED and self.edit.misleads
        is_broken: dict[Audience, bool] = {
            "senders": lost or self.is_binding,
            "receivers": gained or self.is_binding or is_misread,
            "code": self.rule.entry.breaks_code or self.renames_root,
            "referrers": self.rule in (Rule.ADDRESS_REMOVED, Rule.RESPELLED) and not self.is_respelling,
        }
        return tuple(filter(is_broken.get, is_broken))

    @property
    def broken_promises(self) -> tuple[Audience, ...]:
        """Those whom it breaks although its type's compatibility mode promises not to."""
        return tuple(audience for audience in self.breaks if audience in PROMISED[self.compatibility])

    @cached_property
    def level(self) -> Level:
        """The level under the settings. A break is major if it breaks a promise and is not accepted."""
        if self.accepted is not None:
            return "minor"
        if self.is_binding:
            return "major"
        if self.rule.entry.in_every_mode or not self.breaks:
            return self.rule.entry.level
        return "major" if self.broken_promises else "minor"

    def evidence(self, lost: bool) -> Evidence | None:
        return self.lost if lost else self.gained

    def with_evidence(self, evidence: Evidence, lost: bool) -> "Verdict":
        return replace(self, lost=evidence) if lost else replace(self, gained=evidence)


class Undone(Translator):
    """Translates the rejecting side with some edits undone. What it still rejects shows another break.

    The rejecting side is NEW if the documents in question are `lost`, and otherwise OLD.
    """

    def __init__(
        self,
        translators: tuple[Translator, Translator],
        lineage: Lineage,
        verdicts: Iterable[Verdict],
        lost: bool,
        is_unstable: Callable[[TypePair, tuple[str, ...]], object] = lambda *_: False,
    ) -> None:
        accepting, rejecting = translators if lost else translators[::-1]
        self.logic, self._lost = rejecting.logic, lost
        self._rewritten: dict[int, Node] = {}
        self._excused: dict[int, Term] = {}
        """By the id of a node, the values that it is taken to accept as well."""
        self.verdicts = list(verdicts)
        for verdict in self.verdicts:
            location, evidence = verdict.location, verdict.evidence(lost)
            if location:
                self._undo(verdict, location)
                for enclosing in (location, *reversed(location.outer)):
                    if is_unstable(verdict.owner, enclosing.path):
                        self._excuse_at(enclosing, self.logic.true)
            elif evidence and all(evidence.owner):
                accepting_name, rejecting_name = evidence.owner if lost else evidence.owner[::-1]
                self._excuse([rejecting.schema.types[rejecting_name]], accepting.definition(accepting_name))
        touched = self._rewritten.keys() | self._excused.keys()
        definitions = nodes_by_definition(rejecting.schema).items()
        edited = {name for name, nodes in definitions if not touched.isdisjoint(map(id, nodes))}
        super().__init__(rejecting.logic, rejecting.schema, lineage.unchanged(edited))

    def term(self, node: Node) -> Term:
        term = super().term(self._rewritten.get(id(node), node))
        return term | self._excused[id(node)] if id(node) in self._excused else term

    def _applied(self, node: Node) -> list[tuple[Node, Term]]:
        return [(self._rewritten.get(id(part), part), when) for part, when in super()._applied(node)]

    def _undo(self, verdict: Verdict, location: Location) -> None:
        edit, name, pair = verdict.edit, verdict.edit.name, location.pair
        accepting, rejecting = pair.accepting_and_rejecting(self._lost)
        if name is not None and not edit.last_resort and not pair.approximate:
            # Every document may show an edit to a required property, so excusing those would excuse them all.
            for part in rejecting.parts:
                node = self._rewritten.setdefault(id(part), copy(part))
                node["required"] = [other for other in node.get("required", ()) if other != name]
                if verdict.rule not in (Rule.REQUIRED_ADDED, Rule.REQUIRED_REMOVED):
                    node["properties"] = node.get("properties", {}) | {name: Node(part.origin, True)}
        elif claim := edit.lost if self._lost else edit.gained:
            # Where any value was valid, one edit stands for all that the other side demands.
            was_free = accepting.term is self.logic.true and not pair.approximate
            self._excuse_at(location, self.logic.true if was_free else claim.values)

    def _excuse_at(self, location: Location, values: Term) -> None:
        accepting, rejecting = location.pair.accepting_and_rejecting(self._lost)
        self._excuse(rejecting.nodes, values if location.pair.approximate else values & accepting.term)

    def _excuse(self, nodes: Iterable[Node], values: Term) -> None:
        for node in nodes:
            self._excused[id(node)] = self._excused.get(id(node), self.logic.false) | values
