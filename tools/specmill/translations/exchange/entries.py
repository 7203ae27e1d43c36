"""The format of an exported PO file: where each entry belongs, and what it held when it was exported.

Tools know an entry by its `msgctxt`, such as `guide/start.md#1 | de`, so that says only where it belongs.
The comment `exported HASH at LOCATION` has a hash of the translation that it held, and one of the headings
and the row around it, so that the entry can follow its section. For tools that drop comments, the header
`Project-Id-Version` names the commit instead.

`for_translator` takes a segment out of its block for an entry, and `for_page` fits its translation back in.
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
    interleaved,
    split_body,
    text_key,
    unwrapped,
    wrapped,
)
from specmill.translations.exchange.plan import PagePlan, SectionPlan
from specmill.translations.po_file import FUZZY, PoEntry, PoFile, read_po

_LABEL, REMOVAL, ADDITION = "label", "removal", "addition"
"""These kinds of entry are numbered apart from ordinary segments."""
REMOVE = "-"
_ASKED = {
    REMOVAL: "The source no longer has this. Confirm this entry, and the import removes this translation.",
    ADDITION: f"Only the translation has this. Confirm it to keep it, or write {REMOVE} to remove it.",
}

# Specmill 0.2 kept several places, and what the entry held, in the context.
_CONTEXT = re.compile(
    rf"((?:[^|]+#[0-9]{{1,9}} \| )+)([\w-]+)(?: ({_LABEL}|{REMOVAL}|{ADDITION})| (fuzzy )?([0-9a-f]{{8}}))?"
)
_EXPORTED = re.compile(r"\bexported (fuzzy )?([0-9a-f]{8})\b(?: at ([0-9a-f]{6,10}\.[0-9]+))?")
_IMPORTED = re.compile(r"\bimported ([0-9a-f]{8})\b")
"""Finds the hash of a translation that an import of this file wrote. If the page still has that translation,
nobody else has edited it, so a corrected entry may overwrite it."""

_NARROWEST_WRAP = 60
_BARE_BAR = re.compile(r"(\\.)|\|")
_NUMBER = re.compile(r"\A([0-9]{1,9})(?=[.)](?:\s|\Z))")


class SegmentKey(NamedTuple):
    """Finds a segment again in its source."""

    kind: str
    text: str
    """The `text_key` of the segment."""
    number: int
    """Which of the segments with these words is meant, counting from 1."""


@dataclass(frozen=True)
class ReturnedEntry:
    """An entry of an exported file that has come back from the translator."""

    entry: PoEntry
    language: str
    keys: tuple[tuple[str, SegmentKey], ...]
    """The name of each source or catalog that the entry is for, with the segment's key there."""
    exported: str | None
    """The `wording_hash` of the exported translation, or None if a tool has dropped the comment."""
    was_fuzzy: bool
    location: str | None
    """The segment's location, as `locations_of` gives it."""

    @classmethod
    def read(cls, entry: PoEntry) -> "ReturnedEntry | None":
        """Parses an entry's context and comments. Returns None for an entry that `export` did not write."""
        context = _CONTEXT.fullmatch(entry.context or "")
        if not context:
            return None
        names = (part.rpartition("#") for part in context[1].split(" | ")[:-1])
        kind, text = context[3] or "", text_key(entry.source)
        keys = tuple((unquote(name), SegmentKey(kind, text, int(number))) for name, _, number in names)
        note = _EXPORTED.search(" ".join(entry.notes))
        fuzzy, exported, location = note.groups() if note else (*context.group(4, 5), None)
        return cls(entry, context[2], keys, exported, bool(fuzzy), location)

    def labels(self) -> list[tuple[SegmentKey, "ReturnedEntry"]]:
        """Splits a diagram that specmill 0.2 exported whole into an entry for each of its labels."""
        entry = self.entry
        is_old_export = (entry.context or "").endswith(self.exported or "|")
        if not (is_old_export and entry.source.startswith("```mermaid")):
            return []
        sides = [split_body(text)[0].texts for text in (entry.source, entry.translation.strip() or "```")]
        pairs = zip(*sides, strict=True) if len(sides[0]) == len(sides[1]) else ()
        labels = (replace(entry, source=a.strip('"'), translation=b.strip('"')) for a, b in pairs)
        return [
            (SegmentKey(_LABEL, text_key(label.source), 1), replace(self, entry=label)) for label in labels
        ]

    @property
    def imported(self) -> list[str]:
        """The hashes that earlier imports of this entry have noted."""
        return _IMPORTED.findall(" ".join(self.entry.notes))

    @property
    def wording(self) -> str:
        return wording_hash(self.entry.translation)

    @property
    def is_edited(self) -> bool:
        return self.wording != self.exported

    @property
    def may_be_work(self) -> bool:
        """Whether the entry is filled in, and not known to be just as it was exported."""
        return self.entry.is_translated and (self.is_edited or self.was_fuzzy or bool(self.imported))


def as_exported(entry: PoEntry, name: str, key: SegmentKey, location: str, language: str) -> PoEntry:
    """Adds to an entry all that `ReturnedEntry.read` needs."""
    context = f"{name.replace('%', '%25').replace('|', '%7C')}#{key.number} | {language} {key.kind}"
    note = (
        f"exported {'fuzzy ' * entry.fuzzy}{wording_hash(entry.translation)}{location and f' at {location}'}"
    )
    return replace(entry, context=context.rstrip(), notes=(*entry.notes, note))


def wording_hash(translation: str) -> str:
    """Returns a short hash that trimming and wrapping do not change. A no-break space is not wrapping."""
    return digest(b" ".join(unwrapped(translation).encode().split()))[:8]


def keyed_segments(plan: PagePlan) -> dict[SegmentKey, tuple[SectionPlan, RawBlock, Segment]]:
    """Returns each segment of a page, with its section and its block, by its key."""
    counts: Counter[tuple[str, str]] = Counter()
    segments = {}
    for section, block, segment in plan.segments:
        if segment.source.strip():
            is_label = block.kind == "diagram"
            identity = (_LABEL, block.key_of(segment.source)) if is_label else ("", text_key(segment.source))
            counts[identity] += 1
            segments[SegmentKey(*identity, counts[identity])] = section, block, segment
    return segments


def locations_of(plan: PagePlan) -> dict[SegmentKey, str]:
    """Gives each segment a location, which unlike its key stays the same when other sections and rows move.

    A location is a hash of the headings over the segment and of the first cell of its row, and then the
    segment's number among the equal ones there.
    """
    hashes = {}
    headings: dict[int, str] = {}
    for section in plan.sections:
        assert section.source
        headings = {level: title for level, title in headings.items() if 1 < level < section.source.level}
        headings[section.source.level] = section.source.title
        hashes[section] = digest(*headings.values())[:6]
    counts: Counter[tuple[str, ...]] = Counter()
    locations = {}
    for key, (section, block, _) in keyed_segments(plan).items():
        scope = hashes[section] + (digest(text_key(block.contents[0]))[:4] if block.kind == "row" else "")
        counts[scope, key.kind, key.text] += 1
        locations[key] = f"{scope}.{counts[scope, key.kind, key.text]}"
    return locations


def keyed_questions(plan: PagePlan) -> Iterator[tuple[SegmentKey, SectionPlan, AlignedBlock | None, PoEntry]]:
    """Yields the entries that ask whether translated text should go.

    Each section has one for all that its source has dropped, and one for each addition that is in doubt.
    """
    counts: Counter[tuple[str, str]] = Counter()
    for section in plan.existing:
        additions = [(ADDITION, extra, [(extra.parts[0].body,) * 2]) for extra in section.unsure_additions]
        for kind, aligned, texts in [(REMOVAL, None, section.dropped), *additions]:
            if texts:
                source, translation = ("\n\n".join(side) for side in zip(*texts, strict=True))
                counts[identity := (kind, text_key(source))] += 1
                entry = PoEntry(source, translation, notes=(_ASKED[kind],), flags=(FUZZY,))
                yield SegmentKey(*identity, counts[identity]), section, aligned, entry


def holds_work(path: Path) -> bool:
    """Tells whether a PO file has something that no export wrote and no import took."""
    try:
        entries = read_po(path).entries if path.is_file() else []
    except SpecmillError:
        return True
    return any(
        not returned
        or returned.entry.comments
        or returned.wording not in (returned.exported, *returned.imported)
        for returned in map(ReturnedEntry.read, entries)
    )


def note_imported(po: PoFile, path: Path, taken: Collection[tuple[PoEntry, str]]) -> None:
    """Notes on each entry that was imported the hash of its translation, and that of the text it wrote."""
    notes = {entry: dict.fromkeys(entry.notes) for entry in po.entries}
    for entry, written in taken:
        added = (f"imported {wording}" for wording in (wording_hash(entry.translation), written))
        notes.get(entry, {}).update(dict.fromkeys(added))
    po.entries = [replace(entry, notes=tuple(notes[entry])) for entry in po.entries]
    # The pages are written. A file that cannot take the notes only makes a second import more cautious.
    with suppress(OSError):
        write_atomically(path.resolve(), po.to_bytes(wrap=False))


def reference_to(tree: Tree, source: Page) -> str:
    """Returns a source's path as an entry's references have it."""
    return tree.repo.relative(source.path).replace(" ", "%20")


def for_translator(block: RawBlock, text: str) -> str:
    """Returns one of a block's `contents`, or its translation, without soft line breaks."""
    if block.kind == "diagram":
        return text.strip('"')
    return text if block.kind in ("code", "html", "markup") else unwrapped(text).strip()


def for_page(block: RawBlock, source: str, translation: str, width: int | None) -> str | None:
    """Escapes and wraps the translation of `source`, which is one of the block's `contents`.

    Returns None if it would not stay one block of that kind, or has other template tags. `width` is that to
    which the page's paragraphs are wrapped, if they are.
    """
    text = translation.replace("\r\n", "\n").replace("\r", "\n").strip()
    if not block.texts:
        kinds = [parsed.family for parsed in split_body(f"{text}\n\nText")]
        return text if kinds == [block.family, "paragraph"] else None
    if set(TEMPLATE_TAG.findall(squeeze(source))) != set(TEMPLATE_TAG.findall(squeeze(text))):
        return None
    if block.kind == "diagram":
        return source if text == source.strip('"') else as_label(block.syntax[0], source, text)
    if block.kind == "html":
        text = re.sub(r"\n\s*\n", "\n", text)
    elif block.kind in ("paragraph", "item"):
        text = unwrapped(re.sub(r"\n\s*\n", "\n", text))
        text = wrapped(text, width - len(block.prefix)) if width else text
    else:
        text = " ".join(line.strip() for line in text.split("\n") if line.strip())
    if block.kind == "row":
        return _BARE_BAR.sub(lambda match: match[1] or r"\|", text)
    if block.kind in FRONT_MATTER:
        return text
    if block.kind == "label" and block.syntax[0].endswith('="'):
        text = text.replace('"', "&quot;")
    # A German date starts like a numbered item, and a French quotation like a bullet.
    escaped = _NUMBER.sub(r"\1\\", text) if _NUMBER.match(text) else f"\\{text}"
    # A tag that is whole on one line would make a block of HTML of the paragraph.
    opened = text.replace(" ", "\n  ", 1) if text[:1] == source[:1] == "<" else text
    return next(
        (candidate for candidate in (text, opened, escaped) if _stays_one_block(block, candidate)), None
    )


def wrap_width(source: RawPage) -> int | None:
    """Returns the width to which the source's paragraphs are wrapped, or None if they are not."""
    paragraphs = [block.raw.split("\n") for block in source.blocks if block.family == "paragraph"]
    widths = sorted(len(line) for lines in paragraphs for line in lines[:-1] if " " in line)
    # A line with a long link sticks out, so the widest tenth does not count.
    width = widths[-1 - len(widths) // 10] if widths else 0
    return width if width >= _NARROWEST_WRAP else None


def _stays_one_block(block: RawBlock, text: str) -> bool:
    syntax = ("", "") if block.family == "paragraph" else block.syntax
    blocks = split_body(f"{interleaved(syntax, [text])}\n\nText")
    return [(parsed.family, parsed.prefix) for parsed in blocks] == [(block.family, ""), ("paragraph", "")]
