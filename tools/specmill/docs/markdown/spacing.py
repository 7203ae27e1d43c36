"""Text without regard to how it was wrapped."""

import re

UNSPACED = "\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\uff00-\uff9f"
"""The scripts that put no space between words, so that a line may break anywhere."""

_UNSPACED_GAP = re.compile(f" (?:(?=[{UNSPACED}])|(?<=[{UNSPACED}] ))")


def squeeze(text: str) -> str:
    """The text on one line, with one space between words and none beside an unspaced script."""
    text = " ".join(text.split())
    return text if text.isascii() else _UNSPACED_GAP.sub("", text)
