"""The `[docs]` table of `specmill.toml`."""

from typing import Annotated, Literal

from msgspec import Meta

from specmill.repo.settings.tables import Table


class DocsSettings(Table, frozen=True):
    folder: Annotated[
        str | None,
        Meta(
            description="Where the pages lie. With `{lang}`, as in `docs/{lang}/docs`, each language has a "
            "folder. Without it there is one language, or a suffix names it, as in `index.fr.md`. "
            "By default, what `mkdocs.yml` says, or else `docs/{lang}`."
        ),
    ] = None
    markdown: Annotated[
        Literal["github", "mkdocs"] | None,
        Meta(
            description="What the pages are written for. With `mkdocs`, the site is built as `mkdocs build` "
            "builds it. That is the default where there is a `mkdocs.yml`, unless it lists the `specmill` "
            "plugin or the languages are folders that it does not declare."
        ),
    ] = None
