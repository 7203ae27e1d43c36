"""The Markdown extensions that every site has."""

from collections.abc import Mapping, Sequence
from typing import Any

from pymdownx.superfences import fence_div_format

from specmill.docs.markdown.slugs import slugify

Settings = dict[str, dict[str, Any]]
"""The options of each extension, by its name."""

_ADMONITION_TYPES = """note abstract info tip hint important success check question warning caution attention
    failure danger error bug example quote"""
DEFAULTS: Settings = {
    "admonition": {},
    "attr_list": {},
    "footnotes": {},
    "toc": {"permalink": True},
    "pymdownx.blocks.admonition": {"types": _ADMONITION_TYPES.split()},
    "pymdownx.blocks.details": {},
    "pymdownx.blocks.tab": {"alternate_style": True},
    "pymdownx.details": {},
    "pymdownx.highlight": {
        "extend_pygments_lang": [{"name": name, "lang": "json"} for name in ("jsonc", "jsonl")]
    },
    "pymdownx.quotes": {"callouts": True},
    "pymdownx.superfences": {"relaxed_headers": True},
    "pymdownx.tabbed": {"alternate_style": True},
    "pymdownx.tasklist": {"custom_checkbox": True},
    "pymdownx.tilde": {"subscript": False},
}


def with_defaults(names: Sequence[str], settings: Mapping[str, Any]) -> tuple[list[str], Settings]:
    """The extensions that mkdocs.yml names and their options, with those that every site has."""
    merged = {**settings, **{name: own | settings.get(name, {}) for name, own in DEFAULTS.items()}}
    merged["toc"] |= {"slugify": slugify, "separator": "-"}
    fences = merged["pymdownx.superfences"]
    diagram = {"name": "mermaid", "class": "mermaid", "format": fence_div_format}
    fences["custom_fences"] = [*fences.get("custom_fences", ()), diagram]
    # Two extensions cannot both have a block of one name.
    taken = _type_names(merged["pymdownx.blocks.details"])
    if "types" not in settings.get("pymdownx.blocks.admonition", {}):
        types = [name for name in _ADMONITION_TYPES.split() if name not in taken]
        merged["pymdownx.blocks.admonition"]["types"] = types
    # Ours come last, or the built-in fenced_code would replace superfences.
    return [*(name for name in names if name not in DEFAULTS), *DEFAULTS], merged


def _type_names(options: Mapping[str, Any]) -> set[str]:
    return {each["name"] if isinstance(each, dict) else each for each in options.get("types", ())}
