"""The anchors that headings get, on the site and in every check."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

_NOT_WORD = re.compile(r"[^\w\- ]")
_NUMBERED = re.compile(r"(.*)_([0-9]{1,9})")


def slugify(text: str, separator: str = "-") -> str:
    """GitHub's rule: lower case, punctuation dropped, the letters and marks of every script kept."""
    words = " ".join(unicodedata.normalize("NFC", text).lower().split())
    kept = _NOT_WORD.sub(lambda match: match[0] if unicodedata.category(match[0])[0] == "M" else "", words)
    return kept.strip().replace(" ", separator)


def unique_slugs(titles: Iterable[str], taken: Iterable[str]) -> Iterator[str]:
    """A slug for each title. Repeats are numbered as Python-Markdown numbers them."""
    used = set(taken)
    latest: dict[str, str] = {}
    for title in titles:
        plain = slugify(title)
        slug = latest.get(plain, plain)
        while not slug or slug in used:
            numbered = _NUMBERED.fullmatch(slug)
            slug = f"{numbered[1]}_{int(numbered[2]) + 1}" if numbered else f"{slug}_1"
        used.add(slug)
        latest[plain] = slug
        yield slug


def other_spellings(slug: str) -> set[str]:
    """What the same heading's anchor is in stock MkDocs, and on GitHub."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", slug))
    stock = re.sub("-+", "-", unaccented if unaccented.isascii() else slug)
    return {stock, re.sub("_(?=[0-9]+$)", "-", slug)} - {slug}
