"""Writes `models.py`: the classes from `codegen`, and then the code that holds them to the schema.

That code is in `templates/runtime/`. It reads two tables at the end of the file. The first has each type's
subschema. The second has each type's *structure*, which says where its objects stand:

- for a class, `fields` (the type of each key that holds objects) and `nullable` (the optional keys that
  may be null); and whether it is `open` (expects other keys), `untyped` (allows values that are no objects)
  or `shadowed` (an unknown key could be taken for the attribute of a null);
- for a list, `items`, and for a dict, `values`;
- for a union, `choices`: by the Python type of a value, the types that it may be. None keeps it as it is.
  Objects are sorted further by the key `tag`, whose values are in `tags`.

A type that holds no object has no structure. A list, dict or union that has no name is given one.

On objects that set few of their fields, building costs a little more than plain Pydantic models do, since
both pay for every absent field. Parsing adds 0.2 times the plain models' cost, and the check 0.15 times.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from specmill.core.recursion import MAX_DEPTH
from specmill.generate.codegen import PythonClasses, annotated_parts
from specmill.generate.shapes import (
    ANY,
    NEVER,
    NULL,
    Array,
    Const,
    Map,
    Named,
    Object,
    Primitive,
    Shape,
    TypedModel,
    Union,
    described_object,
    members_of,
    parts,
    union,
)
from specmill.generate.targets import Context
from specmill.schema.model import Node, reference_to
from specmill.schema.patterns import BACKTRACK_LIMIT, PATTERN_SIZE_LIMIT
from specmill.schema.values import Json, kind_of

_PYTHON_TYPES = {
    "any": ["dict", "list", "str", "int", "float", "bool", "NoneType"],
    "never": [],
    "object": ["dict"],
    "array": ["list"],
    "string": ["str"],
    "number": ["int", "float"],
    "integer": ["int", "float"],
    "boolean": ["bool"],
    "null": ["NoneType"],
}


def render(context: Context) -> str:
    classes = PythonClasses(
        context.model,
        lambda documentation: context.comment(documentation, "`{target}`", "{label} (`{target}`)"),
        snake=context.settings.python.names == "snake",
    )
    tables = _Tables(context.model, classes.attributes)
    return context.fill(
        "models.py.jinja",
        imported={
            name: name if local == name else f"{name} as {local}" for name, local in classes.imported.items()
        },
        alias_function=classes.imported["TypeAliasType"],
        has_aliases=bool(classes.aliases),
        has_bases=any(classes.bases.values()),
        body=classes.source(),
        subschemas=_print_table(tables.subschemas),
        structures=_print_table(tables.structures),
        max_depth=MAX_DEPTH,
        backtrack_limit=f"{BACKTRACK_LIMIT:_}",
        size_limit=f"{PATTERN_SIZE_LIMIT:_}",
    )


def _print_table(table: dict[str, Json]) -> str:
    """Prints an entry to a line. JSON never has three quotes in a row, so it cannot end its raw string."""
    return ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in table.items())


class _Tables:
    """The `subschemas` and the `structures` of a model's types, by name."""

    def __init__(self, model: TypedModel, attributes: Callable[[Object], dict[str, str]]) -> None:
        self._model = model
        self._attributes = attributes
        self._holders = _names_that_hold_objects(model)
        self._untyped = {described_object(shape) for shape in model.all_shapes() if isinstance(shape, Union)}
        self._anonymous: dict[Shape, str] = {}
        self.subschemas = {
            name: node.plain(annotated=True) for name, node in model.schema.definitions.items()
        }
        self.structures: dict[str, Json] = {}
        for definition in model.all_definitions():
            if definition.name not in self.subschemas:
                all_of = list(map(self._subschema, definition.nodes))
                self.subschemas[definition.name] = all_of[0] if len(all_of) == 1 else {"allOf": all_of}
            if self._holds_objects(definition.shape):
                self.structures[definition.name] = self._structure(model.resolved(definition.shape))

    def _subschema(self, node: Node) -> Json:
        name = self._model.schema.names_by_id.get(id(node))
        return reference_to(name) if name else node.plain(annotated=True)

    def _structure(self, shape: Shape) -> dict[str, Json]:
        if described := described_object(shape):
            return self._class(described)
        if isinstance(shape, Array | Map):
            return {"items" if isinstance(shape, Array) else "values": self._name(union(parts(shape)))}
        return self._union(shape)

    def _class(self, shape: Object) -> dict[str, Json]:
        nullable = [
            field.key for field in shape.fields if not field.required and self._allows_null(field.shape)
        ]
        structure = {
            "fields": {
                field.key: self._name(described_object(field.shape) or _without_null(field.shape))
                for field in shape.fields
                if self._holds_objects(field.shape)
            },
            "nullable": nullable,
            "open": shape.expects_other_keys,
            "untyped": shape in self._untyped,
            "shadowed": any(self._attributes(shape)[key] != key for key in nullable),
        }
        return {key: value for key, value in structure.items() if value}

    def _union(self, shape: Shape) -> dict[str, Json]:
        members = dict.fromkeys(self._flattened(shape))
        plain = {
            kind for member in members if not self._holds_objects(member) for kind in _python_types(member)
        }
        choices: dict[str, list[str | None]] = defaultdict(list)
        classes = {}
        for member in filter(self._holds_objects, members):
            resolved = self._model.resolved(member)
            name = self._name(member)
            choices["list" if isinstance(resolved, Array) else "dict"].append(name)
            if described := described_object(resolved):
                classes[name] = described
            if isinstance(resolved, Union):
                # This is an untyped object, whose class also takes the values that are no objects.
                for kind in _PYTHON_TYPES["any"][1:]:
                    choices[kind] += [] if kind in plain else [name]
        for kind in plain & choices.keys():
            choices[kind].append(None)
        return {"choices": choices, **self._tags(classes)}

    def _tags(self, classes: dict[str, Object]) -> dict[str, Json]:
        """Finds the key whose strings best tell the classes apart, and the classes that allow each string."""
        allowed: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for name, shape in classes.items():
            for field in shape.fields:
                members = members_of(self._model.resolved(field.shape))
                texts = [member.value for member in members if isinstance(member, Const)]
                if len(texts) == len(members) and all(isinstance(text, str) for text in texts):
                    allowed[field.key][name] = texts
        variety = Counter({key: len(set(map(tuple, texts.values()))) for key, texts in allowed.items()})
        if max(variety.values(), default=0) < 2:
            return {}
        tag = variety.most_common(1)[0][0]
        tags = defaultdict(list)
        for name, texts in allowed[tag].items():
            for text in texts:
                tags[text].append(name)
        return {"tag": tag, "tags": tags}

    def _flattened(self, shape: Shape) -> Iterator[Shape]:
        """Yields the members of a union and of the unions that it names. One with objects keeps its name."""
        resolved = self._model.resolved(shape)
        if isinstance(resolved, Union) and not described_object(resolved):
            for member in resolved.members:
                yield from self._flattened(member)
        else:
            yield (described_object(shape) or shape) if self._holds_objects(shape) else resolved

    def _name(self, shape: Shape) -> str:
        """Returns the name under which the tables have the shape, and adds it if it has none."""
        shape = described_object(shape) or shape
        if isinstance(shape, Named | Object):
            return shape.name
        if shape not in self._anonymous:
            name = self._anonymous[shape] = f"_{len(self._anonymous) + 1}"
            self.structures[name] = self._structure(shape)
            if not isinstance(shape, Union):
                self.subschemas[name] = _schema_of(shape)
        return self._anonymous[shape]

    def _holds_objects(self, shape: Shape) -> bool:
        return any(
            isinstance(part, Object) or (isinstance(part, Named) and part.name in self._holders)
            for part in annotated_parts(shape)
        )

    def _allows_null(self, shape: Shape) -> bool:
        return any(
            member in (ANY, NULL) or member in self._untyped for member in self._model.alternatives(shape)
        )


def _names_that_hold_objects(model: TypedModel) -> set[str]:
    """Finds the definitions whose Python annotation leads to a class."""
    users = defaultdict(list)
    holders = []
    for name, definition in model.definitions.items():
        for part in annotated_parts(definition.shape):
            if isinstance(part, Object):
                holders.append(name)
            elif isinstance(part, Named):
                users[part.name].append(name)
    for name in holders:
        holders += users.pop(name, [])
    return set(holders)


def _without_null(shape: Shape) -> Shape:
    return union(member for member in members_of(shape) if member != NULL)


def _python_types(shape: Shape) -> list[str]:
    if isinstance(shape, Primitive):
        return _PYTHON_TYPES[shape.name]
    if isinstance(shape, Const):
        return _PYTHON_TYPES[kind_of(shape.value)]
    return ["list" if isinstance(shape, Array) else "dict"]


def _schema_of(shape: Shape) -> Json:
    """Returns a JSON Schema for the values that the shape's annotation can hold."""
    shape = described_object(shape) or shape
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
