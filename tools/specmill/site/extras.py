"""Makes the site's files that are neither pages nor part of the theme.

These are the schemas' files, the docs' images, the scripts, the redirects, the sitemap, and each language's
search index and 404 page.
"""

import html
import json
import shutil
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from markupsafe import Markup

from specmill.core.files import digest
from specmill.docs.links import SITEMAP, SchemaFile
from specmill.generate.files import may_overwrite
from specmill.release.record import NOTES_FILE, encode, label_of, record_path
from specmill.site.output import files_in, folders_above, fresh_path, signature
from specmill.site.pages.content import Content
from specmill.site.pages.dashboard import WORDS_TEMPLATE
from specmill.site.pages.templating import Passage, render, translator
from specmill.site.plan.linking import BuiltLinks
from specmill.site.plan.planning import SEARCH_INDEX, Site, SitePage, Subsite
from specmill.site.words import TEMPLATE, language_name

_LAST_TIER = 10_000
_FULLY_INDEXED_REFERENCES = 4
"""Of any older reference, only what no newer one has is indexed. Dozens of tags would swamp the results."""


@dataclass(frozen=True)
class ExtraFile:
    """A file of the site that is made only when its key, which covers its inputs, has changed."""

    key: str
    make: Callable[[], bytes | str | Path]
    """Returns the content, or a file to copy."""

    @classmethod
    def copy_of(cls, path: Path) -> "ExtraFile":
        return cls(signature(path), lambda: path)

    def write(self, out: Path, name: str) -> None:
        content = self.make()
        if isinstance(content, Path):
            shutil.copyfile(content, fresh_path(out, name))
        else:
            fresh_path(out, name).write_bytes(content.encode() if isinstance(content, str) else content)


def extra_files(content: Content, passages: Callable[[SitePage], list[Passage]]) -> dict[str, ExtraFile]:
    """Returns all the files by dest. Of two with one dest the later wins, and a page beats both."""
    site = content.site
    layout_key = digest(site.setup, content.linker.signature)
    files = {dest: ExtraFile(copy.file.digest, copy.read) for dest, copy in site.copies.at_ids.items()}
    files[".nojekyll"] = ExtraFile("", bytes)
    if site.settings.url:
        files[SITEMAP] = ExtraFile(layout_key, partial(_sitemap, site))
    files |= _schema_files(site)
    if site.tree.languages.others:
        files[WORDS_TEMPLATE] = ExtraFile.copy_of(TEMPLATE)
    files |= {dest: ExtraFile.copy_of(path) for dest, path in content.mermaid.items()}
    files |= {dest: ExtraFile(key, make) for dest, key, make in content.editor.files()}
    for subsite in site.subsites.values():
        key = digest(layout_key, site.name)
        files[f"{subsite.prefix}404.html"] = ExtraFile(key, partial(_not_found_page, site, subsite))
        for redirect, page in site.redirects(subsite):
            files[redirect.dest] = ExtraFile(layout_key, partial(_redirect_page, redirect.root, page))
    files |= {dest: ExtraFile.copy_of(path) for dest, path in site.static.items()}
    for subsite in site.subsites.values():
        pages = [page for page in subsite.pages.values() if page.kind != "dashboard"]
        inputs = (
            f"{content.body_key(page)} {page.dest} {page.title} {page.content_language.tag}" for page in pages
        )
        files[subsite.prefix + SEARCH_INDEX] = ExtraFile(
            digest(*inputs),
            partial(_search_index, pages, passages),
        )
    for page in site.pages():
        files.pop(page.dest, None)
    return files


class BuiltPages:
    """Collects the pages of a whole MkDocs build, in order to add our files to it when it is done."""

    def __init__(self, content: Content) -> None:
        self._content, self._site = content, content.site
        self._passages: dict[SitePage, list[Passage]] = {}
        self._html: dict[SitePage, str] = {}

    def add(self, page: SitePage, title: str, content: str, passages: list[Passage]) -> None:
        """Notes a page as MkDocs and the plugins have left it."""
        self._passages[page] = passages
        if page.kind == "plugin" or (page.document and self._site.tree.is_for_mkdocs):
            page.title = Markup(title).striptags() or page.title
        if self._site.tree.is_for_mkdocs and not page.is_fallback:
            self._html[page] = content

    def complete(self, out: Path) -> list[str]:
        """Adds our files to those of MkDocs, reports the dead links, and returns our files' dests."""
        content, site = self._content, self._site
        site.written = _files_by_nfc_name(out)
        files = extra_files(content, lambda page: self._passages.get(page, []))
        # These replace the files that MkDocs has written.
        replaced = {subsite.prefix + SEARCH_INDEX for subsite in site.subsites.values()}
        if site.tree.languages.others and not site.settings.has_own_i18n:
            replaced.add(SITEMAP)
        # The pages of one language were written, with their links, before those of the next had moved.
        for dest, page in content.moved.items() if site.tree.languages.others else ():
            files[dest] = ExtraFile("", partial(_redirect_page, "../" * dest.count("/"), page))
        if site.tree.is_for_mkdocs:
            files = {dest: extra for dest, extra in files.items() if dest not in site.static}
        folders = {folder for dest in site.written for folder in folders_above(dest)}

        def is_free(dest: str) -> bool:
            return dest not in folders and site.written.keys().isdisjoint([dest, *folders_above(dest)])

        added = [dest for dest in files if dest in replaced or is_free(dest)]
        for dest in added:
            files[dest].write(out, dest)
        links = BuiltLinks(site, self._passages, _files_by_nfc_name(out))
        for page, page_html in self._html.items():
            if page.document:
                content.links_checked.add(page.document.path)
                content.findings += links.page_findings(page, page.document, page_html)
        content.findings += links.menu_findings(content.menu_links)
        return added


def _files_by_nfc_name(folder: Path) -> dict[str, Path]:
    return {unicodedata.normalize("NFC", name): path for name, path in files_in(folder).items()}


def _schema_files(site: Site) -> Iterator[tuple[str, ExtraFile]]:
    """Yields the files under `schema/`.

    An output is served as it should be, even if the repo's is missing or stale. A user's own file of that
    name is served as it is.
    """
    schemas, record = site.schemas, record_path(site.repo)
    history = schemas.history.by_page
    unannounced = {
        name: entry.unannounced_number for name, entry in history.items() if entry.unannounced_number
    }
    for dest, (version, file) in schemas.raw_files.items():
        name = dest.split("/", 2)[-1]
        is_output = version and name in schemas.output_files and not schemas.summary(version).error
        if is_output and (not file or may_overwrite(file.read())):
            key = digest(site.setup, schemas.summary(version).key)
            yield dest, ExtraFile(key, partial(schemas.output, version, name))
        elif file and file.source.commit:
            yield dest, ExtraFile(f"{file.source.commit} {file.path}", file.read)
        elif file and unannounced and (file.path == record or file.path.name == NOTES_FILE):
            key = digest(signature(file.path), ascii(unannounced))
            yield dest, ExtraFile(key, partial(_without_numbers, file, unannounced))
        elif file:
            yield dest, ExtraFile.copy_of(file.path)
    for dest, copy in site.copies.referenced.items():
        yield dest, ExtraFile(copy.file.digest, copy.read)
    for dest, (copy, references) in site.copies.rewritten.items():
        key = digest(site.setup, copy.file.digest, ascii(references))
        yield dest, ExtraFile(key, partial(copy.read_with, references))


def _without_numbers(file: SchemaFile, numbers: Mapping[str, str]) -> bytes:
    """Returns the record of releases, or a release's notes, without the numbers of these releases."""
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


def _not_found_page(site: Site, subsite: Subsite) -> str:
    """Renders a 404 page. The one at the root holds every language, because most hosts serve no other."""
    subsites = site.subsites.values() if subsite is site.base else [subsite]
    return render(
        "not-found.html",
        subsite,
        site=site,
        subsites=[(shown, translator(shown)) for shown in subsites],
        root=urlsplit(site.settings.url).path,
        urls=sorted(page.url for page in site.base.pages.values()),
    )


def _redirect_page(root: str, target: SitePage) -> str:
    """Renders a redirect. `root` is the URL of the site's root, relative to the redirect."""
    return render("redirect.html", target.subsite, tag=target.subsite.tag, url=root + target.url)


def _sitemap(site: Site) -> str:
    root = html.escape(site.settings.url)
    entries = []
    for address in dict.fromkeys(page.address for page in site.pages()):
        pages = [page for subsite in site.subsites.values() if (page := subsite.pages.get(address))]
        links = "".join(
            f'<xhtml:link rel="alternate" hreflang="{page.subsite.tag}" href="{root}{page.url}"/>'
            for page in pages
        )
        entries += [f"<url><loc>{root}{page.url}</loc>{links}</url>\n" for page in pages]
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
        f' xmlns:xhtml="http://www.w3.org/1999/xhtml">\n{"".join(entries)}</urlset>\n'
    )


def _search_index(pages: list[SitePage], passages_of: Callable[[SitePage], list[Passage]]) -> bytes:
    """Writes one language's index for the theme's `search.js`: an entry for each page, then its sections'.

    The browser fetches it at the first query. It corrects an unknown word, or else splits it into known ones.
    """
    entries: list[dict[str, object]] = []
    indexed: set[str] = set()
    for page in sorted(pages, key=_search_tier):
        if not (passages := passages_of(page)):
            continue
        opening, *sections = passages
        if page.kind == "reference":
            if _search_tier(page) >= _FULLY_INDEXED_REFERENCES:
                sections = [section for section in sections if section.title not in indexed]
            indexed.update(section.title for section in sections)
        subsite, url, title = page.subsite, page.url, opening.title or page.title
        if page.document and page.version and page.state != "latest":
            title += f" · {subsite.version_name(page.section, page.version)}"
        entries.append(
            {
                "location": url,
                "title": title,
                "text": opening.text,
                "tier": _search_tier(page),
            }
        )
        if page.content_language != subsite.language:
            entries[-1]["language"] = language_name(page.content_language, subsite.language)
        entries += [
            {
                "location": f"{url}#{section.anchor}",
                "title": section.title,
                "text": section.text,
            }
            for section in sections
        ]
    return msgspec.json.encode({"docs": entries})


def _search_tier(page: SitePage) -> int:
    """Ranks a page in search, which lists lower tiers first. The latest version shares the lowest."""
    if page.kind in ("listing", "versions", "changes"):
        return _LAST_TIER
    return page.subsite.versions[page.section].menu_order.index(page.version) if page.version else 0
