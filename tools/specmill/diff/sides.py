"""Opens one side of a diff: a version, a file, or a file as of a git ref."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from specmill.core.checkout import Checkout
from specmill.core.findings import Finding, SpecmillError
from specmill.repo.root import SCHEMA_FILE
from specmill.schema.jsonfile import MAX_BYTES
from specmill.schema.load import load_schema
from specmill.schema.model import Schema


@dataclass(frozen=True)
class Side:
    schema: Schema
    folder: Path
    """The folder of the schema in the working tree."""


def _within(file: Path) -> Path:
    """The folder that the references of a schema may reach."""
    return file.parent.parent if file.parent.parent.name == "schema" else file.parent


def from_path(path: Path) -> Side:
    """The schema in a file, or in a version's folder."""
    file = (path / SCHEMA_FILE if path.is_dir() else path).resolve()
    return Side(load_schema(file, _within(file)), file.parent)


@contextmanager
def from_git(ref: str, name: str, start: Path) -> Iterator[Side]:
    """The schema `name` as of `ref`, with the files beside it. They last as long as the context."""
    checkout = Checkout(start)
    commit = None if ref.startswith("-") else checkout.resolve(f"{ref}^{{commit}}")
    if not commit:
        fix = "Name a branch, a tag or a commit. In a shallow clone, fetch it first."
        raise SpecmillError(Finding("git-ref-unknown", f"Git does not know {ref}.", fix=fix))

    import git

    with git.Repo(checkout.root) as repository, tempfile.TemporaryDirectory() as scratch:
        tree, copy = repository.commit(commit).tree, Path(scratch).resolve() / checkout.root.name
        places = [start / name] if name.startswith(("./", "../")) else [checkout.root / name, start / name]
        places.append(start / "schema" / name)
        files = (Path(os.path.normpath(each)) for place in places for each in (place / SCHEMA_FILE, place))
        file = next((each for each in files if _is_blob(checkout, commit, each)), None)
        if not file:
            fix = (
                f"Give its path from the top of the git repository, such as {ref}:schema/draft/{SCHEMA_FILE}."
            )
            raise SpecmillError(Finding("file-unreadable", f"There is no schema {name} at {ref}.", fix=fix))
        within = max(_within(file), checkout.root).relative_to(checkout.root)
        links = {}
        for blob in (tree / within.as_posix() if within.parts else tree).traverse():
            if isinstance(blob, git.Blob) and ".." not in (path := Path(blob.path)).parts:
                if blob.mode == blob.link_mode:
                    links[copy / path] = os.fsdecode(blob.data_stream.read())
                elif path.suffix.lower() in (".json", file.suffix.lower()):
                    (copy / path).parent.mkdir(parents=True, exist_ok=True)
                    (copy / path).write_bytes(blob.data_stream.read()[: MAX_BYTES + 1])
        # Folders first and links last, so that nothing is written through a link.
        for link in links:
            link.parent.mkdir(parents=True, exist_ok=True)
        for link, target in links.items():
            link.symlink_to(target)
        try:
            schema = load_schema(copy / file.relative_to(checkout.root), copy / within)
        except SpecmillError as error:
            place = error.finding.path
            if place and place.is_relative_to(copy):
                place = Path(f"{ref}:{place.relative_to(copy).as_posix()}")
            raise SpecmillError(replace(error.finding, path=place)) from error
        yield Side(schema, file.parent)


def _is_blob(checkout: Checkout, commit: str, file: Path) -> bool:
    if not file.is_relative_to(checkout.root):
        return False
    return checkout.ask("cat-file", "-t", f"{commit}:{file.relative_to(checkout.root).as_posix()}") == "blob"
