"""The `[diff]` table of specmill.toml."""

from typing import Annotated

from msgspec import Meta

from specmill.repo.settings.tables import Table


class CompatibilitySettings(Table, frozen=True):
    """Each list holds type names, in which `*` stands for any text. A mode passes to what a type contains."""

    forward: Annotated[
        tuple[str, ...],
        Meta(description="Types whose old readers must accept new documents. A widening is major."),
    ] = ()
    full: Annotated[
        tuple[str, ...], Meta(description="Types for which both a narrowing and a widening are major.")
    ] = ()
    backward: Annotated[
        tuple[str, ...],
        Meta(
            description="Types whose old documents must stay valid. A narrowing is major. This is the "
            "default, so list only a type that lies within a `forward` or `full` one."
        ),
    ] = ()


class Waiver(Table, frozen=True):
    """One `[[diff.accept]]`: a breaking finding that counts as minor until the next release, or for good."""

    rule: Annotated[str, Meta(description="The rule of the finding.")]
    type: Annotated[str, Meta(description="The type that it was made in. `*` stands for any text.")]
    reason: Annotated[str, Meta(pattern=r"\S", description="Why the break is acceptable. Reports show it.")]
    property: Annotated[
        str | None,
        Meta(description="The property, or a path such as `provider.url`, if several findings match."),
    ] = None
    pointer: Annotated[
        str | None, Meta(description="The finding's `pointer`, if several match even then.")
    ] = None
    keep: Annotated[
        bool, Meta(description="Whether it outlasts a release, covers every match, and may match nothing.")
    ] = False


class DiffSettings(Table, frozen=True):
    """What the schema promises, and which breaks are accepted."""

    version_fields: Annotated[
        tuple[str, ...],
        Meta(description="Properties whose constant names the version, so that a new value is no change."),
    ] = ()
    keywords: Annotated[
        tuple[str, ...],
        Meta(description="Keywords of the project's own whose change is major. `*` is any text."),
    ] = ()
    unstable: Annotated[
        tuple[str, ...],
        Meta(
            description="Types, or properties as `Type.property`, that promise nothing yet: their breaks "
            "count as minor. `*` is any text."
        ),
    ] = ()
    compatibility: CompatibilitySettings = CompatibilitySettings()
    accept: tuple[Waiver, ...] = ()
