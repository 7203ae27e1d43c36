"""Chooses what `diff` compares: the two versions when it is not told, and the schemas in a folder."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout
from specmill.core.words import counted
from specmill.diff.report import UNREAD
from specmill.repo.loose import LooseFolder
from specmill.repo.places import RECORD_FILE
from specmill.repo.root import Repo
from specmill.repo.settings.schema import DRAFT
from specmill.repo.version import Version
from specmill.repo.version_names import without_v
from specmill.schema.load import read_schema
from specmill.schema.model import Schema
from specmill.schema.recognise import could_be_schema, schema_in
from specmill.schema.strays import stray_schemas

_MOST_NAMES = 10


def newest(repo: Repo) -> Version:
    """The draft, or where there is none the newest version."""
    return next(reversed(repo.layout.versions), None) or repo.layout.require(DRAFT)


def baseline(repo: Repo) -> Version | None:
    """What `newest` is compared with: the release that a draft follows, or else the version before it."""
    layout = repo.layout
    layout.require_history()
    return (layout.draft and latest_on_branch(repo)) or next(reversed(layout.versions[:-1]), None)


def latest_on_branch(repo: Repo) -> Version | None:
    """The highest release, apart from those of a line of work that this branch has left.

    A branch need not hold a release to follow it: many projects tag a release branch that they never merge.
    """
    layout, checkout = repo.layout, repo.checkout
    if not (layout.releases_are_tags and layout.latest and checkout and checkout.resolve("HEAD")):
        return layout.latest
    default = (f"refs/{place}/{checkout.default_branch}" for place in ("heads", "remotes/origin"))
    missed = checkout.run("rev-list", "--first-parent", "--topo-order", "--ignore-missing", *default, "^HEAD")
    fork = missed and checkout.resolve(f"{missed.split()[-1]}^")
    later = checkout.run("tag", "--no-column", "--contains", fork).split("\n") if fork else []
    # Under any other name, the branch that passes for the default one may be the only one that was cloned.
    knows_main = checkout.default_branch in ("main", "master")
    held = [] if knows_main else checkout.merged_tags()
    own = next((each for each in reversed(layout.releases) if each.tag in held), None)
    for release in reversed(layout.releases):
        is_later = release.tag in later or (own and _starts_another_line(checkout, release, own))
        # A tag on the merge of this branch into another has nothing that this branch lacks.
        lacking = ("rev-list", "--no-merges", "--max-count=1", release.source.commit, "^HEAD")
        if not (is_later and checkout.run(*lacking)):
            return release
    return layout.latest


def _starts_another_line(checkout: Checkout, release: Version, held: Version) -> bool:
    """Whether a release is more than a patch of one that this branch holds, and shares no later commit."""
    if without_v(release.name).split(".")[:2] == without_v(held.name).split(".")[:2]:
        return False
    shared = checkout.ask("merge-base", "HEAD", release.source.commit)
    return bool(shared and not checkout.run("rev-list", "--max-count=1", shared, f"^{held.source.commit}"))


def refuse_unseen_versions(repo: Repo) -> None:
    """Raises if the repo seems to have a version that the settings do not find. A gate must not pass then."""
    sign = next(_unseen_versions(repo), None)
    if sign:
        message = f"There is no earlier version to compare with, yet the repo has {sign}."
        fix = "Describe the versions under [schema] in specmill.toml; `specmill init` works that out."
        raise SpecmillError(Finding("version-unseen", message, fix=fix))


def _unseen_versions(repo: Repo) -> Iterator[str]:
    layout = repo.layout
    yield from (f"{repo.relative(path)}, which git ignores" for path in layout.ignored_by_git())
    yield from map(repo.relative, stray_schemas(layout))
    if layout.draft and (layout.records / RECORD_FILE).exists():
        yield repo.relative(layout.records / RECORD_FILE)
    if layout.releases_are_tags and repo.checkout:
        for tag in repo.checkout.run("tag", "--list", "*[0-9]*").split():
            if layout.draft_at(tag):
                yield f"the tag {tag}"


def folder_of(version: Version) -> Path:
    """The folder from which a report names the version's files."""
    first_file = next(iter(version.files.values()))
    return version.folder if isinstance(version, LooseFolder) and version.folder else first_file.parent


def read_sides(old: Version, new: Version) -> tuple[Schema, Schema]:
    """Reads both. A folder stands for each file in it that is a schema on either side."""
    if not (isinstance(old, LooseFolder) or isinstance(new, LooseFolder)):
        is_loose = new.is_draft and not new.outputs
        return read_schema(old, tolerate_slips=True), read_schema(following(old, new) if is_loose else new)
    for name, _ in sorted(_submodules(old) ^ _submodules(new)):
        message = f"{name} is a submodule, whose files cannot be read from a commit, and they may differ."
        fix = "Compare two checkouts on disk, or run the diff in the submodule."
        raise SpecmillError(Finding("file-unreadable", message, fix=fix))
    keys = {*_schema_keys(old, new), *_schema_keys(new, old)}
    old, new = _only(old, keys), _only(new, keys)
    if isinstance(new, LooseFolder):
        new = following(old, new)
    before = read_schema(old, tolerate_slips=True)
    # One old slip somewhere in a folder must not keep all its other schemas from being compared.
    return before, read_schema(new, inherited=before.slips if isinstance(new, LooseFolder) else ())


def following(old: Version, new: Version) -> Version:
    """NEW with the type names of OLD. Otherwise a second `item.json` would take its name from the first."""
    if len(old.files) == len(new.files) == 1:
        old = replace(old, files=dict(zip(new.files, old.files.values(), strict=True)))
    return replace(new, earlier=lambda _: (*old.earlier(old), old))


def _submodules(side: Version) -> set[tuple[str, str]]:
    """Each one in a committed folder, by its name there and its commit."""
    folder, source = folder_of(side), side.source
    paths = source.paths_below(folder) if isinstance(side, LooseFolder) else ()
    return {
        (path.relative_to(folder).as_posix(), commit)
        for path in paths
        if (commit := source.submodule_commit(path))
    }


def _schema_keys(side: Version, other: Version) -> Iterator[str]:
    if not isinstance(side, LooseFolder):
        yield from side.files
        return
    for key, path in side.files.items():
        is_example = "examples" in PurePosixPath(key).parts[:-1]
        # What a version has and does not count among its schemas, the folder does not count either.
        is_left_out = not isinstance(other, LooseFolder) and other.source.is_file(_twin(other, key))
        if not (is_example or is_left_out) and could_be_schema(side.source, path):
            yield key


def _only(side: Version, keys: set[str]) -> Version:
    files = {key: path for key, path in side.files.items() if key in keys}
    if not files:
        message, fix = "No file in this folder looks like a JSON Schema.", "Name the schema's file."
        raise SpecmillError(Finding("file-unreadable", message, side.source.shown(folder_of(side)), fix=fix))
    return replace(side, files=files)


def _twin(version: Version, key: str) -> Path:
    """Where the version has, or would have, the file that a folder has under `key`."""
    return version.files.get(key) or (version.folder or folder_of(version)) / key


def unread_warnings(old: Version, new: Version, schemas: tuple[Schema, Schema]) -> Iterator[Finding]:
    """Names the files of a folder that differ and were not compared, in case one is a schema after all."""
    read = [{schema.version.source.real(file.path) for file in schema.files} for schema in schemas]
    unread = {
        key: None
        for side, paths in zip((old, new), read, strict=True)
        for key, path in side.files.items()
        if side.source.real(path) not in paths
        and _text(old, key) != _text(new, key)
        and not (side.examples in path.parents and schema_in(side.source, path) is None)
    }
    if unread:
        names = ", ".join(list(unread)[:_MOST_NAMES]) + ", …" * (len(unread) > _MOST_NAMES)
        message = (
            f"Not taken for a schema, and so not compared: {counted(len(unread), 'changed file')} ({names})."
        )
        yield Finding(UNREAD, message, fix="To compare such a file, name it by itself.", level="warning")


def _text(version: Version, key: str) -> list[bytes]:
    return (version.source.read(_twin(version, key)) or b"").splitlines()
