"""Applies the settings under `[diff]`: what each type promises, and which breaks are accepted."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import product, starmap

from specmill.core.findings import Finding, RuleName
from specmill.core.phrases import Code, plain, say
from specmill.diff.changes import by_cause
from specmill.diff.lineage import Lineage, TypePair, reachable
from specmill.diff.report import Compatibility
from specmill.diff.rules import REQUIRING_RULES, RULES
from specmill.diff.sentences import Remark, all_of
from specmill.diff.verdicts import Verdict
from specmill.repo.settings import DiffSettings, Waiver
from specmill.schema import keywords
from specmill.schema.model import Schema, gather, properties_of
from specmill.schema.values import pointer_steps


class Policy:
    """Holds each type to the promise that OLD made for it, so that no edit can excuse itself."""

    def __init__(self, settings: DiffSettings, lineage: Lineage) -> None:
        self._settings = settings
        self._old = _Promises(settings, lineage.old, lineage.old_references)
        self._new = _Promises(settings, lineage.new, lineage.new_references)

    def applied(self, verdicts: Iterable[Verdict]) -> tuple[list[Verdict], list[Finding]]:
        """Returns the verdicts under the settings, and a warning for each setting that has no effect."""
        settled = list(map(self._with_promise, verdicts))
        warnings = list(self._unmatched_patterns())
        major = [verdict for verdict in settled if verdict.level == "major"]
        breaks = by_cause(major) if self._settings.accept else []
        reasons: dict[int, str] = {}
        # Where a lasting waiver and one for this release both match, the latter's reason is shown.
        for waiver in sorted(self._settings.accept, key=lambda waiver: not waiver.keep):
            covered = ([verdict for verdict in group if self._covers(waiver, verdict)] for group in breaks)
            matched = list(filter(None, covered))
            if len(matched) == 1 or (waiver.keep and waiver.rule in RULES):
                reasons |= {id(verdict): waiver.reason.strip() for group in matched for verdict in group}
            else:
                warnings.append(_ambiguous(waiver, matched) if matched else _unmatched(waiver, breaks))
        return [
            replace(verdict, accepted=reasons.get(id(verdict), verdict.accepted)) for verdict in settled
        ], warnings

    def mode_of(self, owner: TypePair) -> Compatibility:
        """Says what the type promises. A type that is reached in several modes is held to all of them."""
        promises, name = self._promises_for(owner)
        if name not in promises.forward:
            return "backward"
        return "full" if name in promises.backward else "forward"

    def unstable_pattern(self, owner: TypePair, path: tuple[str, ...]) -> str | None:
        """Finds the entry of `unstable` that names the type, or a property on the path down from it."""
        promises, name = self._promises_for(owner)
        if name in promises.unstable:
            return promises.unstable[name]
        prefixes = [".".join(path[: end + 1]) for end in range(len(path))]
        for pattern in self._settings.unstable:
            if any(starmap(fnmatchcase, product(prefixes, promises.property_patterns(name, pattern)))):
                return pattern
        return None

    def is_binding(self, keyword: str | None) -> bool:
        """Says whether implementations obey an annotation or an unknown keyword."""
        return keyword is not None and any(
            fnmatchcase(keyword, pattern) for pattern in self._settings.keywords
        )

    def _promises_for(self, owner: TypePair) -> tuple["_Promises", str]:
        """Gives OLD's promises and the type's name there, unless only NEW has the type."""
        return (self._old, owner.old) if owner.old else (self._new, owner.new)

    def _with_promise(self, verdict: Verdict) -> Verdict:
        """Gives the verdict its type's mode, and accepts its break if the type is unstable."""
        is_binding = self.is_binding(verdict.edit.annotation)
        verdict = replace(verdict, compatibility=self.mode_of(verdict.owner), is_binding=is_binding)
        if verdict.level == "major" and (patterns := self._unstable_patterns(verdict)):
            remark = say(Remark.UNSTABLE, all_of(map(Code, patterns)))
            return replace(verdict, accepted=plain(remark), remarks=(*verdict.remarks, remark))
        return verdict

    def _unstable_patterns(self, verdict: Verdict) -> list[str]:
        """Finds the patterns that name the edited type or property, or all the types that left a union."""
        promises, _ = self._promises_for(verdict.owner)
        # Requiring an unstable property still breaks those who never used it.
        path = verdict.path[:-1] if verdict.rule in REQUIRING_RULES else verdict.path
        if pattern := self.unstable_pattern(verdict.owner, path):
            return [pattern]
        removed_types = [
            node.ref or "" for node in verdict.edit.removed if verdict.edit.name is None and verdict.location
        ]
        are_unstable = promises.unstable.keys() >= set(removed_types)
        return [promises.unstable[name] for name in removed_types] if are_unstable else []

    def _covers(self, waiver: Waiver, verdict: Verdict) -> bool:
        promises, name = self._promises_for(verdict.owner)
        # Reports show a type's new name, so a waiver may spell that out. Patterns match the old name only.
        new_spellings = self._new.spellings.get(verdict.owner.new, ())
        paths = (".".join(verdict.path[start:]) for start in range(len(verdict.path)))
        return (
            waiver.rule == verdict.rule
            and (promises.matches(name, waiver.type) or waiver.type in ("*", *new_spellings))
            and waiver.property in (None, *paths)
            and waiver.pointer in (None, verdict.pointer)
        )

    def _unmatched_patterns(self) -> Iterator[Finding]:
        """Warns of a misspelt name, which leaves a type with another promise than its maintainers think."""
        modes, unstable = self._settings.compatibility, self._settings.unstable
        for pattern in dict.fromkeys((*modes.backward, *modes.forward, *modes.full, *unstable)):
            may_be_property = pattern in unstable and "." in pattern
            if not any(
                side.named([pattern]) or (may_be_property and side.names_a_property(pattern))
                for side in (self._old, self._new)
            ):
                close = get_close_matches(pattern, self._old.spellings | self._new.spellings, 1)
                fix = f"Did you mean {close[0]}?" if close else None
                kind = "type or property" if may_be_property else "type"
                message = f'"{pattern}" under [diff] in specmill.toml matches no {kind}.'
                yield Finding(RuleName.TYPE_UNMATCHED, message, fix=fix, level="warning")


class _Promises:
    """What the settings say of the types of one schema, by the names and the uses that they have in it."""

    def __init__(self, settings: DiffSettings, schema: Schema, references: Mapping[str, set[str]]) -> None:
        self._schema = schema
        self.spellings = {
            name: {name, *pointer_steps(node.origin.pointer)[-1:]} for name, node in schema.types.items()
        }
        """The settings may name a type as reports do, or by its key in the schema."""
        self.unstable = {name: pattern for pattern in settings.unstable for name in self.named([pattern])}
        modes = settings.compatibility
        listed = self.named((*modes.backward, *modes.forward, *modes.full))
        # A mode passes down to all that a type contains, and stops at a type that is listed itself.
        contains = {name: targets - listed for name, targets in references.items()}
        by_default = self.spellings.keys() - reachable(contains, listed).keys()
        self.backward = reachable(contains, by_default | self.named((*modes.backward, *modes.full)))
        self.forward = reachable(contains, self.named((*modes.forward, *modes.full)))

    def named(self, patterns: Iterable[str]) -> set[str]:
        """Finds the types that match any of the patterns."""
        return {name for pattern in patterns for name in self.spellings if self.matches(name, pattern)}

    def matches(self, name: str, pattern: str) -> bool:
        return any(fnmatchcase(spelling, pattern) for spelling in self.spellings.get(name, ()))

    def property_patterns(self, name: str, pattern: str) -> list[str]:
        """Splits `Type.property` at each dot where the first part names this type, and lists the rest."""
        dots = (index for index, character in enumerate(pattern) if character == ".")
        return [pattern[dot + 1 :] for dot in dots if self.matches(name, pattern[:dot])]

    def names_a_property(self, pattern: str) -> bool:
        """Says whether `Type.property` names a type that has such a property, at any depth."""
        schema = self._schema
        for name, node in schema.types.items():
            for path in self.property_patterns(name, pattern):
                declared = properties_of(gather(schema, [node], keywords.VALIDATION, stop_at=schema.types))
                if any(starmap(fnmatchcase, product(declared, (path, path.split(".")[-1])))):
                    return True
        return False


def _unmatched(waiver: Waiver, breaks: list[list[Verdict]]) -> Finding:
    types = dict.fromkeys(
        verdict.owner.name for group in breaks for verdict in group if verdict.rule == waiver.rule
    )
    fix = "Delete it from [[diff.accept]]."
    if waiver.rule not in RULES:
        close = get_close_matches(waiver.rule, RULES, 1)
        fix = "There is no such rule." + "".join(f" Did you mean {rule}?" for rule in close)
    elif types:
        fix = f"That rule applies in {', '.join(list(types)[:5])}. Correct the waiver, or delete it."
    message = f'The waiver of {waiver.rule} in {waiver.type} ("{waiver.reason}") matches nothing that breaks.'
    return Finding(RuleName.WAIVER_UNMATCHED, message, fix=fix, level="warning")


def _ambiguous(waiver: Waiver, matched: list[list[Verdict]]) -> Finding:
    choices = [f'property = "{".".join(group[0].path)}"' for group in matched]
    if len(set(choices)) < len(choices) or not all(group[0].path for group in matched):
        choices = [f'pointer = "{group[0].pointer}"' for group in matched]
    message = (
        f"The waiver of {waiver.rule} in {waiver.type} matches {len(matched)} findings, so it waives none."
    )
    return Finding(
        RuleName.WAIVER_AMBIGUOUS, message, fix=f"Add one of: {'; '.join(choices[:5])}.", level="warning"
    )
