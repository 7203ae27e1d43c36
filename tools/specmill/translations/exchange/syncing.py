"""Makes the updates to translations that a mark and the source's history prove, and no others."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff
from pathlib import Path

from specmill.docs.languages import Language
from specmill.docs.tree import Tree
from specmill.translations.exchange.choosing import chosen_names, chosen_plans, unreadable
from specmill.translations.exchange.plan.bitext import SourceTexts
from specmill.translations.exchange.plan.language import plan_language
from specmill.translations.exchange.plan.pages import PagePlan
from specmill.translations.exchange.saving import Outcome, Rewrite, with_origins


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
