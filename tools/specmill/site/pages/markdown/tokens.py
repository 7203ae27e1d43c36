"""Texts that stand in Python-Markdown's list of blocks for what the parser has already read."""

import re
from collections.abc import Callable
from textwrap import dedent
from xml.etree.ElementTree import Element

from markdown.blockparser import BlockParser
from markdown.util import ETX, STX

TOKEN = re.compile(rf"{STX}block(\d+){ETX}")


class Tokens:
    """Those of one page."""

    def __init__(self, parser: BlockParser) -> None:
        self.parser = parser
        self._builders: list[Callable[[Element], object]] = []
        self.parsed: set[str] = set()
        """The blocks that came from the parser. Any other text is one that an extension has cut out."""

    def new(self, build: Callable[[Element], object]) -> str:
        """A token for which `build` will be called with the parent element."""
        self._builders.append(build)
        return f"{STX}block{len(self._builders) - 1}{ETX}"

    def build(self, token: re.Match[str], parent: Element) -> None:
        """Adds to `parent` what a match of `TOKEN` stands for."""
        self._builders[int(token[1])](parent)

    def fill(self, blocks: list[str], parent: Element, state: str = "blocks") -> None:
        """Adds the blocks to `parent`. In the state `list`, a paragraph gets no element of its own."""
        self.parsed.update(blocks)
        self.parser.state.set(state)
        self.parser.parseBlocks(parent, list(blocks))
        self.parser.state.reset()

    def add_code(self, indented: str, parent: Element) -> None:
        """Adds indented code, without letting an extension take it for something else."""
        if self.parser.blockprocessors["code"].run(parent, [indented]) is False:
            # mkdocs.yml has turned indented code off.
            self.parser.parseChunk(parent, dedent(indented))
