"""Judges whole types and files, which the alignment does not look at.

A type can be removed, renamed, added or extracted from another, or can list the known values of an open set.
A file or a definition can lose its address (`$id`) or move, and a file can change its dialect or spelling.
"""

import json
import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin

from specmill.core.grouping import group_by, group_pairs
from specmill.core.phrases import Code, Link, say
from specmill.diff.edits import UNIONS, Edit
from specmill.diff.judge import Judge
from specmill.diff.lineage import Lineage, TypePair, all_nodes, nodes_by_property, reachable
from specmill.diff.rules import Rule
from specmill.diff.sentences import Words, code, keyword_changed
from specmill.diff.verdicts import Verdict
from specmill.diff.version_fields import VersionSubstitution
from specmill.repo.version import DATE, without_v
from specmill.schema import keywords
from specmill.schema.jsonfile import JsonFile
from specmill.schema.model import Node, Place, Schema, gather, listed_values
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.validation import is_valid
from specmill.schema.values import Json, identity

_WHOLE_FILE = TypePair()
_STAGE = r"[a-z]?(?:[-._+]?(?:alpha|beta|rc|pre|preview|dev|draft|next|snapshot|wip)(?:[-.]?[0-9]++)*)*"
_VERSION = (
    rf"(?:v?{DATE.pattern}|v?[0-9]+(?:[._][0-9]+)+|v[0-9]+){_STAGE}|draft(?:-[0-9]+)?|latest"
    r"|(?<=/)(?:(?:20)?[0-9]{1,2}(?:-[0-9]+)*|20[0-9]{6}|current|dev|develop|head|main|master|next|unstable|wip)(?=/)"
)
"""Matches a number or a date, or a word that stands in its place until the release."""
_WORD_IN_FILE_NAME = re.compile(r"[^/][-_.](?:draft|latest)[^/]*\Z", re.IGNORECASE)


def type_verdicts(lineage: Lineage, judge: Judge, meaningful: list[Verdict]) -> Iterator[Verdict]:
    """Judges the removed, renamed and new types. `meaningful` are the verdicts that may change a meaning."""
    for name in lineage.removed:
        node = lineage.old.types[name]
        edit = Edit(Rule.TYPE_REMOVED.say(Link(name)), None, node.origin, removed=[node])
        yield Verdict(Rule.TYPE_REMOVED, TypePair(old=name), edit)
    edited = {verdict.owner for verdict in meaningful}
    for owner in map(TypePair._make, lineage.renamed.items()):
        differs = owner in edited or judge.overall(owner, True) or judge.overall(owner, False)
        template = Rule.TYPE_RENAMED.entry.sentence if differs else Words.TYPE_ONLY_RENAMED
        edit = Edit(say(template, *map(Link, owner)), lineage.new.types[owner.new].origin)
        yield Verdict(Rule.TYPE_RENAMED, owner, edit)
    extracted = _extracted_types(lineage, meaningful) if lineage.added else set()
    for name in lineage.added:
        node = lineage.new.types[name]
        rule = Rule.TYPE_EXTRACTED if name in extracted else Rule.TYPE_ADDED
        edit = Edit(rule.say(Link(name)), node.origin, added=[] if name in extracted else [node])
        yield Verdict(rule, TypePair(new=name), edit)


def _extracted_types(lineage: Lineage, verdicts: list[Verdict]) -> set[str]:
    """Finds the new types that stand where an older type had the same thing written out."""
    new, survivors = lineage.new, dict.fromkeys(survivor.new for survivor in lineage.survivors)
    added_nodes = {id(node) for verdict in verdicts for node in verdict.edit.added}
    older_nodes = gather(new, (new.types[name] for name in survivors), keywords.VALIDATION, added_nodes)
    candidates = {node.ref for node in older_nodes if node.ref}.intersection(lineage.added)
    others = {
        (node.origin.path, node.origin.pointer): name
        for name, node in new.definitions.items()
        if name not in survivors
    }
    edited = {name for verdict in verdicts for name in _definitions_around(verdict, others)}
    unchanged_ids = _nodes_without_new_limits(lineage)
    edited |= {
        name
        for name in candidates
        if not unchanged_ids.issuperset(map(id, filter(_limits, new.types[name].walk())))
    }
    candidates -= {
        node.ref for verdict in verdicts if verdict.edit.name is None for node in verdict.edit.added
    }
    references = {name: lineage.new_references[name] for name in others.values()}
    return {name for name in candidates if edited.isdisjoint(reachable(references, [name]))}


def _definitions_around(verdict: Verdict, definitions: dict[tuple[Path | None, str], str]) -> Iterator[str]:
    """Yields those of the definitions, given by file and pointer, that the edit lies in."""
    places = [verdict.edit.new_place] if verdict.edit.new_place else []
    if verdict.location and not places:
        places = [part.origin for part in verdict.location.pair.new.parts]
    for place in places:
        steps = place.pointer.split("/")
        innermost_first = ((place.path, "/".join(steps[:end])) for end in range(len(steps), 0, -1))
        yield from [definitions[key] for key in innermost_first if key in definitions][:1]


def _nodes_without_new_limits(lineage: Lineage) -> set[int]:
    """Collects the ids of the nodes of NEW whose limits OLD had too, under the same property and type.

    The verdicts do not suffice: an edit in one branch of a union may change no document, and so have none.
    """
    old, new, unchanged_ids = lineage.old, lineage.new, set[int]()
    for owner in lineage.survivors:
        if not lineage.new_references[owner.new] <= old.types.keys():
            old_nodes = nodes_by_property(old, old.types[owner.old], lambda *_: True)
            new_nodes = nodes_by_property(new, new.types[owner.new], lambda _, name: name not in old.types)
            old_limits = {(name, limit) for name, node in old_nodes for limit in _limits(node)}
            unchanged_ids.update(
                id(node)
                for name, node in new_nodes
                if all((name, limit) in old_limits for limit in _limits(node))
            )
    return unchanged_ids


def _limits(node: Node) -> list[Hashable]:
    """Lists the node's bounds, patterns and listed values, in a form that can be compared."""
    bounds = keywords.ASSERTIONS.intersection(node) - {"type", "required", "const", "enum"}
    return [*((keyword, identity(node[keyword])) for keyword in bounds), *map(identity, listed_values(node))]


def open_set_verdicts(lineage: Lineage, verdicts: list[Verdict]) -> dict[TypePair, list[Verdict]]:
    """Judges the types that only list the known values of open sets, as `Kind` does in `[Kind, string]`.

    By itself such a type is a closed list. But it is never used without the catch-all, so its values join and
    leave an open set, as if they were written in place. These verdicts replace those on its documents.
    """
    changed = dict.fromkeys(verdict.owner for verdict in verdicts if verdict.lost or verdict.gained)
    by_owner = {owner: list(_known_value_verdicts(lineage, owner)) for owner in changed if all(owner)}
    return {owner: replacements for owner, replacements in by_owner.items() if replacements}


def _known_value_verdicts(lineage: Lineage, owner: TypePair) -> Iterator[Verdict]:
    old, new = _listed_values(lineage.old, owner.old), _listed_values(lineage.new, owner.new)
    values = [value for value, _ in (old | new).values()]
    sides = zip(lineage.schemas, owner, strict=True)
    if not (old and new and all(_is_always_caught(schema, name, values) for schema, name in sides)):
        return
    place = lineage.new.types[owner.new].origin
    for value, node in (old[key] for key in old if key not in new):
        removed = [node] if "const" in node else []
        yield Verdict(
            Rule.OPEN_SET_LEFT,
            owner,
            Edit(Rule.OPEN_SET_LEFT.say(code(value)), place, node.origin, removed=removed),
        )
    for value, node in (new[key] for key in new if key not in old):
        yield Verdict(Rule.OPEN_SET_JOINED, owner, Edit(Rule.OPEN_SET_JOINED.say(code(value)), node.origin))


def _listed_values(schema: Schema, name: str) -> dict[Hashable, tuple[Json, Node]]:
    """Collects each value of a type with the node that lists it, or nothing if the type accepts any other."""
    nodes = gather(schema, [schema.types[name]], UNIONS)
    if not all(listed_values(node) or node.ref or list(node.children(UNIONS)) for node in nodes):
        return {}
    return {identity(value): (value, node) for node in nodes for value in listed_values(node)}


def _is_always_caught(schema: Schema, name: str, values: list[Json]) -> bool:
    """Says whether the type is used, and only as a branch of unions that accept all the values."""
    uses = sum(node.ref == name for node in all_nodes(schema))
    unions = [node for node in all_nodes(schema) for branch in node.children(UNIONS) if branch.ref == name]
    with suppress(PatternTooCostly):
        return 0 < uses == len(unions) and all(
            is_valid(schema, union, value) for union in unions for value in values
        )
    return False


def address_verdicts(lineage: Lineage) -> Iterator[Verdict]:
    """Judges each `$id` of OLD that NEW lacks, apart from its version, and each moved definition or file."""
    names = sorted((lineage.old.version.name, lineage.new.version.name), key=len, reverse=True)
    named = rf"v?(?:{'|'.join(re.escape(without_v(name)) for name in names)})(?![-.]?[0-9]){_STAGE}"
    # This matches a version within an address, with the separator before it.
    version = re.compile(
        rf"(?:\A|[-_./:@=])(?:v?(?:[0-9]+\.)+x|{named}|{_VERSION})(?![a-z0-9])", re.IGNORECASE
    )
    yield from _file_address_verdicts(lineage, version)
    yield from _definition_address_verdicts(lineage, version)
    yield from _move_verdicts(lineage)


def _file_address_verdicts(lineage: Lineage, version: re.Pattern[str]) -> Iterator[Verdict]:
    """Judges the `$id` of each file of OLD. An address's stem is the address without its `version`."""
    old, new = lineage.old, lineage.new
    old_addresses = {_address(old, file.value) for file in old.files}
    roots = (Node(Place(file, ""), file.value) for file in new.files)
    nested = (node for node in all_nodes(new) if node.origin.pointer)
    holders = group_pairs((_address(new, node.written), node.origin) for node in (*roots, *nested))
    # An address that OLD had too is not the next version of another.
    fresh = (address for address in holders if address and address not in old_addresses)
    fresh_by_stem = group_by(fresh, lambda address: version.sub("", address))
    old_by_stem = group_by(old_addresses, lambda address: version.sub("", address))
    # For the root of each file of NEW, the files of OLD that its types come from.
    sources = group_pairs(
        (Place(new.types[new_name].origin.file, ""), old.types[old_name].origin.file)
        for old_name, new_name in lineage.new_names.items()
    )
    types_by_file = group_by(old.types, lambda name: old.types[name].origin.file)
    for file in _version_files(old):
        address = _address(old, file.value)
        spellings = [address] if address in holders else _other_versions(address, fresh_by_stem, version)
        places = (place for spelling in spellings for place in holders[spelling])
        # The address survives only in this file's successor, and not in a file with other files' types.
        if not address or any(
            file in sources.get(place, [file]) or _is_copy(place, file) for place in places
        ):
            continue
        types = types_by_file.get(file, [])
        survivor = next((name for name in types if name in lineage.new_names), "")
        if types and not survivor:
            continue  # The removal of its types is reported.
        owner = TypePair(survivor, lineage.new_names.get(survivor, ""))
        new_file = new.types[owner.new].origin.file if survivor else None
        new_address = _address(new, new_file.value) if new_file else ""
        if _other_versions(new_address, old_by_stem, version):
            new_address = ""  # Its types joined a file that was there before.
        edit = _address_edit(lineage, Place(file, ""), address, Place(new_file, ""), new_address)
        yield Verdict(Rule.ADDRESS_REMOVED, owner if survivor in old.roots.values() else _WHOLE_FILE, edit)


def _definition_address_verdicts(lineage: Lineage, version: re.Pattern[str]) -> Iterator[Verdict]:
    """Judges the `$id` of each definition that survives, such as those in a bundle have."""
    old, new, version_files = lineage.old, lineage.new, _version_files(lineage.old)
    addresses = {name: _full_address(old, node) for name, node in old.types.items() if node.origin.pointer}
    if not any(addresses.values()):
        return
    new_addresses = [
        *(_address(new, file.value) for file in new.files),
        *(_full_address(new, node) for node in all_nodes(new)),
    ]
    stems = {version.sub("", address) for address in set(new_addresses)}
    for owner in map(TypePair._make, lineage.new_names.items()):
        old_node, new_node = lineage.nodes(owner)
        address = addresses.get(owner.old)
        if address and old_node.origin.file in version_files and version.sub("", address) not in stems:
            edit = _address_edit(
                lineage, old_node.origin, address, new_node.origin, _full_address(new, new_node)
            )
            yield Verdict(Rule.ADDRESS_REMOVED, owner, edit)


def _move_verdicts(lineage: Lineage) -> Iterator[Verdict]:
    """Judges each definition that left a surviving file, and each renamed file that has no `$id`."""
    old, new = lineage.old, lineage.new
    old_keys, new_keys = _version_files(old), _version_files(new)
    if len(old_keys) == len(new_keys) == 1:
        return
    gone, fresh = old.version.files.keys() - new.version.files, new.version.files.keys() - old.version.files
    for owner in map(TypePair._make, lineage.new_names.items()):
        old_place, new_place = old.types[owner.old].origin, new.types[owner.new].origin
        if old_place.file not in old_keys or new_place.file not in new_keys:
            continue
        source, target = old_keys[old_place.file], new_keys[new_place.file]
        if old_place.pointer and source in new.version.files and target != source:
            sentence = say(
                Words.BECAME, Code(f"{source}#{old_place.pointer}"), Code(f"{target}#{new_place.pointer}")
            )
            yield Verdict(Rule.RESPELLED, owner, Edit(sentence, new_place, old_place))
        elif source in gone and target in fresh and old_place.pointer == new_place.pointer:
            gone.remove(source)
            if not _address(old, old_place.file.value):
                sentence = say(Words.BECAME, Code(source), Code(target))
                yield Verdict(Rule.RESPELLED, _WHOLE_FILE, Edit(sentence, new_place, old_place))


def _address_edit(lineage: Lineage, old: Place, old_address: str, new: Place, new_address: str) -> Edit:
    """Makes the edit for a lost `$id`. `new_address` is empty if the successor has none."""
    return Edit(
        keyword_changed(f"$id {old_address}", new_address and f"$id {new_address}"),
        new.child(lineage.new.dialect.id_keyword) if new_address else None,
        old.child(lineage.old.dialect.id_keyword),
    )


def _other_versions(address: str, by_stem: dict[str, list[str]], version: re.Pattern[str]) -> list[str]:
    """Finds the addresses that differ from this one at most in a version.

    In a file's name, as in `post-draft.json`, a word stands for a version only opposite a number.
    """

    def is_same_file(other: str) -> bool:
        versions = ["".join(version.findall(uri.rpartition("/")[2])) for uri in (address, other)]
        return (
            versions[0] == versions[1]
            or any(map(str.isdigit, "".join(versions)))
            or not any(map(_WORD_IN_FILE_NAME.search, (address, other)))
        )

    return list(filter(is_same_file, by_stem.get(version.sub("", address), ())))


def _address(schema: Schema, written: Json) -> str:
    """Reads a subschema's `$id` without its fragment. The result is empty if there is none."""
    uri = written.get(schema.dialect.id_keyword) if isinstance(written, dict) else None
    return uri.partition("#")[0] if isinstance(uri, str) else ""


def _full_address(schema: Schema, node: Node) -> str:
    """Resolves the node's `$id` against that of its file."""
    address, file = _address(schema, node.written), node.origin.file
    with suppress(ValueError):
        return urljoin(_address(schema, file.value), address) if address and file else address
    return address


def _version_files(schema: Schema) -> dict[JsonFile, str]:
    """Gives the files of the version itself, with their keys, and not those that it only refers to."""
    keys = {path: key for key, path in schema.version.files.items()}
    return {file: keys[file.path] for file in schema.files if file.path in keys}


def _is_copy(place: Place, file: JsonFile) -> bool:
    return place.file is not None and place.file.value == file.value


def file_verdicts(
    lineage: Lineage, versions: VersionSubstitution, has_other_verdicts: bool
) -> Iterator[Verdict]:
    """Reports a new dialect. If nothing else was reported, it reports that the text differs."""
    old, new = lineage.old, lineage.new
    if old.dialect is not new.dialect:
        sentence = say(Words.BECAME, Code(f"$schema {old.dialect.name}"), Code(new.dialect.name))
        yield Verdict(Rule.DIALECT_CHANGED, _WHOLE_FILE, Edit(sentence, Place(new.files[0], "/$schema")))
    elif not has_other_verdicts and _texts(old, versions) != _texts(new, versions):
        yield Verdict(Rule.RESPELLED, _WHOLE_FILE, Edit(Rule.RESPELLED.say(), Place(new.files[0], "")))


def _texts(schema: Schema, versions: VersionSubstitution) -> list[str]:
    """Gives the files as text, without the addresses and the versions, which change with each release."""
    addresses = ("$ref", schema.dialect.id_keyword)

    def stripped(value: Json) -> Json:
        if isinstance(value, dict):
            return {k: stripped(v) for k, v in value.items() if not (k in addresses and isinstance(v, str))}
        if isinstance(value, list):
            return list(map(stripped, value))
        return None if versions.is_version(value) else value

    return sorted(json.dumps(stripped(file.value)) for file in schema.files)
