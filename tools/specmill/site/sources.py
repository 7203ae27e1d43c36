"""What the site is built from: its source files, fingerprints of them, and the repo's origin on the web.

Everything here is quick enough to run before a build imports anything heavy.
"""

import os
import re
from collections.abc import Iterable, Iterator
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

_PUBLIC_REMOTE = re.compile(r"(?:\w+://)?(?:[^@/]+@)?(github\.com|gitlab\.com)[:/]([\w./-]+?)(?:\.git)?/?")
_PLUGIN_SETTINGS_SUFFIXES = (".pages", ".yml")
"""Plugins keep settings in hidden files beside the pages. Other hidden files are mostly an editor's."""


def site_sources(repo: Repo) -> list[Path]:
    """Lists the settings, the docs, the schemas and their records, and what mkdocs.yml names.

    A path need not exist, and none lies within another.
    """
    docs, layout = docs_layout(repo), repo.layout
    paths = [
        *settings_files(repo.root),
        docs.directory,
        *docs.mkdocs.files,
        *docs.mkdocs.named_paths,
        *layout.homes,
        *layout.refs,
        layout.records,
    ]
    for version in layout.versions:
        if not version.tag:
            paths += filter(
                None, [*version.files.values(), version.folder, version.examples, version.outputs]
            )
            # An example's folder counts too, since a new example may appear beside it.
            paths += (path for example in version.mapped_examples for path in (example, example.parent))
    # Even if the schemas lie at the root, the rest of the repo is no part of the site.
    sources = set(paths) - {repo.root, *repo.root.parents}
    return sorted(path for path in sources if sources.isdisjoint(path.parents))


def settings_files(root: Path) -> list[Path]:
    """Lists the settings files that a repo may have at its root."""
    return [root / name for name in (SETTINGS_FILE, "mkdocs.yml", "mkdocs.yaml")]


def ignored_theme_files(repo: Repo, theme: Path | None) -> frozenset[Path]:
    """Returns the files that git ignores in a `custom_dir`, which may lie outside the protocol's root."""
    checkout = repo.checkout
    if not (theme and checkout and theme.is_relative_to(checkout.root)):
        return frozenset()
    if theme.is_relative_to(repo.root):
        return frozenset(repo.files.walk(theme, [repo.root]).ignored)
    return checkout.ignored(filter(Path.is_file, theme.rglob("*")))


def setup_digest(repo: Repo, site_url: str) -> str:
    """Fingerprints what every page depends on: the code, the settings and the repo's theme overrides."""
    mkdocs = read_mkdocs_yml(repo.root)
    theme = mkdocs.theme_folder
    theme_files = _files_below(theme, with_hidden=True) if theme else ()
    parts = (
        repo.root,
        signature(repo.root / SETTINGS_FILE),
        mkdocs.settings,
        site_url,
        [(path, signature(path)) for path in theme_files],
        sorted(ignored_theme_files(repo, theme)),
    )
    return digest(code_digest(), ascii(parts))


def sources_digest(repo: Repo, sources: Iterable[Path]) -> str:
    """Fingerprints the versions, the content of the sources, and which of their files git ignores."""
    parts: list[object] = [
        [(version.name, version.files, version.source.commit) for version in repo.layout.versions],
        tags_digest(repo),
    ]
    # The folder of frozen copies is hidden, so a walk of the sources would miss it.
    for source in (*sources, repo.layout.records / FROZEN_FOLDER):
        listing = repo.files.walk(source, [repo.root, source])
        parts += [
            signature(source),
            listing.ignored,
            listing.findings,
            {name: signature(path) for name, path in listing.files.items()},
        ]
    return digest(ascii(parts))


def tags_digest(repo: Repo) -> str:
    """Fingerprints git's tags if releases are named by date, since only a tagged one shows its number."""
    is_dated = any(not version.number for version in repo.layout.releases)
    return digest(repo.checkout.run("for-each-ref", "refs/tags")) if is_dated and repo.checkout else ""


def stat_digest(paths: Iterable[Path]) -> str:
    """Returns a digest that changes whenever a file at or below one of the paths is saved."""
    files = [file for path in paths for file in (_files_below(path) if path.is_dir() else [str(path)])]
    return digest(ascii([(file, stat_signature(file)) for file in files]))


def _files_below(folder: str | Path, with_hidden: bool = False) -> Iterator[str]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        is_hidden = entry.name.startswith(".") and not entry.name.endswith(_PLUGIN_SETTINGS_SUFFIXES)
        if entry.name in (*TOOL_FOLDERS, ".git") or (is_hidden and not with_hidden):
            continue
        is_folder = entry.is_dir(follow_symlinks=False)
        yield from _files_below(entry.path, with_hidden) if is_folder else [entry.path]


@dataclass(frozen=True)
class Origin:
    """Where the repo's files can be viewed and edited on GitHub or GitLab.

    The methods take a path from the protocol's root, and return an empty text if the repo has no `url`.
    """

    history: str = ""
    """Changes whenever the commits do. The state of an unmarked translation depends on them."""
    url: str = ""
    branch: str = "main"
    folder: str = ""
    """The protocol's root within the checkout, with a closing slash."""
    submodules: tuple[tuple[str, "Origin"], ...] = ()
    """The folder, with a closing slash, and the origin of each submodule that holds docs."""

    @property
    def links(self) -> object:
        """Everything that the URLs are made from, for use in a cache key."""
        return self.view_url(""), self.submodules

    def view_url(self, path: str) -> str:
        return self._url("blob", path)

    def markdown_url(self, path: str) -> str:
        """Returns the URL that shows a page's Markdown, and not the rendered page."""
        url = self.view_url(path)
        return url and f"{url}?plain=1"

    def edit_url(self, path: str) -> str:
        return self._url("edit", path)

    def create_url(self, path: str) -> str:
        return self._url("new", path)

    def _url(self, action: str, path: str) -> str:
        for folder, submodule in self.submodules:
            if path.startswith(folder):
                return submodule._url(action, path.removeprefix(folder))
        is_gitlab = "gitlab" in urlsplit(self.url).netloc
        query = ""
        if action == "new":
            path, _, name = path.rpartition("/")
            query = f"?{'file_name' if is_gitlab else 'filename'}={quote(name)}"
        start = self.url.rstrip("/") + ("/-" if is_gitlab else "")
        return self.url and f"{start}/{action}/{quote(f'{self.branch}/{self.folder}{path}')}{query}"


def read_origin(repo: Repo) -> Origin:
    """Asks git for the repo's origin. That is empty outside git, and before the first commit."""
    checkout = repo.checkout
    head = checkout and checkout.resolve("HEAD")
    if not (checkout and head):
        return Origin()
    folder = as_text(checkout.name(repo.root.resolve()))
    docs = docs_layout(repo).directory
    submodules = tuple(
        (f"{as_text(relative_name(path, repo.root))}/", _remote_origin(Checkout(path)))
        for path in checkout.submodules
        if (path.is_relative_to(docs) or docs.is_relative_to(path)) and is_top(path)
    )
    return replace(
        _remote_origin(checkout),
        history=f"{head} {checkout.is_shallow}",
        folder="" if folder == "." else f"{folder}/",
        submodules=submodules,
    )


def _remote_origin(checkout: Checkout) -> Origin:
    remote = _PUBLIC_REMOTE.fullmatch(as_text(checkout.origin_url))
    url = f"https://{remote[1]}/{remote[2]}" if remote else ""
    return Origin(url=url, branch=as_text(checkout.default_branch))
