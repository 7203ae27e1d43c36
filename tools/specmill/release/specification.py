"""Copies the draft specification for a release, in every language, and says what changed in it.

In the copy, links to the draft and its `$id`s lead to the release, and each translation keeps its state.
"""

import os
import posixpath
import re
import shlex
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from specmill.core.findings import Finding, Refusal, RuleName
from specmill.docs.frontmatter import set_entry
from specmill.docs.languages import Language, canonical_tag
from specmill.docs.links import SCHEMA, Addresses, is_external
from specmill.docs.names import is_draft, specification_version, version_of
from specmill.docs.page import Page, read_outline
from specmill.docs.record import RecordedSection, as_recorded, link_hash, quoted
from specmill.docs.tree import Tree
from specmill.release.frozen import is_in_version, page_differences, pages_of
from specmill.release.schema_copy import Renaming, root_id
from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.settings import DRAFT
from specmill.schema.model import Schema
from specmill.translations.marking import record_for_copy, with_carried_record
from specmill.translations.report import StatusReport
from specmill.translations.states import Row, is_preparing, page_states, state_findings, summarize

_NOT_CURRENT = ("missing", "outdated", "unverified")
_FORBIDDEN_STATES = {"current": _NOT_CURRENT, "reviewed": (*_NOT_CURRENT, "unreviewed")}
"""The states of a translation that each value of `release-requires` forbids."""

_URL = re.compile(r"https?://[^\s<>\"'`()\[\]]+")
_PAGE_ENDING = r"(?:\.[A-Za-z][\w-]*)?\.(?i:mdx?)"
_LINK_OPENING = r"""((?:\[[^\[\]\n]*)?\]\(\s*<?|\]:\s*<?|\b(?:href|src)\s*=\s*["']?)"""
"""Matches what precedes the target of an inline link, of a link definition, or of an HTML attribute."""
_SNIPPETS = re.compile(r"(?m)^[ \t]*-+8<-+(?:[ \t]+\S.*|\s*?\n(?:.*\n)*?[ \t]*-+8<-+)")
"""Matches a line, or a block of lines, that names files for `pymdownx.snippets` to include."""
_OTHER_TOOLS_ADDRESSES = re.compile(r"(?m)^(?:permalink|slug|url)[ \t]*[:=].*|\{[{%][^{}\n]*[%}]\}[^\s)]*")
"""Matches the address that a page gives itself, and a template tag, as Jekyll and Hugo use for links."""
_QUOTED_RELATIVE_PATH = re.compile(r"""(?<=["'])\.\.?/[^"'\n]*""")
_FORGES = ("github.com", "raw.githubusercontent.com", "gitlab.com", "codeberg.org", "bitbucket.org")


class CopiedFile(NamedTuple):
    """A page or another file of the released specification."""

    language: Language
    original: Path
    name: str
    path: Path
    data: bytes
    is_frozen: bool = False
    """Only pages in the base language that no tool generates are frozen."""


def copy_specification(tree: Tree, schema: Schema, name: str) -> list[CopiedFile]:
    """Copies the draft specification as version `name`, in memory. `schema` is what is being released.

    Nothing is copied if there is no draft, or if a version that exists has its specification already.
    """
    languages = [language for language in tree.languages if not _is_omitted(tree, language)]
    files = [
        (language, file)
        for language in languages
        for file in (*tree.pages[language.tag], *tree.files[language.tag])
    ]
    taken = [tree.path_of(language, file) for language, file in files if is_in_version(tree, file, name)]
    has_draft = any(_is_in_draft(tree, file) for _, file in files)
    if not has_draft or (taken and not schema.version.is_draft):
        return []
    copier = _Copier(tree, schema, _folder_of(tree, None) or tree.repo.layout.settings.draft, name)
    copies = [*copier.visible_files(languages), *copier.hidden_files(languages)]
    if taken := taken or [copy.path for copy in copies if copy.path.exists()]:
        message = f"A specification for {name} already exists."
        fix = "Remove it, or choose another date or number."
        raise Refusal(Finding(RuleName.SPECIFICATION_EXISTS, message, taken[0], fix=fix))
    # What the site leaves out of the draft must stay unpublished, unless it leaves out the whole draft.
    is_private = tree.layout.mkdocs.keeps_off_the_site
    may_exclude = tree.repo.has_site and tree.layout.mkdocs.files
    if may_exclude and not all(is_private(copy.original) for copy in copies if copy.is_frozen):
        for copy in copies:
            if is_private(copy.original) and not is_private(copy.path):
                message = "mkdocs.yml keeps this file off the site, but not the release's copy of it."
                fix = "Move it out of the draft, or let the pattern cover each version: `specification/*/`."
                raise Refusal(Finding(RuleName.EXCLUDED_RELEASED, message, copy.original, fix=fix))
    return copies


def revised_pages(tree: Tree, schema: Schema, previous: str, name: str) -> tuple[str, ...]:
    """Lists the pages and files in which the specification to release as `name` differs from `previous`.

    Only the base language counts, and wrapping does not. The names are those within the specification.
    """
    folder = _folder_of(tree, name) or _folder_of(tree, None)
    if not folder:
        return ()
    old_pages = {_inner_name(page.name): page for page in pages_of(tree, previous).values()}
    new_pages = {_inner_name(page.name): page for page in pages_of(tree, folder).values()}
    revised = old_pages.keys() ^ new_pages.keys()
    # A release links to its own version where the draft links to the draft, and that is no change.
    copier = _Copier(tree, schema, folder, _folder_of(tree, previous) or previous)
    for inner in old_pages.keys() & new_pages.keys():
        page = new_pages[inner]
        # A release that was copied by hand may still link to the draft, so either text will do.
        texts = (page.data, copier.relinked(page)) if page.readable else (page.data,)
        if all(any(page_differences(old_pages[inner].data, text, page.path)) for text in texts):
            revised.add(inner)
    old, new = _other_files(tree, previous), _other_files(tree, folder)
    revised.update(inner for inner in old | new if old.get(inner) != new.get(inner))
    return tuple(sorted(revised))


def translation_findings(tree: Tree, name: str) -> Iterator[Finding]:
    """Yields a notice of each language's progress, and an error for all that `release-requires` forbids."""
    rows = _translation_states(tree, name) or _translation_states(tree, None)
    errors = {row: [finding for finding in row.findings if finding.level == "error"] for row in rows}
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
        yield Finding(RuleName.SPECIFICATION_TRANSLATION, message, level="notice")
    if preparing := [language for language in tree.languages.others if is_preparing(tree, language.tag)]:
        yield from StatusReport(tree, preparing).preparing_notices()
    required = tree.settings.release_requires
    forbidden = {state for demand in required for state in _FORBIDDEN_STATES.get(demand, ())}
    for row in rows:
        yield from state_findings(tree, row, forbidden)
        if "no-errors" in required and not row.preparing:
            yield from errors[row]


def omission_notices(tree: Tree, copies: Sequence[CopiedFile]) -> Iterator[Finding]:
    """Yields a notice for each language in `release-omits`, with the command that makes its copy later."""
    page = next((copy for copy in copies if copy.is_frozen), None)
    for language in tree.languages.others:
        if page and _is_omitted(tree, language):
            folder = tree.repo.relative(page.path.parents[_inner_name(page.name).count("/")])
            message = f"`release-omits` leaves out the specification in {language.tag}."
            command = f"specmill translations new --lang {language.tag} {shlex.quote(folder)}"
            fix = f"After the release, make it from the draft's translation with `{command}`."
            yield Finding(RuleName.TRANSLATION_OMITTED, message, fix=fix, level="notice")


class _Copier:
    """Copies the specification's `folder` to the version called `name`, which `schema` is released as."""

    def __init__(self, tree: Tree, schema: Schema, folder: str, name: str) -> None:
        self._tree = tree
        self._version = schema.version
        self._folder = folder
        self._name = name
        self._new_ids = Renaming(tree.repo, schema, name).ids()
        self._new_sections = cache(self._copied_sections)
        our_urls = (
            root_id(schema.files[0])[0],
            tree.layout.mkdocs.text("site_url"),
            tree.layout.mkdocs.text("repo_url"),
            tree.repo.checkout and tree.repo.checkout.origin_url,
        )
        self._our_sites = {_site_of(url) for url in our_urls if url}

        drafts = "|".join(map(re.escape, {DRAFT, folder, schema.version.name}))
        versioned = rf"(?:{SCHEMA}|{SPECIFICATION})/"
        # Each folder above the pages may or may not be in a link, and so may the language.
        above = "".join(f"(?:{re.escape(step)}/)?" for step in tree.layout.folder("\0").split("/"))
        language = r"(?:[\w-]+/)?"
        above = above.replace("(?:\0/)?", language) if "\0" in above else above + language
        # The first matches the draft's name as a step of a path, and the second a whole address up to it.
        self._draft_segment = re.compile(rf"(?<![^/])(?:{drafts})(?=(?:{_PAGE_ENDING})?(?![^/#?]))")
        self._draft_address = re.compile(rf"(?:\.\./)*/?{above}{versioned}(?:{drafts})")
        self._rename_paths = partial(re.sub, rf"\b({versioned})(?:{drafts})(?![\w-]|\.\w)", rf"\g<1>{name}")
        """Puts the release's name into each `schema/draft` and `specification/draft` of a text."""

    def visible_files(self, languages: list[Language]) -> Iterator[CopiedFile]:
        """Copies the draft's pages, and its other files such as images."""
        tree = self._tree
        states = {row.page: row for row in _translation_states(tree, None)}
        for language in languages:
            for name, path in tree.files[language.tag].items():
                if _is_in_draft(tree, name):
                    yield self._plain_copy(language, name, path)
            for page in tree.pages[language.tag].values():
                # A translation is copied only with its source, or that would get a second translation.
                if _is_in_draft(tree, page.source or page.name):
                    name, path = self._place_of_page(page)
                    data = self._page_content(page, states.get(page))
                    is_frozen = language == tree.languages.base and not page.outline.generated
                    yield CopiedFile(language, page.path, name, path, data, is_frozen)

    def hidden_files(self, languages: list[Language]) -> Iterator[CopiedFile]:
        """Copies the draft's tracked hidden files, such as `.nav.yml`, which the tree does not list."""
        tree, checkout = self._tree, self._tree.repo.checkout
        if not (checkout and _folder_of(tree, None)):
            return
        # Where languages share a folder, its files count as the first language's.
        folders = {
            tree.layout.specification(language.spelling, self._folder): language
            for language in reversed(languages)
        }
        for folder, language in folders.items():
            for path in checkout.paths("ls-files", "-z", "--", checkout.pathspec(folder)):
                inner = path.relative_to(folder).as_posix()
                if "/." in f"/{inner}" and inner != "." and path.is_file() and not path.is_symlink():
                    yield self._plain_copy(language, f"{SPECIFICATION}/{self._folder}/{inner}", path)

    def relinked(self, page: Page) -> bytes:
        """Rewrites a page so that its links and includes lead to the release instead of the draft."""
        text = _URL.sub(self._new_url, page.data.decode())
        addresses = None if self._tree.repo.has_site else _OTHER_TOOLS_ADDRESSES
        for directives in filter(None, (_SNIPPETS, page.template_syntax, addresses)):
            text = directives.sub(lambda directive: self._new_directive(page, directive[0]), text)
        for old, new in self._new_ids.items():
            text = re.sub(rf"(?<![\w/.-]){re.escape(old)}(?![\w/-])", new.replace("\\", r"\\"), text)
        for old in _local_targets(page):
            new = self._new_target(page, old)
            for form in ("NFC", "NFD") if new != old else ():
                text = self._retarget(
                    text, unicodedata.normalize(form, old), unicodedata.normalize(form, new)
                )
        return text.encode()

    def _plain_copy(self, language: Language, name: str, path: Path) -> CopiedFile:
        return CopiedFile(language, path, self._new_name(name), self._new_path(path), path.read_bytes())

    def _new_name(self, name: str) -> str:
        """Returns the name that a page or file of the draft has in the release."""
        if version_of(name) is None:
            return self._draft_segment.sub(self._name, name, 1)
        return name.replace(f"/{self._folder}/", f"/{self._name}/", 1)

    def _new_path(self, path: Path) -> Path:
        """Places the copy of a file. The path is spelled as the original's is on disk."""
        docs = self._tree.layout.directory
        return docs / self._draft_segment.sub(self._name, path.relative_to(docs).as_posix(), 1)

    def _place_of_page(self, page: Page) -> tuple[str, Path]:
        """Returns the name and the path of a page's copy."""
        if self._new_name(page.name) != page.name:
            return self._new_name(page.name), self._new_path(page.path)
        # The page's folders are translated too, so none is called "draft". It goes into its source's folder.
        source = page.source or ""
        beside_source = posixpath.join(posixpath.dirname(source), posixpath.basename(page.name))
        name = self._new_name(beside_source if version_of(source) else source)
        return name, self._tree.path_of(page.language, name)

    def _page_content(self, page: Page, row: Row | None) -> bytes:
        """Renders a page's copy. For a translation, `row` is its state, which the copy's record must keep."""
        if not page.readable:
            return page.path.read_bytes()
        data = self.relinked(page)
        source = self._tree.sources.get(page.source or "")
        if source is page:
            return data
        declared = page.outline.declared_source
        if declared != self._new_name(declared):
            data = set_entry(data, page.path, "source", f"source: {quoted(self._new_name(declared))}\n")
        record = record_for_copy(row) if row else page.outline.record
        if not record:
            return data
        new_sections = self._new_sections(source) if source else {}
        recorded_targets = (target for target in _local_targets(page) if link_hash(target) in record.links)
        new_record = replace(
            record,
            source=self._new_name(page.source or record.source),
            sections=as_recorded(new_sections.get(section.hash, section) for section in record.sections),
            links=frozenset(link_hash(self._new_target(page, target)) for target in recorded_targets),
        )
        return with_carried_record(page, data, new_record)

    def _copied_sections(self, source: Page) -> dict[str, RecordedSection]:
        """Maps the hash of each section of a source page in the draft to that section in its copy."""
        copied = read_outline(self.relinked(source), source.path).sections if source.readable else ()
        return {old.hash: new for old, new in zip(source.outline.sections, copied, strict=True)}

    def _new_url(self, url: re.Match[str]) -> str:
        # Another project's draft has no version of our name.
        return self._rename_paths(url[0]) if _site_of(url[0]) in self._our_sites else url[0]

    def _new_directive(self, page: Page, directive: str) -> str:
        """Rewrites the paths in a snippet line, a template tag or a page's declared address."""
        return _QUOTED_RELATIVE_PATH.sub(
            lambda path: self._new_target(page, path[0]), self._rename_paths(directive)
        )

    def _retarget(self, text: str, old: str, new: str) -> str:
        """Replaces a target in every link that has it, and in the link's text where that shows the path."""
        pattern = rf"""{_LINK_OPENING}{re.escape(old)}(?![^\s)>"'])"""
        return re.sub(pattern, lambda link: self._rename_paths(link[1]) + new, text)

    def _new_target(self, page: Page, target: str) -> str:
        """Rewrites a local link target that points into the draft, so that it points into the release."""
        if schema_target := self._new_schema_target(page, target):
            return schema_target
        docs_folder = self._tree.layout.folder(page.language.spelling)
        for segment in self._draft_segment.finditer(target):
            address = posixpath.join(docs_folder, posixpath.dirname(page.name), target[: segment.end()])
            if self._draft_address.fullmatch(posixpath.normpath(address)):
                return target[: segment.start()] + self._name + target[segment.end() :]
        return target

    def _new_schema_target(self, page: Page, target: str) -> str | None:
        """Rewrites a link target that is a file or an output of the draft schema. Otherwise returns None."""
        repo, version = self._tree.repo, self._version
        written = re.split("[#?]", target)[0]
        fragment = target[len(written) :]
        start = repo.root if written.startswith("/") else page.path.parent
        old = Path(os.path.normpath(start / written.lstrip("/")))
        if repo.root not in old.parents:
            return None
        if repo.layout.releases_are_tags:
            # A tag's files are in no folder, so the link goes to where the site serves them, if there is one.
            address = self._addresses.by_place.get(repo.relative(old), "") if repo.has_site else ""
            served = address.replace(f"{SCHEMA}/{version.name}/", f"/{SCHEMA}/{self._name}/", 1)
            return served + fragment if served != address else None
        new = repo.layout.renamed(old, version, self._name)
        if new == old and version.outputs and old.is_relative_to(version.outputs):
            outputs = repo.layout.planned(self._name, version, version.source).outputs or version.outputs
            new = outputs / old.relative_to(version.outputs)
        # Only the steps that differ are replaced, so the link keeps its form.
        steps = written.split("/")
        for old_step, new_step in zip(old.parts, new.parts, strict=False):
            if old_step != new_step and old_step in steps:
                steps[steps.index(old_step)] = new_step
        return "/".join(steps) + fragment if new != old else None

    @cached_property
    def _addresses(self) -> Addresses:
        return Addresses(self._tree)


def _local_targets(page: Page) -> list[str]:
    targets = (link.target for link in page.outline.links)
    return [target for target in dict.fromkeys(targets) if not is_external(target)]


def _site_of(url: str) -> tuple[str, ...]:
    """Identifies a URL's site by its host or, where many projects share that, by owner and repository."""
    host, *steps = re.split("[/:]", re.sub(r"^(?:\w+://)?(?:[^/@]*@)?(?:www\.)?", "", url.strip().lower()))
    if host in _FORGES:
        return tuple(step.removesuffix(".git") for step in steps[:2])
    return (host.removesuffix(".github.io"), *steps[:1]) if host.endswith(".github.io") else (host,)


def _is_omitted(tree: Tree, language: Language) -> bool:
    return language != tree.languages.base and language.tag in map(canonical_tag, tree.settings.release_omits)


def _translation_states(tree: Tree, version: str | None) -> list[Row]:
    """Lists the states of the translations of one version of the specification. None means the draft."""
    folder = _folder_of(tree, version)
    rows = page_states(tree) if folder else ()
    return [row for row in rows if specification_version(tree.repo, row.name) == folder]


def _other_files(tree: Tree, version: str) -> dict[str, bytes]:
    """Reads a version's files that are no pages, in the base language."""
    return {
        _inner_name(name): path.read_bytes()
        for name, path in tree.files[tree.languages.base.tag].items()
        if is_in_version(tree, name, version)
    }


def _folder_of(tree: Tree, version: str | None) -> str | None:
    """Finds how the base language spells the folder of a version of the specification. None is the draft."""
    names = (
        name
        for name in tree.sources
        if (is_in_version(tree, name, version) if version else _is_in_draft(tree, name))
    )
    return specification_version(tree.repo, next(names, ""))


def _is_in_draft(tree: Tree, name: str) -> bool:
    return is_draft(tree.repo, specification_version(tree.repo, name))


def _inner_name(name: str) -> str:
    """Returns a file's name within its version. A version that is a single page has only an index."""
    return name.split("/", 2)[2] if version_of(name) else "index.md"
