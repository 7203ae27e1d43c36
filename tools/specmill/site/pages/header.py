"""Makes the header above a page's body: its version menu, and the notices on its version and translation."""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from markupsafe import Markup, escape

from specmill.docs.active_content import LOADING_DIAGRAM
from specmill.docs.languages import Language
from specmill.docs.links import CHANGES, SCHEMA, is_external
from specmill.docs.record import TOP
from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.version import without_v
from specmill.site.pages.templating import render
from specmill.site.plan.planning import SEARCH_INDEX, Site, SitePage, Subsite
from specmill.site.words import language_name
from specmill.translations.states import Row

_LONGEST_MENU = 10
_WITHOUT_MARKUP = str.maketrans('<>"', "‹›”")
"""Replaces the characters that mean something in HTML, because Material escapes none of its own words."""
_HEADING = re.compile(r"<h([1-6])\b.*?</h\1>", re.S)
_ID = re.compile(r'\bid="([^"]*)"(?! data-source)')
_PERMALINK = 'title="Permanent link"'
_LINK_TO_CODE = re.compile(
    r"""<a(?=\s)(?![^>]*\sdownload\b)(?=[^>]*\shref=["']([^"'?#>]*\.(?:[cm]?ts|tsx|pyi?|mdx))["'?#])""", re.I
)
"""Matches links to download. Hosts serve `.ts` as a video, and the rest as types that browsers can't show."""


@dataclass(frozen=True)
class _Link:
    label: str
    url: str
    """Absolute, or relative to the site's root."""
    is_current: bool = False
    keeps_position: bool = False
    """Whether it leads to the same page in another language or version, and so keeps the reader's place."""


@dataclass(frozen=True)
class _Notice:
    kind: str
    """Names its CSS class."""
    text: str
    links: tuple[_Link, ...] = ()
    sections: tuple[_Link, ...] = ()
    """The outdated sections. One that cannot be linked to has no URL."""
    heading: str = ""
    """The anchor of the heading that it stands under. Empty for the top of the page."""


@dataclass(frozen=True)
class PageHeader:
    """What is shown above a page's body. It is a plain value, so that a build can tell when it changed."""

    edit_url: str
    notices: tuple[_Notice, ...]
    versions: tuple[_Link, ...] = ()
    related: tuple[_Link, ...] = ()
    """The links between a version's specification, reference and changes."""
    to_source: tuple[_Link, ...] = ()
    """The link from a translation of the specification to its source, if there is one."""
    type_attributes: dict[str, str] | None = None
    """What the scripts need in order to say that a reference lacks a type or a field, as JSON."""


def page_header(site: Site, page: SitePage) -> PageHeader:
    """Works out a page's header. Only a page that belongs to a version has a menu."""
    edit_url = site.settings.origin.edit_url(site.path_in_repo(page.document)) if page.document else ""
    if not page.version:
        return PageHeader(edit_url, tuple(_translation_notices(site, page)))
    return PageHeader(
        edit_url,
        notices=(*_version_notices(site, page), *_translation_notices(site, page)),
        versions=tuple(_version_menu(site, page)),
        related=tuple(_related_links(site, page)),
        to_source=() if page.is_fallback else _links_to_source(site, page),
        type_attributes=_type_attributes(site, page),
    )


def theme_values(site: Site, page: SitePage, header: PageHeader) -> dict[str, object]:
    """Returns what the theme's templates know of a page, as their variable `specmill`."""
    subsite = page.subsite
    attributes = _script_attributes(site, page, header)
    return {
        "language": subsite.tag,
        "is_home": not page.address,
        "prefixes": " ".join(other.prefix for other in site.subsites.values() if other.prefix),
        "content_language": page.content_language.tag,
        "content_direction": page.content_language.direction,
        "annotated": partial(_annotated, site, page, header),
        "search_failed": subsite.say("The search index could not be loaded. Type again to retry."),
        "search_corrected": subsite.say("Results for “{0}”", "{0}"),
        "theme_word": lambda english: subsite.words.get(english, "").translate(_WITHOUT_MARKUP),
        "frame": Markup(
            render(
                "header.html",
                subsite,
                page=page,
                header=header,
                attributes=attributes,
            )
        ),
        "index": subsite.prefix + SEARCH_INDEX,
    }


def translation_file(site: Site, tag: str, source: str, path: str | None) -> tuple[str, str]:
    """Returns the path of a source's translation, and the URL at which to edit or create it.

    Pass `path` if the translation exists.
    """
    if path:
        return path, site.settings.origin.edit_url(path)
    new_path = site.tree.layout.place(site.subsites[tag].language.spelling, source)
    return new_path, site.settings.origin.create_url(new_path)


def base_language_name(site: Site, subsite: Subsite, sentence: str) -> str:
    """Names the base language for use in a sentence: in English if that sentence is not translated."""
    reader = subsite.language if sentence in subsite.words else Language("en", "")
    return language_name(site.base.language, reader)


def _say_with_base_name(site: Site, subsite: Subsite, sentence: str) -> str:
    return subsite.say(sentence, base_language_name(site, subsite, sentence))


def _links_to_source(site: Site, page: SitePage) -> tuple[_Link, ...]:
    """Returns the link from a translation to its source, or none if that is not published."""
    source = site.base.documents.get(page.name)
    if not source or page.subsite is site.base:
        return ()
    say = partial(_say_with_base_name, site, page.subsite)
    return (_Link(say("Read the original ({0})"), source.url, keeps_position=True),)


def _version_notices(site: Site, page: SitePage) -> Iterator[_Notice]:
    subsite, say = page.subsite, page.subsite.say
    links: tuple[_Link, ...] = ()
    if latest := subsite.versions[page.section].latest:
        to_latest = _Link(
            say("Go to the latest release, {0}", latest),
            page.in_version(latest).url,
            keeps_position=page.kind != "changes",
        )
        links = (to_latest,)
    texts = {
        "draft": say("This is a draft. It may change at any time."),
        "prerelease": say("This is a pre-release."),
        "superseded": say("A newer release supersedes version {0}.", page.version),
    }
    if page.state and page.state in texts:
        yield _Notice(page.state, texts[page.state], links)
    errata = site.schemas.history.by_page[page.version].errata if page.kind == "reference" else {}
    for anchor, erratum in errata.items():
        changes = subsite.pages[f"{SCHEMA}/{page.version}/{CHANGES}"]
        text = say("{0}: {1}", say("Erratum of {0}", erratum.date), erratum.reason)
        yield _Notice("erratum", text, (_Link(say("Changes"), f"{changes.url}#{anchor}"),))


def _translation_notices(site: Site, page: SitePage) -> Iterator[_Notice]:
    say, row, document = partial(_say_with_base_name, site, page.subsite), page.row, page.document
    machine = say("This page is machine-translated, and may contain errors.")
    if page.kind == "reference" and page.subsite.machine_descriptions:
        yield _Notice("machine", machine)
    if not document or page.subsite is site.base:
        return
    is_copy = row and row.copy
    if row and (page.is_fallback or is_copy):
        _, url = translation_file(
            site, page.subsite.tag, page.name, site.path_in_repo(row.page) if row.page else None
        )
        markdown_url = site.settings.origin.markdown_url(site.path_in_repo(row.source)) if row.source else ""
        links = (
            _Link(say("Translate this page"), url),
            _Link(say("The original’s Markdown"), markdown_url),
        )
        text = say("This page is not translated yet, so the original ({0}) is shown.")
        yield _Notice("missing", text, tuple(link for link in links if link.url))
    elif page.is_fallback:
        yield _Notice("untranslated", say("This page is published in one language only: {0}."))
    if page.is_fallback:
        return
    to_source = _links_to_source(site, page)
    if row and row.state == "outdated":
        yield from _outdated_notices(page, row, to_source)
    if document.outline.in_progress and not is_copy:
        yield _Notice("in-progress", say("This translation is in progress."), to_source)
    if document.machine:
        yield _Notice("machine", machine, to_source)


def _outdated_notices(page: SitePage, row: Row, to_source: tuple[_Link, ...]) -> Iterator[_Notice]:
    """Yields a notice for each outdated section, and one for the top of the page that lists them."""
    say = page.subsite.say
    sections = []
    for diff, index in row.matches:
        if not (diff and diff.changed and row.page):
            continue
        translation = None if index is None else row.page.outline.sections[index]
        anchor = diff.new.anchor if diff.new else ""
        links = tuple(_Link(link.label, f"{link.url}#{quote(anchor)}") for link in to_source if anchor)
        if diff.name == TOP:
            sections.append(_Link(say("The top of the page"), ""))
        elif translation and translation.anchor:
            sections.append(_Link(translation.name, f"{page.url}#{quote(translation.anchor)}"))
            text = (
                say("This section is out of date.")
                if diff.new
                else say("The original no longer has this section.")
            )
            yield _Notice("outdated", text, links, heading=translation.anchor)
        else:
            sections.append(_Link(diff.name, links[0].url if links else ""))
    text = say("This translation is out of date. These sections of the original have changed:")
    yield _Notice("outdated", text, to_source, tuple(sections))


def _version_menu(site: Site, page: SitePage) -> Iterator[_Link]:
    """Yields a link to each version. A long menu has only the newest, the page's own, and a link to all."""
    subsite, versions = page.subsite, page.subsite.versions[page.section]
    listed = versions.menu_order
    if len(listed) > _LONGEST_MENU:
        names = list(versions.states)
        before_latest = names[: names.index(versions.latest)] if versions.latest else []
        listed = [
            name for name in listed if name not in before_latest or versions.states[name] != "prerelease"
        ]
        listed = list(dict.fromkeys([*listed[:_LONGEST_MENU], page.version]))
    for version in listed:
        label = subsite.version_label(page.section, version)
        if (entry := site.schemas.history.by_page.get(version)) and entry.number:
            label = f"{entry.number} · {label}"
        yield _Link(
            label,
            page.in_version(version).url,
            is_current=version == page.version,
            keeps_position=page.kind != "changes",
        )
    if len(listed) < len(versions.states):
        yield _Link(subsite.say("All versions"), subsite.pages[page.section].url)


def _related_links(site: Site, page: SitePage) -> Iterator[_Link]:
    """Yields links to the specification, the reference and the changes of a page's version, but not to it."""
    subsite, schemas = page.subsite, site.schemas
    version = schemas.aliases.get(page.version, page.version)
    names = [version, *(alias for alias, name in schemas.aliases.items() if name == version)]
    specifications = [name for name in names if name in subsite.versions[SPECIFICATION].states]
    if specifications and page.section != SPECIFICATION:
        yield _Link(subsite.say("Specification"), subsite.pages[f"{SPECIFICATION}/{specifications[0]}"].url)
    if version in schemas.versions.states and page.kind != "reference":
        yield _Link(subsite.say("Schema"), subsite.pages[f"{SCHEMA}/{version}"].url)
    changes = subsite.pages.get(f"{SCHEMA}/{version}/{CHANGES}")
    # A specification that kept the schema of an earlier version did not make that version's changes.
    is_same_version = without_v(page.version) in map(
        without_v, schemas.versions.shown_on.get(version, [version])
    )
    if changes and changes is not page and (is_same_version or page.state == changes.state == "draft"):
        yield _Link(subsite.say("Changes"), changes.url)


def _type_attributes(site: Site, page: SitePage) -> dict[str, str] | None:
    if page.kind != "reference" or site.schemas.summary(page.version).error:
        return None
    sections = site.schemas.summary(page.version).sections
    return {
        "data-identities": json.dumps(site.schemas.identities[page.version]),
        # The members of a union may have fields that its own section does not list.
        "data-unions": json.dumps([name for name, section in sections.items() if not section.is_object]),
    }


def _script_attributes(site: Site, page: SitePage, header: PageHeader) -> dict[str, str]:
    """Returns the HTML attributes from which the theme's scripts learn about a page."""
    attributes = dict(header.type_attributes or {})
    if len(site.subsites) > 1:
        others = (other or site.subsites[tag].pages[""] for tag, other in site.in_each_language(page).items())
        attributes["data-twins"] = " ".join(page.root + other.url for other in others)
    if site.is_translated(page):
        source = site.tree.sources.get(page.name)
        active = source.outline.active if source else ()
        attributes["data-translated"] = ""
        attributes["data-images"] = " ".join(item.key for item in active if item.what == LOADING_DIAGRAM)
        if source and header.to_source:
            attributes["data-original"] = json.dumps([section.anchor for section in source.outline.sections])
    return attributes


def _annotated(site: Site, page: SitePage, header: PageHeader, content: str) -> str:
    """Fits a body, which several languages may share, to one page.

    It adds the notices under headings, translates the permalinks' titles, and marks links to download.
    """
    by_heading = {notice.heading: notice for notice in header.notices if notice.heading}

    def with_notice(heading: re.Match[str]) -> str:
        # On a MkDocs site, the anchor that the checks know may be on an element within the heading.
        for anchor in _ID.findall(heading[0]):
            if notice := by_heading.get(html.unescape(anchor)):
                return heading[0] + render("notice.html", page.subsite, page=page, notice=notice)
        return heading[0]

    def as_download(link: re.Match[str]) -> str:
        return link[0] if is_external(link[1].removeprefix(site.settings.url)) else f"{link[0]} download"

    if not (site.tree.is_for_mkdocs and page.kind in ("document", "plugin")):
        content = _LINK_TO_CODE.sub(as_download, content)
        content = content.replace(_PERMALINK, f'title="{escape(page.subsite.say("Link to this section"))}"')
    return _HEADING.sub(with_notice, content) if by_heading else content
