"""The frozen form of a schema's files, and where a file differs from it."""

from collections.abc import Iterator
from pathlib import Path

from specmill.release.stored.copies import new_copies
from specmill.release.stored.record import ReleaseEntry
from specmill.repo.frozen import checksum, compact_json
from specmill.repo.root import Repo
from specmill.schema import pointers
from specmill.schema.jsonfile import JsonFile
from specmill.schema.model import Schema
from specmill.schema.values import Json, brief


def freeze_schema(repo: Repo, entry: ReleaseEntry, schema: Schema) -> tuple[ReleaseEntry, dict[Path, bytes]]:
    """The entry with the checksums of the schema's files as they are now, and the copies to write."""
    files = (file for file in schema.files if not _is_borrowed(repo, schema, file))
    contents = {file.path: compact_json(file.value) for file in files}
    checksums = {path: checksum(content) for path, content in contents.items()}
    return entry.with_checksums(repo, checksums), new_copies(repo, contents.values(), "json")


def _is_borrowed(repo: Repo, schema: Schema, file: JsonFile) -> bool:
    """A tag may read another project's schema from the working tree, which must stay free to change."""
    is_vendored = any(map(file.path.is_relative_to, repo.layout.refs))
    return repo.layout.releases_are_tags and is_vendored and file.path not in schema.version.files.values()


def differences(old: Json, new: Json, pointer: str) -> Iterator[tuple[str, str]]:
    """Each place where two values are not written alike, and what happened there."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            place = pointers.child(pointer, key)
            if key not in new:
                yield place, f"removed {brief(old[key])}"
            elif key not in old:
                yield place, f"added {brief(new[key])}"
            else:
                yield from differences(old[key], new[key], place)
        if [key for key in old if key in new] != [key for key in new if key in old]:
            yield pointer, "the keys are in another order"
    elif isinstance(old, list) and isinstance(new, list):
        yield from _item_differences(old, new, pointer)
    elif repr(old) != repr(new):
        yield pointer, replacement(old, new)


def _item_differences(old: list[Json], new: list[Json], pointer: str) -> Iterator[tuple[str, str]]:
    if len(old) != len(new):
        before, after = set(map(repr, old)), set(map(repr, new))
        found = [(pointer, f"removed {brief(item)}") for item in old if repr(item) not in after]
        found += [(pointer, f"added {brief(item)}") for item in new if repr(item) not in before]
        yield from found or [(pointer, f"had {len(old)} items, now {len(new)}")]
        return
    for index, (was, now) in enumerate(zip(old, new, strict=True)):
        yield from differences(was, now, pointers.child(pointer, index))


def replacement(old: Json, new: Json) -> str:
    """What a value was and what it is, each cut short."""
    if isinstance(old, str) and isinstance(new, str):
        # In a long description, start shortly before the first changed character.
        alike = next((at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), None)
        start = (min(len(old), len(new)) if alike is None else alike) - 20
        if start > 0:
            old, new = f"…{old[start:]}", f"…{new[start:]}"
    return f"was {brief(old, 80)}, now {brief(new, 80)}"
