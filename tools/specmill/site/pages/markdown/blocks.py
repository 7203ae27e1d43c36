"""Builds a page's blocks from the parser's events.

Python-Markdown's extensions look for their syntax in a list of texts, one for each block. A paragraph, and
the first line of an admonition, is in that list as written. A heading, list, table or rule is there as a
token, which `BlockBuilder` replaces with its elements.
"""

import re
from typing import cast
from xml.etree.ElementTree import Element

from markdown import Markdown
from markdown.blockprocessors import BlockProcessor
from markdown.util import STX
from pymdownx.blocks import BlocksProcessor

from specmill.core.findings import Finding, SpecmillError
from specmill.repo.settings.tables import SETTINGS_FILE
from specmill.site.pages.markdown.block_reader import BlockReader
from specmill.site.pages.markdown.fences import Fences
from specmill.site.pages.markdown.settings import Settings
from specmill.site.pages.markdown.tokens import TOKEN, Tokens

_REPLACED = ("hashheader", "setextheader", "hr", "reference", "table", "markdown_block")
_REPLACED_FOR_LISTS = ("olist", "ulist", "indent")
_JUST_BEFORE_PARAGRAPHS = 11
_FIRST = 1000
_KNOWN_EXTENSIONS = (
    *("markdown.", __name__),
    *(f"pymdownx.{name}" for name in ("blocks", "details", "quotes", "superfences", "tabbed")),
)
_KNOWN_SYNTAX = re.compile(r"\n(?:[ !?=/>:\n]|\[\^|\*\[|$)")
"""How a line starts that one of `_KNOWN_EXTENSIONS` may take."""


class BlockBuilder(BlockProcessor):
    def __init__(self, markdown: Markdown, settings: Settings) -> None:
        """Takes the place of Python-Markdown's own block parsing."""
        super().__init__(markdown.parser)
        self._fences = Fences(markdown, settings)
        self._tokens = Tokens(self.parser)
        processors = self.parser.blockprocessors
        has_lettered_lists = "pymdownx.fancylists" in type(processors["olist"]).__module__
        for name in _REPLACED + (() if has_lettered_lists else _REPLACED_FOR_LISTS):
            processors.deregister(name, strict=False)
        processors.register(self, "commonmark", _JUST_BEFORE_PARAGRAPHS)
        modules = [type(each).__module__ for each in processors]
        for module in modules:
            if not module.startswith((*_KNOWN_EXTENSIONS, "pymdownx.")):
                message = (
                    f"{module} has a block syntax of its own, which pages written for GitHub cannot have."
                )
                fix = f'Set `markdown = "mkdocs"` under [docs] in {SETTINGS_FILE}, or do without it.'
                raise SpecmillError(Finding("mkdocs-config", message, fix=fix))
        if all(module.startswith(_KNOWN_EXTENSIONS) for module in modules):
            processors.register(_PlainBlocks(self), "plain", _FIRST)
        self.parser.parseChunk = self._parse_chunk  # type: ignore[method-assign]

    def reset(self) -> None:
        """Forgets the last page."""
        self._tokens = Tokens(self.parser)

    def is_parsed(self, text: str) -> bool:
        """Whether the text is one block as the parser gave it."""
        return text in self._tokens.parsed or bool(TOKEN.fullmatch(text))

    def _parse(self, text: str) -> list[str]:
        if self.is_parsed(text):
            return [text]
        blocks = BlockReader(self._tokens, self._fences, text).blocks()
        self._tokens.parsed.update(blocks)
        return blocks

    def _parse_chunk(self, parent: Element, text: str) -> None:
        self.parser.parseBlocks(parent, self._parse(text))

    def test(self, parent: Element, block: str) -> bool:
        return block not in self._tokens.parsed or f"{STX}block" in block

    def run(self, parent: Element, blocks: list[str]) -> None:
        block = blocks.pop(0)
        if token := TOKEN.fullmatch(block):
            self._tokens.build(token, parent)
        elif token := TOKEN.search(block):
            # No extension took the line that came with the token, so that is a paragraph.
            pieces = [block[: token.start()].strip(), token[0], block[token.end() :].strip()]
            self._tokens.parsed.add(pieces[0])
            blocks[:0] = filter(None, pieces)
        else:
            blocks[:0] = self._parse(block)


class _PlainBlocks(BlockProcessor):
    """Most blocks hold no extension's syntax. This spares them the test of each extension in turn."""

    def __init__(self, builder: BlockBuilder) -> None:
        super().__init__(builder.parser)
        self._builder = builder
        self._paragraphs = self.parser.blockprocessors["paragraph"]
        self._open_blocks = cast(BlocksProcessor, self.parser.blockprocessors["blocks"]).stack

    def test(self, parent: Element, block: str) -> bool:
        return not (self._open_blocks or _KNOWN_SYNTAX.search(f"\n{block}")) and self._builder.is_parsed(
            block
        )

    def run(self, parent: Element, blocks: list[str]) -> None:
        processor = self._builder if self._builder.test(parent, blocks[0]) else self._paragraphs
        processor.run(parent, blocks)
