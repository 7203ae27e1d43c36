"""Reads and writes the `translation_record` that `mark` keeps in a translation's front matter.

The record describes each section of the source as it was when the translation was last marked.
`translations.states` tells how that makes a page current or outdated.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from specmill.core.files import digest
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.document import SHAPE_PATTERN
from specmill.docs.frontmatter import set_entry

KEY = "translation_record"
FORMAT = 1
TRANSLATED_FROM = "translated_from"
"""The front matter key with which a translator marks a page by hand. Its value is a `fingerprint`."""
MACHINE_TRANSLATED = "machine_translated"
"""The front matter key that says that a machine translated a page. It needs no record."""
TOP = "(top of the page)"
"""Reports use this name for the text before the first heading."""
ABSENT = "-"
"""In `Record.translated`, this stands for a section that the translation did not have."""
IN_PART = "+"
"""In `Record.translated`, this stands for a section that an import has only begun to update."""

_SECTION = re.compile(rf"([0-9a-f]{{12}}) h([0-6]) ({SHAPE_PATTERN}) (?:-|=(\S+))(?: (.*))?")


class RecordedSection(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What a record keeps of one section of the source."""

    hash: str
    level: int
    shape: str
    explicit_anchor: str
    title: str

    @property
    def name(self) -> str:
        return (self.title or "(untitled)") if self.level else TOP


class Record(msgspec.Struct, frozen=True, array_like=True):
    """The state of a source and its translation at the last mark."""

    source: str
    language: str
    sections: tuple[RecordedSection, ...]
    links: frozenset[str] = frozenset()
    """The `link_hash` of each local link that worked in the translation."""
    machine: bool = False
    verbatim: bool = False
    """Whether the page was marked by force although it reads like its source."""
    translated: tuple[str, ...] = ()
    """For each of `sections`, the `short_hash` of its translation, `ABSENT` or `IN_PART`. It may be empty."""
    confirmed: frozenset[str] = frozenset()
    """A hash of each segment, with its translation, that an import accepted and that an export would
    otherwise ask for again.

    For an unfinished section it also has its `hash_as_imported`, and a hash of each source segment that was
    copied in for want of a translation.
    """


class _Stored(msgspec.Struct):
    """A record as the YAML has it, with each list as one string."""

    source: str
    language: str
    sections: str
    links: str = ""
    machine: bool = False
    verbatim: bool = False
    translated: str = ""
    confirmed: str = ""


def link_hash(target: str) -> str:
    return digest(target)[:6]


def never_current(section: RecordedSection) -> RecordedSection:
    """Returns the section with a hash that no source has, so that its translation counts as outdated."""
    return msgspec.structs.replace(section, hash=section.hash[::-1])


def hash_as_imported(section: RecordedSection) -> str:
    """Returns the hash by which `Record.confirmed` tells that an import, and no person, edited a section."""
    return section.hash[:8]


def short_hash(section: RecordedSection) -> str:
    """Returns enough of a translated section's hash to tell whether it has been edited."""
    return section.hash[:6]


def fingerprint(sections: Iterable[RecordedSection]) -> str:
    """Returns a short name for one state of a source. Its prefix keeps YAML from reading it as a number."""
    return f"src-{digest(*(section.hash for section in sections))[:10]}"


def as_recorded(sections: Iterable[RecordedSection]) -> tuple[RecordedSection, ...]:
    """Strips outlined sections down to what a record keeps."""
    return tuple(RecordedSection(s.hash, s.level, s.shape, s.explicit_anchor, s.title) for s in sections)


def read_record(value: object, path: Path) -> Record:
    """Parses the value of the front matter's `KEY`. Raises if the record is damaged or too new."""

    def damaged(cause: object) -> SpecmillError:
        fix = "Restore it from git, or compare the page with its source and mark it again."
        return SpecmillError(
            Finding(RuleName.RECORD_INVALID, f"The `{KEY}` is damaged: {cause}.", path, 1, fix=fix)
        )

    version = value.get("format") if isinstance(value, dict) else None
    if isinstance(version, int) and version > FORMAT:
        message = f"The `{KEY}` has format {version}, and this specmill reads up to {FORMAT}."
        raise SpecmillError(Finding(RuleName.RECORD_TOO_NEW, message, path, 1, fix="Upgrade specmill."))
    if version != FORMAT:
        raise damaged("it has no format number")
    try:
        stored = msgspec.convert(value, _Stored)
    except msgspec.ValidationError as error:
        raise damaged(error) from error
    sections: list[RecordedSection] = []
    for line in stored.sections.strip().split("\n"):
        match = _SECTION.fullmatch(line.strip())
        # Level 0 is the text before the first heading, which comes first and only there.
        if not match or (match[2] == "0") == bool(sections):
            raise damaged(f"{line[:40]!r} is not a section")
        sections.append(RecordedSection(match[1], int(match[2]), match[3], match[4] or "", match[5] or ""))
    translated = tuple(stored.translated.split())
    return Record(
        source=stored.source,
        language=stored.language,
        sections=tuple(sections),
        links=frozenset(stored.links.split()),
        machine=stored.machine,
        verbatim=stored.verbatim,
        # A merge can take the two lists from different sides.
        translated=translated if len(translated) == len(sections) else (),
        confirmed=frozenset(stored.confirmed.split()),
    )


def quoted(text: str) -> str:
    """Writes a text as a YAML string."""
    return json.dumps(text, ensure_ascii=not text.isprintable())


def with_record(data: bytes, path: Path, record: Record) -> bytes:
    """Returns the page with this record in place of any other. No other byte changes."""
    lines = [f"format: {FORMAT}", f"source: {quoted(record.source)}", f"language: {quoted(record.language)}"]
    lines += [f"{flag}: true" for flag in ("machine", "verbatim") if getattr(record, flag)]
    lists = {
        "links": sorted(record.links),
        "translated": record.translated,
        "confirmed": sorted(record.confirmed),
    }
    lines += [f"{key}: {quoted(' '.join(hashes))}" for key, hashes in lists.items() if hashes]
    lines.append("sections: |")
    for section in record.sections:
        anchor = f"={section.explicit_anchor}" if section.explicit_anchor else "-"
        line = f"  {section.hash} h{section.level} {section.shape} {anchor} {section.title}"
        lines.append("".join(filter(str.isprintable, line)).rstrip())
    return set_entry(data, path, KEY, f"{KEY}:\n" + "".join(f"  {line}\n" for line in lines))
