"""What a reader is told about a page's version and its translation.

The search index of one language. `theme/assets/specmill/search.js` reads it.

What surrounds a page's content: its notices, its two switchers and its edit link.
"""

import html
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

import msgspec
from markupsafe import Markup, escape

from specmill.docs.active_content import LOADING_DIAGRAM
from specmill.docs.languages import Language
from specmill.docs.links import CHANGES, SCHEMA, is_external
from specmill.docs.record import TOP
from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.version import without_v
from specmill.site.pages.templating import Passage, render
from specmill.site.plan.planning import Edition, Site, SitePage, counterpart
from specmill.site.plan.schemas import identities
from specmill.site.plan.versions import erratum_anchor
from specmill.site.words import language_name
from specmill.translations.states import Row


@dataclass(frozen=True)
class Choice:
    label: str
    url: str
    """Relative to the site's root, or absolute."""
    current: bool = False
    twin: bool = False
    """It leads to the same page in another language or version, so the reader's place is kept."""


@dataclass(frozen=True)
class Notice:
    name: str
    text: str
    links: tuple[Choice, ...] = ()
    sections: tuple[Choice, ...] = ()
    """The changed sections. One that cannot be shown has no address."""
    heading: str = ""
    """The anchor of the heading that it stands under. Empty for the top of the page."""


def notices_of(site: Site, page: SitePage) -> tuple[Notice, ...]:
    """Those of its version, then those of its translation."""
    return (*_version_notices(site, page), *_translation_notices(site, page))


def work_url(site: Site, tag: str, source: str, path: str | None) -> tuple[str, str]:
    """The file of a source's translation, and where to edit or create it. Pass `path` if it exists."""
    origin = site.settings.origin
    if path:
        return path, origin.edit_url(path)
    new_path = site.tree.layout.place(site.editions[tag].language.spelling, source)
    return new_path, origin.create_url(new_path)


def base_name(site: Site, edition: Edition, sentence: str) -> str:
    """The base language's name for this sentence, which is in English where the edition lacks it."""
    reader = edition.language if sentence in edition.words else Language("en", "")
    return language_name(site.base.language, reader)


def link_to_original(site: Site, page: SitePage) -> Choice | None:
    """For a translation whose source is published."""
    original = site.base.documents.get(page.name)
    if not original or page.edition is site.base:
        return None
    say = partial(_say_of_base, site, page.edition)
    return Choice(say("Read the original ({0})"), original.url, twin=True)


def _say_of_base(site: Site, edition: Edition, sentence: str) -> str:
    """The sentence, with the base language's name for its placeholder."""
    return edition.say(sentence, base_name(site, edition, sentence))


def _version_notices(site: Site, page: SitePage) -> Iterator[Notice]:
    edition, say = page.edition, page.edition.say
    if not page.version:
        return
    latest = edition.versions[page.section].latest
    links: tuple[Choice, ...] = ()
    if latest:
        label = say("Go to the latest release, {0}", latest)
        links = (Choice(label, counterpart(page, latest).url, twin=page.kind != "changes"),)
    if page.state == "draft":
        yield Notice("draft", say("This is a draft. It may change at any time."), links)
    elif page.state == "prerelease":
        yield Notice("prerelease", say("This is a pre-release."), links)
    elif page.state == "superseded":
        yield Notice("superseded", say("A newer release supersedes version {0}.", page.version), links)
    errata = site.schemas.steps.to(page.version).errata if page.kind == "reference" else ()
    for number, erratum in enumerate(errata, 1):
        url = f"{edition.pages[f'{SCHEMA}/{page.version}/{CHANGES}'].url}#{erratum_anchor(number)}"
        text = say("{0}: {1}", say("Erratum of {0}", erratum.date), erratum.reason)
        yield Notice("erratum", text, (Choice(say("Changes"), url),))


def _translation_notices(site: Site, page: SitePage) -> Iterator[Notice]:
    say, row, document = partial(_say_of_base, site, page.edition), page.row, page.document
    machine = say("This page is machine-translated, and may contain errors.")
    if page.kind == "reference" and page.edition.machine_descriptions:
        yield Notice("machine", machine)
    if not document or page.edition is site.base:
        return
    original = link_to_original(site, page)
    to_original = (original,) if original else ()
    if row and (page.is_fallback or page.is_copy):
        url = work_url(site, page.edition.tag, page.name, site.path_of(row.page) if row.page else None)[1]
        text = say("This page is not translated yet, so the original ({0}) is shown.")
        markdown_url = site.settings.origin.markdown_url(site.path_of(row.source)) if row.source else ""
        links = (
            Choice(say("Translate this page"), url),
            Choice(say("The original’s Markdown"), markdown_url),
        )
        yield Notice("missing", text, tuple(link for link in links if link.url))
    elif page.is_fallback:
        yield Notice("untranslated", say("This page is published in one language only: {0}."))
    if page.is_fallback:
        return
    if row and row.state == "outdated":
        yield from _outdated_notices(page, row, to_original)
    if document.outline.in_progress and not page.is_copy:
        yield Notice("in-progress", say("This translation is in progress."), to_original)
    if document.machine:
        yield Notice("machine", machine, to_original)


def _outdated_notices(page: SitePage, row: Row, to_original: tuple[Choice, ...]) -> Iterator[Notice]:
    """One under each heading that is outdated, and one at the top that lists them."""
    say = page.edition.say
    listed = []
    for slot, index in row.matches:
        if not (slot and slot.changed and row.page):
            continue
        translation = None if index is None else row.page.outline.sections[index]
        anchor = slot.new.anchor if slot.new else ""
        links = tuple(Choice(link.label, f"{link.url}#{quote(anchor)}") for link in to_original if anchor)
        if slot.name == TOP:
            listed.append(Choice(say("The top of the page"), ""))
        elif translation and translation.anchor:
            listed.append(Choice(translation.name, f"{page.url}#{quote(translation.anchor)}"))
            text = (
                say("This section is out of date.")
                if slot.new
                else say("The original no longer has this section.")
            )
            yield Notice("outdated", text, links, heading=translation.anchor)
        else:
            listed.append(Choice(slot.name, links[0].url if links else ""))
    text = say("This translation is out of date. These sections of the original have changed:")
    yield Notice("outdated", text, to_original, tuple(listed))


INDEX = "search/search_index.json"

_LAST_TIER = 10_000
_WHOLE_REFERENCES = 4
"""Of any older reference, only what no newer one has is found. Dozens of tags would swamp the results."""


def search_index(pages: Iterable[tuple[SitePage, list[Passage]]]) -> bytes:
    """For each page an entry with a `tier`, then one for each of its sections."""
    docs: list[dict[str, object]] = []
    known: set[str] = set()
    for page, passages in sorted(pages, key=lambda pair: _tier(pair[0])):
        if not passages:
            continue
        first, *sections = passages
        if page.kind == "reference" and _tier(page) >= _WHOLE_REFERENCES:
            sections = [section for section in sections if section.title not in known]
        if page.kind == "reference":
            known.update(section.title for section in sections)
        docs.append(_page_entry(page, first))
        docs += [
            {"location": f"{page.url}#{section.anchor}", "title": section.title, "text": section.text}
            for section in sections
        ]
    return msgspec.json.encode({"docs": docs})


def _page_entry(page: SitePage, opening: Passage) -> dict[str, object]:
    edition, title = page.edition, opening.title or page.title
    if page.document and page.version and page.state != "latest":
        title += f" · {edition.version_name(page.section, page.version)}"
    entry: dict[str, object] = {
        "location": page.url,
        "title": title,
        "text": opening.text,
        "tier": _tier(page),
    }
    if page.content_language != edition.language:
        entry["language"] = language_name(page.content_language, edition.language)
    return entry


def _tier(page: SitePage) -> int:
    """Every match of a lower tier is listed first. The latest version shares the lowest."""
    if page.kind in ("listing", "versions", "changes"):
        return _LAST_TIER
    return page.edition.versions[page.section].by_interest.index(page.version) if page.version else 0


_LONGEST_MENU = 10
_HARMLESS = str.maketrans('<>"', "‹›”")
"""Material escapes none of its own words."""
_HEADING = re.compile(r"<h([1-6])\b.*?</h\1>", re.S)
_ID = re.compile(r'\bid="([^"]*)"(?! data-source)')
_PERMALINK = 'title="Permanent link"'
_LINK_TO_CODE = re.compile(
    r"""<a(?=\s)(?![^>]*\sdownload\b)(?=[^>]*\shref=["']([^"'?#>]*\.(?:[cm]?ts|tsx|pyi?|mdx))["'?#])""", re.I
)
"""Hosts serve `.ts` as a video, and the others as types that a browser cannot show."""


@dataclass(frozen=True)
class Frame:
    notices: tuple[Notice, ...]
    versions: tuple[Choice, ...]
    related: tuple[Choice, ...]
    edit_url: str
    state: str
    original: Choice | None
    types: dict[str, str]
    """What the scripts must know of a reference to say that it lacks a type or a field, each as JSON."""


def frame_of(site: Site, page: SitePage) -> Frame:
    """A plain value, so that a build can tell when it has changed."""
    edit_url = page.document and site.settings.origin.edit_url(site.path_of(page.document))
    versions, related = tuple(_versions(site, page)), tuple(_related(site, page))
    original = link_to_original(site, page) if page.version and not page.is_fallback else None
    notices, types = notices_of(site, page), _types(site, page)
    return Frame(notices, versions, related, edit_url or "", page.state or "", original, types)


def theme_values(site: Site, page: SitePage, frame: Frame) -> dict[str, object]:
    """What the theme's templates know of a page, as `specmill`."""
    edition = page.edition
    return {
        "language": edition.tag,
        "is_home": not page.address,
        "prefixes": " ".join(each.prefix for each in site.editions.values() if each.prefix),
        "content_language": page.content_language.tag,
        "content_direction": page.content_language.direction,
        "annotated": partial(_annotated, site, page, frame),
        "search_failed": edition.say("The search index could not be loaded. Type again to retry."),
        "search_corrected": edition.say("Results for “{0}”", "{0}"),
        "theme_word": lambda english: edition.words.get(english, "").translate(_HARMLESS),
        "frame": Markup(
            render("frame.html", edition, frame=frame, facts=_facts(site, page, frame), root=page.root)
        ),
        "index": edition.prefix + INDEX,
    }


def _facts(site: Site, page: SitePage, frame: Frame) -> dict[str, str]:
    """The attributes from which the theme's scripts learn of the page."""
    facts = {f"data-{name}": value for name, value in frame.types.items()}
    if len(site.editions) > 1:
        twins = (twin or site.editions[tag].pages[""] for tag, twin in site.twins(page).items())
        facts["data-twins"] = " ".join(page.root + twin.url for twin in twins)
    if not site.is_translated(page):
        return facts
    source = site.tree.sources.get(page.name)
    active = source.outline.active if source else ()
    facts["data-translated"] = ""
    facts["data-images"] = " ".join(each.key for each in active if each.what == LOADING_DIAGRAM)
    if source and frame.original:
        facts["data-original"] = json.dumps([section.anchor for section in source.outline.sections])
    return facts


def _types(site: Site, page: SitePage) -> dict[str, str]:
    if not (page.kind == "reference" and page.version) or site.schemas.facts(page.version).fault:
        return {}
    # The members of a union may have fields that its own section does not list.
    unions = [name for name, each in site.schemas.facts(page.version).sections.items() if not each.is_object]
    return {"identities": json.dumps(identities(site.schemas)[page.version]), "unions": json.dumps(unions)}


def _annotated(site: Site, page: SitePage, frame: Frame, content: str) -> str:
    """The content, which languages may share, with this one's words, its sections' notices and downloads."""
    signs = {notice.heading: notice for notice in frame.notices if notice.heading}

    def signed(heading: re.Match[str]) -> str:
        # On a MkDocs site, the anchor that the checks know may be on an element within the heading.
        notice = next(
            filter(None, (signs.get(html.unescape(each)) for each in _ID.findall(heading[0]))), None
        )
        return heading[0] + (
            render("notice.html", page.edition, notice=notice, root=page.root) if notice else ""
        )

    def downloading(link: re.Match[str]) -> str:
        address = link[1].removeprefix(site.settings.url)
        return link[0] if is_external(address) else f"{link[0]} download"

    if not (site.tree.is_for_mkdocs and page.kind in ("document", "plugin")):
        content = _LINK_TO_CODE.sub(downloading, content)
        content = content.replace(_PERMALINK, f'title="{escape(page.edition.say("Link to this section"))}"')
    return _HEADING.sub(signed, content) if signs else content


def _versions(site: Site, page: SitePage) -> Iterator[Choice]:
    """Of many versions, the menu has the newest, the page's own, and a way to the rest."""
    edition, section = page.edition, page.section
    if not page.version:
        return
    versions = edition.versions[section]
    listed = versions.by_interest
    if len(listed) > _LONGEST_MENU:
        names = list(versions.states)
        overtaken = names[: names.index(versions.latest)] if versions.latest else []
        listed = [name for name in listed if name not in overtaken or versions.states[name] != "prerelease"]
        listed = list(dict.fromkeys([*listed[:_LONGEST_MENU], page.version]))
    for version in listed:
        label = edition.version_label(section, version)
        if version in site.schemas.versions and site.schemas.steps.to(version).number:
            label = f"{site.schemas.steps.to(version).number} · {label}"
        yield Choice(label, counterpart(page, version).url, version == page.version, page.kind != "changes")
    if len(listed) < len(versions.states):
        yield Choice(edition.say("All versions"), edition.pages[section].url)


def _related(site: Site, page: SitePage) -> Iterator[Choice]:
    """The specification, the reference and the changes of the page's version, but not the page itself."""
    edition, schemas = page.edition, site.schemas
    if not page.version:
        return
    version = schemas.aliases.get(page.version, page.version)
    names = [version, *(alias for alias, name in schemas.aliases.items() if name == version)]
    written = [name for name in names if name in edition.versions[SPECIFICATION]]
    if written and page.section != SPECIFICATION:
        yield Choice(edition.say("Specification"), edition.pages[f"{SPECIFICATION}/{written[0]}"].url)
    if version in schemas.versions and page.kind != "reference":
        yield Choice(edition.say("Schema"), edition.pages[f"{SCHEMA}/{version}"].url)
    changes = edition.pages.get(f"{SCHEMA}/{version}/{CHANGES}")
    # A specification that kept the schema of an earlier version did not make that version's changes.
    is_same_version = without_v(page.version) in map(
        without_v, schemas.versions.sharers.get(version, [version])
    )
    if changes and changes is not page and (is_same_version or page.state == changes.state == "draft"):
        yield Choice(edition.say("Changes"), changes.url)
