"""The files and folders that the site is made from."""

import os
from pathlib import Path

from specmill.repo.docs_layout import docs_layout
from specmill.repo.mkdocs_yml import MkDocsYml
from specmill.repo.root import Repo
from specmill.repo.settings.tables import SETTINGS_FILE


def site_sources(repo: Repo) -> list[Path]:
    """The settings, the docs, the schemas with their records, and what mkdocs.yml names, even if absent."""
    docs, layout = docs_layout(repo), repo.layout
    paths = [*settings_files(repo.root), docs.directory, *docs.mkdocs.files, *_named_in(docs.mkdocs)]
    paths += [*layout.homes, *layout.refs, layout.records]
    for version in layout.versions:
        if not version.tag:
            paths += filter(
                None, [*version.files.values(), version.folder, version.examples, version.outputs]
            )
    # Where the schemas lie at the root, the rest of the repo is still no part of the site.
    named = set(paths) - {repo.root, *repo.root.parents}
    return sorted(path for path in named if named.isdisjoint(path.parents))


def settings_files(root: Path) -> list[Path]:
    """Those that a repo may have at its root."""
    return [root / name for name in (SETTINGS_FILE, "mkdocs.yml", "mkdocs.yaml")]


def theme_folder(mkdocs: MkDocsYml) -> Path | None:
    """The folder of the repo's own templates and styles, if it has one."""
    theme = mkdocs.settings.get("theme")
    return _path(mkdocs, theme.get("custom_dir")) if isinstance(theme, dict) else None


def _named_in(mkdocs: MkDocsYml) -> list[Path]:
    lists = [mkdocs.settings.get(key) for key in ("hooks", "watch")]
    paths = [_path(mkdocs, name) for names in lists if isinstance(names, list) for name in names]
    return list(filter(None, [theme_folder(mkdocs), *paths]))


def _path(mkdocs: MkDocsYml, name: object) -> Path | None:
    return Path(os.path.normpath(mkdocs.path.parent / name)) if name and isinstance(name, str) else None
