"""Prints the classes of `models.py` with datamodel-code-generator. No other module uses that library.

The generator gets a plain schema that restates the typed model. Only shapes, identifiers, literals and
descriptions reach it, so no keyword of the user's can steer it. Its options and our two templates in
`targets/templates/codegen/` do the rest, apart from the workarounds that are marked "Workaround" below.
`tests/generate/test_libraries.py` fails when an upgrade moves one of those.
"""

import json
import keyword
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import datamodel_code_generator as codegen
from datamodel_code_generator.format import Formatter
from datamodel_code_generator.model import get_data_model_types
from datamodel_code_generator.parser.jsonschema import JsonSchemaParser

from specmill.generate.reference import Documentation, Documenter
from specmill.generate.shapes import (
    ANY,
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
    described_object,
    parts,
    union,
)
from specmill.schema.model import REF_PREFIX, Node, is_deprecated, merged_keywords
from specmill.schema.type_names import Names, identifier_words
from specmill.schema.values import Json, kind_of

_IMPORTED = ("Any", "Literal", "Union", "Field", "TypeAliasType")
"""The names that the classes take from other modules."""

_TAKEN_IN_A_CLASS = frozenset(
    {*keyword.kwlist, *_IMPORTED, "bool", "dict", "float", "int", "list", "str", "Config", "mro", "register"}
    | {"construct", "copy", "from_orm", "json", "parse_file", "parse_obj", "parse_raw", "schema"}
    | {"schema_json", "update_forward_refs", "validate", "model_computed_fields", "model_config"}
    | {"model_construct", "model_copy", "model_dump", "model_dump_json", "model_extra", "model_fields"}
    | {"model_fields_set", "model_json_schema", "model_parametrized_name", "model_post_init"}
    | {"model_rebuild", "model_validate", "model_validate_json", "model_validate_strings"}
)
"""The names that an attribute cannot have: keywords, builtins in annotations, and Pydantic's members."""
# Before a capital that follows a small letter or digit, and before the last capital of `HTTPServer`.
# The plural of an acronym, as in `URLs`, stays one word.
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s(?![a-z]))[a-z])")

_TEMPLATES = Path(__file__).parent / "targets" / "templates" / "codegen"
_PYTHON = codegen.PythonVersion.PY_311
_PYDANTIC = codegen.TargetPydanticVersion.V2_14
_MODEL_TYPES = get_data_model_types(
    codegen.DataModelType.PydanticV2BaseModel, _PYTHON, use_type_alias=True, target_pydantic_version=_PYDANTIC
)
# Workaround: the generator renames a type whose name one of its imports has, and no option stops that.
# Our template has the imports, so these two subclasses report none.
_CLASS = type("BaseModel", (_MODEL_TYPES.data_model,), {"imports": ()})
_ALIAS = type("TypeAliasType", (_MODEL_TYPES.root_model,), {"imports": ()})


class PythonClasses:
    """The classes and aliases of one model. With `snake`, attributes are spelled as in `is_error`."""

    def __init__(self, model: TypedModel, comment: Callable[[Documentation], str], *, snake: bool) -> None:
        self._model = model
        self._comment = comment
        self._documenter = Documenter(model)
        self._hierarchy = Hierarchy(model, self._may_extend, structural=False)
        type_names = {definition.name for definition in model.all_definitions()}
        self.imported = {name: f"_{name}" if name in type_names else name for name in _IMPORTED}
        """The local name of each import. It gets an underscore where the schema has a type of its name."""
        self.attributes = cache(lambda shape: _attribute_names(shape, type_names, snake))
        """Gives the attribute name of each key of an object."""
        self.bases: dict[str, list[str]] = {}
        """The names of each class's bases. A type that is not listed here is an alias."""
        self._closed: set[str] = set()
        self._schemas: dict[str, Json] = {}
        for definition in model.all_definitions():
            docstring = self._docstring(self._documenter.of_type(definition), definition.nodes)
            self._schemas[definition.name] = self._definition(definition) | docstring
        self.aliases = self._schemas.keys() - self.bases.keys()

    def source(self) -> str:
        """Prints the classes and aliases, each after those that it needs."""
        recursive = self._recursive_aliases()
        # These are functions, because the generator copies plain data anew for every class.
        for_templates = {
            "imported": lambda name: self.imported[name],
            "annotation": self._annotation,
            "bases_of": lambda name: self.bases[name] or ["_Model"],
            "is_closed": lambda name: name in self._closed,
            "is_recursive": lambda name: name in recursive,
        }
        parser = JsonSchemaParser(
            {"$defs": self._schemas},  # type: ignore[arg-type]
            data_model_type=_CLASS,
            data_model_root_type=_ALIAS,
            data_model_field_type=_MODEL_TYPES.field_model,
            data_type_manager_type=_MODEL_TYPES.data_type_manager,
            target_python_version=_PYTHON,
            target_pydantic_version=_PYDANTIC,
            custom_template_dir=_TEMPLATES,
            extra_template_data=defaultdict(dict, {"#all#": for_templates}),
            class_name="_Root",
            allow_leading_underscore_class_name=True,
            custom_class_name_generator=str,
            skip_root_model=True,
            use_type_alias=True,
            use_standard_collections=True,
            use_union_operator=True,
            untyped_value_type=None if self.imported["Any"] == "Any" else "object",
            keep_self_referencing_array_items=True,
            use_default_kwarg=True,
            apply_default_values_for_required_fields=True,
            allof_class_hierarchy=codegen.AllOfClassHierarchy.Always,
            enum_field_as_literal=codegen.LiteralType.All,
            field_extra_keys={"validation_alias", "serialization_alias", "deprecated"},
            use_schema_description=True,
            use_field_description=True,
            use_single_line_docstring=True,
            use_double_quotes=True,
            formatters=[Formatter.BUILTIN],
            builtin_format_line_length=110,
        )
        # Workaround: without its `__future__` import the generator would quote forward references, and our
        # template has that import already.
        return str(parser.parse()).removeprefix("from __future__ import annotations").strip()

    def _annotation(self, hint: str) -> str:
        """Respells the imports in an annotation.

        Workaround: no option gives an import another name. A type of the schema is never subscripted, and
        `_is_literal` keeps such text out of literals, so nothing else can match.
        """
        for name in ("Literal", "Union"):
            hint = hint.replace(f"{name}[", f"{self.imported[name]}[")
        return hint.replace("Optional[", "typing.Optional[")

    def _recursive_aliases(self) -> set[str]:
        """Finds the aliases that lead to a cycle with no class in it."""
        sorter: TopologicalSorter[str] = TopologicalSorter()
        for name in self.aliases:
            inside = annotated_parts(self._model.definitions[name].shape)
            sorter.add(name, *(part.name for part in inside if isinstance(part, Named)))
        with suppress(CycleError):
            sorter.prepare()
        recursive = set(self.aliases)
        while ready := sorter.get_ready():
            recursive.difference_update(ready)
            sorter.done(*ready)
        return recursive

    def _definition(self, definition: Definition) -> dict[str, Json]:
        name, shape = definition.name, definition.shape
        if described := described_object(shape):
            self.bases[name] = [base.name for base in self._hierarchy.bases(described)]
            body = self._class(described)
        elif isinstance(shape, Named) and described_object(self._model.resolved(shape)):
            self.bases[name] = [shape.name]
            body = {"type": "object"}
        else:
            # Workaround: outside a union, the generator would take a dict of any values for a class.
            body = self._type(shape)
            return {"anyOf": [body]} if body.get("type") == "object" else body
        bases = [{"$ref": REF_PREFIX + base} for base in self.bases[name]]
        return {"allOf": [*bases, body]} if bases else body

    def _class(self, shape: Object) -> dict[str, Json]:
        if shape.others == Map(NEVER):
            self._closed.add(shape.name)
        # Workaround: the generator would merge a field with an inherited one of its name, and may lose its
        # type. So the names carry the class's number, which the template takes off.
        attributes = {key: f"{name}_{len(self._schemas)}" for key, name in self.attributes(shape).items()}
        fields = [field for field in self._hierarchy.fields_to_declare(shape) if field.shape != NEVER]
        return {
            "type": "object",
            "properties": {attributes[field.key]: self._field(shape, field) for field in fields},
            "required": [attributes[field.key] for field in fields if field.required],
        }

    def _field(self, owner: Object, field: Field) -> dict[str, Json]:
        member = self._type(field.shape) | self._docstring(
            self._documenter.of_field(owner, field), field.nodes
        )
        if self.attributes(owner)[field.key] != field.key:
            member |= {"validation_alias": field.key, "serialization_alias": field.key}
        if is_deprecated(field.nodes):
            member["deprecated"] = True
        constant = self._model.resolved(field.shape)
        if field.required and isinstance(constant, Const):
            member["default"] = constant.value
        return member

    def _may_extend(self, base: Object, child: Object) -> bool:
        """Allows a base only if its attributes stand for the same keys in the child."""
        return self.attributes(base).items() <= self.attributes(child).items()

    def _type(self, shape: Shape) -> dict[str, Json]:
        shape = described_object(shape) or shape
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
                    member.value
                    for member in shape.members
                    if isinstance(member, Const) and _is_literal(member)
                ]
                others = [self._type(member) for member in shape.members if not _is_literal(member)]
                options = [{"enum": literals}, *others] if literals else others
                return {"anyOf": options} if len(options) > 1 else options[0]

    def _docstring(self, documentation: Documentation, nodes: Sequence[Node]) -> dict[str, Json]:
        text = self._comment(documentation)
        keywords = merged_keywords(nodes)
        notes = [f"Encoding: {keywords['contentEncoding']}"] if "contentEncoding" in keywords else []
        notes += [
            f"Example: {json.dumps(value, ensure_ascii=False)}" for value in keywords.get("examples", ())
        ]
        text = f"Deprecated. {text}".strip() if is_deprecated(nodes) else text
        text = "\n".join([text, "", *notes]).strip()
        return {"description": text} if text else {}


def annotated_parts(shape: Shape) -> Iterator[Shape]:
    """Yields the shape and those inside it, as far as its annotation spells them out."""
    yield shape
    if isinstance(shape, Array | Map):
        yield from annotated_parts(union(parts(shape)))
    elif isinstance(shape, Union):
        for member in shape.members:
            yield from annotated_parts(member)


def _attribute_names(shape: Object, type_names: Collection[str], snake: bool) -> dict[str, str]:
    """Gives each key of an object an attribute name that no other key has."""

    def spelled(key: str) -> str:
        name = "_".join(identifier_words(key)) or "field"
        if snake:
            name = _WORD_BREAK.sub("_", name).lower()
        if not name.isidentifier():
            name = f"field_{name}"
        # Where the schema has a type `Any`, annotations say `object` instead.
        is_taken = (
            name in _TAKEN_IN_A_CLASS or name in type_names or (name == "object" and "Any" in type_names)
        )
        return f"{name}_" if is_taken else name

    spellings = {field.key: spelled(field.key) for field in shape.fields if field.shape != NEVER}
    names = Names(spellings)
    return {key: key if name == key else names.claim(name, f"{name}_") for key, name in spellings.items()}


def _is_literal(shape: Shape) -> bool:
    """Tells whether the shape becomes a `Literal`. Text that `_annotation` would respell stays a `str`."""
    value = shape.value if isinstance(shape, Const) else None
    if isinstance(value, str):
        return not any(f"{name}[" in value for name in ("Literal", "Optional", "Union"))
    return isinstance(value, int)
