"""Turns the paths and languages on a command line into the plans of the pages that they mean."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language, canonical_tag
from specmill.docs.tree import Tree
from specmill.translations.exchange.catalogs import EXPORTED_CATALOGS
from specmill.translations.exchange.plan.pages import PagePlan
from specmill.translations.status.selection import is_within


def any_language(tree: Tree, spelling: str) -> Language:
    """The language with a tag that the user typed, which need not have a page yet. It is not the base."""
    tag = canonical_tag(spelling)
    if tag and not tree.languages.get(tag):
        return Language(tag, tag)
    return tree.languages.require_other(spelling)


def chosen_names(
    tree: Tree, paths: Sequence[Path], languages: Sequence[Language]
) -> dict[Language, list[str]]:
    """For each language, the names of the pages and folders that are meant. A path of the base language, or
    of none, stands for each of `languages`. No path stands for every page."""
    names: dict[Language, list[str]] = {language: [] if paths else [""] for language in languages}
    for path in paths:
        language, name = tree.locate(path)
        is_translation = language and language != tree.languages.base
        own = tree.pages.get(language.tag, {}) if language else {}
        if not any(is_within(each, name) for each in (*tree.sources, *own, *EXPORTED_CATALOGS)):
            fix = "Name a translation, a source, or a folder of either."
            raise SpecmillError(Finding("page-not-found", "There is no page here.", path, fix=fix))
        for each in [language] if language and is_translation else languages:
            names.setdefault(each, []).append(name)
    return {language: own for language, own in names.items() if own}


def chosen_plans(tree: Tree, plans: Mapping[str, PagePlan], names: Sequence[str]) -> list[PagePlan]:
    """The plans within those names. An exempt source counts only if it is named itself."""

    def is_chosen(plan: PagePlan) -> bool:
        own = {plan.name, *(page.name for page in (plan.source, plan.page) if page)}
        if plan.source and not plan.page and tree.is_exempt(plan.source.name):
            return not own.isdisjoint(names)
        return any(is_within(each, name) for each in own for name in names)

    return list(filter(is_chosen, plans.values()))


def unreadable(tree: Tree, language: Language, names: Sequence[str]) -> Iterator[Finding]:
    """The fault of each page within those names that cannot be read, and so has no plan."""
    for source in tree.sources.values():
        pages = [page for page in (source, tree.translation(language.tag, source.name)) if page]
        if any(is_within(page.name, name) for page in pages for name in names):
            yield from (page.fault for page in pages if page.fault)
