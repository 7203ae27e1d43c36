"""Enough of what a section says to see, without parsing its page again, that a translation has kept it."""

import zlib

import msgspec

from specmill.docs.markdown.document import Part
from specmill.docs.sections.blocks import blocks_of
from specmill.docs.sections.scripts import script_of

JSON_LANGUAGES = ("json", "jsonc", "json5", "jsonl", "ndjson")
CORE_KEYWORDS = frozenset({"MUST", "MUST NOT", "SHOULD", "SHOULD NOT", "SHALL", "SHALL NOT", "MAY"})
"""The requirement words that are English only: OPTIONAL, for one, is German too."""


class Facts(msgspec.Struct, frozen=True, array_like=True, gc=False):
    literals: str
    """The section's literals and a checksum of each JSON block, sorted, a line for each."""
    paragraphs: int
    keywords: int
    """How many of the `CORE_KEYWORDS` it has."""
    ascii_length: int
    other_length: int
    """With `ascii_length`, the characters of its running text."""
    scripts: str
    """The `script_of` each block, without repeats, with spaces between."""


def text_lengths(prose: str) -> tuple[int, int]:
    """How many characters are ASCII, and how many are not."""
    in_ascii = len(prose) if prose.isascii() else len(prose.encode("ascii", "ignore"))
    return in_ascii, len(prose) - in_ascii


def section_facts(part: Part) -> Facts:
    blocks = list(blocks_of(part))
    proses = [block.prose for block in blocks]
    literals = [text for block in blocks for _, text in block.literals]
    literals += [
        f"{{{zlib.crc32(code.text.encode())}" for code in part.codes if code.language in JSON_LANGUAGES
    ]
    return Facts(
        "\n".join(sorted(literals)),
        [block.kind for block in blocks].count("paragraph"),
        sum(map(CORE_KEYWORDS.__contains__, literals)),
        *text_lengths("".join(proses)),
        " ".join(sorted(set(map(script_of, proses)) - {""})),
    )
