"""Which types and fields of a reference are new or changed, and in which version.

Whether something is new is read from the two references, so a badge cannot disagree with them. The diff
says what changed, and which entry of the changes page a badge leads to.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from msgspec.structs import replace

from specmill.core.phrases import Code, Span, Text
from specmill.diff.report import Change, ChangeSite
from specmill.site.plan.facts import SchemaFacts, SectionFacts
from specmill.site.plan.identity import heirs
from specmill.site.plan.schemas import Schemas
from specmill.site.plan.step import erratum_anchor, with_anchors

Spot: TypeAlias = tuple[str, str | None]
"""A section's name, and that of one of its fields or None for its heading."""

_ADDS_TYPES = ("type-added", "type-extracted")


class Badge(NamedTuple):
    version: str
    anchor: str
    """Of the change on that version's changes page. Empty where no single change is the cause."""
    date: str = ""
    """Of an erratum."""


Badges: TypeAlias = dict[Spot, dict[Literal["new", "changed", "erratum"], Badge]]


@lru_cache(maxsize=1)
def badges_of(schemas: Schemas, version: str) -> Badges:
    """For each spot, the version that brought it, the last that changed it, and its own last erratum."""
    history = [version]
    while schemas.steps.to(history[-1]).previous:
        history.append(schemas.steps.to(history[-1]).previous)
    badges: Badges = {}
    for name in reversed(history[:-1]):
        badges = _after_step(schemas, name, badges)
    for number, erratum in enumerate(schemas.steps.to(version).errata, 1):
        for site in (site for change in erratum.changes for site in change.sites):
            for spot in _spots_of(schemas.facts(version), site):
                badges.setdefault(spot, {})["erratum"] = Badge(version, erratum_anchor(number), erratum.date)
    return badges


def way_of(site: ChangeSite) -> tuple[Span, ...]:
    """The steps down to what changed. An older record has them in its label, or only the first name."""
    if site.way is not None:
        return site.way
    names = site.path or (() if site.property is None else (site.property,))
    # Its names alone would skip a map's key or a branch, and could lead to another field.
    rest = (site.label or "").removeprefix(site.type or "")
    way: list[Span] = []
    for name in (*names, None):
        between = rest if name is None else rest.partition(f".{name}")[0]
        way += [Text(between)] if between else []
        way += [] if name is None else [Code(name)]
        rest = rest[len(f"{between}.{name}") :]
    return tuple(way)


def _after_step(schemas: Schemas, version: str, earlier: Badges) -> Badges:
    step = schemas.steps.to(version)
    old, new = schemas.facts(step.previous), schemas.facts(version)
    # What lives on keeps its fields and its badges under its new name. The rest must pass for no namesake.
    names = {name: f"-{name}" for name in old.sections} | heirs(schemas, step.previous, version)
    old = replace(old, sections={names[name]: _respelled(each, names) for name, each in old.sections.items()})
    earlier = {(names[name], field): own for (name, field), own in earlier.items()}
    changes = list(with_anchors(step.changes))
    badges: Badges = defaultdict(dict)
    badges |= {spot: dict(own) for spot, own in earlier.items() if _lives_on(old, new, spot)}
    causes: dict[Spot, str] = {}
    added = set()
    # The most severe change comes first, and is the one that a badge leads to.
    for anchor, change in changes:
        for site in change.sites:
            for spot in _spots_of(new, site):
                # A way may lead into another named type, whose own changes say what became of its old rows.
                if spot[0] != site.type and not new.sections[spot[0]].is_nested and _lives_on(old, new, spot):
                    continue
                if change.level != "patch" or change.rule in _ADDS_TYPES:
                    causes.setdefault(spot, anchor)
                if site.effect == "added" and _ends_at(site, spot[1]):
                    added.add(spot)
    for spot, anchor in causes.items():
        if _lives_on(old, new, spot):
            badges[spot]["changed"] = Badge(version, anchor)
    for spot in _newcomers(old, new, added):
        badges[spot] = {"new": Badge(version, causes.get(spot) or _inherited_cause(changes, spot))}
    return dict(badges)


def _respelled(section: SectionFacts, names: dict[str, str]) -> SectionFacts:
    fields = {field: tuple(names.get(name, name) for name in held) for field, held in section.fields.items()}
    return replace(section, fields=fields)


def _lives_on(old: SchemaFacts, new: SchemaFacts, spot: Spot) -> bool:
    """Whether both versions have the spot. A nested object that became a named type starts afresh."""
    name, field = spot
    before, now = old.sections.get(name), new.sections.get(name)
    if not (before and now) or before.is_nested != now.is_nested:
        return False
    return field is None or (field in before.fields and field in now.fields)


def _spots_of(facts: SchemaFacts, site: ChangeSite) -> Iterator[Spot]:
    """The headings of the sections that an edit is in, its row, and the rows that hold that row inline."""
    if site.type not in facts.sections:
        return
    yield site.type, None
    way = way_of(site)
    # A row with the name of a removed field is another branch's.
    rows = facts.rows_along(site.type, way[:-1] if site.effect == "removed" else way)
    yield from ((name, None) for name, _ in rows[:1] if facts.sections[name].is_nested)
    for row, inner in zip(rows, [*rows[1:], None], strict=False):
        if inner and facts.sections[inner[0]].is_nested:
            yield from (row, (inner[0], None))
        elif not inner and not (site.effect == "removed" and _names_a_type(facts, row)):
            yield row


def _ends_at(site: ChangeSite, field: str | None) -> bool:
    return field is not None and field == (site.path or (site.property,))[-1]


def _names_a_type(facts: SchemaFacts, row: tuple[str, str]) -> bool:
    return any(not facts.sections[name].is_nested for name in facts.sections[row[0]].fields[row[1]])


def _newcomers(old: SchemaFacts, new: SchemaFacts, added: set[Spot]) -> Iterator[Spot]:
    """The named types that are new, and the new fields of all other sections."""
    forerunners = _forerunners(old, new)
    for name, section in new.sections.items() if not old.fault else ():
        if not (section.is_nested or _lives_on(old, new, (name, None))):
            yield name, None
        before = [old.sections[each] for each in forerunners.get(name, ())]
        # The members of a union may have had a field that its section did not list.
        listed_all = bool(before) and all(each.is_object for each in before)
        for field in section.fields if before or section.is_nested else ():
            is_certain = listed_all or (name, field) in added
            if is_certain and not any(field in each.fields for each in before):
                yield name, field


def _forerunners(old: SchemaFacts, new: SchemaFacts) -> dict[str, set[str]]:
    """For each section, the old one of its name, or else those that stood in the fields that hold it."""
    pairs = [(name, name) for name in new.sections if name in old.sections]
    found = defaultdict(set, {name: {name} for name, _ in pairs})
    for before, now in pairs:
        for field, held in new.sections[now].fields.items():
            held_before = old.sections[before].fields.get(field, ())
            is_replaced = len(held) == len(held_before) == 1 and held[0] not in old.sections
            if is_replaced and held_before[0] not in found[held[0]]:
                found[held[0]].add(held_before[0])
                pairs.append((held_before[0], held[0]))
    return found


def _inherited_cause(changes: list[tuple[str, Change]], spot: Spot) -> str:
    """The change that gave the field to a type on which this one builds."""
    name, field = spot
    for anchor, change in changes:
        if name in change.affects and any(_ends_at(site, field) for site in change.sites):
            return anchor
    return ""
