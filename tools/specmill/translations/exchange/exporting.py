"""Writes all that a language's readers see as one PO file, and offers what the language has elsewhere."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language
from specmill.docs.names import is_draft, version_of
from specmill.docs.page import Page
from specmill.docs.tree import Tree
from specmill.translations.catalog import EXPORTED_CATALOGS, catalog_entries
from specmill.translations.exchange.bitext import AlignedBlock, Segment, SourceTexts
from specmill.translations.exchange.blocks import RawBlock, is_taken_up, likeness, text_key, words_of
from specmill.translations.exchange.entries import (
    Place,
    as_exported,
    for_translator,
    numbered_leftovers,
    numbered_texts,
    reference_to,
    spots_of,
)
from specmill.translations.exchange.plan import PagePlan, SectionPlan, plan_language, select_plans
from specmill.translations.inspector import inspector_of
from specmill.translations.po_file import FUZZY, PoEntry, PoFile, new_po
from specmill.translations.selection import select_names, unreadable_pages

_COMMENT = """\
Texts for `specmill translations import`. Most are Markdown: keep their code, and the targets of their links.
Fill in the empty entries. Correct the fuzzy ones, and remove their flag. Leave each msgctxt as it is."""
_DIAGRAM = re.compile(r"[`~]+ *mermaid\b")
# Plain text, a comment, or two words in a string.
_WORDS_IN_CODE = re.compile(
    r"""\A[`~]+\ *(?:te?xt|markdown|md|html)?\s*\n|(?:(?<!\S)(?:\#|//|--|;)\ |/\*|<!--)\W*+\w|\"\"\"
    |["'](?:[^\W\d_][^\s"']*+\ ){1,50}+[^\W\d_]""",
    re.X,
)
_KIND_NAMES = {"row": "cell", "html": "HTML", "title": "page title", "diagram": "label of a diagram"}
_MOST_NEAR = 20


class Export:
    """An entry for each text. `to_do` leaves out those that need no work, and `code` adds new code."""

    def __init__(self, tree: Tree, language: Language, *, to_do: bool, code: bool) -> None:
        self._tree, self._language, self._to_do, self._code = tree, language, to_do, code
        self._entries: dict[object, tuple[str, Place, PoEntry]] = {}
        self._spots: dict[str, dict[Place, str]] = defaultdict(dict)
        self.pages: set[str] = set()
        self.findings: list[Finding] = []

    def po(self, paths: Sequence[Path], site_words: Sequence[PoEntry]) -> PoFile:
        """`site_words` are the ones that specmill lacks in this language."""
        tree, language, texts = self._tree, self._language, SourceTexts(self._tree)
        chosen = select_names(tree, paths, [language])
        if other := next((each for each in chosen if each != language), None):
            message = f"A path is in {other.tag}, and the file is to hold {language.tag}."
            raise SpecmillError(Finding("usage", message, fix="Export one language at a time."))
        names, plans = chosen[language], plan_language(tree, texts, language)
        memory, glossary = Memory(plans.values()), inspector_of(tree).glossary(language)
        self.findings += (*unreadable_pages(tree, language, names), *filter(None, [glossary.fault]))
        # The draft comes before its dated copies, so that it keeps the entries which they share.
        for plan in sorted(select_plans(tree, plans, names), key=self._is_dated):
            if plan.source:
                self._add_page(plan, reference_to(tree, plan.source), memory)
        for name in (name for name in EXPORTED_CATALOGS if "" in names or name in names):
            try:
                for entry in catalog_entries(tree, language, name, site_words):
                    self._add(name, Place("", entry.source, 1), entry)
            except SpecmillError as error:
                self.findings.append(error.finding)
        po = new_po(language.tag, f"specmill {texts.history.head if texts.history else 'export'}", _COMMENT)
        for name, place, entry in self._entries.values():
            terms = glossary.used_in(entry.source).items()
            notes = (*entry.notes, *(f"glossary: {term} = {' | '.join(allowed)}" for term, allowed in terms))
            spot = self._spots[name].get(place, "")
            po.entries.append(as_exported(replace(entry, notes=notes), name, place, spot, language.tag))
        return po

    def _is_dated(self, plan: PagePlan) -> bool:
        return bool(version := version_of(plan.name)) and not is_draft(self._tree.repo, version)

    def _add(self, name: str, place: Place, entry: PoEntry) -> None:
        """The same text in the same state is one entry for all versions of the specification."""
        if not (self._to_do and entry.is_translated):
            self.pages.update([] if name in EXPORTED_CATALOGS else [name])
            key = (
                name.replace(f"/{version_of(name)}/", "//", 1),
                place,
                text_key(entry.translation),
                entry.fuzzy,
            )
            name, _, first = self._entries.get(key, (name, place, replace(entry, references=())))
            self._entries[key] = name, place, replace(first, references=first.references + entry.references)

    def _add_page(self, plan: PagePlan, path: str, memory: "Memory") -> None:
        texts, leftovers = list(numbered_texts(plan)), list(numbered_leftovers(plan))
        self._spots[plan.row.name] = spots_of(plan)
        for _, section, block, text in texts:
            memory.offer(section, block, text)
            # A diagram whose labels cannot be told apart is offered whole, until someone has translated it.
            if block.kind == "code" and text.translation == text.source and not text.is_confirmed:
                is_new = self._code and text.standing is None and _WORDS_IN_CODE.search(text.source)
                text.state = "fuzzy" if is_new or _DIAGRAM.match(text.source) else text.state
        if plan.is_behind and not (leftovers or any(text.needs_work for *_, text in texts)):
            self._ask_to_confirm(plan)
        for place, section, block, text in (each for each in texts if each[2].texts or each[3].needs_work):
            kind, within = _KIND_NAMES.get(block.kind, block.kind), section.section
            where = f"{kind} in: {within.name}" if within and within.level and kind != "heading" else kind
            source, translation = (for_translator(block, each) for each in (text.source, text.translation))
            previous = for_translator(block, text.previous) if text.previous else None
            entry = PoEntry(source, translation, notes=(where, *text.notes), previous=previous)
            flags = (FUZZY,) if text.state == "fuzzy" else ()
            self._add(plan.row.name, place, replace(entry, references=(f"{path}:{block.line}",), flags=flags))
        for place, _, _, entry in leftovers:
            self._add(plan.row.name, place, replace(entry, references=(f"{path}:1",)))

    def _ask_to_confirm(self, plan: PagePlan) -> None:
        """An import skips a page with no changed entry. So one is fuzzy, unless `sync` can do the work."""
        changed = [each for each in plan.sections if not (each.is_unchanged and plan.row.marked)]
        left = [each for each in changed if not (each.base and each.base.is_vouched and each.is_mechanical)]
        sections = [*sorted(left, key=lambda each: each.is_unchanged), *plan.sections]
        texts = (text for each in sections for text in each.texts if text.translation.strip())
        if any(each.blocks or each.base for each in left) and (text := next(texts, None)):
            text.state, text.notes = "fuzzy", ["No word has changed. Confirm this to follow the source."]
        else:
            fix = f"Bring it up to date with `specmill translations {'sync' if plan.page else 'new'}`."
            message = "No entry of this page needs work."
            self.findings.append(Finding("needs-sync", message, plan.path, fix=fix, level="notice"))


class _Known(NamedTuple):
    source: str
    translation: str
    page: Page
    merit: tuple[bool, ...]


class Memory:
    """What a language has for the same text, or for a like one that a source has dropped."""

    def __init__(self, plans: Iterable[PagePlan]) -> None:
        self._by_key: dict[str, list[_Known]] = defaultdict(list)
        self._dropped: dict[tuple[str, ...], list[_Known]] = defaultdict(list)
        self._best = cache(self._find_best)
        for section in (section for plan in plans for section in plan.standing):
            for piece in section.pieces:
                if section.base and piece.old and len(piece.parts) == 1:
                    self._learn(piece, piece.old, section.base.page)

    def offer(self, section: SectionPlan, block: RawBlock, text: Segment) -> None:
        """Makes a text that has no translation fuzzy, if one is known. One that has changed gets a note."""
        same = self._best(block.key_of(text.source))
        if text.standing is not None and text.translation:
            if same and text.is_pending and text.needs_work:
                text.notes.append(f"In {same.page.name} this is: {same.translation}")
        elif known := same or (text.needs_work and self._near(text.source)):
            follow = replace(section.relinker, origin=known.page.name).follow
            followed = same and block.texts and follow(known.source, known.translation, text.source)
            text.state, text.translation = "fuzzy", followed or known.translation
            text.previous, text.notes = None if same else known.source, [f"Offered from {known.page.name}."]

    def _learn(self, piece: AlignedBlock, old: RawBlock, page: Page) -> None:
        pairs = [(text.source, text.translation) for text in piece.texts if text.is_confirmed]
        for source, translation in pairs or zip(old.contents, piece.parts[0].contents, strict=False):
            is_worded = old.kind == "code" or (old.texts and words_of(source))
            if is_worded and old.key_of(translation) not in ("", old.key_of(source)):
                known = _Known(
                    source, translation, page, (piece.is_sure, bool(page.record), not page.machine)
                )
                self._by_key[old.key_of(source)].append(known)
                for phrase in _phrases(source) if old.texts and not piece.new else ():
                    self._dropped[phrase].append(known)

    def _find_best(self, key: str) -> _Known | None:
        counts = Counter(each.translation for each in self._by_key[key])
        return max(self._by_key[key], key=lambda each: (each.merit, counts[each.translation]), default=None)

    def _near(self, source: str) -> _Known | None:
        near = (each for phrase in _phrases(source) for each in self._dropped.get(phrase, [])[:_MOST_NEAR])
        alike = (
            each for each in near if likeness(each.source, source) >= 0.5 or is_taken_up(each.source, source)
        )
        return max(alike, key=lambda each: likeness(each.source, source), default=None)


def _phrases(text: str) -> list[tuple[str, ...]]:
    words = words_of(text)
    return [words[start : start + 3] for start in range(len(words) - 2)]
