"""The typed model: what a type system can say of a schema.

A shape accepts every value that its schema accepts, and may accept more.

What the subschemas of a type or field say about it, beyond its shape.

`{@link X}` in descriptions.

How the objects of a model are used, which decides how TypeScript declares them.

Which named objects an object can be declared to extend, so that the schema's `allOf` shows in code.
"""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

from specmill.schema.examples import find_type
from specmill.schema.model import Node, Schema
from specmill.schema.values import Json, identity, kind_of


@dataclass(frozen=True)
class Primitive:
    name: str


ANY, NEVER = Primitive("any"), Primitive("never")
STRING, NUMBER, INTEGER = Primitive("string"), Primitive("number"), Primitive("integer")
BOOLEAN, NULL = Primitive("boolean"), Primitive("null")


@dataclass(frozen=True)
class Const:
    value: Json = dataclasses.field(compare=False)
    key: object = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", identity(self.value))


@dataclass(frozen=True)
class Named:
    name: str


@dataclass(frozen=True)
class Array:
    prefix: tuple["Shape", ...] = ()
    rest: "Shape" = ANY
    min_items: int = 0


@dataclass(frozen=True)
class Map:
    """The keys of an object that no field declares."""

    rest: "Shape" = ANY
    patterns: tuple[tuple[str, "Shape"], ...] = ()


@dataclass(frozen=True)
class Field:
    key: str
    shape: "Shape"
    required: bool
    nodes: tuple[Node, ...] = dataclasses.field(compare=False)
    """The subschemas that declare it, the most specific last."""
    cases: tuple["Field", ...] = dataclasses.field(default=(), compare=False)
    """The field in each way that its object's unions and conditions can turn out, if there are several."""


@dataclass(eq=False)
class Object:
    fields: tuple[Field, ...]
    others: Map
    variants: tuple[tuple[Field, ...], ...]
    """If there are any, a value also fits one of these narrower sets of fields."""
    nodes: tuple[Node, ...]
    """The subschemas that a value satisfies."""
    expects_other_keys: bool
    """Whether the schema itself speaks of undeclared keys, or declares none. Elsewhere one is a typo."""
    name: str = ""


@dataclass(frozen=True)
class Union:
    members: tuple["Shape", ...]


Shape: TypeAlias = Primitive | Const | Named | Array | Map | Object | Union

_ALL_BUT_OBJECTS: frozenset[Shape] = frozenset({STRING, NUMBER, BOOLEAN, NULL, Array()})


@dataclass(frozen=True)
class Definition:
    name: str
    shape: Shape
    nodes: tuple[Node, ...]
    nested: tuple[Object, ...]
    """The objects that have no definition of their own and first appear inside this one."""


@dataclass(frozen=True)
class TypedModel:
    schema: Schema
    definitions: Mapping[str, Definition]
    shape_of: Callable[[Sequence[Node]], Shape]
    """The shape of any subschemas together. An object that no definition holds gets a name of its own."""

    def all_shapes(self) -> list[Shape]:
        """Every shape in every definition, each once."""
        seen: set[int] = set()
        return [shape for definition in self.definitions.values() for shape in walk(definition.shape, seen)]

    def resolved(self, shape: Shape) -> Shape:
        """The shape behind a name."""
        while isinstance(shape, Named):
            shape = self.definitions[shape.name].shape
        return shape


def members_of(shape: Shape) -> tuple[Shape, ...]:
    """The members of a union, or the shape itself."""
    return shape.members if isinstance(shape, Union) else (shape,)


def union(shapes: Iterable[Shape]) -> Shape:
    """The simplest shape that accepts what any of the shapes accepts."""
    members = dict.fromkeys(member for shape in shapes for member in members_of(shape) if member != NEVER)
    if ANY in members or members.keys() >= _ALL_BUT_OBJECTS | {Map()}:
        return ANY
    if NUMBER in members:
        members.pop(INTEGER, None)
    return Union(tuple(members)) if len(members) > 1 else next(iter(members), NEVER)


def untyped_object(shape: Shape) -> Object | None:
    """The object in a schema that lists properties but no `type`, and so lets every other value pass."""
    rest = set(members_of(shape)) - _ALL_BUT_OBJECTS
    if len(rest) == 1 and len(members_of(shape)) > len(_ALL_BUT_OBJECTS):
        return only if isinstance(only := rest.pop(), Object) else None
    return None


def own_object(shape: Shape) -> Object | None:
    """The object that the shape describes, with or without a `type`. Names are not followed."""
    return shape if isinstance(shape, Object) else untyped_object(shape)


def parts(shape: Shape) -> Iterator[Shape]:
    """The shapes directly inside this one."""
    match shape:
        case Array():
            yield from (*shape.prefix, shape.rest)
        case Map():
            yield from (*(value for _, value in shape.patterns), shape.rest)
        case Object():
            yield from (each.shape for fields in (shape.fields, *shape.variants) for each in fields)
            yield shape.others
        case Union():
            yield from shape.members


def objects_in(shapes: Iterable[Shape]) -> Iterator[Object]:
    """The outermost objects in the shapes. Names are not followed."""
    for shape in shapes:
        yield from [shape] if isinstance(shape, Object) else objects_in(parts(shape))


def walk(shape: Shape, seen: set[int]) -> Iterator[Shape]:
    """The shape and all inside it that are not yet `seen`. Names are not followed."""
    if id(shape) not in seen:
        seen.add(id(shape))
        yield shape
        for part in parts(shape):
            yield from walk(part, seen)


def own_parts(nodes: Sequence[Node]) -> Iterator[Node]:
    """The nodes and their `allOf` members, the most specific first. References are not followed."""
    for node in reversed(nodes):
        yield from node.walk({"allOf"})


def own_description(node: Node) -> str:
    """The node's description without spare white space, or an empty string."""
    return "\n".join(line.rstrip() for line in node.get("description", "").strip().splitlines())


def description_of(nodes: Sequence[Node]) -> str:
    """The most specific description, or an empty string."""
    return next(filter(None, map(own_description, own_parts(nodes))), "")


def said_by(nodes: Sequence[Node]) -> dict[str, Json]:
    """Each keyword of the nodes and their `allOf` members, with its most specific value."""
    return {key: value for part in reversed(list(own_parts(nodes))) for key, value in part.items()}


def is_deprecated(nodes: Sequence[Node]) -> bool:
    """Whether any of the nodes, or of their `allOf` members, says so."""
    return any(part.get("deprecated") for part in own_parts(nodes))


LINK = re.compile(r"\{@link(?:code|plain)?\s+([^{}\s][^{}]{0,300})\}")
_TARGET_AND_LABEL = re.compile(r"([^\s|]*)\s*\|?\s*(.*)", re.DOTALL)


def read_link(inside: str, schema: Schema) -> tuple[str | None, str]:
    """The target (a type, `Type.field` or a web address, if it is known) and the label."""
    match = _TARGET_AND_LABEL.match(" ".join(inside.split()))
    assert match
    target, label = match.groups()
    if re.match(r"https?://", target):
        return target, label or target
    name, dot, member = target.partition(".")
    if name and re.fullmatch(r"[\w.]*", target) and (known := find_type(schema, name)):
        return known + dot + member, label or known + dot + member
    # Schemas exported from TypeScript run the label into the name: {@link PingRequestping}.
    for end in range(len(target) - 1, 0, -1):
        if (
            target[:end] in schema.types
            and (target[end].islower() or target[end] == "`")
            and len(target) - end > 2
        ):
            return target[:end], f"{target[end:]} {label}".strip()
    return None, label or target


def replace_links(text: str, schema: Schema, spell: Callable[[str | None, str], str]) -> str:
    """The text with each link replaced by `spell(target, label)`."""
    return LINK.sub(lambda match: spell(*read_link(match[1], schema)), text)


def passed_as_maps(model: TypedModel) -> set[Object]:
    """The objects that code will pass where any keys are allowed, which TypeScript refuses for an interface.

    An object that declares every field of another one is taken for a special case of it, as a request
    for one method is of the general request. Then its `params` must fit the other's map of any keys.
    """
    objects = [shape for shape in model.all_shapes() if isinstance(shape, Object)]
    declaring: dict[str, set[Object]] = defaultdict(set)
    for shape in objects:
        for field in shape.fields:
            declaring[field.key].add(shape)
    passed: set[Object] = set()
    for general in objects:
        maps = {field.key for field in general.fields if model.resolved(field.shape) == Map()}
        is_open = general.expects_other_keys and general.others == Map()
        if not (maps or is_open):
            continue
        special = set.intersection(*(declaring[field.key] for field in general.fields)) - {general}
        if is_open:
            passed |= special
        for field in (field for shape in special for field in shape.fields if field.key in maps):
            passed.update(_objects_in(model, field.shape))
    return {shape for shape in passed if not shape.expects_other_keys}


def _objects_in(model: TypedModel, shape: Shape) -> Iterator[Object]:
    for member in members_of(model.resolved(shape)):
        resolved = model.resolved(member)
        if isinstance(resolved, Object):
            yield resolved
        elif resolved is not member:
            yield from _objects_in(model, resolved)


class Hierarchy:
    """The bases of each object, where a type checker will agree that it narrows them.

    A `structural` language (TypeScript) compares objects by their fields, and lets a list of a narrow type
    stand for a list of a wide one. Python does neither. `may_extend(base, child)` adds further terms.
    """

    def __init__(
        self, model: TypedModel, may_extend: Callable[[Object, Object], bool], *, structural: bool
    ) -> None:
        self._model = model
        self._may_extend = may_extend
        self._structural = structural
        self._bases: dict[Object, list[Object]] = {}
        self._answers: dict[tuple[Shape, Shape], bool] = {}
        self._stand_ins: dict[Object, type] = {}

    def bases(self, child: Object) -> list[Object]:
        """The direct bases, none of which extends another."""
        if child not in self._bases:
            # A recursive field that asks meanwhile hears of no bases, which is the cautious answer.
            self._bases[child] = []
            sound = [base for base in self._candidates(child) if self._extends(child, base)]
            further = {ancestor for base in sound for ancestor in self.ancestors(base)}
            direct = [base for base in sound if base not in further]
            self._bases[child] = direct if self._structural else self._in_one_order(child, direct)
        return self._bases[child]

    def ancestors(self, child: Object) -> set[Object]:
        """The bases, their bases, and so on."""
        found = list(self.bases(child))
        for each in found:
            found += [base for base in self.bases(each) if base not in found]
        return set(found)

    def own_fields(self, child: Object) -> list[Field]:
        """The fields to declare: those that are new, or that differ from what some base says."""
        inherited: dict[str, list[Field]] = {}
        for base in self.bases(child):
            for field in base.fields:
                inherited.setdefault(field.key, []).append(field)

        def is_inherited(field: Field) -> bool:
            text = description_of(field.nodes)
            above = inherited.get(field.key, [])
            return bool(above) and all(each == field and description_of(each.nodes) == text for each in above)

        return [field for field in child.fields if not is_inherited(field)]

    def _in_one_order(self, child: Object, bases: list[Object]) -> list[Object]:
        """As many of the bases as Python can put into one order of lookup, found by trying empty classes."""
        kept: list[Object] = []
        self._stand_ins[child] = type("StandIn", (), {})
        for base in bases:
            with suppress(TypeError, KeyError):
                above = tuple(self._stand_ins[each] for each in (*kept, base))
                self._stand_ins[child] = type("StandIn", above, {})
                kept.append(base)
        return kept

    def _candidates(self, child: Object) -> list[Object]:
        definitions = self._model.definitions
        names = (part.ref for node in child.nodes for part in own_parts([node]) if part.ref in definitions)
        shapes = (self._resolved(definitions[str(name)].shape) for name in names)
        return list(dict.fromkeys(each for each in shapes if isinstance(each, Object) and each is not child))

    def _extends(self, child: Object, base: Object) -> bool:
        if not self._may_extend(base, child):
            return False
        own = {field.key: field for field in child.fields}
        return all(field.key in own and self._overrides(own[field.key], field) for field in base.fields)

    def _overrides(self, field: Field, above: Field) -> bool:
        if above.required and not field.required:
            return False
        if self._structural and self._resolved(above.shape) == Map():
            # The printer declares an object in this place so that it fits a map.
            members = members_of(self._resolved(field.shape))
            return all(isinstance(self._resolved(member), Object | Map) for member in members)
        return self._narrows(field.shape, above.shape)

    def _narrows(self, narrow: Shape, wide: Shape) -> bool:
        """Whether the checker is sure to take `narrow` for `wide`."""
        pair = self._resolved(narrow), self._resolved(wide)
        if pair not in self._answers:
            # If recursion leads back to this pair, the cautious answer is no.
            self._answers[pair] = False
            self._answers[pair] = self._compare(*pair)
        return self._answers[pair]

    def _compare(self, narrow: Shape, wide: Shape) -> bool:
        if narrow in (wide, NEVER) or wide == ANY:
            return True
        match narrow, wide:
            case Union(), _:
                return all(self._narrows(member, wide) for member in members_of(narrow))
            case _, Union():
                return any(self._narrows(narrow, member) for member in members_of(wide))
            case Const(value=value), Primitive():
                return self._narrows(Primitive(kind_of(value)), wide)
            case (Array(), Array(prefix=(), min_items=least, rest=rest)) if not (least and self._structural):
                return self._holds_only(narrow, rest)
            case (Map(), Map(patterns=(), rest=rest)):
                return self._holds_only(narrow, rest)
            case (Object() as child, Object() as base):
                return base in self.ancestors(child) or self._has_fields_of(child, base)
        return (narrow, wide) == (INTEGER, NUMBER)

    def _holds_only(self, container: Shape, wide: Shape) -> bool:
        if self._structural:
            return all(self._narrows(part, wide) for part in parts(container))
        return wide == ANY or set(parts(container)) == {wide}

    def _has_fields_of(self, child: Object, base: Object) -> bool:
        own = {field.key: field for field in child.fields}
        return (self._structural and self._may_extend(base, child)) and all(
            field.key in own
            and own[field.key].required >= field.required
            and self._narrows(own[field.key].shape, field.shape)
            for field in base.fields
        )

    def _resolved(self, shape: Shape) -> Shape:
        """In Python, a schema that lists properties but no type is a class like any other."""
        shape = self._model.resolved(shape)
        return shape if self._structural else own_object(shape) or shape
