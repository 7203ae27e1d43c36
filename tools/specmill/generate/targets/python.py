"""The attribute name of each key.

Restates the typed model as the plain schema that datamodel-code-generator is given.

Only shapes, identifiers, literals and descriptions reach it, so no keyword of the user's can steer it.

The two tables at the end of `models.py`: each type's subschema, and where in it the objects stand.

The second says for a type, by its name:

- for a class, `fields` (the type of each key that holds objects) and `nullable` (the optional keys that
  may be null); and whether it is `open` (expects other keys), `untyped` (allows values that are no objects)
  or `shadowed` (an unknown key could be taken for the attribute of a null);
- for a list, `items`, and for a dict, `values`;
- for a union, `choices`: by the Python type of a value, the types that it may be. None keeps it as it is.
  Objects are sorted further by the key `tag`, whose values are in `tags`.

A type that holds no object has no entry. A list, dict or union that has no name is given one.

Writes `models.py`: classes from datamodel-code-generator, then the code that holds them to the schema.
"""

import json
import keyword
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import datamodel_code_generator as codegen
from datamodel_code_generator.format import Formatter
from datamodel_code_generator.imports import Import
from datamodel_code_generator.model import get_data_model_types
from datamodel_code_generator.model.base import DataModel
from datamodel_code_generator.parser.jsonschema import JsonSchemaParser

from specmill.core.recursion import MAX_DEPTH
from specmill.generate.reference import RemarkFinder, Remarks
from specmill.generate.shapes import (
    ANY,
    NEVER,
    NULL,
    Array,
    Const,
    Field,
    Hierarchy,
    Map,
    Named,
    Object,
    Primitive,
    Shape,
    TypedModel,
    Union,
    is_deprecated,
    members_of,
    own_object,
    parts,
    said_by,
    union,
    untyped_object,
)
from specmill.generate.targets.rendering import Material, comment_text
from specmill.schema import keywords
from specmill.schema.model import REF_PREFIX, Node, reference_to
from specmill.schema.patterns import BACKTRACK_LIMIT, PATTERN_SIZE_LIMIT
from specmill.schema.type_names import Names, identifier_words
from specmill.schema.values import Json, kind_of

IMPORTED = ("Any", "Literal", "Union", "Field", "TypeAliasType")
"""The names that the classes take from other modules."""

_TAKEN_IN_A_CLASS = frozenset(
    {*keyword.kwlist, *IMPORTED, "bool", "dict", "float", "int", "list", "str", "Config", "mro", "register"}
    | {"construct", "copy", "from_orm", "json", "parse_file", "parse_obj", "parse_raw", "schema"}
    | {"schema_json", "update_forward_refs", "validate", "model_computed_fields", "model_config"}
    | {"model_construct", "model_copy", "model_dump", "model_dump_json", "model_extra", "model_fields"}
    | {"model_fields_set", "model_json_schema", "model_parametrized_name", "model_post_init"}
    | {"model_rebuild", "model_validate", "model_validate_json", "model_validate_strings"}
)
# Before a capital that follows a small letter or digit, and before the last capital of `HTTPServer`.
# The plural of an acronym, as in `URLs`, stays one word.
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s(?![a-z]))[a-z])")


def attribute_names(keys: Sequence[str], type_names: Collection[str], *, snake: bool) -> dict[str, str]:
    """For each key of one object, a name that no other key has. With `snake`, in Python's spelling."""

    def spelled(key: str) -> str:
        name = "_".join(identifier_words(key)) or "field"
        if snake:
            name = _WORD_BREAK.sub("_", name).lower()
        if not name.isidentifier():
            name = f"field_{name}"
        is_taken = (
            name in _TAKEN_IN_A_CLASS or name in type_names or (name == "object" and "Any" in type_names)
        )
        return f"{name}_" if is_taken else name

    names = Names(keys)
    wishes = {key: spelled(key) for key in keys}
    return {key: key if wish == key else names.claim(wish, f"{wish}_") for key, wish in wishes.items()}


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


_PYTHON_TYPES = {
    "object": ["dict"],
    "array": ["list"],
    "string": ["str"],
    "number": ["int", "float"],
    "integer": ["int", "float"],
    "boolean": ["bool"],
    "null": ["NoneType"],
}
_EVERY_TYPE = ["dict", "list", "str", "int", "float", "bool", "NoneType"]
# What `model_json_schema` shows beside the rules. A reader of `default` or `examples` might follow a "$ref".
_KEPT = keywords.VALIDATION | keywords.ANNOTATIONS - {"default", "examples"}


class Tables:
    def __init__(self, model: TypedModel, attributes: Callable[[Object], dict[str, str]]) -> None:
        self._model = model
        self._attributes = attributes
        self._defined_as = {id(node): name for name, node in model.schema.definitions.items()}
        self._holders = _names_that_hold_objects(model)
        self._untyped = set(map(untyped_object, model.all_shapes()))
        self._made_up: dict[Shape, str] = {}
        self.subschemas = {name: _written_out(node) for name, node in model.schema.definitions.items()}
        self.structures: dict[str, Json] = {}
        for name, definition in model.definitions.items():
            for part in definition.nested:
                self._add(part.name, part, part.nodes)
            self._add(name, definition.shape, definition.nodes)

    def _add(self, name: str, shape: Shape, nodes: tuple[Node, ...]) -> None:
        if name not in self.subschemas:
            named = self._defined_as
            all_of = [reference_to(named[id(n)]) if id(n) in named else _written_out(n) for n in nodes]
            self.subschemas[name] = all_of[0] if len(all_of) == 1 else {"allOf": all_of}
        if self._holds_objects(shape):
            self.structures[name] = self._structure(self._model.resolved(shape))

    def _structure(self, shape: Shape) -> dict[str, Json]:
        own = own_object(shape)
        if own:
            return self._class(own)
        if isinstance(shape, Array | Map):
            return {"items" if isinstance(shape, Array) else "values": self._name(union(parts(shape)))}
        return self._union(shape)

    def _class(self, shape: Object) -> dict[str, Json]:
        fields = {}
        for field in shape.fields:
            if self._holds_objects(field.shape):
                others = (member for member in members_of(field.shape) if member != NULL)
                fields[field.key] = self._name(own_object(field.shape) or union(others))
        nullable = [f.key for f in shape.fields if not f.required and self._allows_null(f.shape)]
        said = {"fields": fields, "nullable": nullable, "open": shape.expects_other_keys}
        attributes = self._attributes(shape)
        said["untyped"] = shape in self._untyped
        said["shadowed"] = any(attributes[key] != key for key in nullable)
        return {key: value for key, value in said.items() if value}

    def _union(self, shape: Shape) -> dict[str, Json]:
        members = list(dict.fromkeys(self._flattened(shape)))
        kept = {kind for each in members if not self._holds_objects(each) for kind in _python_types(each)}
        choices: dict[str, list[str | None]] = defaultdict(list)
        classes = {}
        for member in filter(self._holds_objects, members):
            resolved = self._model.resolved(member)
            name = self._name(member)
            choices["list" if isinstance(resolved, Array) else "dict"].append(name)
            own = own_object(resolved)
            if own:
                classes[name] = own
            if untyped_object(resolved):
                for kind in _EVERY_TYPE[1:]:
                    choices[kind] += [name] * (kind not in kept)
        for kind in kept & choices.keys():
            choices[kind].append(None)
        return {"choices": dict(choices), **self._tags(classes)}

    def _tags(self, classes: dict[str, Object]) -> dict[str, Json]:
        """The key that most classes limit to a few strings, and for each string the classes that allow it."""
        allowed: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for name, shape in classes.items():
            for field in shape.fields:
                members = members_of(self._model.resolved(field.shape))
                texts = [each.value for each in members if isinstance(each, Const)]
                if len(texts) == len(members) and all(isinstance(text, str) for text in texts):
                    allowed[field.key][name] = texts
        telling = Counter({key: len(set(map(tuple, texts.values()))) for key, texts in allowed.items()})
        if max(telling.values(), default=0) < 2:
            return {}
        tag = telling.most_common(1)[0][0]
        tags = defaultdict(list)
        for name, texts in allowed[tag].items():
            for text in texts:
                tags[text].append(name)
        return {"tag": tag, "tags": dict(tags)}

    def _flattened(self, shape: Shape) -> Iterator[Shape]:
        """The members of a union, with those of the unions that it names."""
        resolved = self._model.resolved(shape)
        if own_object(resolved):
            yield shape if isinstance(shape, Named) else own_object(shape) or shape
        elif isinstance(resolved, Union):
            for member in resolved.members:
                yield from self._flattened(member)
        else:
            yield shape if self._holds_objects(shape) else resolved

    def _name(self, shape: Shape) -> str:
        shape = own_object(shape) or shape
        if isinstance(shape, Named | Object):
            return shape.name
        if shape not in self._made_up:
            name = self._made_up[shape] = f"_{len(self._made_up) + 1}"
            self.structures[name] = self._structure(shape)
            if not isinstance(shape, Union):
                self.subschemas[name] = _schema_of(shape)
        return self._made_up[shape]

    def _holds_objects(self, shape: Shape) -> bool:
        if isinstance(shape, Named):
            return shape.name in self._holders
        if isinstance(shape, Array | Map) and union(parts(shape)) == ANY:
            return False
        return isinstance(shape, Object) or any(map(self._holds_objects, parts(shape)))

    def _allows_null(self, shape: Shape) -> bool:
        members = map(self._model.resolved, self._flattened(shape))
        return any(
            member in (ANY, NULL) or untyped_object(member) or member in self._untyped for member in members
        )


def _names_that_hold_objects(model: TypedModel) -> set[str]:
    """The definitions whose Python annotation leads to a class."""
    users = defaultdict(list)
    holders = []
    for name, definition in model.definitions.items():
        inside = list(annotated_parts(definition.shape))
        if any(isinstance(part, Object) for part in inside):
            holders.append(name)
        for part in inside:
            if isinstance(part, Named):
                users[part.name].append(name)
    for name in holders:
        holders += users.pop(name, [])
    return set(holders)


def _python_types(shape: Shape) -> list[str]:
    match shape:
        case Primitive():
            return _EVERY_TYPE if shape == ANY else _PYTHON_TYPES.get(shape.name, [])
        case Const():
            is_number = type(shape.value) in (int, float)
            return ["int", "float"] if is_number else [type(shape.value).__name__]
    return ["list" if isinstance(shape, Array) else "dict"]


def _schema_of(shape: Shape) -> Json:
    """A JSON Schema for the values that the shape's annotation can hold."""
    shape = own_object(shape) or shape
    match shape:
        case Primitive():
            return shape == ANY if shape in (ANY, NEVER) else {"type": shape.name}
        case Const():
            return {"const": shape.value}
        case Named() | Object():
            return reference_to(shape.name)
        case Array():
            return {"type": "array", "items": _schema_of(union(parts(shape)))}
        case Map():
            return {"type": "object", "additionalProperties": _schema_of(union(parts(shape)))}
        case Union():
            return {"anyOf": [_schema_of(member) for member in shape.members]}


def _written_out(node: Node) -> Json:
    """Like `Node.plain`, but with the annotations."""
    if node.is_false:
        return False
    written = {}
    for key, value in node.items():
        if key in keywords.ONE_SCHEMA:
            written[key] = _written_out(value)
        elif key in keywords.SCHEMA_LIST:
            written[key] = [_written_out(item) for item in value]
        elif key in keywords.SCHEMA_MAP:
            written[key] = {name: _written_out(item) for name, item in value.items()}
        elif key == "$ref":
            written |= reference_to(str(node.ref))
        elif key in _KEPT or (key == "default" and not isinstance(value, dict | list)):
            written[key] = value
    return written


_TEMPLATES = Path(__file__).parent / "templates" / "codegen"
_PYTHON, _PYDANTIC = codegen.PythonVersion.PY_311, codegen.TargetPydanticVersion.V2_14
_KINDS = get_data_model_types(
    codegen.DataModelType.PydanticV2BaseModel, _PYTHON, use_type_alias=True, target_pydantic_version=_PYDANTIC
)


def render(material: Material) -> str:
    classes = PythonClasses(material.model, snake=material.settings.python.names == "snake")
    tables = Tables(material.model, classes.attributes)
    # Where the schema has a type called `Field` or `Literal`, the import of that name takes an underscore.
    renamed = {name: f"_{name}" for name in IMPORTED if name in classes.type_names}
    return material.fill(
        "models.py.jinja",
        imported={name: f"{name} as {renamed[name]}" if name in renamed else name for name in IMPORTED},
        alias_function=renamed.get("TypeAliasType", "TypeAliasType"),
        has_aliases=len(classes.bases) < len(classes.definitions),
        has_bases=any(classes.bases.values()),
        body=_source_of(classes, renamed),
        subschemas=_lines(tables.subschemas),
        structures=_lines(tables.structures),
        max_depth=MAX_DEPTH,
        backtrack_limit=f"{BACKTRACK_LIMIT:_}",
        size_limit=f"{PATTERN_SIZE_LIMIT:_}",
    )


def _lines(table: dict[str, Json]) -> str:
    """JSON holds no line break and no three quotes in a row, so it cannot end the raw string around it."""
    return ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in table.items())


@cache
def _without_imports(kind: type[DataModel]) -> type[DataModel]:
    """Our template has the imports. Told of none, the generator renames no type to make way for one."""
    imports: tuple[Import, ...] = ()
    return type(kind.__name__, (kind,), {"imports": imports})


def _source_of(classes: PythonClasses, renamed: dict[str, str]) -> str:
    """The classes and aliases, each after those that it needs."""

    def spell(code: str) -> str:
        # A type of the schema is never called or subscripted, so these can only be the imports.
        if code.endswith("(") and code[:-1] in renamed:
            return f"_{code}"
        for name in renamed.keys() & {"Literal", "Union"}:
            code = code.replace(f"{name}[", f"_{name}[")
        return code.replace("Optional[", "typing.Optional[")

    # Functions, because the generator copies plain data anew for every class.
    for_templates = {
        "spell": spell,
        "bases_of": lambda name: classes.bases[name] or ["_Model"],
        "is_closed": lambda name: name in classes.closed,
        "is_recursive": lambda name: name in classes.recursive,
    }
    parser = JsonSchemaParser(
        {"$defs": classes.definitions},  # type: ignore[arg-type]
        data_model_type=_without_imports(_KINDS.data_model),
        data_model_root_type=_without_imports(_KINDS.root_model),
        data_model_field_type=_KINDS.field_model,
        data_type_manager_type=_KINDS.data_type_manager,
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
        untyped_value_type="object" if "Any" in renamed else None,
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
    code = parser.parse()
    assert isinstance(code, str)
    return code.removeprefix("from __future__ import annotations").strip()
