"""Compares two schemas by meaning. This is the diff's entry point, and runs its steps in order."""

from collections.abc import Iterable, Sequence
from itertools import chain

from specmill.diff.annotations import Annotations
from specmill.diff.changes import ChangeWriter, Deprecations, Earlier
from specmill.diff.definitions import address_verdicts, file_verdicts, open_set_verdicts, type_verdicts
from specmill.diff.judge import Judge
from specmill.diff.lineage import Lineage
from specmill.diff.policy import Policy
from specmill.diff.report import BUMPS, Change, Report
from specmill.diff.rules import RULES, Rule
from specmill.diff.verdicts import Verdict
from specmill.diff.version_fields import VersionSubstitution, changed_constants
from specmill.repo.settings import DiffSettings
from specmill.schema.model import Schema

_DEFAULTS = DiffSettings()


def compare(
    old: Schema, new: Schema, settings: DiffSettings = _DEFAULTS, earlier: Sequence[Earlier] = ()
) -> Report:
    """Reports what changed from `old` to `new`, and whom it breaks. It reads the examples of both.

    `earlier` has the release that `old` is, and those before it, the newest first. They are read only to
    say since when something that is removed had been deprecated.
    """
    report = _compare(old, new, settings, earlier, settings.version_fields)
    # A new constant rejects every old document, which would then pass for a counterexample to any other edit.
    # So the rest is compared again, as if the constant were a version field.
    by_constant = _constant_changes(old, new, report)
    if not by_constant:
        return report
    rest = _compare(old, new, settings, earlier, (*settings.version_fields, *by_constant))
    # Both runs report a constant that could not be substituted, so repeats are dropped.
    changes = {
        (change.rule, change.pointer, change.message): change
        for change in chain(*by_constant.values(), rest.changes)
    }
    # A waiver is unused only if both runs say so.
    warned = {warning.message for warning in report.warnings}
    warnings = tuple(warning for warning in rest.warnings if warning.message in warned)
    merged = Report(_in_order(changes.values()), warnings)
    # The constant may have broken another type under another rule, and merging must not hide that.
    return report if report.reaches("major") and not merged.reaches("major") else merged


def _constant_changes(old: Schema, new: Schema, report: Report) -> dict[str, list[Change]]:
    """Finds the changes to each property whose constant changed throughout the schema."""
    narrowed = [change for change in report.changes if change.rule == Rule.ENUM_NARROWED]
    by_property = {
        name: [change for change in narrowed if any(site.pointer in pointers for site in change.sites)]
        for name, pointers in (changed_constants(old, new) if narrowed else {}).items()
    }
    return {name: changes for name, changes in by_property.items() if changes}


def _compare(
    old: Schema,
    new: Schema,
    settings: DiffSettings,
    earlier: Sequence[Earlier],
    version_fields: Sequence[str],
) -> Report:
    versions = VersionSubstitution(old, new, version_fields)
    lineage = Lineage(versions.old_schema(), new)
    judge, policy = Judge(lineage, versions), Policy(settings, lineage)
    verdicts = _verdicts(lineage, judge, policy)
    verdicts += file_verdicts(lineage, versions, has_other_verdicts=bool(verdicts))
    verdicts = list(map(Deprecations(lineage.old, earlier).with_remark, verdicts))

    settled, warnings = policy.applied(verdicts)
    for lost in (True, False):
        # A hidden break may be waived in turn, and then hide one in a type above it.
        while hidden := list(judge.hidden_breaks(settled, lost, policy.mode_of, policy.unstable_pattern)):
            verdicts += hidden
            settled, warnings = policy.applied(verdicts)
    # A later step may have found that a type which looked merely respelled means something else.
    edited = {verdict.owner for verdict in settled if verdict.rule is not Rule.RESPELLED}
    settled = [verdict for verdict in settled if not (verdict.is_respelling and verdict.owner in edited)]

    changes = ChangeWriter(lineage, judge, settled).changes()
    return Report(_in_order(changes), (*old.warnings, *new.warnings, *judge.warnings, *warnings))


def _verdicts(lineage: Lineage, judge: Judge, policy: Policy) -> list[Verdict]:
    """Judges the edits within types, then the annotations, and then whole types and their addresses."""
    verdicts = list(judge.verdicts())
    open_sets = open_set_verdicts(lineage, verdicts)
    verdicts = [
        verdict
        for verdict in verdicts
        if not (verdict.owner in open_sets and (verdict.lost or verdict.gained))
    ]
    verdicts = list(map(judge.in_subtypes, chain(verdicts, *open_sets.values())))
    for lost in (True, False):
        judge.add_unexplained(verdicts, lost, exempt=open_sets)

    annotations = Annotations(lineage, judge, policy.is_binding)
    verdicts += list(annotations.missed_in_types(verdicts))
    # Collect these before `corrected` drops some, or a type with an edited keyword would pass as unchanged.
    meaningful = [verdict for verdict in verdicts if verdict.rule is Rule.EXTENSION_CHANGED]
    verdicts = list(annotations.corrected(verdicts))
    meaningful += (
        verdict
        for verdict in verdicts
        if verdict.level != "patch" or policy.is_binding(verdict.edit.annotation)
    )

    verdicts += type_verdicts(lineage, judge, meaningful)
    verdicts += address_verdicts(lineage)
    return [*verdicts, *annotations.missed_outside_types(verdicts)]


def _in_order(changes: Iterable[Change]) -> tuple[Change, ...]:
    rules = list(RULES)
    return tuple(
        sorted(
            changes,
            key=lambda change: (BUMPS.index(change.level), change.undecided, rules.index(change.rule)),
        )
    )
