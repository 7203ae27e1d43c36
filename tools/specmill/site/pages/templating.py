"""Renders the site's own templates, in which every value is escaped."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from specmill.site.plan.edition import Edition

TEMPLATES = Path(__file__).parent / "templates"


@cache
def environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def translator(edition: Edition) -> Callable[..., Markup]:
    """The templates' `t`: an English text and its parts, as HTML in the edition's language."""
    return lambda english, *parts: Markup.escape(edition.template(english)).format(*parts)


def render(template: str, edition: Edition, /, **values: object) -> str:
    """The template of this name, without `.jinja`, in the edition's language."""
    return environment().get_template(f"{template}.jinja").render(values, t=translator(edition))
