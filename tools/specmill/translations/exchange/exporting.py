"""`export`: writes all that a language's readers see as one PO file.

Only this command has a translation memory. What that suggests is marked fuzzy, so no page gets it unless a
translator confirms it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.languages import Language
from specmill.docs.names import is_draft, version_of
from specmill.docs.page import Page, SectionOutline
from specmill.docs.tree import Tree
from specmill.translations.catalog import EXPORTED_CATALOGS, catalog_entries
from specmill.translations.exchange.bitext import AlignedBlock, RawPages, Segment
from specmill.translations.exchange.blocks import RawBlock, is_taken_up, likeness, text_key, words_of
from specmill.translations.exchange.entries import (
    SegmentKey,
    as_exported,
    for_translator,
    keyed_questions,
    keyed_segments,
    locations_of,
    reference_to,
)
from specmill.translations.exchange.plan import PagePlan, SectionPlan, plan_language, select_plans
from specmill.translations.inspector import inspector_of
from specmill.translations.po_file import FUZZY, PoEntry, PoFile, new_po
from specmill.translations.selection import select_names, unreadable_pages

_COMMENT = """\
Texts for `specmill translations import`. Most are Markdown: keep their code, and the targets of their links.
Fill in the empty entries. Correct the fuzzy ones, and remove their flag. Leave each msgctxt as it is."""
_DIAGRAM = re.compile(r"[`~]+ *mermaid\b")
# Code has words if it is plain text, or has a comment or a string of several words.
_WORDS_IN_CODE = re.compile(
    r"""\A[`~]+\ *(?:te?xt|markdown|md|html)?\s*\n|(?:(?<!\S)(?:\#|//|--|;)\ |/\*|<!--)\W*+\w|\"\"\"
    |["'](?:[^\W\d_][^\s"']*+\ ){1,50}+[^\W\d_]""",
    re.X,
)
_KIND_NAMES = {"row": "cell", "html": "HTML", "title": "page title", "diagram": "label of a diagram"}
_MOST_NEAR = 20


class Export:
    """Makes the exported file, with an entry for each segment.

    `to_do` leaves out the segments that need no work. `code` adds new code blocks that have comments or
    strings to translate.
    """

    def __init__(self, tree: Tree, language: Language, *, to_do: bool, code: bool) -> None:
        self._tree, self._language, self._to_do, self._code = tree, language, to_do, code
        self._entries: dict[object, tuple[str, SegmentKey, PoEntry]] = {}
        self._locations: dict[str, dict[SegmentKey, str]] = defaultdict(dict)
        self.pages: set[str] = set()
        self.findings: list[Finding] = []

    def po(self, paths: Sequence[Path], site_words: Sequence[PoEntry]) -> PoFile:
        """Returns the file. `site_words` are the site's texts that specmill itself lacks in this language."""
        tree, language, raw = self._tree, self._language, RawPages(self._tree)
        chosen = select_names(tree, paths, [language])
        if other := next((named for named in chosen if named != language), None):
            message = f"A path is in {other.tag}, and the file is to hold {language.tag}."
            raise SpecmillError(Finding(RuleName.USAGE, message, fix="Export one language at a time."))
        names, plans = chosen[language], plan_language(tree, raw, language)
        memory, glossary = _TranslationMemory(plans.values()), inspector_of(tree).glossary(language)
        self.findings += (*unreadable_pages(tree, language, names), *filter(None, [glossary.fault]))
        # The draft comes before its dated copies, so that it keeps the entries which they share.
        for plan in sorted(select_plans(tree, plans, names), key=self._is_dated):
            if plan.source:
                self._add_page(plan, reference_to(tree, plan.source), memory)
        for name in (name for name in EXPORTED_CATALOGS if "" in names or name in names):
            try:
                for entry in catalog_entries(tree, language, name, site_words):
                    self._add(name, SegmentKey("", entry.source, 1), entry)
            except SpecmillError as error:
                self.findings.append(error.finding)
        po = new_po(language.tag, f"specmill {raw.history.head if raw.history else 'export'}", _COMMENT)
        for name, key, entry in self._entries.values():
            terms = glossary.used_in(entry.source).items()
            notes = (*entry.notes, *(f"glossary: {term} = {' | '.join(allowed)}" for term, allowed in terms))
            location = self._locations[name].get(key, "")
            po.entries.append(as_exported(replace(entry, notes=notes), name, key, location, language.tag))
        return po

    def _is_dated(self, plan: PagePlan) -> bool:
        return bool(version := version_of(plan.name)) and not is_draft(self._tree.repo, version)

    def _add(self, name: str, key: SegmentKey, entry: PoEntry) -> None:
        """Adds an entry. Versions of the specification share one for a segment that is in the same state."""
        if not (self._to_do and entry.is_translated):
            self.pages.update([] if name in EXPORTED_CATALOGS else [name])
            undated = name.replace(f"/{version_of(name)}/", "//", 1)
            identity = undated, key, text_key(entry.translation), entry.fuzzy
            name, _, first = self._entries.get(identity, (name, key, replace(entry, references=())))
            self._entries[identity] = (
                name,
                key,
                replace(first, references=first.references + entry.references),
            )

    def _add_page(self, plan: PagePlan, path: str, memory: "_TranslationMemory") -> None:
        segments, questions = keyed_segments(plan), list(keyed_questions(plan))
        self._locations[plan.row.name] = locations_of(plan)
        for section, block, segment in segments.values():
            memory.offer(section, block, segment)
            # A diagram whose labels cannot be told apart is offered whole, until someone has translated it.
            if block.kind == "code" and segment.translation == segment.source and not segment.is_confirmed:
                is_new = self._code and segment.existing is None and _WORDS_IN_CODE.search(segment.source)
                segment.state = "fuzzy" if is_new or _DIAGRAM.match(segment.source) else segment.state
        if plan.is_behind and not (questions or any(segment.needs_work for *_, segment in segments.values())):
            self._ask_to_confirm(plan)
        for key, (section, block, segment) in segments.items():
            if block.texts or segment.needs_work:
                self._add(plan.row.name, key, _entry(section.source, block, segment, path))
        for key, _, _, entry in questions:
            self._add(plan.row.name, key, replace(entry, references=(f"{path}:1",)))

    def _ask_to_confirm(self, plan: PagePlan) -> None:
        """Makes one entry of an outdated page fuzzy, since an import skips a page with no changed entry.

        If `sync` can do all the work, a notice says so instead.
        """
        changed = [section for section in plan.sections if not (section.is_unchanged and plan.row.marked)]
        manual = [s for s in changed if not (s.translation and s.translation.is_verified and s.is_mechanical)]
        sections = [*sorted(manual, key=lambda section: section.is_unchanged), *plan.sections]
        translated = (
            segment for section in sections for segment in section.segments if segment.translation.strip()
        )
        if any(section.blocks or section.translation for section in manual) and (
            first := next(translated, None)
        ):
            first.state, first.notes = "fuzzy", ["No word has changed. Confirm this to follow the source."]
        else:
            fix = f"Bring it up to date with `specmill translations {'sync' if plan.page else 'new'}`."
            message = "No entry of this page needs work."
            self.findings.append(Finding(RuleName.NEEDS_SYNC, message, plan.path, fix=fix, level="notice"))


def _entry(section: SectionOutline | None, block: RawBlock, segment: Segment, path: str) -> PoEntry:
    kind = _KIND_NAMES.get(block.kind, block.kind)
    where = f"{kind} in: {section.name}" if section and section.level and kind != "heading" else kind
    return PoEntry(
        for_translator(block, segment.source),
        for_translator(block, segment.translation),
        notes=(where, *segment.notes),
        references=(f"{path}:{block.line}",),
        flags=(FUZZY,) if segment.state == "fuzzy" else (),
        previous=for_translator(block, segment.previous) if segment.previous else None,
    )


class _Known(NamedTuple):
    """A translation in the memory. Of several for one text, the one with the greatest `merit` is offered."""

    source: str
    translation: str
    page: Page
    merit: tuple[bool, ...]


class _TranslationMemory:
    """Knows a language's translations of the same text, and of similar texts that a source has dropped."""

    def __init__(self, plans: Iterable[PagePlan]) -> None:
        self._by_key: dict[str, list[_Known]] = defaultdict(list)
        self._dropped: dict[tuple[str, ...], list[_Known]] = defaultdict(list)
        self._best = cache(self._find_best)
        for section in (section for plan in plans for section in plan.existing):
            for aligned in section.alignment:
                if section.translation and aligned.old and len(aligned.parts) == 1:
                    self._learn(aligned, aligned.old, section.translation.page)

    def offer(self, section: SectionPlan, block: RawBlock, segment: Segment) -> None:
        """Gives an untranslated segment a known translation as fuzzy. A changed segment gets it as a note."""
        same = self._best(block.key_of(segment.source))
        if segment.existing is not None and segment.translation:
            if same and segment.is_pending and segment.needs_work:
                segment.notes.append(f"In {same.page.name} this is: {same.translation}")
        elif known := same or (segment.needs_work and self._near(segment.source)):
            follow = replace(section.relinker, origin=known.page.name).follow
            followed = same and block.texts and follow(known.source, known.translation, segment.source)
            segment.state, segment.translation = "fuzzy", followed or known.translation
            segment.previous = None if same else known.source
            segment.notes = [f"Offered from {known.page.name}."]

    def _learn(self, aligned: AlignedBlock, old: RawBlock, page: Page) -> None:
        """Remembers the translations in one aligned block."""
        pairs = [
            (segment.source, segment.translation) for segment in aligned.segments if segment.is_confirmed
        ]
        for source, translation in pairs or zip(old.contents, aligned.parts[0].contents, strict=False):
            is_worded = old.kind == "code" or (old.texts and words_of(source))
            if is_worded and old.key_of(translation) not in ("", old.key_of(source)):
                merit = aligned.is_sure, bool(page.record), not page.machine
                known = _Known(source, translation, page, merit)
                self._by_key[old.key_of(source)].append(known)
                for phrase in _phrases(source) if old.texts and not aligned.new else ():
                    self._dropped[phrase].append(known)

    def _find_best(self, key: str) -> _Known | None:
        counts = Counter(known.translation for known in self._by_key[key])
        return max(
            self._by_key[key], key=lambda known: (known.merit, counts[known.translation]), default=None
        )

    def _near(self, source: str) -> _Known | None:
        """Finds the most similar text that a source has dropped, which may have been reworded as this one."""
        near = (known for phrase in _phrases(source) for known in self._dropped.get(phrase, [])[:_MOST_NEAR])
        alike = (
            known
            for known in near
            if likeness(known.source, source) >= 0.5 or is_taken_up(known.source, source)
        )
        return max(alike, key=lambda known: likeness(known.source, source), default=None)


def _phrases(text: str) -> list[tuple[str, ...]]:
    """Returns each run of three words, by which similar texts are looked up."""
    words = words_of(text)
    return [words[start : start + 3] for start in range(len(words) - 2)]
