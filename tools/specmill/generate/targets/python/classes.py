"""Restates the typed model as the plain schema that datamodel-code-generator is given.

Only shapes, identifiers, literals and descriptions reach it, so no keyword of the user's can steer it.
"""

import keyword

from specmill.generate.model.annotations import description_of, is_deprecated
from specmill.generate.model.links import replace_links
from specmill.generate.model.shapes import (
    ANY,
    NEVER,
    Array,
    Const,
    Map,
    Named,
    Object,
    Primitive,
    Shape,
    TypedModel,
    Union,
    own_object,
    union,
    untyped_object,
    walk,
)
from specmill.schema.model import REF_PREFIX, Node
from specmill.schema.names import Names, identifier_words
from specmill.schema.values import Json, kind_of

IMPORTED = ("Any", "Literal", "Optional", "Union", "MISSING", "ConfigDict", "Field", "TypeAliasType")
RUNTIME = "runtime"

_TAKEN_IN_A_CLASS = frozenset(
    {*keyword.kwlist, *IMPORTED, "bool", "dict", "float", "int", "list", "str", "Config", "mro", "register"}
    | {
        "construct",
        "copy",
        "from_orm",
        "json",
        "parse_file",
        "parse_obj",
        "parse_raw",
        "schema",
        "schema_json",
    }
    | {"update_forward_refs", "validate", "model_computed_fields", "model_config", "model_construct"}
    | {"model_copy", "model_dump", "model_dump_json", "model_extra", "model_fields", "model_fields_set"}
    | {"model_json_schema", "model_parametrized_name", "model_post_init", "model_rebuild", "model_validate"}
    | {"model_validate_json", "model_validate_strings"}
)


class PythonInput:
    def __init__(self, model: TypedModel) -> None:
        self._model = model
        seen: set[int] = set()
        shapes = [shape for each in model.definitions.values() for shape in walk(each.shape, seen)]
        self.untyped = {own for shape in shapes if (own := untyped_object(shape))}
        self.type_names = {*model.definitions, *(shape.name for shape in shapes if isinstance(shape, Object))}

    def definitions(self) -> dict[str, Json]:
        definitions = {}
        for name, definition in self._model.definitions.items():
            for part in definition.nested:
                definitions[part.name] = self._class(part) | self._docstring(part.nodes)
            if own := own_object(definition.shape):
                body = self._class(own)
            elif isinstance(definition.shape, Named) and own_object(self._model.resolved(definition.shape)):
                body = {"allOf": [self._type(definition.shape)]}
            else:
                body = self._type(definition.shape)
            definitions[name] = body | self._docstring(definition.nodes)
        return definitions

    def _class(self, shape: Object) -> dict[str, Json]:
        fields = [field for field in shape.fields if field.shape != NEVER]
        attributes = self._attribute_names([field.key for field in fields])
        properties = {}
        for field in fields:
            member = self._type(field.shape) | self._docstring(field.nodes)
            if attributes[field.key] != field.key:
                member |= {"validation_alias": field.key, "serialization_alias": field.key}
            if is_deprecated(field.nodes):
                member["deprecated"] = True
            properties[attributes[field.key]] = member
        body = {"type": "object", "properties": properties}
        body["required"] = [attributes[field.key] for field in fields if field.required]
        if not properties or shape in self.untyped:
            body["customBasePath"] = f"{RUNTIME}._Untyped" if shape in self.untyped else f"{RUNTIME}._Model"
        return body | ({"additionalProperties": False} if shape.others == Map(NEVER) else {})

    def _attribute_names(self, keys: list[str]) -> dict[str, str]:
        def spelled(key: str) -> str:
            name = "_".join(identifier_words(key)) or "field"
            name = name if name.isidentifier() else f"field_{name}"
            return f"{name}_" if name in _TAKEN_IN_A_CLASS or name in self.type_names else name

        names = Names(keys)
        return {key: key if (name := spelled(key)) == key else names.claim(name, f"{name}_") for key in keys}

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
                return {"type": "array", "items": self._type(union([*shape.prefix, shape.rest]))}
            case Map():
                values = self._type(union([shape.rest, *(value for _, value in shape.patterns)]))
                return {"type": "object", "additionalProperties": values or True}
            case Union():
                literals = [
                    each.value for each in shape.members if isinstance(each, Const) and _is_literal(each)
                ]
                others = [
                    each for each in shape.members if not (isinstance(each, Const) and _is_literal(each))
                ]
                options = [*([{"enum": literals}] if literals else []), *map(self._type, others)]
                return {"anyOf": options} if len(options) > 1 else options[0]

    def _docstring(self, nodes: tuple[Node, ...]) -> dict[str, Json]:
        text = replace_links(description_of(nodes), self._model.schema, _docstring_link)
        text = f"Deprecated. {text}".strip() if is_deprecated(nodes) else text
        return {"description": text} if text else {}


def _is_literal(shape: Const) -> bool:
    return isinstance(shape.value, str | int)


def _docstring_link(target: str | None, label: str) -> str:
    if not target:
        return label
    return f"`{target}`" if label == target else f"{label} (`{target}`)"
