"""The `[release]` table of specmill.toml."""

from typing import Annotated

from msgspec import Meta

from specmill.repo.settings.tables import Table


class ReleaseSettings(Table, frozen=True):
    tag: Annotated[
        str,
        Meta(
            pattern=r"\{date\}",
            description="The name of a release's tag. It must hold `{date}`, and may hold `{version}`.",
        ),
    ] = "schema-{date}"
    commit_message: Annotated[
        str,
        Meta(
            pattern=r"\S",
            description="The message of a release's commit. It may hold `{date}` and `{version}`.",
        ),
    ] = "Release schema {version} ({date})"
    records: Annotated[
        str, Meta(description="The folder of `releases.json`, the frozen copies and the lists of changes.")
    ] = "schema/"


def filled(template: str, date: str, version: str) -> str:
    return template.replace("{date}", date).replace("{version}", version)
