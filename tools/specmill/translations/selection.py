"""Turns the paths and language tags on a command line into the pages and catalogs that they mean."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.languages import Language, canonical_tag
from specmill.docs.page import Page
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import SCHEMA_CATALOG
from specmill.translations.catalog import EXPORTED_CATALOGS


def is_within(name: str, folder: str) -> bool:
    """Tells whether a page's name is `folder` or lies in it. Every name lies in the empty folder."""
    return not folder or name == folder or name.startswith(f"{folder}/")


def select_pages(tree: Tree, paths: Iterable[Path]) -> list[Page]:
    """Returns the pages that the paths name.

    A folder stands for the pages in it, and a folder that holds every language for the translations in it.
    """
    selected: dict[Page, None] = {}
    for path in paths:
        language, name = tree.locate(path)
        pages_by_language = [
            tree.pages.get(other.tag, {}) for other in ([language] if language else tree.languages.others)
        ]
        pages = [
            page
            for candidates in pages_by_language
            for page in ([candidates[name]] if name in candidates else candidates.values())
            if is_within(page.name, name)
        ]
        if not pages:
            close = get_close_matches(name, pages_by_language[0], 1) if pages_by_language else []
            fix = f"Did you mean {close[0]}?" if close else "Start one with `specmill translations new`."
            raise SpecmillError(Finding(RuleName.PAGE_NOT_FOUND, "There is no page here.", path, fix=fix))
        selected |= dict.fromkeys(pages)
    return list(selected)


def select_with_catalogs(tree: Tree, paths: Sequence[Path]) -> tuple[set[Page], list[Language]]:
    """Returns the pages that the paths name, and the languages whose schema.po they name.

    A schema.po is named by its own path, by a folder that holds it, or by a schema. No path at all names
    everything.
    """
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


def select_source(tree: Tree, name_given: str, path: Path, translations: Sequence[Path]) -> Page:
    """Finds the source that the user has named for some `translations`.

    The name may be a `path` from the current folder, or a name such as front matter would give.
    """
    places = [tree.locate(translation) for translation in translations]
    if len({language for language, _ in places}) < len(places):
        message = "A source has one translation in a language."
        raise SpecmillError(Finding(RuleName.USAGE, message, fix="Name one page."))
    language, name = places[0] if places else (None, "")
    if path.is_file():
        language_of_path, source = tree.locate(path)
        if language_of_path == tree.languages.base and source in tree.sources:
            return tree.sources[source]
    elif named := tree.source_index.named(name_given, language or tree.languages.base, name):
        return tree.sources[named]
    close = get_close_matches(name_given, tree.sources, 1, 0.5)
    fix = f"Did you mean {tree.repo.relative(tree.sources[close[0]].path)}?" if close else None
    message = f"{name_given} is not a page of the base language, {tree.languages.base.tag}."
    raise SpecmillError(Finding(RuleName.SOURCE_UNKNOWN, message, fix=fix))


def select_language(tree: Tree, spelling: str) -> Language:
    """Returns the language whose tag the user typed. It may be a new one, but must not be the base."""
    tag = canonical_tag(spelling)
    if tag and not tree.languages.get(tag):
        return Language(tag, tag)
    return tree.languages.require_other(spelling)


def select_names(
    tree: Tree, paths: Sequence[Path], languages: Sequence[Language]
) -> dict[Language, list[str]]:
    """Returns, for each language, the names of the pages and folders that the paths mean.

    A path in the base language, or in no language, stands for each of `languages`. No path at all stands for
    every page.
    """
    names: dict[Language, list[str]] = {language: [] if paths else [""] for language in languages}
    for path in paths:
        language, name = tree.locate(path)
        is_translation = language and language != tree.languages.base
        pages = tree.pages.get(language.tag, {}) if language else {}
        if not any(is_within(known, name) for known in (*tree.sources, *pages, *EXPORTED_CATALOGS)):
            fix = "Name a translation, a source, or a folder of either."
            raise SpecmillError(Finding(RuleName.PAGE_NOT_FOUND, "There is no page here.", path, fix=fix))
        for meant in [language] if language and is_translation else languages:
            names.setdefault(meant, []).append(name)
    return {language: selected for language, selected in names.items() if selected}


def unreadable_pages(tree: Tree, language: Language, names: Sequence[str]) -> Iterator[Finding]:
    """Reports each source or translation within `names` that cannot be read."""
    for source in tree.sources.values():
        pages = [page for page in (source, tree.translation(language.tag, source.name)) if page]
        if any(is_within(page.name, name) for page in pages for name in names):
            yield from (page.fault for page in pages if page.fault)
