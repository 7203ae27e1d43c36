"""Renders the outputs of a schema. Each module of this package prints one of them.

To add an output, such as Go:

1. Add a module `go.py` here, with `render(context: Context) -> str`. It prints `context.model` or
   `context.reference()`. Within its first 2,000 bytes the text must have `context.marker`, in a comment of
   its language: that is how specmill tells its own files from a user's.
2. Add `"go": "models.go"` to `OUTPUT_FILES` in `repo/settings.py`, and run `make reference`.

`TypedModel` in `generate/shapes.py` says how to walk the types. Their names are identifiers in PascalCase,
but keys, constants and descriptions are the schema's own text, which the target must escape.

The new output is off until a repo names it in `[generate] outputs`, so it fails nobody's `check`.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from textwrap import indent

import jinja2

from specmill.core.phrases import Speller
from specmill.generate.files import marker
from specmill.generate.prose import TYPE_LINK, parse_type_link
from specmill.generate.reference import Documentation, Reference, build_reference
from specmill.generate.shapes import TypedModel
from specmill.generate.shaping import typed_model
from specmill.repo.settings import OUTPUT_FILES, SCHEMA_FILE, GenerateSettings
from specmill.schema.examples import read_examples
from specmill.schema.keywords import DEFAULT
from specmill.schema.model import Schema

_SPELL = Speller(code="`{}`".format, link="`{}`".format)


@dataclass(frozen=True)
class Context:
    """What a target, which is the module that prints one output, renders from. All targets share it."""

    schema: Schema
    settings: GenerateSettings
    model: TypedModel
    reference: Callable[[], Reference]
    """Gives the reference, which is built only if a target asks for it."""

    @property
    def marker(self) -> str:
        """The notice that marks a file as generated, without any comment syntax."""
        names = [path.name for path in self.schema.version.files.values()]
        return marker(SCHEMA_FILE if names == [SCHEMA_FILE] else "the schema")

    def fill(self, template: str, **values: object) -> str:
        """Renders a file in `templates/` with the values and the `marker`."""
        return _environment().get_template(template).render(marker=self.marker, **values).rstrip() + "\n"

    def comment(self, documentation: Documentation, link_format: str, labelled_format: str) -> str:
        """Returns the text of a comment in code: the description, then a list of the values and the parts.

        `link_format` prints the `{target}` of a `{@link}`, and `labelled_format` one that has a `{label}`.
        """

        def print_link(match: re.Match[str]) -> str:
            target, label = parse_type_link(match[1], self.schema)
            template = link_format if label == target else labelled_format
            return template.format(target=target, label=label) if target else label

        items = [
            f"{_SPELL(row.value)}{' (deprecated)' if row.deprecated else ''}: {row.description}".removesuffix(
                ": "
            )
            for row in documentation.values
            if row.description or row.deprecated
        ]
        items += [
            f"{_SPELL.sentence(detail.subject)}: {detail.description}"
            if detail.subject
            else detail.description
            for detail in documentation.details
        ]
        listed = "\n".join("- " + indent(item, "  ").lstrip() for item in items)
        return TYPE_LINK.sub(print_link, f"{documentation.description}\n\n{listed}".strip())


def render_outputs(
    schema: Schema, settings: GenerateSettings | None = None, reference: Reference | None = None
) -> dict[str, str]:
    """Renders each file that the settings choose or copy, and returns the texts by file name.

    A caller who already has the schema's reference passes it, to save building it again.
    """
    settings = settings or GenerateSettings()
    model = reference.model if reference else typed_model(schema)
    get_reference = cache(lambda: reference or build_reference(schema, read_examples(schema)[0], model))
    context = Context(schema, settings, model, get_reference)
    wanted = {*settings.output_files, *(file for copy in settings.copies for file in copy.files)}
    files = {
        file: import_module(f"{__name__}.{target}").render(context)
        for target, file in OUTPUT_FILES.items()
        if file in wanted
    }
    if SCHEMA_FILE in wanted:
        files[SCHEMA_FILE] = _schema_as_json(schema)
    return files


def _schema_as_json(schema: Schema) -> str:
    """Returns the text of a copied `schema.json`: the file as JSON, or one bundle of several files' types."""
    file = schema.files[0]
    if len(schema.version.files) > 1:
        value = {"$schema": DEFAULT.uri, **schema.plain()}
    elif file.yaml_lines:
        value = file.value
    else:
        return file.text
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


@cache
def _environment() -> jinja2.Environment:
    # Each output has its own escaping, done before a value reaches a template.
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["call"] = lambda value, function: function(value)
    return environment
