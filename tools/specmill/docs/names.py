"""What a file's name says: whether it is a page, its address on the site, and its specification's version."""

import posixpath
from collections.abc import Container

from specmill.repo.docs_layout import SPECIFICATION

PAGE_SUFFIXES = (".md", ".mdx")
INDEX_STEMS = ("index", "readme")


def is_page(name: str) -> bool:
    return name.lower().endswith(PAGE_SUFFIXES)


def stem(name: str) -> str:
    """A page's name without its extension. Any other name stays as it is."""
    return posixpath.splitext(name)[0] if is_page(name) else name


def address_of(name: str, sources: Container[str] = ()) -> str:
    """A page's place on the site, under its language: `guide/start`, or `guide` for `guide/index.md`.

    A README is its folder's page too, unless `sources` has an index beside it.
    """
    folder, file = posixpath.split(stem(name))
    if file.lower() not in INDEX_STEMS:
        return stem(name)
    has_index = any(posixpath.join(folder, f"index{suffix}") in sources for suffix in PAGE_SUFFIXES)
    return stem(name) if has_index and file != "index" else folder


def version_of(name: str) -> str | None:
    """The version of the specification that a page belongs to, as its folder spells it."""
    steps = name.split("/")
    return steps[1] if len(steps) > 2 and steps[0] == SPECIFICATION else None
