"""The Jinja templates."""

from functools import cache

import jinja2

from specmill.generate.marker import MARKER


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


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(marker=MARKER, **values).rstrip() + "\n"
