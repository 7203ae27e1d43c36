"""Puts untrusted text into Markdown so that it stays text, and lets emphasis work in CJK text."""

import re
from unicodedata import east_asian_width

_MARKUP = re.compile(r"[\\`*\[\]{}|~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# GFM takes a bare address literally, escapes included, unless its own colon or dot is escaped.
_ADDRESS_WITH_ESCAPES = re.compile(r"(?::(?=//)|(?<=www)\.)(?=\S*[\\&])", re.IGNORECASE)

NOTHING = "\ufdd7"
"""A Unicode noncharacter. The parser takes it for a letter, and we remove it from the parser's result."""
_STARS = re.compile(r"\*(?<=([^\s*\\])\*)\**+(?=(\S))")


def with_cjk_emphasis(text: str) -> str:
    """Makes `**bold**` work beside Chinese, Japanese or Korean punctuation, by inserting `NOTHING`.

    CommonMark wants a space after `**注意：**`, and these languages put none there.
    """

    def separate(stars: re.Match[str]) -> str:
        before, after = stars.groups()
        if before.isalnum() == after.isalnum() or not any(map(_is_wide, before + after)):
            return stars[0]
        return stars[0] + NOTHING if before.isalnum() else NOTHING + stars[0]

    return text if text.isascii() else _STARS.sub(separate, text)


def _is_wide(character: str) -> bool:
    return east_asian_width(character) in ("W", "F", "H")


def escape(text: str) -> str:
    """Escapes the text and puts it on one line, for use within a paragraph or a table cell."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split())).translate(_ENTITIES)
    return _ADDRESS_WITH_ESCAPES.sub(r"\\\g<0>", escaped)


def _backticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def code_span(text: str) -> str:
    """Formats the text as inline code, whatever backticks it holds."""
    text = " ".join(text.splitlines()) or " "
    ticks = _backticks(text, 1)
    padding = " " if "`" in (text[0], text[-1]) else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def code_block(text: str, language: str = "") -> str:
    """Puts the text in a code fence that nothing in the text can close."""
    fence = _backticks(text, 3)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
