"""Rewrites the syntax of site generators into CommonMark of the same structure, line for line.

An admonition or tab, whose content is indented by four, becomes a list item. A line that only opens
or closes a container (`:::`, `///`, a shortcode, a component) becomes a block of its own. `MARK`
tags both, so that they are told from real ones and can be restored inside code.
"""

import re

from pyromark import Options

OPTIONS = Options.ENABLE_TABLES | Options.ENABLE_FOOTNOTES | Options.ENABLE_STRIKETHROUGH
"""The parser's extensions of CommonMark."""
MARK = "\ue000"
ADMONITION = f"+   {MARK}"

BEFORE_ADMONITION = r"""(?=(?:!!!|\?\?\?\+?) ?[\w"]|===[+!]* +["'])"""
CODE_SPAN = re.compile(r"(`++)[^`]*+\1")
ATTRIBUTES_START = r"\{(?=:|[ ]*(?:[#.][\w-]|[\w-]+=|data-|download\b))"
"""Braces are an attribute list only if they look like one, so `{id}` is text."""
HEADING_ATTRIBUTES = re.compile(r"\s*\{(?::|(?= *(?:[#.]|[\w-]+=)))([^{}]*)\}$|\s*\{/\* *(#[^\s*]+) *\*/\}$")
"""The attribute list that ends a heading, or the comment that gives its id in MDX."""

# These start with the line break, not with ^, as a literal first character is found much faster.
_INDENTED = re.compile(rf"(\n[ \t]*+){BEFORE_ADMONITION}")
_TAG_REST = r"""(?:"[^"\n]*+"|'[^'\n]*+'|[^"'<>\n])*+>"""
_CONTAINER = re.compile(
    rf"""(\n[ \t]*+)((?::::|///)[^\n]*|\{{\{{[<%][^\n]*[>%]\}}\}}|</?[A-Z][a-z]{_TAG_REST}"""
    rf"""|<(?=[^<>\n]* markdown\b){_TAG_REST})[ \t]*$""",
    re.M,
)
_COMPONENT = re.compile(r"\n[ \t]*+</[A-Z][a-z]\w*>")
_REWRITTEN = re.compile(rf"\+ +{MARK}|<\?{MARK}|{MARK}\?>")


def to_commonmark(text: str) -> str:
    """The text as the parser is to read it. Every line keeps its number."""
    return _CONTAINER.sub(rf"\1<?{MARK}\2{MARK}?>", _INDENTED.sub(rf"\1{ADMONITION}", f"\n{text}"))[1:]


def restore(text: str) -> str:
    """Undoes `to_commonmark`, for a piece that turned out to be code or HTML."""
    return _REWRITTEN.sub("", text) if MARK in text else text


def has_components(text: str) -> bool:
    """Whether indenting is only layout here, as in MDX, and so does not make a code block."""
    return bool(_COMPONENT.search(text))
