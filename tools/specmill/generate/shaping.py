"""Names for nested object types: after their title, or their parent and field.

Builds the typed model of a schema.
"""

from collections.abc import Container, Sequence
from dataclasses import replace
from functools import partial

from specmill.generate.cases import Case, Choice, Logic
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
    Union,
    own_object,
    parts,
    union,
    walk,
)
from specmill.schema.model import Node, Schema, kinds_of, only_requires
from specmill.schema.type_names import Names, names_from_title, pascal_case, singular, type_name


class NestedNames:
    def __init__(self, schema: Schema) -> None:
        self._names = Names(schema.definitions)
        self._wishes: dict[int, tuple[str, ...]] = {}
        for name, node in schema.definitions.items():
            self._visit(node, (name,))

    def claim(self, nodes: tuple[Node, ...]) -> str:
        """A new name for the type that the nodes describe together."""
        wishes = next(
            (self._wishes[id(node)] for node in reversed(nodes) if id(node) in self._wishes), ("Nested",)
        )
        return self._names.claim(*wishes, f"{wishes[-1]}Object")

    def _visit(self, node: Node, path: tuple[str, ...]) -> None:
        if id(node) in self._wishes:
            return
        titled = names_from_title(node.get("title", ""))
        self._wishes[id(node)] = (*titled, type_name(path[0] + "".join(path[1:][-2:])))
        for key, member in node.get("properties", {}).items():
            self._visit(member, (*path, pascal_case(key) or "Field"))
        for keyword in ("anyOf", "oneOf"):
            branches = node.get(keyword, ())
            records = [branch for branch in branches if "properties" in branch]
            for number, branch in enumerate(branches, 1):
                # Only objects get a name, so a branch with no rival among them needs no mark.
                needs_mark = branch.ref or ("properties" in branch and len(records) > 1)
                self._visit(
                    branch, (*path, branch.ref or _tag(branch) or f"Option{number}") if needs_mark else path
                )
        for number, item in enumerate(node.get("prefixItems", ()), 1):
            self._visit(item, (*path, f"Item{number}"))
        for item in node.children({"items", "unevaluatedItems", "contains"}):
            self._visit(item, (*path[:-1], singular(path[-1])))
        for value in node.children({"additionalProperties", "patternProperties", "unevaluatedProperties"}):
            self._visit(value, (*path, "Value"))
        for part in node.children():
            self._visit(part, path)


def _tag(branch: Node) -> str:
    """What sets a branch of a union apart: a constant in it, or its only required property."""
    for member in branch.get("properties", {}).values():
        values = [member["const"]] if "const" in member else member.get("enum", ())
        if len(values) == 1 and isinstance(values[0], str) and values[0][:1].isalpha():
            return pascal_case(values[0])
    required = branch.get("required", ())
    return pascal_case(required[0]) if len(required) == 1 else ""


MAX_NESTING = 40
"""Python and TypeScript refuse very deep type expressions, so below this a value is typed as any."""
MAX_TUPLE = 16
MAX_COPIES = 64
"""Tuples and key patterns repeat their element's type, which multiplies as they nest."""
STEPS_PER_NODE = 50

_SHAPING = frozenset(
    {"const", "enum", "properties", "required", "additionalProperties", "patternProperties", "propertyNames"}
    | {"items", "prefixItems", "minItems", "maxItems", "anyOf", "oneOf", "if", "not"}
    | {"dependentRequired", "dependentSchemas"}
)
_OTHER_KEYS = frozenset(
    {"additionalProperties", "patternProperties", "unevaluatedProperties", "propertyNames"}
)
_Key = tuple[frozenset[int], frozenset[Choice]]


def typed_model(schema: Schema) -> TypedModel:
    """The shape of each named type, and a name for each object inside one."""
    return _Shaper(schema).model()


class _Shaper:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._logic = Logic(schema)
        self._names = NestedNames(schema)
        self._defined_as = {id(node): name for name, node in schema.definitions.items()}
        self._known: dict[_Key, Shape] = {}
        self._open: dict[_Key, str | None] = {}
        self._recursive: dict[str, tuple[Shape, tuple[Node, ...]]] = {}
        self._opened: dict[int, tuple[Case, set[int]]] = {}
        self._steps_left = 0

    def model(self) -> TypedModel:
        definitions: dict[str, Definition] = {}
        seen: set[int] = set()
        pending = list(self._schema.types)
        for name in pending:
            if name in definitions:
                continue
            shape, nodes = self._recursive.get(name) or self._definition(self._schema.definitions[name])
            if (own := own_object(shape)) and own.name:
                shape = Named(own.name)
            elif own:
                own.name = name
            inside = list(walk(shape, seen))
            nested = tuple(part for part in inside if isinstance(part, Object) and not part.name)
            for part in nested:
                part.name = self._names.claim(part.nodes)
            definitions[name] = Definition(name, shape, nodes, nested)
            pending += [part.name for part in inside if isinstance(part, Named)]
        self._steps_left = STEPS_PER_NODE * len(seen)
        return TypedModel(self._schema, definitions, partial(self._further_shape, definitions))

    def _further_shape(self, defined: Container[str], nodes: Sequence[Node]) -> Shape:
        shape = self._shape(nodes)
        inside = list(walk(shape, set()))
        if any(isinstance(part, Named) and part.name not in defined for part in inside):
            return ANY
        for part in inside:
            if isinstance(part, Object) and not part.name:
                part.name = self._names.claim(part.nodes)
        return shape

    def _definition(self, node: Node) -> tuple[Shape, tuple[Node, ...]]:
        case = self._logic.case([node])
        # Merged types can multiply; past this budget the rest of the definition is typed as any.
        self._steps_left = 2000 + STEPS_PER_NODE * sum(1 for _ in node.walk())
        return self._reference(case, node) or self._build(case, (node,)), (node,)

    def _shape(
        self, nodes: Sequence[Node], base: Case | None = None, settles: Sequence[Choice] = ()
    ) -> Shape:
        case = self._logic.case(nodes, base, settles)
        if named := self._reference(case):
            return named
        key = (frozenset(id(atom) for atom in case.atoms if not atom.is_true), case.settled)
        if not key[0]:
            return ANY
        if key in self._known:
            return self._known[key]
        if key in self._open:
            name = self._open[key] = self._open[key] or self._names.claim(case.atoms)
            return Named(name)
        self._steps_left -= 1
        if len(self._open) >= MAX_NESTING or self._steps_left < 0:
            return ANY
        self._open[key] = None
        holding = (*Case(base.atoms, case.settled).remainder(), *nodes) if base else tuple(nodes)
        shape = self._build(case, holding)
        if name := self._open.pop(key) or "":
            self._recursive[name], shape = (shape, holding), Named(name)
        self._known[key] = shape
        return shape

    def _reference(self, case: Case, being_defined: Node | None = None) -> Named | None:
        """The definition that says all there is to say of the case's shape, if one does."""
        for atom in reversed(case.atoms):
            if id(atom) not in self._defined_as or atom is being_defined:
                continue
            if id(atom) not in self._opened:
                opened = self._logic.case([atom])
                self._opened[id(atom)] = (opened, {id(part) for part in opened.atoms})
            inner, own = self._opened[id(atom)]
            if not any(choice[0] in own for choice in case.settled) and all(
                _adds_nothing(other, inner, case.settled)
                for other in reversed(case.atoms)
                if id(other) not in own
            ):
                return Named(self._defined_as[id(atom)])
        return None

    def _build(self, case: Case, nodes: tuple[Node, ...]) -> Shape:
        if (values := self._logic.values(case)) is not None:
            return _constants(values)
        if not case.having("properties"):
            for choice, alternatives in self._logic.choices(case):
                if choice[1] in ("anyOf", "oneOf") and not any(
                    only_requires(each[0]) for each in alternatives
                ):
                    return union(self._shape(branch, case, [choice]) for branch in alternatives)
        members: list[Shape] = []
        object_cases = []
        for outcome in self._logic.cases(case):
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
        length = max(map(len, case.having("prefixItems")), default=0)
        least = max(case.having("minItems"), default=0)
        most = min(case.having("maxItems"), default=None)
        items = [self._shape(case.item(index)) for index in range(length + 1)]
        if NEVER in items:
            most = items.index(NEVER) if most is None else min(most, items.index(NEVER))
        if most is not None and most < least:
            return NEVER
        if _copies(items[length]) * min(max(least + 1, most or 0), MAX_TUPLE) > MAX_COPIES:
            return Array(tuple(items[:length]), items[length], min(least, length))
        if most is not None and (most <= length or (most <= MAX_TUPLE and (length or most - least <= 2))):
            return Array(tuple(items[min(index, length)] for index in range(most)), NEVER, least)
        return Array(tuple(items[:length]), items[length], min(least, max(length, MAX_TUPLE)))

    def _object(self, base: Case, cases: list[Case], nodes: tuple[Node, ...]) -> Shape:
        keys = list(dict.fromkeys(key for case in cases for key in self._keys(case)))
        variants = [(case, [self._field(case, key) for key in keys]) for case in cases]
        variants = [each for each in variants if not any(f.required and f.shape == NEVER for f in each[1])]
        if not variants:
            return NEVER
        maps = list(dict.fromkeys(self._others(case) for case, _ in variants))
        if not keys:
            return union(maps)
        loosest = union(shape for each in maps for shape in (each.rest, *(s for _, s in each.patterns)))
        others = maps[0] if len(maps) == 1 else Map(loosest)
        declared = set(self._keys(base))
        fields = []
        for column in zip(*(own for _, own in variants), strict=True):
            key = column[0].key
            common = self._field(base, key)
            if len({each.shape for each in column}) == 1 or key not in declared:
                written = (
                    common.nodes if key in declared else max((each.nodes for each in column), key=_is_written)
                )
                common = replace(common, shape=union(each.shape for each in column), nodes=written)
            is_required = all(each.required for each in column)
            fields.append(replace(common, required=is_required, cases=column if column[1:] else ()))
        differences = dict.fromkeys(
            tuple(own for own, common in zip(variant, fields, strict=True) if own != common)
            for _, variant in variants
        )
        expects_other_keys = others != Map(NEVER) and _expects_other_keys(cases)
        narrower = () if () in differences else tuple(differences)
        return Object(tuple(fields), others, narrower, nodes, expects_other_keys)

    def _keys(self, case: Case) -> list[str]:
        declared = [key for properties in case.having("properties") for key in properties]
        return [*declared, *case.required, *(self._allowed_keys(case) or ())]

    def _allowed_keys(self, case: Case) -> list[str] | None:
        names = self._logic.case(case.having("propertyNames"))
        values = self._logic.values(names) if "string" in names.kinds else []
        return None if values is None else [value for value in values if isinstance(value, str)]

    def _field(self, case: Case, key: str) -> Field:
        nodes = case.member(key)
        allowed = self._allowed_keys(case) if case.having("propertyNames") else None
        shape = self._shape(nodes) if allowed is None or key in allowed else NEVER
        return Field(key, shape, key in case.required, tuple(nodes))

    def _others(self, case: Case) -> Map:
        if self._allowed_keys(case) is not None or 0 in case.having("maxProperties"):
            return Map(NEVER)
        # A key that one part matches by pattern is still an additional property to a part with no patterns.
        unaware = Case(tuple(atom for atom in case.atoms if "patternProperties" not in atom))
        patterns = dict.fromkeys(
            (pattern, self._shape([*unaware.having("additionalProperties"), node]))
            for members in case.having("patternProperties")
            for pattern, node in members.items()
        )
        others = Map(self._shape(case.having("additionalProperties")), tuple(patterns))
        return others if _copies(others) <= MAX_COPIES else Map(union(parts(others)))


def _expects_other_keys(cases: list[Case]) -> bool:
    atoms = [atom for case in cases for atom in case.atoms]
    is_spoken_of = any(not _OTHER_KEYS.isdisjoint(atom) for atom in atoms)
    return is_spoken_of or not any(atom.get("properties") and atom.written is not None for atom in atoms)


def _copies(shape: Shape) -> int:
    """How many times the innermost type is spelled out."""
    if isinstance(shape, Object):
        return 1
    own = max(len(shape.prefix), shape.min_items) + 1 if isinstance(shape, Array) else 1
    own += isinstance(shape, Map) and bool(shape.patterns)
    return own * max(map(_copies, set(parts(shape))), default=1)


def _constants(values: list[object]) -> Shape:
    members = tuple(dict.fromkeys(NULL if value is None else Const(value) for value in values))
    return Union(members) if len(members) > 1 else union(members)


def _adds_nothing(atom: Node, inner: Case, settled: frozenset[Choice]) -> bool:
    shaping = [key for key in _SHAPING.intersection(atom) if (id(atom), key, "") not in settled]
    if "additionalProperties" in shaping and atom["additionalProperties"].is_true:
        shaping.remove("additionalProperties")
    return not shaping and set(inner.kinds) <= set(kinds_of(atom))


def _is_written(nodes: tuple[Node, ...]) -> bool:
    return any(isinstance(node.written, dict) for node in nodes)
