"""Enough of what a section says to see, without parsing its page again, that a translation has kept it.

They are gathered for every page, so a section is read as one text and not block by block.
"""

import re
import zlib

import msgspec

from specmill.docs.facts.blocks import INCLUDES, take_apart
from specmill.docs.facts.scripts import possible_scripts
from specmill.docs.markdown.document import Part

JSON_LANGUAGES = ("json", "jsonc", "json5", "jsonl", "ndjson")
CORE_KEYWORDS = frozenset({"MUST", "MUST NOT", "SHOULD", "SHOULD NOT", "SHALL", "SHALL NOT", "MAY"})
"""The requirement words that are English only: OPTIONAL, for one, is German too."""

_NOT_TEXT = ("```", *INCLUDES)
_PARAGRAPH = re.compile(r"\n(?!#+ |\||:::|///)[^\w\n]*+\w")


class Facts(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What `section_facts` finds."""

    literals: str
    """The section's literals as written, and a checksum of each JSON block: sorted, one to a line."""
    paragraphs: int
    """How many of its paragraphs and list items have words."""
    keywords: int
    """How many of the `CORE_KEYWORDS` it has."""
    ascii_length: int
    other_length: int
    """With `ascii_length`, the characters of its running text."""
    scripts: str
    """Its `possible_scripts`, with spaces between."""


def text_lengths(prose: str) -> tuple[int, int]:
    """How many characters are ASCII, and how many are not."""
    in_ascii = len(prose) if prose.isascii() else len(prose.encode("ascii", "ignore"))
    return in_ascii, len(prose) - in_ascii


def section_facts(part: Part) -> Facts:
    """Those of one section."""
    texts = [text for _, text in part.units if not text.startswith(_NOT_TEXT)]
    prose, literals = take_apart("\n".join(["", *texts]))
    literals += [
        f"{{{zlib.crc32(code.text.encode())}" for code in part.codes if code.language in JSON_LANGUAGES
    ]
    literals += [text for _, text in part.units if text.startswith(INCLUDES)]
    in_ascii, other = text_lengths(prose)
    return Facts(
        "\n".join(sorted(literals)),
        len(_PARAGRAPH.findall(prose)),
        sum(map(CORE_KEYWORDS.__contains__, literals)),
        in_ascii - len(texts),
        other,
        " ".join(sorted(possible_scripts(prose))),
    )
