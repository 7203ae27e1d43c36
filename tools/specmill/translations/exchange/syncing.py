"""Makes the updates to translations that need no translator."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import unified_diff
from pathlib import Path

from specmill.core.findings import Finding
from specmill.docs.languages import Language
from specmill.docs.tree import Tree
from specmill.translations.compare.copies import SENTENCE_WORDS
from specmill.translations.exchange.choosing import chosen_names, chosen_plans, unreadable
from specmill.translations.exchange.leftovers import leftover_findings
from specmill.translations.exchange.plan.assigning import can_move
from specmill.translations.exchange.plan.language import plan_language
from specmill.translations.exchange.plan.pages import PagePlan
from specmill.translations.exchange.plan.source_texts import SourceTexts
from specmill.translations.exchange.saving import Rewrite, advances, rewrites
from specmill.translations.exchange.text.running_text import text_key, words_of


def plan_sync(
    tree: Tree, paths: Sequence[Path], languages: Sequence[Language]
) -> tuple[list[Rewrite], list[Finding]]:
    """The pages that `sync` changes, and what it has to leave. Nothing is written."""
    found: list[Rewrite] = []
    findings: list[Finding] = []
    texts = SourceTexts(tree)
    for language, names in chosen_names(tree, paths, languages).items():
        findings += unreadable(tree, language, names)
        plans = plan_language(tree, texts, language)
        leaving = _leaving(plans)
        chosen = [plan for plan in chosen_plans(tree, plans, names) if plan.page or _is_due(plan, leaving)]
        findings += map(_unsettled, (plan for plan in chosen if plan.is_unsettled))
        chosen = [plan for plan in chosen if not plan.is_unsettled]
        pages, refusals = rewrites(tree, plans, chosen, may_drop=False)
        findings += refusals
        found += (each for each in pages if each.changes_file or advances(each.plan))
        for each in pages:
            if each.data is not None and (each.changes_file or each.plan.is_behind):
                findings += leftover_findings(each.plan, vouched=False)
    return found, list(dict.fromkeys(findings))


def _leaving(plans: Mapping[str, PagePlan]) -> dict[str, list[str]]:
    """The sources that have dropped each sentence, by its translation."""
    found: dict[str, list[str]] = {}
    for name, plan in plans.items():
        for piece in (piece for section in plan.sections for piece in section.pieces):
            for source, translation in piece.dropped:
                if len(words_of(source)) >= SENTENCE_WORDS:
                    found.setdefault(text_key(translation), []).append(name)
    return found


def _is_due(plan: PagePlan, leaving: Mapping[str, list[str]]) -> bool:
    """A missing page is started if all of it is known, or if text has moved to it."""
    if plan.lenders and not any(section.needs_work for section in plan.sections):
        return True
    origins = (
        name
        for _, _, text in plan.texts
        if text.state == "done"
        for name in leaving.get(text_key(text.translation), ())
    )
    return any(section.has_moved for section in plan.sections) or any(
        can_move(name, plan.name) for name in origins
    )


def _unsettled(plan: PagePlan) -> Finding:
    message = (
        "Left as it is: it was never marked and has uncommitted edits, so what it translates is unknown."
    )
    return Finding("not-synced", message, plan.path, fix="Mark it or commit it first.", level="notice")


def as_diff(tree: Tree, rewrite: Rewrite) -> Iterator[str]:
    """The lines of a unified diff of one page, without its record."""
    page, data = rewrite.plan.page, rewrite.data
    before = f"a/{tree.repo.relative(page.path)}" if page else "/dev/null"
    after = "/dev/null" if data is None else f"b/{tree.repo.relative(rewrite.plan.path)}"
    old, new = (
        [line.decode() for line in each.splitlines()] for each in (page.data if page else b"", data or b"")
    )
    if old == new and rewrite.changes_file:
        yield from (f"--- {before}", f"+++ {after}")
    yield from unified_diff(old, new, before, after, lineterm="")
