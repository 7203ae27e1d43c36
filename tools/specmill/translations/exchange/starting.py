"""Starts translations as copies of their sources."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language, is_page
from specmill.docs.markdown.frontmatter import set_entry
from specmill.docs.page import Page
from specmill.docs.record import quoted
from specmill.docs.tree import Tree
from specmill.translations.status.selection import is_within, locate, select_pages

Start = tuple[Language, str, Page]
"""The language and name of a page to write, and its source."""


def plan_starts(
    tree: Tree, path: Path, languages: Sequence[Language], source: Page | None
) -> Iterator[Start]:
    """`path` is the page to write, a folder to fill, or a source to start in each of `languages`."""
    language, name = locate(tree, path)
    if language and language != tree.languages.base and is_page(name):
        yield language, name, source or _source_for(tree, name, path)
        return
    if source:
        raise SpecmillError(Finding("usage", "--source needs the one page to write.", path))
    if language == tree.languages.base:
        sources = select_pages(tree, [path])
    else:
        sources = [page for page in tree.sources.values() if is_within(page.name, name)]
        languages = [language] if language else languages
    if not (sources and languages):
        cause = "No source page is in this folder." if languages else "There is no other language yet."
        raise SpecmillError(Finding("page-not-found", cause, path, fix="Name a folder such as docs/ja."))
    for each in languages:
        for page in sources:
            wanted = page.name == name or not tree.is_exempt(page.name)
            if wanted and not tree.translation(each.tag, page.name):
                yield each, page.name, page


def _source_for(tree: Tree, name: str, path: Path) -> Page:
    if source := tree.source_index.at_path(name) or tree.source_index.with_prefix(name):
        return tree.sources[source]
    message = "No source has this path, or this number or date in this folder."
    raise SpecmillError(Finding("source-unknown", message, path, fix="Name it with --source."))


def start_page(tree: Tree, language: Language, name: str, source: Page) -> Path | Finding:
    """The page that was written, or the reason why it was not."""
    path = tree.folder(language) / name
    existing = tree.pages.get(language.tag, {}).get(name) or tree.translation(language.tag, source.name)
    if existing or path.is_symlink() or path.exists():
        where = tree.repo.relative(existing.path if existing else path)
        return Finding(
            "page-exists", f"{where} already exists, and is left as it is.", path, fix="Edit that page."
        )
    if source.fault:
        return source.fault
    data = source.data
    index, declared = tree.source_index, source.outline.declared_source
    if (
        index.named(declared, language, name) or index.at_path(name) or index.with_prefix(name)
    ) != source.name:
        data = set_entry(data, source.path, "source", f"source: {quoted(source.name)}\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as stream:
        stream.write(data)
    return path
