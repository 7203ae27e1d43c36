"""The page that a host serves where there is no other.

Every file of the site that is not a page or part of the theme.

What follows a whole MkDocs build: our other files are added, and links are judged by what was built.
"""

import html
import json
import posixpath
import re
import shutil
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markupsafe import Markup

from specmill.core.files import digest
from specmill.core.findings import Finding
from specmill.docs.active_content import ACTIVE_ELEMENTS, find_tags
from specmill.docs.document import PageLink
from specmill.docs.links import SITEMAP, SchemaFile, is_external
from specmill.docs.names import stem
from specmill.docs.page import Page
from specmill.generate.files import is_ours
from specmill.release.record import NOTES_FILE, encode, label_of, record_path
from specmill.site.output import files_in, fresh_path, signature
from specmill.site.pages.content import Content
from specmill.site.pages.dashboard import WORDS_TEMPLATE
from specmill.site.pages.frame import INDEX, search_index
from specmill.site.pages.templating import Passage, render, translator
from specmill.site.plan.copies import Copy, copies_of
from specmill.site.plan.linking import broken_link, requested_path
from specmill.site.plan.navigation import unknown_entry
from specmill.site.plan.planning import Edition, Site, SitePage, redirects
from specmill.site.plan.versions import with_references
from specmill.site.words import TEMPLATE


def not_found_page(site: Site, edition: Edition) -> str:
    """The root's page holds every language, since most hosts serve no other."""
    shown = site.editions.values() if edition is site.base else [edition]
    return render(
        "not-found.html",
        edition,
        site=site,
        editions=[(each, translator(each)) for each in shown],
        root=urlsplit(site.settings.url).path,
        urls=sorted(page.url for page in site.base.pages.values()),
    )


@dataclass(frozen=True)
class Extra:
    key: str
    make: Callable[[], bytes | str | Path]

    @classmethod
    def copy_of(cls, path: Path) -> "Extra":
        return cls(signature(path), lambda: path)

    def write(self, out: Path, name: str) -> None:
        content = self.make()
        if isinstance(content, Path):
            shutil.copyfile(content, fresh_path(out, name))
        else:
            fresh_path(out, name).write_bytes(content.encode() if isinstance(content, str) else content)


def extras(content: Content, passages: Callable[[SitePage], list[Passage]]) -> dict[str, Extra]:
    """By place on the site. Of two for one place, the later stands."""
    site = content.site
    layout = digest(site.setup, content.linker.signature)
    found = {place: _unchanged(copy) for place, copy in copies_of(site).at_ids.items()}
    found[".nojekyll"] = Extra("", bytes)
    if site.settings.url:
        found[SITEMAP] = Extra(layout, partial(_sitemap, site))
    found |= _raw_files(content)
    if site.tree.languages.others:
        found[WORDS_TEMPLATE] = Extra.copy_of(TEMPLATE)
    found |= {name: Extra.copy_of(path) for name, path in content.mermaid.items()}
    found |= {name: Extra(key, make) for name, key, make in content.editor.files()}
    for edition in site.editions.values():
        found[f"{edition.prefix}404.html"] = Extra(
            digest(layout, site.name), partial(not_found_page, site, edition)
        )
        for alias, page in redirects(site, edition):
            target = alias.root + page.url
            found[alias.dest] = Extra(
                layout, partial(render, "redirect.html", edition, tag=edition.tag, url=target)
            )
    found |= {name: Extra.copy_of(path) for name, path in site.static.items()}
    for edition in site.editions.values():
        pages = edition.pages.values()
        key = digest(
            *(
                f"{content.body_key(page)} {page.dest} {page.title} {page.content_language.tag}"
                for page in pages
                if page.kind != "dashboard"
            )
        )
        found[edition.prefix + INDEX] = Extra(key, partial(_index, edition, passages))
    for page in site.pages():
        found.pop(page.dest, None)
    return found


def _raw_files(content: Content) -> Iterator[tuple[str, Extra]]:
    """A generated file is served as it should be, even where it is missing or stale. A user's own is kept."""
    schemas, record = content.site.schemas, record_path(content.site.repo)
    made_up = {
        name: number for name in schemas.versions.states if (number := schemas.steps.to(name).made_up_number)
    }

    for address, (version, file) in schemas.raw_files.items():
        name = address.split("/", 2)[-1]
        is_output = version and name in schemas.output_files and not schemas.facts(version).fault
        if is_output and (not file or is_ours(file.read())):
            key = digest(content.site.setup, schemas.facts(version).key)
            yield address, Extra(key, partial(schemas.output, version, name))
        elif file and file.source.commit:
            yield address, Extra(f"{file.source.commit} {file.path}", file.read)
        elif file and made_up and (file.path == record or file.path.name == NOTES_FILE):
            key = digest(signature(file.path), ascii(made_up))
            yield address, Extra(key, partial(_without_numbers, file, made_up))
        elif file:
            yield address, Extra.copy_of(file.path)
    copies = copies_of(content.site)
    yield from ((place, _unchanged(copy)) for place, copy in copies.referred.items())
    for place, (copy, changed) in copies.rewritten.items():
        key = digest(content.site.setup, copy.linked.digest, ascii(changed))
        yield place, Extra(key, partial(with_references, copy.version.source, copy.linked.path, changed))


def _without_numbers(file: SchemaFile, numbers: Mapping[str, str]) -> bytes:
    """The record, or a release's notes, without the number of each of these releases."""
    content = file.read()
    if file.path.name == NOTES_FILE:
        for name, number in numbers.items():
            content = content.replace(label_of(name, number).encode(), name.encode())
        return content
    record = json.loads(content)
    for entry in record["releases"]:
        if (entry.get("name") or entry["date"]) in numbers:
            del entry["version"]
    return encode(record)


def _unchanged(copy: Copy) -> Extra:
    return Extra(copy.linked.digest, copy.file.read)


def _index(edition: Edition, passages: Callable[[SitePage], list[Passage]]) -> bytes:
    return search_index((page, passages(page)) for page in edition.pages.values() if page.kind != "dashboard")


def _sitemap(site: Site) -> str:
    root = html.escape(site.settings.url)
    entries = []
    for address in dict.fromkeys(page.address for page in site.pages()):
        pages = [page for edition in site.editions.values() if (page := edition.pages.get(address))]
        links = "".join(
            f'<xhtml:link rel="alternate" hreflang="{page.edition.tag}" href="{root}{page.url}"/>'
            for page in pages
        )
        entries += [f"<url><loc>{root}{page.url}</loc>{links}</url>\n" for page in pages]
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
        f' xmlns:xhtml="http://www.w3.org/1999/xhtml">\n{"".join(entries)}</urlset>\n'
    )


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
