"""All that is usually needed of a page, small enough to cache by the page's content.

Turns the bytes of pages into their outlines, on every core where there are many.

One Markdown file of one language.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import msgspec

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.core.workers import run_jobs
from specmill.docs.active_content import Active, active_in_template
from specmill.docs.document import (
    CORE_KEYWORDS,
    INCLUDES,
    UNSPACED,
    CodeBlock,
    PageLink,
    Part,
    Shape,
    Unit,
    section_literals,
    slugify,
    squeeze,
)
from specmill.docs.frontmatter import FrontMatter, split_page
from specmill.docs.languages import Language
from specmill.docs.parser import parse
from specmill.docs.record import KEY, MACHINE_TRANSLATED, TRANSLATED_FROM, Record, Stamp, read_record


class Section(Stamp, frozen=True, array_like=True, gc=False):
    line: int
    anchor: str
    words: int
    blocks: dict[int, int]
    """The number of words in each block of text, by its checksum."""
    links: list[PageLink]
    admonitions: int
    nested_items: int
    code_languages: list[str]
    literals: str
    """Its code, numbers and the like as written: sorted, one to a line."""


class Outline(msgspec.Struct, frozen=True, array_like=True):
    sections: tuple[Section, ...] = ()
    """Empty if the page cannot be read."""
    skeleton: str = ""
    """Equal for two pages that have the same structure in every respect that is checked."""
    anchors: tuple[str, ...] = ()
    """The ids that are written on anything but a heading."""
    bare_anchors: tuple[tuple[str, str], ...] = ()
    """For each heading with an image or icon: its anchor without that, and its own."""
    active: tuple[Active, ...] = ()
    """Its scripts, frames, forms, styles and the like."""
    losses: tuple[tuple[int, str], ...] = ()
    """The line of each piece of MDX that the site cannot show, and a sentence on it."""
    labels: frozenset[str] = frozenset()
    undefined_labels: tuple[tuple[int, str], ...] = ()
    examples: tuple[CodeBlock, ...] = ()
    """The JSON blocks whose fence says more than `json`."""
    diagrams: tuple[CodeBlock, ...] = ()
    """The Mermaid blocks."""
    keywords: int = 0
    """How many of the English requirement words it has."""
    title: str = ""
    declared_source: str = ""
    translated_from: str = ""
    record: Record | None = None
    machine: bool = False
    in_progress: bool = False
    exempt: bool = False
    generated: bool = False
    fault: Finding | None = None
    """It has no path, as pages of the same content share an outline."""

    @property
    def links(self) -> list[PageLink]:
        return [link for section in self.sections for link in section.links]


_TRANSLATABLE_KEYS = ("title", "description")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_GENERATED = re.compile(
    r"\s*(?:<!--|\{/\*)(?:(?!-->|\*/).)*?(?:@generated|generated\b.*do not edit)", re.I | re.S
)
_PAGES_IN_A_JOB = 40
_FEW_PAGES = 120
"""Below this many pages, forking costs more than it saves."""
_packed_parts: dict[tuple[bytes, str], bytes] = {}
"""The parts of the pages last read in bulk, by content and suffix. Unpacking is far quicker than parsing."""


def read_parts(data: bytes, path: Path) -> list[Part]:
    """The sections of a page in full. Raises if the page cannot be read."""
    if packed := _packed_parts.get((data, path.suffix)):
        return msgspec.msgpack.decode(packed, type=list[Part])
    return _parts(*split_page(data, path), path)


def _parts(meta: FrontMatter, body: str, first_line: int, path: Path) -> list[Part]:
    parts = parse(body, first_line, mdx=path.suffix.lower() == ".mdx")
    # The hashes in translations' records leave out a title such as `1.10`, and must stay the same.
    hashed = (key for key in _TRANSLATABLE_KEYS if key not in meta.lookalikes)
    said = {key: squeeze(meta[key]) for key in hashed if isinstance(meta.get(key), str)}
    parts[0].units[:0] = [Unit(1, f"{key}: {value}") for key, value in said.items()]
    parts[0].prose[:0] = said.values()
    return parts


def read_outline(data: bytes, path: Path) -> Outline:
    """The outline of a page. That of one which cannot be read has a `fault` and no sections."""
    return _outline_and_parts(data, path)[0]


def _outline_and_parts(data: bytes, path: Path) -> tuple[Outline, list[Part]]:
    try:
        meta, body, first_line = split_page(data, path)
        parts = _parts(meta, body, first_line, path)
    except SpecmillError as error:
        return Outline(fault=replace(error.finding, path=None)), []
    record = fault = None
    try:
        record = read_record(meta[KEY], path) if KEY in meta else None
    except SpecmillError as error:
        fault = replace(error.finding, path=None)
    anchors = tuple(anchor for part in parts for anchor in part.anchors)
    bare_anchors = ((slugify(part.bare_title), part.anchor) for part in parts if part.anchor)
    codes = [code for part in parts for code in part.codes]
    written = {key: value for key, value in meta.items() if isinstance(value, str)}
    sections = tuple(map(_section, parts))
    structure = [
        (s.level, s.shape, s.explicit_anchor, s.admonitions, s.nested_items, s.code_languages, len(s.links))
        for s in sections
    ]
    outline = Outline(
        sections=sections,
        skeleton=digest(msgspec.msgpack.encode((structure, anchors)))[:16],
        anchors=anchors,
        bare_anchors=tuple((bare, anchor) for bare, anchor in bare_anchors if bare),
        active=tuple(each for part in parts for each in part.active),
        losses=tuple(parts[0].losses),
        labels=frozenset(label for part in parts for label in part.labels),
        undefined_labels=tuple(label for part in parts for label in part.undefined_labels),
        examples=tuple(code for code in codes if code.language == "json" != code.info.lower()),
        diagrams=tuple(code for code in codes if code.language == "mermaid"),
        keywords=sum(each in CORE_KEYWORDS for section in sections for each in section.literals.split("\n")),
        title=written.get("title") or next((part.title for part in parts if part.level == 1), ""),
        declared_source=written.get("source", ""),
        translated_from=str(meta.get(TRANSLATED_FROM) or ""),
        record=record,
        machine=meta.get(MACHINE_TRANSLATED) is True or bool(record and record.machine),
        in_progress=re.sub("[- ]", "_", written.get("sync_status", "").lower()) == "in_progress",
        exempt=meta.get("translate") is False,
        generated=meta.get("generated") is True or bool(_GENERATED.match(body[:400])),
        fault=fault,
    )
    return outline, parts


def _section(part: Part) -> Section:
    total, blocks = 0, {}
    for block in part.prose:
        words = [] if block.startswith(INCLUDES) else block.split()
        count, letters = len(words), "".join(words)
        data = letters.encode()
        if not letters.isascii() and _UNSPACED.search(letters):
            # Such a character takes three bytes, and two of them make about a word.
            count += (len(data) - len(letters)) // 4
        total += count
        if count:
            blocks[zlib.crc32(data)] = count
    return Section(
        # Translations' records keep this hash, so it must stay the same from release to release.
        hash=digest(part.text)[:12],
        level=part.level,
        shape=str(Shape.of(part)),
        explicit_anchor=part.explicit_anchor,
        title=part.title,
        line=part.line,
        anchor=part.anchor,
        words=total,
        blocks=blocks,
        links=part.links,
        admonitions=part.admonitions,
        nested_items=part.nested_items,
        code_languages=[code.language for code in part.codes],
        literals="\n".join(sorted(section_literals(part))),
    )


def read_outlines(pages: Sequence[tuple[bytes, Path]]) -> list[Outline]:
    """The outline of each page, given as its bytes and its path, in the same order."""
    if len(pages) <= _FEW_PAGES:
        return [read_outline(*page) for page in pages]

    def read_packed(start: int) -> tuple[int, bytes, list[bytes]]:
        read = [_outline_and_parts(*page) for page in pages[start : start + _PAGES_IN_A_JOB]]
        packed = [msgspec.msgpack.encode(parts) if parts else b"" for _, parts in read]
        return start, msgspec.msgpack.encode([outline for outline, _ in read]), packed

    jobs = [partial(read_packed, start) for start in range(0, len(pages), _PAGES_IN_A_JOB)]
    read = {}
    _packed_parts.clear()
    for start, outlines, packed in run_jobs(jobs):
        read[start] = msgspec.msgpack.decode(outlines, type=list[Outline])
        keys = ((data, path.suffix) for data, path in pages[start : start + _PAGES_IN_A_JOB])
        _packed_parts.update(zip(keys, packed, strict=True))
    return [outline for start in sorted(read) for outline in read[start]]


@dataclass(eq=False)
class Page:
    """Pages are compared by identity: a tree has one for each file."""

    language: Language
    name: str
    """Its path without the docs' folder and the language, composed (NFC) and with forward slashes."""
    path: Path
    data: bytes
    digest: str
    outline: Outline
    record: Record | None = None
    """None also where the record came along with a copy from another language."""
    source: str | None = None
    """The name of the base page that it translates; its own for a base page; None for an orphan."""
    address: str = ""
    """Its place on the site under its language. A translation has its source's. Empty for the home page."""
    template_syntax: re.Pattern[str] | None = None
    """What the site's plugins would run, if anything."""

    @cached_property
    def template_tags(self) -> list[Active]:
        text = self.data.decode(errors="replace") if self.template_syntax else ""
        return list(active_in_template(text, self.template_syntax))

    @property
    def active(self) -> list[Active]:
        """All its active content."""
        return [*self.outline.active, *self.template_tags]

    @property
    def title(self) -> str:
        return self.outline.title

    @property
    def machine(self) -> bool:
        return self.outline.machine

    @property
    def readable(self) -> bool:
        return bool(self.outline.sections)

    @property
    def fault(self) -> Finding | None:
        """Why the page, or its translation record, cannot be read."""
        return self.outline.fault and replace(self.outline.fault, path=self.path)

    @cached_property
    def parts(self) -> list[Part]:
        """The sections in full. This parses the page again, so it is for the rare case."""
        # The parser is slow to import, and most commands find all they need in the cached outline.

        return read_parts(self.data, self.path)

    @cached_property
    def lines(self) -> list[str]:
        return [line.decode(errors="replace") for line in self.data.splitlines()] or [""]

    def with_data(self, data: bytes) -> "Page":
        """The page as it would be with other content."""

        outline = read_outline(data, self.path)
        return replace(self, data=data, digest=digest(data), outline=outline, record=outline.record)
