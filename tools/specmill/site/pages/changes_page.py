"""Which types and fields of a reference are new or changed, and in which version.

Whether something is new is read from the two references, so a badge cannot disagree with them. The diff
says what changed, and which entry of the changes page a badge leads to.

The changes of one version as a guide to upgrading: who must act, on what, and how.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias
from urllib.parse import quote

from markupsafe import Markup
from msgspec.structs import replace

from specmill.core.phrases import Code, Join, Phrase, Span, Text, plain, say, series
from specmill.diff.render import (
    Heading,
    document_text,
    heading_of,
    headings_of,
    remedies,
    who_must_act,
    whom_it_breaks,
)
from specmill.diff.report import Change, ChangeSite, Declaration, WireName
from specmill.diff.rules import UNPLACED_RULES, Remark, Words, all_of, code, place_in_words, shortened
from specmill.docs.links import SCHEMA
from specmill.site.pages.templating import Body, HtmlSpeller, code_block, make_body, render, toc_entry
from specmill.site.plan.planning import Site, SitePage, revised_pages
from specmill.site.plan.schemas import Schemas, heirs
from specmill.site.plan.versions import SchemaFacts, SectionFacts, erratum_anchor, with_anchors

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


_NAMES_IN_A_TITLE = 2


@dataclass(frozen=True)
class GuideEntry:
    """One change, worded for the page."""

    anchor: str
    change: Change
    title: Markup
    sentence: Span | None
    """The title with no list cut short, or nothing if that is the title."""
    comparisons: dict[tuple[Declaration, Declaration], list[Markup]]
    """For each "before" and "after", the places that changed so."""
    other_places: list[Markup]
    also_affects: list[Markup]

    @property
    def waiver(self) -> str | None:
        """The maintainers' reason for accepting the break. That a type is unstable is among the remarks."""
        templates = {remark.template for remark in self.change.remarks if isinstance(remark, Phrase)}
        return None if Remark.UNSTABLE in templates else self.change.accepted


class _Side:
    """One of the two versions, and the ways to its reference."""

    def __init__(self, site: Site, page: SitePage, version: str) -> None:
        self._facts = site.schemas.facts(version)
        self._url = page.root + page.edition.pages[f"{SCHEMA}/{version}"].url
        self.spell = HtmlSpeller(page.edition, self.url_of)

    def url_of(self, name: str | None, way: Sequence[Span] = ()) -> str | None:
        """The address of a type, or of the last field on a way down from it, if this version has it."""
        if name not in self._facts.sections:
            return None
        rows = self._facts.rows_along(name, way)
        if len(rows) < sum(isinstance(step, Code) for step in way):
            return None
        return f"{self._url}#{quote('.'.join(rows[-1]) if rows else name)}"


class _Guide:
    def __init__(self, site: Site, page: SitePage, version: str) -> None:
        previous = site.schemas.steps.to(version).previous
        self.new = _Side(site, page, version)
        self.old = _Side(site, page, previous) if previous else self.new
        lineage = heirs(site.schemas, previous, version) if previous else {}
        self._former_names: dict[str | None, str] = {now: was for was, now in lineage.items()}
        self._unlinked = HtmlSpeller(page.edition)
        # A type that is gone links to its last definition.
        self.spell = HtmlSpeller(page.edition, lambda name: self.new.url_of(name) or self.old.url_of(name))

    def entries(self, changes: Iterable[Change], prefix: str = "") -> list[GuideEntry]:
        """With a prefix they are an erratum's, whose earlier schema is gone, so nothing is compared."""
        return [self._entry(anchor, change, not prefix) for anchor, change in with_anchors(changes, prefix)]

    def wire_names(self, names: Iterable[WireName]) -> dict[str, Span]:
        """For each property, the list of its values."""
        values = defaultdict(list)
        for name in names:
            values[name.property].append(code(name.value))
        return {key: series(sorted(own, key=plain), Join.COMMA) for key, own in values.items()}

    def _entry(self, anchor: str, change: Change, compared: bool) -> GuideEntry:
        comparisons = defaultdict(list)
        other_places = []
        sites = [site for site in change.sites if site.type]
        # Several edits, such as those to the branches of one union, may share a place.
        shown = dict.fromkeys((self._place(site), site.before, site.after, site.detail) for site in sites)
        for place, before, after, detail in shown:
            if compared and before and after:
                comparisons[before, after].append(place)
            elif detail:
                other_places.append(Markup("<div>{} {}</div>").format(place, self.spell(detail)))
            else:
                other_places.append(place)
        edited = {site.type for site in sites}
        also_affects = [self.spell.link(name) for name in change.affects if name not in edited]
        return GuideEntry(
            anchor, change, *self._wording(change, sites), comparisons, other_places, also_affects
        )

    def _wording(self, change: Change, sites: list[ChangeSite]) -> tuple[Markup, Span | None]:
        """The title, and the whole sentence where that says more."""
        if not change.sentence:
            return Markup('<span lang="en" dir="ltr">{}</span>').format(change.message), None
        placed = change.sentence
        if sites and change.rule not in UNPLACED_RULES:
            placed = say(Words.PLACED, placed, all_of(map(_owner_in_words, sites)))
        is_cut = shortened(change.sentence, _NAMES_IN_A_TITLE) != change.sentence
        # A list of types is shown once, as the places.
        says_more = is_cut and change.rule not in UNPLACED_RULES
        return self._unlinked(shortened(placed, _NAMES_IN_A_TITLE)), change.sentence if says_more else None

    def _place(self, site: ChangeSite) -> Markup:
        """Linked to where it is now, or else where it last was, or else to the nearest holder."""
        way = way_of(site)
        new, old = (self.new, site.type), (self.old, self._former_names.get(site.type, site.type))
        sides = [new] if site.effect == "added" else [new, old]
        # What was removed from one branch may have a namesake in another, so only the old version has it.
        urls = [self.old.url_of(old[1], way)] if site.effect == "removed" else []
        longest = len(way) - (site.effect == "removed" and bool(way))
        urls += (side.url_of(name, way[:end]) for end in range(longest, -1, -1) for side, name in sides)
        url = next(filter(None, urls), None)
        words = self._unlinked(place_in_words(site.type or "", way))
        return Markup('<a class="sm-place" href="{}">{}</a>').format(url, words) if url else words


def changes_body(site: Site, page: SitePage, version: str) -> Body:
    edition = page.edition
    step = site.schemas.steps.to(version)
    guide = _Guide(site, page, version)
    entries = guide.entries(step.changes)
    groups = [
        (
            heading.name.lower(),
            edition.say(heading),
            own,
            [each for each in own if heading_of(each.change) is heading],
        )
        for heading in Heading
        if (own := [each for each in entries if heading in headings_of(each.change)])
    ]
    errata = [
        (erratum_anchor(number), erratum, guide.entries(erratum.changes, f"{erratum_anchor(number)}-"))
        for number, erratum in enumerate(step.errata, 1)
    ]
    compared = (step.previous, version) if step.previous else ()
    unresolved = sorted({each for name in compared for each in site.schemas.facts(name).unresolved})
    content = render(
        "changes.html",
        edition,
        page=page,
        step=step,
        previous=step.previous and _reference_link(page, step.previous),
        unresolved=unresolved and series(map(Code, unresolved), Join.COMMA),
        revised=revised_pages(site, page),
        groups=groups,
        errata=errata,
        gone=guide.wire_names(name for change in step.changes for name in change.gone),
        new=guide.wire_names(name for change in step.changes for name in change.new),
        spell=guide.spell,
        spell_before=guide.old.spell,
        who_must_act=who_must_act,
        whom_it_breaks=whom_it_breaks,
        remedies=remedies,
        document_text=document_text,
        code_block=code_block,
    )
    toc = [toc_entry("summary", edition.say("Summary"))] if groups else []
    toc += [toc_entry("errata", edition.say("Errata"))] if errata else []
    toc += [toc_entry(anchor, title) for anchor, title, *_ in groups]
    return make_body(content, toc)


def _reference_link(page: SitePage, version: str) -> Markup:
    url = page.root + page.edition.pages[f"{SCHEMA}/{version}"].url
    return Markup('<a href="{}">{}</a>').format(url, page.edition.version_name(SCHEMA, version))


def _owner_in_words(site: ChangeSite) -> Span:
    """The place, without a property that the sentence names. Its label leaves that out, in English."""
    if site.way is None:
        return Code(site.label or ".".join(filter(None, (site.type, site.property))))
    whole = place_in_words(site.type or "", site.way)
    return whole if plain(whole) == site.label else place_in_words(site.type or "", site.way[:-1])
