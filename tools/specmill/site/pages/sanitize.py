"""Keeps off the site whatever active content a translation has and its source lacks.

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

_MORE_HTML = "address audio big font input label main picture section source tfoot track video"
_DRAWING = """svg circle clipPath defs desc ellipse g image line linearGradient marker mask path polygon
    polyline radialGradient rect stop symbol text title tspan use"""
_FORMULA = "math mfrac mi mn mo mover mroot mrow mspace msqrt msub msubsup msup mtable mtd mtext mtr munder"
_ELEMENTS = nh3.ALLOWED_TAGS | {*_MORE_HTML.split(), *_DRAWING.split(), *_FORMULA.split()}
_HTML_ATTRIBUTES = """align alt autoplay border checked cite color cols colspan controls coords datetime
    decoding default disabled download for headers hidden hreflang kind label loading loop media muted open
    playsinline preload rel reversed role rowspan scope shape size sizes span srclang start target translate
    type usemap valign value data-lang data-linenos data-preview data-tabs"""
_DRAWING_ATTRIBUTES = """clip-path clip-rule cx cy d display dominant-baseline dx dy fill fill-opacity
    fill-rule font-family font-size font-weight marker-end marker-start markerheight markerwidth offset
    opacity orient points preserveaspectratio r refx refy rx ry stop-color stroke stroke-dasharray
    stroke-linecap stroke-linejoin stroke-width text-anchor transform viewbox x x1 x2 xmlns y y1 y2"""
_ATTRIBUTES = {*WORDING_ATTRIBUTES, *_HTML_ATTRIBUTES.split(), *_DRAWING_ATTRIBUTES.split()}
_THEME_ID = re.compile(r"__(?:config|search|drawer|toc|palette|consent|nav)|sm-")
"""The theme's scripts find their settings by id, and would take a page's element for their own."""
_OPENS_TAG = re.compile(r"\{(?=[{%#])")
_STAND_IN = re.compile(r'<a id="([0-9a-f]{16,})-([0-9]+)"></a>')


def sanitized(translation: str, source: str) -> str:
    """The HTML of a translation, without the active content that the HTML of its source lacks."""
    return _sanitizer(source).clean(translation)


def sanitized_meta(translation: Mapping[str, Any], source: Mapping[str, Any]) -> dict[str, Any]:
    """A translation's front matter. Templates put values into a page as they are, so its own are escaped."""
    own = {key: value for key, value in translation.items() if value != source.get(key)}
    shared = {key: value for key, value in translation.items() if key not in own}
    # Material's `redirect.html` sends the reader to the `location`.
    if str(own.get("template")).endswith("redirect.html"):
        del own["template"]
    if "location" in own and shared.get("template"):
        del own["location"]
    _escape_in_place(own)
    return shared | own


def _escape_in_place(meta: dict[str, Any]) -> None:
    """Each list and map is visited once, since YAML's aliases can make one hold itself."""
    waiting: list[Any] = [meta]
    seen = {id(meta)}
    while waiting:
        holder = waiting.pop()
        if isinstance(holder, dict):
            for key in [key for key in holder if isinstance(key, str) and escape(key) != key]:
                holder[escape(key)] = holder.pop(key)
        for place, value in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
            if isinstance(value, str | bytes | set | tuple):
                # A templating plugin would run a tag in a title.
                holder[place] = Markup(_OPENS_TAG.sub("&#123;", escape(value)))
            elif isinstance(value, list | dict) and id(value) not in seen:
                seen.add(id(value))
                waiting.append(value)


class _Sanitizer:
    def __init__(self, source: str) -> None:
        tags = [tag for tag in find_tags(source, plain=False) if not tag.name.startswith("/")]
        self._whole = {element_key(tag): tag for tag in tags if tag.name in RAW_TEXT}
        self._settings = {_setting(tag.name, *pair) for tag in tags for pair in tag.attributes.items()}
        names = set(re.findall(r"<([a-zA-Z][\w-]*)", source))
        names |= {name.lower() for name in names}
        schemes = {scheme_of(url) for tag in tags for _, url in tag.paths()}
        self._cleaner = nh3.Cleaner(
            tags=(_ELEMENTS | names) - {*RAW_TEXT, "plaintext"},
            clean_content_tags=set(RAW_TEXT),
            # The empty prefix brings every attribute before the filter.
            generic_attribute_prefixes={""},
            attribute_filter=self._attribute,
            url_schemes=nh3.ALLOWED_URL_SCHEMES | schemes | {"data"},
            link_rel=None,
        )

    def clean(self, html: str) -> str:
        if not self._whole:
            return self._cleaner.clean(html)
        # nh3 cannot keep one script and drop another. So the source's own are taken out, and put back
        # afterwards at a mark that the page cannot hold, since it is made from the page's checksum.
        mark, position = digest(html), 0
        kept: list[str] = []
        pieces: list[str] = []
        for tag in find_tags(html, plain=False):
            original = self._whole.get(element_key(tag)) if tag.name in RAW_TEXT else None
            if original:
                pieces += [html[position : tag.start], f'<a id="{mark}-{len(kept)}"></a>']
                wording = {name: tag.attributes[name] for name in ("title",) if name in tag.attributes}
                kept.append(str(replace(original, attributes=original.attributes | wording, closed=False)))
                position = tag.end
        cleaned = self._cleaner.clean("".join(pieces) + html[position:])
        return _STAND_IN.sub(lambda found: kept[int(found[2])] if found[1] == mark else found[0], cleaned)

    def _attribute(self, element: str, name: str, value: str) -> str | None:
        if name == "class":
            return None if is_drawn_by_theme(element, value) else value
        is_kept = _is_harmless(element, name.lower(), value)
        return value if is_kept or _setting(element, name.lower(), value) in self._settings else None


_sanitizer = lru_cache(maxsize=128)(_Sanitizer)


def _setting(element: str, name: str, value: str) -> tuple[str, str, str]:
    """What a translation may repeat. That of an active element is allowed on such an element only."""
    return element.lower() * (element.lower() in ACTIVE_ELEMENTS), name.rpartition(":")[2], value


def _is_harmless(element: str, name: str, value: str) -> bool:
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
    return name in _ATTRIBUTES or name.startswith("aria-")
