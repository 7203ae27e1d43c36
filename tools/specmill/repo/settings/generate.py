"""The `[generate]` settings."""

from collections.abc import Collection, Iterable
from typing import Annotated, Literal

from msgspec import Meta

from specmill.repo.outputs import OUTPUT_FILES
from specmill.repo.settings.schema import SCHEMA_FILE
from specmill.repo.settings.tables import Table

LATEST = "latest"
_COPYABLE = (SCHEMA_FILE, *OUTPUT_FILES.values())


class Copy(Table, frozen=True):
    version: Annotated[str, Meta(description="A version's name, or `latest` for the newest release.")]
    to: Annotated[str, Meta(description="The folder that receives the files, relative to the repo.")]
    files: Annotated[
        tuple[str, ...], Meta(description=f"The files to place there, of `{'`, `'.join(_COPYABLE)}`.")
    ] = (SCHEMA_FILE, OUTPUT_FILES["python"])

    def __post_init__(self) -> None:
        _require_known(self.files, _COPYABLE)


class PythonSettings(Table, frozen=True):
    names: Annotated[
        Literal["schema", "snake"],
        Meta(description="How attributes are spelled: as the schema's keys (`isError`), or as `is_error`."),
    ] = "schema"


class TypeScriptSettings(Table, frozen=True):
    extra_keys: Annotated[
        bool,
        Meta(description="Give every open object an index signature, so that undeclared keys compile."),
    ] = False


class GenerateSettings(Table, frozen=True):
    outputs: Annotated[
        tuple[str, ...], Meta(description="The outputs to write. The site serves the same ones.")
    ] = tuple(OUTPUT_FILES)
    to: Annotated[
        str | None,
        Meta(
            description="The folder of a version's outputs. By default its own folder, or else "
            "`generated/{version}`."
        ),
    ] = None
    copies: Annotated[
        tuple[Copy, ...],
        Meta(description="More places for a version's files, such as an SDK's package."),
    ] = ()
    python: Annotated[PythonSettings, Meta(description="For `models.py`.")] = PythonSettings()
    typescript: Annotated[TypeScriptSettings, Meta(description="For `schema.ts`.")] = TypeScriptSettings()

    def __post_init__(self) -> None:
        _require_known(self.outputs, OUTPUT_FILES)

    @property
    def output_files(self) -> list[str]:
        """The names of the files that each version gets."""
        return [file for target, file in OUTPUT_FILES.items() if target in self.outputs]


def _require_known(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f'"{name}" is not one of {", ".join(known)}')
