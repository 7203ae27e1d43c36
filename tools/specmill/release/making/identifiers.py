"""Puts a release's name in the `$id`s of the draft, and in the references that spell them out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from specmill.core.findings import SpecmillError
from specmill.release.making.string_edits import with_strings
from specmill.repo.root import Repo
from specmill.repo.settings.schema import DRAFT
from specmill.repo.version_names import DATE, parse_version_name, without_v
from specmill.schema import pointers
from specmill.schema.jsonfile import JsonFile
from specmill.schema.model import Schema
from specmill.schema.normalize import Normalizer
from specmill.schema.resolve import Resolver, Source
from specmill.schema.slips import Slips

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
                        yield pointers.child(source.place.pointer, keyword), new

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
