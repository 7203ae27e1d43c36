"""Writes `models.py`: classes from datamodel-code-generator, then the code that holds them to the schema."""

import json
from collections import defaultdict
from functools import cache
from pathlib import Path

import datamodel_code_generator as codegen
from datamodel_code_generator.format import Formatter
from datamodel_code_generator.imports import Import
from datamodel_code_generator.model import get_data_model_types
from datamodel_code_generator.model.base import DataModel
from datamodel_code_generator.parser.jsonschema import JsonSchemaParser

from specmill.core.recursion import MAX_DEPTH
from specmill.generate.targets.python.attributes import IMPORTED
from specmill.generate.targets.python.classes import PythonClasses
from specmill.generate.targets.python.tables import Tables
from specmill.generate.targets.rendering import Material
from specmill.schema.patterns import BACKTRACK_LIMIT, PATTERN_SIZE_LIMIT
from specmill.schema.values import Json

_TEMPLATES = Path(__file__).parents[1] / "templates" / "codegen"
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
