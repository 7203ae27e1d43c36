"""What surrounds a page's content: its notices, its two switchers and its edit link."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from markupsafe import Markup, escape

from specmill.docs.page import SPECIFICATION, Page
from specmill.docs.record import TOP
from specmill.repo.root import DRAFT
from specmill.site.pages.search import INDEX
from specmill.site.pages.templating import render
from specmill.site.plan.edition import CHANGES, SCHEMA, SitePage
from specmill.site.plan.planning import Site
from specmill.site.plan.versions import counterpart, standing, version_label, versions_in_order
from specmill.site.words.catalogs import language_name

_HARMLESS = str.maketrans('<>"', "‹›”")
"""Material escapes none of its own words."""
_PERMALINK = 'title="Permanent link"'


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
    """The changed sections of the source. One that is gone has no address."""


@dataclass(frozen=True)
class Frame:
    notices: tuple[Notice, ...]
    versions: tuple[Choice, ...]
    related: tuple[Choice, ...]
    edit_url: str
    standing: str


def frame_of(site: Site, page: SitePage) -> Frame:
    notices = (*_version_notices(page), *_translation_notices(site, page))
    edit_url = page.document and site.settings.origin.edit_url(site.path_of(page.document))
    versions, related = tuple(_versions(site, page)), tuple(_related(site, page))
    return Frame(notices, versions, related, edit_url or "", standing(page) or "")


def theme_values(site: Site, page: SitePage, frame: Frame) -> dict[str, object]:
    """What the theme's templates know of a page, as `specmill`."""
    edition = page.edition
    return {
        "language": edition.tag,
        "is_home": not page.address,
        "content_language": page.content_language.tag,
        "content_direction": page.content_language.direction,
        "annotated": partial(_annotated, page),
        "search_failed": edition.say("The search index could not be loaded. Type again to retry."),
        "search_corrected": edition.say("Results for “{0}”", "{0}"),
        "theme_word": lambda english: edition.words.get(english, "").translate(_HARMLESS),
        "frame": Markup(render("frame.html", edition, frame=frame, root=page.root)),
        "index": edition.prefix + INDEX,
    }


def _annotated(page: SitePage, content: str) -> str:
    """The content, which languages may share, with the words that belong to this one."""
    return content.replace(_PERMALINK, f'title="{escape(page.edition.say("Link to this section"))}"')


def work_url(site: Site, tag: str, source: str, translation: Page | None) -> tuple[str, str]:
    """The file in which a source is translated, and where to edit or create it on the web."""
    origin = site.settings.origin
    if translation:
        return (path := site.path_of(translation)), origin.edit_url(path)
    path = posixpath.join("docs", site.editions[tag].language.folder, source)
    return path, origin.create_url(path)


def _versions(site: Site, page: SitePage) -> Iterator[Choice]:
    for version in versions_in_order(page.edition, page.section) if page.version else ():
        label = version_label(page.edition, page.section, version)
        if (step := site.schemas.releases.steps.get(version)) is not None:
            label = f"{step.number} · {label}"
        yield Choice(label, counterpart(page, version).url, version == page.version, page.kind != "changes")


def _related(site: Site, page: SitePage) -> Iterator[Choice]:
    edition = page.edition
    if not page.version:
        return
    version = site.schemas.in_force(page.version)
    specification = edition.pages.get(f"{SPECIFICATION}/{page.version}")
    changes = edition.pages.get(f"{SCHEMA}/{page.version}/{CHANGES}")
    if specification and page.section != SPECIFICATION:
        yield Choice(edition.say("Specification"), specification.url)
    if version and page.kind != "reference":
        reference = edition.pages[f"{SCHEMA}/{version}"]
        yield Choice(edition.say("Schema"), reference.url)
    if changes and changes is not page:
        yield Choice(edition.say("Changes"), changes.url)


def _version_notices(page: SitePage) -> Iterator[Notice]:
    say, latest = page.edition.say, page.edition.latest(page.section)
    if (name := standing(page)) in (None, "latest"):
        return
    onward = Choice(
        say("Go to the latest release, {0}", latest),
        counterpart(page, latest).url,
        twin=page.kind != "changes",
    )
    links = () if latest == DRAFT else (onward,)
    if name == "draft":
        yield Notice("draft", say("This is a draft. It may change at any time."), links)
    else:
        yield Notice("superseded", say("A newer release supersedes version {0}.", page.version), links)


def _translation_notices(site: Site, page: SitePage) -> Iterator[Notice]:
    say, row, document = page.edition.say, page.row, page.document
    machine = say("This page is machine-translated, and may contain errors.")
    if page.kind == "reference" and page.edition.machine_descriptions:
        yield Notice("machine", machine)
    if not document or page.edition is site.base:
        return
    original = site.base.documents.get(page.name)
    base = language_name(site.base.language, page.edition.language)
    to_original = (Choice(say("Read the original ({0})", base), original.url, twin=True),) if original else ()
    if row and (page.is_fallback or page.is_copy):
        url = work_url(site, page.edition.tag, page.name, row.page)[1]
        text = say("This page is not translated yet, so the original ({0}) is shown.", base)
        yield Notice("missing", text, (Choice(say("Translate this page"), url),) if url else ())
    elif page.is_fallback:
        yield Notice("untranslated", say("This page is published in one language only: {0}.", base))
    if page.is_fallback:
        return
    if row and row.state == "outdated":
        anchors = row.changed_anchors
        sections = tuple(
            Choice(
                say("The top of the page") if name == TOP else name,
                f"{original.url}#{anchors[name]}" if original and name in anchors else "",
            )
            for name in row.changed
        )
        text = say("This translation is out of date. These sections of the original have changed:")
        yield Notice("outdated", text, to_original, sections)
    if document.in_progress and not page.is_copy:
        yield Notice("in-progress", say("This translation is in progress."), to_original)
    if document.machine:
        yield Notice("machine", machine, to_original)
