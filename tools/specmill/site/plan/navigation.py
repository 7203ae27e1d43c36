"""Makes the menu of one language, from its folders or from the `nav` of mkdocs.yml."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from specmill.core.findings import Finding, RuleName
from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.mkdocs_yml import texts_in
from specmill.site.plan.planning import FOLDER_TITLES, Site, SitePage, Subsite

_LONGEST_LIST = 150
"""A longer list is split into groups. Each page repeats its list, so the site would grow quadratically."""
_GROUP_SIZE = 50
_URL = re.compile(r"[a-z]+:|/")


@dataclass(frozen=True)
class Item:
    """An entry of a menu: a page, a group of entries (whose `page` is its index), or a link to elsewhere."""

    title: str
    page: SitePage | None = None
    children: tuple["Item", ...] = ()
    link: str = ""

    def walk(self) -> Iterator["Item"]:
        yield self
        for child in self.children:
            yield from child.walk()


def folder_tree(site: Site, subsite: Subsite) -> Item:
    """Returns the home page's item, with every other page below the page of its folder."""
    by_folder: dict[str, list[SitePage]] = defaultdict(list)
    for address, page in subsite.pages.items():
        if address and page.kind != "plugin":
            by_folder[posixpath.dirname(address)].append(page)

    def item(page: SitePage) -> Item:
        pages = sorted(by_folder[page.address], key=_position)
        children = [item(child) for child in pages if not site.is_unlisted(child)]
        return Item(_label(page, is_folder=bool(pages)), page, _grouped(children))

    return item(subsite.pages[""])


def navigation(site: Site, subsite: Subsite, tree: Item) -> tuple[Item, ...]:
    """Returns the menu's top items: those of `nav` and the generated pages it lacks, or else the tree's."""
    if not (nav := site.settings.navigations.get(subsite.tag)):
        return (Item(tree.title, tree.page), *tree.children)
    items = tuple(_from_nav(site, subsite, nav))
    return (*items, *added_items(tree, [item.page for top in items for item in top.walk()]))


def added_items(tree: Item, listed: Sequence[SitePage | None]) -> list[Item]:
    """Returns the items for the schema, the released specifications and the translators' page.

    An item is left out if the repo's own menu has `listed` any of its pages.
    """
    draft_ranks = {
        _without_version(page): rank for rank, page in enumerate(listed) if page and page.state == "draft"
    }

    def rank(top: Item) -> int:
        return min(draft_ranks.get(_without_version(item.page), len(listed)) for item in top.walk())

    def in_draft_order(item: Item) -> Item:
        return replace(item, children=tuple(sorted(map(in_draft_order, item.children), key=rank)))

    added = []
    for top in tree.children:
        references = tuple(item for item in top.children if item.page and item.page.kind == "reference")
        if top.page and top.page.kind in ("versions", "dashboard"):
            added.append(top)
        elif top.page and top.page.address == SPECIFICATION:
            # A release adds its pages to no `nav`, so the menu would lead their readers into the draft.
            releases = (item for item in top.children if item.page and item.page.state not in (None, "draft"))
            added += [replace(in_draft_order(item), title=f"{top.title} {item.title}") for item in releases]
        elif top.page and references:
            # A page of the docs has taken the address of the table of versions.
            added.append(Item(top.page.subsite.say("Schema"), None, references))
    return [top for top in added if set(listed).isdisjoint(item.page for item in top.walk() if item.page)]


def nav_findings(site: Site) -> Iterator[Finding]:
    """Warns of each entry of `nav` that names no page. A language may lack a page that the base has."""
    for tag, subsite in site.subsites.items():
        for entry in texts_in(site.settings.navigations.get(tag)):
            if not (
                _URL.match(entry) or site.named_in_nav(subsite, entry) or site.named_in_nav(site.base, entry)
            ):
                yield unknown_entry(site, entry)


def unknown_entry(site: Site, entry: str) -> Finding:
    """Returns the warning for an entry of the menu that names no page."""
    return RuleName.LINK_BROKEN.warning(
        f"The menu names {entry}, which is no page of the site.",
        site.tree.layout.mkdocs.path,
        fix="Correct the entry, or remove it.",
    )


def _from_nav(site: Site, subsite: Subsite, entry: Any, title: str | None = None) -> Iterator[Item]:
    """Yields the items for a part of `nav`. A translated page keeps its own title."""
    if isinstance(entry, dict):
        for key, value in entry.items():
            yield from _from_nav(site, subsite, value, str(key))
    elif isinstance(entry, list):
        children = tuple(item for child in entry for item in _from_nav(site, subsite, child))
        yield from [Item(title, None, children)] if title and children else children
    elif page := site.named_in_nav(subsite, entry):
        is_translated = subsite is not site.base and not page.is_fallback
        yield Item(title if title and not is_translated else _label(page, is_folder=False), page)
    elif _URL.match(entry):
        yield Item(title or entry, link=entry)


def _label(page: SitePage, is_folder: bool) -> str:
    subsite = page.subsite
    if not page.address:
        return subsite.say("Home")
    if page.version and page.address == f"{page.section}/{page.version}":
        return subsite.version_label(page.section, page.version)
    if page.kind == "changes":
        return subsite.say("Changes")
    if page.address == page.section or (is_folder and page.is_fallback):
        return subsite.folder_title(page.address) or page.title
    return page.title


def _position(page: SitePage) -> tuple[int, list[str | int]]:
    """Sorts versions and well-known top folders first, then names in natural order, then the dashboard."""
    name = posixpath.basename(page.address)
    order = page.subsite.versions[page.section].menu_order if page.version == name else []
    if page.address == page.section:
        order = list(FOLDER_TITLES)
    rank = order.index(name) if name in order else 10**6 + (page.kind == "dashboard")
    parts = re.split(r"([0-9]{1,20})", name.casefold())
    return rank, [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _grouped(items: list[Item]) -> tuple[Item, ...]:
    if len(items) <= _LONGEST_LIST:
        return tuple(items)
    groups = (items[start : start + _GROUP_SIZE] for start in range(0, len(items), _GROUP_SIZE))
    return _grouped([Item(f"{group[0].title} …", None, tuple(group)) for group in groups])


def _without_version(page: SitePage | None) -> str | None:
    return page.address.replace(f"/{page.version}", "", 1) if page and page.version else None
