"""Lays out how the types of a schema relate.

A graph of 150 types drawn whole is a tangle. So the map shows each type once, in a tree under the nearest
type that uses it, and its other links appear on demand. Each type also has a picture of its neighbours.

The reference of one version of the schema, in the reader's language.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from unicodedata import east_asian_width
from urllib.parse import quote

from markdown_it import MarkdownIt
from markupsafe import Markup

from specmill.core.markdown import NOTHING, with_cjk_emphasis
from specmill.docs.links import CHANGES, SCHEMA
from specmill.generate.prose import Prose
from specmill.schema.load import read_schema
from specmill.site.pages.changes_page import Badge, badges_of
from specmill.site.pages.templating import Body, HtmlSpeller, code_block, make_body, render, toc_entry
from specmill.site.plan.planning import Site, SitePage
from specmill.site.plan.schemas import Schemas

ROW = 28
BOX = 22
FEW_LINKS = 12
"""Up to this many links outside the trees are always drawn."""

_CHARACTER = 7.3
_PADDING = 16
_GAP = 36
_MARGIN = 8
_INDENT = 26
_WIDTH = 700
"""Where a branch would grow wider than this, it goes below its type and not beside it."""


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

    @property
    def path(self) -> str:
        left, right = self.start.x + self.start.width, self.end.x
        top, bottom = self.start.y + BOX // 2, self.end.y + BOX // 2
        if self.on_demand:
            return f"M{left} {top}C{left + 60} {top} {right - 60} {bottom} {right} {bottom}"
        stem = right - _INDENT // 2
        start = f"M{left} {top}H{stem}" if right > left else f"M{stem} {self.start.y + BOX}"
        return f"{start}V{bottom}H{right}"


@dataclass(frozen=True)
class Picture:
    boxes: Sequence[Box]
    lines: Sequence[Line]

    @property
    def width(self) -> int:
        return max(box.x + box.width for box in self.boxes) + _MARGIN

    @property
    def height(self) -> int:
        return max(box.y for box in self.boxes) + BOX + _MARGIN


def type_map(uses: Mapping[str, Sequence[str]], root_name: str | None) -> Picture:
    """Every type, from the names of those that each one uses. The schema's root comes first."""
    used = {name for names in uses.values() for name in names}
    roots = [name for name in uses if name not in used or name == root_name]
    children = _forest(uses, roots)
    roots.sort(key=lambda name: (name != root_name, -len(list(_descend(children, name)))))
    boxes: dict[str, Box] = {}
    top = _MARGIN
    for root in roots:
        members = list(_descend(children, root))
        narrowest: dict[str, int] = {}
        for name in reversed(members):
            narrowest[name] = max([_width(name), *(_INDENT + narrowest[child] for child in children[name])])
        lefts = {root: _MARGIN}
        for name in members:
            box = boxes[name] = Box(name, lefts[name], top, _width(name))
            beside = box.x + box.width + _GAP
            fits = children[name] and beside + max(map(narrowest.__getitem__, children[name])) <= _WIDTH
            lefts |= dict.fromkeys(children[name], beside if fits else box.x + _INDENT)
            top += 0 if fits else ROW
        top += ROW // 2 if children[root] else 0
    others = [(name, target) for name in uses for target in uses[name] if target not in children[name]]
    lines = [Line(boxes[name], boxes[child]) for name in uses for child in children[name]]
    lines += [Line(boxes[name], boxes[target], on_demand=True) for name, target in others]
    return Picture(list(boxes.values()), lines)


def neighbourhood(name: str, used_by: Sequence[str], uses: Sequence[str]) -> Picture:
    """The users on the left, the type, and what it uses on the right."""
    rows = max(len(used_by), len(uses))

    def column(names: Sequence[str], left: int) -> list[Box]:
        top = _MARGIN + (rows - len(names)) * ROW // 2
        return [Box(each, left, top + row * ROW, _width(each)) for row, each in enumerate(names)]

    users = column(used_by, _MARGIN)
    (middle,) = column([name], max((box.x + box.width + _GAP for box in users), default=_MARGIN))
    parts = column(uses, middle.x + middle.width + _GAP)
    lines = [*(Line(user, middle) for user in users), *(Line(middle, part) for part in parts)]
    return Picture([*users, middle, *parts], lines)


def _forest(uses: Mapping[str, Sequence[str]], roots: list[str]) -> dict[str, list[str]]:
    """Breadth first, so that trees are shallow. A cycle that no root reaches adds a root to `roots`."""
    children: dict[str, list[str]] = {root: [] for root in roots}
    pending = deque(roots)
    for spare in (None, *uses):
        if spare and spare not in children:
            children[spare] = []
            roots.append(spare)
            pending.append(spare)
        while pending:
            name = pending.popleft()
            children[name] = [target for target in uses[name] if target not in children]
            children |= {child: [] for child in children[name]}
            pending.extend(children[name])
    return children


def _descend(children: Mapping[str, Sequence[str]], root: str) -> Iterator[str]:
    pending = [root]
    while pending:
        name = pending.pop()
        yield name
        pending += reversed(children[name])


def _width(name: str) -> int:
    return round(sum(2 if east_asian_width(letter) in "WF" else 1 for letter in name) * _CHARACTER) + _PADDING


def reference_body(site: Site, page: SitePage, version: str) -> Body:
    edition, schemas = page.edition, site.schemas
    if schemas.facts(version).fault:
        return make_body(render("unreadable.html", edition, page=page), [])
    shown = _shown(schemas, version)
    reference, schema, anchors, as_html = shown.content, shown.schema, shown.anchors, shown.as_html
    translated = {_tidy(english): text for english, text in edition.descriptions.items()}

    @cache
    def described(english: str, *, briefly: bool = False) -> Markup:
        """In the reader's language if it was translated. `briefly` keeps the first paragraph."""
        text = translated.get(_tidy(english), english)
        language = site.base.language if text is english else edition.language
        pattern = Markup('<div class="sm-prose" dir="{}" lang="{}">{}</div>')
        return pattern.format(language.direction, language.tag, as_html(text, briefly)) if text else Markup()

    def change_url(badge: Badge) -> str:
        changes = edition.pages[f"{SCHEMA}/{badge.version}/{CHANGES}"]
        return page.root + changes.url + (badge.anchor and f"#{quote(badge.anchor)}")

    def since(badge: Badge) -> str:
        is_draft = schemas.versions.states[badge.version] == "draft"
        return edition.say("Draft") if is_draft else schemas.versions.first_name(badge.version)

    shared = {
        "page": page,
        "reference": reference,
        "anchors": anchors,
        "described": described,
        "spell": HtmlSpeller(edition, lambda name: f"#{anchors[name]}" if name in anchors else None),
    }
    sources, outputs = schemas.main_files(version)
    content = render(
        "reference.html",
        edition,
        **shared,
        roots=[name for name in dict.fromkeys([schema.root_name, *schema.roots.values()]) if name in anchors],
        files={address.split("/", 2)[2]: page.root + quote(address) for address in (*sources, *outputs)},
        dialect=schema.dialect.name,
        type_map=shown.type_map,
        marks=badges_of(schemas, version),
        change_url=change_url,
        since=since,
        code_block=code_block,
        few_links=FEW_LINKS,
        box_height=BOX,
        neighbourhood=neighbourhood,
    )
    searched = render("reference-search.html", edition, **shared, sections=reference.sections().values())
    types = [toc_entry(anchors[entry.section.name], entry.section.name) for entry in reference.entries]
    toc = [toc_entry("overview", edition.say("Overview")), *types]
    return Body(make_body(searched, []).passages, content, toc)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.add_render_rule(
        "fence",
        lambda _, tokens, at, *__: str(code_block(tokens[at].content.replace(NOTHING, ""), tokens[at].info)),
    )
    return parser


class _ShownReference:
    """What every language's page of one version has in common."""

    def __init__(self, schemas: Schemas, version: str) -> None:
        self.content = schemas.content(version)
        self.schema = read_schema(schemas.by_name[version])
        self.anchors = {name: section.anchor for name, section in schemas.facts(version).sections.items()}
        uses = {entry.section.name: entry.uses for entry in self.content.entries}
        self.type_map = type_map(uses, self.schema.root_name)
        self._prose = Prose(self.schema, lambda name: f"#{self.anchors[name]}")
        # A language repeats each description that it has not translated.
        self.as_html = cache(self._as_html)

    def _as_html(self, description: str, briefly: bool) -> Markup:
        text = with_cjk_emphasis(description)
        safe = self._prose.cell_and_rest(text)[0] if briefly else self._prose.blocks(text)
        return Markup(_parser().render(safe).replace(NOTHING, ""))


_shown = lru_cache(maxsize=1)(_ShownReference)


def _tidy(description: str) -> str:
    return " ".join(description.split())
