"""The `msgctxt` of an exported entry: where its text belongs, and what the entry held when it was exported.

It is the one place in an entry that every tool keeps, and it reads `guide/start.md#1 | de fuzzy 5e0a91c3`.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from specmill.core.files import digest
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan
from specmill.translations.exchange.plan.pieces import Segment
from specmill.translations.exchange.text.blocks import WrittenBlock
from specmill.translations.exchange.text.running_text import text_key, unwrapped

_CONTEXT = re.compile(r"((?:[^|]+#[0-9]{1,9} \| )+)([\w-]+) (fuzzy )?([0-9a-f]{8})")


@dataclass(frozen=True)
class EntryContext:
    """What one `msgctxt` says. `str` writes it."""

    places: tuple[tuple[str, int], ...]
    """The name of each source, and which of its texts with these words is meant, counting from 1."""
    language: str
    fuzzy: bool
    exported: str
    """The `wording_hash` of the translation that the entry was given."""

    def __str__(self) -> str:
        places = [f"{name.replace('%', '%25').replace('|', '%7C')}#{number}" for name, number in self.places]
        return " | ".join([*places, f"{self.language} {'fuzzy ' * self.fuzzy}{self.exported}"])

    @classmethod
    def read(cls, text: str | None) -> "EntryContext | None":
        """None for the context of an entry that `export` did not write."""
        found = _CONTEXT.fullmatch(text or "")
        if not found:
            return None
        places = (place.rpartition("#") for place in found[1].split(" | ")[:-1])
        return cls(
            tuple((unquote(name), int(number)) for name, _, number in places),
            found[2],
            bool(found[3]),
            found[4],
        )


def wording_hash(translation: str) -> str:
    """A short hash that trimming and wrapping do not change. A no-break space is no wrapping."""
    return digest(b" ".join(unwrapped(translation).encode().split()))[:8]


def numbered_texts(plan: PagePlan) -> Iterator[tuple[tuple[str, int], SectionPlan, WrittenBlock, Segment]]:
    """Each text of a page, after what finds it again: its key, and its number among those with that key."""
    seen: Counter[str] = Counter()
    for section, block, text in plan.texts:
        if text.source.strip():
            key = text_key(text.source)
            seen[key] += 1
            yield (key, seen[key]), section, block, text
