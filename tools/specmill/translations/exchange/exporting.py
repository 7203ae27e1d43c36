"""Writes all that a language's readers see as one PO file, and offers what the language has elsewhere."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language
from specmill.docs.names import version_of
from specmill.docs.page import Page
from specmill.docs.specification import is_draft
from specmill.docs.tree import Tree
from specmill.translations.exchange.blocks import WrittenBlock
from specmill.translations.exchange.catalogs import EXPORTED_CATALOGS, catalog_entries
from specmill.translations.exchange.choosing import chosen_names, chosen_plans, unreadable
from specmill.translations.exchange.entries import (
    Place,
    as_exported,
    numbered_leftovers,
    numbered_texts,
    reference_to,
)
from specmill.translations.exchange.fitting import for_translator
from specmill.translations.exchange.plan.bitext import SourceTexts
from specmill.translations.exchange.plan.language import plan_language
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan
from specmill.translations.exchange.plan.pieces import Piece, Segment
from specmill.translations.exchange.running_text import is_taken_up, likeness, text_key, words_of
from specmill.translations.po.file import FUZZY, PoEntry, PoFile, new_po
from specmill.translations.status.inspector import inspector_of

_MOST_NEAR = 20
_ALIKE = 0.5


class _Known(NamedTuple):
    source: str
    translation: str
    page: Page
    is_sure: bool


class Memory:
    """Learns from the pages of one language, and from the texts that their sources have dropped."""

    def __init__(self, plans: Iterable[PagePlan]) -> None:
        self._by_key: dict[str, list[_Known]] = defaultdict(list)
        self._dropped: dict[tuple[str, ...], list[_Known]] = defaultdict(list)
        for section in (section for plan in plans for section in plan.standing):
            for piece in section.pieces:
                if section.base and piece.old and len(piece.parts) == 1:
                    self._learn(piece, piece.old, section.base.page)

    def offer(self, section: SectionPlan, block: WrittenBlock, text: Segment) -> None:
        """Makes a text that has no translation fuzzy, if one is known. One that has changed gets a note."""
        if text.standing is not None and text.translation and not (text.is_pending and text.needs_work):
            return
        known = self._same(block.key_of(text.source)) or (
            None if text.translation else self._near(text.source)
        )
        if known and text.standing is not None and text.translation:
            text.notes.append(f"In {known.page.name} this is: {known.translation}")
        elif known:
            relinker = replace(section.relinker, origin=known.page.name)
            is_same = block.key_of(known.source) == block.key_of(text.source)
            followed = (
                is_same and block.texts and relinker.follow(known.source, known.translation, text.source)
            )
            text.state, text.translation = "fuzzy", followed or known.translation
            text.previous = None if is_same else known.source
            text.notes.append(f"Offered from {known.page.name}.")

    def _learn(self, piece: Piece, old: WrittenBlock, page: Page) -> None:
        pairs = [*zip(old.contents, piece.parts[0].contents, strict=False)]
        if any(text.is_confirmed for text in piece.texts):
            pairs = [(text.source, text.translation) for text in piece.texts if text.is_confirmed]
        for source, translation in pairs:
            is_worded = old.kind == "code" or (old.texts and words_of(source))
            if is_worded and translation.strip() and old.key_of(source) != old.key_of(translation):
                known = _Known(source, translation, page, piece.is_sure)
                self._by_key[old.key_of(source)].append(known)
                for phrase in _phrases(source) if old.texts and not piece.new else ():
                    self._dropped[phrase].append(known)

    def _same(self, key: str) -> _Known | None:
        """The best: a sure one, a marked one, a person's, the commonest."""
        found = self._by_key.get(key, [])
        counts = Counter(each.translation for each in found)
        return max(
            found,
            key=lambda each: (
                each.is_sure,
                bool(each.page.record),
                not each.page.machine,
                counts[each.translation],
            ),
            default=None,
        )

    def _near(self, source: str) -> _Known | None:
        """For a sentence that was both moved and edited."""
        near = (each for phrase in _phrases(source) for each in self._dropped.get(phrase, [])[:_MOST_NEAR])
        best = max(near, key=lambda each: likeness(each.source, source), default=None)
        return (
            best
            if best and (likeness(best.source, source) >= _ALIKE or is_taken_up(best.source, source))
            else None
        )


def _phrases(text: str) -> list[tuple[str, ...]]:
    words = words_of(text)
    return [words[start : start + 3] for start in range(len(words) - 2)]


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
_KIND_NAMES = {
    "row": "cell",
    "html": "HTML",
    "title": "page title",
    "description": "page description",
    "diagram": "label of a diagram",
}


@dataclass(frozen=True)
class Export:
    """A PO file that is ready to be written, and the number of pages that it has entries of."""

    po: PoFile
    pages: int
    findings: list[Finding]


def export_language(
    tree: Tree,
    language: Language,
    paths: Sequence[Path],
    site_words: Sequence[PoEntry],
    *,
    to_do: bool,
    code: bool,
) -> Export:
    """An entry for each text. `to_do` leaves out those that need no work, and `code` adds those for new code.
    `site_words` are the ones that specmill lacks in this language."""
    chosen = chosen_names(tree, paths, [language])
    if other := next((each for each in chosen if each != language), None):
        message = f"A path is in {other.tag}, and the file is to hold {language.tag}."
        raise SpecmillError(Finding("usage", message, fix="Export one language at a time."))
    names, texts = chosen[language], SourceTexts(tree)
    plans = plan_language(tree, texts, language)
    findings, memory = list(unreadable(tree, language, names)), Memory(plans.values())
    entries: dict[object, tuple[str, Place, PoEntry]] = {}
    pages = set()
    # The draft comes before its dated copies, so that it keeps the entries which they share.
    for plan in sorted(chosen_plans(tree, plans, names), key=lambda plan: _is_dated(tree, plan.name)):
        own = list(_entries(tree, plan, memory, code)) if plan.source else []
        if plan.source and plan.is_behind and all(entry.is_translated for _, entry in own):
            message, command = "No entry of this page needs work.", "sync" if plan.page else "new"
            fix = f"Bring it up to date with `specmill translations {command}`."
            findings.append(Finding("needs-sync", message, plan.path, fix=fix, level="notice"))
        for place, entry in (each for each in own if not (to_do and each[1].is_translated)):
            name = plan.row.name
            version = version_of(name)
            shared = name.replace(f"/{version}/", "//", 1), place, text_key(entry.translation), entry.fuzzy
            name, _, first = entries.get(shared, (name, place, replace(entry, references=())))
            entries[shared] = name, place, replace(first, references=first.references + entry.references)
            pages.add(plan)
    for name in (name for name in EXPORTED_CATALOGS if "" in names or name in names):
        try:
            for entry in catalog_entries(tree, language, name, site_words):
                entries |= (
                    {}
                    if to_do and entry.is_translated
                    else {(name, entry.source): (name, Place("", "", 1), entry)}
                )
        except SpecmillError as error:
            findings.append(error.finding)
    po = new_po(language.tag, f"specmill {texts.history.head if texts.history else 'export'}", _COMMENT)
    glossary = inspector_of(tree).glossary(language)
    for name, place, entry in entries.values():
        terms = (
            f"glossary: {term} = {' | '.join(each)}" for term, each in glossary.used_in(entry.source).items()
        )
        entry = replace(entry, notes=(*entry.notes, *terms))
        po.entries.append(as_exported(entry, name, place, language.tag))
    return Export(po, len(pages), [*findings, *filter(None, [glossary.fault])])


def _is_dated(tree: Tree, name: str) -> bool:
    return bool(version_of(name)) and not is_draft(tree.repo, version_of(name))


def _entries(tree: Tree, plan: PagePlan, memory: Memory, code: bool) -> Iterator[tuple[Place, PoEntry]]:
    assert plan.source
    path = reference_to(tree, plan.source)
    texts, leftovers = list(numbered_texts(plan)), list(numbered_leftovers(plan))
    for _, section, block, text in texts:
        memory.offer(section, block, text)
        if _is_code_to_translate(block, text, code):
            text.state = "fuzzy"
    if not leftovers and not any(text.needs_work for *_, text in texts):
        _ask_to_confirm(plan)
    for place, section, block, text in (each for each in texts if each[2].texts or each[3].needs_work):
        kind = _KIND_NAMES.get(block.kind, block.kind)
        is_inside = section.section and section.section.level and block.kind != "heading"
        entry = PoEntry(
            source=for_translator(block, text.source),
            translation=for_translator(block, text.translation),
            notes=(
                f"{kind} in: {section.section.name}" if section.section and is_inside else kind,
                *text.notes,
            ),
            references=(f"{path}:{block.line}",),
            flags=(FUZZY,) if text.state == "fuzzy" else (),
            previous=for_translator(block, text.previous) if text.previous else None,
        )
        yield place, entry
    yield from ((place, replace(entry, references=(f"{path}:1",))) for place, _, _, entry in leftovers)


def _is_code_to_translate(block: WrittenBlock, text: Segment, code: bool) -> bool:
    """A diagram whose labels cannot be told apart is offered whole, until someone has translated it."""
    if block.kind != "code" or text.is_confirmed or text.translation != text.source:
        return False
    return bool(
        _DIAGRAM.match(text.source) or (code and text.standing is None and _WORDS_IN_CODE.search(text.source))
    )


def _ask_to_confirm(plan: PagePlan) -> None:
    """An import skips a page with no changed entry. So one is fuzzy, unless `sync` can do the work."""
    left = [
        each
        for each in (plan.sections if plan.is_behind else ())
        if not (each.base and each.base.is_vouched and each.is_mechanical)
        and not (each.is_unchanged and plan.row.marked)
    ]
    sections = sorted(left, key=lambda each: each.is_unchanged)
    texts = (text for each in (*sections, *plan.sections) for text in each.texts if text.translation.strip())
    if any(each.blocks or each.base for each in left) and (text := next(texts, None)):
        text.state = "fuzzy"
        text.notes.append(
            "The source has changed in no word here. Confirm this entry, and the import follows it."
        )
