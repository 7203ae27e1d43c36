"""Prints the typed model as TypeScript declarations, for `schema.ts` and for the reference."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from textwrap import indent

from specmill.generate.shapes import (
    ANY,
    INTEGER,
    NEVER,
    Array,
    Const,
    Definition,
    Field,
    Hierarchy,
    Map,
    Named,
    Object,
    Primitive,
    Shape,
    TypedModel,
    Union,
    members_of,
    parts,
    union,
    walk,
)
from specmill.schema.values import Json

WIDTH = 80
_IDENTIFIER = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")
_PREFIX_PATTERN = re.compile(r"\^((?:[A-Za-z0-9_:@/-]|\\[./$])+)(?:\.\*)?")
_OBJECT_MEMBERS = frozenset(
    {"constructor", "toString", "toLocaleString", "valueOf", "hasOwnProperty", "isPrototypeOf"}
    | {"propertyIsEnumerable"}
)
"""The members that every JavaScript object inherits."""


class TypeScript:
    """Prints the declarations of one model.

    With `extra_keys`, every open object has an index signature, and not only those that expect other keys.
    The two functions give the comment before a type or a field, with its line break.
    """

    def __init__(
        self,
        model: TypedModel,
        extra_keys: bool = False,
        type_comment: Callable[[Definition], str] = lambda _: "",
        field_comment: Callable[[Object, Field], str] = lambda *_: "",
    ) -> None:
        self._model = model
        self._extra_keys = extra_keys
        self._type_comment = type_comment
        self._field_comment = field_comment
        self._aliased = set() if extra_keys else _passed_as_maps(model)
        self._hierarchy = Hierarchy(model, self._may_extend, structural=True)

    def declarations(self, definition: Definition) -> str:
        """Declares the type and its nested objects, which have the same names as their classes in Python."""
        return "\n\n".join(
            f"{self._type_comment(declared)}export {self._declaration(declared.name, declared.shape)}"
            for declared in (definition, *definition.nested)
        )

    def _declaration(self, name: str, shape: Shape) -> str:
        # An alias, unlike an interface, can be passed as a map, just as an object written in place can.
        is_alias = name not in self._model.definitions or shape in self._aliased
        if isinstance(shape, Object) and not shape.variants and not is_alias:
            bases = ", ".join(base.name for base in self._hierarchy.bases(shape))
            body = self._block(self._hierarchy.fields_to_declare(shape), shape)
            return f"interface {name} extends {bases} {body}" if bases else f"interface {name} {body}"
        if isinstance(shape, Map):
            return f"interface {name} {_braces(self._signatures(shape, ()))}"
        return f"type {name} ={_spaced(self._type(shape, name))};"

    def _may_extend(self, base: Object, child: Object) -> bool:
        """Allows a base only if its index signature, which is inherited, fits every field of the child."""
        if base.variants or child.variants or child in self._aliased:
            return False
        return self._others(base) == Map(NEVER) or self._others(base) == self._others(child) == Map()

    def _others(self, shape: Object) -> Map:
        """Returns what the index signatures say. Without any, a literal cannot have undeclared keys."""
        return shape.others if self._extra_keys or shape.expects_other_keys else Map(NEVER)

    def _type(self, shape: Shape, declaring: str = "") -> str:
        """Prints a type expression. An object is printed by its name, unless that is being declared."""
        match shape:
            case Primitive():
                return {ANY: "unknown", INTEGER: "number"}.get(shape, shape.name)
            case Const():
                return _literal(shape.value)
            case Named():
                return shape.name
            case Array():
                return self._array(shape)
            case Map():
                signatures = self._signatures(shape, ())
                fits = len(signatures) == 1 and "\n" not in signatures[0]
                return f"{{ {signatures[0].removesuffix(';')} }}" if fits else _braces(signatures)
            case Object():
                return self._object(shape) if shape.name == declaring else shape.name
            case Union():
                return _alternatives([self._type(member, declaring) for member in shape.members])

    def _array(self, shape: Array) -> str:
        def element(item: Shape) -> str:
            text = self._type(item)
            if text.startswith("\n"):
                return f"({text}\n)"
            return f"({text})" if isinstance(item, Union) or text.endswith(")") else text

        prefix = [*shape.prefix, *[shape.rest] * (shape.min_items - len(shape.prefix))]
        if shape.rest != NEVER and not prefix:
            return f"{element(shape.rest)}[]"
        is_labelled = self._needs_labels(shape)
        items = []
        for number, item in enumerate(prefix, 1):
            optional = "?" if number > shape.min_items else ""
            if is_labelled:
                items.append(f"item{number}{optional}:{_spaced(self._type(item))}")
            else:
                items.append(f"{element(item)}?" if optional else self._type(item))
        if shape.rest != NEVER:
            items.append(f"...{'rest: ' if is_labelled else ''}{element(shape.rest)}[]")
        return f"[{', '.join(items)}]"

    def _needs_labels(self, shape: Array) -> bool:
        """Tells whether an alias that recurs through this tuple is "circular" unless the items have labels.

        TypeScript defers reading a tuple if an element is an alias, though a labelled rest does not count.
        Otherwise it defers an array in an optional element, or in the rest, only under a label.
        """

        def is_alias(part: Shape) -> bool:
            definition = isinstance(part, Named) and self._model.definitions[part.name]
            return bool(definition and not isinstance(definition.shape, Object | Map))

        if any(is_alias(member) for item in parts(shape) for member in members_of(item)):
            return False
        optional = (*shape.prefix[shape.min_items :], shape.rest)
        arrays = (member for item in optional for member in members_of(item) if isinstance(member, Array))
        return any(is_alias(part) for array in arrays for part in walk(array, set()))

    def _object(self, shape: Object) -> str:
        common = self._block(shape.fields, shape)
        if not shape.variants:
            return common
        variants = []
        for fields in shape.variants:
            members = [self._member(field) for field in fields]
            line = f"{{ {' '.join(members).removesuffix(';')} }}"
            variants.append(line if len(line) <= WIDTH and "\n" not in line else _braces(members))
        return f"{common} & ({_stacked(variants)}\n)"

    def _block(self, fields: Sequence[Field], owner: Object) -> str:
        members = [self._field_comment(owner, field) + self._member(field) for field in fields]
        return _braces(members + self._signatures(self._others(owner), owner.fields))

    def _member(self, field: Field) -> str:
        key = _key(field.key)
        value = self._type(field.shape)
        if field.key in _OBJECT_MEMBERS and not field.required and field.shape != ANY:
            # Where the key is absent, TypeScript finds the member that every object inherits.
            value += f' | globalThis.Object["{key}"]'
        return f"{key}{'' if field.required else '?'}:{_spaced(value)};"

    def _signatures(self, others: Map, fields: Sequence[Field]) -> list[str]:
        """Prints an index signature for each pattern that is a distinct prefix, and one for other keys."""
        prefixes = [_literal_prefix(pattern) for pattern, _ in others.patterns]
        signatures = []
        for prefix, (_, shape) in zip(prefixes, others.patterns, strict=True):
            if (
                prefix
                and sum(prefix.startswith(other) or other.startswith(prefix) for other in prefixes if other)
                == 1
            ):
                covered = [field for field in fields if field.key.startswith(prefix)]
                signatures.append(self._signature(f"`{prefix}${{string}}`", [shape], covered))
        if others.rest != NEVER or len(signatures) < len(prefixes) or not (fields or signatures):
            shapes = [others.rest, *(shape for _, shape in others.patterns)]
            signatures.append(self._signature("string", shapes, fields))
        return signatures

    def _signature(self, key: str, shapes: list[Shape], fields: Sequence[Field]) -> str:
        """Prints an index signature. TypeScript demands that it also covers the fields that it matches."""
        shape = union([*shapes, *(field.shape for field in fields)])
        inherited = [field.key for field in fields if field.key in _OBJECT_MEMBERS and not field.required]
        options = [self._type(member) for member in members_of(shape)]
        if shape != ANY and not all(field.required for field in fields):
            options += [*(f'globalThis.Object["{key}"]' for key in inherited), "undefined"]
        return f"[key: {key}]:{_spaced(_alternatives(options))};"


def _passed_as_maps(model: TypedModel) -> set[Shape]:
    """Finds the objects that code will pass where any keys are allowed, which an interface cannot be.

    An object that declares every field of another one is taken for a special case of it, as a request
    for one method is of the general request. Then its `params` must fit the other's map of any keys.
    """
    objects = [shape for shape in model.all_shapes() if isinstance(shape, Object)]
    declaring: dict[str, set[Object]] = defaultdict(set)
    for shape in objects:
        for field in shape.fields:
            declaring[field.key].add(shape)
    passed: set[Shape] = set()
    for general in objects:
        maps = {field.key for field in general.fields if model.resolved(field.shape) == Map()}
        is_open = general.expects_other_keys and general.others == Map()
        if maps or is_open:
            special = set.intersection(*(declaring[field.key] for field in general.fields)) - {general}
            if is_open:
                passed |= special
            for field in (field for shape in special for field in shape.fields if field.key in maps):
                passed.update(model.alternatives(field.shape))
    return {shape for shape in passed if isinstance(shape, Object) and not shape.expects_other_keys}


def _literal_prefix(pattern: str) -> str:
    """Returns `x-` for the pattern `^x-`, and an empty string for a pattern that is more than a prefix."""
    match = _PREFIX_PATTERN.fullmatch(pattern)
    return match[1].replace("\\", "") if match else ""


def _key(key: str) -> str:
    return key if _IDENTIFIER.fullmatch(key) else _literal(key)


def _literal(value: Json) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        members = "; ".join(f"{_key(key)}: {_literal(item)}" for key, item in value.items())
        return f"{{ {members or '[key: string]: never'} }}"
    return json.dumps(value, ensure_ascii=isinstance(value, str) and not value.isprintable())


def _braces(members: list[str]) -> str:
    return "{\n" + indent("\n".join(members), "  ") + "\n}" if members else "{}"


def _alternatives(options: list[str]) -> str:
    """Prints a union on one line if it is short, and otherwise with a line for each option."""
    options = list(dict.fromkeys(options))
    line = " | ".join(options)
    is_short = len(line) <= WIDTH - 20 or sum("\n" in option for option in options) == 1 == len(options) - 1
    return line if is_short or len(options) == 1 else _stacked(options)


def _stacked(options: list[str]) -> str:
    return "".join("\n  | " + option.replace("\n", "\n    ") for option in options)


def _spaced(value: str) -> str:
    """Puts a space before what follows `=` or `:`, unless that starts on a new line."""
    return value if value.startswith("\n") else f" {value}"
