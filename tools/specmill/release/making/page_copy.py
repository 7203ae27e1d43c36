"""Turns a page of the draft specification into a release's: its links, `$id`s and translation record."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from specmill.docs.addresses import SCHEMA, Addresses
from specmill.docs.links import is_external
from specmill.docs.markdown.frontmatter import set_entry
from specmill.docs.names import version_of
from specmill.docs.page import Page
from specmill.docs.reading import read_outline
from specmill.docs.record import Stamp, link_hash, quoted, stamps
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.settings.schema import DRAFT
from specmill.repo.version import Version
from specmill.translations.status.marking import record_for_copy, with_carried_record
from specmill.translations.status.states import Row

_URL = re.compile(r"https?://[^\s<>\"'`()\[\]]+")
_PAGE_ENDING = r"(?:\.[A-Za-z][\w-]*)?\.(?i:mdx?)"
_SNIPPETS = re.compile(r"(?m)^[ \t]*-+8<-+(?:[ \t]+\S.*|\s*?\n(?:.*\n)*?[ \t]*-+8<-+)")
"""A line, or a block of lines, that names files for `pymdownx.snippets` to include."""
_OTHER_TOOLS_ADDRESSES = re.compile(r"(?m)^(?:permalink|slug|url)[ \t]*[:=].*|\{[{%][^{}\n]*[%}]\}[^\s)]*")
"""The address that a page gives itself, and a template's tag, as Jekyll and Hugo have for links."""
_QUOTED_RELATIVE_PATH = re.compile(r"""(?<=["'])\.\.?/[^"'\n]*""")
_FORGES = ("github.com", "raw.githubusercontent.com", "gitlab.com", "codeberg.org", "bitbucket.org")


class PageCopier:
    """Copies from the specification's `folder` to the version `name`, which `version` of the schema becomes.

    `new_ids` maps old `$id`s to new ones. `own_urls` are addresses that are known to be this project's.
    """

    def __init__(
        self,
        tree: Tree,
        version: Version,
        folder: str,
        name: str,
        new_ids: Mapping[str, str],
        own_urls: Iterable[str],
    ) -> None:
        self._tree = tree
        self._version = version
        self._folder = folder
        self._name = name
        self._new_ids = new_ids
        self._hashes: dict[Page, dict[str, Stamp]] = {}
        mkdocs, checkout = tree.layout.mkdocs, tree.repo.checkout
        settings = (mkdocs.text("site_url"), mkdocs.text("repo_url"), checkout.origin_url if checkout else "")
        # Another project's draft has no version of our name.
        self._own_sites = {_site_of(url) for url in (*own_urls, *settings) if url}

        drafts = "|".join(map(re.escape, {DRAFT, folder, version.name}))
        versioned = rf"(?:{SCHEMA}|{SPECIFICATION})/"
        # Each folder above the pages may or may not be in a link, and so may the language.
        above = "".join(f"(?:{re.escape(step)}/)?" for step in tree.layout.folder("\0").split("/"))
        language = r"(?:[\w-]+/)?"
        above = above.replace("(?:\0/)?", language) if "\0" in above else above + language
        self._draft_segment = re.compile(rf"(?<![^/])(?:{drafts})(?=(?:{_PAGE_ENDING})?(?![^/#?]))")
        self._draft_address = re.compile(rf"(?:\.\./)*/?{above}{versioned}(?:{drafts})")
        self._draft_path = re.compile(rf"\b({versioned})(?:{drafts})(?![\w-]|\.\w)")

    @cached_property
    def _addresses(self) -> Addresses:
        return Addresses(self._tree)

    def name(self, name: str) -> str:
        """The name of a page or file in the release."""
        if version_of(name) is None:
            return self._draft_segment.sub(self._name, name, 1)
        return name.replace(f"/{self._folder}/", f"/{self._name}/", 1)

    def path(self, path: Path) -> Path:
        """Where the copy lies, with its name spelled as the original's is."""
        docs = self._tree.layout.directory
        return docs / self._draft_segment.sub(self._name, path.relative_to(docs).as_posix(), 1)

    def page(self, page: Page, row: Row | None) -> bytes:
        """The whole copy. `row` is the state of a translation, which its copy keeps."""
        if not page.readable:
            return page.path.read_bytes()
        data = self.text(page)
        source = self._tree.sources.get(page.source or "")
        if source is page:
            return data
        declared = page.outline.declared_source
        if declared != self.name(declared):
            data = set_entry(data, page.path, "source", f"source: {quoted(self.name(declared))}\n")
        record = record_for_copy(row) if row else page.outline.record
        if not record:
            return data
        dated = self._dated_sections(source) if source else {}
        sections = stamps(dated.get(section.hash, section) for section in record.sections)
        links, name = self._link_hashes(page, record.links), self.name(page.source or record.source)
        return with_carried_record(page, data, replace(record, source=name, sections=sections, links=links))

    def _link_hashes(self, page: Page, among: frozenset[str]) -> frozenset[str]:
        kept = (target for target in _local_targets(page) if link_hash(target) in among)
        return frozenset(link_hash(self._local_link(page, target)) for target in kept)

    def _dated_sections(self, source: Page) -> dict[str, Stamp]:
        """Each section of the dated source, by the hash that it has in the draft."""
        if source not in self._hashes:
            dated = read_outline(self.text(source), source.path).sections if source.readable else ()
            self._hashes[source] = {
                old.hash: new for old, new in zip(source.outline.sections, dated, strict=True)
            }
        return self._hashes[source]

    def text(self, page: Page) -> bytes:
        """The page with its links to the draft, and what it includes from there, led to the release."""
        text = _URL.sub(lambda url: self._url(url[0]), page.data.decode())
        addresses = None if self._tree.repo.has_site else _OTHER_TOOLS_ADDRESSES
        for includes in filter(None, (_SNIPPETS, page.template_syntax, addresses)):
            text = includes.sub(lambda lines: self._include(page, lines[0]), text)
        for old, new in self._new_ids.items():
            text = re.sub(rf"(?<![\w/.-]){re.escape(old)}(?![\w/-])", new.replace("\\", r"\\"), text)
        for target in _local_targets(page):
            dated = self._local_link(page, target)
            if dated != target:
                for form in ("NFC", "NFD"):
                    text = self._retarget(
                        text, *(unicodedata.normalize(form, each) for each in (target, dated))
                    )
        return text.encode()

    def _include(self, page: Page, directive: str) -> str:
        directive = self._draft_path.sub(rf"\g<1>{self._name}", directive)
        return _QUOTED_RELATIVE_PATH.sub(lambda path: self._local_link(page, path[0]), directive)

    def _retarget(self, text: str, old: str, new: str) -> str:
        """Rewrites a destination wherever a link has it, and the link's text where that shows the path."""
        opening = r"""((?:\[[^\[\]\n]*)?\]\(\s*<?|\]:\s*<?|\b(?:href|src)\s*=\s*["']?)"""
        pattern = re.compile(rf"""{opening}{re.escape(old)}(?![^\s)>"'])""")
        return pattern.sub(lambda link: self._draft_path.sub(rf"\g<1>{self._name}", link[1]) + new, text)

    def _url(self, url: str) -> str:
        return self._draft_path.sub(rf"\g<1>{self._name}", url) if _site_of(url) in self._own_sites else url

    def _local_link(self, page: Page, target: str) -> str:
        moved = self._moved_file(page, target)
        if moved:
            return moved
        folder = posixpath.join(
            self._tree.layout.folder(page.language.spelling), posixpath.dirname(page.name)
        )
        for segment in self._draft_segment.finditer(target):
            if self._draft_address.fullmatch(
                posixpath.normpath(posixpath.join(folder, target[: segment.end()]))
            ):
                return target[: segment.start()] + self._name + target[segment.end() :]
        return target

    def _moved_file(self, page: Page, target: str) -> str | None:
        """The link to the release's file, if it leads to a file or an output of the schema's draft."""
        repo, version = self._tree.repo, self._version
        written = re.split("[#?]", target)[0]
        start = repo.root if written.startswith("/") else page.path.parent
        path = Path(os.path.normpath(start / written.lstrip("/")))
        if repo.root not in path.parents:
            return None
        if repo.layout.releases_are_tags:
            # A tag's files are in no folder, so the link goes to where the site serves them, if there is one.
            if not repo.has_site:
                return None
            address = self._addresses.by_place.get(repo.relative(path), "")
            served = address.replace(f"{SCHEMA}/{version.name}/", f"/{SCHEMA}/{self._name}/", 1)
            return served + target[len(written) :] if served != address else None
        moved = repo.layout.renamed(path, version, self._name)
        if moved == path and version.outputs and path.is_relative_to(version.outputs):
            outputs = repo.layout.planned(self._name, version, version.source).outputs or version.outputs
            moved = outputs / path.relative_to(version.outputs)
        if moved == path:
            return None
        # Only the steps that differ are replaced, so the link keeps its form.
        steps = written.split("/")
        for old, new in zip(path.parts, moved.parts, strict=False):
            if old != new and old in steps:
                steps[steps.index(old)] = new
        return "/".join(steps) + target[len(written) :]


def _local_targets(page: Page) -> list[str]:
    targets = (link.target for link in page.outline.links)
    return [target for target in dict.fromkeys(targets) if not is_external(target)]


def _site_of(url: str) -> tuple[str, ...]:
    """The host of an address or, where many projects share that host, the owner and the repository."""
    host, *steps = re.split("[/:]", re.sub(r"^(?:\w+://)?(?:[^/@]*@)?(?:www\.)?", "", url.strip().lower()))
    if host in _FORGES:
        return tuple(step.removesuffix(".git") for step in steps[:2])
    return (host.removesuffix(".github.io"), *steps[:1]) if host.endswith(".github.io") else (host,)
