"""The changes of one version as a guide to upgrading: who must act, on what, and how."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from markupsafe import Markup

from specmill.core.phrases import Code, Join, Phrase, Span, plain, say, series
from specmill.diff.advice import Heading, heading_of, headings_of, remedies, who_must_act, whom_it_breaks
from specmill.diff.render import document_text
from specmill.diff.report import Change, ChangeSite, Declaration, WireName
from specmill.diff.rules import UNPLACED_RULES
from specmill.diff.sentences import Remark, Words, all_of, code, place_in_words, shortened
from specmill.docs.addresses import SCHEMA
from specmill.site.pages.badges import way_of
from specmill.site.pages.body import Body, make_body
from specmill.site.pages.markup import HtmlSpeller, code_block, toc_entry
from specmill.site.pages.templating import render
from specmill.site.plan.edition import SitePage
from specmill.site.plan.identity import heirs
from specmill.site.plan.planning import Site
from specmill.site.plan.step import erratum_anchor, with_anchors
from specmill.site.plan.versions import revised_pages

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
