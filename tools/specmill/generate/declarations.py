"""Prints the typed model as TypeScript declarations, for `schema.ts` and for the reference."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from textwrap import indent

from specmill.generate.model.annotations import description_of, is_deprecated, own_parts
from specmill.generate.model.links import replace_links
from specmill.generate.model.shapes import (
    ANY,
    INTEGER,
    NEVER,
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
    members_of,
    parts,
    union,
)
from specmill.schema.model import Node
from specmill.schema.values import Json

_WIDTH = 80
_IDENTIFIER = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")
_PREFIX_PATTERN = re.compile(r"\^((?:[A-Za-z0-9_:@/-]|\\[./$])+)(?:\.\*)?")
_INHERITED = frozenset(
    {"constructor", "toString", "toLocaleString", "valueOf", "hasOwnProperty", "isPrototypeOf"}
    | {"propertyIsEnumerable"}
)
_TAGGED = ["format", "pattern", "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"]
_TAGGED += ["minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "default"]
# Other tags, such as @ts-ignore and @internal, would steer the compiler.
_STEERING_TAG = re.compile(
    r"(?<![\w`])@(?!(?:link|see|deprecated|example|remarks|since)\b)(?=\w)|@(?=ts-|internal)"
)


class TypeScript:
    def __init__(self, model: TypedModel, documented: bool) -> None:
        self._model = model
        self._documented = documented
        self._uses: Counter[int] = Counter()
        for definition in model.definitions.values():
            _count_uses(definition.shape, self._uses)

    def declarations(self, definition: Definition) -> str:
        """The definition, and the nested objects that are used too often to be written in place."""
        own = self._declaration(definition.name, definition.shape, definition.nodes)
        shared = (part for part in definition.nested if self._uses[id(part)] > 1)
        return "\n\n".join([own, *(self._declaration(part.name, part, part.nodes) for part in shared)])

    def comment(self, nodes: Sequence[Node], *tags: str) -> str:
        if not self._documented:
            return ""
        text = replace_links(description_of(nodes), self._model.schema, _jsdoc_link)
        said = {key: value for part in reversed(list(own_parts(nodes))) for key, value in part.items()}
        notes = [f"@{key} {_shown(said[key], key)}" for key in _TAGGED if key in said]
        if is_deprecated(nodes) and "@deprecated" not in text:
            notes.append("@deprecated")
        sections = (_STEERING_TAG.sub(r"\\@", text), "\n".join([*notes, *tags]))
        lines = "\n\n".join(filter(None, sections)).replace("*/", "*\\/").splitlines()
        if len(lines) == 1 and len(lines[0]) <= _WIDTH:
            return f"/** {lines[0]} */\n"
        return "".join(["/**\n", *(f" * {line}".rstrip() + "\n" for line in lines), " */\n"]) if lines else ""

    def _declaration(self, name: str, shape: Shape, nodes: Sequence[Node]) -> str:
        comment = self.comment(nodes)
        if isinstance(shape, Object) and not shape.variants:
            bases = self._bases(shape)
            inherited = {field.key for base in bases for field in base.fields}
            body = self._block([field for field in shape.fields if field.key not in inherited], shape)
            extends = f" extends {', '.join(base.name for base in bases)}" if bases else ""
            return f"{comment}export interface {name}{extends} {body}"
        if isinstance(shape, Map):
            return f"{comment}export interface {name} {_braces(self._signatures(shape, ()))}"
        value = self._object(shape) if isinstance(shape, Object) else self._type(shape, name)
        return f"{comment}export type {name} ={_after_sign(value)};"

    def _bases(self, shape: Object) -> list[Object]:
        """The definitions that the object takes over unchanged."""
        refs = dict.fromkeys(
            part.ref for part in own_parts(shape.nodes) if part.ref in self._model.definitions
        )
        candidates = (self._model.definitions[str(ref)].shape for ref in refs)
        return [
            base
            for base in candidates
            if isinstance(base, Object)
            and base is not shape
            and not base.variants
            and base.others == shape.others in (Map(), Map(NEVER))
            and set(base.fields) <= set(shape.fields)
        ]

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
                is_declared = shape.name in self._model.definitions or self._uses[id(shape)] > 1
                return shape.name if is_declared and shape.name != declaring else self._object(shape)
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
        if any(
            isinstance(member, Array) for item in prefix[shape.min_items :] for member in members_of(item)
        ):
            # TypeScript lets an alias recur through an array in an optional element only if that has a label.
            items = [
                f"item{n + 1}{marks[n]}:{_after_sign(self._type(item))}" for n, item in enumerate(prefix)
            ]
            return f"[{', '.join([*items, *(f'...rest: {text}' for text in rest)])}]"
        items = [f"{element(item)}?" if marks[n] else self._type(item) for n, item in enumerate(prefix)]
        return f"[{', '.join([*items, *(f'...{text}' for text in rest)])}]"

    def _object(self, shape: Object) -> str:
        common = self._block(shape.fields, shape)
        if not shape.variants:
            return common
        variants = []
        for fields in shape.variants:
            members = [self._member(field) for field in fields]
            line = f"{{ {' '.join(members).removesuffix(';')} }}"
            variants.append(line if len(line) <= _WIDTH and "\n" not in line else _braces(members))
        return f"{common} & ({_stacked(variants)}\n)"

    def _block(self, fields: Sequence[Field], owner: Object) -> str:
        members = [self.comment(field.nodes) + self._member(field) for field in fields]
        return _braces(members + self._signatures(owner.others, owner.fields))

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


def _count_uses(shape: Shape, uses: Counter[int], times: int = 1) -> None:
    """Counts how often each object would be printed. Any count above one stands for many."""
    if isinstance(shape, Object):
        counted = uses[id(shape)]
        uses[id(shape)] += times
        if counted:
            return
        times = 1 if shape.others in (Map(), Map(NEVER)) else 2
    elif (isinstance(shape, Map) and shape.patterns) or (
        isinstance(shape, Array) and shape.min_items > len(shape.prefix)
    ):
        times = 2
    for part in parts(shape):
        _count_uses(part, uses, times)


def _prefix(pattern: str) -> str:
    match = _PREFIX_PATTERN.fullmatch(pattern)
    return match[1].replace("\\", "") if match else ""


def _jsdoc_link(target: str | None, label: str) -> str:
    if not target:
        return label
    return f"{{@link {target}}}" if label == target else f"{{@link {target} | {label}}}"


def _shown(value: Json, keyword: str) -> str:
    text = value if keyword != "default" and isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return _STEERING_TAG.sub(r"\\@", text)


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
    is_short = len(line) <= _WIDTH - 20 or sum("\n" in option for option in options) == 1 == len(options) - 1
    return line if is_short or len(options) == 1 else _stacked(options)


def _stacked(options: list[str]) -> str:
    return "".join("\n  | " + option.replace("\n", "\n    ") for option in options)


def _after_sign(value: str) -> str:
    return value if value.startswith("\n") else f" {value}"
