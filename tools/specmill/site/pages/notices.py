"""What a reader is told about a page's version and its translation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from specmill.docs.addresses import CHANGES, SCHEMA
from specmill.docs.languages import Language
from specmill.docs.record import TOP
from specmill.site.plan.edition import Edition, SitePage
from specmill.site.plan.planning import Site
from specmill.site.plan.step import erratum_anchor
from specmill.site.plan.versions import counterpart
from specmill.site.words.catalogs import language_name
from specmill.translations.status.states import Row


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
