"""Lists the files of the docs, once for all who need them."""

import os
from pathlib import Path

from specmill.repo.docs_layout import DocsLayout, docs_layout
from specmill.repo.files import Listing
from specmill.repo.root import Repo


def published_folders(repo: Repo, layout: DocsLayout | None = None) -> list[Path]:
    """The folders that a symbolic link may lead into: the docs' and the schemas'."""
    schemas = [home for home in repo.layout.homes if home != repo.root]
    if not schemas:
        # The versions lie at the repo's root, where not all is meant for the site.
        schemas = [version.folder for version in repo.layout.versions if version.folder]
    return [(layout or docs_layout(repo)).directory, *schemas]


def list_docs(repo: Repo, layout: DocsLayout) -> Listing:
    """The project's files under the docs' folder, by their name there."""
    theme = layout.mkdocs.theme_folder
    repo.files.require_checked_out([layout.directory, theme] if theme else [layout.directory])
    listing = repo.files.walk(layout.directory, published_folders(repo, layout))
    if theme:
        # The theme's folder may lie among the docs, and its templates are nobody's pages.
        files = listing.files.items()
        listing.files = {
            name: path for name, path in files if path.suffix != ".html" or theme not in path.parents
        }
    return listing


def places_of(layout: DocsLayout, listing: Listing) -> list[str]:
    """The places of the files, and of the folders that are still empty, since a language starts as one."""
    if not layout.directory.is_dir():
        return []
    used = {name.partition("/")[0] for name in listing.files}
    used |= {path.relative_to(layout.directory).parts[0] for path in listing.ignored}
    with os.scandir(layout.directory) as entries:
        folders = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    empty = [layout.folder(name) for name in folders if name not in used]
    return [*(f"{layout.top}/{name}" for name in listing.files), *(f"{place}/" for place in empty)]
