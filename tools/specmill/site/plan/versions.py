"""Ways between versions: the same page in another one, and the further addresses that lead to a page."""

import posixpath
from collections.abc import Iterator

from specmill.docs.addresses import LATEST, SCHEMA
from specmill.repo.docs_layout import SPECIFICATION
from specmill.site.plan.edition import Edition, SitePage
from specmill.site.plan.planning import Site


def counterpart(page: SitePage, version: str) -> SitePage:
    """The same page in another version, even if it was renumbered, or else the nearest above it."""
    pages = page.edition.pages
    address = _in_version(page.address, version)
    while address not in pages:
        if alike := page.edition.renumbered(address):
            return alike
        address = posixpath.dirname(address)
    return pages[address]


def revised_pages(site: Site, page: SitePage) -> list[tuple[str, str]]:
    """The title and address, if any, of each page of the specification that the page's version changed."""
    names = site.schemas.steps.to(page.version).revised if page.version else ()
    shown = {name: page.edition.documents.get(f"{SPECIFICATION}/{page.version}/{name}") for name in names}
    return [(own.title, own.url) if own else (name, "") for name, own in shown.items()]


def redirects(site: Site, edition: Edition) -> Iterator[tuple[SitePage, SitePage]]:
    """Each further address, as a page, with the page that it leads to."""
    newest = edition.versions[SPECIFICATION].by_interest[:1]
    aliases = {SCHEMA: site.schemas.aliases, SPECIFICATION: {LATEST: newest[0]} if newest else {}}
    for page in edition.pages.values():
        for alias, version in aliases[page.section].items() if page.version else ():
            address = _in_version(page.address, alias)
            if page.version == version and address not in edition.pages:
                name = _in_version(page.name, alias)
                yield SitePage(edition, address, name, page.title), page


def _in_version(path: str, version: str) -> str:
    """The address or file name with its second step replaced."""
    section, _, *rest = path.split("/")
    return "/".join([section, version, *rest])
