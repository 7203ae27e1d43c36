"""Enough of what a section says to see, without parsing its page again, that a translation has kept it."""

import msgspec

JSON_LANGUAGES = ("json", "jsonc", "json5", "jsonl", "ndjson")
CORE_KEYWORDS = frozenset({"MUST", "MUST NOT", "SHOULD", "SHOULD NOT", "SHALL", "SHALL NOT", "MAY"})
"""The requirement words that are English only: OPTIONAL, for one, is German too."""

# The scripts that `scripts.script_of` tells apart.
LATIN, ENGLISH = "LATIN", "ENGLISH"
JAPANESE, KOREAN = "JAPANESE", "HANGUL"
HAN, CHINESE, SIMPLIFIED, TRADITIONAL = "CJK", "CHINESE", "SIMPLIFIED", "TRADITIONAL"
"""`HAN` is text that Japanese could have too; `CHINESE` could be either kind of Chinese."""


class Facts(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What `gathering.section_facts` finds."""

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
