"""What surrounds a page's content: its notices, its two switchers and its edit link."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from markupsafe import Markup, escape

from specmill.docs.addresses import CHANGES, SCHEMA
from specmill.docs.markdown.active import LOADING_DIAGRAM
from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.version_names import without_v
from specmill.site.pages.notices import Choice, Notice, notices_of
from specmill.site.pages.search import INDEX
from specmill.site.pages.templating import render
from specmill.site.plan.edition import SitePage
from specmill.site.plan.planning import Site
from specmill.site.plan.versions import counterpart

_LONGEST_MENU = 10
_HARMLESS = str.maketrans('<>"', "‹›”")
"""Material escapes none of its own words."""
_HEADING = re.compile(r'<h([1-6])\b[^>]*?\bid="([^"]*)".*?</h\1>', re.S)
_PERMALINK = 'title="Permanent link"'


@dataclass(frozen=True)
class Frame:
    notices: tuple[Notice, ...]
    versions: tuple[Choice, ...]
    related: tuple[Choice, ...]
    edit_url: str
    state: str


def frame_of(site: Site, page: SitePage) -> Frame:
    """A plain value, so that a build can tell when it has changed."""
    edit_url = page.document and site.settings.origin.edit_url(site.path_of(page.document))
    versions, related = tuple(_versions(site, page)), tuple(_related(site, page))
    return Frame(notices_of(site, page), versions, related, edit_url or "", page.state or "")


def theme_values(site: Site, page: SitePage, frame: Frame) -> dict[str, object]:
    """What the theme's templates know of a page, as `specmill`."""
    edition = page.edition
    source = site.tree.sources.get(page.name)
    active = source.outline.active if source else ()
    return {
        "language": edition.tag,
        "is_home": not page.address,
        "is_translated": bool(page.document and page.document.language != site.base.language),
        "diagram_images": " ".join(each.key for each in active if each.what == LOADING_DIAGRAM),
        "content_language": page.content_language.tag,
        "content_direction": page.content_language.direction,
        "annotated": partial(_annotated, page, frame),
        "search_failed": edition.say("The search index could not be loaded. Type again to retry."),
        "search_corrected": edition.say("Results for “{0}”", "{0}"),
        "theme_word": lambda english: edition.words.get(english, "").translate(_HARMLESS),
        "frame": Markup(render("frame.html", edition, frame=frame, root=page.root)),
        "index": edition.prefix + INDEX,
    }


def _annotated(page: SitePage, frame: Frame, content: str) -> str:
    """The content, which languages may share, with this one's words and the notices of its sections."""
    signs = {notice.heading: notice for notice in frame.notices if notice.heading}

    def signed(heading: re.Match[str]) -> str:
        notice = signs.get(html.unescape(heading[2]))
        return heading[0] + (
            render("notice.html", page.edition, notice=notice, root=page.root) if notice else ""
        )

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
