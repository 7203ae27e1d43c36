"""Takes a text out of its block for a translator, and fits the translation back in, as text."""

import re

from specmill.docs.markdown.document import squeeze
from specmill.translations.exchange.blocks import (
    FRONT_MATTER,
    Document,
    WrittenBlock,
    as_label,
    framed,
    split_body,
)
from specmill.translations.exchange.running_text import TEMPLATE_TAG, unwrapped, wrapped

_NARROWEST_WRAP = 60
_BARE_BAR = re.compile(r"(\\.)|\|")
_NUMBER = re.compile(r"\A([0-9]{1,9})(?=[.)](?:\s|\Z))")


def for_translator(block: WrittenBlock, text: str) -> str:
    """One of the block's `contents`, or its translation, without the line breaks that are only wrapping."""
    if block.kind == "diagram":
        return text.strip('"')
    return text if block.kind in ("code", "html", "markup") else unwrapped(text).strip()


def for_page(block: WrittenBlock, source: str, translation: str, width: int | None) -> str | None:
    """The translation of `source`, one of the block's `contents`, written so that it stays one such block.

    None where that cannot be done. `width` is that to which the page's paragraphs are wrapped, if they are.
    """
    text = translation.replace("\r\n", "\n").replace("\r", "\n").strip()
    if not block.texts:
        kinds = [each.family for each in split_body(f"{text}\n\nText")]
        return text if kinds == [block.family, "paragraph"] else None
    if set(TEMPLATE_TAG.findall(squeeze(source))) != set(TEMPLATE_TAG.findall(squeeze(text))):
        return None
    if block.kind == "diagram":
        return source if text == source.strip('"') else as_label(block.frame[0], source, text)
    if block.kind == "html":
        text = re.sub(r"\n\s*\n", "\n", text)
    elif block.kind in ("paragraph", "item"):
        text = unwrapped(re.sub(r"\n\s*\n", "\n", text))
        text = wrapped(text, width - len(block.lead)) if width else text
    else:
        text = " ".join(line.strip() for line in text.split("\n") if line.strip())
    if block.kind == "row":
        return _BARE_BAR.sub(lambda found: found[1] or r"\|", text)
    if block.kind in FRONT_MATTER:
        return text
    if block.kind == "label" and block.frame[0].endswith('="'):
        text = text.replace('"', "&quot;")
    # A German date starts like a numbered item, and a French quotation like a bullet.
    escaped = _NUMBER.sub(r"\1\\", text) if _NUMBER.match(text) else f"\\{text}"
    # A tag that is whole on one line would make a block of HTML of the paragraph.
    opened = text.replace(" ", "\n  ", 1) if text[:1] == source[:1] == "<" else text
    return next((each for each in (text, opened, escaped) if _stays_one_block(block, each)), None)


def wrap_width(source: Document) -> int | None:
    """That to which the source's paragraphs are wrapped, if they are."""
    paragraphs = [block.written.split("\n") for block in source.blocks if block.family == "paragraph"]
    widths = sorted(len(line) for lines in paragraphs for line in lines[:-1] if " " in line)
    # A line with a long link sticks out, so the widest tenth does not count.
    width = widths[-1 - len(widths) // 10] if widths else 0
    return width if width >= _NARROWEST_WRAP else None


def _stays_one_block(block: WrittenBlock, text: str) -> bool:
    frame = ("", "") if block.family == "paragraph" else block.frame
    found = split_body(f"{framed(frame, [text])}\n\nText")
    return [(each.family, each.lead) for each in found] == [(block.family, ""), ("paragraph", "")]
