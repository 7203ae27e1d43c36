"""Writes a language's pages as one PO file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language
from specmill.docs.tree import Tree
from specmill.translations.compare.copies import SENTENCE_WORDS
from specmill.translations.exchange.choosing import chosen_names, chosen_plans, unreadable
from specmill.translations.exchange.entry_context import EntryContext, numbered_texts, wording_hash
from specmill.translations.exchange.plan.block_pairs import EDITED
from specmill.translations.exchange.plan.language import plan_language
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan
from specmill.translations.exchange.plan.pieces import Segment
from specmill.translations.exchange.plan.settling import settle
from specmill.translations.exchange.plan.source_texts import SourceTexts
from specmill.translations.exchange.text.blocks import WrittenBlock
from specmill.translations.exchange.text.fitting import for_translator
from specmill.translations.exchange.text.running_text import is_taken_up, likeness, text_key, words_of
from specmill.translations.po.entry import FUZZY, PoEntry
from specmill.translations.po.file import PoFile, new_po

_COMMENT = """\
Pages for `specmill translations import`. Each text is Markdown: keep its code, and the targets of its links.
Fill in the empty entries. Correct the fuzzy ones, and remove their flag. Leave each msgctxt as it is."""
_MOST_NEAR = 20
# A diagram or plain text, a comment, or two words in a string.
_WORDS_IN_CODE = re.compile(
    r"""\A[`~]+\ *(?:mermaid|te?xt|markdown|md|html)?\s*\n|(?:(?<!\S)(?:\#|//|--|;)\ |/\*|<!--)\W*+\w|\"\"\"
    |["'](?:[^\W\d_][^\s"']*+\ ){1,50}+[^\W\d_]""",
    re.X,
)
_KIND_NAMES = {"row": "cell", "html": "HTML", "title": "page title", "description": "page description"}


@dataclass(frozen=True)
class Export:
    """A PO file that is ready to be written, and the number of pages that it has entries of."""

    po: PoFile
    pages: int
    findings: list[Finding]

    @property
    def to_do(self) -> list[PoEntry]:
        return [entry for entry in self.po.entries if not entry.is_translated]


def export_pages(
    tree: Tree, language: Language, paths: Sequence[Path], *, to_do: bool = False, code: bool = False
) -> Export:
    """An entry for each heading, paragraph, item and cell, filled with all that the language knows.

    `to_do` leaves out the entries that need no work. `code` adds those for code that is new or has changed.
    """
    chosen = chosen_names(tree, paths, [language])
    other = next((each for each in chosen if each != language), None)
    if other:
        message = f"A path is in {other.tag}, and the file is to hold {language.tag}."
        raise SpecmillError(Finding("usage", message, fix="Export one language at a time."))
    plans = plan_language(tree, SourceTexts(tree), language)
    pages = [plan for plan in chosen_plans(tree, plans, chosen[language]) if plan.source]
    settle(plans, pages, may_drop=True)
    _offer_near_matches(plans.values(), pages)
    findings = list(unreadable(tree, language, chosen[language]))
    merged: dict[object, tuple[PoEntry, list[tuple[str, int]]]] = {}
    for plan in pages:
        assert plan.source
        entries = list(_entries(tree, plan, code))
        for work, number, entry in entries:
            place = (plan.source.name, number)
            shared = (place, entry.source) if entry.is_translated else work
            first, places = merged.get(shared, (replace(entry, references=()), []))
            merged[shared] = replace(first, references=first.references + entry.references), [*places, place]
        if all(entry.is_translated for _, _, entry in entries) and plan.is_behind:
            message = "No entry of this page needs work, so an import will leave it outdated or missing."
            fix = "Run `specmill translations sync`."
            findings.append(Finding("needs-sync", message, plan.path, fix=fix, level="notice"))
    po = new_po(language.tag, "pages", _COMMENT)
    sources: set[str] = set()
    for entry, places in merged.values():
        if not (to_do and entry.is_translated):
            sources.update(name for name, _ in places)
            context = EntryContext(tuple(places), language.tag, entry.fuzzy, wording_hash(entry.translation))
            po.entries.append(replace(entry, context=str(context)))
    return Export(po, len(sources), findings)


def _offer_near_matches(plans: Iterable[PagePlan], exported: Iterable[PagePlan]) -> None:
    """A sentence that was moved and edited is offered its old translation, as fuzzy."""
    by_phrase: dict[tuple[str, ...], list[tuple[str, str]]] = {}
    for section in (section for plan in plans for section in plan.sections):
        for dropped in (
            each for piece in section.pieces for each in piece.dropped if piece.old and piece.old.texts
        ):
            for phrase in _phrases(dropped[0]):
                by_phrase.setdefault(phrase, []).append(dropped)
    for text in (text for plan in exported for _, _, text in plan.texts if text.state == "empty"):
        near = (each for phrase in _phrases(text.source) for each in by_phrase.get(phrase, [])[:_MOST_NEAR])
        share, source, translation = max(
            ((likeness(was, text.source), was, own) for was, own in near), default=(0, "", "")
        )
        if share >= EDITED or is_taken_up(source, text.source):
            text.state, text.previous, text.translation = "fuzzy", source, translation


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = words_of(text)
    return {words[start : start + 3] for start in range(len(words) - 2)}


def _entries(tree: Tree, plan: PagePlan, code: bool) -> Iterator[tuple[object, int, PoEntry]]:
    """Each entry, after what it shares with the same work in another page, and its number in this one."""
    assert plan.source
    path = tree.repo.relative(plan.source.path).replace(" ", "%20")
    texts = [each for each in numbered_texts(plan) if each[2].texts or (code and _is_new_code(*each[2:]))]
    removals = _removal_notes(plan, [(section, text) for _, section, _, text in texts])
    faults = {
        text: section.base.faults.get(piece.own)
        for section in plan.sections
        for piece in section.pieces
        for text in piece.texts
        if section.base and piece.own and text.standing == text.translation
    }
    surroundings = {section: _surroundings(section) for section in plan.sections}
    for (key, number), section, block, text in texts:
        kind = _KIND_NAMES.get(block.kind, block.kind)
        is_inside = section.section and section.section.level and block.kind != "heading"
        notes = [f"{kind} in: {section.section.name}" if section.section and is_inside else kind]
        if text.lender and text.translation:
            notes.append(f"Taken from {tree.repo.relative(text.lender.page.path)}.")
        is_fuzzy = text.state == "fuzzy" or text in removals or bool(text.state == "omitted" and text.lender)
        fault = faults.get(text)
        if fault:
            notes.append(fault)
            is_fuzzy |= bool(text.translation)
        # Code that is copied from the source is offered, so that its comments and labels get translated.
        is_fuzzy |= not block.texts
        entry = PoEntry(
            source=for_translator(block, text.source),
            translation=for_translator(block, text.translation),
            notes=(*notes, *removals.get(text, ())),
            references=(f"{path}:{block.line}",),
            flags=(FUZZY,) if is_fuzzy else (),
            previous=for_translator(block, text.previous) if text.previous else None,
        )
        # A few words may mean something else in another section.
        setting = None if len(words_of(text.source)) >= SENTENCE_WORDS else surroundings[section]
        yield (key, number, setting, entry.translation, is_fuzzy, text in removals), number, entry


def _is_new_code(block: WrittenBlock, text: Segment) -> bool:
    is_copied = block.kind == "code" and text.standing is None and text.state == "done" and not text.lender
    return text.needs_work or (is_copied and bool(_WORDS_IN_CODE.search(text.source)))


def _surroundings(section: SectionPlan) -> tuple[str, ...]:
    """The section's heading and its first sentence."""
    keys = [text_key(text.source) for text in section.texts if text.has_words]
    return (*keys[:1], next((key for key in keys[1:] if len(words_of(key)) >= SENTENCE_WORDS), ""))


def _removal_notes(plan: PagePlan, texts: Sequence[tuple[SectionPlan, Segment]]) -> dict[Segment, list[str]]:
    """Where the source has only dropped text, one entry asks the translator to confirm that."""
    dropped = [
        (section, own)
        for section in plan.sections
        for piece in section.pieces
        for _, own in piece.dropped
        if section.rebuilt and piece.is_lost
    ]
    if not (dropped and texts) or any(text.needs_work for _, text in texts):
        return {}
    asking = next((text for section, text in texts if section is dropped[0][0]), texts[0][1])
    notes = [f"  {' '.join(own.split())[:200]}" for _, own in dropped]
    return {asking: ["The source has dropped text. Confirm this entry, and the import removes:", *notes]}
