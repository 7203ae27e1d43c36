"""What every target uses: the material to write from, and the Jinja templates.

The text of a comment or a docstring, the same in every language.

The generated files of one schema.
"""

import json
from collections.abc import Callable
from functools import cache, cached_property
from importlib import import_module
from textwrap import indent

import jinja2

from specmill.core.phrases import Speller
from specmill.generate.files import marker
from specmill.generate.reference import Reference, Remarks, build_reference
from specmill.generate.shapes import replace_links
from specmill.generate.shaping import typed_model
from specmill.repo.settings import OUTPUT_FILES, SCHEMA_FILE, GenerateSettings
from specmill.schema.examples import read_examples
from specmill.schema.model import Schema


class Material:
    """One schema, and what is worked out from it once for all targets."""

    def __init__(self, schema: Schema, settings: GenerateSettings, reference: Reference | None) -> None:
        self.schema = schema
        self.settings = settings
        self._given = reference
        self.model = reference.model if reference else typed_model(schema)

    @cached_property
    def reference(self) -> Reference:
        return self._given or build_reference(self.schema, read_examples(self.schema)[0], self.model)

    def fill(self, template: str, **values: object) -> str:
        """The text of a file in `templates/`, with the values and the `marker` filled in."""
        names = [path.name for path in self.schema.version.files.values()]
        notice = marker(SCHEMA_FILE if names == [SCHEMA_FILE] else "the schema")
        return _environment().get_template(template).render(marker=notice, **values).rstrip() + "\n"


@cache
def _environment() -> jinja2.Environment:
    # Each output has its own escaping, done before a value reaches a template.
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("specmill.generate.targets"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["call"] = lambda value, function: function(value)
    return environment


_SPELL = Speller(code="`{}`".format, link="`{}`".format)


def comment_text(remarks: Remarks, schema: Schema, spell_link: Callable[[str | None, str], str]) -> str:
    """The description, then a Markdown list of what is said of single values and of parts."""
    items = [
        f"{_SPELL(row.value)}{' (deprecated)' if row.deprecated else ''}: {row.description}".removesuffix(
            ": "
        )
        for row in remarks.values
        if row.description or row.deprecated
    ]
    items += [
        f"{_SPELL.sentence(each.subject)}: {each.description}" if each.subject else each.description
        for each in remarks.details
    ]
    listed = "\n".join("- " + indent(item, "  ").lstrip() for item in items)
    return replace_links(f"{remarks.description}\n\n{listed}".strip(), schema, spell_link)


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
