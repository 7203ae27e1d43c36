"""Every file of the site that is not a page or part of the theme."""

import html
import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from specmill.core.files import digest
from specmill.docs.addresses import SITEMAP, SchemaFile
from specmill.generate.marker import is_ours
from specmill.release.stored.change_lists import NOTES_FILE
from specmill.release.stored.formats import encode
from specmill.release.stored.record import label_of, record_path
from specmill.site.output import fresh_path, signature
from specmill.site.pages.body import Passage
from specmill.site.pages.content import Content
from specmill.site.pages.dashboard import WORDS_TEMPLATE
from specmill.site.pages.not_found import not_found_page
from specmill.site.pages.search import INDEX, search_index
from specmill.site.pages.templating import render
from specmill.site.plan.copies import Copy, copies_of
from specmill.site.plan.edition import Edition, SitePage
from specmill.site.plan.planning import Site
from specmill.site.plan.references import with_references
from specmill.site.plan.versions import redirects
from specmill.site.words.catalogs import TEMPLATE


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
