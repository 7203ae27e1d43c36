"""The `[generate]` settings."""

from typing import Annotated, Literal

from msgspec import Meta

from specmill.repo.settings.tables import Table

FileName = Literal["schema.json", "schema.ts", "schema.mdx", "models.py"]


class Copy(Table, frozen=True):
    version: Annotated[str, Meta(description="A folder of `schema/`, or `latest` for the newest dated one.")]
    to: Annotated[str, Meta(description="The folder that receives the files, relative to the repo.")]
    files: Annotated[tuple[FileName, ...], Meta(description="The files to place there.")] = (
        "schema.json",
        "models.py",
    )


class GenerateSettings(Table, frozen=True):
    copies: Annotated[
        tuple[Copy, ...],
        Meta(description="Places for a version's files outside `schema/`, such as an SDK's package."),
    ] = ()
    to: Annotated[
        str | None,
        Meta(
            description="The folder of a version's outputs. By default its own folder, or else "
            "`generated/{version}`."
        ),
    ] = None
