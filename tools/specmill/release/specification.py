"""Turns a page of the draft specification into a release's: its links, `$id`s and translation record.

The specification's part in a release: the state of its translations, what changed in it, and its copy.
"""

import os
import posixpath
import re
import shlex
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from specmill.core.findings import Finding, Refusal
from specmill.docs.frontmatter import set_entry
from specmill.docs.languages import Language, canonical_tag
from specmill.docs.links import SCHEMA, Addresses, is_external
from specmill.docs.names import is_draft, specification_version, version_of
from specmill.docs.page import Page, read_outline
from specmill.docs.record import Stamp, link_hash, quoted, stamps
from specmill.docs.tree import Tree
from specmill.release.frozen import is_in_version, page_differences, pages_of
from specmill.release.schema_copy import Renaming, root_id
from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.settings import DRAFT
from specmill.repo.version import Version
from specmill.schema.model import Schema
from specmill.translations.marking import record_for_copy, with_carried_record
from specmill.translations.report import StatusReport
from specmill.translations.states import Row, is_preparing, page_states, state_findings, summarize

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


_NOT_CURRENT = ("missing", "outdated", "unverified")
_FORBIDDEN = {"current": _NOT_CURRENT, "reviewed": (*_NOT_CURRENT, "unreviewed")}


class CopiedFile(NamedTuple):
    """A page or another file of the released specification."""

    language: Language
    original: Path
    name: str
    path: Path
    data: bytes
    is_frozen: bool = False
    """Whether it is a page that is written in the base language."""


def translation_findings(tree: Tree, name: str) -> Iterator[Finding]:
    """A notice for each language, and an error for each thing that `release-requires` forbids."""
    rows = _rows(tree, name) or _rows(tree, None)
    required = tree.settings.release_requires
    errors = {row: [each for each in row.findings if each.level == "error"] for row in rows}
    for tag in dict.fromkeys(row.language for row in rows):
        in_language = [row for row in rows if row.language == tag]
        summary = summarize(in_language)
        counts = [
            *summary.counts.items(),
            ("with errors", sum(bool(errors[row]) for row in in_language)),
            ("awaiting review", sum(row.awaits_review for row in in_language)),
        ]
        listed = ", ".join(f"{count} {state}" for state, count in counts if count)
        message = f"The specification in {tag}: {summary.percent:g}% translated ({listed})."
        yield Finding("specification-translation", message, level="notice")
    if preparing := [language for language in tree.languages.others if is_preparing(tree, language.tag)]:
        yield from StatusReport(tree, preparing).preparing_notices()
    failing = {state for demand in required for state in _FORBIDDEN.get(demand, ())}
    for row in rows:
        yield from state_findings(tree, row, failing)
        if "no-errors" in required and not row.preparing:
            yield from errors[row]


def copy_specification(tree: Tree, schema: Schema, name: str) -> list[CopiedFile]:
    """The draft specification as version `name`, in every language. `schema` is what is being released.

    Nothing is copied where there is no draft, or where a version that exists has its specification already.
    """
    languages = [language for language in tree.languages if not _is_omitted(tree, language)]
    names = [(language, each) for language in languages for each in _names(tree, language.tag)]
    taken = next(((language, each) for language, each in names if is_in_version(tree, each, name)), None)
    has_draft = any(_is_in_draft(tree, each) for _, each in names)
    if not has_draft or (taken and not schema.version.is_draft):
        return []
    copier = _copier(tree, schema, name)
    copies = [*_copies(tree, languages, copier), *_hidden_copies(tree, languages, copier)]
    for path in [tree.path_of(*taken)] if taken else [copy.path for copy in copies if copy.path.exists()]:
        fix = "Remove it, or choose another date or number."
        raise Refusal(
            Finding("specification-exists", f"A specification for {name} already exists.", path, fix=fix)
        )
    if tree.repo.has_site:
        _require_as_private(tree, copies)
    return copies


def _require_as_private(tree: Tree, copies: list[CopiedFile]) -> None:
    """Refuses to publish what the site leaves out of the draft, unless it leaves out the whole draft."""
    is_private = tree.layout.mkdocs.keeps_off_the_site
    if tree.layout.mkdocs.files and not all(is_private(copy.original) for copy in copies if copy.is_frozen):
        for copy in (copy for copy in copies if is_private(copy.original) and not is_private(copy.path)):
            message = "mkdocs.yml keeps this file off the site, but not the release's copy of it."
            fix = "Move it out of the draft, or let the pattern cover each version: `specification/*/`."
            raise Refusal(Finding("excluded-released", message, copy.original, fix=fix))


def omissions(tree: Tree, copies: Sequence[CopiedFile]) -> Iterator[Finding]:
    """A notice for each language that the copies leave out, with the command that makes its own."""
    if page := next((copy for copy in copies if copy.is_frozen), None):
        folder = tree.repo.relative(page.path.parents[_inner(page.name).count("/")])
        for language in tree.languages.others:
            if _is_omitted(tree, language):
                message = f"`release-omits` leaves out the specification in {language.tag}."
                command = f"specmill translations new --lang {language.tag} {shlex.quote(folder)}"
                fix = f"After the release, make it from the draft's translation with `{command}`."
                yield Finding("translation-omitted", message, fix=fix, level="notice")


def revised_pages(tree: Tree, schema: Schema, previous: str, name: str) -> tuple[str, ...]:
    """The pages and files in which the specification to be released as `name` differs from `previous`'s.

    They are those of the base language, by their names within the specification. Wrapping does not count.
    """
    folder = next(filter(None, (_folder_of(tree, each) for each in (name, None))), None)
    if not folder:
        return ()
    # The links that a release points at its own version must not look like changes.
    copier = _copier(tree, schema, _folder_of(tree, previous) or previous, folder)
    old = {_inner(each): page.data for each, page in pages_of(tree, previous).items()}
    new = {_inner(each): page for each, page in pages_of(tree, folder).items()}
    revised = old.keys() ^ new.keys()
    revised |= {each for each in old.keys() & new.keys() if _differs(old[each], new[each], copier)}
    files = tree.files[tree.languages.base.tag]
    before, after = (
        {
            _inner(each): path.read_bytes()
            for each, path in files.items()
            if is_in_version(tree, each, version)
        }
        for version in (previous, folder)
    )
    revised |= {each for each in before | after if before.get(each) != after.get(each)}
    return tuple(sorted(revised))


def _differs(released: bytes, page: Page, copier: PageCopier) -> bool:
    """A release that was copied by hand may still link to the draft."""
    texts = (page.data, copier.text(page)) if page.readable else (page.data,)
    return all(any(page_differences(released, text, page.path)) for text in texts)


def _is_omitted(tree: Tree, language: Language) -> bool:
    return language != tree.languages.base and language.tag in map(canonical_tag, tree.settings.release_omits)


def _copies(tree: Tree, languages: list[Language], copier: PageCopier) -> Iterator[CopiedFile]:
    rows = {row.page: row for row in _rows(tree, None)}
    for language in languages:
        for name, path in tree.files[language.tag].items():
            if _is_in_draft(tree, name):
                yield CopiedFile(language, path, copier.name(name), copier.path(path), path.read_bytes())
        for page in tree.pages[language.tag].values():
            # A translation goes by its source, or the copy would be a second translation of that.
            if not _is_in_draft(tree, page.source or page.name):
                continue
            name, path = copier.name(page.name), copier.path(page.path)
            if name == page.name:
                # Its folders are translated too, so none of them is called "draft".
                source = page.source or ""
                beside = posixpath.join(posixpath.dirname(source), posixpath.basename(name))
                name = copier.name(beside if version_of(source) else source)
                path = tree.path_of(language, name)
            data = copier.page(page, rows.get(page))
            is_frozen = language == tree.languages.base and not page.outline.generated
            yield CopiedFile(language, page.path, name, path, data, is_frozen)


def _hidden_copies(tree: Tree, languages: list[Language], copier: PageCopier) -> Iterator[CopiedFile]:
    """The draft's tracked hidden files, such as `.nav.yml` or a snippet, which the tree does not list."""
    checkout, draft = tree.repo.checkout, _folder_of(tree, None)
    if not (checkout and draft):
        return
    folders = {tree.layout.specification(each.spelling, draft): each for each in reversed(languages)}
    for folder, language in folders.items():
        for path in checkout.paths("ls-files", "-z", "--", checkout.pathspec(folder)):
            inner = path.relative_to(folder).as_posix()
            if "/." in f"/{inner}" and inner != "." and path.is_file() and not path.is_symlink():
                name = copier.name(f"{SPECIFICATION}/{draft}/{inner}")
                yield CopiedFile(language, path, name, copier.path(path), path.read_bytes())


def _copier(tree: Tree, schema: Schema, name: str, folder: str | None = None) -> PageCopier:
    renaming = Renaming(tree.repo, schema, name)
    identifiers = [uri for uri, _ in filter(None, (root_id(file) for file in schema.files[:1]))]
    folder = folder or _folder_of(tree, None) or tree.repo.layout.settings.draft
    return PageCopier(tree, schema.version, folder, name, renaming.ids(), identifiers)


def _rows(tree: Tree, version: str | None) -> list[Row]:
    folder = _folder_of(tree, version)
    return (
        [row for row in page_states(tree) if specification_version(tree.repo, row.name) == folder]
        if folder
        else []
    )


def _folder_of(tree: Tree, version: str | None) -> str | None:
    """How the base language spells the folder of a version of the specification, or of the draft."""
    found = (
        name
        for name in tree.sources
        if (is_in_version(tree, name, version) if version else _is_in_draft(tree, name))
    )
    return specification_version(tree.repo, next(found, ""))


def _is_in_draft(tree: Tree, name: str) -> bool:
    return is_draft(tree.repo, specification_version(tree.repo, name))


def _names(tree: Tree, tag: str) -> list[str]:
    return [*tree.pages[tag], *tree.files[tag]]


def _inner(name: str) -> str:
    """The name within its version. A version that is one page has just an index."""
    return name.split("/", 2)[2] if version_of(name) else "index.md"
