"""The specification's part in a release: the state of its translations, what changed in it, and its copy."""

import posixpath
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from specmill.core.findings import Finding, Refusal
from specmill.docs.languages import Language, canonical_tag
from specmill.docs.names import version_of
from specmill.docs.page import Page
from specmill.docs.specification import is_draft, specification_version
from specmill.docs.tree import Tree
from specmill.release.frozen.pages import differences, is_in_version, pages_of
from specmill.release.making.identifiers import Renaming, root_id
from specmill.release.making.page_copy import PageCopier
from specmill.repo.docs_layout import SPECIFICATION
from specmill.schema.model import Schema
from specmill.translations.report import StatusReport
from specmill.translations.status.states import Row, is_preparing, page_states, state_findings, summarize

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
    return all(any(differences(released, text, page.path)) for text in texts)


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
