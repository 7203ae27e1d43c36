"""The record that `mark` keeps in a translation's front matter: its source, as it was then."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.document import SHAPE_PATTERN
from specmill.docs.frontmatter import set_entry

KEY = "translation_record"
FORMAT = 1
TRANSLATED_FROM = "translated_from"
"""The front matter's key for a mark that is made by hand. Its value is a `fingerprint`."""
MACHINE_TRANSLATED = "machine_translated"
"""The front matter's key that says so of a page without a record."""
TOP = "(top of the page)"
ABSENT = "-"
"""In `Record.translated`, a section that the translation did not have."""
IN_PART = "+"
"""In `Record.translated`, a section that an import has begun to bring up to date."""

_SECTION = re.compile(rf"([0-9a-f]{{12}}) h([0-6]) ({SHAPE_PATTERN}) (?:-|=(\S+))(?: (.*))?")


class Stamp(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What is recorded of one section."""

    hash: str
    level: int
    shape: str
    explicit_anchor: str
    title: str

    @property
    def name(self) -> str:
        return (self.title or "(untitled)") if self.level else TOP


class Record(msgspec.Struct, frozen=True, array_like=True):
    source: str
    language: str
    sections: tuple[Stamp, ...]
    links: frozenset[str] = frozenset()
    """The `link_hash` of each local link that the translation had, without fault, when it was marked."""
    machine: bool = False
    verbatim: bool = False
    """Marked by force although it reads like its source."""
    translated: tuple[str, ...] = ()
    """For each of `sections`, the `short_hash` of its translation, or `ABSENT`. Empty if not recorded."""
    confirmed: frozenset[str] = frozenset()
    """A hash of each text, with its translation, that an import took and an export would ask for again.
    Of an unfinished section also each text that stands in, and its `hash_as_imported`."""


class _Stored(msgspec.Struct):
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


def of_no_state(section: Stamp) -> Stamp:
    """The stamp of a translation that belongs to this section, and translates no state of it."""
    return msgspec.structs.replace(section, hash=section.hash[::-1])


def hash_as_imported(section: Stamp) -> str:
    """What `Record.confirmed` keeps of an unfinished section, so that an import is not taken for an edit."""
    return section.hash[:8]


def short_hash(section: Stamp) -> str:
    """Enough of a translated section's hash to tell whether it has been edited."""
    return section.hash[:6]


def fingerprint(sections: Iterable[Stamp]) -> str:
    """A short name for one state of a source. Its prefix keeps YAML from reading it as a number."""
    return f"src-{digest(*(section.hash for section in sections))[:10]}"


def stamps(sections: Iterable[Stamp]) -> tuple[Stamp, ...]:
    """The sections without what is not recorded."""
    return tuple(Stamp(s.hash, s.level, s.shape, s.explicit_anchor, s.title) for s in sections)


def read_record(value: object, path: Path) -> Record:
    """The record in the value of the front matter's `KEY`. Raises if it is damaged or too new."""

    def damaged(cause: object) -> SpecmillError:
        fix = "Restore it from git, or compare the page with its source and mark it again."
        return SpecmillError(Finding("record-invalid", f"The `{KEY}` is damaged: {cause}.", path, 1, fix=fix))

    version = value.get("format") if isinstance(value, dict) else None
    if isinstance(version, int) and version > FORMAT:
        message = f"The `{KEY}` has format {version}, and this specmill reads up to {FORMAT}."
        raise SpecmillError(Finding("record-too-new", message, path, 1, fix="Upgrade specmill."))
    if version != FORMAT:
        raise damaged("it has no format number")
    try:
        stored = msgspec.convert(value, _Stored)
    except msgspec.ValidationError as error:
        raise damaged(error) from error
    sections: list[Stamp] = []
    for line in stored.sections.strip().split("\n"):
        match = _SECTION.fullmatch(line.strip())
        # Level 0 is the text before the first heading, which comes first and only there.
        if not match or (match[2] == "0") == bool(sections):
            raise damaged(f"{line[:40]!r} is not a section")
        sections.append(Stamp(match[1], int(match[2]), match[3], match[4] or "", match[5] or ""))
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
    """The text as a YAML string."""
    return json.dumps(text, ensure_ascii=not text.isprintable())


def with_record(data: bytes, path: Path, record: Record) -> bytes:
    """The page with this record in place of any other. No other byte changes."""
    lines = [f"format: {FORMAT}", f"source: {quoted(record.source)}", f"language: {quoted(record.language)}"]
    lines += [f"{flag}: true" for flag in ("machine", "verbatim") if getattr(record, flag)]
    links, confirmed = sorted(record.links), sorted(record.confirmed)
    lists = {"links": links, "translated": record.translated, "confirmed": confirmed}
    lines += [f"{key}: {quoted(' '.join(hashes))}" for key, hashes in lists.items() if hashes]
    lines.append("sections: |")
    for section in record.sections:
        anchor = f"={section.explicit_anchor}" if section.explicit_anchor else "-"
        line = f"  {section.hash} h{section.level} {section.shape} {anchor} {section.title}"
        lines.append("".join(filter(str.isprintable, line)).rstrip())
    return set_entry(data, path, KEY, f"{KEY}:\n" + "".join(f"  {line}\n" for line in lines))
