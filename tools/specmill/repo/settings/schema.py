"""The `[schema]` table and the `[[examples]]` entries of `specmill.toml`."""

from typing import Annotated

from msgspec import Meta

from specmill.repo.settings.tables import Table

DRAFT = "draft"
SCHEMA_FILE = "schema.json"


class SchemaSettings(Table, frozen=True):
    files: Annotated[
        str | tuple[str, ...],
        Meta(
            description="The files of a version: a pattern or a list of them, with `*`, `**` and "
            "`{version}`. Without `{version}` the working tree is the draft, and releases are tags."
        ),
    ] = f"schema/{{version}}/{SCHEMA_FILE}"
    draft: Annotated[str, Meta(pattern=r"^[^/]+$", description="The `{version}` that is the draft.")] = DRAFT
    tags: Annotated[
        str,
        Meta(
            pattern=r"\{version\}",
            description="Where `files` has no `{version}`: the git tags that are releases.",
        ),
    ] = "v{version}"
    refs: Annotated[
        tuple[str, ...],
        Meta(description="More folders or files where a `$ref` may be found, by its path or by its `$id`."),
    ] = ()
    ignore: Annotated[
        tuple[str, ...], Meta(description="Patterns of files, folders or tags that are no version's schema.")
    ] = ()
    examples: Annotated[
        str | None,
        Meta(
            description="The folder of a version's examples, which may hold `{version}`. By default "
            "`examples/` beside the schema, or `examples/{version}/` where versions share a folder."
        ),
    ] = None


class ExampleSettings(Table, frozen=True):
    """One `[[examples]]`."""

    files: Annotated[
        str,
        Meta(
            min_length=1,
            description="A pattern of JSON or YAML files, with `*`, `**` and `{version}`. Without "
            "`{version}` they are the draft's, or else the newest version's. Of several entries that match "
            "a file, the last one wins.",
        ),
    ]
    type: Annotated[
        str | None,
        Meta(
            description="Their type. By default the root that a file's `$schema` names, or else any root.",
        ),
    ] = None
    valid: Annotated[bool, Meta(description="Whether the schema must accept them, or reject them.")] = True
