"""Builds the typed model of a schema, and names each nested object after its title, or its place."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

from specmill.generate.cases import TRUE, Case, Choice, Logic
from specmill.generate.shapes import (
    ANY,
    NEVER,
    NULL,
    Array,
    Const,
    Definition,
    Field,
    Map,
    Named,
    Object,
    Primitive,
    Shape,
    TypedModel,
    described_object,
    parts,
    union,
    walk,
)
from specmill.schema.model import Node, Schema, kinds_of, listed_values, only_requires
from specmill.schema.type_names import Names, names_from_title, pascal_case, singular, type_name
from specmill.schema.values import Json, identity

_MAX_NESTING = 40
"""Python and TypeScript refuse very deep type expressions, so below this depth a value is typed as any."""
_MAX_TUPLE = 16
_MAX_COPIES = 64
"""Tuples and key patterns repeat their element's type, which multiplies as they nest."""
_STEPS_PER_NODE = 50

_SHAPING = frozenset(
    {"const", "enum", "properties", "required", "additionalProperties", "patternProperties", "propertyNames"}
    | {"items", "prefixItems", "minItems", "maxItems", "anyOf", "oneOf", "if", "not"}
    | {"dependentRequired", "dependentSchemas"}
)
"""The keywords, apart from `type`, that can change a shape."""
_FOR_OTHER_KEYS = frozenset({"additionalProperties", "patternProperties", "unevaluatedProperties"})

_Key = tuple[frozenset[int], frozenset[Choice]]
"""What identifies a case: the `id()` of its nodes, and its settled choices."""


def typed_model(schema: Schema) -> TypedModel:
    """Works out the shape of each named type, and a name for each object inside one."""
    return _Shaper(schema).model()


class _Shaper:
    """Turns the cases of one schema into shapes. Each case is shaped once, so equal objects are shared."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._logic = Logic(schema)
        self._names = _NestedNames(schema)
        self._finished: dict[_Key, Shape] = {}
        self._in_progress: dict[_Key, str] = {}
        """The cases that are being shaped. One gets a name if it turns out to contain itself."""
        self._recursive: dict[str, tuple[Shape, tuple[Node, ...]]] = {}
        self._expanded = cache(self._expand)
        self._steps_left = 0

    def model(self) -> TypedModel:
        definitions: dict[str, Definition] = {}
        seen: set[int] = set()
        pending = list(self._schema.types)
        for name in pending:
            if name in definitions:
                continue
            shape, nodes = self._recursive.get(name) or self._definition(self._schema.definitions[name])
            if (described := described_object(shape)) and described.name:
                shape = Named(described.name)
            elif described:
                described.name = name
            inside = list(walk(shape, seen))
            definitions[name] = Definition(name, shape, nodes, tuple(self._name_objects(inside)))
            pending += [part.name for part in inside if isinstance(part, Named)]
        self._steps_left = _STEPS_PER_NODE * len(seen)
        return TypedModel(self._schema, self._logic, definitions, partial(self._later_shape, definitions))

    def _later_shape(self, defined: Container[str], nodes: Sequence[Node]) -> Shape:
        """Shapes subschemas once the model is complete, when no definition can be added."""
        shape = self._shape(nodes)
        inside = list(walk(shape, set()))
        if any(isinstance(part, Named) and part.name not in defined for part in inside):
            return ANY
        self._name_objects(inside)
        return shape

    def _name_objects(self, shapes: Iterable[Shape]) -> list[Definition]:
        """Names the objects that have no name yet, and returns a definition of each."""
        unnamed = [shape for shape in shapes if isinstance(shape, Object) and not shape.name]
        for shape in unnamed:
            shape.name = self._names.claim(shape.nodes)
        return [Definition(shape.name, shape, shape.nodes) for shape in unnamed]

    def _definition(self, node: Node) -> tuple[Shape, tuple[Node, ...]]:
        case = self._logic.case([node])
        # Merged types can multiply. Past this budget, the rest of the definition is typed as any.
        self._steps_left = 2000 + _STEPS_PER_NODE * len(list(node.walk()))
        return self._reference(case, node) or self._build(case, (node,)), (node,)

    def _shape(
        self, nodes: Sequence[Node], base: Case | None = None, settles: Sequence[Choice] = ()
    ) -> Shape:
        """Returns the shape of the values that meet `base` and all the nodes."""
        case = self._logic.case(nodes, base, settles)
        if named := self._reference(case):
            return named
        key = (frozenset(id(node) for node in case.nodes if not node.is_true), case.settled)
        if not key[0]:
            return ANY
        if key in self._in_progress:
            self._in_progress[key] = self._in_progress[key] or self._names.claim(case.nodes)
            return Named(self._in_progress[key])
        if key not in self._finished:
            self._steps_left -= 1
            if len(self._in_progress) >= _MAX_NESTING or self._steps_left < 0:
                return ANY
            self._in_progress[key] = ""
            holding = (*Case(base.nodes, case.settled).remainder(), *nodes) if base else tuple(nodes)
            self._finished[key] = self._build(case, holding)
            if name := self._in_progress.pop(key):
                self._recursive[name] = (self._finished[key], holding)
                self._finished[key] = Named(name)
        return self._finished[key]

    def _reference(self, case: Case, being_defined: Node | None = None) -> Named | None:
        """Finds a definition that has the same shape as the whole case."""
        for node in reversed(case.nodes):
            name = self._schema.names_by_id.get(id(node))
            if name and node is not being_defined:
                kinds, included = self._expanded(name)
                is_split = any(choice[0] in included for choice in case.settled)
                others = (other for other in reversed(case.nodes) if id(other) not in included)
                if not (is_split or any(_narrows_shape(other, kinds, case) for other in others)):
                    return Named(name)
        return None

    def _expand(self, name: str) -> tuple[set[str], set[int]]:
        """Returns the kinds that a definition allows, and the `id()` of each node that it includes."""
        case = self._logic.case([self._schema.definitions[name]])
        return set(case.kinds), set(map(id, case.nodes))

    def _build(self, case: Case, nodes: tuple[Node, ...]) -> Shape:
        """Spells out the shape of a case. An object that results gets `nodes` as its subschemas."""
        if (values := self._logic.values(case)) is not None:
            return _constants(values)
        # A union beside `properties` stays one object with variants. Any other is a union of types.
        if not case.values_of("properties"):
            for choice, alternatives in self._logic.choices(case):
                is_union = choice[1] in ("anyOf", "oneOf")
                if is_union and not any(only_requires(branch[0]) for branch in alternatives):
                    return union(self._shape(branch, case, [choice]) for branch in alternatives)
        members: list[Shape] = []
        object_cases = []
        for outcome in self._logic.outcomes(case):
            if (values := self._logic.values(outcome)) is not None:
                members.append(_constants(values))
                continue
            for kind in outcome.kinds:
                if kind == "object":
                    object_cases.append(outcome)
                else:
                    members.append(self._array(outcome) if kind == "array" else Primitive(kind))
        return union([self._object(case, object_cases, nodes), *members])

    def _array(self, case: Case) -> Shape:
        length = max(map(len, case.values_of("prefixItems")), default=0)
        least = max(case.values_of("minItems"), default=0)
        items = tuple(self._shape(case.item(index)) for index in range(length + 1))
        forbidden = [index for index, item in enumerate(items) if item == NEVER]
        most = min([*case.values_of("maxItems"), *forbidden], default=None)
        prefix, rest = items[:length], items[length]
        if most is not None and most < least:
            return NEVER
        if _copies(rest) * min(max(least + 1, most or 0), _MAX_TUPLE) > _MAX_COPIES:
            return Array(prefix, rest, min(least, length))
        if most is not None and (most <= length or (most <= _MAX_TUPLE and (length or most - least <= 2))):
            return Array((prefix + (rest,) * most)[:most], NEVER, least)
        return Array(prefix, rest, min(least, max(length, _MAX_TUPLE)))

    def _object(self, base: Case, cases: list[Case], nodes: tuple[Node, ...]) -> Shape:
        """Merges the outcomes of `base` that allow an object into one object with variants."""
        keys = dict.fromkeys(key for case in cases for key in self._keys(case))
        variants = [(case, [self._field(case, key) for key in keys]) for case in cases]
        variants = [
            (case, fields)
            for case, fields in variants
            if not any(field.required and field.shape == NEVER for field in fields)
        ]
        maps = list(dict.fromkeys(self._other_keys(case) for case, _ in variants))
        if not (keys and variants):
            return union(maps)
        values = (value for shape in maps for value in (shape.rest, *parts(shape)))
        others = maps[0] if len(maps) == 1 else Map(union(values))
        declared = set(self._keys(base))
        common = tuple(
            _common_field(self._field(base, column[0].key), column, column[0].key in declared)
            for column in zip(*(fields for _, fields in variants), strict=True)
        )
        differences = dict.fromkeys(
            tuple(field for field, general in zip(fields, common, strict=True) if field != general)
            for _, fields in variants
        )
        expects_other_keys = others != Map(NEVER) and _expects_other_keys(cases)
        return Object(
            common, others, () if () in differences else tuple(differences), nodes, expects_other_keys
        )

    def _keys(self, case: Case) -> list[str]:
        declared = [key for properties in case.values_of("properties") for key in properties]
        return [*declared, *case.required, *(self._allowed_keys(case) or ())]

    def _allowed_keys(self, case: Case) -> list[str] | None:
        """Returns the keys that `propertyNames` lists, or None if it lists none."""
        names = self._logic.case(case.values_of("propertyNames"))
        values = self._logic.values(names) if "string" in names.kinds else []
        return None if values is None else [value for value in values if isinstance(value, str)]

    def _field(self, case: Case, key: str) -> Field:
        nodes = case.member(key)
        allowed = self._allowed_keys(case) if case.values_of("propertyNames") else None
        shape = self._shape(nodes) if allowed is None or key in allowed else NEVER
        return Field(key, shape, key in case.required, tuple(nodes))

    def _other_keys(self, case: Case) -> Map:
        """Returns the shapes of the values under the keys that the case does not declare."""
        if self._allowed_keys(case) is not None or 0 in case.values_of("maxProperties"):
            return Map(NEVER)
        # A key that one node matches by pattern is still an additional property to a node with no patterns.
        patternless = Case(tuple(node for node in case.nodes if "patternProperties" not in node))
        patterns = dict.fromkeys(
            (pattern, self._shape([*patternless.values_of("additionalProperties"), node]))
            for members in case.values_of("patternProperties")
            for pattern, node in members.items()
        )
        others = Map(self._shape(case.values_of("additionalProperties")), tuple(patterns))
        return others if _copies(others) <= _MAX_COPIES else Map(union(parts(others)))


class _NestedNames:
    """Hands out the names of the types that the schema does not name."""

    def __init__(self, schema: Schema) -> None:
        self._names = Names(schema.definitions)
        self._candidates: dict[int, tuple[str, ...]] = {}
        for name, node in schema.definitions.items():
            self._visit(node, (name,))

    def claim(self, nodes: tuple[Node, ...]) -> str:
        """Takes a new name for the type that the nodes describe together."""
        known = (self._candidates[id(node)] for node in reversed(nodes) if id(node) in self._candidates)
        candidates = next(known, ("Nested",))
        return self._names.claim(*candidates, f"{candidates[-1]}Object")

    def _visit(self, node: Node, path: tuple[str, ...]) -> None:
        """Proposes names for the node and all below it. `path` has a word for each step that led here."""
        if id(node) in self._candidates:
            return
        by_path = type_name(path[0] + "".join(path[1:][-2:]))
        self._candidates[id(node)] = (*names_from_title(node.get("title", "")), by_path)
        for keyword, key, child in node.keyed_children():
            self._visit(child, _extended(path, node, keyword, key))


def _extended(path: tuple[str, ...], parent: Node, keyword: str, key: Json) -> tuple[str, ...]:
    """Adds the word for one step into a subschema, if that step has a word."""
    if keyword == "properties":
        return (*path, pascal_case(key) or "Field")
    if keyword == "prefixItems":
        return (*path, f"Item{key + 1}")
    if keyword in ("items", "unevaluatedItems", "contains"):
        return (*path[:-1], singular(path[-1]))
    if keyword in _FOR_OTHER_KEYS:
        return (*path, "Value")
    if keyword in ("anyOf", "oneOf"):
        branch = parent[keyword][key]
        # Only objects get a name, so the only object among the branches needs no word.
        rivals = (other for other in parent[keyword] if other is not branch and "properties" in other)
        if branch.ref or ("properties" in branch and any(rivals)):
            return (*path, branch.ref or _tag(branch) or f"Option{key + 1}")
    return path


def _tag(branch: Node) -> str:
    """Returns the word that sets a branch of a union apart: a constant in it, or its only required key."""
    for values in map(listed_values, branch.children({"properties"})):
        if len(values) == 1 and isinstance(values[0], str) and values[0][:1].isalpha():
            return pascal_case(values[0])
    required = branch.get("required", ())
    return pascal_case(required[0]) if len(required) == 1 else ""


def _common_field(general: Field, cases: tuple[Field, ...], is_declared: bool) -> Field:
    """Widens a field to fit all its `cases`. `is_declared` says that it is declared outside any branch."""
    if len({case.shape for case in cases}) == 1 or not is_declared:
        nodes = general.nodes if is_declared else max((case.nodes for case in cases), key=_is_written)
        general = replace(general, shape=union(case.shape for case in cases), nodes=nodes)
    return replace(general, required=all(case.required for case in cases), cases=cases if cases[1:] else ())


def _is_written(nodes: tuple[Node, ...]) -> bool:
    """Tells whether the author wrote any of the nodes, as more than `true` or `false`."""
    return any(isinstance(node.written, dict) for node in nodes)


def _expects_other_keys(cases: list[Case]) -> bool:
    nodes = [node for case in cases for node in case.nodes]
    has_rule = any(node.keys() & {*_FOR_OTHER_KEYS, "propertyNames"} for node in nodes)
    return has_rule or not any(node.get("properties") and node.written is not None for node in nodes)


def _copies(shape: Shape) -> int:
    """Counts how many times the innermost type is spelled out."""
    if isinstance(shape, Object):
        return 1
    count = max(len(shape.prefix), shape.min_items) + 1 if isinstance(shape, Array) else 1
    count += isinstance(shape, Map) and bool(shape.patterns)
    return count * max(map(_copies, set(parts(shape))), default=1)


def _constants(values: list[Json]) -> Shape:
    return union(NULL if value is None else Const(value, identity(value)) for value in values)


def _narrows_shape(node: Node, kinds: set[str], case: Case) -> bool:
    """Tells whether a node of the case could change the shape of a definition that allows these kinds."""
    shaping = {keyword for keyword in _SHAPING.intersection(node) if case.is_open(node, keyword)}
    if node.get("additionalProperties", TRUE).is_true:
        shaping.discard("additionalProperties")
    return bool(shaping) or not kinds.issubset(kinds_of(node))
