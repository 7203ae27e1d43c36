"""Checks that released schemas are as they were released."""

import json
from collections.abc import Iterator
from itertools import islice

from specmill.core.findings import Finding, SpecmillError
from specmill.release.stored.copies import checksum, frozen_copy, frozen_files
from specmill.release.stored.record import Entry, read_record, record_path
from specmill.repo.root import Repo
from specmill.schema import pointers
from specmill.schema.jsonfile import read_json
from specmill.schema.values import Json, brief

_MOST_DIFFERENCES = 20


def check_frozen(repo: Repo) -> Iterator[Finding]:
    try:
        entries = read_record(repo)
    except SpecmillError as error:
        yield error.finding
        return
    for entry in entries:
        for name, released in frozen_files(entry).items():
            if finding := _check_file(repo, entry, name, released):
                yield finding
    recorded = {entry.date for entry in entries}
    for date in repo.dated_versions():
        if date in recorded:
            continue
        fix = "Run `specmill init` to record it now; the next release records it too."
        if recorded and date < max(recorded):
            fix = "It is older than the last release, so it can get no number. Rename or remove the folder."
        message = f"{date} is not frozen, because {repo.relative(record_path(repo))} does not list it."
        yield Finding("version-not-frozen", message, repo.schema_file(date), fix=fix, level="warning")


def _check_file(repo: Repo, entry: Entry, name: str, released: str) -> Finding | None:
    path = repo.schema_dir / name
    release = f"{entry.version} ({entry.date})"
    errata = f'`specmill errata {entry.date} --reason "..."`'
    if not path.is_file():
        message = f"This file was released in {release}, and is gone."
        fix = f"Restore it with git. A release is never withdrawn; to correct one, use {errata}."
        return Finding("frozen-missing", message, path, fix=fix)
    instead = "edit the draft" if name.startswith(f"{entry.date}/") else "give the draft its own copy to edit"
    fix = f"Restore it with git and {instead}. To keep this as a correction, run {errata}."
    message = f"This file was released in {release}, and has changed."
    try:
        file = read_json(path)
    except SpecmillError as error:
        return Finding(
            "frozen-changed", f"{message} {error.finding.message}", path, error.finding.line, fix=fix
        )
    if checksum(file) == released:
        return None
    if (copy := frozen_copy(repo, released)) is None:
        message += " Its copy in schema/.frozen/ is gone, so the difference cannot be shown."
        return Finding("frozen-changed", message, path, fix=fix)
    found = list(islice(_differences(json.loads(copy), file.value, ""), _MOST_DIFFERENCES + 1))
    lines = [f"  {pointer or 'the root'}: {text}" for pointer, text in found]
    if len(lines) > _MOST_DIFFERENCES:
        lines[-1] = "  and more"
    return Finding("frozen-changed", "\n".join([message, *lines]), path, file.line(found[0][0]), fix=fix)


def _differences(old: Json, new: Json, pointer: str) -> Iterator[tuple[str, str]]:
    """Each place where two values are not written alike, and what happened there."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            place = pointers.child(pointer, key)
            if key not in new:
                yield place, f"removed {brief(old[key])}"
            elif key not in old:
                yield place, f"added {brief(new[key])}"
            else:
                yield from _differences(old[key], new[key], place)
        if [key for key in old if key in new] != [key for key in new if key in old]:
            yield pointer, "the keys are in another order"
    elif isinstance(old, list) and isinstance(new, list):
        yield from _item_differences(old, new, pointer)
    elif repr(old) != repr(new):
        yield pointer, _replacement(old, new)


def _item_differences(old: list[Json], new: list[Json], pointer: str) -> Iterator[tuple[str, str]]:
    if len(old) != len(new):
        before, after = set(map(repr, old)), set(map(repr, new))
        found = [(pointer, f"removed {brief(item)}") for item in old if repr(item) not in after]
        found += [(pointer, f"added {brief(item)}") for item in new if repr(item) not in before]
        yield from found or [(pointer, f"had {len(old)} items, now {len(new)}")]
        return
    for index, (was, now) in enumerate(zip(old, new, strict=True)):
        yield from _differences(was, now, pointers.child(pointer, index))


def _replacement(old: Json, new: Json) -> str:
    if isinstance(old, str) and isinstance(new, str):
        # In a long description, start shortly before the first changed character.
        alike = next((at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), None)
        if (start := (min(len(old), len(new)) if alike is None else alike) - 20) > 0:
            old, new = f"…{old[start:]}", f"…{new[start:]}"
    return f"was {brief(old, 80)}, now {brief(new, 80)}"
