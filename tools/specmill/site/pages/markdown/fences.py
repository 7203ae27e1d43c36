"""Has superfences render a block of code that the parser has found."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from markdown import Markdown

from specmill.site.pages.markdown.settings import Settings

_NUMBERS_BLOCKS = ("line_spans", "line_anchors", "anchor_linenums", "auto_title")


class Fences:
    def __init__(self, markdown: Markdown, settings: Settings) -> None:
        superfences: Any = markdown.preprocessors["fenced_code_block"]
        self._keeps_tabs = settings["pymdownx.superfences"].get("preserve_tabs")
        # It no longer searches the page, but stays registered, since it looks itself up by name.
        self._render: Callable[[list[str]], list[str]] = superfences.run
        superfences.run = list
        markdown.preprocessors.deregister("fenced_raw_block", strict=False)
        plain = superfences.extension.superfences[0]
        if not any(map(settings["pymdownx.highlight"].get, _NUMBERS_BLOCKS)):
            plain["formatter"] = _remembering(plain["formatter"])

    def placeholder(self, info: str, code: str) -> str:
        """What stands for the block's HTML until the page is finished. `info` follows the fence."""
        fence = "~" * max([3, *(len(run) + 1 for run in re.findall("~+", code))])
        lines = (code if self._keeps_tabs else code.expandtabs(4)).removesuffix("\n").split("\n")
        rendered = self._render([f"{fence} {info}", *lines, fence])
        if len(rendered) > 1:
            # It refuses options that it cannot read.
            rendered = self._render([fence, *lines, fence])
        return rendered[0]


def _remembering(highlight: Callable[..., str]) -> Callable[..., str]:
    """Highlights a block of code once, though every translation repeats it."""

    @lru_cache(maxsize=1024)
    def plain(source: str, language: str, markdown: Markdown) -> str:
        return highlight(
            src=source, language=language, md=markdown, options={}, classes=[], id_value="", attrs={}
        )

    def formatter(src: str, language: str, md: Markdown, **rest: Any) -> str:
        if any(rest.values()):
            return highlight(src=src, language=language, md=md, **rest)
        return plain(src, language, md)

    return formatter
