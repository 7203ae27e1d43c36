"""Settles a merge conflict inside a record, to the cautious side."""

import re
from collections.abc import Iterator
from dataclasses import replace

from specmill.core.files import digest, write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.markdown.frontmatter import set_entry
from specmill.docs.page import Page
from specmill.docs.reading import read_outline
from specmill.docs.record import KEY, TRANSLATED_FROM, Record, Stamp, short_hash, stamps, with_record
from specmill.docs.sections.changes import Slot, compare_sections
from specmill.docs.tree import Tree
from specmill.translations.status.by_hand import has_hand_mark
from specmill.translations.status.clearing import translated_hashes

_CONFLICT = re.compile(
    rb"^<{7} [^\n]*\n(?P<ours>.*?)(?:^\|{7}[^\n]*\n.*?)?^={7}\r?\n(?P<theirs>.*?)^>{7} [^\n]*\n?", re.M | re.S
)


def settle_conflict(tree: Tree, page: Page) -> Finding | None:
    """If the page's record has a conflict, rewrites it and gives a notice, or else an error that says why
    it cannot. The tree is then out of date."""
    first = _CONFLICT.search(page.data) if page.data.count(b"\n>>>>>>> ") else None
    if not first or (page.readable and first.start() > len(b"\xef\xbb\xbf")) or page.path.is_symlink():
        return None
    sides = [_side(page, name) for name in ("ours", "theirs")]
    records = [side.outline.record for side in sides if side.outline.record]
    faults = [side.fault for side in sides if side.fault]
    if faults or not records:
        return next(iter(faults), None)
    try:
        rest, other_rest = map(_without_marks, sides)
    except SpecmillError as error:
        return error.finding
    if rest != other_rest:
        message = "This page has a merge conflict outside its record."
        fix = "Resolve that one by hand. `mark` then settles the record."
        return Finding("merge-conflict", message, page.path, fix=fix)
    records = _records_in_index(tree, page) or records
    names = (*(record.source for record in records), page.source or "")
    source = next((tree.sources[name] for name in names if name in tree.sources), None)
    if not (source and source.readable):
        return None
    baseline = stamps(_cautious_baseline(records[0], records[-1], sides[0], source))
    merged = Record(
        source=source.name,
        language=records[0].language,
        sections=baseline,
        links=records[0].links & records[-1].links,
        machine=any(record.machine for record in records),
        verbatim=all(record.verbatim for record in records),
        translated=translated_hashes(sides[0], source, baseline),
    )
    write_atomically(page.path, with_record(rest, page.path, merged))
    return Finding("conflict-settled", "Settled the merge conflict in the record.", page.path, level="notice")


def _side(page: Page, name: str) -> Page:
    data = _CONFLICT.sub(lambda conflict: conflict[name], page.data)
    outline = read_outline(data, page.path)
    return replace(page, data=data, digest=digest(data), outline=outline, record=outline.record)


def _records_in_index(tree: Tree, page: Page) -> list[Record]:
    """Each side's own record, which git keeps during a merge. In the file, they share the lines that git
    could merge, so there a side seems to vouch for what only the other has marked."""
    checkout = tree.repo.checkout
    stages = (
        [checkout.read_object(f":{stage}:{checkout.name(page.path)}") for stage in (2, 3)] if checkout else []
    )
    records = (read_outline(data, page.path).record for data in stages if data)
    return [record for record in records if record]


def _without_marks(side: Page) -> bytes:
    """The record is left as an empty key, which keeps its place and the front matter around it."""
    data = set_entry(side.data, side.path, KEY, f"{KEY}: {{}}\n")
    return set_entry(data, side.path, TRANSLATED_FROM, None) if has_hand_mark(side) else data


def _cautious_baseline(ours: Record, theirs: Record, page: Page, source: Page) -> Iterator[Stamp]:
    """A section is current if both sides say so, or if one marked it with the very text that the page has."""
    present = {short_hash(section) for section in page.outline.sections}
    vouched = {
        stamp.hash
        for record in (ours, theirs)
        for stamp, translated in zip(record.sections, record.translated, strict=False)
        if translated in present
    }
    slots = [compare_sections(record.sections, source.outline.sections) for record in (ours, theirs)]
    other: dict[int | None, Slot] = {slot.index: slot for slot in slots[1]}
    for slot in slots[0]:
        if slot.new and slot.new.hash in vouched:
            stamp: Stamp | None = slot.new
        else:
            stamp = slot.old if slot.changed else other[slot.index].old
        if stamp:
            yield stamp
