"""Renders the reference of one version of the schema, with its badges and its diagrams of types.

A badge says that a type or a field is new or changed, and in which version. Whether something is new is read
from the two references, so a badge cannot disagree with them. The diff says what changed, and which entry of
the changes page a badge links to.

A graph of 150 types is a tangle when it is drawn whole. So the map shows each type once, in a tree under the
nearest type that uses it, and its other links appear on demand. Each type also has a diagram of its
neighbours.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias
from unicodedata import east_asian_width
from urllib.parse import quote

from markdown_it import MarkdownIt
from markupsafe import Markup

from specmill.core.markdown import NOTHING, with_cjk_emphasis
from specmill.diff.report import Change, ChangeSite
from specmill.docs.links import CHANGES, SCHEMA
from specmill.generate.prose import Prose
from specmill.schema.load import read_schema
from specmill.site.pages.changes_page import way_of, with_anchors
from specmill.site.pages.templating import Body, HtmlSpeller, code_block, make_body, render, toc_entry
from specmill.site.plan.planning import Site, SitePage
from specmill.site.plan.schemas import Schemas, Summary

# The diagrams' measures, in pixels.
BOX_HEIGHT = 22
_ROW_HEIGHT = 28
_CHARACTER_WIDTH = 7.3
_PADDING = 16
_GAP = 36
_MARGIN = 8
_INDENT = 26
_MAP_WIDTH = 700
"""Where a branch would grow wider than this, it goes below its type and not beside it."""
_FEW_LINKS = 12
"""Up to this many links outside the trees are always drawn."""

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
_PARSER.add_render_rule(
    "fence",
    lambda _, tokens, at, *__: str(code_block(tokens[at].content.replace(NOTHING, ""), tokens[at].info)),
)
_ADDS_TYPES = ("type-added", "type-extracted")

_Location: TypeAlias = tuple[str, str | None]
"""Where a badge goes: a section's name, and the name of one of its fields or None for its heading."""


class _Badge(NamedTuple):
    version: str
    anchor: str
    """The change's anchor on that version's changes page. Empty where no single change is the cause."""
    erratum_date: str = ""


_Badges: TypeAlias = dict[_Location, dict[Literal["new", "changed", "erratum"], _Badge]]


def reference_body(site: Site, page: SitePage) -> Body:
    """Renders a reference, and separately its text for search, in which each field is a passage."""
    subsite, schemas, summary = page.subsite, site.schemas, site.schemas.summary(page.version)
    if summary.error:
        return make_body(render("unreadable.html", subsite, page=page), [])
    reference = _last_reference(schemas, page.version)
    anchors = reference.anchors
    translations = {_on_one_line(source): text for source, text in subsite.descriptions.items()}

    @cache
    def described(source: str, *, briefly: bool = False) -> Markup:
        """Renders a description, in translation if it has one. `briefly` keeps only its first paragraph."""
        text = translations.get(_on_one_line(source), source)
        language = site.base.language if text is source else subsite.language
        pattern = Markup('<div class="sm-prose" dir="{}" lang="{}">{}</div>')
        return (
            pattern.format(language.direction, language.tag, reference.render_prose(text, briefly))
            if text
            else Markup()
        )

    def change_url(badge: _Badge) -> str:
        changes = subsite.pages[f"{SCHEMA}/{badge.version}/{CHANGES}"]
        return page.root + changes.url + (badge.anchor and f"#{quote(badge.anchor)}")

    def since(badge: _Badge) -> str:
        is_draft = schemas.versions.states[badge.version] == "draft"
        return subsite.say("Draft") if is_draft else schemas.versions.first_on(badge.version)

    outputs = (f"{SCHEMA}/{page.version}/{name}" for name in schemas.output_files)
    files = (*schemas.source_files(page.version), *outputs)
    roots = dict.fromkeys([reference.schema.root_name, *reference.schema.roots.values()])
    values = {
        "page": page,
        "summary": summary,
        "reference": reference,
        "roots": [name for name in roots if name in anchors],
        "files": {dest.split("/", 2)[2]: page.root + quote(dest) for dest in files},
        "described": described,
        "spell": HtmlSpeller(subsite, lambda name: f"#{anchors[name]}" if name in anchors else None),
        "change_url": change_url,
        "since": since,
        "neighbourhood": _neighbourhood,
        "few_links": _FEW_LINKS,
        "box_height": BOX_HEIGHT,
    }
    passages = make_body(render("reference-search.html", subsite, **values), []).passages
    types = [toc_entry(anchors[entry.section.name], entry.section.name) for entry in reference.entries]
    toc = [toc_entry("overview", subsite.say("Overview")), *types]
    return Body(passages, render("reference.html", subsite, **values), toc)


class _SharedReference:
    """The part of one version's reference that is the same in every language."""

    def __init__(self, schemas: Schemas, version: str) -> None:
        self.entries = schemas.entries(version)
        self.schema = read_schema(schemas.by_name[version])
        self.anchors = {name: section.anchor for name, section in schemas.summary(version).sections.items()}
        uses = {entry.section.name: entry.uses for entry in self.entries}
        self.type_map = type_map(uses, self.schema.root_name)
        self.badges = _badges(schemas, version)
        self._prose = Prose(self.schema, lambda name: f"#{self.anchors[name]}")
        # A language repeats each description that it has not translated.
        self.render_prose = cache(self._render_prose)

    def _render_prose(self, description: str, briefly: bool) -> Markup:
        text = with_cjk_emphasis(description)
        safe = self._prose.cell_and_rest(text)[0] if briefly else self._prose.blocks(text)
        return Markup(_PARSER.render(safe).replace(NOTHING, ""))


_last_reference = lru_cache(maxsize=1)(_SharedReference)
"""Caching one is enough, because all the languages of a reference are rendered in a row."""


def _on_one_line(description: str) -> str:
    return " ".join(description.split())


# Badges


def _badges(schemas: Schemas, version: str) -> _Badges:
    """Finds for each location the version that added it, the last that changed it, and its last erratum."""
    history = schemas.history.by_page
    newest_first = [version]
    while previous := history[newest_first[-1]].previous:
        newest_first.append(previous)
    badges: _Badges = {}
    for name in reversed(newest_first[:-1]):
        badges = _carry_forward(schemas, name, badges)
    for anchor, erratum in history[version].errata.items():
        for site in (site for change in erratum.changes for site in change.sites):
            for location in _locations(schemas.summary(version), site):
                badges.setdefault(location, {})["erratum"] = _Badge(version, anchor, erratum.date)
    return badges


def _carry_forward(schemas: Schemas, version: str, old_badges: _Badges) -> _Badges:
    """Returns a version's badges, given those of the version before it."""
    history = schemas.history.by_page[version]
    old, new = schemas.summary(history.previous), schemas.summary(version)
    successors = schemas.successors(history.previous, version)
    survivors = {new_name: old.sections[old_name] for old_name, new_name in successors.items()}

    def is_in_both(name: str, field: str | None) -> bool:
        """Tells whether both versions have a location. A nested object that became a named type is new."""
        before, after = survivors.get(name), new.sections[name]
        if not before or before.is_nested != after.is_nested:
            return False
        return field is None or (field in before.fields and field in after.fields)

    badges = {
        (successors[name], field): by_kind
        for (name, field), by_kind in old_badges.items()
        if name in successors and is_in_both(successors[name], field)
    }
    changes = list(with_anchors(history.changes))
    causes: dict[_Location, str] = {}
    added = set()
    # The most severe change comes first, and is the one that a badge links to.
    for anchor, change in changes:
        for site in change.sites:
            for name, field in _locations(new, site):
                # A way may lead into another named type, whose own changes say what became of its old rows.
                if name != site.type and not new.sections[name].is_nested and is_in_both(name, field):
                    continue
                if change.level != "patch" or change.rule in _ADDS_TYPES:
                    causes.setdefault((name, field), anchor)
                if site.effect == "added" and _ends_at(site, field):
                    added.add((name, field))
    for location, anchor in causes.items():
        if is_in_both(*location):
            badges.setdefault(location, {})["changed"] = _Badge(version, anchor)
    new_types = [(name, None) for name in new.types() if not is_in_both(name, None)]
    for location in [] if old.error else [*new_types, *_new_fields(old, new, successors, added)]:
        anchor = causes.get(location) or _inherited_cause(changes, *location)
        badges[location] = {"new": _Badge(version, anchor)}
    return badges


def _locations(summary: Summary, site: ChangeSite) -> Iterator[_Location]:
    """Yields the headings of the sections that an edit is in, its row, and the rows that hold it inline."""
    sections, is_removal = summary.sections, site.effect == "removed"
    if site.type not in sections:
        return
    yield site.type, None
    way = way_of(site)
    # A row with the name of a removed field belongs to another branch.
    rows = summary.rows_along(site.type, way[:-1] if is_removal else way)
    yield from ((name, None) for name, _ in rows[:1] if sections[name].is_nested)
    for row, (inner, _) in pairwise(rows):
        if sections[inner].is_nested:
            yield from (row, (inner, None))
    for name, field in rows[-1:]:
        if not is_removal or all(sections[child].is_nested for child in sections[name].fields[field]):
            yield name, field


def _ends_at(site: ChangeSite, field: str | None) -> bool:
    """Tells whether the last property on an edit's path is this field."""
    return field is not None and field == (site.path or (site.property,))[-1]


def _new_fields(
    old: Summary,
    new: Summary,
    successors: dict[str, str],
    added: set[_Location],
) -> Iterator[_Location]:
    """Yields the new fields of every section but a new named type. `added` has those that the diff added."""
    predecessors = _predecessors(old, new, successors)
    for name, section in new.sections.items():
        old_sections = [old.sections[old_name] for old_name in predecessors.get(name, ())]
        # The members of a union may have had a field that its section did not list.
        listed_all = bool(old_sections) and all(before.is_object for before in old_sections)
        for field in section.fields if old_sections or section.is_nested else ():
            is_certain = listed_all or (name, field) in added
            if is_certain and not any(field in before.fields for before in old_sections):
                yield name, field


def _predecessors(old: Summary, new: Summary, successors: dict[str, str]) -> dict[str, set[str]]:
    """Maps each section to its old name, or else to the old sections that it replaced as a field's type."""
    pairs, survivors = list(successors.items()), set(successors.values())
    predecessors = defaultdict(set, {new_name: {old_name} for old_name, new_name in pairs})
    for old_name, new_name in pairs:
        for field, new_types in new.sections[new_name].fields.items():
            old_types = old.sections[old_name].fields.get(field, ())
            is_replaced = len(new_types) == len(old_types) == 1 and new_types[0] not in survivors
            if is_replaced and old_types[0] not in predecessors[new_types[0]]:
                predecessors[new_types[0]].add(old_types[0])
                pairs.append((old_types[0], new_types[0]))
    return predecessors


def _inherited_cause(changes: list[tuple[str, Change]], name: str, field: str | None) -> str:
    """Returns the anchor of the change that added the field to a type which this one builds on, if any."""
    for anchor, change in changes:
        if name in change.affects and any(_ends_at(site, field) for site in change.sites):
            return anchor
    return ""


# Diagrams


@dataclass(frozen=True)
class Box:
    name: str
    x: int
    y: int
    width: int


@dataclass(frozen=True)
class Line:
    start: Box
    end: Box
    on_demand: bool = False
    """Whether it is outside the trees, and so may be hidden until the reader points at one of its boxes."""

    @property
    def path(self) -> str:
        """The line as the data of an SVG path."""
        left, right = self.start.x + self.start.width, self.end.x
        top, bottom = self.start.y + BOX_HEIGHT // 2, self.end.y + BOX_HEIGHT // 2
        if self.on_demand:
            return f"M{left} {top}C{left + 60} {top} {right - 60} {bottom} {right} {bottom}"
        stem = right - _INDENT // 2
        start = f"M{left} {top}H{stem}" if right > left else f"M{stem} {self.start.y + BOX_HEIGHT}"
        return f"{start}V{bottom}H{right}"


@dataclass(frozen=True)
class Diagram:
    boxes: Sequence[Box]
    lines: Sequence[Line]

    @property
    def width(self) -> int:
        return max(box.x + box.width for box in self.boxes) + _MARGIN

    @property
    def height(self) -> int:
        return max(box.y for box in self.boxes) + BOX_HEIGHT + _MARGIN


def type_map(uses: Mapping[str, Sequence[str]], root_name: str | None) -> Diagram:
    """Lays out every type, given the names of the types that each one uses. The schema's root comes first."""
    used = {name for names in uses.values() for name in names}
    roots = [name for name in uses if name not in used or name == root_name]
    children = _spanning_trees(uses, roots)
    trees = [list(_depth_first(children, root)) for root in children[None]]
    boxes: dict[str, Box] = {}
    top = _MARGIN
    for names in sorted(trees, key=lambda names: (names[0] != root_name, -len(names))):
        narrowest: dict[str, int] = {}
        for name in reversed(names):
            narrowest[name] = max([_width(name), *(_INDENT + narrowest[child] for child in children[name])])
        lefts = {names[0]: _MARGIN}
        for name in names:
            box = boxes[name] = Box(name, lefts[name], top, _width(name))
            beside = box.x + box.width + _GAP
            fits = children[name] and beside + max(narrowest[child] for child in children[name]) <= _MAP_WIDTH
            lefts |= dict.fromkeys(children[name], beside if fits else box.x + _INDENT)
            top += 0 if fits else _ROW_HEIGHT
        top += _ROW_HEIGHT // 2 if len(names) > 1 else 0
    others = [(name, target) for name in uses for target in uses[name] if target not in children[name]]
    lines = [Line(boxes[name], boxes[child]) for name in uses for child in children[name]]
    lines += [Line(boxes[name], boxes[target], on_demand=True) for name, target in others]
    return Diagram(list(boxes.values()), lines)


def _neighbourhood(name: str, used_by: Sequence[str], uses: Sequence[str]) -> Diagram:
    """Lays out a type between the types that use it, on the left, and those that it uses, on the right."""
    rows = max(len(used_by), len(uses))

    def column(names: Sequence[str], left: int) -> list[Box]:
        top = _MARGIN + (rows - len(names)) * _ROW_HEIGHT // 2
        return [Box(label, left, top + row * _ROW_HEIGHT, _width(label)) for row, label in enumerate(names)]

    users = column(used_by, _MARGIN)
    (middle,) = column([name], max((box.x + box.width + _GAP for box in users), default=_MARGIN))
    parts = column(uses, middle.x + middle.width + _GAP)
    lines = [*(Line(user, middle) for user in users), *(Line(middle, part) for part in parts)]
    return Diagram([*users, middle, *parts], lines)


def _spanning_trees(uses: Mapping[str, Sequence[str]], roots: list[str]) -> dict[str | None, list[str]]:
    """Gives each type its children, breadth first so that trees are shallow. The roots are under None.

    A cycle that none of `roots` reaches makes one of its types a further root.
    """
    children: dict[str | None, list[str]] = {None: []}
    for candidates in (roots, *([name] for name in uses)):
        queue = [name for name in candidates if name not in children]
        children[None] += queue
        children |= {name: [] for name in queue}
        for name in queue:
            children[name] = [target for target in uses[name] if target not in children]
            children |= {child: [] for child in children[name]}
            queue += children[name]
    return children


def _depth_first(children: Mapping[str | None, Sequence[str]], root: str) -> Iterator[str]:
    pending = [root]
    while pending:
        name = pending.pop()
        yield name
        pending += reversed(children[name])


def _width(name: str) -> int:
    columns = sum(2 if east_asian_width(letter) in "WF" else 1 for letter in name)
    return round(columns * _CHARACTER_WIDTH) + _PADDING
