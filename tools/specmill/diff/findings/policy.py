"""Applies `[diff]` of the settings: what each type promises, and which breaks are accepted."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase

from specmill.core.findings import Finding
from specmill.core.phrases import Code, plain, say
from specmill.diff.findings.grouping import by_cause
from specmill.diff.judging.lineage import Lineage, Survivor, reachable
from specmill.diff.judging.verdicts import Verdict
from specmill.diff.report import Compatibility
from specmill.diff.rules import RULES
from specmill.diff.sentences import Remark, all_of
from specmill.repo.settings.diff import DiffSettings, Waiver
from specmill.schema import pointers
from specmill.schema.model import Schema


class Policy:
    """A type is named in the settings as reports name it, or by its key in the schema."""

    def __init__(self, settings: DiffSettings, old: Schema, new: Schema, lineage: Lineage) -> None:
        self._settings, self._lineage = settings, lineage
        self._spellings: dict[str, set[str]] = {}
        for name, node in (*old.types.items(), *new.types.items()):
            self._spellings.setdefault(name, {name}).update(pointers.steps(node.origin.pointer)[-1:])
        self._unstable = {name: pattern for pattern in settings.unstable for name in self._named([pattern])}
        modes = settings.compatibility
        listed = self._named((*modes.backward, *modes.forward, *modes.full))
        # A mode passes down to all that a type contains, and stops at a type that is listed itself.
        contains: dict[str, set[str]] = {}
        for references in lineage.references:
            for name, targets in references.items():
                contains.setdefault(name, set()).update(targets - listed)
        by_default = self._spellings.keys() - reachable(contains, listed).keys()
        self._backward = reachable(contains, by_default | self._named((*modes.backward, *modes.full)))
        self._forward = reachable(contains, self._named((*modes.forward, *modes.full)))

    def mode_of(self, owner: Survivor) -> Compatibility:
        """What the type promises. One that is reached in several modes is held to all of them."""
        if not any(name in self._forward for name in owner):
            return "backward"
        return "full" if any(name in self._backward for name in owner) else "forward"

    def applied(self, verdicts: Iterable[Verdict]) -> tuple[list[Verdict], list[Finding]]:
        """The verdicts under the settings, and a warning for each setting that has no effect."""
        moded = (replace(verdict, compatibility=self.mode_of(verdict.owner)) for verdict in verdicts)
        settled = [self._unless_unstable(verdict) for verdict in moded]
        warnings = list(self._idle_patterns())
        breaking = (
            by_cause(each for each in settled if each.level == "major") if self._settings.accept else []
        )
        reasons: dict[int, str] = {}
        for waiver in self._settings.accept:
            matched = [[each for each in group if self._covers(waiver, each)] for group in breaking]
            matched = [group for group in matched if group]
            if len(matched) == 1:
                reasons |= {id(verdict): waiver.reason.strip() for verdict in matched[0]}
            else:
                warnings.append(_ambiguous(waiver, matched) if matched else _unmatched(waiver, breaking))
        return [replace(each, accepted=reasons.get(id(each), each.accepted)) for each in settled], warnings

    def _named(self, patterns: Iterable[str]) -> set[str]:
        """The types that match, each under its name on both sides."""
        names = {name for pattern in patterns for name in self._spellings if self._matches(name, pattern)}
        return names.union(*(owner for owner in self._lineage.survivors if not names.isdisjoint(owner)))

    def _matches(self, name: str, pattern: str) -> bool:
        return any(fnmatchcase(spelling, pattern) for spelling in self._spellings.get(name, ()))

    def _unless_unstable(self, verdict: Verdict) -> Verdict:
        """Accepts a break in an unstable type, and the removal of such types from a union."""
        if verdict.level != "major":
            return verdict
        names = [verdict.type_name]
        if verdict.type_name not in self._unstable:
            names = [
                node.ref or "" for node in verdict.edit.taken if verdict.edit.name is None and verdict.spot
            ]
        if not names or not self._unstable.keys() >= set(names):
            return verdict
        remark = say(Remark.UNSTABLE, all_of(Code(self._unstable[name]) for name in names))
        return replace(verdict, accepted=plain(remark), remarks=(*verdict.remarks, remark))

    def _covers(self, waiver: Waiver, verdict: Verdict) -> bool:
        paths = (".".join(verdict.path[start:]) for start in range(len(verdict.path)))
        return (
            waiver.rule == verdict.rule
            and any(self._matches(name, waiver.type) for name in verdict.owner)
            and waiver.property in (None, *paths)
            and waiver.pointer in (None, verdict.pointer)
        )

    def _idle_patterns(self) -> Iterator[Finding]:
        """A misspelt name would leave a type with another promise than the maintainers think it has."""
        modes = self._settings.compatibility
        for pattern in dict.fromkeys(
            (*modes.backward, *modes.forward, *modes.full, *self._settings.unstable)
        ):
            if not self._named([pattern]):
                close = get_close_matches(pattern, self._spellings, 1)
                fix = f"Did you mean {close[0]}?" if close else None
                message = f'"{pattern}" under [diff] in specmill.toml matches no type.'
                yield Finding("type-unmatched", message, fix=fix, level="warning")


def _unmatched(waiver: Waiver, breaking: list[list[Verdict]]) -> Finding:
    types = dict.fromkeys(each.type_name for group in breaking for each in group if each.rule == waiver.rule)
    fix = "Delete it from [[diff.accept]]."
    if waiver.rule not in RULES:
        close = get_close_matches(waiver.rule, RULES, 1)
        fix = "There is no such rule." + "".join(f" Did you mean {rule}?" for rule in close)
    elif types:
        fix = f"That rule applies in {', '.join(list(types)[:5])}. Correct the waiver, or delete it."
    message = f'The waiver of {waiver.rule} in {waiver.type} ("{waiver.reason}") matches nothing that breaks.'
    return Finding("waiver-unmatched", message, fix=fix, level="warning")


def _ambiguous(waiver: Waiver, matched: list[list[Verdict]]) -> Finding:
    choices = [f'property = "{".".join(group[0].path)}"' for group in matched]
    if len(set(choices)) < len(choices) or not all(group[0].path for group in matched):
        choices = [f'pointer = "{group[0].pointer}"' for group in matched]
    message = (
        f"The waiver of {waiver.rule} in {waiver.type} matches {len(matched)} findings, so it waives none."
    )
    return Finding("waiver-ambiguous", message, fix=f"Add one of: {'; '.join(choices[:5])}.", level="warning")
