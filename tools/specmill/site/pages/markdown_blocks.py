"""The Markdown extensions that every site has.

Texts that stand in Python-Markdown's list of blocks for what the parser has already read.

Has superfences render a block of code that the parser has found.

Turns the parser's events into the list of blocks that `blocks` describes.

Builds a page's blocks from the parser's events.

Python-Markdown's extensions look for their syntax in a list of texts, one for each block. A paragraph, and
the first line of an admonition, is in that list as written. A heading, list, table or rule is there as a
token, which `BlockBuilder` replaces with its elements.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import groupby
from textwrap import dedent, indent
from typing import Any, cast
from xml.etree.ElementTree import Element, SubElement

from markdown import Markdown
from markdown.blockparser import BlockParser
from markdown.blockprocessors import BlockProcessor
from markdown.util import ETX, STX
from pymdownx.blocks import BlocksProcessor
from pymdownx.superfences import fence_div_format
from pyromark import events_with_range

from specmill.core.findings import Finding, SpecmillError
from specmill.core.markdown import NOTHING
from specmill.docs.dialects import (
    ADMONITION,
    HEADING_ATTRIBUTES,
    MARK,
    OPTIONS,
    restore,
    to_commonmark,
    without_stand_ins,
)
from specmill.docs.document import slugify
from specmill.repo.settings import SETTINGS_FILE

Settings = dict[str, dict[str, Any]]
"""The options of each extension, by its name."""

_ADMONITION_TYPES = """note abstract info tip hint important success check question warning caution attention
    failure danger error bug example quote"""
DEFAULTS: Settings = {
    "admonition": {},
    "attr_list": {},
    "footnotes": {},
    "toc": {"permalink": True},
    "pymdownx.blocks.admonition": {"types": _ADMONITION_TYPES.split()},
    "pymdownx.blocks.details": {},
    "pymdownx.blocks.tab": {"alternate_style": True},
    "pymdownx.details": {},
    "pymdownx.highlight": {
        "extend_pygments_lang": [{"name": name, "lang": "json"} for name in ("jsonc", "jsonl")]
    },
    "pymdownx.quotes": {"callouts": True},
    "pymdownx.superfences": {"relaxed_headers": True},
    "pymdownx.tabbed": {"alternate_style": True},
    "pymdownx.tasklist": {"custom_checkbox": True},
    "pymdownx.tilde": {"subscript": False},
}


def with_defaults(names: Sequence[str], settings: Mapping[str, Any]) -> tuple[list[str], Settings]:
    """The extensions that mkdocs.yml names and their options, with those that every site has."""
    merged = {**settings, **{name: own | settings.get(name, {}) for name, own in DEFAULTS.items()}}
    merged["toc"] |= {"slugify": slugify, "separator": "-"}
    fences = merged["pymdownx.superfences"]
    diagram = {"name": "mermaid", "class": "mermaid", "format": fence_div_format}
    fences["custom_fences"] = [*fences.get("custom_fences", ()), diagram]
    # Two extensions cannot both have a block of one name.
    taken = _type_names(merged["pymdownx.blocks.details"])
    if "types" not in settings.get("pymdownx.blocks.admonition", {}):
        types = [name for name in _ADMONITION_TYPES.split() if name not in taken]
        merged["pymdownx.blocks.admonition"]["types"] = types
    # Ours come last, or the built-in fenced_code would replace superfences.
    return [*(name for name in names if name not in DEFAULTS), *DEFAULTS], merged


def _type_names(options: Mapping[str, Any]) -> set[str]:
    return {each["name"] if isinstance(each, dict) else each for each in options.get("types", ())}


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


_INLINE = ("Emphasis", "Strong", "Strikethrough", "Link", "Image")
_OPTION = re.compile(r"\s*[\w-]+:\s")
_LAST_COMMENT = re.compile(r"(?<=\})\s*<!--[^<>]*-->$")
_ATX_MARKS = re.compile(r"^#{1,6}(?:[ \t]+|$)|(?<=[ \t])#++$")


class BlockReader:
    """Reads one text. Each method is called after the event that starts its block, and reads to its end."""

    def __init__(self, tokens: Tokens, fences: Fences, text: str) -> None:
        self._tokens, self._fences = tokens, fences
        text = to_commonmark(text)
        self._data = text.encode()
        self._events: Iterator[Any] = events_with_range(text, options=OPTIONS, merge_text=True)
        self._is_loose = False
        """Whether the list that is being read has its text in paragraphs."""

    def blocks(self) -> list[str]:
        """The blocks up to the end of the text, or of the item or quote that has just started."""
        blocks: list[str] = []
        bare: list[dict[str, int]] = []
        """The spans of text that stands in an item without a paragraph."""
        for event, span in self._events:
            kind, name, detail = _named(event)
            if kind != "Rule" and (kind not in ("Start", "End") or name in _INLINE):
                bare.append(span)
                continue
            if bare:
                blocks.append(self._lines(bare[0]["start"], bare[-1]["end"]))
                bare = []
            if kind == "End":
                break
            if kind == "Rule":
                blocks.append(self._tokens.new(lambda parent: SubElement(parent, "hr")))
            elif detail == "Indented":
                self._add_indented(blocks, span["start"])
            else:
                blocks += filter(None, self._block(name, detail, span["start"], span["end"]))
        return blocks

    def _block(self, name: str, detail: Any, start: int, end: int) -> list[str]:
        match name:
            case "Paragraph":
                self._skip({"End": "Paragraph"})
                self._is_loose = True
                return [self._lines(start, end)]
            case "Heading":
                self._skip({"End": {"Heading": detail["level"]}})
                written = self._lines(start, end)
                # An underline makes a heading of the line that opens an admonition, too.
                opening = written.partition("\n")[0] if written.startswith(MARK) else ""
                return [opening, self._heading(detail["level"].lower(), written.removeprefix(opening))]
            case "CodeBlock":
                return [self._fences.placeholder(without_stand_ins(detail["Fenced"]), self._code())]
            case "HtmlBlock":
                return [self._html()]
            case "List":
                return self._list(detail)
            case "Table":
                return [self._table(detail)]
            case "BlockQuote":
                return [self._quote()]
        return [f"[^{detail}]: {self._group(self._inner_blocks())}"]

    def _skip(self, end: object) -> None:
        for event, _ in self._events:
            if event == end:
                return

    def _inner_blocks(self) -> list[str]:
        was_loose, blocks = self._is_loose, self.blocks()
        self._is_loose = was_loose
        return blocks

    def _group(self, blocks: list[str]) -> str:
        return self._tokens.new(partial(self._tokens.fill, blocks))

    def _lines(self, start: int, end: int) -> str:
        """The text of a block, without the margin that the lists and quotes around it make."""
        data = self._data
        start -= data[start - 1 : start] == b"\\"
        line_end = data.find(b"\n", end - 1)
        text = data[start : line_end if line_end >= 0 else None].decode()
        margin = data[data.rfind(b"\n", 0, start) + 1 : start].expandtabs(4)
        if margin and "\n" in text:
            quotes, spaces = margin.count(b">"), len(margin.rpartition(b">")[2])
            text = re.sub(rf"\n(?: *>){{0,{quotes}}} {{0,{spaces}}}", "\n", text.expandtabs(4))
        # The first line of an admonition keeps its mark.
        return text[:1] * text.startswith(MARK) + restore(text.removeprefix(MARK)).expandtabs(4).strip()

    def _content(self) -> str:
        """All the text up to the end of a block of code or HTML."""
        pieces = []
        for event, _ in self._events:
            if "End" in event:
                break
            pieces += event.values()
        return "".join(pieces)

    def _heading(self, tag: str, written: str) -> str:
        text = (written.rpartition("\n")[0] if "\n" in written else _ATX_MARKS.sub("", written)).strip()
        text = _LAST_COMMENT.sub("", text)
        if text.endswith("}") and (found := HEADING_ATTRIBUTES.search(text)):
            title = text[: found.start()].replace(" {", f" {NOTHING}{{")
            text = f"{title} {{: {(found[1] or found[2] or '').strip()} }}"
        return self._tokens.new(lambda parent: setattr(SubElement(parent, tag), "text", text))

    def _code(self) -> str:
        return without_stand_ins(restore(self._content()))

    def _add_indented(self, blocks: list[str], start: int) -> None:
        """Below a paragraph an extension may take indented text for its own, as def_list does."""
        text = indent(self._code().expandtabs(4).rstrip("\n"), "    ")
        previous = blocks[-1] if blocks else ""
        follows_mark = self._data.endswith(f"{MARK}?>".encode(), 0, self._data.rfind(b"\n", 0, start))
        if follows_mark and previous.startswith(("///", ":::")) and _OPTION.match(text):
            blocks[-1] += f"\n{text}"
        elif previous.startswith("///") or TOKEN.search(previous):
            blocks.append(self._tokens.new(partial(self._tokens.add_code, text)))
        else:
            blocks.append(text)

    def _html(self) -> str:
        written = self._content().strip()
        text = restore(written)
        if written.startswith(f"<?{MARK}") and not text.startswith("<"):
            return text
        if text.rfind("<!--") > max(text.rfind("-->"), text.rfind("</script")):
            # Or it would hide the rest of the page.
            text += "-->"
        placeholder: str = self._tokens.parser.md.htmlStash.store(text)
        return placeholder

    def _quote(self) -> str:
        blocks = self._inner_blocks()
        if not (blocks and blocks[0].startswith("[!")):
            return f"> {self._group(blocks)}"
        callout, _, rest = blocks[0].partition("\n")
        return f"> {callout}\n> {self._group([*filter(None, [rest.strip()]), *blocks[1:]])}"

    def _list(self, first_number: int | None) -> list[str]:
        """An admonition or tab comes from the parser as an item, and here leaves its list again."""
        was_loose, self._is_loose = self._is_loose, False
        items = []
        for event, span in self._events:
            if "End" in event:
                break
            is_admonition = (
                self._data[span["start"] : span["start"] + 80].lstrip().startswith(ADMONITION.encode())
            )
            items.append((is_admonition, self.blocks()))
        state, self._is_loose = "looselist" if self._is_loose else "list", was_loose
        blocks: list[str] = []
        for are_admonitions, run in groupby(items, lambda item: item[0]):
            contents = [content for _, content in run]
            if are_admonitions:
                blocks += map(self._admonition, contents)
            else:
                blocks.append(self._tokens.new(partial(self._add_list, first_number, contents, state)))
        return blocks

    def _add_list(
        self, first_number: int | None, items: list[list[str]], state: str, parent: Element
    ) -> None:
        element = SubElement(parent, "ul" if first_number is None else "ol")
        if first_number not in (None, 1):
            element.set("start", str(first_number))
        for blocks in items:
            # Without a paragraph, attr_list would look for the braces after the item's last block.
            has_attributes = any(block.endswith("}") and "\n{" in block for block in blocks[:-1])
            self._tokens.fill(blocks, SubElement(element, "li"), "looselist" if has_attributes else state)

    def _admonition(self, blocks: list[str]) -> str:
        if not blocks[0].startswith(MARK):
            return self._group(blocks)
        opening, _, rest = blocks[0].removeprefix(MARK).partition("\n")
        return f"{opening}\n    {self._group([*filter(None, [rest.strip()]), *blocks[1:]])}"

    def _table(self, alignments: tuple[str, ...]) -> str:
        rows: list[list[str]] = []
        for event, span in self._events:
            if event in ({"Start": "TableHead"}, {"Start": "TableRow"}):
                rows.append([])
            elif event == {"Start": "TableCell"}:
                self._skip({"End": "TableCell"})
                written = self._data[span["start"] : span["end"]].decode()
                rows[-1].append(restore(written).lstrip(MARK).strip().replace("\\|", "|"))
            elif event == {"End": "Table"}:
                break
        return self._tokens.new(partial(_add_table, rows, alignments))


def _add_table(rows: list[list[str]], alignments: tuple[str, ...], parent: Element) -> None:
    table = SubElement(parent, "table")
    styles = [{} if each == "None" else {"style": f"text-align: {each.lower()};"} for each in alignments]
    for name, cell_name, own in (("thead", "th", rows[:1]), ("tbody", "td", rows[1:])):
        group = SubElement(table, name)
        for cells in own:
            row = SubElement(group, "tr")
            for text, style in zip(cells, styles, strict=False):
                SubElement(row, cell_name, style).text = text


def _named(event: Any) -> tuple[str, str, Any]:
    """An event's kind and, if it starts or ends something, the name and the details of that."""
    if type(event) is str:
        return event, "", None
    [(kind, value)] = event.items()
    if type(value) is dict:
        [(name, detail)] = value.items()
        return kind, name, detail
    return kind, value, None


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
