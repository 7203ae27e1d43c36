"""Prints the changed words of a text, for a terminal or in Markdown."""

from collections.abc import Iterator, Sequence

import click

from specmill.cli.output import printable
from specmill.core import markdown
from specmill.translations.status.edits import Run

_CONTEXT = 60
_STYLES = {"removed": ("[-", "-]", "red"), "added": ("{+", "+}", "green")}
_TAGS = {"removed": "del", "added": "ins"}


def words_as_text(words: Sequence[Run]) -> str:
    """As `git diff --word-diff` has them, and in colour."""
    pieces = []
    for kind, text in _shortened(words):
        if kind in _STYLES:
            opening, closing, colour = _STYLES[kind]
            pieces.append(click.style(f"{opening}{printable(text)}{closing}", fg=colour))
        else:
            pieces.append(printable(text))
    return "".join(pieces)


def words_as_markdown(words: Sequence[Run]) -> str:
    """On one line, with `<del>` and `<ins>`."""
    pieces = []
    for kind, text in _shortened(words):
        # The letters keep the spaces at the ends, which escaping would drop.
        escaped = markdown.escape(f"a{text}a")[1:-1]
        pieces.append(f"<{_TAGS[kind]}>{escaped}</{_TAGS[kind]}>" if kind in _TAGS else escaped)
    return "".join(pieces)


def _shortened(words: Sequence[Run]) -> Iterator[Run]:
    """With long stretches of unchanged text cut short."""
    for index, (kind, text) in enumerate(words):
        if kind == "same" and len(text) > 2 * _CONTEXT + 10:
            head = text[:_CONTEXT].rsplit(" ", 1)[0] + " " if index else ""
            tail = " " + text[-_CONTEXT:].split(" ", 1)[-1] if index + 1 < len(words) else ""
            text = f"{head}…{tail}"
        yield kind, text.replace("\n", " ")
