"""The three generated files of one schema."""

from specmill.generate.model.shaping import typed_model
from specmill.generate.reference.entries import build_reference
from specmill.generate.targets.mdx import mdx_page
from specmill.generate.targets.python import python_module
from specmill.generate.targets.typescript import typescript_module
from specmill.schema.examples import read_examples
from specmill.schema.model import Schema


def render_outputs(schema: Schema) -> dict[str, str]:
    model = typed_model(schema)
    examples, _ = read_examples(schema)
    return {
        "schema.ts": typescript_module(model),
        "schema.mdx": mdx_page(build_reference(schema, examples, model)),
        "models.py": python_module(model),
    }
