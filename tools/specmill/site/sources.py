"""The files and folders that the site is made from.

Fingerprints of what a build reads, quick enough to take before anything heavy is imported.

What git knows that the site shows: the commit, and where the repo is on the web.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote, urlsplit

from specmill.core.cache import code_digest
from specmill.core.files import as_text, digest, relative_name
from specmill.core.git import Checkout, is_top
from specmill.repo.docs_layout import docs_layout
from specmill.repo.files import TOOL_FOLDERS
from specmill.repo.frozen import FROZEN_FOLDER
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import Repo
from specmill.repo.settings import SETTINGS_FILE
from specmill.site.output import signature, stat_signature


def site_sources(repo: Repo) -> list[Path]:
    """The settings, the docs, the schemas with their records, and what mkdocs.yml names, even if absent."""
    docs, layout = docs_layout(repo), repo.layout
    paths = [*settings_files(repo.root), docs.directory, *docs.mkdocs.files, *docs.mkdocs.named_paths]
    paths += [*layout.homes, *layout.refs, layout.records]
    for version in layout.versions:
        if not version.tag:
            paths += filter(
                None, [*version.files.values(), version.folder, version.examples, version.outputs]
            )
            # A new example may appear beside the present ones.
            paths += (place for path in version.mapped_examples for place in (path, path.parent))
    # Where the schemas lie at the root, the rest of the repo is still no part of the site.
    named = set(paths) - {repo.root, *repo.root.parents}
    return sorted(path for path in named if named.isdisjoint(path.parents))


def tags_digest(repo: Repo) -> str:
    """Covers git's tags where releases are dated, since a tag says that its release's number is shown."""
    is_dated = any(not version.number for version in repo.layout.releases)
    return digest(repo.checkout.run("for-each-ref", "refs/tags")) if is_dated and repo.checkout else ""


def settings_files(root: Path) -> list[Path]:
    """Those that a repo may have at its root."""
    return [root / name for name in (SETTINGS_FILE, "mkdocs.yml", "mkdocs.yaml")]


def ignored_theme_files(repo: Repo, theme: Path | None) -> frozenset[Path]:
    """Those in the repo's own theme folder that git ignores. It may lie outside the protocol's root."""
    checkout = repo.checkout
    if not (theme and checkout and theme.is_relative_to(checkout.root)):
        return frozenset()
    if theme.is_relative_to(repo.root):
        return frozenset(repo.files.walk(theme, [repo.root]).ignored)
    return checkout.ignored(filter(Path.is_file, theme.rglob("*")))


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


_PUBLIC_REMOTE = re.compile(r"(?:\w+://)?(?:[^@/]+@)?(github\.com|gitlab\.com)[:/]([\w./-]+?)(?:\.git)?/?")


@dataclass(frozen=True)
class Origin:
    history: str = ""
    """Changes whenever the commits do, on which the state of an unmarked translation rests."""
    url: str = ""
    branch: str = "main"
    folder: str = ""
    """The repo's place in the checkout, with a closing slash."""
    submodules: tuple[tuple[str, "Origin"], ...] = ()
    """Those that hold docs, each by its folder with a closing slash. Their files are edited there."""

    @property
    def links(self) -> object:
        """All that the addresses are made from, for a cache's key."""
        return self.view_url(""), self.submodules

    def view_url(self, path: str) -> str:
        origin, path = self._holder(path)
        return origin._url("blob", path)

    def markdown_url(self, path: str) -> str:
        """Where a page is shown as it is written, and not rendered."""
        url = self.view_url(path)
        return url and f"{url}?plain=1"

    def edit_url(self, path: str) -> str:
        origin, path = self._holder(path)
        return origin._url("edit", path)

    def create_url(self, path: str) -> str:
        origin, path = self._holder(path)
        folder, _, name = path.rpartition("/")
        action = "file_name" if origin._is_gitlab else "filename"
        return origin.url and f"{origin._url('new', folder)}?{action}={quote(name)}"

    def _holder(self, path: str) -> tuple["Origin", str]:
        """The repository that holds a file, and the file's path in it."""
        for folder, origin in self.submodules:
            if path.startswith(folder):
                return origin, path.removeprefix(folder)
        return self, path

    @property
    def _is_gitlab(self) -> bool:
        return "gitlab" in urlsplit(self.url).netloc

    def _url(self, action: str, path: str) -> str:
        start = self.url.rstrip("/") + ("/-" if self._is_gitlab else "")
        return self.url and f"{start}/{action}/{quote(f'{self.branch}/{self.folder}{path}')}"


def read_origin(repo: Repo) -> Origin:
    """Empty outside git, and before the first commit."""
    checkout = repo.checkout
    head = checkout and checkout.resolve("HEAD")
    if not (checkout and head):
        return Origin()
    folder = as_text(checkout.name(repo.root.resolve()))
    docs = docs_layout(repo).directory
    submodules = tuple(
        (f"{as_text(relative_name(each, repo.root))}/", _on_the_web(Checkout(each)))
        for each in checkout.submodules
        if (each.is_relative_to(docs) or docs.is_relative_to(each)) and is_top(each)
    )
    return replace(
        _on_the_web(checkout),
        history=f"{head} {checkout.is_shallow}",
        folder="" if folder == "." else f"{folder}/",
        submodules=submodules,
    )


def _on_the_web(checkout: Checkout) -> Origin:
    remote = _PUBLIC_REMOTE.fullmatch(as_text(checkout.origin_url))
    url = f"https://{remote[1]}/{remote[2]}" if remote else ""
    return Origin(url=url, branch=as_text(checkout.default_branch))
