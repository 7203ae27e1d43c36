"""The changes of one version as a guide to upgrading: who must act, on what, and how."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from urllib.parse import quote

from markupsafe import Markup

from specmill.core.phrases import Code, Join, Link, Phrase, Span, Text, leaves, say, series
from specmill.diff.advice import Heading, heading_of, remedies, who_must_act
from specmill.diff.render import document_text
from specmill.diff.report import Change, ChangeSite, WireName
from specmill.diff.sentences import Remark, Words, all_of, code, shortened
from specmill.docs.addresses import SCHEMA
from specmill.generate.reference.sections import TypeSection
from specmill.site.pages.badges import path_of
from specmill.site.pages.body import Body, make_body
from specmill.site.pages.markup import HtmlSpeller, code_block, code_link, toc_entry
from specmill.site.pages.templating import render
from specmill.site.plan.edition import SitePage
from specmill.site.plan.planning import Site
from specmill.site.plan.schemas import Schemas
from specmill.site.plan.step import erratum_anchor, with_anchors
from specmill.site.plan.versions import revised_pages

_NAMES_IN_A_TITLE = 2


@dataclass(frozen=True)
class ShownDefinition:
    """A field or a type in one version, as a reference words it."""

    type: Span
    required: bool | None
    """None for a type."""
    deprecated: bool
    limits: tuple[Span, ...]


@dataclass(frozen=True)
class GuideEntry:
    """One change, worded for the page."""

    anchor: str
    change: Change
    title: Markup
    sentence: Markup
    """The title with no list cut short, or nothing if that is the title."""
    comparisons: dict[tuple[ShownDefinition | None, ShownDefinition | None], list[Markup]]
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
        self._schemas, self._version = site.schemas, version
        self._facts = site.schemas.facts(version)
        self._url = page.root + page.edition.pages[f"{SCHEMA}/{version}"].url
        self.spell = HtmlSpeller(page.edition, self.url_of)

    def url_of(self, name: str | None, path: tuple[str, ...] = ()) -> str | None:
        """The address of a type, or of the field at the end of a path, if this version has it."""
        if name not in self._facts.sections:
            return None
        rows = self._facts.rows_along(name, path)
        if len(rows) < len(path):
            return None
        return f"{self._url}#{quote('.'.join(rows[-1]) if rows else name)}"

    def definition(self, site: ChangeSite) -> ShownDefinition | None:
        path = path_of(site)
        if not (site.type and self.url_of(site.type, path)):
            return None
        if not path:
            section = self._sections[site.type]
            return ShownDefinition(
                section.type or Code("object"), None, section.deprecated, section.conditions
            )
        holder, name = self._facts.rows_along(site.type, path)[-1]
        row = next(row for row in self._sections[holder].fields if row.name == name)
        return ShownDefinition(row.type, row.required, row.deprecated, row.constraints)

    @cached_property
    def _sections(self) -> dict[str, TypeSection]:
        return _sections(self._schemas, self._version)


class _Guide:
    def __init__(self, site: Site, page: SitePage, version: str) -> None:
        previous = site.schemas.steps.to(version).previous
        self.new = _Side(site, page, version)
        self.old = _Side(site, page, previous) if previous else self.new
        self._unlinked = HtmlSpeller(page.edition)
        # A type that is gone links to its last definition.
        self.spell = HtmlSpeller(page.edition, lambda name: self.new.url_of(name) or self.old.url_of(name))

    def entries(self, changes: Iterable[Change], prefix: str = "") -> list[GuideEntry]:
        """With a prefix they are an erratum's, whose earlier schema is gone, so nothing is compared."""
        return [self._entry(anchor, change, not prefix) for anchor, change in with_anchors(changes, prefix)]

    def wire_names(self, names: Iterable[WireName]) -> dict[str, Markup]:
        """For each property, the list of its values."""
        values = defaultdict(list)
        for name in names:
            values[name.property].append(code(name.value))
        return {key: self.spell(series(own, Join.COMMA)) for key, own in values.items()}

    def _entry(self, anchor: str, change: Change, compared: bool) -> GuideEntry:
        comparisons = defaultdict(list)
        other_places = []
        sites = {".".join([site.type, *path_of(site)]): site for site in change.sites if site.type}
        for label, site in sites.items():
            place = code_link(label, self._nearest_url(site))
            before, after = self.old.definition(site), self.new.definition(site)
            if compared and before != after and (path_of(site) or (before and after)):
                comparisons[before, after].append(place)
            elif site.detail:
                other_places.append(Markup("<div>{} {}</div>").format(place, self.spell(site.detail)))
            else:
                other_places.append(place)
        edited = {site.type for site in change.sites}
        also_affects = [self.spell.link(name) for name in change.affects if name not in edited]
        title, sentence = self._wording(change, sites)
        return GuideEntry(anchor, change, title, sentence, comparisons, other_places, also_affects)

    def _wording(self, change: Change, sites: dict[str, ChangeSite]) -> tuple[Markup, Markup]:
        """The title, and the whole sentence where that says more."""
        if not change.sentence:
            return Markup('<span lang="en" dir="ltr">{}</span>').format(change.message), Markup()
        title = self._unlinked(shortened(_placed(change.sentence, sites.values()), _NAMES_IN_A_TITLE))
        is_cut = shortened(change.sentence, _NAMES_IN_A_TITLE) != change.sentence
        # A list of types is shown once, as the places.
        says_more = is_cut and not set(_names_in(change.sentence)) <= sites.keys()
        return title, self.spell(change.sentence) if says_more else Markup()

    def _nearest_url(self, site: ChangeSite) -> str | None:
        """Where the place is now, or else where it last was, or else the nearest thing that holds it."""
        path = path_of(site)
        paths = (path[:length] for length in range(len(path), -1, -1))
        urls = (side.url_of(site.type, each) for each in paths for side in (self.new, self.old))
        return next(filter(None, urls), None)


def changes_body(site: Site, page: SitePage, version: str) -> Body:
    edition = page.edition
    step = site.schemas.steps.to(version)
    guide = _Guide(site, page, version)
    entries = guide.entries(step.changes)
    sections = {
        heading: [each for each in entries if heading_of(each.change) is heading] for heading in Heading
    }
    groups = [(heading.name.lower(), edition.say(heading), own) for heading, own in sections.items() if own]
    errata = [
        (erratum_anchor(number), erratum, guide.entries(erratum.changes, f"{erratum_anchor(number)}-"))
        for number, erratum in enumerate(step.errata, 1)
    ]
    content = render(
        "changes.html",
        edition,
        page=page,
        step=step,
        previous=step.previous and _reference_link(page, step.previous),
        revised=revised_pages(site, page),
        groups=groups,
        errata=errata,
        gone=guide.wire_names(name for change in step.changes for name in change.gone),
        new=guide.wire_names(name for change in step.changes for name in change.new),
        spell=guide.spell,
        spell_before=guide.old.spell,
        who_must_act=who_must_act,
        remedies=remedies,
        document_text=document_text,
        code_block=code_block,
    )
    toc = [toc_entry("summary", edition.say("Summary"))] if groups else []
    toc += [toc_entry("errata", edition.say("Errata"))] if errata else []
    toc += [toc_entry(anchor, title) for anchor, title, _ in groups]
    return make_body(content, toc)


def _reference_link(page: SitePage, version: str) -> Markup:
    url = page.root + page.edition.pages[f"{SCHEMA}/{version}"].url
    return Markup('<a href="{}">{}</a>').format(url, page.edition.version_name(SCHEMA, version))


@lru_cache(maxsize=2)
def _sections(schemas: Schemas, version: str) -> dict[str, TypeSection]:
    """Kept for the next language."""
    return schemas.content(version).sections()


def _placed(sentence: Span, sites: Iterable[ChangeSite]) -> Span:
    """The sentence with as much of each place as it does not name itself."""
    named = set(_names_in(sentence))
    places = []
    for site in sites:
        steps = [site.type or "", *path_of(site)]
        unsaid = steps[:-1] if steps[-1] in named else steps
        places += [Code(".".join(unsaid))] if unsaid else []
    return say(Words.PLACED, sentence, all_of(places)) if places else sentence


def _names_in(span: Span) -> Iterator[str]:
    for leaf in leaves(span):
        if not isinstance(leaf, Text):
            yield leaf.name if isinstance(leaf, Link) else leaf.text.strip('"')
