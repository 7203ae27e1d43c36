"""The copy of the draft that becomes a release's schema, where versions are folders or file names."""

from collections.abc import Iterator
from contextlib import suppress
from os.path import realpath
from pathlib import Path

from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.git import Checkout
from specmill.release.making.identifiers import Renaming
from specmill.release.stored.change_lists import NOTES_FILE, list_folder
from specmill.repo.places import CHANGES_FILE
from specmill.repo.root import Repo
from specmill.repo.sources import GivenFiles
from specmill.repo.version import Version
from specmill.schema.load import read_schema
from specmill.schema.model import Schema


def copy_draft(repo: Repo, checkout: Checkout, draft: Schema, name: str) -> tuple[Schema, dict[Path, bytes]]:
    """The schema of the new version, and its files."""
    renaming = Renaming(repo, draft, name)
    sources = _tracked_files(repo, checkout, draft.version) | renaming.edited_files()
    sources |= _mapped_examples(checkout, draft.version, renaming)
    _require_free_names(repo, draft.version, sources)
    files = {renaming.path(path): content for path, content in sources.items()}
    shared = {file.path: file.text.encode() for file in draft.files if file.path not in sources}
    # The new version's outputs must show the examples that lie in its places already.
    waiting = repo.layout.planned(name, draft.version, draft.version.source).example_files()
    shared |= {path: path.read_bytes() for path in waiting if path.resolve().is_relative_to(repo.root)}
    # The copy is read where there is no draft, so that it cannot depend on one.
    with suppress(SpecmillError):
        schema = read_schema(repo.layout.planned(name, draft.version, GivenFiles(shared | files)))
        if len(schema.slips) == len(draft.slips) and schema.plain() == draft.plain():
            return schema, files
    message = f"In a copy of the draft as {name}, some reference would no longer lead to the same schema."
    fix = "Refer to the draft's own files by relative paths, and from the draft only."
    raise Refusal(Finding("draft-not-movable", message, draft.path, fix=fix))


def _tracked_files(repo: Repo, checkout: Checkout, draft: Version) -> dict[Path, bytes]:
    """What git tracks in the draft's own folders, so no editor's litter. A link gives its target."""
    layout = repo.layout
    folders = [
        each for each in (draft.folder, draft.examples) if each and layout.renamed(each, draft, "0") != each
    ]
    tracked = []
    for folder in folders:
        real = folder.resolve()
        is_linked = real != folder and not any(other in folder.parents for other in folders)
        listed = checkout.paths("ls-files", "-z", "--", checkout.pathspec(real if is_linked else folder))
        tracked += [folder / path.relative_to(real) for path in listed] if is_linked else listed
    return {path: path.read_bytes() for each in tracked for path in _behind_links(repo, draft, each, ())}


def _mapped_examples(checkout: Checkout, draft: Version, renaming: Renaming) -> dict[Path, bytes]:
    """Those whose path names the draft. The others stay where they are, and stay the draft's."""
    moved = [path for path in draft.mapped_examples if renaming.path(path) != path]
    ignored = checkout.ignored(moved)
    files = {path: path.read_bytes() for path in moved if path not in ignored}
    for path, content in files.items():
        copy = renaming.path(path)
        if copy.is_file() and copy.read_bytes() != content:
            message = "The release would replace this file with the draft's example of that name."
            raise Refusal(Finding("name-taken", message, copy, fix="Rename or remove it."))
    return files


def _behind_links(repo: Repo, draft: Version, path: Path, entered: tuple[Path, ...]) -> Iterator[Path]:
    target = Path(realpath(path))
    if not draft.may_read(path) or not target.exists() or target in entered:
        message = f"This is a link that leads out of {draft.reach[0].name}/, nowhere, or in a circle."
        raise Refusal(Finding("ref-outside", message, path, fix="Replace the link with the file."))
    if path.is_dir():
        for child in sorted(path.glob("[!.]*")):
            yield from _behind_links(repo, draft, child, (*entered, target))
    elif repo.files.belongs(path):
        yield path
    elif not entered:
        message = "This is a link to a file that git ignores, so a release could not hold it."
        raise Refusal(
            Finding("uncommitted-changes", message, path, fix="Commit that file, or remove the link.")
        )


def _require_free_names(repo: Repo, draft: Version, files: dict[Path, bytes]) -> None:
    reserved = {CHANGES_FILE.lower(), NOTES_FILE.lower()}
    for path in files:
        if path.name.lower() in reserved and path.parent == list_folder(repo, draft.name, draft.folder):
            message = "A release writes its change list under this name, so it cannot hold this file."
            raise Refusal(Finding("name-taken", message, path, fix="Rename or remove it."))
