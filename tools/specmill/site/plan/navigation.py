"""The navigation of one language: made from the tree, or from the `nav` of mkdocs.yml."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from specmill.core.findings import Finding
from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.mkdocs_yml import texts_in
from specmill.site.plan.planning import SECTION_ORDER, Edition, Site, SitePage

LONGEST_LIST = 150
"""Every page carries its own list, so a longer one is split, or the site would grow with its square."""
GROUP_SIZE = 50
_ADDRESS = re.compile(r"[a-z]+:|/")


@dataclass(frozen=True)
class Item:
    """A page, a group of items (whose `page` is its index), or a link to another site."""

    title: str
    page: SitePage | None = None
    children: tuple["Item", ...] = ()
    link: str = ""

    def walk(self) -> Iterator["Item"]:
        yield self
        for child in self.children:
            yield from child.walk()


def folder_tree(site: Site, edition: Edition) -> Item:
    """The home page, with every other page below the one at the address above its own."""
    below: dict[str, list[SitePage]] = defaultdict(list)
    for address, page in edition.pages.items():
        if address and page.kind != "plugin":
            below[posixpath.dirname(address)].append(page)

    def item(page: SitePage) -> Item:
        pages = sorted(below[page.address], key=_position)
        children = [item(child) for child in pages if not site.is_unlisted(child)]
        return Item(_label(page, is_folder=bool(pages)), page, _grouped(children))

    return item(edition.pages[""])


def navigation(site: Site, edition: Edition, tree: Item) -> tuple[Item, ...]:
    """The top items: the tree's, or those of `nav` with the generated pages that it lacks."""
    if not (written := site.settings.navigations.get(edition.tag)):
        return (Item(tree.title, tree.page), *tree.children)
    items = tuple(_as_written(site, edition, written))
    return (*items, *added_items(tree, [each.page for item in items for each in item.walk()]))


def added_items(tree: Item, listed: Sequence[SitePage | None]) -> list[Item]:
    """The schema, released specifications and the translators' page, unless a menu has `listed` them."""
    ranks = {
        _within_version(page): rank for rank, page in enumerate(listed) if page and page.state == "draft"
    }

    def as_in_the_draft(item: Item) -> Item:
        def rank(child: Item) -> int:
            return min(ranks.get(_within_version(each.page), len(listed)) for each in child.walk())

        return replace(item, children=tuple(sorted(map(as_in_the_draft, item.children), key=rank)))

    generated = []
    for item in tree.children:
        references = tuple(each for each in item.children if each.page and each.page.kind == "reference")
        if item.page and item.page.kind in ("versions", "dashboard"):
            generated.append(item)
        elif item.page and item.page.address == SPECIFICATION:
            # A release adds its pages to no `nav`, and their readers would be led into the draft.
            releases = (
                each for each in item.children if each.page and each.page.state not in (None, "draft")
            )
            generated += [
                replace(as_in_the_draft(each), title=f"{item.title} {each.title}") for each in releases
            ]
        elif item.page and references:
            # One of the docs' own pages has the address of the list of versions.
            generated.append(Item(item.page.edition.say("Schema"), None, references))
    return [
        item for item in generated if set(listed).isdisjoint(each.page for each in item.walk() if each.page)
    ]


def _within_version(page: SitePage | None) -> str | None:
    return page.address.replace(f"/{page.version}", "", 1) if page and page.version else None


def nav_findings(site: Site) -> Iterator[Finding]:
    """A warning for each entry of `nav` that names no page. A language may lack a page of the base."""
    for tag, edition in site.editions.items():
        for entry in texts_in(site.settings.navigations.get(tag)):
            if not (
                _ADDRESS.match(entry) or any(site.named_in_nav(own, entry) for own in (edition, site.base))
            ):
                yield unknown_entry(site, entry)


def unknown_entry(site: Site, entry: str) -> Finding:
    message, fix = (
        f"The menu names {entry}, which is no page of the site.",
        "Correct the entry, or remove it.",
    )
    return Finding("link-broken", message, site.tree.layout.mkdocs.path, fix=fix, level="warning")


def _label(page: SitePage, is_folder: bool) -> str:
    edition = page.edition
    if not page.address:
        return edition.say("Home")
    if page.version and page.address == f"{page.section}/{page.version}":
        return edition.version_label(page.section, page.version)
    if page.kind == "changes":
        return edition.say("Changes")
    if page.address == page.section or (is_folder and page.is_fallback):
        return edition.folder_title(page.address) or page.title
    return page.title


def _position(page: SitePage) -> tuple[int, list[str | int]]:
    name = posixpath.basename(page.address)
    order = page.edition.versions[page.section].by_interest if page.version == name else []
    if page.address == page.section and name in SECTION_ORDER:
        order = list(SECTION_ORDER)
    rank = order.index(name) if name in order else 10**6 + (page.kind == "dashboard")
    parts = re.split(r"([0-9]{1,20})", name.casefold())
    return rank, [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _grouped(items: list[Item]) -> tuple[Item, ...]:
    if len(items) <= LONGEST_LIST:
        return tuple(items)
    groups = (items[start : start + GROUP_SIZE] for start in range(0, len(items), GROUP_SIZE))
    return _grouped([Item(f"{group[0].title} …", None, tuple(group)) for group in groups])


def _as_written(site: Site, edition: Edition, entry: Any, title: str | None = None) -> Iterator[Item]:
    if isinstance(entry, dict):
        for key, value in entry.items():
            yield from _as_written(site, edition, value, str(key))
    elif isinstance(entry, list):
        children = tuple(item for each in entry for item in _as_written(site, edition, each))
        yield from [Item(title, None, children)] if title and children else children
    elif page := site.named_in_nav(edition, entry):
        is_translated = edition is not site.base and not page.is_fallback
        yield Item(title if title and not is_translated else _label(page, is_folder=False), page)
    elif _ADDRESS.match(entry):
        yield Item(title or entry, link=entry)
