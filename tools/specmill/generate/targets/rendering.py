"""What every target uses: the material to write from, and the Jinja templates."""

from functools import cache, cached_property

import jinja2

from specmill.generate.marker import marker
from specmill.generate.model.shaping import typed_model
from specmill.generate.reference.entries import Reference, build_reference
from specmill.repo.settings.generate import GenerateSettings
from specmill.repo.settings.schema import SCHEMA_FILE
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
