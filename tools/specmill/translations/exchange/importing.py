"""Writes the entries of an exported PO file that have changed into their pages."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from specmill.core.findings import Finding
from specmill.docs.tree import Tree
from specmill.translations.exchange.choosing import unreadable
from specmill.translations.exchange.entry_context import numbered_texts, wording_hash
from specmill.translations.exchange.leftovers import leftover_findings
from specmill.translations.exchange.offers import Offer, following_moves, note_imported, read_offers
from specmill.translations.exchange.plan.language import plan_language
from specmill.translations.exchange.plan.pages import PagePlan
from specmill.translations.exchange.plan.pieces import Segment
from specmill.translations.exchange.plan.source_texts import SourceTexts
from specmill.translations.exchange.saving import Rewrite, Saved, rewrites, save
from specmill.translations.exchange.text.blocks import WrittenBlock
from specmill.translations.exchange.text.fitting import for_page
from specmill.translations.exchange.text.relinking import Relinker
from specmill.translations.exchange.text.running_text import text_key
from specmill.translations.po.entry import PoEntry
from specmill.translations.po.file import read_po


def import_pages(tree: Tree, path: Path, machine: bool | None) -> Saved:
    """Writes the changed entries, checks the pages, and marks what is complete. The caller holds the lock."""
    po = read_po(path)
    offers, findings = read_offers(tree, po, path)
    taken: dict[PoEntry, set[str]] = defaultdict(set)
    pages: list[Rewrite] = []
    texts = SourceTexts(tree)
    for language, by_source in offers.items():
        changed = {name: own for name, own in by_source.items() if any(offer.is_changed for offer in own)}
        plans = plan_language(tree, texts, language) if changed else {}
        findings += unreadable(tree, language, list(changed))
        for name, own in following_moves(plans, changed, tree.sources).items():
            findings += _take(tree, plans.get(name), own, path, taken)
        chosen = [plan for plan in plans.values() if any(section.edited for section in plan.sections)]
        written, refusals = rewrites(tree, plans, chosen, may_drop=True)
        findings += refusals
        pages += written
    saved = save(tree, pages, vouched=True, machine=machine)
    for rewrite in pages:
        saved.findings += (*_removals(rewrite.plan), *leftover_findings(rewrite.plan, vouched=True))
    saved.findings[:0] = dict.fromkeys(findings)
    if taken:
        note_imported(po, path, taken)
    return saved


def _take(
    tree: Tree, plan: PagePlan | None, offers: list[Offer], path: Path, taken: Mapping[PoEntry, set[str]]
) -> Iterator[Finding]:
    """Puts the changed entries into the plan, and gives the reason for each that cannot be taken."""
    found = {place: (block, text) for place, _, block, text in numbered_texts(plan)} if plan else {}
    for offer in offers:
        entry = offer.entry
        block, text = found.get((text_key(entry.source), offer.number), (None, None))
        if not offer.is_changed:
            if (
                text
                and entry.fuzzy
                and text.state == "done"
                and text.standing is not None
                and not offer.context.fuzzy
            ):
                text.state = "fuzzy"
            continue
        if not (plan and block and text):
            message = "Not imported: the source no longer has this text."
            yield Finding(
                "entry-outdated",
                message,
                path,
                entry.line,
                fix="Export again, and translate what it says now.",
            )
            continue
        followed = (
            Relinker().follow(entry.source, entry.translation, text.source)
            if block.texts
            else entry.translation
        )
        fitted = for_page(block, followed, plan.width) if followed else None
        if not fitted:
            message = f"Not imported: in the page this would not be one {block.kind} with the source's links."
            yield Finding(
                "entry-unfit", message, path, entry.line, fix="Keep to the form of the source's text."
            )
        elif _was_edited_meanwhile(offer, block, text, fitted):
            page = tree.repo.relative(plan.path)
            message = (
                f"Not imported: since the export, {page} was edited here to {(text.standing or '')[:80]!r}."
            )
            yield Finding("entry-conflict", message, path, entry.line, fix="Export again, or edit the page.")
        else:
            is_same = text.standing is not None and wording_hash(text.standing) == wording_hash(fitted)
            text.translation = text.standing if is_same and text.standing and block.texts else fitted
            text.state, text.edited, text.lender = "done", True, None
            taken[entry].add(wording_hash(fitted))
    for section in plan.sections if plan and any(text.edited for _, _, text in plan.texts) else ():
        for piece in section.pieces:
            # Without a mark there is no telling whether the translator left this code out, or it is new.
            if (
                piece.new
                and piece.new.kind == "code"
                and not piece.own
                and not (section.base and section.base.verified)
            ):
                piece.texts[0].state = "done"


def _was_edited_meanwhile(offer: Offer, block: WrittenBlock, text: Segment, fitted: str) -> bool:
    if text.standing is None and text.state == "omitted" and text.has_words:
        return not offer.context.fuzzy and offer.context.exported != wording_hash("")
    if text.standing is None or text.lender or block.key_of(text.standing) == block.key_of(text.source):
        return False
    unchanged = (offer.context.exported, wording_hash(fitted), *offer.imported)
    return wording_hash(text.translation) not in unchanged and wording_hash(text.standing) not in unchanged


def _removals(plan: PagePlan) -> Iterator[Finding]:
    for section in plan.sections:
        lost = [own for piece in section.pieces if piece.is_lost for _, own in piece.dropped]
        if lost and section.rebuilt:
            more = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
            message = f"Removed, as the source has dropped it: {' '.join(lost[0].split())[:80]!r}{more}."
            yield Finding("text-removed", message, plan.path, level="notice")
