"""What surrounds a page's content: its notices, its two switchers and its edit link."""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from markupsafe import Markup, escape

from specmill.docs.addresses import CHANGES, SCHEMA
from specmill.docs.links import is_external
from specmill.docs.markdown.active import LOADING_DIAGRAM
from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.version_names import without_v
from specmill.site.pages.notices import Choice, Notice, link_to_original, notices_of
from specmill.site.pages.search import INDEX
from specmill.site.pages.templating import render
from specmill.site.plan.edition import SitePage
from specmill.site.plan.identity import identities
from specmill.site.plan.planning import Site
from specmill.site.plan.versions import counterpart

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
