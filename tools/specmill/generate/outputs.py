"""The generated files of one schema."""

from importlib import import_module

from specmill.generate.targets.rendering import Material
from specmill.repo.outputs import OUTPUT_FILES
from specmill.schema.model import Schema


def render_outputs(schema: Schema) -> dict[str, str]:
    """The text of each output, by its file name."""
    material = Material(schema)
    return {
        file: import_module(f"specmill.generate.targets.{target}").render(material)
        for target, file in OUTPUT_FILES.items()
    }
