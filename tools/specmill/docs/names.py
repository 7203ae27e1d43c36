"""Reads what a file's name says: whether it is a page, its address on the site, and its version.

A version of the specification is a folder or a page in `specification/`, and goes with one schema.
"""

import posixpath
from collections.abc import Container, Iterable

from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT
from specmill.repo.version import DATE, Version, parse_version_name

PAGE_SUFFIXES = (".md", ".mdx")
INDEX_STEMS = ("index", "readme")


def is_page(name: str) -> bool:
    return name.lower().endswith(PAGE_SUFFIXES)


def stem(name: str) -> str:
    """Removes a page's extension. Any other name stays as it is."""
    return posixpath.splitext(name)[0] if is_page(name) else name


def address_of(name: str, sources: Container[str] = ()) -> str:
    """Returns a page's URL path within its language: `guide/start`, or `guide` for `guide/index.md`.

    A README is its folder's page too, unless `sources` has an index beside it.
    """
    folder, file = posixpath.split(stem(name))
    if file.lower() not in INDEX_STEMS:
        return stem(name)
    has_index = any(posixpath.join(folder, f"index{suffix}") in sources for suffix in PAGE_SUFFIXES)
    return stem(name) if has_index and file != "index" else folder


def version_of(name: str) -> str | None:
    """Returns the name of the folder in `specification/` that holds a page, if any."""
    steps = name.split("/")
    return steps[1] if len(steps) > 2 and steps[0] == SPECIFICATION else None


def is_draft(repo: Repo, folder: str | None) -> bool:
    """Tells whether a folder of `specification/` is named `draft`, or like the schema's draft."""
    return folder in (DRAFT, repo.layout.settings.draft)


def specification_versions(repo: Repo, names: Iterable[str]) -> list[str]:
    """Lists the versions that these pages belong to, oldest first and the draft last."""
    folders = set(filter(None, (specification_version(repo, name) for name in names)))
    numbered = [(parsed, folder) for folder in folders if (parsed := parse_version_name(folder))]
    drafts = [folder for folder in folders if is_draft(repo, folder) and not parse_version_name(folder)]
    return [*(folder for _, folder in sorted(numbered)), *sorted(drafts)]


def specification_version(repo: Repo, name: str) -> str | None:
    """Returns a file's version, from its folder or from a name like `specification/2025-01-10.md`."""
    version = version_of(f"{stem(name)}/") if name.count("/") == 1 and is_page(name) else None
    if not version:
        return version_of(name)
    # A bare number, as in `2.1.md`, may number a chapter, so it counts only if a schema has that name.
    is_spelled_out = DATE.fullmatch(version) or version.startswith("v") or is_draft(repo, version)
    return version if is_spelled_out or repo.layout.find(version) else None


def latest_of(versions: list[str]) -> str:
    """Picks the newest release from sorted versions. Failing that it picks the last one, or an empty name."""
    releases = [name for name in versions if (parsed := parse_version_name(name)) and parsed.is_final]
    return next(reversed(releases or versions), "")


def schema_for(repo: Repo, folder: str | None) -> Version | None:
    """Finds the schema that goes with a version of the specification.

    That is the schema of the same name, or else the newest release before it. Pages outside the specification
    go with the draft.
    """
    layout = repo.layout
    if folder and (same := layout.find(folder)):
        return same
    releases = [version for version in layout.versions if version.is_release]
    if wanted := parse_version_name(folder or ""):
        parsed = [(parse_version_name(version.name), version) for version in releases]
        comparable = [(name, version) for name, version in parsed if name and name.is_date == wanted.is_date]
        if comparable or wanted.is_date:
            return next((version for name, version in reversed(comparable) if name <= wanted), None)
    return layout.draft or next(reversed(releases or layout.versions), None)
