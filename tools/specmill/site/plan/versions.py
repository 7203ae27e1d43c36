"""Versions as a reader meets them: their order, their labels, and the same page in another version."""

import posixpath
from collections.abc import Iterator
from typing import Literal

from specmill.docs.page import SPECIFICATION
from specmill.repo.root import DATE, DRAFT, LATEST
from specmill.site.plan.edition import SCHEMA, Edition, SitePage
from specmill.site.plan.planning import Site

Standing = Literal["latest", "draft", "superseded"]


def standing(page: SitePage) -> Standing | None:
    if page.version == DRAFT:
        return "draft"
    if page.version and DATE.fullmatch(page.version):
        return "latest" if page.version == page.edition.latest(page.section) else "superseded"
    return None


def versions_in_order(edition: Edition, section: str) -> list[str]:
    """The latest, the draft, then the others from new to old."""
    latest = edition.latest(section)
    versions = edition.versions.get(section, [])
    return sorted(versions, key=lambda version: (version == latest, version == DRAFT, version), reverse=True)


def version_label(edition: Edition, section: str, version: str) -> str:
    if version == DRAFT:
        return edition.say("Draft")
    return edition.say("{0} (latest)", version) if version == edition.latest(section) else version


def counterpart(page: SitePage, version: str) -> SitePage:
    """The same page in another version, even if it was renumbered, or else the nearest above it."""
    pages = page.edition.pages
    address = page.address.replace(f"/{page.version}", f"/{version}", 1)
    while address not in pages:
        if alike := page.edition.renumbered(address):
            return alike
        address = posixpath.dirname(address)
    return pages[address]


def schema_aliases(site: Site) -> dict[str, str]:
    """Further names for versions of the schema: `latest`, and the dates that only a specification has."""
    dates = {version for edition in site.editions.values() for version in edition.versions[SPECIFICATION]}
    aliases = {date: site.schemas.in_force(date) for date in sorted(dates - {DRAFT})}
    aliases[LATEST] = site.schemas.latest
    return {
        alias: version for alias, version in aliases.items() if version and alias not in site.schemas.versions
    }


def redirects(site: Site, edition: Edition) -> Iterator[tuple[SitePage, SitePage]]:
    """Each further address, as a page, with the page that it leads to."""
    aliases = schema_aliases(site)
    newest = {LATEST: edition.latest(SPECIFICATION)}
    for page in edition.pages.values():
        for alias, version in (aliases if page.section == SCHEMA else newest).items():
            if page.version == version:
                address, name = (text.replace(version, alias, 1) for text in (page.address, page.name))
                if address not in edition.pages:
                    yield SitePage(edition, address, name, page.title), page
