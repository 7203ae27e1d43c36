"""The texts of an exported file that are in no page: the schemas' descriptions, and the site's own words.

Turns the paths and languages on a command line into the plans of the pages that they mean.

`new` and `sync`: the writing that needs no translator, since a mark and the source's history prove it.
"""

from collections.abc import Iterable, Iterator, Sequence
from difflib import unified_diff
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.core.phrases import counted
from specmill.docs.languages import HOW_TO_START, Language
from specmill.docs.names import is_page
from specmill.docs.page import Page
from specmill.docs.tree import Tree
from specmill.translations.exchange.bitext import SourceTexts
from specmill.translations.exchange.plan import PagePlan, plan_language, select_plans
from specmill.translations.exchange.saving import Outcome, Rewrite, with_origins
from specmill.translations.selection import is_within, select_names, select_pages, unreadable_pages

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
    for language, names in select_names(tree, paths, languages).items():
        outcome.findings += unreadable_pages(tree, language, names)
        plans = plan_language(tree, texts, language)
        moving = {each.destination for plan in plans.values() for each in plan.standing}
        chosen = []
        for plan in (plan for plan in select_plans(tree, plans, names) if plan.is_behind):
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
