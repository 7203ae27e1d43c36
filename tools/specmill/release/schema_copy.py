"""Copies the draft schema under a release's name, where versions are folders or parts of file names.

The name goes into each `$id`, and into the references that spell one out. Every other byte stays as it is.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from os.path import realpath
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from specmill.core.findings import Finding, Refusal, RuleName, SpecmillError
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
from specmill.schema.resolve import RawSchema, Resolver
from specmill.schema.values import Json, Mistakes, as_object, child_pointer

_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')

# The places in a URI where a version may stand. VERSION is replaced by a pattern for the version.
_AUTHORITY = r"(?:[^/?#]*//[^/?#]*)?+"
_WHOLE_SEGMENT = rf"{_AUTHORITY}(?:[^?#]*[/:])?(VERSION)(?=[/:?#]|\Z)"
_END_OF_NAME = rf"{_AUTHORITY}(?:[^?#]*(?:[-_./:]|\bv))?(VERSION)(?=[/:?#.]|\Z)"
_DOTTED_NUMBER = r"(?<![0-9]\.)[0-9]+(?:\.[0-9]+)+(?:-[a-zA-Z]+(?:\.?[0-9]+)?)?"


def copy_draft(repo: Repo, checkout: Checkout, draft: Schema, name: str) -> tuple[Schema, dict[Path, bytes]]:
    """Returns the schema of the new version, and its files. Refuses unless the copy means the same."""
    renaming = Renaming(repo, draft, name)
    originals = _tracked_files(repo, checkout, draft.version) | renaming.edited_files()
    originals |= _mapped_examples(checkout, draft.version, renaming)
    for path in originals:
        is_reserved = path.name.lower() in (CHANGES_FILE.lower(), NOTES_FILE.lower())
        if is_reserved and path.parent == list_folder(repo, draft.version.name, draft.version.folder):
            message = "A release writes its change list under this name, so it cannot hold this file."
            raise Refusal(Finding(RuleName.NAME_TAKEN, message, path, fix="Rename or remove it."))
    files = {renaming.path(path): content for path, content in originals.items()}
    shared = {file.path: file.text.encode() for file in draft.files if file.path not in originals}
    # The new version's outputs must also show the examples that already lie under its name.
    examples = repo.layout.planned(name, draft.version, draft.version.source).example_files()
    shared |= {path: path.read_bytes() for path in examples if path.resolve().is_relative_to(repo.root)}
    # The copy is parsed among files that lack the draft, which proves that it does not depend on it.
    with suppress(SpecmillError):
        schema = read_schema(repo.layout.planned(name, draft.version, GivenFiles(shared | files)))
        if len(schema.warnings) == len(draft.warnings) and schema.plain() == draft.plain():
            return schema, files
    message = f"In a copy of the draft as {name}, some reference would no longer lead to the same schema."
    fix = "Refer to the draft's own files by relative paths, and from the draft only."
    raise Refusal(Finding(RuleName.DRAFT_NOT_MOVABLE, message, draft.path, fix=fix))


def _tracked_files(repo: Repo, checkout: Checkout, draft: Version) -> dict[Path, bytes]:
    """Reads the files in the draft's own folders, through links. Untracked ones are left out."""
    folders = [
        folder
        for folder in (draft.folder, draft.examples)
        if folder and repo.layout.renamed(folder, draft, "0") != folder
    ]
    tracked = []
    for folder in folders:
        is_nested = any(other in folder.parents for other in folders)
        # Git lists the files of a linked folder under its target.
        target = folder if is_nested else folder.resolve()
        listed = checkout.paths("ls-files", "-z", "--", checkout.pathspec(target))
        tracked += listed if target == folder else [folder / path.relative_to(target) for path in listed]
    return {file: file.read_bytes() for path in tracked for file in _files_behind(repo, draft, path, ())}


def _files_behind(repo: Repo, draft: Version, path: Path, entered: tuple[Path, ...]) -> Iterator[Path]:
    """Yields the path or, for a link to a folder, the files below it. `entered` detects a circle of links."""
    target = Path(realpath(path))
    if not draft.may_read(path) or not target.exists() or target in entered:
        message = f"This is a link that leads out of {draft.reach[0].name}/, nowhere, or in a circle."
        raise Refusal(Finding(RuleName.REF_OUTSIDE, message, path, fix="Replace the link with the file."))
    if path.is_dir():
        for child in sorted(path.glob("[!.]*")):
            yield from _files_behind(repo, draft, child, (*entered, target))
    elif repo.files.belongs(path):
        yield path
    elif not entered:
        message = "This is a link to a file that git ignores, so a release could not hold it."
        fix = "Commit that file, or remove the link."
        raise Refusal(Finding(RuleName.UNCOMMITTED_CHANGES, message, path, fix=fix))


def _mapped_examples(checkout: Checkout, draft: Version, renaming: "Renaming") -> dict[Path, bytes]:
    """Reads the mapped examples whose path names the draft. A release gets no copy of the others."""
    versioned = [path for path in draft.mapped_examples if renaming.path(path) != path]
    ignored = checkout.ignored(versioned)
    files = {path: path.read_bytes() for path in versioned if path not in ignored}
    for path, content in files.items():
        copy = renaming.path(path)
        if copy.is_file() and copy.read_bytes() != content:
            message = "The release would replace this file with the draft's example of that name."
            raise Refusal(Finding(RuleName.NAME_TAKEN, message, copy, fix="Rename or remove it."))
    return files


class Renaming:
    """Works out what the paths and the URIs of a schema become in the version called `name`."""

    def __init__(self, repo: Repo, schema: Schema, name: str) -> None:
        self._layout = repo.layout
        self._schema = schema
        self._name = name

    def path(self, path: Path) -> Path:
        """Renames a file. One that versions share stays where it is, as all do where releases are tags."""
        if self._layout.releases_are_tags:
            return path
        return self._layout.renamed(path, self._schema.version, self._name)

    def uri(self, uri: str) -> str:
        """Puts the new name in place of the version in a URI, if it has one."""
        releases = [version.name for version in self._layout.versions if version.is_release]
        return versioned_uri(uri, self._name, self._layout.settings.draft, releases)

    def ids(self) -> dict[str, str]:
        """Maps the old `$id` of each copied file to its new one."""
        old_ids = (root_id(file) for file in self._schema.files if self.path(file.path) != file.path)
        return {uri: self.uri(uri) for uri, pointer in old_ids if pointer}

    def edited_files(self) -> dict[Path, bytes]:
        """Returns the content of each copied file with the new name put in, by its old path."""
        resolver = Resolver(self._schema.version, Mistakes(tolerated=False))
        Normalizer(resolver).schema()
        return {
            file.path: _replace_strings(file, dict(self._edits(resolver, root)))
            for file, root in list(resolver.files.items())
            if self.path(file.path) != file.path
        }

    def _edits(self, resolver: Resolver, root: RawSchema) -> Iterator[tuple[str, str]]:
        """Yields the pointer and the new value of each identifier and reference of a file that changes."""
        for source in list(root.resource.document.values()):
            id_keyword = source.dialect.id_keyword
            for keyword in (id_keyword, "$ref", "$dynamicRef") if isinstance(source.contents, dict) else ():
                old = source.contents.get(keyword)
                if isinstance(old, str):
                    new = (
                        self.uri(old) if keyword == id_keyword else self._reference(resolver, source, keyword)
                    )
                    if new != old:
                        yield child_pointer(source.place.pointer, keyword), new

    def _reference(self, resolver: Resolver, source: RawSchema, keyword: str) -> str:
        """Renames a reference, if it leads to a file of the draft and names a version on the way."""
        old: str = source.contents[keyword]
        address = old.partition("#")[0]
        try:
            target = resolver.resolve(source, keyword) if address else None
        except SpecmillError:
            # A reference that nothing reaches may dangle.
            return old
        file = target.place.file if target else None
        if not file or self.path(file.path) == file.path:
            return old
        path, folder = file.path, self._schema.version.folder
        new = self.uri(old)
        if self.path(path).name != path.name:
            is_a_path = not urlsplit(address).scheme and address.endswith(path.name)
            return old.replace(path.name, self.path(path).name) if is_a_path else new
        # The files in the version's folder keep their names, even one such as `draft.json`.
        in_folder = [path.relative_to(folder).as_posix()] if folder and folder in path.parents else []
        fixed_ending = next(filter(address.endswith, (*in_folder, path.name)), "")
        return new if new.partition("#")[0].endswith(fixed_ending) else old


def root_id(file: JsonFile) -> tuple[str, str]:
    """Returns a file's `$id` and the pointer to it, or two empty strings. Draft 4 spells it `id`."""
    members = as_object(file.value)
    keyword = next((key for key in ("$id", "id") if isinstance(members.get(key), str)), None)
    return (members[keyword], f"/{keyword}") if keyword else ("", "")


def versioned_uri(uri: str, name: str, draft: str = DRAFT, others: Sequence[str] = ()) -> str:
    """Puts `name` in place of the version in a URI, if it has one. `others` name the other versions.

    The version is the last whole segment that is one, or else the end of a name: `schema-draft.json`.
    A number such as `v1` may well be something else, so it counts last, and only if it has a dot or is known.
    """
    parsed = parse_version_name(name)
    is_numbered = parsed and not parsed.is_date
    draft_names = f"(?i:{DRAFT}|{re.escape(draft)})"
    known_numbers = (rf"(?<![0-9]\.){re.escape(without_v(other))}" for other in others)
    numbers = "|".join([_DOTTED_NUMBER, *known_numbers])
    for version in (draft_names, numbers) if is_numbered else (f"{draft_names}|{DATE.pattern}",):
        for place in (_WHOLE_SEGMENT, _END_OF_NAME):
            if match := re.match(place.replace("VERSION", version), uri):
                before, after = uri[: match.start(1)], uri[match.end(1) :]
                # In `1.2.0-draft` the number is part of the version.
                before = re.sub(r"[0-9]+(?:\.[0-9]+)+-\Z", "", before) if is_numbered else before
                uri_decides_v = version == numbers or before.endswith("v")
                return before + (without_v(name) if uri_decides_v else name) + after
    return uri


# Editing strings in place


def _replace_strings(file: JsonFile, edits: Mapping[str, str]) -> bytes:
    """Reads a JSON or YAML file from disk, and puts a new string at each pointer of `edits`."""
    data = file.path.read_bytes()
    if not edits:
        return data
    encoding = json.detect_encoding(data)
    text = data.decode(encoding)
    replacements = _yaml_edits(text, edits) if file.yaml_lines else _json_edits(text, file.value, edits)
    pieces, position = [], 0
    for start, end, new in replacements:
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]]).encode(encoding)


def _json_edits(text: str, value: Json, edits: Mapping[str, str]) -> Iterator[tuple[int, int, str]]:
    for token, pointer in zip(_JSON_STRING.finditer(text), _json_strings(value, ""), strict=False):
        if pointer and pointer in edits:
            yield token.start(), token.end(), json.dumps(edits[pointer], ensure_ascii=False)


def _json_strings(value: Json, pointer: str) -> Iterator[str | None]:
    """Yields the pointer of each string, in the order of the text. For a key it yields None."""
    if isinstance(value, str):
        yield pointer
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _json_strings(item, child_pointer(pointer, index))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield None
            yield from _json_strings(item, child_pointer(pointer, key))


def _yaml_edits(text: str, edits: Mapping[str, str]) -> Iterator[tuple[int, int, str]]:
    document = yaml.compose(text, yaml.SafeLoader)
    assert document, "it has the strings to edit"
    for pointer, node in _yaml_scalars(document, "", set()):
        if pointer in edits:
            start, end = node.start_mark.index, node.end_mark.index
            old, new = text[start:end], edits[pointer]
            # A URI that is escaped or folded cannot be edited in place, so it is quoted anew.
            yield start, end, old.replace(node.value, new) if node.value in old else json.dumps(new)


def _yaml_scalars(node: yaml.Node, pointer: str, seen: set[yaml.Node]) -> Iterator[tuple[str, yaml.Node]]:
    """Yields each value with its pointer, in the order of the text. What an alias repeats comes once."""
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
