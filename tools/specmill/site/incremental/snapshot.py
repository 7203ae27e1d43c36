"""Fingerprints of what a build reads, quick enough to take before anything heavy is imported."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from specmill.core.cache import code_digest
from specmill.core.files import digest
from specmill.repo.files import TOOL_FOLDERS
from specmill.repo.frozen import FROZEN_FOLDER
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import Repo
from specmill.repo.settings.tables import SETTINGS_FILE
from specmill.site.output import signature, stat_signature
from specmill.site.sources import ignored_theme_files, tags_digest


def setup_digest(repo: Repo, site_url: str) -> str:
    """Covers all that every page rests on: the code, the settings and the repo's own theme."""
    mkdocs = read_mkdocs_yml(repo.root)
    theme = mkdocs.theme_folder
    theme_files = [(path, signature(path)) for path in _files_below(theme, hidden=True)] if theme else []
    ignored = sorted(ignored_theme_files(repo, theme))
    settings = (signature(repo.root / SETTINGS_FILE), mkdocs.settings, site_url)
    return digest(code_digest(), ascii((repo.root, settings, theme_files, ignored)))


def sources_digest(repo: Repo, sources: Iterable[Path]) -> str:
    """Covers the versions and each source of the site, and which of them git ignores."""
    parts: list[object] = [(each.name, each.files, each.source.commit) for each in repo.layout.versions]
    parts.append(tags_digest(repo))
    # The frozen copies are hidden, so no walk comes upon them.
    for source in (*sources, repo.layout.records / FROZEN_FOLDER):
        listing = repo.files.walk(source, [repo.root, source])
        parts += [signature(source), listing.ignored, listing.findings]
        for name, path in listing.files.items():
            parts += [name, signature(path)]
    return digest(ascii(parts))


def stat_digest(paths: Iterable[Path], shallow: Iterable[Path] = ()) -> str:
    """Changes when a file at or below `paths` is saved, or a name comes or goes in a `shallow` folder."""
    files = [file for path in paths for file in (_files_below(path) if path.is_dir() else [str(path)])]
    saved = [(file, stat_signature(file)) for file in files]
    names = [sorted(path.name for path in folder.glob("[!.]*")) for folder in shallow]
    return digest(ascii((saved, names)))


def _files_below(folder: str | Path, hidden: bool = False) -> Iterator[str]:
    entries = []
    with suppress(OSError), os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        # Plugins keep settings beside the pages. Other hidden files are mostly an editor's.
        is_passed_over = entry.name.startswith(".") and not (
            hidden or entry.name.endswith((".pages", ".yml"))
        )
        if entry.name in (*TOOL_FOLDERS, ".git") or is_passed_over:
            continue
        yield from _files_below(entry.path, hidden) if entry.is_dir(follow_symlinks=False) else [entry.path]
