"""The format of an exported PO file: where each entry belongs, and what it held when it was exported.

Tools know an entry by its `msgctxt`, such as `guide/start.md#1 | de`, so that says only where it belongs.
What it held is in a comment, and the header names the commit for tools that drop comments.

Takes a text out of its block for a translator, and fits the translation back in, as text.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from specmill.core.files import digest, write_atomically
from specmill.core.findings import SpecmillError
from specmill.docs.document import squeeze
from specmill.docs.page import Page
from specmill.docs.tree import Tree
from specmill.translations.exchange.bitext import AlignedBlock, Segment
from specmill.translations.exchange.blocks import (
    FRONT_MATTER,
    TEMPLATE_TAG,
    RawBlock,
    RawPage,
    as_label,
    framed,
    split_body,
    text_key,
    unwrapped,
    wrapped,
)
from specmill.translations.exchange.plan import PagePlan, SectionPlan
from specmill.translations.po_file import FUZZY, PoEntry, PoFile, read_po

LABEL, REMOVAL, ADDITION = "label", "removal", "addition"
"""The kinds of entry that are numbered apart from the others."""
REMOVE = "-"
_ASKED = {
    REMOVAL: "The source no longer has this. Confirm this entry, and the import removes this translation.",
    ADDITION: f"Only the translation has this. Confirm it to keep it, or write {REMOVE} to remove it.",
}

# Specmill 0.2 kept several places, and what the entry held, in the context.
_CONTEXT = re.compile(
    rf"((?:[^|]+#[0-9]{{1,9}} \| )+)([\w-]+)(?: ({LABEL}|{REMOVAL}|{ADDITION})| (fuzzy )?([0-9a-f]{{8}}))?"
)
_EXPORTED = re.compile(r"\bexported (fuzzy )?([0-9a-f]{8})\b(?: at ([0-9a-f]{6,10}\.[0-9]+))?")
_IMPORTED = re.compile(r"\bimported ([0-9a-f]{8})\b")
"""The hash of a translation that an import of this file wrote. A page that still says that was not edited by
anyone else, so a corrected entry may overwrite it."""


class Place(NamedTuple):
    """What finds a text again in its source."""

    kind: str
    key: str
    number: int
    """Which of the texts with these words is meant, counting from 1."""


@dataclass(frozen=True)
class Offer:
    """An entry of a file that has come back."""

    entry: PoEntry
    language: str
    places: tuple[tuple[str, Place], ...]
    """The name of each source or catalog that it is for, with the place there."""
    exported: str | None
    """The `wording_hash` of the translation that it was given. None where a tool has dropped that."""
    was_fuzzy: bool
    spot: str | None
    """As in `spots_of`."""

    @classmethod
    def read(cls, entry: PoEntry) -> "Offer | None":
        """None for an entry that `export` did not write."""
        context = _CONTEXT.fullmatch(entry.context or "")
        if not context:
            return None
        names = (each.rpartition("#") for each in context[1].split(" | ")[:-1])
        kind, key = context[3] or "", text_key(entry.source)
        places = tuple((unquote(name), Place(kind, key, int(number))) for name, _, number in names)
        note = _EXPORTED.search(" ".join(entry.notes))
        fuzzy, exported, spot = note.groups() if note else (*context.group(4, 5), None)
        return cls(entry, context[2], places, exported, bool(fuzzy), spot)

    def labels(self) -> list[tuple[Place, "Offer"]]:
        """Specmill 0.2 exported a diagram whole. This gives an offer for each of its labels."""
        entry = self.entry
        if not (
            entry.source.startswith("```mermaid") and (entry.context or "").endswith(self.exported or "|")
        ):
            return []
        sides = [split_body(text)[0].texts for text in (entry.source, entry.translation.strip() or "```")]
        pairs = zip(*sides, strict=True) if len(sides[0]) == len(sides[1]) else ()
        labels = (replace(entry, source=a.strip('"'), translation=b.strip('"')) for a, b in pairs)
        return [(Place(LABEL, text_key(each.source), 1), replace(self, entry=each)) for each in labels]

    @property
    def imported(self) -> list[str]:
        return _IMPORTED.findall(" ".join(self.entry.notes))

    @property
    def is_edited(self) -> bool:
        return wording_hash(self.entry.translation) != self.exported

    @property
    def may_be_work(self) -> bool:
        """Whether it is filled in, and not known to be as it was exported."""
        return self.entry.is_translated and (self.is_edited or self.was_fuzzy or bool(self.imported))


def as_exported(entry: PoEntry, name: str, place: Place, spot: str, language: str) -> PoEntry:
    """The entry with all that `Offer.read` needs."""
    context = f"{name.replace('%', '%25').replace('|', '%7C')}#{place.number} | {language} {place.kind}"
    note = f"exported {'fuzzy ' * entry.fuzzy}{wording_hash(entry.translation)}{spot and f' at {spot}'}"
    return replace(entry, context=context.rstrip(), notes=(*entry.notes, note))


def wording_hash(translation: str) -> str:
    """A short hash that trimming and wrapping do not change. A no-break space is no wrapping."""
    return digest(b" ".join(unwrapped(translation).encode().split()))[:8]


def numbered_texts(plan: PagePlan) -> Iterator[tuple[Place, SectionPlan, RawBlock, Segment]]:
    """Each text of a page, after its place."""
    seen: Counter[tuple[str, str]] = Counter()
    for section, block, text in plan.texts:
        if text.source.strip():
            is_label = block.kind == "diagram"
            key = (LABEL, block.key_of(text.source)) if is_label else ("", text_key(text.source))
            seen[key] += 1
            yield Place(*key, seen[key]), section, block, text


def spots_of(plan: PagePlan) -> dict[Place, str]:
    """A hash of the headings over each text and of the start of its row, and its number among its like
    there. Unlike its place, that stays when other sections and rows move."""
    hashes, over = {}, dict[int, str]()
    for each, section in ((each, each.section) for each in plan.sections if each.section):
        over = {k: v for k, v in over.items() if 1 < k < section.level} | {section.level: section.title}
        hashes[each] = digest(*over.values())[:6]
    seen: Counter[tuple[str, ...]] = Counter()
    spots = {}
    for place, each, block, _ in numbered_texts(plan):
        spot = hashes[each] + (digest(text_key(block.contents[0]))[:4] if block.kind == "row" else "")
        seen[key := (spot, place.kind, place.key)] += 1
        spots[place] = f"{spot}.{seen[key]}"
    return spots


def numbered_leftovers(plan: PagePlan) -> Iterator[tuple[Place, SectionPlan, AlignedBlock | None, PoEntry]]:
    """An entry for what the source has dropped from each section, and one for each addition in doubt."""
    seen: Counter[tuple[str, str]] = Counter()
    for section in plan.standing:
        found = [(ADDITION, each, [(each.parts[0].body,) * 2]) for each in section.unsure_additions]
        for kind, piece, texts in [(REMOVAL, None, section.dropped), *found]:
            if texts:
                source, translation = ("\n\n".join(side) for side in zip(*texts, strict=True))
                seen[key := (kind, text_key(source))] += 1
                entry = PoEntry(source, translation, notes=(_ASKED[kind],), flags=(FUZZY,))
                yield Place(*key, seen[key]), section, piece, entry


def holds_work(path: Path) -> bool:
    """Whether a PO file has something that no export wrote and no import took."""
    try:
        entries = read_po(path).entries if path.is_file() else []
    except SpecmillError:
        return True
    offers = [*filter(None, map(Offer.read, entries))]
    edited = (
        each
        for each in offers
        if each.is_edited and wording_hash(each.entry.translation) not in each.imported
    )
    return len(offers) < len(entries) or any(edited) or any(entry.comments for entry in entries)


def note_imported(po: PoFile, path: Path, taken: Collection[tuple[PoEntry, str]]) -> None:
    """Notes in the file, for each entry that was taken, the hashes of what it said and of what it wrote."""
    notes = {entry: dict.fromkeys(entry.notes) for entry in po.entries}
    for entry, written in taken:
        said = (f"imported {each}" for each in (wording_hash(entry.translation), written))
        notes.get(entry, {}).update(dict.fromkeys(said))
    po.entries = [replace(entry, notes=tuple(notes[entry])) for entry in po.entries]
    # The pages are written. A file that cannot take the notes only makes a second import more cautious.
    with suppress(OSError):
        write_atomically(path.resolve(), po.to_bytes(wrap=False))


def reference_to(tree: Tree, source: Page) -> str:
    """Its path as an entry's references have it."""
    return tree.repo.relative(source.path).replace(" ", "%20")


_NARROWEST_WRAP = 60
_BARE_BAR = re.compile(r"(\\.)|\|")
_NUMBER = re.compile(r"\A([0-9]{1,9})(?=[.)](?:\s|\Z))")


def for_translator(block: RawBlock, text: str) -> str:
    """One of the block's `contents`, or its translation, without the line breaks that are only wrapping."""
    if block.kind == "diagram":
        return text.strip('"')
    return text if block.kind in ("code", "html", "markup") else unwrapped(text).strip()


def for_page(block: RawBlock, source: str, translation: str, width: int | None) -> str | None:
    """The translation of `source`, one of the block's `contents`, written so that it stays one such block.

    None where that cannot be done. `width` is that to which the page's paragraphs are wrapped, if they are.
    """
    text = translation.replace("\r\n", "\n").replace("\r", "\n").strip()
    if not block.texts:
        kinds = [each.family for each in split_body(f"{text}\n\nText")]
        return text if kinds == [block.family, "paragraph"] else None
    if set(TEMPLATE_TAG.findall(squeeze(source))) != set(TEMPLATE_TAG.findall(squeeze(text))):
        return None
    if block.kind == "diagram":
        return source if text == source.strip('"') else as_label(block.frame[0], source, text)
    if block.kind == "html":
        text = re.sub(r"\n\s*\n", "\n", text)
    elif block.kind in ("paragraph", "item"):
        text = unwrapped(re.sub(r"\n\s*\n", "\n", text))
        text = wrapped(text, width - len(block.lead)) if width else text
    else:
        text = " ".join(line.strip() for line in text.split("\n") if line.strip())
    if block.kind == "row":
        return _BARE_BAR.sub(lambda found: found[1] or r"\|", text)
    if block.kind in FRONT_MATTER:
        return text
    if block.kind == "label" and block.frame[0].endswith('="'):
        text = text.replace('"', "&quot;")
    # A German date starts like a numbered item, and a French quotation like a bullet.
    escaped = _NUMBER.sub(r"\1\\", text) if _NUMBER.match(text) else f"\\{text}"
    # A tag that is whole on one line would make a block of HTML of the paragraph.
    opened = text.replace(" ", "\n  ", 1) if text[:1] == source[:1] == "<" else text
    return next((each for each in (text, opened, escaped) if _stays_one_block(block, each)), None)


def wrap_width(source: RawPage) -> int | None:
    """That to which the source's paragraphs are wrapped, if they are."""
    paragraphs = [block.written.split("\n") for block in source.blocks if block.family == "paragraph"]
    widths = sorted(len(line) for lines in paragraphs for line in lines[:-1] if " " in line)
    # A line with a long link sticks out, so the widest tenth does not count.
    width = widths[-1 - len(widths) // 10] if widths else 0
    return width if width >= _NARROWEST_WRAP else None


def _stays_one_block(block: RawBlock, text: str) -> bool:
    frame = ("", "") if block.family == "paragraph" else block.frame
    found = split_body(f"{framed(frame, [text])}\n\nText")
    return [(each.family, each.lead) for each in found] == [(block.family, ""), ("paragraph", "")]
