"""Where a link leads on the site: to which page, in which language, and to which anchor."""

import os
import posixpath
import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Literal
from urllib.parse import unquote

from specmill.docs.addresses import SCHEMA, Addresses
from specmill.docs.languages import Language
from specmill.docs.markdown.slugs import other_spellings, slugify
from specmill.docs.names import address_of, is_page, stem
from specmill.docs.page import Page
from specmill.docs.sections.changes import compare_sections
from specmill.docs.sections.matching import match_sections
from specmill.docs.tree import Tree

_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//|.*(?:\{[{%]|\$\{)")
_MADE_BY_RENDERING = re.compile(r"top|fn(?:ref\d*)?:.*|__.*|:~:.*")


@dataclass(frozen=True)
class Target:
    kind: Literal["external", "page", "file", "generated", "repo", "broken"]
    name: str = ""
    """A source's name or an orphan's own; a file's name; a generated address; a path in the repo."""
    language: str = ""
    """The tag of the language that the page or file is taken from. Empty for one that has none."""
    fragment: str = ""
    query: str = ""


def is_external(target: str) -> bool:
    """Whether a link leaves the repo, or is a template's placeholder."""
    return bool(_EXTERNAL.match(target))


def own_anchors(page: Page) -> set[str]:
    """The ids of the page's headings, and those that it writes on anything else."""
    return {section.anchor for section in page.outline.sections} | set(page.outline.anchors)


def anchor_aliases(tree: Tree, page: Page) -> dict[str, str]:
    """For each further id, the page's own heading that it stands for: the anchors of the source, now and
    when the page was marked, and the spellings of other tools."""
    source = tree.sources.get(page.source or "")
    pairs: list[tuple[str, str]] = []
    sections = page.outline.sections
    if source and source is not page and source.readable and page.readable:
        current = source.outline.sections
        slots = compare_sections(page.record.sections if page.record else current, current)
        matches = match_sections(page, source, slots)
        matched = [(slot, sections[index].anchor) for slot, index in matches if slot and index]
        pairs += [(slot.new.anchor, own) for slot, own in matched if slot.new]
        earlier = [(slot.old, own) for slot, own in matched if slot.old and slot.changed]
        pairs += [(old.explicit_anchor or slugify(old.title), own) for old, own in earlier]
    written = [*pairs, *((section.anchor, section.anchor) for section in sections[1:])]
    pairs += [(other, own) for anchor, own in written for other in sorted(other_spellings(anchor))]
    pairs += page.outline.bare_anchors
    taken = own_anchors(page)
    aliases: dict[str, str] = {}
    for alias, own in pairs:
        if alias not in taken:
            aliases.setdefault(alias, own)
    return aliases


class Links:
    """Resolves the links of a tree's pages."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._own_anchors = cache(own_anchors)
        self._aliases = cache(partial(anchor_aliases, tree))
        self._site_path = tree.layout.mkdocs.site_path
        self.resolve, self._found_at = cache(self._resolve), cache(self._at)

    @cached_property
    def _addresses(self) -> Addresses:
        return Addresses(self._tree)

    @cached_property
    def _by_address(self) -> dict[str, dict[str, Page]]:
        return {
            tag: {key: page for name, page in pages.items() for key in (stem(name), address_of(name, pages))}
            for tag, pages in self._tree.pages.items()
        }

    def _resolve(self, page: Page, target: str, language: str | None = None) -> Target:
        """Where `target`, written in `page`, leads. `language` is the reader's, if not the page's own."""
        if is_external(target):
            return Target("external", target)
        rest, _, fragment = target.strip().partition("#")
        written, _, query = rest.partition("?")
        path, reader = _decoded(written), language or page.language.tag
        found = self._find(page, path, reader) if path else Target("page", page.source or page.name, reader)
        return replace(found, fragment=_decoded(fragment), query=query) if fragment or query else found

    def outside_places(self, page: Page) -> set[str]:
        """The paths outside the docs whose existence may decide where the page's links lead."""
        targets = {link.target.strip() for link in page.outline.links if not is_external(link.target)}
        paths = {_decoded(target.partition("#")[0].partition("?")[0]) for target in targets}
        leaving = [path for path in paths if "\0" not in path and (path.startswith("/") or ".." in path)]
        places = {place for path in leaving for place in self._places(page, path)}
        return {place for place in places if not self._is_in_a_language(place)}

    def _is_in_a_language(self, place: str) -> bool:
        located = self._tree.languages.locate(place)
        return bool(located and (located[0] or self._tree.languages.base_is_unmarked))

    def _find(self, page: Page, path: str, reader: str) -> Target:
        places = self._places(page, path)
        attempts = (self._found_at(place, page.language, reader) for place in places)
        working = next((each for each in attempts if each.kind != "broken"), None)
        return working or self._found_at(places[0], page.language, reader)

    def _places(self, page: Page, path: str) -> list[str]:
        """The paths in the repo that a link may mean."""
        layout = self._tree.layout
        home = layout.folder(page.language.spelling)
        if path.startswith("/"):
            first, _, rest = path[1:].partition("/")
            places = [home + path, layout.top + path, f".{path}"]
            if language := self._tree.languages.get(first):
                # As an address of the site, which starts with its language.
                as_page = f"{stem(rest).rstrip('/') or 'index'}.md"
                spelling = language.spelling or language.tag
                places[:0] = [layout.place(spelling, name) for name in (rest, as_page) if name]
        else:
            places = [f"{home}/{page.name}/../{path}"]
            if not is_page(path):
                # As a browser reads it, from the page's address.
                places.append(posixpath.join(home, page.address, path))
        if self._site_path and path.startswith(f"{self._site_path}/"):
            # MkDocs leaves an absolute link as it is, so its authors start one with the site's own path.
            places += self._places(page, path.removeprefix(self._site_path))
        return [posixpath.normpath(place) for place in places]

    def _at(self, place: str, own: Language, reader: str) -> Target:
        tree = self._tree
        top = place.partition("/")[0]
        if located := tree.languages.locate(place):
            language, name = located
            if language:
                return self._in_language(language, name, reader if language == own else language.tag)
            if tree.languages.base_is_unmarked:
                shares_folder = tree.layout.folder(own.spelling) == tree.layout.top
                return self._in_language(own if shares_folder else tree.languages.base, name, reader)
            if name in tree.shared and not is_page(name):
                return Target("file", name)
        address = self._addresses.by_place.get(place, place)
        if address.partition("/")[0] == SCHEMA and address in self._addresses.generated:
            return Target("generated", address, reader)
        exists = top not in ("..", ".") and os.path.exists(tree.repo.root / place)  # noqa: PTH110
        return Target("repo" if exists else "broken", place)

    def _in_language(self, written: Language, name: str, reader: str) -> Target:
        tree, base = self._tree, self._tree.languages.base.tag
        for tag in (reader, base):
            if name in tree.files[tag]:
                return Target("file", name, tag)
        for tag in (written.tag, base):
            if page := tree.pages[tag].get(name) or self._by_address[tag].get(stem(name)):
                return Target("page", page.source or page.name, reader)
        for address in (name, address_of(name)):
            if address in self._addresses.generated:
                return Target("generated", address, reader)
        return Target("broken", name)

    def page_at(self, target: Target) -> Page:
        """The page that a reader is shown for a target of the kind `page`."""
        tree, tag, name = self._tree, target.language, target.name
        return tree.translation(tag, name) or tree.sources.get(name) or tree.pages[tag][name]

    def has_anchor(self, page: Page, anchor: str) -> bool:
        """Whether `#anchor` leads somewhere on the built page. An unreadable page is given the benefit."""
        if not page.readable or _MADE_BY_RENDERING.fullmatch(anchor) or anchor in self._own_anchors(page):
            return True
        return anchor in self._aliases(page)

    def fault(self, page: Page, target: str) -> str | None:
        """Why a link is broken, if it is."""
        found = self.resolve(page, target)
        if found.kind == "broken":
            return f"{target} leads to no page or file."
        shown = self.page_at(found) if found.kind == "page" and found.fragment else None
        if shown and not self.has_anchor(shown, found.fragment):
            return f"{'This page' if shown is page else shown.name} has no anchor #{found.fragment}."
        return None


def _decoded(text: str) -> str:
    return unicodedata.normalize("NFC", unquote(text))
