"""Turns the bytes of pages into their outlines, on every core where there are many."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from specmill.core.files import digest
from specmill.core.findings import SpecmillError
from specmill.core.workers import run_jobs
from specmill.docs import record as records
from specmill.docs.facts.blocks import CORE_KEYWORDS, INCLUDES, section_literals
from specmill.docs.markdown.document import UNSPACED, Part, Shape, Unit, squeeze
from specmill.docs.markdown.frontmatter import FrontMatter, split_page
from specmill.docs.markdown.parse import parse
from specmill.docs.markdown.slugs import slugify
from specmill.docs.outline import Outline, Section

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
        record = records.read_record(meta[records.KEY], path) if records.KEY in meta else None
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
        translated_from=str(meta.get(records.TRANSLATED_FROM) or ""),
        record=record,
        machine=meta.get(records.MACHINE_TRANSLATED) is True or bool(record and record.machine),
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
