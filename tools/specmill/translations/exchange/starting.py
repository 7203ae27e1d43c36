"""Starts translations as copies of their sources, with the sections that are translated elsewhere."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.core.words import counted
from specmill.docs.languages import HOW_TO_START, Language
from specmill.docs.names import is_page
from specmill.docs.page import Page
from specmill.docs.tree import Tree
from specmill.translations.exchange.plan.bitext import SourceTexts
from specmill.translations.exchange.plan.language import plan_language
from specmill.translations.exchange.saving import Outcome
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
