"""`import`: puts the changed entries of an exported PO file where they belong.

It never overwrites text that was edited since the export. `_REFUSALS` lists why an entry may not be taken.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from specmill.core.findings import Finding, Level, RuleName, SpecmillError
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
    without_repeats,
)
from specmill.translations.exchange.bitext import RawPages, Segment
from specmill.translations.exchange.blocks import RawBlock, Relinker, is_sentence_long, split_raw_page
from specmill.translations.exchange.entries import (
    ADDITION,
    REMOVAL,
    REMOVE,
    ReturnedEntry,
    SegmentKey,
    for_page,
    for_translator,
    keyed_questions,
    keyed_segments,
    locations_of,
    note_imported,
    reference_to,
    wording_hash,
    wrap_width,
)
from specmill.translations.exchange.plan import PagePlan, can_move, plan_language
from specmill.translations.exchange.saving import Outcome, with_origins
from specmill.translations.po_file import PoEntry, parse_po, placeholders, po_error, read_po
from specmill.translations.report import review_descriptions
from specmill.translations.rules.content import is_sentence
from specmill.translations.selection import select_language, unreadable_pages

_Entries = dict[str, list[tuple[SegmentKey, ReturnedEntry]]]
"""The entries of one language, with their keys, by the name of their source or catalog."""

_MSGCAT_CONFLICT = "#-#-#-#-#"

_REFUSALS = {
    RuleName.ENTRY_UNKNOWN: ("its msgctxt is missing or was changed.", "Restore it from the export."),
    RuleName.ENTRY_OUTDATED: ("the source no longer has this text.", "Export again, and translate that."),
    RuleName.ENTRY_UNFIT: (
        "it lacks the form, the links or the placeholders of its source.",
        "Keep to those.",
    ),
    RuleName.ENTRY_CONFLICT: (
        "it would replace {!r}, which may be newer.",
        "Export again, or edit that text.",
    ),
    RuleName.ENTRY_REWRITTEN: (
        "it only asks whether a text goes, and the text stays.",
        "Edit it in the page.",
    ),
    RuleName.ENTRY_WAITING: ("it depends on entries of its section that are fuzzy.", "Confirm those too."),
    RuleName.ENTRY_FUZZY: (
        "{:,} edited, from this entry on, but still fuzzy.",
        "Confirm those that are done.",
    ),
    RuleName.ENTRY_UNTRANSLATED: (
        "{:,} hold the source's own sentence, from this entry on.",
        "Translate them.",
    ),
}
"""The cause and the fix for each rule that refuses an entry."""


class Import:
    """Writes the changed entries of one file, checks them, and marks what is complete."""

    def __init__(self, tree: Tree, path: Path, machine: bool | None) -> None:
        self._tree, self._path, self._machine = tree, path, machine
        self._po, self._raw, self._outcome = read_po(path), RawPages(tree), Outcome(tree, True)
        self._taken: dict[Segment | PoEntry, tuple[PoEntry, str]] = {}
        """The entry behind each edit, with the hash of what it writes."""
        commit = self._po.header("Project-Id-Version").rpartition(" ")[2]
        self._commit = commit if len(commit) >= 40 and commit.isalnum() else None
        self._committed = cache(self._read_committed)
        self._width = cache(lambda source: wrap_width(self._raw.page(source)))
        self._segments = cache(keyed_segments)
        self._locations = cache(locations_of)
        self._keys = cache(
            lambda plan: {(*key[:2], location): key for key, location in self._locations(plan).items()}
        )

    def run(self) -> Outcome:
        """Does the import. The caller holds `records_lock`."""
        tree, outcome, entries = self._tree, self._outcome, self._entries_by_language()
        for language, by_name in entries.items():
            for name in EXPORTED_CATALOGS:
                self._take_catalog(language, name, [returned for _, returned in by_name.pop(name, ())])
            self._take_pages(language, by_name)
        outcome.record(self._machine)
        outcome.save()
        for language in entries:
            if tree.path_of(language, SCHEMA_CATALOG) in outcome.written:
                after, (descriptions, _) = read_tree(tree.repo.reopened()), schema_descriptions(tree.repo)
                outcome.findings += review_descriptions(after, language, descriptions).located(after)
        if self._taken:
            note_imported(self._po, self._path, self._taken.values())
        return outcome

    def _refuse(self, rule: RuleName, entry: PoEntry, detail: object = "", level: Level = "error") -> None:
        cause, fix = _REFUSALS[rule]
        message = f"Not imported: {cause.format(detail)}"
        self._outcome.findings.append(Finding(rule, message, self._path, entry.line, fix=fix, level=level))

    def _entries_by_language(self) -> dict[Language, _Entries]:
        """Sorts the file's entries by language and source, and reports those that cannot be used."""
        tree = self._tree
        read = {entry: ReturnedEntry.read(entry) for entry in self._unambiguous_entries()}
        if read and not any(read.values()):
            message = "No entry has the msgctxt that `specmill translations export` writes."
            fix = "Import a file that it wrote. A schema.po needs no import."
            raise SpecmillError(Finding(RuleName.PO_NOT_EXPORTED, message, self._path, fix=fix))
        by_reference = {reference_to(tree, page): name for name, page in tree.sources.items()}
        entries: dict[Language, _Entries] = defaultdict(lambda: defaultdict(list))
        skipped = defaultdict(list)
        for entry, returned in read.items():
            if not returned:
                self._refuse(RuleName.ENTRY_UNKNOWN, entry)
                continue
            language = select_language(tree, returned.language)
            if entry.fuzzy and returned.exported and returned.is_edited:
                skipped[RuleName.ENTRY_FUZZY].append(entry)
            elif language.primary != tree.languages.base.primary and _is_filled_with_source(returned):
                skipped[RuleName.ENTRY_UNTRANSLATED].append(entry)
                continue
            # The same text in other versions of the specification shares the entry, as its references say.
            sharing = filter(None, (by_reference.get(place.rpartition(":")[0]) for place in entry.references))
            for name, key in (dict.fromkeys(sharing, returned.keys[0][1]) | dict(returned.keys)).items():
                entries[language][name] += returned.labels() or [(key, returned)]
        for rule, refused in skipped.items():
            self._refuse(rule, refused[0], len(refused), "warning")
        return entries

    def _unambiguous_entries(self) -> list[PoEntry]:
        """Lists the entries to import. Raises if the file has two finished translations of one text."""
        live = [entry for entry in self._po.entries if not entry.obsolete]
        for entry in live:
            if entry.is_translated and _MSGCAT_CONFLICT in entry.translation:
                message = "This entry holds several translations, between the markers that msgcat writes."
                raise po_error(message, self._path, entry.line, "Keep one of them.")
        unique = without_repeats(live, self._path)
        finished = {(entry.context, entry.source) for entry in unique if entry.is_translated}
        # A fuzzy repeat would otherwise undo the finished entry.
        return [
            entry for entry in live if entry.is_translated or (entry.context, entry.source) not in finished
        ]

    def _may_change_something(self, returned: ReturnedEntry) -> bool:
        """Tells whether an entry may change anything. With `--human`, that includes who translated it."""
        return returned.may_be_work or (returned.entry.is_translated and self._machine is False)

    def _take_catalog(self, language: Language, name: str, entries: list[ReturnedEntry]) -> None:
        """Puts entries into the language's `schema.po` or `site.po`."""
        tree, path = self._tree, self._tree.path_of(language, name)
        entries = [*filter(self._may_change_something, entries)]
        wanted = [PoEntry(returned.entry.source) for returned in entries]
        catalog = catalog_entries(tree, language, name, wanted) if entries else []
        present = {entry.source: entry for entry in catalog}
        given, confirmed = {}, set()
        for returned in entries:
            entry, current = returned.entry, present.get(returned.entry.source)
            if current and current.is_translated and current.translation == entry.translation:
                confirmed.add(entry.source)
            elif not self._is_work(returned, path, bool(current and not current.is_translated)):
                continue
            elif not current:
                self._refuse(RuleName.ENTRY_OUTDATED, entry)
            elif name != SCHEMA_CATALOG and placeholders(entry.source) != placeholders(entry.translation):
                self._refuse(RuleName.ENTRY_UNFIT, entry)
            elif current.translation and not self._may_replace(returned, path, current.translation):
                self._refuse(RuleName.ENTRY_CONFLICT, entry, current.translation[:80])
            else:
                given[entry.source] = entry.translation
                self._taken[entry] = entry, wording_hash(entry.translation)
        if given or (confirmed and self._machine is False):
            self._outcome.add_file(
                path, with_translations(tree, language, name, given, confirmed, self._machine)
            )

    def _take_pages(self, language: Language, entries: _Entries) -> None:
        """Puts entries into the plans of the language's pages, and renders the pages that change."""
        tree, outcome = self._tree, self._outcome
        names = [name for name in entries if any(self._may_change_something(one) for _, one in entries[name])]
        plans = plan_language(tree, self._raw, language) if names else {}
        outcome.findings += unreadable_pages(tree, language, names)
        reached = dict.fromkeys(plans[name] for name in names if name in plans)
        for name in names:
            if name in plans or name not in tree.sources:
                reached |= dict.fromkeys(self._take_page(plans, name, entries[name]))
        for section in (section for plan in reached for section in plan.sections):
            if section.is_half_answered:
                for segment in (segment for segment in section.segments if segment.is_edited):
                    self._refuse(RuleName.ENTRY_WAITING, self._taken.pop(segment)[0], level="warning")
                # This forgets the edits, since the alignment is worked out again on its next use.
                del section.alignment
                section.drops_text = False
            section.correct_pairs()
        chosen = [plan for plan in reached if self._is_to_be_written(plan)]
        outcome.add_pages(plans.values(), with_origins(plans.values(), chosen))
        for plan in set(chosen).difference(rewrite.plan for rewrite in outcome.rewrites):
            for _, _, segment in plan.segments:
                self._taken.pop(segment, None)

    def _is_to_be_written(self, plan: PagePlan) -> bool:
        """Tells whether the file edits a page or, with `--human`, confirms all of one that awaits that."""
        is_edited = any(section.is_edited for section in (*plan.sections, *plan.existing))
        awaits_person = self._machine is False and plan.page and (plan.page.machine or not plan.row.marked)
        return is_edited or bool(awaits_person and plan.is_read)

    def _take_page(
        self, plans: Mapping[str, PagePlan], name: str, entries: list[tuple[SegmentKey, ReturnedEntry]]
    ) -> Iterator[PagePlan]:
        """Takes the entries that were exported for the source `name`, and yields the page of each."""
        plan = plans.get(name)
        exported = {returned.location[:6] for _, returned in entries if returned.location}
        for key, returned in (item for item in entries if item[0].kind not in (REMOVAL, ADDITION)):
            now = self._find(plan, key, returned, exported) if plan else None
            if home := (plan, now) if plan and now else self._new_home(plans, name, key, returned):
                _, block, segment = self._segments(home[0])[home[1]]
                self._take(home[0], returned, block, segment)
                yield home[0]
            elif self._is_work(returned, plan.path if plan else None, is_asked=False):
                self._refuse(RuleName.ENTRY_OUTDATED, returned.entry)
        if plan:
            self._take_answers(plan, {key: returned for key, returned in entries if returned.may_be_work})

    def _key_at_location(self, plan: PagePlan, key: SegmentKey, returned: ReturnedEntry) -> SegmentKey | None:
        return self._keys(plan).get((*key[:2], returned.location or ""))

    def _find(
        self, plan: PagePlan, key: SegmentKey, returned: ReturnedEntry, exported: Collection[str]
    ) -> SegmentKey | None:
        """Finds the key that an entry's segment has in a page now.

        A sentence is found anywhere in the page, but a few words may mean something else under another
        heading. They are taken only if their old heading is gone and the new one is not among the `exported`
        ones, so that it looks renamed.
        """
        locations, history = self._locations(plan), self._raw.history
        if (located := self._key_at_location(plan, key, returned)) or key not in locations:
            return located
        if is_sentence_long(returned.entry.source):
            return key
        if returned.location:
            is_gone = all(returned.location[:6] != location[:6] for location in locations.values())
            return key if is_gone and locations[key][:6] not in exported else None
        if history and plan.source and self._commit and key._replace(number=2) in locations:
            old = history.at(self._commit, plan.source.path) or plan.source.data
            return key if old.splitlines() == plan.source.data.splitlines() else None
        return key

    def _new_home(
        self, plans: Mapping[str, PagePlan], name: str, key: SegmentKey, returned: ReturnedEntry
    ) -> tuple[PagePlan, SegmentKey] | None:
        """Finds the one page and key to which an entry's segment has moved from the source `name`."""
        homes = []
        for plan in plans.values() if returned.may_be_work else ():
            now = self._key_at_location(plan, key, returned) or key
            if now in self._segments(plan) and plan.row.name != name and can_move(name, plan.name):
                translation = self._segments(plan)[now][0].translation
                has_moved = name not in self._tree.sources or (translation and translation.row.name == name)
                # A few words may stand in another page by chance.
                homes += [(plan, now)] if has_moved or is_sentence_long(returned.entry.source) else []
        return homes[0] if len(homes) == 1 else None

    def _take(self, plan: PagePlan, returned: ReturnedEntry, block: RawBlock, segment: Segment) -> None:
        """Gives a segment the translation in an entry, unless it changes nothing or has to be refused."""
        assert plan.source
        entry, follow = returned.entry, Relinker().follow
        if entry.fuzzy and not segment.needs_work and (segment.existing is None or not returned.was_fuzzy):
            segment.state = "fuzzy"
        given = follow(entry.source, entry.translation, segment.source) if block.texts else entry.translation
        shown, existing = (
            for_translator(block, form or "") for form in (segment.translation, segment.existing)
        )
        is_same = wording_hash(given or "") == wording_hash(shown)
        segment.is_seen = entry.is_translated and is_same and not segment.needs_work
        # Specmill 0.2 filled in new texts from other pages, and the translator has let them stand.
        is_prefilled = (
            entry.is_translated and not (shown or existing) and (segment.is_pending or not plan.page)
        )
        is_work = is_prefilled or self._is_work(returned, plan.path, segment.needs_work)
        if not is_work or (segment.is_seen and not returned.exported):
            return
        fitted: str | None = segment.translation
        if not (is_same and existing):
            fitted = given and for_page(block, segment.source, given, self._width(plan.source))
        if existing and shown and block.key_of(existing) != block.key_of(segment.source):
            # A dated copy shares the entry of the draft, but perhaps not its links.
            forms = shown, existing, follow(segment.source, shown, entry.source) or shown
            is_conflict = not is_same and (
                self._was_taken_back(returned, plan) or not self._may_replace(returned, plan.path, *forms)
            )
        else:
            is_gone = plan.page and not (existing or shown or segment.is_pending or returned.was_fuzzy)
            is_conflict = bool(is_gone) and returned.exported not in (None, wording_hash(""))
        new_text = fitted if fitted and not is_same else ""
        active = [item for section in parse(new_text) for item in section.active] if new_text else []
        active += active_in_template(new_text, plan.source.template_syntax)
        if not fitted:
            self._refuse(RuleName.ENTRY_UNFIT, entry)
        elif is_conflict:
            self._refuse(RuleName.ENTRY_CONFLICT, entry, existing[:80])
        elif added := added_findings(active, plan.source.active, self._path):
            self._outcome.findings.append(replace(added[0], line=entry.line))
        else:
            segment.state, segment.translation = "done", fitted
            segment.is_edited = segment.is_confirmed = segment.is_seen = True
            segment.is_ahead = segment.is_pending
            self._taken[segment] = entry, wording_hash(for_translator(block, fitted))

    def _take_answers(self, plan: PagePlan, answers: Mapping[SegmentKey, ReturnedEntry]) -> None:
        """Takes the entries that say whether translated text should go."""
        # Specmill 0.2 listed what is removed in the comments of another entry.
        listed = {
            note.strip() for answer in answers.values() for note in answer.entry.notes if note[:2] == "  "
        }
        for key, section, addition, question in keyed_questions(plan):
            if not (answer := answers.get(key)):
                gone = [
                    (block.old, part) for block in section.alignment if block.dropped for part in block.parts
                ]
                texts = (text for old, part in gone for text in part.texts if old and text not in old.texts)
                quoted = {" ".join(text.split())[:200].strip() for text in texts}
                section.drops_text |= not addition and bool(quoted) and quoted <= listed
                continue
            present = wording_hash(question.translation)
            says_remove = answer.entry.translation.strip() == REMOVE
            if present not in (answer.exported, answer.wording):
                self._refuse(RuleName.ENTRY_CONFLICT, answer.entry, question.translation[:80])
                continue
            is_rewritten = not says_remove and answer.wording != present
            if is_rewritten:
                self._refuse(RuleName.ENTRY_REWRITTEN, answer.entry, level="warning")
            if addition:
                addition.answer = "remove" if says_remove else "keep"
            elif not is_rewritten:
                section.drops_text = True

    def _is_work(self, returned: ReturnedEntry, path: Path | None, is_asked: bool) -> bool:
        """Tells whether a translator has given or confirmed an entry.

        `is_asked` says that its text needs work now. If it does not, and a tool has dropped the entry's
        comment, the entry counts only if its translation was not in the exported commit.
        """
        if returned.exported or is_asked or not path:
            return returned.may_be_work
        return returned.may_be_work and returned.wording not in self._committed(path, self._commit)

    def _may_replace(self, returned: ReturnedEntry, path: Path, *present: str) -> bool:
        """Tells whether one of the forms of the `present` text is what the entry showed to the translator."""
        shown = [returned.exported] if returned.exported else self._committed(path, self._commit)
        return any(wording in shown or wording in returned.imported for wording in map(wording_hash, present))

    def _was_taken_back(self, returned: ReturnedEntry, plan: PagePlan) -> bool:
        """Tells whether an earlier import of this entry was committed, so any other text is newer."""
        history = self._raw.history
        was_imported = returned.wording in returned.imported
        edits = history.edits(plan.page) if history and plan.page and was_imported else ()
        return any(returned.wording in self._committed(plan.path, commit) for commit, _ in edits)

    def _read_committed(self, path: Path, commit: str | None) -> Collection[str]:
        """Returns the `wording_hash` of each text that a page or catalog had at a commit."""
        history = self._raw.history
        data = history.at(commit, path) if history and commit else None
        with suppress(SpecmillError):
            if path.suffix == ".po":
                return {wording_hash(entry.translation) for entry in parse_po(data or b"", path).entries}
            blocks = split_raw_page(data or b"", path).blocks
            return {wording_hash(for_translator(block, text)) for block in blocks for text in block.contents}
        return ()


def _is_filled_with_source(returned: ReturnedEntry) -> bool:
    """Tells whether an entry only repeats its source, which some platforms put into untranslated entries."""
    source = returned.entry.source
    if returned.wording != wording_hash(source) or not returned.is_edited:
        return False
    return any(is_sentence(block) for block in analyzed_blocks(*parse(source)))
