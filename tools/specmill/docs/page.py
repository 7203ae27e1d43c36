"""A `Page` is one Markdown file of one language.

Parsing is slow, so most commands use only the page's `Outline`, a summary that is cached by the page's
content. `Page.sections` parses the page in full, for the few that need its text.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import import_module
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
    Block,
    CodeBlock,
    PageLink,
    Section,
    Shape,
    slugify,
    split_literals,
    squeeze,
)
from specmill.docs.frontmatter import FrontMatter, split_page
from specmill.docs.languages import Language
from specmill.docs.record import (
    KEY,
    MACHINE_TRANSLATED,
    TRANSLATED_FROM,
    Record,
    RecordedSection,
    read_record,
)

_TRANSLATABLE_KEYS = ("title", "description")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_GENERATED = re.compile(
    r"\s*(?:<!--|\{/\*)(?:(?!-->|\*/).)*?(?:@generated|generated\b.*do not edit)", re.I | re.S
)
_PAGES_IN_A_JOB = 40
_FEW_PAGES = 120
"""Below this many pages, forking costs more than it saves."""
_packed_sections: dict[tuple[bytes, str], bytes] = {}
"""The sections of the pages last read in bulk, by content and suffix. Unpacking beats parsing again."""


class SectionOutline(RecordedSection, frozen=True, array_like=True, gc=False):
    """The summary of one `Section` in an `Outline`."""

    line: int
    anchor: str
    words: int
    block_words: dict[int, int]
    """The number of words in each block of text, by the block's checksum."""
    links: list[PageLink]
    admonitions: int
    nested_items: int
    code_languages: list[str]
    literals: str
    """The section's code, numbers and other literals as written, sorted, one to a line."""


class Outline(msgspec.Struct, frozen=True, array_like=True):
    """All that most commands need to know of a page. It depends only on the page's content."""

    sections: tuple[SectionOutline, ...] = ()
    """There are none if the page cannot be read."""
    skeleton: str = ""
    """A hash that is equal for two pages with the same structure in every respect that is checked."""
    anchors: tuple[str, ...] = ()
    """The ids that are written on anything but a heading."""
    bare_anchors: tuple[tuple[str, str], ...] = ()
    """For each heading with an image or icon, its anchor without that, and its real anchor."""
    active: tuple[Active, ...] = ()
    """The page's scripts, frames, forms, styles and other active content."""
    losses: tuple[tuple[int, str], ...] = ()
    """The line of each MDX construct that the site cannot show, with a message."""
    labels: frozenset[str] = frozenset()
    undefined_labels: tuple[tuple[int, str], ...] = ()
    examples: tuple[CodeBlock, ...] = ()
    """The JSON blocks whose fence says more than `json`."""
    diagrams: tuple[CodeBlock, ...] = ()
    """The Mermaid blocks."""
    keywords: int = 0
    """The number of English requirement words, such as MUST, in the page."""
    title: str = ""
    declared_source: str = ""
    translated_from: str = ""
    record: Record | None = None
    machine: bool = False
    in_progress: bool = False
    exempt: bool = False
    generated: bool = False
    fault: Finding | None = None
    """Why the page or its record cannot be read. It has no path, since equal pages share an outline."""

    @property
    def links(self) -> list[PageLink]:
        return [link for section in self.sections for link in section.links]


def read_sections(data: bytes, path: Path) -> list[Section]:
    """Parses a page in full. Raises if the page cannot be read."""
    if packed := _packed_sections.get((data, path.suffix)):
        return msgspec.msgpack.decode(packed, type=list[Section])
    return _parse_page(*split_page(data, path), path)


def _parse_page(meta: FrontMatter, body: str, first_line: int, path: Path) -> list[Section]:
    # The parser is slow to import, and most commands find all they need in cached outlines.
    from specmill.docs.parser import parse

    sections = parse(body, first_line, mdx=path.suffix.lower() == ".mdx")
    # The hashes in translations' records leave out a title such as `1.10`, and must stay the same.
    hashed = (key for key in _TRANSLATABLE_KEYS if key not in meta.lookalikes)
    settings = {key: squeeze(meta[key]) for key in hashed if isinstance(meta.get(key), str)}
    sections[0].blocks[:0] = [Block(1, f"{key}: {value}") for key, value in settings.items()]
    sections[0].prose[:0] = settings.values()
    return sections


def read_outline(data: bytes, path: Path) -> Outline:
    """Outlines a page. If the page cannot be read, the outline has a `fault` and no sections."""
    return _read_page(data, path)[0]


def _read_page(data: bytes, path: Path) -> tuple[Outline, list[Section]]:
    try:
        meta, body, first_line = split_page(data, path)
        sections = _parse_page(meta, body, first_line, path)
    except SpecmillError as error:
        return Outline(fault=replace(error.finding, path=None)), []
    record = fault = None
    try:
        record = read_record(meta[KEY], path) if KEY in meta else None
    except SpecmillError as error:
        fault = replace(error.finding, path=None)
    anchors = tuple(anchor for section in sections for anchor in section.anchors)
    bare_anchors = ((slugify(section.bare_title), section.anchor) for section in sections if section.anchor)
    codes = [code for section in sections for code in section.codes]
    strings = {key: value for key, value in meta.items() if isinstance(value, str)}
    outlines = tuple(map(_section_outline, sections))
    structure = [
        (s.level, s.shape, s.explicit_anchor, s.admonitions, s.nested_items, s.code_languages, len(s.links))
        for s in outlines
    ]
    literals = (literal for section in outlines for literal in section.literals.split("\n"))
    outline = Outline(
        sections=outlines,
        skeleton=digest(msgspec.msgpack.encode((structure, anchors)))[:16],
        anchors=anchors,
        bare_anchors=tuple((bare, anchor) for bare, anchor in bare_anchors if bare),
        active=tuple(active for section in sections for active in section.active),
        losses=tuple(sections[0].losses),
        labels=frozenset(label for section in sections for label in section.labels),
        undefined_labels=tuple(label for section in sections for label in section.undefined_labels),
        examples=tuple(code for code in codes if code.language == "json" != code.info.lower()),
        diagrams=tuple(code for code in codes if code.language == "mermaid"),
        keywords=sum(literal in CORE_KEYWORDS for literal in literals),
        title=strings.get("title") or next((section.title for section in sections if section.level == 1), ""),
        declared_source=strings.get("source", ""),
        translated_from=str(meta.get(TRANSLATED_FROM) or ""),
        record=record,
        machine=meta.get(MACHINE_TRANSLATED) is True or bool(record and record.machine),
        in_progress=re.sub("[- ]", "_", strings.get("sync_status", "").lower()) == "in_progress",
        exempt=meta.get("translate") is False,
        generated=meta.get("generated") is True or bool(_GENERATED.match(body[:400])),
        fault=fault,
    )
    return outline, sections


def _section_outline(section: Section) -> SectionOutline:
    total, block_words = 0, {}
    for block in section.prose:
        words = [] if block.startswith(INCLUDES) else block.split()
        count, letters = len(words), "".join(words)
        data = letters.encode()
        if not letters.isascii() and _UNSPACED.search(letters):
            # Such a character takes three bytes, and two of them make about a word.
            count += (len(data) - len(letters)) // 4
        total += count
        if count:
            block_words[zlib.crc32(data)] = count
    return SectionOutline(
        # Translations' records keep this hash, so it must stay the same from release to release.
        hash=digest(section.text)[:12],
        level=section.level,
        shape=str(Shape.of(section)),
        explicit_anchor=section.explicit_anchor,
        title=section.title,
        line=section.line,
        anchor=section.anchor,
        words=total,
        block_words=block_words,
        links=section.links,
        admonitions=section.admonitions,
        nested_items=section.nested_items,
        code_languages=[code.language for code in section.codes],
        literals="\n".join(sorted(_literals(section))),
    )


def _literals(section: Section) -> list[str]:
    """Finds a section's literals in one pass, and not block by block, since every outline needs them."""
    texts = [block.text for block in section.blocks]
    _, literals = split_literals("\n".join(text for text in texts if not text.startswith(("```", *INCLUDES))))
    return literals + [text for text in texts if text.startswith(INCLUDES)]


def read_outlines(pages: Sequence[tuple[bytes, Path]]) -> list[Outline]:
    """Outlines each page, given as its bytes and its path. Many pages are spread over all cores."""
    if len(pages) <= _FEW_PAGES:
        return [read_outline(*page) for page in pages]

    def read_batch(start: int) -> tuple[int, bytes, list[bytes]]:
        batch = [_read_page(*page) for page in pages[start : start + _PAGES_IN_A_JOB]]
        packed = [msgspec.msgpack.encode(sections) if sections else b"" for _, sections in batch]
        return start, msgspec.msgpack.encode([outline for outline, _ in batch]), packed

    import_module("specmill.docs.parser")  # Otherwise each worker would import it again.
    jobs = [partial(read_batch, start) for start in range(0, len(pages), _PAGES_IN_A_JOB)]
    batches = {}
    _packed_sections.clear()
    for start, outlines, packed in run_jobs(jobs):
        batches[start] = msgspec.msgpack.decode(outlines, type=list[Outline])
        keys = ((data, path.suffix) for data, path in pages[start : start + _PAGES_IN_A_JOB])
        _packed_sections.update(zip(keys, packed, strict=True))
    return [outline for start in sorted(batches) for outline in batches[start]]


@dataclass(eq=False)
class Page:
    """One Markdown file. Pages are compared by identity, since a tree has one for each file."""

    language: Language
    name: str
    """The path without the docs' folder and the language, composed (NFC) and with forward slashes."""
    path: Path
    data: bytes
    digest: str
    outline: Outline
    record: Record | None = None
    """The translation record. One that came along in a copy from another language does not count."""
    source: str | None = None
    """The name of the page that this one translates. A source has its own name here, and an orphan None."""
    address: str = ""
    """The page's URL path within its language, empty for the home page. A translation has its source's."""
    template_syntax: re.Pattern[str] | None = None
    """Finds the template tags that the site's plugins would run, if they run any."""

    @cached_property
    def template_tags(self) -> list[Active]:
        text = self.data.decode(errors="replace") if self.template_syntax else ""
        return list(active_in_template(text, self.template_syntax))

    @property
    def active(self) -> list[Active]:
        """All active content of the page, template tags included."""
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
    def sections(self) -> list[Section]:
        """The sections in full. This parses the page again, so prefer `outline.sections`."""
        return read_sections(self.data, self.path)

    @cached_property
    def lines(self) -> list[str]:
        return [line.decode(errors="replace") for line in self.data.splitlines()] or [""]

    def with_data(self, data: bytes) -> "Page":
        """Returns the page as it would be with other content."""
        outline = read_outline(data, self.path)
        return replace(self, data=data, digest=digest(data), outline=outline, record=outline.record)
