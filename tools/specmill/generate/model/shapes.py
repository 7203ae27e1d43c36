"""The typed model: what a type system can say of a schema.

A shape accepts every value that its schema accepts, and may accept more.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from specmill.schema.model import Node, Schema
from specmill.schema.values import Json, identity


@dataclass(frozen=True)
class Primitive:
    name: str


ANY, NEVER = Primitive("any"), Primitive("never")
STRING, NUMBER, INTEGER = Primitive("string"), Primitive("number"), Primitive("integer")
BOOLEAN, NULL = Primitive("boolean"), Primitive("null")


@dataclass(frozen=True)
class Const:
    value: Json = field(compare=False)
    key: object = field(init=False)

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
    nodes: tuple[Node, ...] = field(compare=False)
    """The subschemas that declare it, the most specific last."""
    cases: tuple["Field", ...] = field(default=(), compare=False)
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
