"""The few facts of a section that its outline keeps, and the names of scripts."""

import msgspec

JSON_LANGUAGES = ("json", "jsonc", "json5", "jsonl", "ndjson")
CORE_KEYWORDS = frozenset({"MUST", "MUST NOT", "SHOULD", "SHOULD NOT", "SHALL", "SHALL NOT", "MAY"})
"""The requirement words that are English only: OPTIONAL, for one, is German too."""

# The scripts that `scripts.script_of` tells apart.
LATIN, ENGLISH, JAPANESE = "LATIN", "ENGLISH", "JAPANESE"
HAN, CHINESE, SIMPLIFIED, TRADITIONAL = "CJK", "CHINESE", "SIMPLIFIED", "TRADITIONAL"
"""`HAN` is text that Japanese could have too; `CHINESE` could be either kind of Chinese."""


class Facts(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What `blocks.section_facts` finds."""

    literals: str
    """The section's literals as written, and a checksum of each JSON block: sorted, one to a line."""
    paragraphs: int
    """How many of its paragraphs and list items have words."""
    keywords: int
    """How many of the `CORE_KEYWORDS` it has."""
