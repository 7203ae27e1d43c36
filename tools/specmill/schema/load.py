"""Rewrites a schema of any dialect into the normal form.

The way in: from a `Version` to a `Schema`.
"""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import TypeAlias

from specmill.core.findings import Finding, SpecmillError
from specmill.core.recursion import MAX_DEPTH
from specmill.repo.settings import DRAFT, SCHEMA_FILE
from specmill.repo.sources import GivenFiles
from specmill.repo.version import Version
from specmill.schema import keywords
from specmill.schema.model import REF_PREFIX, Node, Schema
from specmill.schema.patterns import in_unicode_mode, is_supported
from specmill.schema.resolve import Resolver, Source
from specmill.schema.type_names import (
    Names,
    definition_names,
    lasting_names,
    names_from_title,
    pascal_case,
    root_name,
    type_name,
)
from specmill.schema.values import Json, Slips, brief, kind_of, pointer_steps

MAX_DYNAMIC_SCOPES = 256

Scope: TypeAlias = frozenset[tuple[str, Source]]
"""Where each dynamic anchor points. A subschema is copied for each scope that it is reached in."""

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_EDITORS_DESCRIPTION = "markdownDescription"
_ANNOTATION_TYPES = {"examples": list, "readOnly": bool, "writeOnly": bool, "default": object}


class Normalizer:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        lasting = lasting_names(resolver.version, [root.contents for root in resolver.roots.values()])
        self._lasting = {
            resolver.roots[key].resource.document.get(pointer): name
            for (key, pointer), name in lasting.items()
        }
        self._names = Names(self._lasting.values())
        self._named: dict[tuple[Source, Scope], str] = {}
        self._first_names: dict[Source, str] = {}
        self._pending: deque[tuple[Source, Scope]] = deque()
        self._nodes: dict[tuple[Source, Scope], Node] = {}
        self._scopes: set[Scope] = set()

    def schema(self) -> Schema:
        resolver = self._resolver
        roots: dict[str, str] = {}
        declared: list[str] = []
        # Links can make two files of a version one.
        for root, key in {root: key for key, root in resolver.roots.items()}.items():
            name, names = self._declare_types(key, root)
            roots |= {key: name} if name else {}
            declared += names
        definitions = {}
        while self._pending:
            pending = self._pending.popleft()
            definitions[self._named[pending]] = self._node(*pending)
        external = [name for source, name in self._first_names.items() if self._is_external_type(source)]
        types = {name: definitions[name] for name in (*declared, *external)}
        key = next(iter(roots or resolver.roots))
        first = resolver.roots[key]
        has_one_root = len(roots) == 1 or len(resolver.roots) == 1
        root_node = self._node(first, frozenset()) if has_one_root else Node(first.place, True)
        return Schema(
            resolver.version,
            tuple(resolver.files),
            first.dialect,
            root_node,
            roots.get(key) if has_one_root else None,
            roots,
            types,
            types | definitions,
            tuple(resolver.slips.warnings),
        )

    def _is_external_type(self, source: Source) -> bool:
        file = source.place.file
        elsewhere = file is not None and file.path not in self._resolver.version.files.values()
        return elsewhere and (not source.place.pointer or _is_definition(source))

    def _declare_types(self, file_key: str, root: Source) -> tuple[str | None, list[str]]:
        """Names the types of one file. Gives the name of its root, if that is a type, and all the names."""
        scope = self._enter(root, frozenset())
        sources = [source for source in root.resource.document.values() if _is_definition(source)]
        keys = {source: pointer_steps(source.place.pointer)[-1] for source in sources}
        names: dict[Source | None, str] = {}
        # In a clash the outermost keeps the name, then the one that is spelled as it will be.
        for source in sorted(
            sources,
            key=lambda each: (each.place.pointer.count("/"), type_name(keys[each]) != keys[each], keys[each]),
        ):
            own = definition_names(keys[source])[0]
            names[source] = self._define(source, scope, own, self._owner_name(source) + own)
        declared = [names[source] for source in sources]

        written = root.contents if isinstance(root.contents, dict) else {}
        applied = root.dialect.keywords.intersection(written).difference(keywords.DEFINITIONS)
        if not applied and (sources or len(self._resolver.roots) > 1):
            return None, declared
        name = root_name(self._resolver.version, file_key, written)
        if applied == {"$ref"} and names.get(self._resolver.resolve(root, "$ref")) == name:
            return name, declared
        name = self._define(root, scope, name, f"{name}Document")
        return name, [name, *declared]

    def _define(self, source: Source, scope: Scope, *wishes: str) -> str:
        key = (source, self._enter(source, scope))
        name = self._named[key] = self._lasting.pop(source, "") or self._names.claim(*wishes)
        self._first_names.setdefault(source, name)
        self._pending.append(key)
        return name

    def _owner_name(self, source: Source) -> str:
        pointer = source.place.pointer
        while pointer:
            pointer = pointer.rpartition("/")[0]
            if (around := source.resource.document.get(pointer)) in self._first_names:
                return self._first_names[around]
        return ""

    def _name_of(self, target: Source, scope: Scope) -> str:
        if name := self._named.get((target, self._enter(target, scope))):
            return name
        file, steps = target.place.file, pointer_steps(target.place.pointer)
        if not file:
            return self._define(target, scope, "JsonSchema")
        stem = file.path.name.partition(".")[0]
        if _is_definition(target):
            own, *longer = definition_names(steps[-1])
            return self._define(target, scope, own, *(longer or [type_name(f"{stem} {steps[-1]}")]))
        title = target.contents.get("title", "") if isinstance(target.contents, dict) else ""
        by_place = self._owner_name(target) + pascal_case(steps[-1]) if steps else stem
        return self._define(target, scope, *names_from_title(title), type_name(by_place))

    def _enter(self, source: Source, scope: Scope) -> Scope:
        if not source.resource.dynamic_anchors:
            return scope
        scope = frozenset((source.resource.dynamic_anchors | dict(scope)).items())
        self._scopes.add(scope)
        if len(self._scopes) > MAX_DYNAMIC_SCOPES:
            message = (
                f"The dynamic anchors combine in more than {MAX_DYNAMIC_SCOPES} ways, which is the limit."
            )
            raise next(iter(self._resolver.roots.values())).error(
                "schema-too-complex", "$defs", message, "Use fewer of them."
            )
        return scope

    def _node(self, source: Source, scope: Scope) -> Node:
        scope = self._enter(source, scope)
        if (source, scope) not in self._nodes:
            node = self._nodes[source, scope] = Node(source.place, source.contents)
            if source.contents is False:
                node["not"] = Node(source.place, True)
            elif source.contents is not True:
                self._fill(node, source, scope)
        return self._nodes[source, scope]

    def _fill(self, node: Node, source: Source, scope: Scope) -> None:
        written, dialect = source.contents, source.dialect
        only_ref = dialect.ref_hides_siblings and "$ref" in written
        node.unread = dialect.foreign_keywords(written)
        for keyword, value in written.items():
            if keyword == "deprecated":
                if value:
                    node[keyword] = True
            elif keyword in keywords.ANNOTATIONS:
                if isinstance(value, _ANNOTATION_TYPES.get(keyword, str)):
                    node[keyword] = value
            elif keyword in dialect.keywords and not only_ref:
                self._convert(node, source, scope, keyword, value)
        if "description" not in node and isinstance(written.get(_EDITORS_DESCRIPTION), str):
            node["description"] = written[_EDITORS_DESCRIPTION]
            node.spellings["description"] = _EDITORS_DESCRIPTION
        for keyword in _REFERENCES:
            is_present = keyword in written and keyword in dialect.keywords
            target = self._target(source, keyword, scope) if is_present else None
            if target:
                holder = _also(node) if "$ref" in node else node
                holder["$ref"] = REF_PREFIX + self._name_of(target, scope)
                holder.spellings["$ref"] = keyword
            elif is_present:
                node.unresolved = node.unread[keyword] = written[keyword]
        for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            if isinstance(node.get(exclusive), bool) and node.pop(exclusive):
                node[exclusive] = node.pop(bound)
                node.spellings[exclusive] = bound
        for finding in _ruled_out_values(node):
            self._resolver.slips.warn(finding)
        if dialect.name == "2019-09" and "contains" in node and self._uses_unevaluated_items(source):
            # Only since 2020-12 does `contains` mark items as evaluated; under two `not` it does not.
            inner = _also(node).setdefault("not", _twin(node)).setdefault("not", _twin(node))
            inner.update(
                {key: node.pop(key) for key in ("contains", "minContains", "maxContains") if key in node}
            )

    @staticmethod
    def _uses_unevaluated_items(source: Source) -> bool:
        return source.place.file is not None and "unevaluatedItems" in source.place.file.text

    def _convert(self, node: Node, source: Source, scope: Scope, keyword: str, value: Json) -> None:
        def below(*steps: str | int) -> Node:
            return self._node(source.child(keyword, *steps), scope)

        def rename(normal: str, converted: Json) -> None:
            node[normal] = converted
            node.spellings[normal] = keyword

        if keyword == "items" and isinstance(value, list):
            if value:
                rename("prefixItems", [below(index) for index in range(len(value))])
        elif keyword == "additionalItems":
            if isinstance(source.contents.get("items"), list):
                rename("items", below())
        elif keyword == "dependencies":
            if names := {key: item for key, item in value.items() if isinstance(item, list)}:
                rename("dependentRequired", names)
            if schemas := {key: below(key) for key in value if key not in names}:
                rename("dependentSchemas", schemas)
        elif keyword == "pattern":
            pattern = self._checked_pattern(value, source, keyword, "It is ignored.")
            node.update({} if pattern is None else {keyword: pattern})
        elif keyword == "patternProperties":
            node[keyword] = {}
            for key in value:
                pattern = self._checked_pattern(key, source, keyword, "It is taken to match no name.")
                if pattern is None:
                    continue
                while pattern in node[keyword]:
                    pattern = f"(?:{pattern})"
                node[keyword][pattern] = below(key)
        elif keyword in keywords.ONE_SCHEMA:
            node[keyword] = below()
        elif keyword in keywords.SCHEMA_LIST:
            node[keyword] = [below(index) for index in range(len(value))]
        elif keyword in keywords.SCHEMA_MAP:
            node[keyword] = {key: below(key) for key in value}
        elif keyword in keywords.ASSERTIONS:
            is_count = keyword.endswith(("Length", "Items", "Contains", "Properties"))
            node[keyword] = int(value) if is_count and isinstance(value, float) else value

    def _target(self, source: Source, keyword: str, scope: Scope) -> Source | None:
        target = self._resolver.resolve(source, keyword)
        anchor = source.contents[keyword].partition("#")[2]
        if target and keyword != "$ref" and target.resource.dynamic_anchors.get(anchor) is target:
            return dict(scope).get(anchor, target)
        return target

    def _checked_pattern(self, pattern: str, source: Source, keyword: str, assumption: str) -> str | None:
        try:
            return _strict_pattern(pattern, source, keyword)
        except SpecmillError as error:
            self._resolver.slips.report(error.finding, assumption)
        return None


def _is_definition(source: Source) -> bool:
    parent, *rest = source.place.pointer.rsplit("/", 2)
    if len(rest) < 2 or rest[0] not in keywords.DEFINITIONS:
        return False
    return parent in source.resource.document and f"{parent}/{rest[0]}" not in source.resource.document


def _ruled_out_values(node: Node) -> Iterator[Finding]:
    """The members of `enum`, and the `const`, that the `type` beside them rejects."""
    if "type" not in node or not ("enum" in node or "const" in node):
        return
    types = [node["type"]] if isinstance(node["type"], str) else node["type"]
    allowed = {*types, "integer"} if "number" in types else set(types)
    listed = [(node.place("enum", index), value) for index, value in enumerate(node.get("enum", ()))]
    listed += [(node.place("const"), node["const"])] if "const" in node else []
    for place, value in listed:
        if (kind := kind_of(value)) not in allowed:
            message = f'{brief(value)} can never be valid, because "type" is {brief(node["type"])}.'
            remedy = "Put it in quotes" if "string" in types else "Correct it"
            fix = f'{remedy}, or add "{kind}" to "type".'
            yield Finding("value-ruled-out", message, place.path, place.line, place.pointer, fix)


def _twin(node: Node) -> Node:
    return Node(node.origin, node.written)


def _also(node: Node) -> Node:
    """A new, empty member of the node's `allOf`."""
    node.setdefault("allOf", []).append(member := _twin(node))
    return member


def _strict_pattern(pattern: str, source: Source, keyword: str) -> str:
    try:
        strict = in_unicode_mode(pattern)
    except ValueError as error:
        message = f"{brief(pattern)} is not an ECMA-262 pattern: {error}."
        raise source.error("keyword-invalid", keyword, message, "Write it as for JavaScript.") from error
    if not is_supported(strict):
        message = (
            f"The pattern {brief(pattern)} is too large or uses a construct that the models cannot check."
        )
        raise source.error("pattern-unsupported", keyword, message, "Simplify it.")
    return strict


def read_schema(
    version: Version, *, tolerate_slips: bool = False, inherited: Iterable[Finding] = ()
) -> Schema:
    """Reads a version into the normal form. Raises `SpecmillError` for bad input.

    A slip, such as a dangling reference, is an error in a draft unless `tolerate_slips`, or unless it is
    among the `inherited` ones. In any other version it is a warning in `Schema.slips`.
    """
    slips = Slips(tolerated=tolerate_slips or not version.is_draft, inherited=inherited)
    schema = Normalizer(Resolver(version, slips)).schema()
    _refuse_endless_references(schema)
    return schema


def schema_from_value(value: Json) -> Schema:
    """A schema from a JSON value. It can refer to no file."""
    folder = Path("/dev/null/schema")
    source = GivenFiles({folder / SCHEMA_FILE: json.dumps(value, indent=2).encode()})
    return read_schema(Version(DRAFT, "draft", {SCHEMA_FILE: folder / SCHEMA_FILE}, source, [folder], folder))


def _refuse_endless_references(schema: Schema) -> None:
    """Refuses references that loop, or run on past the limit, without entering a property or an item."""
    in_place = {
        name: [node.ref for node in definition.walk(keywords.IN_PLACE) if node.ref]
        for name, definition in schema.definitions.items()
    }

    def refuse(name: str, rule: str, message: str, fix: str) -> SpecmillError:
        place = schema.definitions[name].origin
        return SpecmillError(Finding(rule, message, place.path, place.line, place.pointer, fix))

    try:
        order = list(TopologicalSorter(in_place).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"The references {' > '.join(cycle[:10])} form a loop that no document can finish."
        fix = "A type may contain itself only inside a property or an item."
        raise refuse(cycle[0], "ref-loop", message, fix) from error
    lengths: dict[str, int] = {}
    for name in order:
        lengths[name] = 1 + max((lengths[target] for target in in_place[name]), default=0)
        if lengths[name] > MAX_DEPTH:
            message = f"{name} is defined through a chain of references longer than the limit of {MAX_DEPTH}."
            raise refuse(name, "schema-too-complex", message, "Refer to the end of the chain directly.")
