"""Removes the active content that a translation has and its source lacks, such as a script or a frame.

nh3 parses the page as a browser does, and keeps only what is known to be harmless or is in the source too.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import nh3
from markupsafe import Markup, escape

from specmill.core.files import digest
from specmill.docs.active_content import (
    ACTIVE_ELEMENTS,
    PATH_ATTRIBUTES,
    RAW_TEXT,
    WORDING_ATTRIBUTES,
    Tag,
    element_key,
    find_tags,
    is_drawn_by_theme,
    is_plain_address,
    is_plain_style,
    scheme_of,
)

_HTML_ELEMENTS = "address audio big font input label main picture section source tfoot track video"
_SVG_ELEMENTS = """svg circle clipPath defs desc ellipse g image line linearGradient marker mask path polygon
    polyline radialGradient rect stop symbol text title tspan use"""
_MATHML_ELEMENTS = """math mfrac mi mn mo mover mroot mrow mspace msqrt msub msubsup msup mtable mtd mtext mtr
    munder"""
_HARMLESS_ELEMENTS = {
    *nh3.ALLOWED_TAGS,
    *_HTML_ELEMENTS.split(),
    *_SVG_ELEMENTS.split(),
    *_MATHML_ELEMENTS.split(),
}
_HTML_ATTRIBUTES = """align alt autoplay border checked cite color cols colspan controls coords datetime
    decoding default disabled download for headers hidden hreflang kind label loading loop media muted open
    playsinline preload rel reversed role rowspan scope shape size sizes span srclang start target translate
    type usemap valign value data-lang data-linenos data-preview data-tabs"""
_SVG_ATTRIBUTES = """clip-path clip-rule cx cy d display dominant-baseline dx dy fill fill-opacity
    fill-rule font-family font-size font-weight marker-end marker-start markerheight markerwidth offset
    opacity orient points preserveaspectratio r refx refy rx ry stop-color stroke stroke-dasharray
    stroke-linecap stroke-linejoin stroke-width text-anchor transform viewbox x x1 x2 xmlns y y1 y2"""
_HARMLESS_ATTRIBUTES = {*WORDING_ATTRIBUTES, *_HTML_ATTRIBUTES.split(), *_SVG_ATTRIBUTES.split()}
_THEME_ID = re.compile(r"__(?:config|search|drawer|toc|palette|consent|nav)|sm-")
"""The theme's scripts find their settings by id, and would take a page's element for their own."""
_TEMPLATE_TAG_START = re.compile(r"\{(?=[{%#])")
_PLACEHOLDER = re.compile(r'<a id="([0-9a-f]{16,})-([0-9]+)"></a>')


def sanitized(translation: str, source: str) -> str:
    """Returns a translation's HTML without the active content that its source's HTML lacks."""
    return _sanitizer(source).clean(translation)


def sanitized_meta(translation: Mapping[str, Any], source: Mapping[str, Any]) -> dict[str, Any]:
    """Escapes the front matter that differs from the source's, since templates write it out as it is."""
    changed = {key: value for key, value in translation.items() if value != source.get(key)}
    shared = {key: value for key, value in translation.items() if key not in changed}
    # Material's `redirect.html` sends the reader to the `location`.
    if str(changed.get("template")).endswith("redirect.html"):
        del changed["template"]
    if "location" in changed and shared.get("template"):
        del changed["location"]
    _escape_in_place(changed)
    return shared | changed


def _escape_in_place(meta: dict[str, Any]) -> None:
    """Escapes all keys and values. It visits each list and map once, as a YAML alias can make a cycle."""
    unvisited: list[Any] = [meta]
    seen = {id(meta)}
    while unvisited:
        container = unvisited.pop()
        if isinstance(container, dict):
            for key in [key for key in container if isinstance(key, str) and escape(key) != key]:
                container[escape(key)] = container.pop(key)
        for index, value in list(container.items() if isinstance(container, dict) else enumerate(container)):
            if isinstance(value, str | bytes | set | tuple):
                # A templating plugin would run a tag in a title.
                container[index] = Markup(_TEMPLATE_TAG_START.sub("&#123;", escape(value)))
            elif isinstance(value, list | dict) and id(value) not in seen:
                seen.add(id(value))
                unvisited.append(value)


class _Sanitizer:
    """Cleans the translations of one source, whose elements, attributes and URL schemes they may repeat."""

    def __init__(self, source: str) -> None:
        tags = [tag for tag in find_tags(source, plain=False) if not tag.name.startswith("/")]
        self._raw_elements = {element_key(tag): tag for tag in tags if tag.name in RAW_TEXT}
        self._source_attributes = {
            _attribute_key(tag.name, *pair) for tag in tags for pair in tag.attributes.items()
        }
        names = set(re.findall(r"<([a-zA-Z][\w-]*)", source))
        names |= {name.lower() for name in names}
        schemes = {scheme_of(url) for tag in tags for _, url in tag.paths()}
        self._cleaner = nh3.Cleaner(
            tags=(_HARMLESS_ELEMENTS | names) - {*RAW_TEXT, "plaintext"},
            clean_content_tags=set(RAW_TEXT),
            # The empty prefix brings every attribute before the filter.
            generic_attribute_prefixes={""},
            attribute_filter=self._filter_attribute,
            url_schemes=nh3.ALLOWED_URL_SCHEMES | schemes | {"data"},
            link_rel=None,
        )

    def clean(self, html: str) -> str:
        if not self._raw_elements:
            return self._cleaner.clean(html)
        # nh3 cannot keep one script and drop another. So those that the source has are swapped for
        # placeholders, and put back afterwards. A page cannot forge one, since it holds the page's checksum.
        checksum, position = digest(html), 0
        allowed: list[str] = []
        pieces: list[str] = []
        for tag in find_tags(html, plain=False):
            original = self._raw_elements.get(element_key(tag)) if tag.name in RAW_TEXT else None
            if original:
                pieces += [html[position : tag.start], f'<a id="{checksum}-{len(allowed)}"></a>']
                wording = {name: tag.attributes[name] for name in ("title",) if name in tag.attributes}
                allowed.append(str(replace(original, attributes=original.attributes | wording, closed=False)))
                position = tag.end
        cleaned = self._cleaner.clean("".join(pieces) + html[position:])
        return _PLACEHOLDER.sub(
            lambda match: allowed[int(match[2])] if match[1] == checksum else match[0], cleaned
        )

    def _filter_attribute(self, element: str, name: str, value: str) -> str | None:
        if name == "class":
            return None if is_drawn_by_theme(element, value) else value
        is_harmless = _is_harmless(element, name.lower(), value)
        return (
            value
            if is_harmless or _attribute_key(element, name.lower(), value) in self._source_attributes
            else None
        )


_sanitizer = lru_cache(maxsize=128)(_Sanitizer)


def _attribute_key(element: str, name: str, value: str) -> tuple[str, str, str]:
    """Identifies an attribute. One from an active element may be repeated only on an element of that name."""
    return element.lower() * (element.lower() in ACTIVE_ELEMENTS), name.rpartition(":")[2], value


def _is_harmless(element: str, name: str, value: str) -> bool:
    """Tells whether a translation may have an attribute even though its source lacks it."""
    if name == "id":
        return not _THEME_ID.match(value)
    if element in ACTIVE_ELEMENTS and element != "input":
        return name in WORDING_ATTRIBUTES
    if name in PATH_ATTRIBUTES:
        paths = Tag(element, {name: value}).paths()
        return all(is_plain_address(url, image=name != "href" or element == "image") for _, url in paths)
    if name == "style":
        return is_plain_style(value)
    if name == "name":
        return element in ("a", "details", "input", "map")
    if name == "type" and element == "input":
        return value in ("checkbox", "radio")
    return name in _HARMLESS_ATTRIBUTES or name.startswith("aria-")
