"""Renders the changes of one version as a guide to upgrading: who must act, on what, and how."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from urllib.parse import quote

from markupsafe import Markup

from specmill.core.phrases import Code, Join, Phrase, Span, Text, plain, say, series
from specmill.diff.render import (
    Heading,
    document_text,
    heading_of,
    headings_of,
    remedies,
    who_must_act,
)
from specmill.diff.report import Change, ChangeSite, Declaration, WireName
from specmill.diff.rules import UNPLACED_RULES
from specmill.diff.sentences import Remark, Words, all_of, code, place_in_words, shortened
from specmill.docs.links import SCHEMA
from specmill.site.pages.templating import Body, HtmlSpeller, make_body, render, toc_entry
from specmill.site.plan.planning import Site, SitePage

_NAMES_IN_A_TITLE = 2


def changes_body(site: Site, page: SitePage) -> Body:
    """Renders a version's changes, grouped by whom they break, and its errata."""
    subsite, history = page.subsite, site.schemas.history.by_page[page.version]
    links = _ReferenceLinks(site, page, history.previous)
    entries = [_GuideEntry(links, anchor, change) for anchor, change in with_anchors(history.changes)]
    groups = []
    for heading in Heading:
        # A change is listed under everyone whom it breaks, and described only once.
        if listed := [entry for entry in entries if heading in headings_of(entry.change)]:
            described = [entry for entry in listed if heading_of(entry.change) is heading]
            groups.append((heading.name.lower(), subsite.say(heading), listed, described))
    errata_entries = {
        name: [
            _GuideEntry(links, f"{name}-{anchor}", change, is_erratum=True)
            for anchor, change in with_anchors(erratum.changes)
        ]
        for name, erratum in history.errata.items()
    }
    compared = (history.previous, page.version) if history.previous else ()
    unresolved = sorted({ref for version in compared for ref in site.schemas.summary(version).unresolved})
    content = render(
        "changes.html",
        subsite,
        page=page,
        history=history,
        previous=history.previous and links.to_version(history.previous),
        unresolved=unresolved and series(map(Code, unresolved), Join.COMMA),
        revised=site.revised_pages(page),
        groups=groups,
        errata_entries=errata_entries,
        gone=_values_by_property(name for change in history.changes for name in change.gone),
        new=_values_by_property(name for change in history.changes for name in change.new),
        spell=links.spell,
        spell_before=links.spell_old,
        who_must_act=who_must_act,
        remedies=remedies,
        document_text=document_text,
    )
    toc = [toc_entry("summary", subsite.say("Summary"))] if groups else []
    toc += [toc_entry("errata", subsite.say("Errata"))] if history.errata else []
    toc += [toc_entry(anchor, title) for anchor, title, *_ in groups]
    return make_body(content, toc)


def with_anchors(changes: Iterable[Change]) -> Iterator[tuple[str, Change]]:
    """Yields each change with its anchor. That names its rule and first place, so it survives other edits."""
    counts: Counter[str] = Counter()
    for change in changes:
        place = [part for site in change.sites[:1] for part in (site.type, *(site.path or [site.property]))]
        anchor = re.sub(r"[^\w.]+", "-", f"{change.rule} {'.'.join(filter(None, place))}").strip("-")
        counts[anchor] += 1
        yield anchor if counts[anchor] == 1 else f"{anchor}--{counts[anchor]}", change


def way_of(site: ChangeSite) -> tuple[Span, ...]:
    """Returns `site.way`. For an older record, it is rebuilt from the label and the property names."""
    if site.way is not None:
        return site.way
    names = site.path or (() if site.property is None else (site.property,))
    # The names alone would skip a map's key or a branch, and could lead to another field.
    rest = (site.label or "").removeprefix(site.type or "")
    way: list[Span] = []
    for name in names:
        between, _, rest = rest.partition(f".{name}")
        way += [Text(between), Code(name)] if between else [Code(name)]
    return (*way, Text(rest)) if rest else tuple(way)


class _ReferenceLinks:
    """Links from a changes page to the references of its old and its new version."""

    def __init__(self, site: Site, page: SitePage, previous: str) -> None:
        self._schemas, self._page = site.schemas, page
        self._old_url = partial(self._url, previous or page.version)
        self._new_url = partial(self._url, page.version)
        successors = site.schemas.successors(previous, page.version) if previous else {}
        self._old_names: dict[str | None, str] = {new: old for old, new in successors.items()}
        self.spell = HtmlSpeller(page.subsite, lambda name: self._new_url(name) or self._old_url(name))
        """Links each type to its definition. A type that is gone links to its last one."""
        self.spell_old = HtmlSpeller(page.subsite, self._old_url)
        self.spell_unlinked = HtmlSpeller(page.subsite)

    def to_version(self, version: str) -> Markup:
        """Links a version's name to its reference."""
        name = self._page.subsite.version_name(SCHEMA, version)
        return Markup('<a href="{}">{}</a>').format(self._page_url(version), name)

    def to_place(self, site: ChangeSite) -> Markup:
        """Links a changed place to where it is now, or else where it was, or else to its nearest parent."""
        way = way_of(site)
        new = partial(self._new_url, site.type)
        old = partial(self._old_url, self._old_names.get(site.type, site.type))
        sides = [new] if site.effect == "added" else [new, old]
        # What was removed from one branch may have a namesake in another, so only the old version has it.
        urls = [old(way)] if site.effect == "removed" else []
        longest = len(way) - (site.effect == "removed" and bool(way))
        urls += (url_in(way[:end]) for end in range(longest, -1, -1) for url_in in sides)
        url = next(filter(None, urls), None)
        words = self.spell_unlinked(place_in_words(site.type or "", way))
        return Markup('<a class="sm-place" href="{}">{}</a>').format(url, words) if url else words

    def _page_url(self, version: str) -> str:
        return self._page.root + self._page.subsite.pages[f"{SCHEMA}/{version}"].url

    def _url(self, version: str, name: str | None, way: Sequence[Span] = ()) -> str | None:
        """Returns the URL of a type, or of the last field on a way down from it, if the version has that."""
        summary = self._schemas.summary(version)
        if name not in summary.sections:
            return None
        rows = summary.rows_along(name, way)
        if len(rows) < sum(isinstance(part, Code) for part in way):
            return None
        return f"{self._page_url(version)}#{quote('.'.join(rows[-1]) if rows else name)}"


class _GuideEntry:
    """One change, worded for the page. An erratum's shows no "before", since that schema is gone."""

    def __init__(
        self,
        links: _ReferenceLinks,
        anchor: str,
        change: Change,
        is_erratum: bool = False,
    ) -> None:
        self.anchor, self.change = anchor, change
        sites = [site for site in change.sites if site.type]
        self.title, self.sentence = _title_and_sentence(change, sites, links.spell_unlinked)
        self.comparisons: dict[tuple[Declaration, Declaration], list[Markup]] = defaultdict(list)
        """For each "before" and "after", the places that changed in that way."""
        self.other_places = []
        # Several edits, such as those to the branches of one union, may share a place.
        edits = dict.fromkeys((links.to_place(site), site.before, site.after, site.detail) for site in sites)
        for place, before, after, detail in edits:
            if before and after and not is_erratum:
                self.comparisons[before, after].append(place)
            elif detail:
                self.other_places.append(Markup("<div>{} {}</div>").format(place, links.spell(detail)))
            else:
                self.other_places.append(place)
        edited = {site.type for site in sites}
        self.also_affects = [links.spell.link(name) for name in change.affects if name not in edited]
        remarks = {remark.template for remark in change.remarks if isinstance(remark, Phrase)}
        self.waiver = None if Remark.UNSTABLE in remarks else change.accepted
        """The maintainers' reason for accepting the break. That a type is unstable is shown as a remark."""


def _title_and_sentence(
    change: Change,
    sites: list[ChangeSite],
    spell: HtmlSpeller,
) -> tuple[Markup, Span | None]:
    """Returns a change's title, and its whole sentence if the title has cut a list in it short."""
    if not change.sentence:
        return Markup('<span lang="en" dir="ltr">{}</span>').format(change.message), None
    title = change.sentence
    if change.rule in UNPLACED_RULES:
        # Its sentence lists types, which the entry shows as its places anyway.
        return spell(shortened(title, _NAMES_IN_A_TITLE)), None
    if sites:
        title = say(Words.PLACED, title, all_of(map(_owner_in_words, sites)))
    is_cut = shortened(change.sentence, _NAMES_IN_A_TITLE) != change.sentence
    return spell(shortened(title, _NAMES_IN_A_TITLE)), change.sentence if is_cut else None


def _owner_in_words(site: ChangeSite) -> Span:
    """Names a changed place as its English label does, which omits a property that the sentence names."""
    if site.way is None:
        return Code(site.label or ".".join(filter(None, (site.type, site.property))))
    whole = place_in_words(site.type or "", site.way)
    return whole if plain(whole) == site.label else place_in_words(site.type or "", site.way[:-1])


def _values_by_property(names: Iterable[WireName]) -> dict[str, Span]:
    values = defaultdict(list)
    for name in names:
        values[name.property].append(code(name.value))
    return {key: series(sorted(spans, key=plain), Join.COMMA) for key, spans in values.items()}
