"""Compares two schemas by meaning.

The solver alone decides whether a type lost or gained documents. The walk over the two texts only finds the
edits to blame and the declarations, so an edit that it misses is still reported, in vaguer words.
"""

import json
import math
import os
from collections.abc import Callable, Iterator, Sequence

from specmill.diff.judging.causes import SUMMED_UP, by_cause, sentence
from specmill.diff.judging.judge import Evidence, Judge, Survivor, Verdict
from specmill.diff.judging.lineage import Lineage
from specmill.diff.judging.witnesses import property_names, weight
from specmill.diff.render import listed
from specmill.diff.report import BUMPS, Change, ChangeSite, Report, Witness
from specmill.diff.rules import RULES
from specmill.diff.solver.answers import Found, Unknown
from specmill.repo.settings.diff import DiffSettings
from specmill.schema.model import Place, Schema
from specmill.schema.values import Json
from specmill.schema.violations import find_violations

_DEFAULTS = DiffSettings()
Earlier = tuple[str, Callable[[], Schema]]


def compare(
    old: Schema,
    new: Schema,
    settings: DiffSettings = _DEFAULTS,
    earlier: Sequence[Earlier] = (),
) -> Report:
    """Reads the examples beside each schema, and nothing else."""
    return _Comparison(old, new).report()


class _Comparison:
    def __init__(self, old: Schema, new: Schema) -> None:
        self._old, self._new = old, new
        self._lineage = Lineage(old, new)
        self._judge = Judge(old, new, self._lineage)

    def report(self) -> Report:
        verdicts = [verdict for owner in self._lineage.survivors for verdict in self._judge.verdicts(owner)]
        for lost in (True, False):
            self._explain_the_rest(verdicts, lost)
        changes = [*map(self._change, by_cause(verdicts)), *self._type_changes()]
        changes += self._file_changes(bool(changes))
        order = {rule: index for index, rule in enumerate(RULES)}
        changes.sort(key=lambda change: (BUMPS.index(change.level), change.undecided, order[change.rule]))
        return Report(tuple(changes))

    def _explain_the_rest(self, verdicts: list[Verdict], lost: bool) -> None:
        """Accounts for each type that changed although no edit in it, or below it, was blamed."""
        users = self._lineage.users
        shown = [evidence for verdict in verdicts if (evidence := verdict.evidence(lost))]
        proven = set(users(each.owner for each in shown if isinstance(each.answer, Found)))
        suspected = set(users(each.owner for each in shown))
        left = (self._judge.overall(owner, lost) for owner in self._lineage.survivors if owner not in proven)
        for evidence in sorted(filter(None, left), key=lambda each: -len(users([each.owner]))):
            known = proven if isinstance(evidence.answer, Found) else suspected
            if evidence.owner not in known:
                known.update(users([evidence.owner]))
                suspected.update(known)
                self._blame(verdicts, evidence, lost)

    def _blame(self, verdicts: list[Verdict], evidence: Evidence, lost: bool) -> None:
        owner, answer = evidence.owner, evidence.answer
        # A property of a base type matters only in a type that extends it and is closed.
        names = property_names(answer.value) if isinstance(answer, Found) else set()
        for index, verdict in enumerate(verdicts):
            fits = (
                verdict.rule == ("property-removed" if lost else "property-added") and verdict.about in names
            )
            if fits and owner in self._lineage.users([verdict.owner]):
                verdicts[index] = verdict.shown_by(verdict.evidence(lost) or evidence, lost)
                return
        rule = "schema-narrowed" if lost else "schema-widened"
        words = f"accepts less{self._reason(owner, answer)}" if lost else "accepts more"
        if isinstance(answer, Unknown):
            words = "its keywords combine in a new way"
        verdicts.append(
            Verdict(rule, words, owner, self._new.types[owner[1]].origin).shown_by(evidence, lost)
        )

    def _reason(self, owner: Survivor, answer: Found | Unknown) -> str:
        if isinstance(answer, Unknown) or not weight(answer.value):
            return ""
        return "".join(
            f", and{f' at {each.pointer}' if each.pointer else ''} now expects {each.expected}"
            for each in find_violations(self._new, owner[1], answer.value)[:1]
        )

    def _change(self, verdicts: list[Verdict]) -> Change:
        first = verdicts[0]
        witness, gained = (self._witness(verdicts, lost) for lost in (True, False))
        message = sentence(verdicts)
        undecided = False
        if isinstance(witness, Unknown) and first.rule != "property-removed":
            undecided = True
            message += f" Whether this breaks a document is undecided: {witness.reason}."
        elif isinstance(gained, Unknown) and first.level == "minor":
            message += f" This breaks no document, but none was found that it adds: {gained.reason}."
        owners = list(dict.fromkeys(each.owner for each in verdicts))
        affected = owners if first.rule in SUMMED_UP else self._lineage.users(owners)
        if witness and first.rule != "property-removed":
            affected = [each for each in affected if self._judge.overall(each, True)]
        sites = dict.fromkeys(
            self._site(each.owner[1], each.name, each.place, each.former) for each in verdicts
        )
        return Change(
            first.level,
            first.rule,
            next(iter(sites)).pointer,
            message,
            tuple(dict.fromkeys(name for _, name in affected)),
            undecided,
            witness if isinstance(witness, Witness) else None,
            gained if isinstance(gained, Witness) else None,
            tuple(sites),
        )

    def _witness(self, verdicts: list[Verdict], lost: bool) -> Witness | Unknown | None:
        def size(evidence: Evidence) -> float:
            return (isinstance(evidence.answer, Found) and weight(evidence.answer.value)) or math.inf

        doubt = None
        for evidence in sorted(filter(None, (verdict.evidence(lost) for verdict in verdicts)), key=size):
            if isinstance(result := self._judge.confirmed(evidence, lost), Witness):
                return result
            doubt = doubt or result
        return doubt

    def _site(
        self, name: str | None, member: str | None, place: Place, former: Place | None = None
    ) -> ChangeSite:
        # A place inside a standard metaschema has no file of its own.
        shown = place if place.file else self._new.types.get(name or "", self._new.root).origin
        file = os.path.relpath(shown.path or self._new.path, self._new.path.parent).replace(os.sep, "/")
        return ChangeSite(name, member, (former or shown).pointer, file, shown.line or 1)

    def _type_changes(self) -> Iterator[Change]:
        lineage = self._lineage
        for rule, names, words in (
            ("type-removed", lineage.removed, "removed"),
            ("type-added", lineage.added, "added"),
            ("type-extracted", lineage.extracted, "added, as part of an older type"),
        ):
            if names:
                most = 3 if RULES[rule].level == "patch" else len(names)
                sites = tuple(map(self._type_site, names))
                message = f"{listed(names, most)}: the {'types were' if names[1:] else 'type was'} {words}."
                yield Change(RULES[rule].level, rule, sites[0].pointer, message, tuple(names), sites=sites)

    def _type_site(self, name: str) -> ChangeSite:
        if name not in self._lineage.removed:
            return self._site(name, None, self._new.types[name].origin)
        former = self._old.types[name].origin
        return self._site(name, None, Place(self._new.files[0], former.pointer), former)

    def _file_changes(self, any_other: bool) -> Iterator[Change]:
        old, new = self._old, self._new
        if old.dialect is not new.dialect:
            rule, pointer = "dialect-changed", "/$schema"
            message = f"The dialect {old.dialect.name} became {new.dialect.name}."
        elif not any_other and _texts(old) != _texts(new):
            rule, pointer = "respelled", ""
            message = "The file is written differently, with the same meaning."
        else:
            return
        yield Change(
            "patch", rule, pointer, message, sites=(self._site(None, None, Place(new.files[0], pointer)),)
        )


def _texts(schema: Schema) -> list[str]:
    """The files without the addresses in them, which change with each release."""
    addresses = ("$ref", "id" if schema.dialect.name == "draft-04" else "$id")

    def bare(value: Json) -> Json:
        if isinstance(value, dict):
            return {k: bare(v) for k, v in value.items() if not (k in addresses and isinstance(v, str))}
        return list(map(bare, value)) if isinstance(value, list) else value

    return [json.dumps(bare(file.value)) for file in schema.files]
