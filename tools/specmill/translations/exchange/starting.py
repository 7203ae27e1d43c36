"""Starts translations as copies of their sources, with what is already translated filled in."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language
from specmill.docs.names import is_page
from specmill.docs.page import Page
from specmill.docs.tree import Tree
from specmill.translations.exchange.plan.language import plan_language
from specmill.translations.exchange.plan.pages import PagePlan
from specmill.translations.exchange.plan.source_texts import SourceTexts
from specmill.translations.exchange.saving import Saved, rewrites, save
from specmill.translations.status.selection import is_within, select_pages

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
        fix = f"Start one like this: `specmill translations new {tree.layout.top} --lang ja`."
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


def start_pages(tree: Tree, starts: Iterable[Start]) -> Saved:
    """Writes the pages, each with all that its language has translated of it. The caller holds the lock."""
    names: dict[Language, dict[str, str]] = {}
    findings = []
    for language, name, source in starts:
        existing = tree.pages.get(language.tag, {}).get(name) or tree.translation(language.tag, source.name)
        if existing:
            message = f"{tree.repo.relative(existing.path)} already exists, and is left as it is."
            findings.append(
                Finding("page-exists", message, tree.path_of(language, name), fix="Edit that page.")
            )
        elif source.fault:
            findings.append(source.fault)
        else:
            names.setdefault(language, {})[source.name] = name
    pages = []
    texts = SourceTexts(tree)
    for language, own in names.items():
        plans = plan_language(tree, texts, language, own)
        written, refusals = rewrites(tree, plans, [plans[source] for source in own], may_drop=False)
        pages += written
        findings += refusals
    saved = save(tree, pages)
    saved.findings[:0] = [*findings, *(_filled_in(tree, each.plan) for each in pages if each.plan.lenders)]
    return saved


def _filled_in(tree: Tree, plan: PagePlan) -> Finding:
    texts = [text for _, _, text in plan.texts if text.has_words]
    known = sum(text.state == "done" for text in texts)
    (origin, _), *others = Counter(lender.page for lender in plan.lenders).most_common()
    origins = tree.repo.relative(origin.path) + (" and other pages" if others else "")
    message = f"Filled in {known} of {len(texts)} texts from {origins}."
    return Finding("text-reused", message, plan.path, level="notice")
