"""The generated files of one schema."""

import json
from importlib import import_module

from specmill.generate.reference.entries import Reference
from specmill.generate.targets.rendering import Material
from specmill.repo.outputs import OUTPUT_FILES
from specmill.repo.settings.generate import GenerateSettings
from specmill.schema.model import Schema


def render_outputs(
    schema: Schema, settings: GenerateSettings | None = None, reference: Reference | None = None
) -> dict[str, str]:
    """By its file name, the text of each output that the settings choose or copy.

    A caller who already has the schema's reference passes it, to save building it again.
    """
    settings = settings or GenerateSettings()
    material = Material(schema, settings, reference)
    wanted = {*settings.output_files, *(file for copy in settings.copies for file in copy.files)}
    return {
        file: import_module(f"specmill.generate.targets.{target}").render(material)
        for target, file in OUTPUT_FILES.items()
        if file in wanted
    }


def schema_as_json(schema: Schema) -> str:
    """What a copied `schema.json` holds: the file as JSON, or for several files one bundle of their types."""
    file = schema.files[0]
    if len(schema.version.files) > 1:
        value = {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema.plain()}
    elif file.yaml_lines:
        value = file.value
    else:
        return file.text
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
