"""Writes the entries of an exported PO file that have changed into their pages."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.facts.blocks import blocks_of
from specmill.docs.languages import Language
from specmill.docs.markdown.parse import parse
from specmill.docs.tree import Tree
from specmill.translations.compare.language import is_sentence
from specmill.translations.exchange.choosing import any_language, unreadable
from specmill.translations.exchange.entry_context import EntryContext, numbered_texts, wording_hash
from specmill.translations.exchange.leftovers import leftover_findings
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
from specmill.translations.po.file import PoFile, read_po

_IMPORTED = "imported "
"""Starts a note with the hash of a translation that an import of this file wrote. A page that still says
that was not edited by anyone else, so a corrected entry may overwrite it."""


class _Offer(NamedTuple):
    """An entry, for one of its places."""

    entry: PoEntry
    context: EntryContext
    number: int

    @property
    def is_changed(self) -> bool:
        is_new = self.context.fuzzy or wording_hash(self.entry.translation) != self.context.exported
        return self.entry.is_translated and (is_new or bool(self.imported))

    @property
    def imported(self) -> list[str]:
        return [note.removeprefix(_IMPORTED) for note in self.entry.notes if note.startswith(_IMPORTED)]


def import_pages(tree: Tree, path: Path, machine: bool | None) -> Saved:
    """Writes the changed entries, checks the pages, and marks what is complete. The caller holds the lock."""
    po = read_po(path)
    offers, findings = _read_offers(tree, po, path)
    taken: dict[PoEntry, set[str]] = defaultdict(set)
    pages: list[Rewrite] = []
    texts = SourceTexts(tree)
    for language, by_source in offers.items():
        changed = {name: own for name, own in by_source.items() if any(offer.is_changed for offer in own)}
        plans = plan_language(tree, texts, language) if changed else {}
        findings += unreadable(tree, language, list(changed))
        for name, own in changed.items():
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
        _note_imported(po, path, taken)
    return saved


def holds_work(path: Path) -> bool:
    """Whether a PO file has something that no export wrote and no import took."""
    try:
        entries = read_po(path).entries if path.is_file() else []
    except SpecmillError:
        return True
    for entry in entries:
        context = EntryContext.read(entry.context)
        is_exported = context and context.exported == wording_hash(entry.translation)
        if entry.comments or not (is_exported or any(note.startswith(_IMPORTED) for note in entry.notes)):
            return True
    return False


def _read_offers(
    tree: Tree, po: PoFile, path: Path
) -> tuple[dict[Language, dict[str, list[_Offer]]], list[Finding]]:
    """The entries by language and source."""
    offers: dict[Language, dict[str, list[_Offer]]] = defaultdict(lambda: defaultdict(list))
    foreign, unconfirmed, copies = [], [], []
    for entry in (entry for entry in po.entries if not entry.obsolete):
        context = EntryContext.read(entry.context)
        if not context:
            foreign.append(entry)
            continue
        if entry.fuzzy and wording_hash(entry.translation) != context.exported:
            unconfirmed.append(entry)
        language = any_language(tree, context.language)
        if language.primary != tree.languages.base.primary and _is_filled_with_source(entry, context):
            copies.append(entry)
            continue
        for name, number in context.places:
            offers[language][name].append(_Offer(entry, context, number))
    if foreign and not (offers or copies):
        message = "No entry has the msgctxt that `specmill translations export` writes."
        fix = "Import a file that it wrote. A schema.po needs no import."
        raise SpecmillError(Finding("po-not-exported", message, path, fix=fix))
    message, fix = "Not imported: its msgctxt is missing or was changed.", "Restore it from the export."
    findings = [Finding("entry-unknown", message, path, entry.line, fix=fix) for entry in foreign]
    if unconfirmed:
        message = f"Not imported: {len(unconfirmed):,} edited, from this entry on, but still fuzzy."
        fix = 'Remove `fuzzy` ("needs work") from those that are done.'
        findings.append(Finding("entry-fuzzy", message, path, unconfirmed[0].line, fix=fix, level="warning"))
    if copies:
        message = f"Not imported: {len(copies):,} filled with the source's own sentence, from this entry on."
        fix = "Translate them. A sentence that is to stay as it is goes into the page by hand."
        findings.append(
            Finding("entry-untranslated", message, path, copies[0].line, fix=fix, level="warning")
        )
    return offers, findings


def _is_filled_with_source(entry: PoEntry, context: EntryContext) -> bool:
    """Some platforms put the source's text into each entry that nobody has translated."""
    given = wording_hash(entry.translation)
    if given != wording_hash(entry.source) or given == context.exported:
        return False
    return any(is_sentence(block) for part in parse(entry.source) for block in blocks_of(part))


def _take(
    tree: Tree, plan: PagePlan | None, offers: list[_Offer], path: Path, taken: Mapping[PoEntry, set[str]]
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


def _was_edited_meanwhile(offer: _Offer, block: WrittenBlock, text: Segment, fitted: str) -> bool:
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


def _note_imported(po: PoFile, path: Path, taken: Mapping[PoEntry, set[str]]) -> None:
    def noted(entry: PoEntry) -> PoEntry:
        notes = (*entry.notes, *(_IMPORTED + each for each in sorted(taken.get(entry, ()))))
        return replace(entry, notes=tuple(dict.fromkeys(notes))) if entry in taken else entry

    po.entries = list(map(noted, po.entries))
    # The pages are written. A file that cannot take the notes only makes a second import more cautious.
    with suppress(OSError):
        write_atomically(path.resolve(), po.to_bytes(wrap=False))
