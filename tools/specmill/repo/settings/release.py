"""The `[release]` table of specmill.toml."""

from typing import Annotated

from msgspec import Meta

from specmill.repo.settings.tables import Table


class ReleaseSettings(Table, frozen=True):
    tag: Annotated[
        str,
        Meta(
            pattern=r"\{(name|version|date)\}",
            description="The tag of a release. It holds one or more of `{name}` (the version's), `{version}` "
            "(its number) and `{date}`. Where releases are tags, `tags` under `[schema]` counts instead.",
        ),
    ] = "schema-{name}"
    commit_message: Annotated[
        str,
        Meta(pattern=r"\S", description="The message of a release's commit, with the same three fields."),
    ] = "Release schema {version} ({date})"
    records: Annotated[
        str, Meta(description="The folder of `releases.json`, the frozen copies and the lists of changes.")
    ] = "schema/"
    changelog: Annotated[
        str,
        Meta(
            description="A changelog in Markdown. A release turns its Unreleased section into the release's "
            "own, and adds a line for each change."
        ),
    ] = ""
    run: Annotated[
        str,
        Meta(
            description="A command for `sh` that stamps the version into other files. It gets "
            "`SPECMILL_VERSION`, `SPECMILL_NAME` and `SPECMILL_DATE`. Its changes to tracked files are in "
            "the release's commit."
        ),
    ] = ""
