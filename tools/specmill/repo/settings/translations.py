"""The `[translations]` table of `specmill.toml`."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from specmill.repo.settings.tables import Table, read_table

State = Literal["missing", "current", "outdated", "unverified", "orphan"]
Failure = Literal["missing", "outdated", "unverified", "orphan"]


class TranslationSettings(Table, frozen=True):
    base: Annotated[
        str | None, Meta(description="The language that the others are translated from. English by default.")
    ] = None
    untranslated: Annotated[
        tuple[str, ...],
        Meta(
            description="Pages that stay in the base language: folders or globs under its folder, "
            "such as `develop/reference/`."
        ),
    ] = ()
    preparing: Annotated[
        tuple[str, ...],
        Meta(
            description="Languages that no gate counts yet: they are reported, and fail neither "
            "`specmill check` nor a release."
        ),
    ] = ()
    fail_on: Annotated[
        tuple[Failure, ...],
        Meta(description="States that fail `specmill check`: missing, outdated, unverified, orphan."),
    ] = ()
    release_requires: Annotated[
        tuple[Literal["current", "no-errors", "reviewed"], ...],
        Meta(
            description="What a release demands of every translation of the draft specification: "
            "any of `current`, `no-errors` and `reviewed` (current, and no longer a machine's)."
        ),
    ] = ()
    release_omits: Annotated[
        tuple[str, ...],
        Meta(
            description="Languages whose draft specification a release does not copy, such as one that is a "
            "git submodule. `specmill translations new` makes their copy afterwards."
        ),
    ] = ()


def translation_settings(root: Path) -> TranslationSettings:
    return read_table(root, "translations", TranslationSettings)
