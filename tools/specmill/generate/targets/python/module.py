"""Writes `models.py`: classes from datamodel-code-generator, each held to its own subschema."""

import json
import re
from collections.abc import Iterator
from itertools import count

import datamodel_code_generator as codegen
import datamodel_code_generator.parser.jsonschema
from datamodel_code_generator.format import Formatter

from specmill.core.recursion import MAX_DEPTH
from specmill.generate.model.shapes import Definition, Object, TypedModel
from specmill.generate.targets.python.classes import IMPORTED, RUNTIME, PythonInput
from specmill.generate.targets.rendering import Material, fill
from specmill.schema.model import reference_to
from specmill.schema.patterns import BACKTRACK_LIMIT, PATTERN_SIZE_LIMIT
from specmill.schema.values import Json

_HEAD = re.compile(r"\A(?:(?:#.*|from \S+ import (?:\([^)]*\)|.*)|)\n)*")
_REBUILDS = re.compile(r"^(?:\w+\.model_rebuild\(\)\n?)+\Z", re.MULTILINE)


def render(material: Material) -> str:
    model = material.model
    source = PythonInput(model)
    clashes = [name for name in IMPORTED if name in source.type_names]
    head, body = _classes(source.definitions(), clashes)

    def imports(module: str, names: tuple[str, ...]) -> list[str]:
        used = [name for name in names if re.search(rf"\b{name}\b", head)]
        return [f"from {module} import {', '.join(map(imported, used))}"] if used else []

    def imported(name: str) -> str:
        return f"{name} as _{name}" if name in clashes else name

    return fill(
        "models.py.jinja",
        typing_imports=imports("typing", ("Any", "Literal", "Optional", "Union")),
        pydantic_imports=imports("pydantic", ("MISSING", "ConfigDict", "Field")),
        alias_import=imported("TypeAliasType"),
        alias_function=imported("TypeAliasType").split()[-1],
        # JSON holds no line break and no three quotes in a row, so it cannot end the raw string around it.
        subschemas=[f"{json.dumps(name)}: {json.dumps(schema)}" for name, schema in _subschemas(model)],
        max_depth=MAX_DEPTH,
        backtrack_limit=f"{BACKTRACK_LIMIT:_}",
        size_limit=f"{PATTERN_SIZE_LIMIT:_}",
        has_untyped=bool(source.untyped),
        body=body,
    )


def _subschemas(model: TypedModel) -> Iterator[tuple[str, Json]]:
    schema = model.schema
    yield from schema.plain()["$defs"].items()
    names = {id(node): name for name, node in schema.definitions.items()}
    for definition in model.definitions.values():
        parts: tuple[Definition | Object, ...] = (definition, *definition.nested)
        for part in parts:
            if part.name not in schema.definitions:
                all_of = [reference_to(names[id(n)]) if id(n) in names else n.plain() for n in part.nodes]
                yield part.name, all_of[0] if len(all_of) == 1 else {"allOf": all_of}


def _classes(definitions: dict[str, Json], clashes: list[str]) -> tuple[str, str]:
    """The generator's imports, and the code after them.

    It would rename a type called `Field` or `Any`. Such words go through it in disguise, so that where they
    come out plain they are its imports, which then take an underscore.
    """
    text = json.dumps(definitions, ensure_ascii=False)
    disguise = next(word for number in count() if (word := f"Q{number}q") not in text)
    for index, name in enumerate(clashes):
        text = text.replace(name, f"{disguise}{index}")
    code = codegen.generate(
        {"$defs": json.loads(text)},
        input_file_type=codegen.InputFileType.JsonSchema,
        output_model_type=codegen.DataModelType.PydanticV2BaseModel,
        target_python_version=codegen.PythonVersion.PY_311,
        target_pydantic_version=codegen.TargetPydanticVersion.V2_14,
        base_class=f"{RUNTIME}._Model",
        class_name=disguise,
        custom_class_name_generator=str,
        skip_root_model=True,
        use_type_alias=True,
        use_missing_sentinel=True,
        enum_field_as_literal=codegen.LiteralType.All,
        field_extra_keys={"validation_alias", "serialization_alias", "deprecated"},
        use_schema_description=True,
        use_field_description=True,
        use_single_line_docstring=True,
        use_double_quotes=True,
        formatters=[Formatter.BUILTIN],
        builtin_format_line_length=110,
    )
    assert isinstance(code, str)
    body = _HEAD.sub("", code)
    head = code.removesuffix(body)
    # Each model is built on first use. Building every recursive one on import takes quadratic time.
    body = _REBUILDS.sub("", body)
    for name in clashes:
        body = re.sub(rf"\b{name}\b", f"_{name}", body)
    return head, re.sub(rf"{disguise}([0-9])", lambda match: clashes[int(match[1])], body)
