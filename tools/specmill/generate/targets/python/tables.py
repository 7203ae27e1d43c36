"""The two tables at the end of `models.py`: each type's subschema, and where in it the objects stand.

The second says for a type, by its name:

- for a class, `fields` (the type of each key that holds objects) and `nullable` (the optional keys that
  may be null); and whether it is `open` (expects other keys), `untyped` (allows values that are no objects)
  or `shadowed` (an unknown key could be taken for the attribute of a null);
- for a list, `items`, and for a dict, `values`;
- for a union, `choices`: by the Python type of a value, the types that it may be. None keeps it as it is.
  Objects are sorted further by the key `tag`, whose values are in `tags`.

A type that holds no object has no entry. A list, dict or union that has no name is given one.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from specmill.generate.model.shapes import (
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
    members_of,
    own_object,
    parts,
    union,
    untyped_object,
)
from specmill.generate.targets.python.classes import annotated_parts
from specmill.schema import keywords
from specmill.schema.model import Node, reference_to
from specmill.schema.values import Json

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
