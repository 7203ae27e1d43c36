"""One side of a diff with the tolerated edits undone, so that what it still rejects is another break."""

from collections.abc import Callable, Iterable
from copy import copy

from specmill.diff.edits.align import Spot
from specmill.diff.edits.pairs import Edit
from specmill.diff.judging.contents import nodes_by_definition
from specmill.diff.judging.lineage import Lineage, Survivor
from specmill.diff.judging.verdicts import Verdict
from specmill.diff.solver.terms import Term
from specmill.diff.solver.translate import Translator
from specmill.schema.model import Node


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
