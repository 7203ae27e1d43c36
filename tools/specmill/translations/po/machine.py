"""Which entries of `schema.po` a machine translated.

Such an entry has a note with a hash of its translation. Editors keep the note, and an edit breaks the
match. In a file without such notes, the `Last-Translator` header speaks for every entry.
"""

from dataclasses import replace

from specmill.core.files import digest
from specmill.translations.po.entry import PoEntry
from specmill.translations.po.file import PoFile

MACHINE = "machine translation"
_HEADER = "Last-Translator"


def machine_entries(po: PoFile) -> set[PoEntry]:
    """The entries whose translation is as a machine left it."""
    by_header = po.header(_HEADER) == MACHINE and not has_notes(po)
    return {entry for entry in po.entries if entry.translation and (by_header or _note(entry) in entry.notes)}


def has_notes(po: PoFile) -> bool:
    """Whether the file says for each entry who translated it."""
    return any(_is_note(note) for entry in po.entries for note in entry.notes)


def record_machine(po: PoFile, entries: set[PoEntry]) -> None:
    """Records that a machine translated these entries of the file, and no others."""
    po.entries = [_noted(entry, entry in entries) for entry in po.entries]
    if not entries and po.header(_HEADER) == MACHINE:
        po.set_header(_HEADER, "")


def name_machine(po: PoFile) -> None:
    """Names a machine as the file's last translator."""
    po.set_header(_HEADER, MACHINE)


def machine_notes(entry: PoEntry) -> tuple[str, ...]:
    """The notes that must go wherever the entry's translation goes."""
    return tuple(filter(_is_note, entry.notes))


def _noted(entry: PoEntry, machine: bool) -> PoEntry:
    wanted = (_note(entry),) if machine else ()
    if machine_notes(entry) == wanted:
        return entry
    return replace(entry, notes=(*(note for note in entry.notes if not _is_note(note)), *wanted))


def _note(entry: PoEntry) -> str:
    return f"{MACHINE} {digest(entry.translation)[:8]}"


def _is_note(note: str) -> bool:
    return note.startswith(f"{MACHINE} ")
