"""`new` and `sync`: the writing that needs no translator.

They write only what a mark and the source's history prove to be right.
"""

from collections.abc import Iterator, Sequence
from difflib import unified_diff
from pathlib import Path

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.phrases import counted
from specmill.docs.languages import HOW_TO_START, Language
from specmill.docs.names import is_page
from specmill.docs.page import Page
from specmill.docs.tree import Tree
from specmill.translations.exchange.bitext import RawPages
from specmill.translations.exchange.plan import PagePlan, plan_language, select_plans
from specmill.translations.exchange.saving import Outcome, Rewrite, page_exists, with_origins
from specmill.translations.selection import is_within, select_names, select_pages, unreadable_pages


def start_pages(
    tree: Tree, paths: Sequence[Path], languages: Sequence[Language], named_source: Page | None
) -> Outcome:
    """Writes the pages, reusing the whole sections that their language has.

    The caller holds `records_lock`.
    """
    names: dict[Language, dict[str, str]] = {}
    outcome = Outcome(tree)
    starts = (start for path in paths for start in _starts(tree, path, languages, named_source))
    for language, name, source in starts:
        existing = tree.pages.get(language.tag, {}).get(name) or tree.translation(language.tag, source.name)
        if existing:
            outcome.findings.append(page_exists(tree, existing.path, tree.path_of(language, name)))
        elif source.fault:
            outcome.findings.append(source.fault)
        else:
            names.setdefault(language, {})[source.name] = name
    raw = RawPages(tree)
    for language, chosen in names.items():
        plans = plan_language(tree, raw, language, chosen)
        outcome.add_pages(plans.values(), [plans[source] for source in chosen])
    outcome.record()
    outcome.findings = [finding for finding in outcome.findings if finding.level == "error"]
    for plan, _, _ in outcome.rewrites:
        origins = [tree.repo.relative(s.translation.page.path) for s in plan.sections if s.translation]
        if origins:
            pages = ", ".join(dict.fromkeys(origins))
            outcome.notice(RuleName.TEXT_REUSED, plan.path, counted(len(origins), "section"), pages)
    outcome.save()
    return outcome


def _starts(
    tree: Tree, path: Path, languages: Sequence[Language], source: Page | None
) -> Iterator[tuple[Language, str, Page]]:
    """Yields the language, the name and the source of each page that a path asks to start.

    `path` is the page to write, a folder to fill, or a source to start in each of `languages`.
    """
    language, name = tree.locate(path)
    if language and language != tree.languages.base and is_page(name):
        yield language, name, source or _source_for(tree, name, path)
        return
    if source:
        raise SpecmillError(Finding(RuleName.USAGE, "--source needs the one page to write.", path))
    if language == tree.languages.base:
        sources = select_pages(tree, [path])
    else:
        sources = [page for page in tree.sources.values() if is_within(page.name, name)]
        languages = [language] if language else languages
    if not (sources and languages):
        cause = "No source page is in this folder." if languages else "There is no other language yet."
        fix = f"Start one with {HOW_TO_START}."
        raise SpecmillError(Finding(RuleName.PAGE_NOT_FOUND, cause, path, fix=None if languages else fix))
    for other in languages:
        for page in sources:
            wanted = page.name == name or not tree.is_exempt(page.name)
            if wanted and not tree.translation(other.tag, page.name):
                yield other, page.name, page


def _source_for(tree: Tree, name: str, path: Path) -> Page:
    if source := tree.source_index.at_path(name) or tree.source_index.with_prefix(name):
        return tree.sources[source]
    message = "No source has this path, or this number or date in this folder."
    raise SpecmillError(Finding(RuleName.SOURCE_UNKNOWN, message, path, fix="Name it with --source."))


def plan_sync(tree: Tree, paths: Sequence[Path], languages: Sequence[Language]) -> Outcome:
    """Works out what `sync` changes, and what it has to leave. Nothing is written."""
    outcome, raw = Outcome(tree), RawPages(tree)
    for language, names in select_names(tree, paths, languages).items():
        outcome.findings += unreadable_pages(tree, language, names)
        plans = plan_language(tree, raw, language)
        moving = {section.destination for plan in plans.values() for section in plan.existing}
        chosen = []
        for plan in (plan for plan in select_plans(tree, plans, names) if plan.is_behind):
            if plan.row.marked or (not plan.page and (plan in moving or _is_a_later_copy(raw, plan))):
                chosen.append(plan)
            elif plan.page:
                outcome.notice(RuleName.NOT_SYNCED, plan.path, "the whole page")
        outcome.add_pages(plans.values(), with_origins(plans.values(), chosen))
    outcome.record()
    return outcome


def _is_a_later_copy(raw: RawPages, plan: PagePlan) -> bool:
    """Tells whether a missing page's source is a copy of another, made after that one was translated."""
    history, source = raw.history, plan.source
    origins = {
        section.translation and section.translation.page for section in plan.sections if section.blocks
    }
    origin = origins.pop() if len(origins) == 1 else None
    commit = history and origin and history.last_edit(origin.path)
    if not (history and source and origin and commit):
        return False
    is_committed = (history.at(commit, origin.path) or b"").splitlines() == origin.data.splitlines()
    return is_committed and history.at(commit, source.path) is None


def as_diff(tree: Tree, rewrite: Rewrite) -> Iterator[str]:
    """Yields the lines of a unified diff of one page, without its record."""
    page, data = rewrite.plan.page, rewrite.data
    before = f"a/{tree.repo.relative(page.path)}" if page else "/dev/null"
    after = "/dev/null" if data is None else f"b/{tree.repo.relative(rewrite.plan.path)}"
    sides = page.data if page else b"", data or b""
    old, new = ([line.decode() for line in side.splitlines()] for side in sides)
    if old == new and rewrite.changes_text:
        yield from (f"--- {before}", f"+++ {after}")
    yield from unified_diff(old, new, before, after, lineterm="")
