"""Makes a `Version` of a schema that the user names by its path, on disk or in git, without any settings."""

import os
import unicodedata
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.git import Checkout
from specmill.repo.layout import Layout
from specmill.repo.places import CHANGES_FILE, RECORD_FILE
from specmill.repo.root import Repo
from specmill.repo.settings import SCHEMA_FILE
from specmill.repo.sources import DATA_SUFFIXES, CommittedFiles, FileSource, WorkingFiles
from specmill.repo.version import Version


class LooseFolder(Version):
    """A folder that the user named. Its `files` are all JSON and YAML files below it, schemas or not."""


def version_at_path(path: Path, reach: Sequence[Path] = ()) -> Version:
    """Opens the schema in a file or a folder. A `$ref` may lead into its own folder, and into `reach`."""
    path = path.resolve()
    # A file that git ignores is read only if it is named, or referred to.
    belongs = Repo(path).files.belongs if path.is_dir() else Path.exists
    version = _loose_version(WorkingFiles(), path, reach, belongs)
    if not version:
        raise SpecmillError(Finding(RuleName.FILE_UNREADABLE, "There is no schema here.", path))
    return version


def version_at_ref(ref: str, name: str, start: Path) -> Version:
    """Opens the schema in the file or folder `name` as of a git ref. `start` is where the command runs."""
    checkout = Checkout(start)
    commit = checkout.require_commit(ref)
    source = CommittedFiles(checkout, commit, ref)
    bases = [start] if name.startswith(("./", "../")) else [checkout.root, start]
    for base in (*bases, start / "schema"):
        version = _loose_version(source, Path(os.path.normpath(base / name)), [checkout.root], source.is_file)
        if version:
            return version
    fix = f"Give its path from the top of the git repository, such as {ref}:schema/draft/{SCHEMA_FILE}."
    raise SpecmillError(Finding(RuleName.FILE_UNREADABLE, f"There is no schema {name} at {ref}.", fix=fix))


def with_examples_of(layout: Layout, loose: Version) -> Version:
    """Gives a schema that was named by its path the examples that its repo's settings assign to it."""
    commit, paths = loose.source.commit, set(loose.files.values())
    if not all(path.is_relative_to(layout.root) for path in paths):
        return loose
    versions = layout.versions_at(commit, commit) if commit else layout.versions
    owners = [
        version for version in versions if not version.tag and not paths.isdisjoint(version.files.values())
    ]
    if len(owners) == 1:
        (owner,) = owners
        reach = [*loose.reach, *owner.reach]
        return replace(
            loose, examples=owner.examples, find_examples=lambda _: owner.mapped_examples, reach=reach
        )
    return replace(loose, examples=None) if layout.settings.examples == "" else loose


def _holds_data(source: FileSource, file: Path) -> bool:
    """Tells whether a file is JSON or YAML. A JSON Schema may have any suffix, such as `.jsonschema`."""
    if file.suffix.lower() in DATA_SUFFIXES:
        return source.is_file(file)
    return (source.read(file) or b"").removeprefix(BOM_UTF8).lstrip().startswith(b"{")


def _loose_version(
    source: FileSource, path: Path, reach: Sequence[Path], belongs: Callable[[Path], bool]
) -> Version | None:
    is_file = source.is_file(path)
    below = filter(belongs, source.paths_below(path))
    data_files = [path] if is_file else [file for file in below if _holds_data(source, file)]
    paths = [file for file in data_files if is_file or file.name not in (CHANGES_FILE, RECORD_FILE)]
    if not paths:
        return None
    paths.sort(
        key=lambda file: (
            len(file.parts),
            file.name != SCHEMA_FILE,
            unicodedata.normalize("NFC", file.as_posix()),
        )
    )
    folder = path.parent if is_file else path
    home = folder.parent if folder.parent.name == "schema" else folder

    def neighbours(_: Version) -> Iterator[list[Path]]:
        yield source.data_files(folder)
        around = [file for file in source.data_files(home) if not file.is_relative_to(folder)]
        is_versioned = {
            file: source.is_file(home / file.relative_to(home).parts[0] / paths[0].name) for file in around
        }
        yield [file for file in around if not is_versioned[file]]
        yield [file for file in around if is_versioned[file]]

    files = {unicodedata.normalize("NFC", file.relative_to(folder).as_posix()): file for file in paths}
    name = str(source.shown(path))
    return (Version if is_file else LooseFolder)(
        name, "draft", files, source, [home, *reach], folder, folder / "examples", neighbours=neighbours
    )
