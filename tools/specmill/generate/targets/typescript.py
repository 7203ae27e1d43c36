"""Writes `schema.ts`."""

from specmill.generate.declarations import TypeScript
from specmill.generate.targets.rendering import Material, fill


def render(material: Material) -> str:
    model = material.model
    printer = TypeScript(model, documented=True)
    declarations = [printer.declarations(definition) for definition in model.definitions.values()]
    summary = "" if model.schema.root_name else printer.comment([model.schema.root], "@packageDocumentation")
    return fill("schema.ts.jinja", summary=summary, declarations=declarations)
