"""Reads a `Version` into a `Schema`: names its types, and rewrites every dialect into the normal form."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import TypeAlias

import regress

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.recursion import MAX_DEPTH
from specmill.repo.version import Version
from specmill.schema import keywords
from specmill.schema.model import REF_PREFIX, Node, Schema
from specmill.schema.patterns import compiled, in_unicode_mode
from specmill.schema.resolve import RawSchema, Resolver
from specmill.schema.type_names import (
    Names,
    definition_names,
    names_from_title,
    pascal_case,
    root_name,
    stable_names,
    type_name,
)
from specmill.schema.values import Json, Mistakes, as_object, brief, kind_of, pointer_steps

_MAX_DYNAMIC_SCOPES = 256
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_EDITORS_DESCRIPTION = "markdownDescription"
"""VS Code's keyword, which stands in for a missing `description`."""
_ANNOTATION_TYPES = {"examples": list, "readOnly": bool, "writeOnly": bool, "default": object}
"""Any other annotation is a string. One of the wrong type is dropped."""

_Scope: TypeAlias = frozenset[tuple[str, RawSchema]]
"""The target of each dynamic anchor. A subschema is copied for each scope that it is reached in."""


def read_schema(version: Version, *, lenient: bool = False, inherited: Iterable[Finding] = ()) -> Schema:
    """Reads a version into the normal form. Raises `SpecmillError` for bad input.

    A recoverable mistake, such as a dangling reference, is an error in a draft, unless `lenient` is
    set or the mistake is among the `inherited` warnings. Otherwise it goes into `Schema.warnings`.
    """
    mistakes = Mistakes(tolerated=lenient or not version.is_draft, inherited=inherited)
    schema = Normalizer(Resolver(version, mistakes)).schema()
    _refuse_endless_references(schema)
    return schema


class Normalizer:
    """Turns the subschemas of a resolver into nodes, and each target of a reference into a definition."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        stable = stable_names(resolver.version, [root.contents for root in resolver.roots.values()])
        self._stable_names = {
            resolver.roots[key].resource.document.get(pointer): name
            for (key, pointer), name in stable.items()
        }
        self._names = Names(self._stable_names.values())
        self._named: dict[tuple[RawSchema, _Scope], str] = {}
        self._first_names: dict[RawSchema, str] = {}
        """The name of each definition in the first scope that it was reached in."""
        self._pending: deque[tuple[RawSchema, _Scope]] = deque()
        self._nodes: dict[tuple[RawSchema, _Scope], Node] = {}
        self._scopes: set[_Scope] = set()

    def schema(self) -> Schema:
        resolver = self._resolver
        roots: dict[str, str] = {}
        type_names: list[str] = []
        # Symbolic links can make two files of a version one.
        for root, key in {root: key for key, root in resolver.roots.items()}.items():
            defined = self._define_definitions(root)
            if name := self._define_root(key, root, defined):
                roots[key] = name
                if name not in defined.values():
                    type_names.append(name)
            type_names += defined.values()
        definitions = {}
        while self._pending:
            pending = self._pending.popleft()
            definitions[self._named[pending]] = self._node(*pending)
        type_names += [name for raw, name in self._first_names.items() if self._is_external_type(raw)]
        types = {name: definitions[name] for name in type_names}
        key = next(iter(roots or resolver.roots))
        first = resolver.roots[key]
        has_one_root = len(roots) == 1 or len(resolver.roots) == 1
        return Schema(
            root=self._node(first, frozenset()) if has_one_root else Node(first.place, True),
            root_name=roots.get(key) if has_one_root else None,
            roots=roots,
            version=resolver.version,
            files=tuple(resolver.files),
            dialect=first.dialect,
            types=types,
            definitions=types | definitions,
            warnings=tuple(dict.fromkeys(resolver.mistakes.warnings)),
        )

    def _is_external_type(self, raw: RawSchema) -> bool:
        """Tells whether this is the root or a definition of a file outside the version."""
        is_outside = raw.place.file is not None and not self._resolver.is_in_version(raw)
        return is_outside and (not raw.place.pointer or _is_definition(raw))

    def _define_definitions(self, root: RawSchema) -> dict[RawSchema | None, str]:
        """Names the definitions of one file, and returns them in written order."""
        scope = self._enter(root, frozenset())
        keys = {
            raw: pointer_steps(raw.place.pointer)[-1]
            for raw in root.resource.document.values()
            if _is_definition(raw)
        }

        def precedence(raw: RawSchema) -> tuple[int, bool, str]:
            """In a clash the outermost keeps the name, then the one whose key is already a type name."""
            return raw.place.pointer.count("/"), type_name(keys[raw]) != keys[raw], keys[raw]

        for raw in sorted(keys, key=precedence):
            name = definition_names(keys[raw])[0]
            self._define(raw, scope, name, self._parent_name(raw) + name)
        return {raw: self._first_names[raw] for raw in keys}

    def _define_root(
        self, file_key: str, root: RawSchema, defined: dict[RawSchema | None, str]
    ) -> str | None:
        """Names the root of a file, unless it only holds definitions.

        A root that only refers to a definition of the same name is that definition, and gets no other.
        """
        applied = root.dialect.keywords.intersection(as_object(root.contents)).difference(
            keywords.DEFINITIONS
        )
        if not applied and (defined or len(self._resolver.roots) > 1):
            return None
        name = root_name(self._resolver.version, file_key, root.contents)
        if applied == {"$ref"} and defined.get(self._resolver.resolve(root, "$ref")) == name:
            return name
        return self._define(root, frozenset(), name, f"{name}Document")

    def _define(self, raw: RawSchema, scope: _Scope, *candidates: str) -> str:
        """Makes the subschema a definition, under its stable name or else the first free candidate."""
        key = (raw, self._enter(raw, scope))
        name = self._named[key] = self._stable_names.pop(raw, "") or self._names.claim(*candidates)
        self._first_names.setdefault(raw, name)
        self._pending.append(key)
        return name

    def _parent_name(self, raw: RawSchema) -> str:
        """Returns the name of the nearest definition around the subschema, or an empty string."""
        pointer = raw.place.pointer
        while pointer:
            pointer = pointer.rpartition("/")[0]
            if (parent := raw.resource.document.get(pointer)) in self._first_names:
                return self._first_names[parent]
        return ""

    def _name_of(self, target: RawSchema, scope: _Scope) -> str:
        """Returns the name of a reference's target, and defines it on first use."""
        if name := self._named.get((target, self._enter(target, scope))):
            return name
        if not target.place.file:
            return self._define(target, scope, "JsonSchema")
        steps = pointer_steps(target.place.pointer)
        stem = target.place.file.path.name.partition(".")[0]
        if _is_definition(target):
            shortest, *longer = definition_names(steps[-1])
            return self._define(target, scope, shortest, *(longer or [type_name(f"{stem} {steps[-1]}")]))
        by_title = names_from_title(as_object(target.contents).get("title", ""))
        by_place = self._parent_name(target) + pascal_case(steps[-1]) if steps else stem
        return self._define(target, scope, *by_title, type_name(by_place))

    def _enter(self, raw: RawSchema, scope: _Scope) -> _Scope:
        """Adds the dynamic anchors of the subschema's resource to the scope. The outermost anchor wins."""
        if not raw.resource.dynamic_anchors:
            return scope
        scope = frozenset((raw.resource.dynamic_anchors | dict(scope)).items())
        self._scopes.add(scope)
        if len(self._scopes) > _MAX_DYNAMIC_SCOPES:
            place = next(iter(self._resolver.roots.values())).place.child("$defs")
            message = (
                f"The dynamic anchors combine in more than {_MAX_DYNAMIC_SCOPES} ways, which is the limit."
            )
            raise SpecmillError(place.finding(RuleName.SCHEMA_TOO_COMPLEX, message, "Use fewer of them."))
        return scope

    def _node(self, raw: RawSchema, scope: _Scope) -> Node:
        scope = self._enter(raw, scope)
        if (raw, scope) not in self._nodes:
            node = self._nodes[raw, scope] = Node(raw.place, raw.contents)
            if raw.contents is False:
                node["not"] = Node(raw.place, True)
            elif raw.contents is not True:
                self._fill(node, raw, scope)
        return self._nodes[raw, scope]

    def _fill(self, node: Node, raw: RawSchema, scope: _Scope) -> None:
        """Gives an empty node the keywords of the written subschema, in normal form."""
        written, dialect = raw.contents, raw.dialect
        # Up to draft 7, `$ref` hides the keywords beside it.
        only_ref = dialect.name.startswith("draft-") and "$ref" in written
        node.unread = dialect.foreign_keywords(written)
        for keyword, value in written.items():
            if keyword == "deprecated":
                if value:
                    node[keyword] = True
            elif keyword in keywords.ANNOTATIONS:
                if isinstance(value, _ANNOTATION_TYPES.get(keyword, str)):
                    node[keyword] = value
            elif keyword in dialect.keywords and not only_ref:
                for normal, converted in self._converted(raw, scope, keyword):
                    node[normal] = converted
                    if normal != keyword:
                        node.spellings[normal] = keyword
        if "description" not in node and isinstance(written.get(_EDITORS_DESCRIPTION), str):
            node["description"] = written[_EDITORS_DESCRIPTION]
            node.spellings["description"] = _EDITORS_DESCRIPTION
        for keyword in _REFERENCES:
            if keyword in written and keyword in dialect.keywords:
                self._add_reference(node, raw, scope, keyword)
        # In draft 4, an exclusive bound is a flag beside the inclusive one.
        for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            if isinstance(node.get(exclusive), bool) and node.pop(exclusive):
                node[exclusive] = node.pop(bound)
                node.spellings[exclusive] = bound
        self._resolver.mistakes.warnings += _ruled_out_values(node)
        file_text = raw.place.file.text if raw.place.file else ""
        if dialect.name == "2019-09" and "contains" in node and "unevaluatedItems" in file_text:
            # Only since 2020-12 does `contains` mark items as evaluated. Under a double `not` it does not.
            inner = (
                _new_conjunct(node)
                .setdefault("not", node.with_only(()))
                .setdefault("not", node.with_only(()))
            )
            inner.update(
                {key: node.pop(key) for key in ("contains", "minContains", "maxContains") if key in node}
            )

    def _converted(self, raw: RawSchema, scope: _Scope, keyword: str) -> Iterator[tuple[str, Json]]:
        """Yields the keywords of the normal form that one written keyword becomes, with their values."""

        def child(*steps: str | int) -> Node:
            return self._node(raw.child(keyword, *steps), scope)

        value = raw.contents[keyword]
        if keyword in keywords.SCHEMA_LIST or (keyword == "items" and isinstance(value, list)):
            yield "prefixItems" if keyword == "items" else keyword, list(map(child, range(len(value))))
        elif keyword == "additionalItems" and isinstance(raw.contents.get("items"), list):
            yield "items", child()
        elif keyword == "dependencies":
            if names := {key: item for key, item in value.items() if isinstance(item, list)}:
                yield "dependentRequired", names
            if schemas := {key: child(key) for key in value if key not in names}:
                yield "dependentSchemas", schemas
        elif keyword == "pattern":
            pattern = self._strict_pattern(value, raw, keyword, "It is ignored.")
            if pattern is not None:
                yield keyword, pattern
        elif keyword == "patternProperties":
            members: dict[str, Node] = {}
            for key in value:
                pattern = self._strict_pattern(key, raw, keyword, "It is taken to match no name.")
                # Two spellings can have the same strict form, and both must apply.
                while pattern in members:
                    pattern = f"(?:{pattern})"
                if pattern is not None:
                    members[pattern] = child(key)
            yield keyword, members
        elif keyword in keywords.ONE_SCHEMA:
            yield keyword, child()
        elif keyword in keywords.SCHEMA_MAP:
            yield keyword, {key: child(key) for key in value}
        elif keyword in keywords.ASSERTIONS:
            is_count = keyword.endswith(("Length", "Items", "Contains", "Properties"))
            yield keyword, int(value) if is_count and isinstance(value, float) else value

    def _add_reference(self, node: Node, raw: RawSchema, scope: _Scope, keyword: str) -> None:
        """Turns a static or dynamic reference into a `$ref` to a definition."""
        target = self._resolver.resolve(raw, keyword)
        if not target:
            node.unresolved = node.unread[keyword] = raw.contents[keyword]
            return
        anchor = raw.contents[keyword].partition("#")[2]
        if keyword != "$ref" and target.resource.dynamic_anchors.get(anchor) is target:
            target = dict(scope).get(anchor, target)
        holder = _new_conjunct(node) if "$ref" in node else node
        holder["$ref"] = REF_PREFIX + self._name_of(target, scope)
        holder.spellings["$ref"] = keyword

    def _strict_pattern(self, pattern: str, raw: RawSchema, keyword: str, assumption: str) -> str | None:
        """Returns the pattern in Unicode mode, or reports why it cannot be used."""
        place = raw.place.child(keyword)
        try:
            strict = in_unicode_mode(pattern)
            compiled(strict)
            return strict
        except regress.RegressError as error:
            mistake = place.finding(
                RuleName.KEYWORD_INVALID,
                f"{brief(pattern)} is not an ECMA-262 pattern: {error}.",
                "Write it as for JavaScript.",
            )
        except ValueError:
            mistake = place.finding(
                RuleName.PATTERN_UNSUPPORTED,
                f"The pattern {brief(pattern)} is too large "
                "or uses a construct that the models cannot check.",
                "Simplify it.",
            )
        self._resolver.mistakes.report(mistake, assumption)
        return None


def _is_definition(raw: RawSchema) -> bool:
    """Tells whether the subschema is an entry of a real `$defs`, and not of a property of that name."""
    parent, *rest = raw.place.pointer.rsplit("/", 2)
    if len(rest) < 2 or rest[0] not in keywords.DEFINITIONS:
        return False
    return parent in raw.resource.document and f"{parent}/{rest[0]}" not in raw.resource.document


def _ruled_out_values(node: Node) -> Iterator[Finding]:
    """Warns of each member of `enum`, and of a `const`, that the `type` beside it rejects."""
    if "type" not in node:
        return
    allowed = {*node.types, "integer"} if "number" in node.types else node.types
    listed = [(node.place("enum", index), value) for index, value in enumerate(node.get("enum", ()))]
    listed += [(node.place("const"), node["const"])] if "const" in node else []
    for place, value in listed:
        if (kind := kind_of(value)) not in allowed:
            message = f'{brief(value)} can never be valid, because "type" is {brief(node["type"])}.'
            remedy = "Put it in quotes" if "string" in node.types else "Correct it"
            fix = f'{remedy}, or add "{kind}" to "type".'
            yield replace(place.finding(RuleName.VALUE_RULED_OUT, message, fix), level="warning")


def _new_conjunct(node: Node) -> Node:
    """Appends an empty member to the node's `allOf`, and returns it."""
    member = node.with_only(())
    node.setdefault("allOf", []).append(member)
    return member


def _refuse_endless_references(schema: Schema) -> None:
    """Refuses references that loop, or run on past the limit, without entering a property or an item."""
    in_place = {
        name: [node.ref for node in definition.walk(keywords.IN_PLACE) if node.ref]
        for name, definition in schema.definitions.items()
    }
    try:
        order = list(TopologicalSorter(in_place).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        finding = schema.definitions[cycle[0]].origin.finding(
            RuleName.REF_LOOP,
            f"The references {' > '.join(cycle[:10])} form a loop that no document can finish.",
            "A type may contain itself only inside a property or an item.",
        )
        raise SpecmillError(finding) from error
    lengths: dict[str, int] = {}
    for name in order:
        lengths[name] = 1 + max((lengths[target] for target in in_place[name]), default=0)
        if lengths[name] > MAX_DEPTH:
            finding = schema.definitions[name].origin.finding(
                RuleName.SCHEMA_TOO_COMPLEX,
                f"{name} is defined through a chain of references longer than the limit of {MAX_DEPTH}.",
                "Refer to the end of the chain directly.",
            )
            raise SpecmillError(finding)
