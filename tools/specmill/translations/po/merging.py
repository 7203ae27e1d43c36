"""Brings the entries of `schema.po` in line with the descriptions, and loses no translation or comment."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from specmill.translations.po.descriptions import Descriptions
from specmill.translations.po.entry import FUZZY, PoEntry
from specmill.translations.po.file import po_error
from specmill.translations.po.machine import machine_notes

_ALIKE = 0.6
_WAS = "Was: "
"""Starts the note in which specmill 0.1 kept the earlier text of a fuzzy entry."""


def without_repeats(entries: Iterable[PoEntry], path: Path) -> list[PoEntry]:
    """One entry for each text and context, as gettext demands. Two live translations of one are refused."""
    found: dict[tuple[str | None, str], PoEntry] = {}
    for entry in entries:
        key = (entry.context, entry.source)
        found[key] = _joined(found[key], entry, path) if key in found else entry
    return list(found.values())


def _joined(first: PoEntry, second: PoEntry, path: Path) -> PoEntry:
    kept, other = sorted((first, second), key=lambda each: (not each.translation, each.obsolete, each.fuzzy))
    comments = [*first.comments, *(comment for comment in second.comments if comment not in first.comments)]
    forms = (kept.translation, *kept.plural_translations)
    lost = [form for form in (other.translation, *other.plural_translations) if form and form not in forms]
    if lost and other.is_translated:
        message = f"This text is translated in another way on line {first.line}."
        raise po_error(message, path, second.line, "Delete one of the two entries.")
    comments += [line for form in lost for line in f"Also translated as: {form}".splitlines()]
    return replace(kept, comments=tuple(comments), obsolete=first.obsolete and second.obsolete)


def by_source(entries: Sequence[PoEntry]) -> dict[str, PoEntry]:
    """The entry for each text. One with a context serves only where the text has no other translation."""
    in_context: dict[str, list[PoEntry]] = {}
    for entry in entries:
        if entry.context is not None and not entry.obsolete:
            in_context.setdefault(entry.source, []).append(entry)
    agreed = {
        text: group[0] for text, group in in_context.items() if len({each.translation for each in group}) == 1
    }
    return agreed | {entry.source: entry for entry in entries if entry.context is None}


def described(entries: Sequence[PoEntry], descriptions: Descriptions) -> dict[str, PoEntry]:
    """The entry that each description should have. A description without a translation is offered the one
    that stood in its place, as fuzzy, or else that of a like description that is gone."""
    known = by_source(entries)
    translated = [entry for entry in entries if entry.translation and not entry.obsolete]
    by_place = {place: entry for entry in reversed(translated) for place in entry.references}
    gone = {entry: set(entry.source.split()) for entry in translated if entry.source not in descriptions}
    result = {}
    for text, places in descriptions.items():
        entry = _tidied(known.get(text) or PoEntry(text), places)
        before = next(filter(None, map(by_place.get, places)), None)
        # Tools such as `msgcat --no-location` drop the places, and a renamed type changes them.
        before = before or (None if text in known else _most_alike(text, gone))
        result[text] = _offered(entry, _tidied(before, places)) if before and not entry.translation else entry
    return result


def _most_alike(text: str, candidates: Mapping[PoEntry, set[str]]) -> PoEntry | None:
    """The entry that shares the most words with `text`. Each candidate comes with those of its source."""
    words = set(text.split())

    def shared(entry: PoEntry) -> float:
        return len(words & candidates[entry]) / len(words | candidates[entry])

    best = max(candidates, key=shared, default=None)
    return best if best and shared(best) >= _ALIKE else None


def _tidied(entry: PoEntry, places: list[str]) -> PoEntry:
    notes, previous = entry.notes, entry.previous
    if notes and notes[0].startswith(_WAS):
        was = " ".join(note for note in notes if note not in machine_notes(entry)).removeprefix(_WAS)
        notes, previous = machine_notes(entry), previous or (was if entry.fuzzy else None)
    return replace(
        entry,
        notes=notes,
        previous=previous,
        references=entry.references if set(entry.references) == set(places) else tuple(places),
        # Babel takes a % or braces in a description for placeholders, which editors would then enforce.
        flags=tuple(flag for flag in entry.flags if flag not in ("python-format", "python-brace-format")),
        obsolete=False,
    )


def _offered(entry: PoEntry, before: PoEntry) -> PoEntry:
    return replace(
        entry,
        translation=before.translation,
        comments=entry.comments or before.comments,
        notes=(*entry.notes, *machine_notes(before)),
        flags=tuple(dict.fromkeys((FUZZY, *entry.flags))),
        previous=before.previous if before.fuzzy and before.previous else before.source,
        line=entry.line or before.line,
    )


def merged(entries: Sequence[PoEntry], descriptions: Descriptions) -> list[PoEntry]:
    """The entries of the updated file. Those that were there keep their order, and a new one follows the
    description before it. What holds a translator's work and is no longer needed becomes obsolete."""
    wanted = described(entries, descriptions)
    known = by_source(entries)
    following: dict[PoEntry | None, list[PoEntry]] = {None: []}
    anchor = None
    for text, entry in wanted.items():
        if text in known and not known[text].obsolete:
            anchor = known[text]
        following.setdefault(anchor, []).append(entry)
    live, obsolete = following[None], []
    for entry in entries:
        if entry in following:
            live += following[entry]
        elif entry.source in wanted and known.get(entry.source) is entry:
            continue
        elif entry.source in wanted and not entry.obsolete:
            live.append(entry)
        elif entry.obsolete:
            obsolete.append(entry)
        elif entry.translation or entry.plural_translations or entry.comments:
            obsolete.append(replace(entry, obsolete=True, references=()))
    return live + obsolete
