"""Verdicts on what the files say beside their rules: their addresses, their dialect and their spelling."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urljoin

from specmill.core.phrases import Code, say
from specmill.diff.edits.keywords import Uses, keyword_edits, unknown_keywords
from specmill.diff.edits.views import Edit
from specmill.diff.lineage import NO_TYPE, Lineage, all_nodes
from specmill.diff.report import group_by
from specmill.diff.rules import Words, went
from specmill.diff.verdicts import Verdict
from specmill.diff.version_fields import Restamping
from specmill.repo.version import DATE, without_v
from specmill.schema.jsonfile import JsonFile
from specmill.schema.model import Node, Place, Schema
from specmill.schema.values import Json, identity

_WHOLE_FILE = (NO_TYPE, NO_TYPE)
_STAGE = r"[a-z]?(?:[-._+]?(?:alpha|beta|rc|pre|preview|dev|draft|next|snapshot|wip)(?:[-.]?[0-9]++)*)*"
_VERSION = (
    rf"(?:v?{DATE.pattern}|v?[0-9]+(?:[._][0-9]+)+|v[0-9]+){_STAGE}|draft(?:-[0-9]+)?|latest"
    r"|(?<=/)(?:(?:20)?[0-9]{1,2}(?:-[0-9]+)*|20[0-9]{6}|current|dev|develop|head|main|master|next|unstable|wip)(?=/)"
)
"""A number or a date, or a word that stands in its place until the release."""
_WORD_IN_NAME = re.compile(r"[^/][-_.](?:draft|latest)[^/]*\Z", re.IGNORECASE)


def address_verdicts(old: Schema, new: Schema, lineage: Lineage) -> Iterator[Verdict]:
    """A verdict on each `$id` of a file of OLD that NEW does not have, apart from its version."""
    version = _version_pattern(old, new)
    holders: dict[str, list[Place]] = {}
    released = {_address(old, file.value) for file in old.files}
    nested = (node for node in all_nodes(new) if node.origin.pointer)
    for holder in (*(Node(Place(file, ""), file.value) for file in new.files), *nested):
        holders.setdefault(_address(new, holder.written), []).append(holder.origin)
    # An address that OLD had too is not the next version of another.
    fresh = (address for address in holders if address and address not in released)
    by_stem = group_by(fresh, lambda address: version.sub("", address))
    former = group_by(released, lambda address: version.sub("", address))
    sources: dict[Place, set[JsonFile | None]] = {}
    for was, now in lineage.successors.items():
        sources.setdefault(Place(new.types[now].origin.file, ""), set()).add(old.types[was].origin.file)
    own_paths = set(old.version.files.values())
    types_by_file = group_by(old.types, lambda name: old.types[name].origin.file)
    for file in old.files:
        address = _address(old, file.value)
        if file.path not in own_paths or not address:
            continue
        spellings = [address] if address in holders else by_stem.get(version.sub("", address), [])
        places = (
            place for each in spellings if _is_namesake(address, each, version) for place in holders[each]
        )
        # A file whose types all come from other files has taken the address, and does not keep it.
        if any(file in sources.get(place, {file}) or _is_copy(place, file) for place in places):
            continue
        types = types_by_file.get(file, [])
        survivor = next((name for name in types if name in lineage.successors), NO_TYPE)
        if types and not survivor:
            continue  # The removal of its types is reported.
        heir = lineage.successors.get(survivor, NO_TYPE)
        is_root = survivor in old.roots.values()
        new_file = new.types[heir].origin.file if heir else None
        new_address = _address(new, new_file.value) if new_file else ""
        if any(
            _is_namesake(each, new_address, version) for each in former.get(version.sub("", new_address), ())
        ):
            new_address = ""  # Its types joined a file that was there before.
        edit = Edit(
            went(f"$id {address}", new_address and f"$id {new_address}"),
            Place(new_file, f"/{new.dialect.id_keyword}") if new_address else None,
            Place(file, f"/{old.dialect.id_keyword}"),
        )
        yield Verdict("address-removed", (survivor, heir) if is_root else _WHOLE_FILE, edit)


def embedded_address_verdicts(old: Schema, new: Schema, lineage: Lineage) -> Iterator[Verdict]:
    """The same for the `$id` of each definition that lives on, as those in a bundle have."""
    version, own_paths = _version_pattern(old, new), set(old.version.files.values())
    before = {name: _full_address(old, node) for name, node in old.types.items() if node.origin.pointer}
    if not any(before.values()):
        return
    kept = {_address(new, file.value) for file in new.files}
    kept.update(_full_address(new, node) for node in all_nodes(new))
    stems = {version.sub("", address) for address in kept}
    for was, now in lineage.successors.items():
        former, heir, address = old.types[was].origin, new.types[now], before.get(was)
        if (
            address
            and former.file
            and former.file.path in own_paths
            and version.sub("", address) not in stems
        ):
            new_address = _full_address(new, heir)
            words = went(f"$id {address}", new_address and f"$id {new_address}")
            place = heir.origin.child(new.dialect.id_keyword) if new_address else None
            yield Verdict(
                "address-removed", (was, now), Edit(words, place, former.child(old.dialect.id_keyword))
            )


def _full_address(schema: Schema, node: Node) -> str:
    """The node's `$id`, resolved against that of its file."""
    address, file = _address(schema, node.written), node.origin.file
    with suppress(ValueError):
        return urljoin(_address(schema, file.value), address) if address and file else address
    return address


def _is_namesake(one: str, other: str, version: re.Pattern[str]) -> bool:
    """In a file's name, as in `post-draft.json`, a word stands for a version only opposite a number."""
    found = ["".join(version.findall(address.rpartition("/")[2])) for address in (one, other)]
    return (
        found[0] == found[1]
        or any(map(str.isdigit, "".join(found)))
        or not any(map(_WORD_IN_NAME.search, (one, other)))
    )


def move_verdicts(old: Schema, new: Schema, lineage: Lineage) -> Iterator[Verdict]:
    """A verdict on each definition that left a lasting file, and on each renamed file with no `$id`."""
    old_keys, new_keys = map(_file_keys, (old, new))
    gone, fresh = old.version.files.keys() - new.version.files, new.version.files.keys() - old.version.files
    if len(old_keys) == len(new_keys) == 1:
        return
    for was, now in lineage.successors.items():
        former, place = old.types[was].origin, new.types[now].origin
        source, target = old_keys.get(former.file), new_keys.get(place.file)
        if former.pointer and source in new.version.files and target not in (None, source):
            words = say(Words.BECAME, Code(f"{source}#{former.pointer}"), Code(f"{target}#{place.pointer}"))
            yield Verdict("respelled", (was, now), Edit(words, place, former))
        elif source in gone and target in fresh and former.pointer == place.pointer:
            gone.remove(source)
            if former.file and not _address(old, former.file.value):
                words = say(Words.BECAME, Code(source), Code(target))
                yield Verdict("respelled", _WHOLE_FILE, Edit(words, place, former))


def _file_keys(schema: Schema) -> dict[JsonFile | None, str]:
    keys = {path: key for key, path in schema.version.files.items()}
    return {file: keys[file.path] for file in schema.files if file.path in keys}


def _is_copy(place: Place, file: JsonFile) -> bool:
    return place.file is not None and place.file.value == file.value


def _address(schema: Schema, written: Json) -> str:
    """The `$id` without its fragment. Empty if there is none."""
    uri = written.get(schema.dialect.id_keyword) if isinstance(written, dict) else None
    return uri.partition("#")[0] if isinstance(uri, str) else ""


def _version_pattern(*schemas: Schema) -> re.Pattern[str]:
    """Matches a version within an address, with the separator before it."""
    names = sorted((schema.version.name for schema in schemas), key=len, reverse=True)
    spellings = (re.escape(without_v(name)) for name in names)
    named = rf"v?(?:{'|'.join(spellings)})(?![-.]?[0-9]){_STAGE}"
    return re.compile(rf"(?:\A|[-_./:@=])(?:v?(?:[0-9]+\.)+x|{named}|{_VERSION})(?![a-z0-9])", re.IGNORECASE)


def unwalked_keyword_verdicts(old: Schema, new: Schema, known: list[Verdict]) -> Iterator[Verdict]:
    """Verdicts on the wording and the unknown keywords that lie in no type, unless they are `known`."""
    before, after = _bare_roots(old), _bare_roots(new)
    twins = [(before[key], after[key]) for key in after if key in before]
    for name, node in new.definitions.items():
        if (
            name not in new.types
            and name in old.definitions
            and old.definitions[name].plain() == node.plain()
        ):
            olds = {each.origin.pointer: each for each in old.definitions[name].walk()}
            twins += (
                (olds[each.origin.pointer], each) for each in node.walk() if each.origin.pointer in olds
            )
    reported = {(verdict.edit.place, verdict.edit.former) for verdict in known}
    edits = [
        edit
        for was, now in twins
        for edit in keyword_edits(unknown_keywords(old, [was]), unknown_keywords(new, [now]))
    ]
    for key in after:
        edits += keyword_edits(_wording(before[key]), _wording(after[key])) if key in before else ()
    for edit in edits:
        if edit.otherwise and (edit.place, edit.former) not in reported:
            yield Verdict(edit.otherwise, _WHOLE_FILE, edit)


def _wording(root: Node) -> Uses:
    written = root.written if isinstance(root.written, dict) else {}
    keys = (key for key in ("title", "description", "$comment") if key in written)
    return {key: {identity(written[key]): (written[key], root.place(key))} for key in keys}


def _bare_roots(schema: Schema) -> dict[str, Node]:
    files = {file.path: file for file in schema.files}
    roots = {
        key: Node(Place(files[path], ""), files[path].value)
        for key, path in schema.version.files.items()
        if path in files and key not in schema.roots
    }
    for root in roots.values():
        root.unread = schema.dialect.foreign_keywords(root.written)
    return roots


def file_verdicts(old: Schema, new: Schema, restamping: Restamping, any_other: bool) -> Iterator[Verdict]:
    """A new dialect, or if there is not `any_other` verdict, that the text differs."""
    file = new.files[0]
    if old.dialect is not new.dialect:
        words = say(Words.BECAME, Code(f"$schema {old.dialect.name}"), Code(new.dialect.name))
        yield Verdict("dialect-changed", _WHOLE_FILE, Edit(words, Place(file, "/$schema")))
    elif not any_other and _texts(old, restamping) != _texts(new, restamping):
        yield Verdict("respelled", _WHOLE_FILE, Edit(say(Words.RESPELLED), Place(file, "")))


def _texts(schema: Schema, restamping: Restamping) -> list[str]:
    """The files without the addresses and the versions in them, which change with each release."""
    addresses = ("$ref", schema.dialect.id_keyword)

    def bare(value: Json) -> Json:
        if isinstance(value, dict):
            return {k: bare(v) for k, v in value.items() if not (k in addresses and isinstance(v, str))}
        if isinstance(value, list):
            return list(map(bare, value))
        return None if restamping.is_version(value) else value

    return sorted(json.dumps(bare(file.value)) for file in schema.files)
