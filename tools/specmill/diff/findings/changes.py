"""Makes a `Change` of a group of verdicts."""

from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

from specmill.core.files import relative_name
from specmill.core.phrases import Code, Phrase, Span, plain, say
from specmill.diff.edits.views import UNIONS
from specmill.diff.findings.places import Declarations, place_of
from specmill.diff.judging.contents import all_nodes
from specmill.diff.judging.judge import Judge
from specmill.diff.judging.lineage import Lineage
from specmill.diff.judging.undoing import Undone
from specmill.diff.judging.verdicts import Verdict
from specmill.diff.report import PROMISED, Change, ChangeSite, WireName, Witness
from specmill.diff.rules import UNPLACED_RULES
from specmill.diff.sentences import Remark, Words, all_of, place_in_words, shortened
from specmill.diff.sides import folder_of
from specmill.diff.solver.answers import Unknown
from specmill.diff.solver.solve import Solver
from specmill.schema.model import Schema
from specmill.schema.nodes import gather, listed_values, properties_of, tags_of
from specmill.schema.values import Json, identity

_MOST_SUBJECTS = 6
_MOST_PLACES = 2
_ENCLOSING = ("alternatives-narrowed", "condition-narrowed", "contains-narrowed", "property-constrained")

_Shown: TypeAlias = Witness | Unknown | None


class ChangeWriter:
    """Adds to the verdicts their witnesses, their places and the types that they reach."""

    def __init__(
        self, old: Schema, new: Schema, lineage: Lineage, judge: Judge, verdicts: Sequence[Verdict]
    ) -> None:
        """`verdicts` are those of all findings."""
        self._losses = [
            each for each in verdicts if each.spot and (each.lost or each.rule == "property-added")
        ]
        self._old, self._new, self._lineage, self._judge = old, new, lineage, judge
        self._declarations = Declarations(Solver(judge.logic))

    def change(self, sentence: Phrase, verdicts: list[Verdict], is_folded: bool) -> Change:
        """One finding. If it `is_folded`, each of its places says what changed there."""
        first = verdicts[0]
        lost, gained = self._documents(verdicts)
        promised = PROMISED[first.compatibility]
        proofs = [
            each for whom, each in (("senders", lost), ("receivers", gained)) if each and whom in promised
        ]
        # A name that leaves the code is a break with no need of proof.
        needs_proof = bool(proofs) and "code" not in first.breaks
        undecided = needs_proof and not any(isinstance(each, Witness) for each in proofs)
        remarks = (*first.remarks, *_doubts(lost, gained, proofs, undecided))
        sites = tuple(dict.fromkeys(self._site(each, is_folded) for each in verdicts))
        return Change(
            level=first.level,
            rule=first.rule,
            pointer=first.pointer,
            message=_message(first.rule, sentence, sites, remarks),
            affects=self._affected(verdicts, only_if_lost=needs_proof and proofs == [lost]),
            undecided=undecided,
            witness=lost if isinstance(lost, Witness) else None,
            gained=gained if isinstance(gained, Witness) else None,
            sites=sites,
            breaks=first.breaks,
            accepted=first.accepted,
            compatibility=first.compatibility,
            sentence=sentence,
            remarks=remarks,
            gone=_wire_names(self._old, self._new, verdicts, gone=True),
            new=_wire_names(self._new, self._old, verdicts, gone=False),
        )

    def _documents(self, verdicts: list[Verdict]) -> tuple[_Shown, _Shown]:
        """The document that is lost and the one that is gained, as far as the finding shows them."""
        first, witnesses = verdicts[0], self._judge.witnesses
        lost = (
            witnesses.best(verdicts, True, self._others_undone(verdicts))
            if "senders" in first.breaks
            else None
        )
        # As the only document under a break, one that became valid would mislead, unless it is the proof.
        misleads = (
            first.level == "major" and first.compatibility == "backward" and not isinstance(lost, Witness)
        )
        gained = (
            witnesses.best(verdicts, lost=False) if "receivers" in first.breaks and not misleads else None
        )
        return lost, gained

    def _others_undone(self, verdicts: list[Verdict]) -> Undone | None:
        """NEW without the edits of other findings, where this one holds subschemas that they may lie in."""
        own = set(map(id, verdicts))
        others = (
            [each for each in self._losses if id(each) not in own] if verdicts[0].rule in _ENCLOSING else []
        )
        return Undone(self._judge.sides, self._lineage, others, True, lambda *_: False) if others else None

    def _affected(self, verdicts: list[Verdict], only_if_lost: bool) -> tuple[str, ...]:
        owners = dict.fromkeys(each.owner for each in verdicts)
        is_local = verdicts[0].level == "patch" or "referrers" in verdicts[0].breaks
        users = [] if is_local else self._lineage.users(owners)
        if only_if_lost and any(self._judge.overall(each, True) for each in owners):
            users = [each for each in users if self._judge.overall(each, True)]
        return tuple(dict.fromkeys(new or old for old, new in (*owners, *users) if new or old))

    def _site(self, verdict: Verdict, is_folded: bool) -> ChangeSite:
        new = self._new
        place = verdict.edit.place or (verdict.spot.pair.new.place if verdict.spot else verdict.edit.former)
        # A place inside a standard metaschema has no file of its own.
        if not (place and place.file):
            place = new.types.get(verdict.type_name, new.root).origin
        file = place.file or new.files[0]
        is_gone = place is verdict.edit.former
        edited = place_of(verdict)
        # The sentence names the property that the edit is about, so the label does not.
        labelled = edited.way if verdict.edit.name is None else edited.way[:-1]
        return ChangeSite(
            verdict.type_name or None,
            next(iter(verdict.path), None),
            verdict.pointer,
            relative_name(file.path, folder_of(new.version)),
            place.line or 1,
            verdict.path,
            verdict.effect,
            plain(place_in_words(verdict.type_name or "#", labelled)),
            verdict.words if is_folded else None,
            edited.way,
            *self._declarations.around(verdict, edited),
            file.shown.as_posix() if is_gone and file.shown != file.path else None,
        )


def _doubts(
    lost: _Shown, gained: _Shown, proofs: list[Witness | Unknown], undecided: bool
) -> Iterator[Phrase]:
    """Why the finding has no document, if that is for want of an answer."""
    if undecided and isinstance(proofs[0], Unknown):
        yield say(Remark.UNDECIDED, proofs[0].reason)
    elif not proofs and isinstance(lost, Unknown):
        yield say(Remark.UNDECIDED, lost.reason)
    elif not proofs and isinstance(gained, Unknown):
        yield say(Remark.NONE_GAINED, gained.reason)


def _message(rule: str, sentence: Phrase, sites: Sequence[ChangeSite], remarks: tuple[Phrase, ...]) -> str:
    text: Span = shortened(sentence, _MOST_SUBJECTS)
    if rule not in UNPLACED_RULES and sites[0].type:
        labels = all_of(Code(site.label or "") for site in sites)
        text = say(Words.PLACED, text, shortened(labels, _MOST_PLACES))
    return " ".join([f"{plain(text)}.", *map(plain, remarks)])


def _wire_names(schema: Schema, other: Schema, verdicts: list[Verdict], gone: bool) -> tuple[WireName, ...]:
    """The constant properties that the edits take away or bring, but for those that the other schema has."""
    names = []
    for verdict in verdicts:
        for name, (value, *more) in _tags(schema, verdict, gone):
            if not (more or isinstance(value, dict | list) or (name, identity(value)) in _constants(other)):
                names.append(WireName(name, value))
    return tuple(dict.fromkeys(names))


def _tags(schema: Schema, verdict: Verdict, gone: bool) -> Iterator[tuple[str, list[Json]]]:
    """The listed values of each property: in the types or branches that went or came, or the edited one."""
    edit, spot = verdict.edit, verdict.spot
    nodes = edit.taken if gone else edit.brought
    for node in nodes if edit.name is None else ():
        yield from tags_of(schema, gather(schema, [node], {"allOf"})).items()
    # A constant may lie deeper, as `error.code` does. A named type that is held there speaks for itself.
    for part in gather(schema, nodes, {"properties", "items", "allOf", *UNIONS}, stop_at=schema.types):
        yield from tags_of(schema, [part]).items()
    if spot and spot.routes and spot.routes[-1].name and verdict.rule == "enum-narrowed":
        before, after = (
            [value for part in view.parts for value in listed_values(part)]
            for view in (spot.pair.old, spot.pair.new)
        )
        if len(before) == len(after) == 1:
            yield spot.routes[-1].name, before if gone else after


@lru_cache(maxsize=2)
def _constants(schema: Schema) -> set[Hashable]:
    """Each value that the schema lists for a property, with that property's name."""
    return {
        (name, identity(value))
        for name, members in properties_of(all_nodes(schema)).items()
        for member in gather(schema, members, {"allOf", "anyOf", "oneOf"})
        for value in listed_values(member)
    }
