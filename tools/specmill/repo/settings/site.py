"""The `[site]` table of `specmill.toml`."""

from typing import Annotated

from msgspec import Meta

from specmill.repo.settings.tables import Table


class SiteSettings(Table, frozen=True):
    enabled: Annotated[
        bool,
        Meta(description="Whether specmill builds the site. Turn it off where the repo has one of its own."),
    ] = True
    include_ignored: Annotated[
        tuple[str, ...],
        Meta(
            description="Files that git ignores and that belong to the project all the same, such as "
            "generated pages. Patterns are written as in `.gitignore`."
        ),
    ] = ()
