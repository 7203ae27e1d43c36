"""What follows a whole MkDocs build: our other files are added, and links are judged by what was built."""

import html
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markupsafe import Markup

from specmill.core.findings import Finding
from specmill.docs.addresses import SITEMAP
from specmill.docs.links import is_external
from specmill.docs.markdown.active import ACTIVE_ELEMENTS
from specmill.docs.markdown.document import PageLink
from specmill.docs.markdown.tags import find_tags
from specmill.docs.names import stem
from specmill.docs.page import Page
from specmill.site.extras import Extra, extras
from specmill.site.output import files_in
from specmill.site.pages.body import Passage
from specmill.site.pages.content import Content
from specmill.site.pages.search import INDEX
from specmill.site.pages.templating import render
from specmill.site.plan.edition import SitePage
from specmill.site.plan.linking import broken_link, requested_path
from specmill.site.plan.navigation import unknown_entry

_ID = re.compile(r"""\s(?:id|name)=(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_KNOWN_TO_BROWSERS = re.compile(r"|top|:~:.*|!?/.*")
"""The last is a route, which a script on the page follows."""


class BuiltPages:
    """The pages of a whole build, as MkDocs and the plugins have left their content."""

    def __init__(self, content: Content) -> None:
        self._content, self._site = content, content.site
        self._passages: dict[SitePage, list[Passage]] = {}
        self._links: dict[SitePage, dict[str, bool]] = {}
        """The addresses that each page refers to, and whether as an image."""
        self._rendered: dict[str, SitePage] = {}
        """By place, with composed letters as in `_files`."""
        self._files: dict[str, Path] = {}
        self._anchors = cache(self._read_anchors)

    def add(self, page: SitePage, title: str, content: str, passages: list[Passage]) -> None:
        is_for_mkdocs = self._site.tree.is_for_mkdocs
        self._passages[page], self._rendered[unicodedata.normalize("NFC", page.dest)] = passages, page
        if page.kind == "plugin" or (page.document and is_for_mkdocs):
            page.title = Markup(title).striptags() or page.title
        if page.document and is_for_mkdocs and not page.is_fallback:
            # A script or frame may load what the host provides, and a plugin may replace its own element.
            tags = (tag for tag in find_tags(content, plain=False) if tag.name not in ACTIVE_ELEMENTS)
            paths = (
                (name, url)
                for tag in tags
                if tag.name != "use" and "-" not in tag.name
                for name, url in tag.paths()
            )
            self._links[page] = {url: name != "href" for name, url in paths if not is_external(url)}

    def complete(self, out: Path) -> list[str]:
        """Writes our files where MkDocs has none, and reports the dead links. Returns the names of ours."""
        content, site = self._content, self._site
        site.written = self._files = _by_composed_name(out)
        ours = extras(content, lambda page: self._passages.get(page, []))
        replaced = {edition.prefix + INDEX for edition in site.editions.values()}
        if site.tree.languages.others and not site.settings.has_own_i18n:
            replaced.add(SITEMAP)
        # The pages of one language were written before those of the next had moved.
        moved = content.moved if site.tree.languages.others else {}
        for dest, page in moved.items():
            url = "../" * dest.count("/") + page.url
            ours[dest] = Extra(
                "", partial(render, "redirect.html", page.edition, tag=page.edition.tag, url=url)
            )
        if site.tree.is_for_mkdocs:
            ours = {name: extra for name, extra in ours.items() if name not in site.static}
        folders = {posixpath.dirname(name) for name in self._files}
        written = [name for name in ours if name in replaced or self._has_room(name, folders)]
        for name in written:
            ours[name].write(out, name)
        self._files = _by_composed_name(out)
        content.findings += self._dead_links()
        return written

    def _has_room(self, name: str, folders: set[str]) -> bool:
        is_folder = name in folders or any(folder.startswith(f"{name}/") for folder in folders)
        return not is_folder and self._files.keys().isdisjoint(map(str, (name, *Path(name).parents)))

    def _dead_links(self) -> Iterator[Finding]:
        for page, links in self._links.items():
            assert page.document
            self._content.judged.add(page.document.path)
            for url, is_image in links.items():
                if cause := self._fault(page.dest, url):
                    link = _as_written(page.document, url) or PageLink(1, url, is_image)
                    yield broken_link(page.document, link, cause.replace("{link}", link.target, 1))
        base = self._content.menu_links.get(self._site.base.tag, [])
        for tag, entries in self._content.menu_links.items():
            # A language may lack a page of the base.
            for url, name in entries if tag == self._site.base.tag else set(entries).difference(base):
                is_own = tag == self._site.base.tag or not self._site.named_in_nav(self._site.base, name)
                if (
                    is_own
                    and not (is_external(url) or url.startswith(("/", "../")))
                    and self._fault("", url.partition("#")[0])
                ):
                    yield unknown_entry(self._site, name)

    def _fault(self, dest: str, url: str) -> str | None:
        """Why a link in the file at `dest` leads nowhere. What lies outside the site is not judged."""
        root = f"{unquote(urlsplit(self._site.settings.url).path).rstrip('/')}/"
        place = requested_path(root + dest, url)
        if not f"{place}/".startswith(root) and not url.partition("#")[0].endswith(".md"):
            return None
        place = place[len(root) :] if f"{place}/".startswith(root) else place
        names = (place, posixpath.join(place, "index.html"), f"{place}.html")
        if not (name := next((name for name in names if name in self._files), None)):
            return "{link} leads to no page or file."
        anchor = url.partition("#")[2]
        anchors = None if _KNOWN_TO_BROWSERS.fullmatch(anchor) else self._anchors(name)
        if anchors is None or not anchors.isdisjoint((anchor, unquote(anchor))):
            return None
        page = self._rendered[name]
        subject = "This page" if page.dest == dest else (page.document or page).name
        return f"{subject} has no anchor #{unquote(anchor)}."

    def _read_anchors(self, name: str) -> set[str] | None:
        """None for a file that MkDocs has not rendered, such as a redirect or an application."""
        if name not in self._rendered:
            return None
        text = self._files[name].read_text("utf-8", errors="replace")
        return {html.unescape("".join(found)) for found in _ID.findall(text)}


def _by_composed_name(folder: Path) -> dict[str, Path]:
    return {unicodedata.normalize("NFC", name): path for name, path in files_in(folder).items()}


def _as_written(document: Page, url: str) -> PageLink | None:
    """The link that MkDocs made this address from. It has none if a snippet or a plugin brought it."""

    def ending(target: str) -> tuple[str, str]:
        path, _, anchor = unquote(target).partition("#")
        steps = [step for step in stem(path).removesuffix(".html").split("/") if step not in ("", ".", "..")]
        return "".join([step for step in steps if step not in ("index", "README")][-1:]), anchor

    name, anchor = ending(url)
    links = document.outline.links
    alike = (
        *(link for link in links if link.target == url),
        *(link for link in links if ending(link.target) == (name, anchor)),
        *(link for link in links if anchor and ending(link.target)[1] == anchor),
    )
    return next((link for link in alike if not is_external(link.target)), None)
