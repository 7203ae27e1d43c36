"""Turns the paths on a command line into pages."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language
from specmill.docs.page import Page
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import SCHEMA_CATALOG


def is_within(name: str, folder: str) -> bool:
    """Whether a page's name is `folder`, or lies in it. Every name lies in the empty one."""
    return not folder or name == folder or name.startswith(f"{folder}/")


def select_pages(tree: Tree, paths: Iterable[Path]) -> list[Page]:
    """The pages that the paths name. A folder stands for those in it, and one that holds every language
    for the translations in it."""
    selected: dict[Page, None] = {}
    for path in paths:
        language, name = tree.locate(path)
        pools = [tree.pages.get(each.tag, {}) for each in ([language] if language else tree.languages.others)]
        found = [
            page
            for pool in pools
            for page in ([pool[name]] if name in pool else pool.values())
            if is_within(page.name, name)
        ]
        if not found:
            close = get_close_matches(name, pools[0], 1) if pools else []
            fix = f"Did you mean {close[0]}?" if close else "Start one with `specmill translations new`."
            raise SpecmillError(Finding("page-not-found", "There is no page here.", path, fix=fix))
        selected |= dict.fromkeys(found)
    return list(selected)


def select_with_catalogs(tree: Tree, paths: Sequence[Path]) -> tuple[set[Page], list[Language]]:
    """The pages that the paths name, and the languages whose schema.po they name: that file, a folder that
    holds it, or a schema. No path at all names everything."""
    others = tree.languages.others
    if not paths:
        return {page for language in others for page in tree.pages[language.tag].values()}, list(others)
    schemas = {path for version in tree.repo.layout.versions for path in version.files.values()}
    pages: set[Page] = set()
    named: set[Language] = set()
    for path in paths:
        language, name = (None, SCHEMA_CATALOG) if path.resolve() in schemas else tree.locate(path)
        if name in ("", SCHEMA_CATALOG):
            named.update([language] if language in others else () if language else others)
        only_catalog = language in others and not name and not tree.pages[language.tag]
        if name != SCHEMA_CATALOG and not only_catalog:
            pages.update(select_pages(tree, [path]))
    return pages, [language for language in others if language in named]


def select_source(tree: Tree, written: str, path: Path, translations: Sequence[Path]) -> Page:
    """The source that is `written`: a `path` from the current folder, or as front matter would name it."""
    places = [tree.locate(translation) for translation in translations]
    if len({language for language, _ in places}) < len(places):
        message = "A source has one translation in a language."
        raise SpecmillError(Finding("usage", message, fix="Name one page."))
    language, name = places[0] if places else (None, "")
    if path.is_file():
        found, source = tree.locate(path)
        if found == tree.languages.base and source in tree.sources:
            return tree.sources[source]
    elif named := tree.source_index.named(written, language or tree.languages.base, name):
        return tree.sources[named]
    close = get_close_matches(written, tree.sources, 1, 0.5)
    fix = f"Did you mean {tree.repo.relative(tree.sources[close[0]].path)}?" if close else None
    message = f"{written} is not a page of the base language, {tree.languages.base.tag}."
    raise SpecmillError(Finding("source-unknown", message, fix=fix))
