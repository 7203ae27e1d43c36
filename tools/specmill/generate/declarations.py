"""Prints the typed model as TypeScript declarations, for `schema.ts` and for the reference."""

import json
import re
from collections.abc import Sequence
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
    passed_as_maps,
    union,
    walk,
)
from specmill.schema.model import Node
from specmill.schema.values import Json

WIDTH = 80
_IDENTIFIER = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")
_PREFIX_PATTERN = re.compile(r"\^((?:[A-Za-z0-9_:@/-]|\\[./$])+)(?:\.\*)?")
_INHERITED = frozenset(
    {"constructor", "toString", "toLocaleString", "valueOf", "hasOwnProperty", "isPrototypeOf"}
    | {"propertyIsEnumerable"}
)


class Commenter:
    """Gives the comments of declarations, each with its line break. This one gives none."""

    def on_type(self, nodes: Sequence[Node], shape: Shape) -> str:
        return ""

    def on_field(self, owner: Object, field: Field) -> str:
        return ""


class TypeScript:
    """With `extra_keys`, every open object has an index signature, and not only those that expect them."""

    def __init__(
        self, model: TypedModel, comments: Commenter | None = None, extra_keys: bool = False
    ) -> None:
        self._model = model
        self._comments = comments or Commenter()
        self._extra_keys = extra_keys
        self._aliased = set() if extra_keys else passed_as_maps(model)
        self._hierarchy = Hierarchy(model, self._may_extend, structural=True)

    def declarations(self, definition: Definition) -> str:
        """The definition and its nested objects, which have the names of their classes in Python."""
        own = self._declaration(definition.name, definition.shape, definition.nodes)
        nested = (self._declaration(part.name, part, part.nodes) for part in definition.nested)
        return "\n\n".join([own, *nested])

    def _declaration(self, name: str, shape: Shape, nodes: Sequence[Node]) -> str:
        comment = self._comments.on_type(nodes, shape)
        # An alias, unlike an interface, can be passed as a map, just as an object written in place can.
        is_alias = name not in self._model.definitions or shape in self._aliased
        if isinstance(shape, Object) and not shape.variants and not is_alias:
            bases = self._hierarchy.bases(shape)
            extends = f" extends {', '.join(base.name for base in bases)}" if bases else ""
            body = self._block(self._hierarchy.own_fields(shape), shape)
            return f"{comment}export interface {name}{extends} {body}"
        if isinstance(shape, Map):
            return f"{comment}export interface {name} {_braces(self._signatures(shape, ()))}"
        return f"{comment}export type {name} ={_after_sign(self._type(shape, name))};"

    def _may_extend(self, base: Object, child: Object) -> bool:
        """An index signature is inherited, and every field must then fit it."""
        if base.variants or child.variants or child in self._aliased:
            return False
        return self._others(base) == Map(NEVER) or self._others(base) == self._others(child) == Map()

    def _others(self, shape: Object) -> Map:
        """What the index signatures say. An object that has none refuses undeclared keys in a literal."""
        return shape.others if self._extra_keys or shape.expects_other_keys else Map(NEVER)

    def _type(self, shape: Shape, declaring: str = "") -> str:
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
        rest = [] if shape.rest == NEVER else [f"{element(shape.rest)}[]"]
        if rest and not prefix:
            return rest[0]
        marks = ["" if index < shape.min_items else "?" for index in range(len(prefix))]
        if self._needs_labels(shape):
            items = [
                f"item{n + 1}{marks[n]}:{_after_sign(self._type(item))}" for n, item in enumerate(prefix)
            ]
            return f"[{', '.join([*items, *(f'...rest: {text}' for text in rest)])}]"
        items = [f"{element(item)}?" if marks[n] else self._type(item) for n, item in enumerate(prefix)]
        return f"[{', '.join([*items, *(f'...{text}' for text in rest)])}]"

    def _needs_labels(self, shape: Array) -> bool:
        """Whether TypeScript would call an alias circular if it recurred through this tuple without labels.

        It reads a tuple late enough if an element is an alias, though a labelled rest does not count. Failing
        that, it reads an array in an optional element or in the rest late enough only under a label.
        """

        def is_alias(part: Shape) -> bool:
            return isinstance(part, Named) and not isinstance(
                self._model.definitions[part.name].shape, Object | Map
            )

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
        members = [self._comments.on_field(owner, field) + self._member(field) for field in fields]
        signatures = self._signatures(self._others(owner), owner.fields)
        return _braces([*members, *signatures])

    def _member(self, field: Field) -> str:
        key = _key(field.key)
        value = self._type(field.shape)
        if field.key in _INHERITED and not field.required and field.shape != ANY:
            # Where the key is absent, TypeScript finds the member that every object inherits.
            value += f' | globalThis.Object["{key}"]'
        return f"{key}{'' if field.required else '?'}:{_after_sign(value)};"

    def _signatures(self, others: Map, fields: Sequence[Field]) -> list[str]:
        prefixes = [_prefix(pattern) for pattern, _ in others.patterns]
        signatures = []
        for prefix, (_, shape) in zip(prefixes, others.patterns, strict=True):
            if prefix and sum(prefix.startswith(p) or p.startswith(prefix) for p in prefixes if p) == 1:
                covered = [field for field in fields if field.key.startswith(prefix)]
                signatures.append(self._signature(f"`{prefix}${{string}}`", [shape], covered))
        if others.rest != NEVER or len(signatures) < len(prefixes) or not (fields or signatures):
            shapes = [others.rest, *(shape for _, shape in others.patterns)]
            signatures.append(self._signature("string", shapes, fields))
        return signatures

    def _signature(self, key: str, shapes: list[Shape], fields: Sequence[Field]) -> str:
        """An index signature. TypeScript demands that it also covers the fields whose keys it matches."""
        shape = union([*shapes, *(field.shape for field in fields)])
        inherited = [field.key for field in fields if field.key in _INHERITED and not field.required]
        options = [self._type(member) for member in members_of(shape)]
        if shape != ANY and not all(field.required for field in fields):
            options += [*(f'globalThis.Object["{key}"]' for key in inherited), "undefined"]
        return f"[key: {key}]:{_after_sign(_alternatives(options))};"


def _prefix(pattern: str) -> str:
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
    options = list(dict.fromkeys(options))
    line = " | ".join(options)
    is_short = len(line) <= WIDTH - 20 or sum("\n" in option for option in options) == 1 == len(options) - 1
    return line if is_short or len(options) == 1 else _stacked(options)


def _stacked(options: list[str]) -> str:
    return "".join("\n  | " + option.replace("\n", "\n    ") for option in options)


def _after_sign(value: str) -> str:
    return value if value.startswith("\n") else f" {value}"
