"""Puts the entries of an exported PO file that have changed where they belong."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from specmill.core.findings import Finding, Level, SpecmillError
from specmill.docs.facts.blocks import blocks_of
from specmill.docs.languages import Language
from specmill.docs.markdown.active import added_findings
from specmill.docs.markdown.parse import parse
from specmill.docs.tree import Tree, read_tree
from specmill.repo.docs_layout import SCHEMA_CATALOG
from specmill.repo.root import Repo
from specmill.translations.compare.language import is_sentence
from specmill.translations.descriptions import review_descriptions
from specmill.translations.exchange.catalogs import EXPORTED_CATALOGS, catalog_entries, with_translations
from specmill.translations.exchange.choosing import any_language, unreadable
from specmill.translations.exchange.entries import (
    ADDITION,
    LABEL,
    REMOVAL,
    REMOVE,
    Offer,
    Place,
    note_imported,
    numbered_leftovers,
    numbered_texts,
    wording_hash,
)
from specmill.translations.exchange.plan.language import plan_language
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan, can_move
from specmill.translations.exchange.plan.pieces import Segment
from specmill.translations.exchange.plan.source_texts import SourceTexts
from specmill.translations.exchange.saving import Outcome, own_file, with_origins
from specmill.translations.exchange.text.blocks import WrittenBlock
from specmill.translations.exchange.text.fitting import for_page, for_translator, wrap_width
from specmill.translations.exchange.text.relinking import Relinker
from specmill.translations.exchange.text.running_text import is_sentence_long, text_key, words_of
from specmill.translations.exchange.text.splitting import split_body, split_document
from specmill.translations.po.descriptions import schema_descriptions
from specmill.translations.po.entry import PoEntry
from specmill.translations.po.file import parse_po, placeholders, read_po

_Offers = dict[str, list[tuple[Place, Offer]]]
"""By the name of their source or catalog."""
_Texts = dict[Place, tuple[SectionPlan, WrittenBlock, Segment]]

_REFUSALS = {
    "entry-unknown": ("its msgctxt is missing or was changed.", "Restore it from the export."),
    "entry-outdated": (
        "the source no longer has this text.",
        "Export again, and translate what it says now.",
    ),
    "entry-unfit": ("it lacks the form, the links or the placeholders of its source.", "Keep to those."),
    "entry-conflict": (
        "it would replace {!r}, which may have been written since the export.",
        "Export again, or edit that text.",
    ),
    "entry-waiting": ("it depends on entries of its section that are fuzzy.", "Confirm those too."),
    "entry-fuzzy": (
        "{:,} edited, from this entry on, but still fuzzy.",
        'Remove `fuzzy` ("needs work") from those that are done.',
    ),
    "entry-untranslated": (
        "{:,} filled with the source's own sentence, from this entry on.",
        "Translate them. A sentence that is to stay as it is goes into the page by hand.",
    ),
}


def import_file(tree: Tree, path: Path, machine: bool | None) -> Outcome:
    """Writes the changed entries, checks them, and marks what is complete. The caller holds the lock."""
    return _Import(tree, path, machine).run()


class _Import:
    def __init__(self, tree: Tree, path: Path, machine: bool | None) -> None:
        self._tree, self._path, self._machine = tree, path, machine
        self._po, self._sources, self._outcome = read_po(path), SourceTexts(tree), Outcome()
        self._taken: dict[Segment | PoEntry, tuple[PoEntry, str]] = {}
        """The entry behind each edit, with the hash of what it writes."""
        self._committed = cache(self._read_committed)
        self._width = cache(lambda source: wrap_width(self._sources.document(source)))

    def run(self) -> Outcome:
        tree, outcome = self._tree, self._outcome
        offers = self._offers()
        described = [language for language, own in offers.items() if self._take_catalogs(language, own)]
        for language, own in offers.items():
            self._take_pages(language, own)
        outcome.record(tree, is_import=True, machine=self._machine)
        outcome.save(tree)
        after = read_tree(Repo(tree.repo.root)) if described else tree
        for language in filter(None, (after.languages.get(each.tag) for each in described)):
            outcome.findings += review_descriptions(
                after, language, schema_descriptions(tree.repo)[0]
            ).findings(after)
        outcome.findings = list(dict.fromkeys(outcome.findings))
        hashes = defaultdict(set)
        for entry, written in self._taken.values():
            hashes[entry].add(written)
        if hashes:
            note_imported(self._po, self._path, hashes)
        return outcome

    def _refuse(self, rule: str, entry: PoEntry, detail: object = "", level: Level = "error") -> None:
        message, fix = _REFUSALS[rule]
        said = f"Not imported: {message.format(detail)}"
        self._outcome.findings.append(Finding(rule, said, self._path, entry.line, fix=fix, level=level))

    def _offers(self) -> dict[Language, _Offers]:
        tree = self._tree
        read = {entry: Offer.read(entry) for entry in self._po.entries if not entry.obsolete}
        if read and not any(read.values()):
            message = "No entry has the msgctxt that `specmill translations export` writes."
            fix = "Import a file that it wrote. A schema.po needs no import."
            raise SpecmillError(Finding("po-not-exported", message, self._path, fix=fix))
        by_path = {
            tree.repo.relative(page.path).replace(" ", "%20"): name for name, page in tree.sources.items()
        }
        offers: dict[Language, _Offers] = defaultdict(lambda: defaultdict(list))
        skipped = defaultdict(list)
        for entry, offer in read.items():
            if not offer:
                self._refuse("entry-unknown", entry)
                continue
            language = any_language(tree, offer.language)
            if entry.fuzzy and offer.exported and offer.is_edited:
                skipped["entry-fuzzy"].append(entry)
            elif language.primary != tree.languages.base.primary and _is_filled_with_source(offer):
                skipped["entry-untranslated"].append(entry)
                continue
            # The same text in other versions of the specification shares the entry, as its references say.
            others = [by_path.get(each.rpartition(":")[0]) for each in entry.references]
            places = dict.fromkeys(filter(None, others), offer.places[0][1]) if len(offer.places) == 1 else {}
            for name, place in (places | dict(offer.places)).items():
                offers[language][name] += _by_label(place, offer)
        for rule, entries in skipped.items():
            self._refuse(rule, entries[0], len(entries), "warning")
        return offers

    def _take_catalogs(self, language: Language, offers: _Offers) -> bool:
        """Says whether descriptions have changed."""
        tree, outcome = self._tree, self._outcome
        for name in EXPORTED_CATALOGS:
            own = [offer for _, offer in offers.pop(name, ()) if offer.entry.is_translated]
            if not (any(offer.may_be_work for offer in own) or (own and self._machine is False)):
                continue
            path = tree.path_of(language, name)
            wanted = [PoEntry(offer.entry.source) for offer in own]
            present = {entry.source: entry for entry in catalog_entries(tree, language, name, wanted)}
            given, seen = {}, set()
            for offer in own:
                entry, now = offer.entry, present.get(offer.entry.source)
                if now and now.is_translated and now.translation == entry.translation:
                    seen.add(entry.source)
                elif not offer.may_be_work or self._is_as_committed(
                    offer, path, bool(now and not now.is_translated)
                ):
                    continue
                elif not now:
                    self._refuse("entry-outdated", entry)
                elif name != SCHEMA_CATALOG and placeholders(entry.source) != placeholders(entry.translation):
                    self._refuse("entry-unfit", entry)
                elif now.translation and not self._may_replace(offer, path, [now.translation]):
                    self._refuse("entry-conflict", entry, now.translation[:80])
                else:
                    given[entry.source] = entry.translation
                    self._taken[entry] = entry, wording_hash(entry.translation)
            data = with_translations(tree, language, name, given, {*seen, *given}, self._machine)
            if (given or (seen and self._machine is False)) and not (
                path.is_file() and path.read_bytes() == data
            ):
                outcome.files[own_file(tree, path)] = data
                outcome.written.append(path)
        return tree.path_of(language, SCHEMA_CATALOG) in outcome.written

    def _take_pages(self, language: Language, offers: _Offers) -> None:
        tree, outcome = self._tree, self._outcome
        names = [
            name
            for name, own in offers.items()
            if self._machine is False or any(each.may_be_work for _, each in own)
        ]
        plans = plan_language(tree, self._sources, language) if names else {}
        outcome.findings += unreadable(tree, language, names)

        @cache
        def texts_of(plan: PagePlan) -> _Texts:
            return {place: (section, block, text) for place, section, block, text in numbered_texts(plan)}

        reached = [plans[name] for name in names if name in plans]
        for name in (name for name in names if name in plans or name not in tree.sources):
            for place, offer in (each for each in offers[name] if each[0].kind not in (REMOVAL, ADDITION)):
                plan = plans.get(name)
                if offer.may_be_work and not (plan and place in texts_of(plan)):
                    homes = [
                        each
                        for each in plans.values()
                        if place in texts_of(each) and can_move(name, each.name)
                    ]
                    homes = [each for each in homes if _has_come_from(texts_of(each)[place], name, tree)]
                    plan = homes[0] if len(homes) == 1 else plan
                    reached += homes
                if plan and place in texts_of(plan):
                    self._take(plan, offer, *texts_of(plan)[place][1:])
                elif offer.may_be_work and not (plan and self._is_as_committed(offer, plan.path, False)):
                    self._refuse("entry-outdated", offer.entry)
            if name in plans:
                self._take_leftovers(
                    plans[name], {place: offer for place, offer in offers[name] if offer.may_be_work}
                )
        for section in (each for plan in reached for each in plan.sections if each.is_half_answered):
            for text in (text for text in section.texts if text.is_edited):
                self._refuse("entry-waiting", self._taken.pop(text)[0], level="warning")
            del section.pieces
            section.drops_text = False
        chosen = [
            plan
            for plan in dict.fromkeys(reached)
            if any(each.is_edited for each in (*plan.sections, *plan.standing))
            or (self._machine is False and plan.page and plan.page.machine and plan.is_read)
        ]
        outcome.add_pages(tree, plans.values(), with_origins(plans.values(), chosen), is_import=True)
        written = {each.plan for each in outcome.rewrites}
        for plan in chosen:
            for text in (text for _, _, text in plan.texts if plan not in written):
                self._taken.pop(text, None)
            for section in (each for each in plan.standing if each.drops_text and plan in written):
                outcome.notice("text-removed", plan.path, " ".join(section.dropped[0][1].split())[:80])

    def _take(self, plan: PagePlan, offer: Offer, block: WrittenBlock, text: Segment) -> None:
        assert plan.source
        entry = offer.entry
        if entry.fuzzy and not text.needs_work and (text.standing is None or not offer.was_fuzzy):
            text.state = "fuzzy"
        if not entry.is_translated:
            return
        relinker = Relinker()
        followed = (
            relinker.follow(entry.source, entry.translation, text.source)
            if block.texts
            else entry.translation
        )
        shown = for_translator(block, text.translation)
        is_same = wording_hash(followed or "") == wording_hash(shown)
        text.is_seen = is_same and not text.needs_work
        if not offer.may_be_work or (text.is_seen and not offer.exported):
            return
        if self._is_as_committed(offer, plan.path, text.needs_work):
            return
        fitted = (
            text.translation
            if is_same and text.standing
            else followed and for_page(block, text.source, followed, self._width(plan.source))
        )
        # A dated copy shares the entry of the draft, whose links it may not share.
        present = [
            shown,
            for_translator(block, text.standing or ""),
            relinker.follow(text.source, shown, entry.source) or shown,
        ]
        is_deleted = (
            text.standing is None
            and not text.translation
            and not text.is_pending
            and plan.page
            and not offer.was_fuzzy
            and offer.exported not in (None, wording_hash(""))
        )
        is_work = bool(text.standing and text.translation) and block.key_of(
            text.standing or ""
        ) != block.key_of(text.source)
        if not fitted:
            self._refuse("entry-unfit", entry)
        elif is_deleted or (is_work and not is_same and not self._may_replace(offer, plan.path, present)):
            self._refuse("entry-conflict", entry, (text.standing or "")[:80])
        elif not is_same and (
            active := added_findings(
                (each for part in parse(fitted) for each in part.active),
                plan.source.outline.active,
                self._path,
            )
        ):
            self._outcome.findings.append(replace(active[0], line=entry.line))
        else:
            text.state, text.translation = "done", fitted
            text.is_edited = text.is_confirmed = text.is_seen = True
            self._taken[text] = entry, wording_hash(for_translator(block, fitted))

    def _take_leftovers(self, plan: PagePlan, offers: Mapping[Place, Offer]) -> None:
        # Specmill 0.2 listed what is removed in the comments of another entry.
        listed = {
            note.strip() for offer in offers.values() for note in offer.entry.notes if note.startswith("  ")
        }
        for place, section, piece, now in numbered_leftovers(plan):
            offer, shown = offers.get(place), wording_hash(now.translation)
            if not offer:
                texts = (
                    text
                    for each in section.pieces
                    if each.dropped
                    for part in each.parts
                    for text in part.texts
                )
                quoted = {" ".join(text.split())[:200].strip() for text in texts if words_of(text)}
                section.drops_text |= not piece and bool(quoted) and quoted <= listed
            elif shown != wording_hash(offer.entry.translation) and not self._may_replace(
                offer, plan.path, [now.translation]
            ):
                self._refuse("entry-conflict", offer.entry, now.translation[:80])
            elif piece:
                piece.answer = "remove" if offer.entry.translation.strip() == REMOVE else "keep"
            else:
                section.drops_text = True

    def _may_replace(self, offer: Offer, path: Path, present: Sequence[str]) -> bool:
        """Whether one of the forms of the `present` text is what the entry showed to the translator."""
        shown = (
            {offer.exported, *offer.imported} if offer.exported else {*offer.imported, *self._committed(path)}
        )
        return not shown.isdisjoint(map(wording_hash, present))

    def _is_as_committed(self, offer: Offer, path: Path, needs_work: bool) -> bool:
        """Whether git shows that nobody has touched an entry which has lost its comment."""
        return not (offer.exported or needs_work) and wording_hash(
            offer.entry.translation
        ) in self._committed(path)

    def _read_committed(self, path: Path) -> Collection[str]:
        """The hash of each text that a page or catalog had at the commit that was exported."""
        history, commit = self._sources.history, self._po.header("Project-Id-Version").rpartition(" ")[2]
        data = history.at(commit, path) if history and len(commit) >= 40 and commit.isalnum() else None
        with suppress(SpecmillError):
            if path.suffix == ".po":
                return {wording_hash(entry.translation) for entry in parse_po(data or b"", path).entries}
            blocks = split_document(data or b"", path).blocks
            return {wording_hash(for_translator(block, text)) for block in blocks for text in block.contents}
        return ()


def _is_filled_with_source(offer: Offer) -> bool:
    """Some platforms put the source's text into each entry that nobody has translated."""
    source = offer.entry.source
    if wording_hash(offer.entry.translation) != wording_hash(source) or not offer.is_edited:
        return False
    return any(is_sentence(block) for part in parse(source) for block in blocks_of(part))


def _by_label(place: Place, offer: Offer) -> Iterator[tuple[Place, Offer]]:
    """The offer itself and, since specmill 0.2 exported a diagram whole, one for each of its labels."""
    entry = offer.entry
    sides = [
        split_body(text)[:1] for text in (entry.source, entry.translation) if text.startswith(("```", "~~~"))
    ]
    labels = [block.texts for side in sides for block in side if block.kind == "diagram"]
    if (
        place.kind
        or len(labels) < 2
        or len(labels[0]) != len(labels[1])
        or any(each.startswith("exported") for each in entry.notes)
        or not offer.exported
    ):
        yield place, offer
        return
    for source, translation in zip(*([text.strip('"') for text in side] for side in labels), strict=True):
        label = replace(entry, source=source, translation=translation)
        yield Place(LABEL, text_key(source), 1), replace(offer, entry=label, exported=None)


def _has_come_from(found: tuple[SectionPlan, WrittenBlock, Segment], name: str, tree: Tree) -> bool:
    """Whether a text has left the source `name` since the export. A few words may stand elsewhere by chance."""
    section, _, text = found
    record = section.base and section.base.page.record
    return bool(record and record.source == name) or name not in tree.sources or is_sentence_long(text.source)
