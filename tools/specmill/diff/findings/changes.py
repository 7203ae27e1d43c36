"""Makes a `Change` of a group of verdicts."""

import os
from collections.abc import Hashable, Iterable
from functools import cached_property

from specmill.core.phrases import Code, Phrase, Span, plain, say
from specmill.diff.judging.contents import all_nodes
from specmill.diff.judging.judge import Judge
from specmill.diff.judging.lineage import Lineage
from specmill.diff.judging.verdicts import Verdict
from specmill.diff.report import PROMISED, Change, ChangeSite, WireName, Witness
from specmill.diff.rules import UNPLACED_RULES
from specmill.diff.sentences import Remark, Words, all_of, shortened
from specmill.diff.solver.answers import Unknown
from specmill.schema.model import Node, Schema
from specmill.schema.nodes import gather, listed_values, properties_of, tags_of
from specmill.schema.values import identity

_MOST_SUBJECTS = 6
_MOST_PLACES = 2


class ChangeWriter:
    """Adds to the verdicts their witnesses, their places and the types that they reach."""

    def __init__(self, old: Schema, new: Schema, lineage: Lineage, judge: Judge) -> None:
        self._old, self._new, self._lineage, self._judge = old, new, lineage, judge

    def change(self, sentence: Phrase, verdicts: list[Verdict], is_folded: bool) -> Change:
        """One finding. If it `is_folded`, each of its places says what changed there."""
        first = verdicts[0]
        promised = PROMISED[first.compatibility]
        lost = self._judge.witnesses.best(verdicts, lost=True) if "senders" in first.breaks else None
        # Beside a break, a document that became valid would mislead, unless it is the proof or there is one.
        shows_gain = first.level != "major" or "receivers" in promised or isinstance(lost, Witness)
        gained = None
        if "receivers" in first.breaks and shows_gain:
            gained = self._judge.witnesses.best(verdicts, lost=False)
        proofs = [
            each for whom, each in (("senders", lost), ("receivers", gained)) if whom in promised and each
        ]
        doubts = [each for each in proofs if isinstance(each, Unknown)]
        undecided = bool(doubts) and doubts == proofs and "code" not in first.breaks
        remarks = list(first.remarks)
        if undecided or (isinstance(lost, Unknown) and not proofs):
            remarks += [
                say(Remark.UNDECIDED, each.reason) for each in [*doubts, lost] if isinstance(each, Unknown)
            ][:1]
        elif isinstance(gained, Unknown) and not proofs:
            remarks.append(say(Remark.NONE_GAINED, gained.reason))
        sites = tuple(dict.fromkeys(self._site(each, is_folded) for each in verdicts))
        edits = [each.edit for each in verdicts if each.edit.name is None]
        taken = [node for edit in edits for node in edit.taken]
        brought = [node for edit in edits for node in edit.brought]
        return Change(
            first.level,
            first.rule,
            first.pointer,
            _message(sentence, verdicts, remarks),
            self._affected(
                verdicts, only_if_lost=bool(lost) and proofs == [lost] and "code" not in first.breaks
            ),
            undecided,
            lost if isinstance(lost, Witness) else None,
            gained if isinstance(gained, Witness) else None,
            sites,
            first.breaks,
            first.accepted,
            first.compatibility,
            sentence,
            tuple(remarks),
            _wire_names(self._old, taken, self._constants[1]) if taken else (),
            _wire_names(self._new, brought, self._constants[0]) if brought else (),
        )

    @cached_property
    def _constants(self) -> list[set[Hashable]]:
        return [_constants(self._old), _constants(self._new)]

    def _affected(self, verdicts: list[Verdict], only_if_lost: bool) -> tuple[str, ...]:
        owners = dict.fromkeys(each.owner for each in verdicts)
        users = [] if verdicts[0].level == "patch" else self._lineage.users(owners)
        if only_if_lost and any(self._judge.overall(each, True) for each in owners):
            users = [each for each in users if self._judge.overall(each, True)]
        return tuple(dict.fromkeys(new or old for old, new in (*owners, *users) if new or old))

    def _site(self, verdict: Verdict, is_folded: bool) -> ChangeSite:
        new = self._new
        place = verdict.edit.place or (verdict.spot and verdict.spot.pair.new.place)
        # A place inside a standard metaschema has no file of its own.
        if not (place and place.file):
            place = new.types.get(verdict.type_name, new.root).origin
        file = os.path.relpath((place.file or new.files[0]).path, new.files[0].path.parent)
        return ChangeSite(
            verdict.type_name or None,
            next(iter(verdict.path), None),
            verdict.pointer,
            file.replace(os.sep, "/"),
            place.line or 1,
            verdict.path,
            verdict.effect,
            verdict.label,
            verdict.words if is_folded else None,
        )


def _message(sentence: Phrase, verdicts: list[Verdict], remarks: list[Phrase]) -> str:
    text: Span = shortened(sentence, _MOST_SUBJECTS)
    first = verdicts[0]
    if first.rule not in UNPLACED_RULES and first.type_name:
        text = say(Words.PLACED, text, shortened(all_of(Code(each.label) for each in verdicts), _MOST_PLACES))
    return " ".join([f"{plain(text)}.", *map(plain, remarks)])


def _wire_names(schema: Schema, nodes: Iterable[Node], elsewhere: set[Hashable]) -> tuple[WireName, ...]:
    """The constant properties of these types or branches, but for those that the other side has too."""
    names = (
        WireName(name, values[0])
        for node in nodes
        for name, values in tags_of(schema, gather(schema, [node], {"allOf"})).items()
        if len(values) == 1
        and not isinstance(values[0], dict | list)
        and (name, identity(values[0])) not in elsewhere
    )
    return tuple(dict.fromkeys(names))


def _constants(schema: Schema) -> set[Hashable]:
    """Each value that the schema lists for a property, with that property's name."""
    return {
        (name, identity(value))
        for name, members in properties_of(all_nodes(schema)).items()
        for member in gather(schema, members, {"allOf", "anyOf", "oneOf"})
        for value in listed_values(member)
    }
