"""Defines the typed model: what a type system can say of a schema.

Each type has a *shape*, which accepts every value that its schema accepts, and may accept more.
`Hierarchy` finds the named objects that an object can extend, so that the schema's `allOf` shows in code.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

from specmill.generate.cases import Logic
from specmill.schema.model import Node, Schema, description_of, with_all_of
from specmill.schema.values import Json, kind_of


@dataclass(frozen=True)
class Primitive:
    """One kind of JSON scalar, or any value at all, or none."""

    name: str


ANY, NEVER = Primitive("any"), Primitive("never")
STRING, NUMBER, INTEGER = Primitive("string"), Primitive("number"), Primitive("integer")
BOOLEAN, NULL = Primitive("boolean"), Primitive("null")


@dataclass(frozen=True)
class Const:
    """Exactly one JSON value, other than null."""

    value: Json = dataclasses.field(compare=False)
    key: Hashable
    """The `identity` of the value, by which constants are compared."""


@dataclass(frozen=True)
class Named:
    """A reference to a definition."""

    name: str


@dataclass(frozen=True)
class Array:
    """A tuple of the items in `prefix`, followed by any number of `rest`."""

    prefix: tuple["Shape", ...] = ()
    rest: "Shape" = ANY
    min_items: int = 0


@dataclass(frozen=True)
class Map:
    """The values of an object's undeclared keys: by the pattern that a key matches, or else `rest`."""

    rest: "Shape" = ANY
    patterns: tuple[tuple[str, "Shape"], ...] = ()


@dataclass(frozen=True)
class Field:
    """A declared key of an object. If its shape is `NEVER`, the key is forbidden."""

    key: str
    shape: "Shape"
    required: bool
    nodes: tuple[Node, ...] = dataclasses.field(compare=False)
    """The subschemas that declare it, the most specific last."""
    cases: tuple["Field", ...] = dataclasses.field(default=(), compare=False)
    """The field in each way that its object's unions and conditions can turn out, if there are several."""


@dataclass(eq=False)
class Object:
    """An object with declared fields. Two objects are equal only if they are the same."""

    fields: tuple[Field, ...]
    others: Map
    variants: tuple[tuple[Field, ...], ...]
    """If there are any, a value also fits one of these narrower sets of fields."""
    nodes: tuple[Node, ...]
    """The subschemas that a value satisfies."""
    expects_other_keys: bool
    """Whether the schema has a rule for undeclared keys, or declares no key. If not, such a key is a typo."""
    name: str = ""
    """The name of its definition. It is empty only while the model is being built."""


@dataclass(frozen=True)
class Union:
    """A value that fits any of two or more members. Make one with `union`, which simplifies it."""

    members: tuple["Shape", ...]


Shape: TypeAlias = Primitive | Const | Named | Array | Map | Object | Union

_ALL_BUT_OBJECTS: frozenset[Shape] = frozenset({STRING, NUMBER, BOOLEAN, NULL, Array()})


@dataclass(frozen=True)
class Definition:
    """A type that the generated code declares under a name."""

    name: str
    shape: Shape
    nodes: tuple[Node, ...]
    nested: tuple["Definition", ...] = ()
    """The objects that the schema does not name, and that first appear inside this type."""


@dataclass(frozen=True)
class TypedModel:
    """The types of one schema, which is what an output in a programming language prints.

    Declare each of `all_definitions()` under its name. In a type expression, print a `Named` or an `Object`
    by its name, since every object is declared by some definition. Use `described_object` to tell whether a
    definition needs a class or struct.
    """

    schema: Schema
    logic: Logic
    definitions: Mapping[str, Definition]
    shape_of: Callable[[Sequence[Node]], Shape]
    """Gives the shape of any subschemas together. An object that no definition holds gets a new name."""

    def all_definitions(self) -> list[Definition]:
        """Lists each definition after its nested ones."""
        return [inner for outer in self.definitions.values() for inner in (*outer.nested, outer)]

    def all_shapes(self) -> list[Shape]:
        """Lists every shape in every definition, each once."""
        seen: set[int] = set()
        return [shape for definition in self.definitions.values() for shape in walk(definition.shape, seen)]

    def resolved(self, shape: Shape) -> Shape:
        """Follows names to the shape behind them."""
        while isinstance(shape, Named):
            shape = self.definitions[shape.name].shape
        return shape

    def alternatives(self, shape: Shape) -> list[Shape]:
        """Lists the resolved members of a union, with those of the unions that it names."""
        shape = self.resolved(shape)
        if not isinstance(shape, Union):
            return [shape]
        return [inner for member in shape.members for inner in self.alternatives(member)]


def members_of(shape: Shape) -> tuple[Shape, ...]:
    """Returns the members of a union, or else the shape alone."""
    return shape.members if isinstance(shape, Union) else (shape,)


def union(shapes: Iterable[Shape]) -> Shape:
    """Returns the simplest shape that accepts what any of the shapes accepts."""
    members = dict.fromkeys(member for shape in shapes for member in members_of(shape) if member != NEVER)
    if ANY in members or members.keys() >= _ALL_BUT_OBJECTS | {Map()}:
        return ANY
    if NUMBER in members:
        members.pop(INTEGER, None)
    return Union(tuple(members)) if len(members) > 1 else next(iter(members), NEVER)


def described_object(shape: Shape) -> Object | None:
    """Returns the object that the shape describes, if it describes one. Names are not followed.

    This includes an *untyped* object. Its schema lists properties but no `type`, so its shape is a union of
    the object and every other kind of value.
    """
    if isinstance(shape, Union) and _ALL_BUT_OBJECTS.issubset(shape.members):
        shape = union(set(shape.members) - _ALL_BUT_OBJECTS)
    return shape if isinstance(shape, Object) else None


def parts(shape: Shape) -> list[Shape]:
    """Lists the shapes directly inside this one."""
    match shape:
        case Array():
            return [*shape.prefix, shape.rest]
        case Map():
            return [*(value for _, value in shape.patterns), shape.rest]
        case Object():
            fields = chain(shape.fields, *shape.variants)
            return [*(field.shape for field in fields), shape.others]
    return list(shape.members) if isinstance(shape, Union) else []


def objects_in(shapes: Iterable[Shape]) -> Iterator[Object]:
    """Yields the outermost objects in the shapes. Names are not followed."""
    for shape in shapes:
        yield from [shape] if isinstance(shape, Object) else objects_in(parts(shape))


def walk(shape: Shape, seen: set[int]) -> Iterator[Shape]:
    """Yields the shape and all inside it that are not yet `seen`. Names are not followed."""
    if id(shape) not in seen:
        seen.add(id(shape))
        yield shape
        for part in parts(shape):
            yield from walk(part, seen)


class Hierarchy:
    """Finds the bases of each object, where a type checker will agree that the object narrows them.

    A `structural` language (TypeScript) compares objects by their fields, and lets a list of a narrow type
    stand for a list of a wide one. Python does neither. `may_extend(base, child)` adds further rules.
    An `allOf` member that cannot be a base is left out, and the object repeats its fields instead.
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
        """Lists the direct bases, none of which extends another."""
        if child not in self._bases:
            # A recursive field that asks in the meantime gets no bases, which is the cautious answer.
            self._bases[child] = []
            sound = [base for base in self._candidates(child) if self._covers(child, base, self._overrides)]
            indirect = {ancestor for base in sound for ancestor in self._ancestors(base)}
            direct = [base for base in sound if base not in indirect]
            self._bases[child] = direct if self._structural else self._linearizable(child, direct)
        return self._bases[child]

    def fields_to_declare(self, child: Object) -> list[Field]:
        """Lists the fields that are new, or whose type or description differs from that in some base."""
        inherited = defaultdict(set)
        for base in self.bases(child):
            for field in base.fields:
                inherited[field.key].add((field, description_of(field.nodes)))
        return [
            field for field in child.fields if inherited[field.key] != {(field, description_of(field.nodes))}
        ]

    def _ancestors(self, child: Object) -> list[Object]:
        ancestors = list(self.bases(child))
        for ancestor in ancestors:
            ancestors += [base for base in self.bases(ancestor) if base not in ancestors]
        return ancestors

    def _linearizable(self, child: Object, bases: list[Object]) -> list[Object]:
        """Keeps the bases that Python can put into one method resolution order, by trying empty classes."""
        usable: list[Object] = []
        self._stand_ins[child] = type("StandIn", (), {})
        for base in bases:
            with suppress(TypeError, KeyError):
                classes = tuple(self._stand_ins[shape] for shape in (*usable, base))
                self._stand_ins[child] = type("StandIn", classes, {})
                usable.append(base)
        return usable

    def _candidates(self, child: Object) -> list[Object]:
        """Lists the named objects that the child's schema refers to, directly or under `allOf`."""
        names = [part.ref for part in with_all_of(child.nodes[::-1]) if part.ref]
        shapes = dict.fromkeys(
            self._resolved(Named(name)) for name in names if name in self._model.definitions
        )
        return [shape for shape in shapes if isinstance(shape, Object) and shape is not child]

    def _covers(self, child: Object, base: Object, fits: Callable[[Shape, Shape], bool]) -> bool:
        """Tells whether the child has each field of the base, no less required, with a shape that `fits`."""
        fields = {field.key: field for field in child.fields}
        return self._may_extend(base, child) and all(
            field.key in fields
            and fields[field.key].required >= field.required
            and fits(fields[field.key].shape, field.shape)
            for field in base.fields
        )

    def _overrides(self, shape: Shape, inherited: Shape) -> bool:
        """Tells whether a field may have this shape where its base declares the `inherited` one."""
        if self._structural and self._resolved(inherited) == Map():
            # The TypeScript printer declares an object in this place so that it fits a map.
            members = members_of(self._resolved(shape))
            return all(isinstance(self._resolved(member), Object | Map) for member in members)
        return self._narrows(shape, inherited)

    def _narrows(self, narrow: Shape, wide: Shape) -> bool:
        """Tells whether the type checker is sure to accept `narrow` where `wide` is expected."""
        pair = self._resolved(narrow), self._resolved(wide)
        if pair not in self._answers:
            # If recursion leads back to this pair, the cautious answer is no.
            self._answers[pair] = False
            self._answers[pair] = self._compare(*pair)
        return self._answers[pair]

    def _compare(self, narrow: Shape, wide: Shape) -> bool:
        if narrow in (wide, NEVER) or wide == ANY or (narrow, wide) == (INTEGER, NUMBER):
            return True
        match narrow, wide:
            case Union(members), _:
                return all(self._narrows(member, wide) for member in members)
            case _, Union(members):
                return any(self._narrows(narrow, member) for member in members)
            case Const(value), Primitive():
                return self._narrows(Primitive(kind_of(value)), wide)
            case Array(), Array(prefix=(), min_items=least) if least and self._structural:
                return False
            case (Array(), Array(prefix=(), rest=rest)) | (Map(), Map(patterns=(), rest=rest)):
                if self._structural:
                    return all(self._narrows(part, rest) for part in parts(narrow))
                return rest == ANY or set(parts(narrow)) == {rest}
            case Object() as child, Object() as base:
                return base in self._ancestors(child) or (
                    self._structural and self._covers(child, base, self._narrows)
                )
        return False

    def _resolved(self, shape: Shape) -> Shape:
        """Follows names. In Python, an untyped object is a class like any other."""
        shape = self._model.resolved(shape)
        return shape if self._structural else described_object(shape) or shape
