"""The texts of an exported file that are in no page: the schemas' descriptions, and the site's own words.

Turns the paths and languages on a command line into the plans of the pages that they mean.

`new` and `sync`: the writing that needs no translator, since a mark and the source's history prove it.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import unified_diff
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.core.phrases import counted
from specmill.docs.languages import HOW_TO_START, Language, canonical_tag
from specmill.docs.names import is_page
from specmill.docs.page import Page
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import SCHEMA_CATALOG, SITE_CATALOG
from specmill.translations.catalog import (
    by_source,
    description_entries,
    machine_entries,
    record_machine,
    schema_descriptions,
    updated_catalog,
)
from specmill.translations.exchange.bitext import SourceTexts
from specmill.translations.exchange.plan import PagePlan, plan_language
from specmill.translations.exchange.saving import Outcome, Rewrite, with_origins
from specmill.translations.marking import is_within, select_pages
from specmill.translations.po_file import FUZZY, PoEntry, PoFile, new_po, read_po

EXPORTED_CATALOGS = (SCHEMA_CATALOG, SITE_CATALOG)


def catalog_entries(
    tree: Tree, language: Language, name: str, site_words: Sequence[PoEntry]
) -> list[PoEntry]:
    """An entry for each text that the catalog should have. `site_words` are those that specmill lacks."""
    if name == SCHEMA_CATALOG:
        descriptions, unreadable = schema_descriptions(tree.repo)
        if unreadable:
            raise SpecmillError(unreadable[0])
        entries = description_entries(tree.repo, language, descriptions)
        return [replace(entry, notes=("schema description: keep each {@link Name}",)) for entry in entries]
    known = by_source(_site_catalog(tree, language).entries)
    note = "words of the site: keep each {0}"
    return [
        replace(known.get(each.source, each), notes=(note, *each.notes), obsolete=False)
        for each in site_words
    ]


def with_translations(
    tree: Tree,
    language: Language,
    name: str,
    given: Mapping[str, str],
    seen: Collection[str],
    machine: bool | None,
) -> bytes:
    """The catalog with the `given` translations. `seen` are the other texts that the file agrees with."""
    po = updated_catalog(tree.repo, language) if name == SCHEMA_CATALOG else _site_catalog(tree, language)
    record_machine(po, machine_entries(po))
    known = by_source(po.entries)
    changed = {}
    for source, translation in given.items():
        entry = known.get(source) or PoEntry(source)
        flags = tuple(flag for flag in entry.flags if flag != FUZZY)
        changed[entry] = replace(entry, translation=translation, flags=flags, previous=None, obsolete=False)
    po.entries = [changed.pop(entry, entry) for entry in po.entries] + list(changed.values())
    by_machine = {entry for entry in machine_entries(po) if machine is not False or entry.source not in seen}
    record_machine(po, by_machine | {entry for entry in po.entries if machine and entry.source in given})
    return po.to_bytes()


def _site_catalog(tree: Tree, language: Language) -> PoFile:
    path = tree.path_of(language, SITE_CATALOG)
    return read_po(path) if path.is_file() else new_po(language.tag, "site", "The site's own words.")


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


Start = tuple[Language, str, Page]
"""The language and name of a page to write, and its source."""


def plan_starts(
    tree: Tree, path: Path, languages: Sequence[Language], source: Page | None
) -> Iterator[Start]:
    """`path` is the page to write, a folder to fill, or a source to start in each of `languages`."""
    language, name = tree.locate(path)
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
        fix = f"Start one with {HOW_TO_START}."
        raise SpecmillError(Finding("page-not-found", cause, path, fix=None if languages else fix))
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


def start_pages(tree: Tree, starts: Iterable[Start]) -> Outcome:
    """Writes the pages, with the whole sections that their language has. The caller holds the lock."""
    names: dict[Language, dict[str, str]] = {}
    outcome = Outcome(tree)
    for language, name, source in starts:
        existing = tree.pages.get(language.tag, {}).get(name) or tree.translation(language.tag, source.name)
        if existing:
            message = f"{tree.repo.relative(existing.path)} already exists, and is left as it is."
            path = tree.path_of(language, name)
            outcome.findings.append(Finding("page-exists", message, path, fix="Edit that page."))
        elif source.fault:
            outcome.findings.append(source.fault)
        else:
            names.setdefault(language, {})[source.name] = name
    texts = SourceTexts(tree)
    for language, chosen in names.items():
        plans = plan_language(tree, texts, language, chosen)
        outcome.add_pages(plans.values(), [plans[source] for source in chosen])
    outcome.record()
    outcome.findings = [each for each in outcome.findings if each.level == "error"]
    for plan in (each.plan for each in outcome.rewrites):
        origins = [tree.repo.relative(each.base.page.path) for each in plan.sections if each.base]
        if origins:
            outcome.notice(
                "text-reused", plan.path, counted(len(origins), "section"), ", ".join(dict.fromkeys(origins))
            )
    outcome.save()
    return outcome


def plan_sync(tree: Tree, paths: Sequence[Path], languages: Sequence[Language]) -> Outcome:
    """What `sync` changes, and what it has to leave. Nothing is written."""
    outcome, texts = Outcome(tree), SourceTexts(tree)
    for language, names in chosen_names(tree, paths, languages).items():
        outcome.findings += unreadable(tree, language, names)
        plans = plan_language(tree, texts, language)
        moving = {each.destination for plan in plans.values() for each in plan.standing}
        chosen = []
        for plan in (plan for plan in chosen_plans(tree, plans, names) if plan.is_behind):
            if plan.row.marked or (not plan.page and (plan in moving or _is_a_later_copy(texts, plan))):
                chosen.append(plan)
            elif plan.page:
                outcome.notice("not-synced", plan.path, "the whole page")
        outcome.add_pages(plans.values(), with_origins(plans.values(), chosen))
    outcome.record()
    return outcome


def _is_a_later_copy(texts: SourceTexts, plan: PagePlan) -> bool:
    """Whether a missing page is translated whole elsewhere, and its source came after that translation."""
    history, source = texts.history, plan.source
    lenders = {each.base and each.base.page for each in plan.sections if each.blocks}
    lender = lenders.pop() if len(lenders) == 1 else None
    commit = history and lender and history.last_edit(lender.path)
    if not (history and source and lender and commit):
        return False
    is_committed = (history.at(commit, lender.path) or b"").splitlines() == lender.data.splitlines()
    return is_committed and history.at(commit, source.path) is None


def as_diff(tree: Tree, rewrite: Rewrite) -> Iterator[str]:
    """The lines of a unified diff of one page, without its record."""
    page, data = rewrite.plan.page, rewrite.data
    before = f"a/{tree.repo.relative(page.path)}" if page else "/dev/null"
    after = "/dev/null" if data is None else f"b/{tree.repo.relative(rewrite.plan.path)}"
    old, new = (
        [line.decode() for line in each.splitlines()] for each in (page.data if page else b"", data or b"")
    )
    if old == new and rewrite.changes_text:
        yield from (f"--- {before}", f"+++ {after}")
    yield from unified_diff(old, new, before, after, lineterm="")
