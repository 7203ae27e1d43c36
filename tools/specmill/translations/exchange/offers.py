"""What the entries of an exported PO file offer to an import, and the notes that an import leaves in it."""

from collections import defaultdict
from collections.abc import Container, Mapping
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
from specmill.translations.compare.copies import SENTENCE_WORDS
from specmill.translations.compare.language import is_sentence
from specmill.translations.exchange.choosing import any_language
from specmill.translations.exchange.entry_context import EntryContext, numbered_texts, wording_hash
from specmill.translations.exchange.plan.assigning import can_move
from specmill.translations.exchange.plan.pages import PagePlan
from specmill.translations.exchange.text.running_text import text_key, words_of
from specmill.translations.po.entry import PoEntry
from specmill.translations.po.file import PoFile, read_po

_IMPORTED = "imported "
"""Starts a note with the hash of a translation that an import of this file wrote. A page that still says
that was not edited by anyone else, so a corrected entry may overwrite it."""


class Offer(NamedTuple):
    """A translation that an entry offers for one of its places."""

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


def read_offers(
    tree: Tree, po: PoFile, path: Path
) -> tuple[dict[Language, dict[str, list[Offer]]], list[Finding]]:
    """The entries by language and source."""
    offers: dict[Language, dict[str, list[Offer]]] = defaultdict(lambda: defaultdict(list))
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
            offers[language][name].append(Offer(entry, context, number))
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


def following_moves(
    plans: Mapping[str, PagePlan], offers: Mapping[str, list[Offer]], sources: Container[str]
) -> dict[str, list[Offer]]:
    """The offers by the source that has their text now, after a rename or a split since the export."""
    homes: dict[tuple[str, int], dict[str, bool]] = defaultdict(dict)
    for name, plan in plans.items():
        for place, section, _, text in numbered_texts(plan):
            homes[place][name] = section.has_moved or text.needs_work
    found: dict[str, list[Offer]] = defaultdict(list)
    for name, own in offers.items():
        for offer in own:
            there = homes.get((text_key(offer.entry.source), offer.number), {})
            # A few words may stand in another page by chance, and mean something else there.
            is_distinct = name not in sources or len(words_of(offer.entry.source)) >= SENTENCE_WORDS
            others = [
                other for other, is_new in there.items() if can_move(name, other) and (is_new or is_distinct)
            ]
            is_unread = name in sources and name not in plans
            found[others[0] if len(others) == 1 and name not in there and not is_unread else name].append(
                offer
            )
    return found


def note_imported(po: PoFile, path: Path, taken: Mapping[PoEntry, set[str]]) -> None:
    """Notes in the file, for each entry that was taken, the hashes of what it wrote into the pages."""

    def noted(entry: PoEntry) -> PoEntry:
        notes = (*entry.notes, *(_IMPORTED + each for each in sorted(taken.get(entry, ()))))
        return replace(entry, notes=tuple(dict.fromkeys(notes))) if entry in taken else entry

    po.entries = list(map(noted, po.entries))
    # The pages are written. A file that cannot take the notes only makes a second import more cautious.
    with suppress(OSError):
        write_atomically(path.resolve(), po.to_bytes(wrap=False))
