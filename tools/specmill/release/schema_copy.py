"""Replaces strings in a JSON or YAML file, and leaves every other byte as it is.

Puts a release's name in the `$id`s of the draft, and in the references that spell them out.

The copy of the draft that becomes a release's schema, where versions are folders or file names.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from os.path import realpath
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.git import Checkout
from specmill.release.record import NOTES_FILE, list_folder
from specmill.repo.places import CHANGES_FILE
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT
from specmill.repo.sources import GivenFiles
from specmill.repo.version import DATE, Version, parse_version_name, without_v
from specmill.schema.jsonfile import JsonFile
from specmill.schema.load import Normalizer, read_schema
from specmill.schema.model import Schema
from specmill.schema.resolve import Resolver, Source
from specmill.schema.values import Json, Slips, child_pointer

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


def with_strings(file: JsonFile, edits: Mapping[str, str]) -> bytes:
    """The file on disk, with a new string at each pointer of `edits`."""
    data = file.path.read_bytes()
    if not edits:
        return data
    encoding = json.detect_encoding(data)
    text = data.decode(encoding)
    return (_edit_yaml(text, edits) if file.yaml_lines else _edit_json(file, text, edits)).encode(encoding)


def _edit_json(file: JsonFile, text: str, edits: Mapping[str, str]) -> str:
    places = _string_places(file.value, "")

    def replace(token: re.Match[str]) -> str:
        place = next(places)
        return json.dumps(edits[place], ensure_ascii=False) if place and place in edits else token[0]

    return _STRING.sub(replace, text)


def _string_places(value: Json, pointer: str) -> Iterator[str | None]:
    """For each string in the order of the text: its pointer, or None for a key."""
    if isinstance(value, str):
        yield pointer
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _string_places(item, child_pointer(pointer, index))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield None
            yield from _string_places(item, child_pointer(pointer, key))


def _edit_yaml(text: str, edits: Mapping[str, str]) -> str:
    pieces, done = [], 0
    document = yaml.compose(text, yaml.SafeLoader)
    assert document, "it has the strings to edit"
    for pointer, node in _yaml_scalars(document, "", set()):
        if pointer in edits:
            start, end = node.start_mark.index, node.end_mark.index
            written, new = text[start:end], edits[pointer]
            # An address that is escaped or folded cannot be edited in place.
            pieces += [
                text[done:start],
                written.replace(node.value, new) if node.value in written else json.dumps(new),
            ]
            done = end
    return "".join(pieces) + text[done:]


def _yaml_scalars(node: yaml.Node, pointer: str, seen: set[yaml.Node]) -> Iterator[tuple[str, yaml.Node]]:
    """Each value in the order of the text, with its pointer. What an alias repeats comes once."""
    if node in seen:
        return
    seen.add(node)
    if isinstance(node, yaml.ScalarNode):
        yield pointer, node
    elif isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            yield from _yaml_scalars(item, child_pointer(pointer, index), seen)
    else:
        for key, item in node.value:
            yield from _yaml_scalars(item, child_pointer(pointer, key.value), seen)


_AUTHORITY = r"(?:[^/?#]*//[^/?#]*)?+"
_WHOLE_SEGMENT = rf"{_AUTHORITY}(?:[^?#]*[/:])?(VERSION)(?=[/:?#]|\Z)"
_END_OF_NAME = rf"{_AUTHORITY}(?:[^?#]*(?:[-_./:]|\bv))?(VERSION)(?=[/:?#.]|\Z)"
_DOTTED_NUMBER = r"(?<![0-9]\.)[0-9]+(?:\.[0-9]+)+(?:-[a-zA-Z]+(?:\.?[0-9]+)?)?"


def versioned_uri(uri: str, name: str, draft: str = DRAFT, others: Sequence[str] = ()) -> str:
    """The URI with `name` for its version segment, if it has one. `others` are the names of other versions.

    That is the last whole segment that is a version; failing that, one that ends a name: `schema-draft.json`.
    A number such as `v1` may well be something else, so it counts last, and only if it has a dot or is known.
    """
    parsed = parse_version_name(name)
    words = f"(?i:{DRAFT}|{re.escape(draft)})"
    kinds = [f"{words}|{DATE.pattern}"]
    if parsed and not parsed.is_date:
        known = (rf"(?<![0-9]\.){re.escape(without_v(other))}" for other in others)
        kinds = [words, "|".join([_DOTTED_NUMBER, *known])]
    for kind in kinds:
        for spelling in (_WHOLE_SEGMENT, _END_OF_NAME):
            match = re.match(spelling.replace("VERSION", kind), uri)
            if match:
                start, end = match.span(1)
                # In `1.2.0-draft` the number is part of the version.
                start = len(re.sub(r"[0-9]+(?:\.[0-9]+)+-\Z", "", uri[:start])) if kinds[1:] else start
                keeps_spelling = kind != kinds[0] or uri[:start].endswith("v")
                return uri[:start] + (without_v(name) if keeps_spelling else name) + uri[end:]
    return uri


def root_id(file: JsonFile) -> tuple[str, str] | None:
    """The `$id` of a file, and the pointer to it. Draft 4 spells it `id`."""
    members = file.value if isinstance(file.value, dict) else {}
    found = ((members.get(keyword), f"/{keyword}") for keyword in ("$id", "id"))
    return next(((uri, pointer) for uri, pointer in found if isinstance(uri, str)), None)


class Renaming:
    """What the paths and the addresses of a schema become in the version called `name`."""

    def __init__(self, repo: Repo, schema: Schema, name: str) -> None:
        self._layout = repo.layout
        self._schema = schema
        self._name = name
        self._others = [version.name for version in repo.layout.versions if version.is_release]

    def path(self, path: Path) -> Path:
        """A file that versions share stays where it is, and so does each file where releases are tags."""
        if self._layout.releases_are_tags:
            return path
        return self._layout.renamed(path, self._schema.version, self._name)

    def uri(self, uri: str) -> str:
        return versioned_uri(uri, self._name, self._layout.settings.draft, self._others)

    def ids(self) -> dict[str, str]:
        """The new `$id` of each file that is copied, by its old one."""
        found = (root_id(file) for file in self._schema.files if self.path(file.path) != file.path)
        return {uri: self.uri(uri) for uri, _ in filter(None, found)}

    def edited_files(self) -> dict[Path, bytes]:
        """The schema's own files, by their old paths, with the name put in. Every other byte stays."""
        resolver = Resolver(self._schema.version, Slips(tolerated=False))
        Normalizer(resolver).schema()
        return {
            file.path: with_strings(file, dict(self._edits(resolver, root)))
            for file, root in list(resolver.files.items())
            if self.path(file.path) != file.path
        }

    def _edits(self, resolver: Resolver, root: Source) -> Iterator[tuple[str, str]]:
        for source in list(root.resource.document.values()):
            if not isinstance(source.contents, dict):
                continue
            identifier = source.dialect.id_keyword
            for keyword in (identifier, "$ref", "$dynamicRef"):
                old = source.contents.get(keyword)
                if isinstance(old, str):
                    new = (
                        self.uri(old) if keyword == identifier else self._reference(resolver, source, keyword)
                    )
                    if new != old:
                        yield child_pointer(source.place.pointer, keyword), new

    def _reference(self, resolver: Resolver, source: Source, keyword: str) -> str:
        """A reference changes if it names something in the draft by a version."""
        written: str = source.contents[keyword]
        address = written.partition("#")[0]
        target = None
        # A reference that nothing reaches may dangle.
        with suppress(SpecmillError):
            target = resolver.resolve(source, keyword) if address else None
        path = target.place.file.path if target and target.place.file else None
        if not path or self.path(path) == path:
            return written
        new, folder = self.uri(written), self._schema.version.folder
        if self.path(path).name != path.name:
            is_a_path = not urlsplit(address).scheme and address.endswith(path.name)
            return written.replace(path.name, self.path(path).name) if is_a_path else new
        # The files of the folder keep their names, even one such as `draft.json`.
        names = [path.relative_to(folder).as_posix()] if folder and folder in path.parents else []
        kept = next((name for name in (*names, path.name) if address.endswith(name)), "")
        return new if new.partition("#")[0].endswith(kept) else written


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
