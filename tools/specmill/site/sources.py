"""The files and folders that the site is made from."""

from pathlib import Path

from specmill.core.files import digest
from specmill.repo.docs_layout import docs_layout
from specmill.repo.root import Repo
from specmill.repo.settings.tables import SETTINGS_FILE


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
