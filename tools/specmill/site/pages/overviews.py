"""The generated pages that list others: a folder's index, the versions, and the translation dashboard."""

from collections import Counter
from dataclasses import dataclass, replace

from babel.numbers import format_decimal, format_percent

from specmill.site.pages.body import Body, make_body
from specmill.site.pages.frame import work_url
from specmill.site.pages.templating import render
from specmill.site.plan.edition import CHANGES, SCHEMA, SitePage
from specmill.site.plan.navigation import Item
from specmill.site.plan.planning import Site
from specmill.site.plan.versions import version_label, versions_in_order
from specmill.translations.status.states import Row, summarize

STATES = ("current", "unverified", "outdated", "missing", "orphan")


def _state_names(say):
    return dict(
        zip(
            STATES,
            (
                say("Up to date"),
                say("Unverified"),
                say("Out of date"),
                say("Missing"),
                say("Without a source"),
            ),
            strict=True,
        )
    )


@dataclass(frozen=True)
class Cell:
    state: str
    path: str
    url: str
    """To the file on the web, or else relative to the site's root."""


@dataclass(frozen=True)
class Line:
    name: str
    url: str | None
    cells: tuple[Cell | None, ...]


@dataclass(frozen=True)
class Bar:
    tag: str
    name: str
    home: str
    percent: float
    words_left: int
    counts: tuple[tuple[str, int], ...]
    shares: tuple[tuple[str, float], ...]
    """The percentage of the source's words in each state."""


@dataclass(frozen=True)
class Progress:
    bars: tuple[Bar, ...]
    lines: tuple[Line, ...]


def listing_body(site: Site, page: SitePage, tree: Item) -> Body:
    own = next((item for item in tree.walk() if item.page is page), Item(page.title))
    homes = tuple(Item(each.language.name, each.pages[""]) for each in site.editions.values())
    items = [
        replace(item, children=homes) if item.page and item.page.kind == "dashboard" else item
        for item in own.children
    ]
    title = page.title if page.address else site.name
    content = render("listing.html", page.edition, title=title, items=items, root=page.root)
    return make_body(content, [])


def versions_body(site: Site, page: SitePage) -> Body:
    edition = page.edition
    rows = [
        {
            "version": version,
            "label": version_label(edition, SCHEMA, version),
            "step": site.schemas.step(version),
            "reference": edition.pages[f"{SCHEMA}/{version}"],
            "changes": edition.pages.get(f"{SCHEMA}/{version}/{CHANGES}"),
        }
        for version in versions_in_order(edition, SCHEMA)
    ]
    return make_body(render("versions.html", edition, page=page, rows=rows), [])


def progress_of(site: Site) -> Progress:
    """The same in every language's dashboard."""
    others = site.tree.languages.others
    summaries = summarize(site.rows)
    grid: dict[str, dict[str, Row]] = {}
    for row in site.rows:
        if document := row.source or row.page:
            grid.setdefault(document.name, {})[row.language] = row

    def cell(name: str, row: Row) -> Cell | None:
        if not (shown := site.editions[row.language].documents.get(name)):
            return None
        path, url = work_url(site, row.language, name, row.page)
        return Cell("missing" if row.copy else row.state, path, url or shown.url)

    lines = []
    for name, rows in grid.items():
        cells = tuple(cell(name, rows[other.tag]) if other.tag in rows else None for other in others)
        if any(cells):
            source = site.base.documents.get(name)
            lines.append(Line(name, source.url if source else None, cells))
    bars = []
    for column, language in enumerate(others):
        states = [own.state for line in lines if (own := line.cells[column])]
        counts = tuple((state, states.count(state)) for state in STATES if state in states)
        summary = summaries.get(language.tag)
        percent, left = (summary.percent, summary.words_left) if summary else (100.0, 0)
        shares = _shares([row for row in site.rows if row.language == language.tag])
        home = site.editions[language.tag].pages[""].url
        bars.append(Bar(language.tag, language.name, home, percent, left, counts, shares))
    return Progress(tuple(bars), tuple(lines))


def _shares(rows: list[Row]) -> tuple[tuple[str, float], ...]:
    """What an outdated page has right counts as up to date, so that the filled part is the percentage."""
    words: Counter[str] = Counter()
    for row in rows:
        words["unverified" if row.state == "unverified" else "current"] += row.words - row.words_left
        words["outdated" if row.state == "outdated" else "missing"] += row.words_left
    return tuple((state, round(100 * words[state] / words.total(), 1)) for state in STATES if words[state])


def dashboard_body(page: SitePage, progress: Progress) -> Body:
    edition = page.edition
    locale = edition.language.locale
    content = render(
        "dashboard.html",
        edition,
        page=page,
        progress=progress,
        states=_state_names(edition.say),
        number=lambda value: format_decimal(value, locale=locale),
        percent=lambda value: format_percent(int(value) / 100, locale=locale),
    )
    return make_body(content, [], searchable=False)
