"""Puts the entries of an exported PO file that have changed where they belong."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from specmill.core.findings import Finding, Level, SpecmillError
from specmill.docs.active_content import active_in_template, added_findings
from specmill.docs.document import analyzed_blocks
from specmill.docs.languages import Language
from specmill.docs.parser import parse
from specmill.docs.tree import Tree, read_tree
from specmill.repo.docs_layout import SCHEMA_CATALOG
from specmill.translations.catalog import (
    EXPORTED_CATALOGS,
    catalog_entries,
    schema_descriptions,
    with_translations,
)
from specmill.translations.exchange.bitext import Segment, SourceTexts
from specmill.translations.exchange.blocks import RawBlock, Relinker, is_sentence_long, split_document
from specmill.translations.exchange.entries import (
    ADDITION,
    REMOVAL,
    REMOVE,
    Offer,
    Place,
    for_page,
    for_translator,
    note_imported,
    numbered_leftovers,
    numbered_texts,
    reference_to,
    spots_of,
    wording_hash,
    wrap_width,
)
from specmill.translations.exchange.plan import PagePlan, can_move, plan_language
from specmill.translations.exchange.saving import Outcome, with_origins
from specmill.translations.po_file import PoEntry, parse_po, placeholders, read_po
from specmill.translations.report import review_descriptions
from specmill.translations.rules.content import is_sentence
from specmill.translations.selection import select_language, unreadable_pages

_Offers = dict[str, list[tuple[Place, Offer]]]
"""By the name of their source or catalog."""

_REFUSALS = {
    "entry-unknown": ("its msgctxt is missing or was changed.", "Restore it from the export."),
    "entry-outdated": ("the source no longer has this text.", "Export again, and translate that."),
    "entry-unfit": ("it lacks the form, the links or the placeholders of its source.", "Keep to those."),
    "entry-conflict": ("it would replace {!r}, which may be newer.", "Export again, or edit that text."),
    "entry-rewritten": ("it only asks whether a text goes, and the text stays.", "Edit it in the page."),
    "entry-waiting": ("it depends on entries of its section that are fuzzy.", "Confirm those too."),
    "entry-fuzzy": ("{:,} edited, from this entry on, but still fuzzy.", "Confirm those that are done."),
    "entry-untranslated": ("{:,} hold the source's own sentence, from this entry on.", "Translate them."),
}


class Import:
    """Writes the changed entries of one file, checks them, and marks what is complete."""

    def __init__(self, tree: Tree, path: Path, machine: bool | None) -> None:
        self._tree, self._path, self._machine = tree, path, machine
        self._po, self._sources, self._outcome = read_po(path), SourceTexts(tree), Outcome(tree, True)
        self._taken: dict[Segment | PoEntry, tuple[PoEntry, str]] = {}
        """The entry behind each edit, with the hash of what it writes."""
        commit = self._po.header("Project-Id-Version").rpartition(" ")[2]
        self._commit = commit if len(commit) >= 40 and commit.isalnum() else None
        self._committed = cache(self._read_committed)
        self._width = cache(lambda source: wrap_width(self._sources.document(source)))
        self._texts = cache(lambda plan: {each[0]: each for each in numbered_texts(plan)})
        self._spots = cache(spots_of)
        self._places = cache(lambda plan: {(*at[:2], spot): at for at, spot in self._spots(plan).items()})

    def run(self) -> Outcome:
        """The caller holds the lock."""
        tree, outcome, offers = self._tree, self._outcome, self._offers()
        for language, by_name in offers.items():
            for name in EXPORTED_CATALOGS:
                self._take_catalog(language, name, [offer for _, offer in by_name.pop(name, ())])
            self._take_pages(language, by_name)
        outcome.record(self._machine)
        outcome.save()
        for language in (each for each in offers if tree.path_of(each, SCHEMA_CATALOG) in outcome.written):
            after, (descriptions, _) = read_tree(tree.repo.reopened()), schema_descriptions(tree.repo)
            outcome.findings += review_descriptions(after, language, descriptions).located(after)
        if self._taken:
            note_imported(self._po, self._path, self._taken.values())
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
        by_reference = {reference_to(tree, page): name for name, page in tree.sources.items()}
        offers: dict[Language, _Offers] = defaultdict(lambda: defaultdict(list))
        skipped = defaultdict(list)
        for entry, offer in read.items():
            if not offer:
                self._refuse("entry-unknown", entry)
                continue
            language = select_language(tree, offer.language)
            if entry.fuzzy and offer.exported and offer.is_edited:
                skipped["entry-fuzzy"].append(entry)
            elif language.primary != tree.languages.base.primary and _is_filled_with_source(offer):
                skipped["entry-untranslated"].append(entry)
                continue
            # The same text in other versions of the specification shares the entry, as its references say.
            sharing = filter(None, (by_reference.get(each.rpartition(":")[0]) for each in entry.references))
            for name, place in (dict.fromkeys(sharing, offer.places[0][1]) | dict(offer.places)).items():
                offers[language][name] += offer.labels() or [(place, offer)]
        for rule, entries in skipped.items():
            self._refuse(rule, entries[0], len(entries), "warning")
        return offers

    def _is_news(self, offer: Offer) -> bool:
        """Whether an entry may change anything. With `--human` that includes who translated it."""
        return offer.may_be_work or (offer.entry.is_translated and self._machine is False)

    def _take_catalog(self, language: Language, name: str, offers: list[Offer]) -> None:
        tree, path = self._tree, self._tree.path_of(language, name)
        offers = [*filter(self._is_news, offers)]
        wanted = [PoEntry(offer.entry.source) for offer in offers]
        present = {e.source: e for e in catalog_entries(tree, language, name, wanted)} if offers else {}
        given, seen = {}, set()
        for offer in offers:
            entry, now = offer.entry, present.get(offer.entry.source)
            if now and now.is_translated and now.translation == entry.translation:
                seen.add(entry.source)
            elif not self._is_work(offer, path, bool(now and not now.is_translated)):
                continue
            elif not now:
                self._refuse("entry-outdated", entry)
            elif name != SCHEMA_CATALOG and placeholders(entry.source) != placeholders(entry.translation):
                self._refuse("entry-unfit", entry)
            elif now.translation and not self._may_replace(offer, path, now.translation):
                self._refuse("entry-conflict", entry, now.translation[:80])
            else:
                given[entry.source] = entry.translation
                self._taken[entry] = entry, wording_hash(entry.translation)
        if given or (seen and self._machine is False):
            self._outcome.add_file(path, with_translations(tree, language, name, given, seen, self._machine))

    def _take_pages(self, language: Language, offers: _Offers) -> None:
        tree, outcome = self._tree, self._outcome
        names = [name for name, found in offers.items() if any(self._is_news(each) for _, each in found)]
        plans = plan_language(tree, self._sources, language) if names else {}
        outcome.findings += unreadable_pages(tree, language, names)
        reached = dict.fromkeys(plans[name] for name in names if name in plans)
        for name in (name for name in names if name in plans or name not in tree.sources):
            exported = {offer.spot[:6] for _, offer in offers[name] if offer.spot}
            for place, offer in (each for each in offers[name] if each[0].kind not in (REMOVAL, ADDITION)):
                now = self._find(plans[name], place, offer, exported) if name in plans else None
                if home := (plans[name], now) if now else self._new_home(plans, name, place, offer):
                    plan, now = home
                    reached[plan] = None
                    self._take(plan, offer, *self._texts(plan)[now][2:])
                elif self._is_work(offer, plans[name].path if name in plans else None, False):
                    self._refuse("entry-outdated", offer.entry)
            if name in plans:
                self._take_leftovers(plans[name], dict(each for each in offers[name] if each[1].may_be_work))
        for section in (each for plan in reached for each in plan.sections if each.is_half_answered):
            for text in (text for text in section.texts if text.is_edited):
                self._refuse("entry-waiting", self._taken.pop(text)[0], level="warning")
            del section.pieces
            section.drops_text = False
        for section in (each for plan in reached for each in plan.sections):
            section.correct_pairs()
        by_person = reached if self._machine is False else ()
        to_review = {plan for plan in by_person if plan.page and (plan.page.machine or not plan.row.marked)}
        chosen = [plan for plan in reached if plan.is_edited or (plan in to_review and plan.is_read)]
        outcome.add_pages(plans.values(), with_origins(plans.values(), chosen))
        for plan in set(chosen).difference(each.plan for each in outcome.rewrites):
            for _, _, text in plan.texts:
                self._taken.pop(text, None)

    def _at_spot(self, plan: PagePlan, place: Place, offer: Offer) -> Place | None:
        return self._places(plan).get((*place[:2], offer.spot or ""))

    def _find(self, plan: PagePlan, place: Place, offer: Offer, exported: Collection[str]) -> Place | None:
        """Where a page has an entry's text now. A few words may mean something else under another heading,
        so they follow only one that is not among the `exported`, and has replaced their own."""
        spots, history = self._spots(plan), self._sources.history
        if (found := self._at_spot(plan, place, offer)) or place not in spots:
            return found
        if is_sentence_long(offer.entry.source):
            return place
        if offer.spot:
            is_gone = all(offer.spot[:6] != each[:6] for each in spots.values())
            return place if is_gone and spots[place][:6] not in exported else None
        if history and plan.source and self._commit and place._replace(number=2) in spots:
            then = history.at(self._commit, plan.source.path) or plan.source.data
            return place if then.splitlines() == plan.source.data.splitlines() else None
        return place

    def _new_home(
        self, plans: Mapping[str, PagePlan], name: str, place: Place, offer: Offer
    ) -> tuple[PagePlan, Place] | None:
        """The one page and place of an entry's text, if that has left the source `name` since the export."""
        homes = []
        for plan in plans.values() if offer.may_be_work else ():
            now = self._at_spot(plan, place, offer) or place
            if now in self._texts(plan) and plan.row.name != name and can_move(name, plan.name):
                base = self._texts(plan)[now][1].base
                has_moved = name not in self._tree.sources or (base and base.row.name == name)
                # A few words may stand in another page by chance.
                homes += [(plan, now)] if has_moved or is_sentence_long(offer.entry.source) else []
        return homes[0] if len(homes) == 1 else None

    def _take(self, plan: PagePlan, offer: Offer, block: RawBlock, text: Segment) -> None:
        assert plan.source
        entry, follow = offer.entry, Relinker().follow
        if entry.fuzzy and not text.needs_work and (text.standing is None or not offer.was_fuzzy):
            text.state = "fuzzy"
        given = follow(entry.source, entry.translation, text.source) if block.texts else entry.translation
        shown, standing = (for_translator(block, each or "") for each in (text.translation, text.standing))
        is_same = wording_hash(given or "") == wording_hash(shown)
        text.is_seen = entry.is_translated and is_same and not text.needs_work
        # Specmill 0.2 filled in new texts from other pages, and the translator has let them stand.
        is_lent = entry.is_translated and not (shown or standing) and (text.is_pending or not plan.page)
        is_work = is_lent or self._is_work(offer, plan.path, text.needs_work)
        if not is_work or (text.is_seen and not offer.exported):
            return
        fitted: str | None = text.translation
        if not (is_same and standing):
            fitted = given and for_page(block, text.source, given, self._width(plan.source))
        if standing and shown and block.key_of(standing) != block.key_of(text.source):
            # A dated copy shares the entry of the draft, but perhaps not its links.
            forms = shown, standing, follow(text.source, shown, entry.source) or shown
            is_conflict = not is_same and (
                self._was_taken_back(offer, plan) or not self._may_replace(offer, plan.path, *forms)
            )
        else:
            is_gone = plan.page and not (standing or shown or text.is_pending or offer.was_fuzzy)
            is_conflict = bool(is_gone) and offer.exported not in (None, wording_hash(""))
        active = [each for part in parse(fitted) for each in part.active] if fitted and not is_same else []
        active += active_in_template(fitted if fitted and not is_same else "", plan.source.template_syntax)
        if not fitted:
            self._refuse("entry-unfit", entry)
        elif is_conflict:
            self._refuse("entry-conflict", entry, standing[:80])
        elif added := added_findings(active, plan.source.active, self._path):
            self._outcome.findings.append(replace(added[0], line=entry.line))
        else:
            text.state, text.translation = "done", fitted
            text.is_edited = text.is_confirmed = text.is_seen = True
            text.is_ahead = text.is_pending
            self._taken[text] = entry, wording_hash(for_translator(block, fitted))

    def _take_leftovers(self, plan: PagePlan, offers: Mapping[Place, Offer]) -> None:
        # Specmill 0.2 listed what is removed in the comments of another entry.
        listed = {note.strip() for each in offers.values() for note in each.entry.notes if note[:2] == "  "}
        for place, section, piece, now in numbered_leftovers(plan):
            if not (offer := offers.get(place)):
                gone = [(each.old, part) for each in section.pieces if each.dropped for part in each.parts]
                texts = (text for old, part in gone for text in part.texts if old and text not in old.texts)
                quoted = {" ".join(text.split())[:200].strip() for text in texts}
                section.drops_text |= not piece and bool(quoted) and quoted <= listed
            elif wording_hash(now.translation) != offer.exported and not _says(offer, now):
                self._refuse("entry-conflict", offer.entry, now.translation[:80])
            elif offer.entry.translation.strip() != REMOVE and not _says(offer, now):
                self._refuse("entry-rewritten", offer.entry, level="warning")
                if piece:
                    piece.answer = "keep"
            elif piece:
                piece.answer = "remove" if offer.entry.translation.strip() == REMOVE else "keep"
            else:
                section.drops_text = True

    def _is_work(self, offer: Offer, path: Path | None, is_asked: bool) -> bool:
        """Whether a translator has given or confirmed an entry. Git stands in for a lost comment."""
        if offer.exported or is_asked or not path:
            return offer.may_be_work
        return offer.may_be_work and wording_hash(offer.entry.translation) not in self._committed(
            path, self._commit
        )

    def _may_replace(self, offer: Offer, path: Path, *present: str) -> bool:
        """Whether one of the forms of the `present` text is what the entry showed to the translator."""
        shown = [offer.exported] if offer.exported else self._committed(path, self._commit)
        return any(each in shown or each in offer.imported for each in map(wording_hash, present))

    def _was_taken_back(self, offer: Offer, plan: PagePlan) -> bool:
        """Whether a commit has had what an earlier import of this entry wrote."""
        history, said = self._sources.history, wording_hash(offer.entry.translation)
        edits = history.edits(plan.page) if history and plan.page and said in offer.imported else ()
        return any(said in self._committed(plan.path, commit) for commit, _ in edits)

    def _read_committed(self, path: Path, commit: str | None) -> Collection[str]:
        """The hash of each text that a page or catalog had at a commit."""
        history = self._sources.history
        data = history.at(commit, path) if history and commit else None
        with suppress(SpecmillError):
            if path.suffix == ".po":
                return {wording_hash(entry.translation) for entry in parse_po(data or b"", path).entries}
            blocks = split_document(data or b"", path).blocks
            return {wording_hash(for_translator(block, text)) for block in blocks for text in block.contents}
        return ()


def _says(offer: Offer, entry: PoEntry) -> bool:
    return wording_hash(offer.entry.translation) == wording_hash(entry.translation)


def _is_filled_with_source(offer: Offer) -> bool:
    """Some platforms put the source's text into each entry that nobody has translated."""
    source = offer.entry.source
    if wording_hash(offer.entry.translation) != wording_hash(source) or not offer.is_edited:
        return False
    return any(is_sentence(block) for part in parse(source) for block in analyzed_blocks(part))
