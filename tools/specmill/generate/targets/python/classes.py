"""Restates the typed model as the plain schema that datamodel-code-generator is given.

Only shapes, identifiers, literals and descriptions reach it, so no keyword of the user's can steer it.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from graphlib import CycleError, TopologicalSorter

from specmill.generate.model.annotations import is_deprecated, said_by
from specmill.generate.model.hierarchy import Hierarchy
from specmill.generate.model.shapes import (
    ANY,
    NEVER,
    Array,
    Const,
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
)
from specmill.generate.reference.remarks import RemarkFinder, Remarks
from specmill.generate.targets.comments import comment_text
from specmill.generate.targets.python.attributes import attribute_names
from specmill.schema.model import REF_PREFIX, Node
from specmill.schema.values import Json, kind_of


class PythonClasses:
    """The `definitions` for the generator; `bases`, `closed` and `recursive` for its templates."""

    def __init__(self, model: TypedModel, *, snake: bool) -> None:
        self._model = model
        self._remarks = RemarkFinder(model)
        self._hierarchy = Hierarchy(model, self._may_extend, structural=False)
        nested = (part.name for each in model.definitions.values() for part in each.nested)
        self.type_names = {*model.definitions, *nested}
        self._snake = snake
        self.attributes = cache(self._name_attributes)
        self.definitions: dict[str, Json] = {}
        self.bases: dict[str, list[str]] = {}
        self.closed: set[str] = set()
        for name, definition in model.definitions.items():
            for part in definition.nested:
                self._define(part.name, part, part.nodes)
            self._define(name, definition.shape, definition.nodes)
        self.recursive = self._aliases_in_cycles()

    def _aliases_in_cycles(self) -> set[str]:
        """The aliases that lead to a cycle with no class in it."""
        aliases = self.definitions.keys() - self.bases.keys()
        shapes = {name: annotated_parts(self._model.definitions[name].shape) for name in aliases}
        sorter = TopologicalSorter(
            {
                name: [each.name for each in inside if isinstance(each, Named)]
                for name, inside in shapes.items()
            }
        )
        with suppress(CycleError):
            sorter.prepare()
        while ready := sorter.get_ready():
            aliases.difference_update(ready)
            sorter.done(*ready)
        return aliases

    def _define(self, name: str, shape: Shape, nodes: Sequence[Node]) -> None:
        own, named = own_object(shape), own_object(self._model.resolved(shape))
        if own:
            self.bases[name] = [base.name for base in self._hierarchy.bases(own)]
            body = self._class(own)
        elif named and isinstance(shape, Named):
            self.bases[name] = [shape.name]
            body = {"type": "object"}
        else:
            body = self._type(shape)
            if body.get("type") == "object":
                # Outside a union, the generator would take a dict of any values for a class.
                body = {"anyOf": [body]}
        if self.bases.get(name):
            body = {"allOf": [*({"$ref": REF_PREFIX + base} for base in self.bases[name]), body]}
        elif own and not body["properties"]:
            # Without a base class, the generator would take an object with no fields for a dict.
            body["customBasePath"] = "runtime._Model"
        self.definitions[name] = body | self._docstring(self._remarks.of_type(nodes, shape), nodes)

    def _class(self, shape: Object) -> dict[str, Json]:
        if shape.others == Map(NEVER):
            self.closed.add(shape.name)
        # The generator would merge a field with an inherited one of its name, and may lose its type. So the
        # names carry the class's number, which the template takes off.
        number = len(self.definitions)
        attributes = {key: f"{name}_{number}" for key, name in self.attributes(shape).items()}
        fields = [field for field in self._hierarchy.own_fields(shape) if field.shape != NEVER]
        return {
            "type": "object",
            "properties": {attributes[field.key]: self._field(shape, field) for field in fields},
            "required": [attributes[field.key] for field in fields if field.required],
        }

    def _field(self, owner: Object, field: Field) -> dict[str, Json]:
        member = self._type(field.shape) | self._docstring(self._remarks.of_field(owner, field), field.nodes)
        if self.attributes(owner)[field.key] != field.key:
            member |= {"validation_alias": field.key, "serialization_alias": field.key}
        if is_deprecated(field.nodes):
            member["deprecated"] = True
        constant = self._model.resolved(field.shape)
        if field.required and isinstance(constant, Const):
            member["default"] = constant.value
        return member

    def _name_attributes(self, shape: Object) -> dict[str, str]:
        keys = [field.key for field in shape.fields if field.shape != NEVER]
        return attribute_names(keys, self.type_names, snake=self._snake)

    def _may_extend(self, base: Object, child: Object) -> bool:
        """The inherited attributes must stand for the same keys."""
        return self.attributes(base).items() <= self.attributes(child).items()

    def _type(self, shape: Shape) -> dict[str, Json]:
        shape = own_object(shape) or shape
        match shape:
            case Primitive():
                return {} if shape in (ANY, NEVER) else {"type": shape.name}
            case Const():
                return {"enum": [shape.value]} if _is_literal(shape) else {"type": kind_of(shape.value)}
            case Named() | Object():
                return {"$ref": REF_PREFIX + shape.name}
            case Array():
                return {"type": "array", "items": self._type(union(parts(shape)))}
            case Map():
                values = union([shape.rest, *parts(shape)])
                return {"type": "object", "additionalProperties": self._type(values) or True}
            case Union():
                literals = [
                    each.value for each in shape.members if isinstance(each, Const) and _is_literal(each)
                ]
                others = [self._type(each) for each in shape.members if not _is_literal(each)]
                options = [{"enum": literals}, *others] if literals else others
                return {"anyOf": options} if len(options) > 1 else options[0]

    def _docstring(self, remarks: Remarks, nodes: Sequence[Node]) -> dict[str, Json]:
        text = comment_text(remarks, self._model.schema, _docstring_link)
        said = said_by(nodes)
        notes = [f"Encoding: {said['contentEncoding']}"] if "contentEncoding" in said else []
        notes += [f"Example: {json.dumps(each, ensure_ascii=False)}" for each in said.get("examples", ())]
        text = f"Deprecated. {text}".strip() if is_deprecated(nodes) else text
        text = "\n".join([text, "", *notes]).strip()
        return {"description": text} if text else {}


def annotated_parts(shape: Shape) -> Iterator[Shape]:
    """The shape and those inside it, as far as its annotation spells them out."""
    yield shape
    if isinstance(shape, Array | Map):
        yield from annotated_parts(union(parts(shape)))
    elif isinstance(shape, Union):
        for member in shape.members:
            yield from annotated_parts(member)


def _is_literal(shape: Shape) -> bool:
    """Text that spells a subscripted import stays a plain `str`, since `module.py` may respell those."""
    if not isinstance(shape, Const):
        return False
    if isinstance(shape.value, str):
        return not any(f"{name}[" in shape.value for name in ("Literal", "Optional", "Union"))
    return isinstance(shape.value, int)


def _docstring_link(target: str | None, label: str) -> str:
    if not target:
        return label
    return f"`{target}`" if label == target else f"{label} (`{target}`)"
