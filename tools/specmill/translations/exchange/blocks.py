"""Cuts a page into blocks that can be rewritten one at a time, and that give the page back byte for byte.

`docs.parser` drops what does not change a page's meaning, so its blocks cannot be written back. A `RawBlock`
keeps every byte, and tells the translatable texts (segments) apart from the syntax around them. This module
also has the tools for one segment: its words, its wrapping, and the `Relinker` for its links.
"""

import posixpath
import re
import textwrap
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from pyromark import events_with_range

from specmill.core.files import digest
from specmill.docs.dialects import OPTIONS, has_components, to_commonmark
from specmill.docs.document import MAX_DEPTH, UNSPACED, squeeze
from specmill.docs.frontmatter import split_page
from specmill.docs.links import is_external
from specmill.translations.rules.writing import SENTENCE_WORDS

TEMPLATE_TAG = re.compile(r"\{%[^{}]*+(?<=%)\}|\{\{[^{}]*+\}\}")

_FEWEST_TO_TELL = 6
"""With fewer words than this, a sentence may turn up in another by chance."""
_CODE_SPAN = r"(?<!`)(?P<ticks>`++)(?s:.{1,2000}?)(?<!`)(?P=ticks)(?!`)"
_TARGET = re.compile(
    rf"""{_CODE_SPAN}|\\.
    |\]\(\s*+(?:<(?P<bracketed>[^<>\n]*+)>|(?P<inline>(?:[^\s()\\]|\\.|\([^\s()]*+\))++))
    |\b(?:href|src)=["'](?P<attribute>[^"'<>]*+)
    |\A\[[^\]^][^\]]*+\]:\s*+<?(?P<defined>[^\s>]++)
    |(?P<bare>https?://[!#-&*-;=?-Z\\^-_a-z~]*[A-Za-z0-9/=#_-])""",
    re.X,
)
_NO_WORDS = re.compile(
    rf"{_CODE_SPAN}|</?[A-Za-z][^<>]*+>|<!--(?s:.*?)(?:-->|\Z)|&\w+;|\[\^[^\[\]]*+\]"
    rf"|{TEMPLATE_TAG.pattern}"
)
_SHOWN_ATTRIBUTE = re.compile(r"""\s(?:alt|title)=(?:"([^"]*)"|'([^']*)')""")
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W\d_{UNSPACED}][^\s{UNSPACED}]*")
_SOFT_BREAK = re.compile(r"(?<![\\ ]) ?\n\s*+")
_UNSPACED_BREAK = re.compile(rf"(?<=[{UNSPACED}])\n(?=[{UNSPACED}])")
_UNSPACED = re.compile(f"[{UNSPACED}]")
# A break is safe before a letter, since a line that starts with one cannot start a block.
_SAFE_BREAK = re.compile(
    rf"({_CODE_SPAN}|<[^<>]*+>|\[[^\[\]]*+\]|\{{[^{{}}]*+\}})|(?<=[^\s\\]) (?=`?[^\W\d_])"
)

Kind = Literal[
    "title", "description", "heading", "paragraph", "item", "term", "row", "label", "html",
    "diagram", "code", "rule", "markup",
]  # fmt: skip
"""A `term` is one of a definition list, whose definitions are items. A `label` opens or closes an admonition,
tab or component, or explains an abbreviation. A `rule` is a horizontal one, or the line under a table's
header. `markup` is any other line without running text, such as the definition of a link."""

FRONT_MATTER: tuple[Kind, ...] = ("title", "description")
_FAMILIES: dict[Kind, Kind] = {"item": "paragraph", "term": "paragraph", "diagram": "code"}
_OPENING, _CLOSING = re.compile(r"<(\w+)"), re.compile(r"</(\w+)")
_MOST_PARTS = 30

_TYPE = re.compile(r"[`~]+ *mermaid\b.*\n(?:\s*---\n(?s:.*?)\n\s*---)?(?:\s|%%\{(?s:.*?)\}%%|%%.*)*+(\w+)")
_QUOTED = r'"[^"]++"'
_NO_LABEL = r"^[ \t]*(?:style|classDef|linkStyle|click|links?)\b.*|%%\{(?s:.*?)\}%%|%%.*"
_REST = r"[ \t]*+((?:\#\w++;|[^;\n])++)"
"""A label that runs to the end of its line, or to a semicolon that closes no `#quot;`."""
_RELATION = r"[^:\n]*?(?:--|\.\.)[^:\n]*+:"
_FLOWCHART = rf"""\blabel:\ *({_QUOTED})|\|\ *+({_QUOTED}|[^|"\n]++)\ *\|
    |(?<=\w)(?:\(\(\(|\([(\[]|\[[\[(/\\]|\{{\{{|[\[({{>])\ *+
        ({_QUOTED}|[^\[\](){{}}"\n]+?)(?=\ *[/\\]?[\])}}])
    |(?<![-=.])(?:--|==|-\.)(?![-=.>]|[ox]\b)\ *+({_QUOTED}|[^|"\n]+?)(?=\ *(?:--|==|\.-))
    |\bsubgraph\ +(?:[\w-]+\ +\[({_QUOTED}|[^\]"\n]+)\]|({_QUOTED}|[^\[\s]+\ [^\[\n]+$))"""
_LABELS = {
    "flowchart": _FLOWCHART,
    "graph": _FLOWCHART,
    "sequenceDiagram": rf"""^[ \t]*+(?:(?:create\ )?(?:participant|actor)\ .*?\ as\ (.+)
        |box\ (?:(?:rgba?\([^)]*\)|transparent)\ *)?+(.+)
        |(?:(?:loop|alt|else|opt|par|and|critical|option|break|title:?)\ |[^:\n]++:){_REST})""",
    "stateDiagram": rf"""^[ \t]*+(?:state\ +({_QUOTED})|[^:\n]++:(?!::){_REST}
        |note\ [^:\n]+\n\s*+((?s:.+?))\s*end\ note)""",
    "classDiagram": rf"^[ \t]*+(?:(?:note\ [^\"\n]*|class\ \w+\[)({_QUOTED})|{_RELATION}{_REST})",
    "erDiagram": rf'^{_RELATION}\ *(.+)|^[^"\n]+\w\ +({_QUOTED})\ *$',
    "pie": rf"\btitle\ +(.+)|({_QUOTED})",
}
"""For each kind of Mermaid diagram, a pattern whose last matching group is a label."""
_PLAIN = re.compile(r"\w[\w ]*")

_LEAF_KINDS: dict[str, Kind] = {
    "Paragraph": "paragraph",
    "Heading": "heading",
    "CodeBlock": "code",
    "HtmlBlock": "html",
    "TableHead": "row",
    "TableRow": "row",
    "Rule": "rule",
}
_CONTAINERS = frozenset({"List", "Item", "BlockQuote", "Table", "FootnoteDefinition"})

_LINE_BREAK = re.compile(r"\r\n?|\n")
_PREFIX = re.compile(r"(?:[ \t]*+(?:>|(?:[-+*:]|[0-9]{1,9}[.)])(?=[ \t])))*+[ \t]*")
_BLANK = re.compile(r"[ \t>]*")
_TABLE_RULE = re.compile(r"(?=.*-)[-:| \t]+")
# These paragraphs have no words: an included file, a formula, a comment, a class, or a table of contents.
_DIRECTIVE = re.compile(r"\{[*!].*[*!]\}|--8<--.*|\$\$.*\$\$|\{/\*.*\*/\}|\[TOC\]", re.S)
_ATTRIBUTES = r"\{(?::|(?= *(?:[#.]|/\*|[\w-]+=)))[^{}]*+\}"
# An abbreviation, attributes and template tags work only on lines of their own.
_LINE_OF_SYNTAX = re.compile(rf"\*\[[^\]]+\] ?:.*|{_ATTRIBUTES}|(?:\{{%(?:(?!%\}}).)*+%\}} *+)+")
_DEFINITION = re.compile(r"^([ \t>]*):(?=[ \t]+\S)", re.M)
_MODULE = re.compile(r"(?:import|export) ")
_TEXT_IN = {
    "heading": re.compile(
        rf"(?:#+(?:[ \t]+|$))?+(.*?)(?<![ \t])(?:[ \t]*+{_ATTRIBUTES})?"
        r"(?:[ \t]++#+)?[ \t]*+(?:\n[ \t]*[-=]+[ \t]*)?",
        re.S,
    ),
    "paragraph": re.compile(r"(?:\[[ xX]\] +|\[\^[^\]]+\]: *|\[![A-Z]+\]\s*)?+(.*\S)\s*", re.S),
    "term": re.compile(r"(.*\S)\s*"),
    "html": re.compile(r"(?!<(?:script|style|pre|\?))(.*\S)\s*", re.S),
    "label": re.compile(
        r"""\*\[[^\]]+\] ?: *(.*\S) *|///+[^|]*+\| *(.*\S) *|:::+ *[\w-]++(?:\[(.+)\].*| +([^{\s].*?) *)"""
        r"""|[!?=][^"']*+["'](.+)["'] *|.*?\s(?:title|label|summary)="([^"]+)".*"""
    ),
}
"""For each kind of block, a pattern whose last matching group is the text to translate."""


def _link_spans(text: str) -> list[tuple[int, int]]:
    """Finds the target of each link and image."""
    matches = _TARGET.finditer(text)
    return [
        match.span(match.lastgroup) for match in matches if match.lastgroup and match.lastgroup != "ticks"
    ]


def targets_of(text: str) -> list[str]:
    return [text[start:end] for start, end in _link_spans(text)]


def _with_targets(text: str, targets: list[str]) -> str:
    """Returns the text with these targets for its links, in order."""
    fragments, position = [], 0
    for (start, end), target in zip(_link_spans(text), targets, strict=True):
        fragments += [text[position:start], target]
        position = end
    return "".join(fragments) + text[position:]


@lru_cache(maxsize=2**16)
def text_key(text: str) -> str:
    """Returns a key that is equal for texts that differ only in wrapping and in their links' targets."""
    return squeeze(unicodedata.normalize("NFC", _with_targets(text, ["\1"] * len(_link_spans(text)))))


@lru_cache(maxsize=2**16)
def words_of(text: str) -> tuple[str, ...]:
    """Returns the words that a translator would translate, and so no code, numbers, tags or addresses."""

    def shown(markup: re.Match[str]) -> str:
        attributes = _SHOWN_ATTRIBUTE.findall(markup[0]) if markup[0].startswith("<") else []
        return " ".join(["", *map("".join, attributes), ""])

    return tuple(_WORD.findall(_NO_WORDS.sub(shown, text_key(text))))


def is_sentence_long(text: str) -> bool:
    """Tells whether a text is too long to be the same in two places by chance, with two meanings."""
    return len(words_of(text)) >= SENTENCE_WORDS


@lru_cache(maxsize=2**12)
def _tokens(text: str) -> frozenset[str]:
    return frozenset((*words_of(text), *text.split()))


def likeness(first: str, second: str) -> float:
    """Returns the share of their words that two texts of one language have in common, from 0 to 1."""
    one, other = _tokens(first), _tokens(second)
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def is_taken_up(old: str, new: str) -> bool:
    """Tells whether most words of the sentence `old` live on in `new`, which may be much longer."""
    words = set(words_of(old))
    return len(words) >= _FEWEST_TO_TELL and len(words & _tokens(new)) >= 0.7 * len(words)


def unwrapped(text: str) -> str:
    """Puts a text on one line, apart from the line breaks that readers see."""
    return _SOFT_BREAK.sub(" ", _UNSPACED_BREAK.sub("", text))


def pair_hash(source: str, translation: str) -> str:
    """Hashes a segment with its translation, whatever their wrapping, for `Record.confirmed`."""
    return digest(squeeze(source), squeeze(translation))[:8]


def wrapped(text: str, width: int) -> str:
    """Wraps a text to about this width. A script without spaces is left on one line."""
    if _UNSPACED.search(text) or "\n" in text:
        return text
    lines = [""]
    for word in _SAFE_BREAK.sub(lambda match: match[1] or "\n", text).split("\n"):
        if lines[-1] and len(lines[-1]) + 1 + len(word) > width:
            lines.append(word)
        else:
            lines[-1] += f" {word}" if lines[-1] else word
    return "\n".join(lines)


@dataclass(frozen=True)
class Relinker:
    """Rewrites the links of translated text so that they work in `page`. Pages are given by their names."""

    origin: str = ""
    """The page that the text was written in."""
    page: str = ""
    source: str = ""
    names: Mapping[str, str] = field(default_factory=dict)
    """The name of each source's translation."""
    retargeted: Mapping[str, str] = field(default_factory=dict)
    """What each target in the source's section has become."""

    def follow(self, old: str, translation: str, new: str) -> str | None:
        """Gives the translation of `old` the link targets of `new`, which differs from `old` in nothing else.

        Returns None if a changed link cannot be followed, as when the translation links to a page in its own
        language.
        """
        before, translated, after = targets_of(old), targets_of(translation), targets_of(new)
        # Word order differs, so nothing tells apart links that shared a target or have swapped theirs.
        if any(was != now and was in after for was, now in zip(before, after, strict=False)):
            return None
        if translated == after or (before == after and not self._changes_folder):
            return translation
        counterparts = _counterparts(before, translated, after)
        unfollowed = {i for i, target in enumerate(after) if target != before[i]} - set(counterparts.values())
        if unfollowed and len(counterparts) < len(translated):
            return None
        targets = []
        for place, target in enumerate(translated):
            i = counterparts.get(place)
            followed = self._rebased(target) if i is None else self._followed(before[i], target, after[i])
            if followed is None:
                return None
            targets.append(followed)
        return _with_targets(translation, targets)

    def carry(self, text: str) -> str:
        """Rewrites a text whose source is not known.

        Its links follow the section's, or else lead where they did.
        """
        targets = [self.retargeted.get(target) or self._rebased(target) for target in targets_of(text)]
        return _with_targets(text, targets)

    @property
    def _changes_folder(self) -> bool:
        return posixpath.dirname(self.origin) != posixpath.dirname(self.page)

    def _followed(self, old: str, translated: str, new: str) -> str | None:
        """Changes a translated link as the source's changed from `old` to `new`, or returns None."""
        if translated in (old, new):
            return new
        if is_external(translated) or is_external(old) or is_external(new):
            return translated if old == new else None
        old_path, translated_path, new_path = (target.partition("#")[0] for target in (old, translated, new))
        if old_path == new_path and not self._changes_folder:
            path = translated_path
        else:
            path = new_path if translated_path == old_path else self._translated(new_path)
        same_fragment = old.removeprefix(old_path) == new.removeprefix(new_path)
        return path + (
            translated.removeprefix(translated_path) if same_fragment else new.removeprefix(new_path)
        )

    def _translated(self, path: str) -> str:
        """Gives a path the name that its file has in the translation's language."""
        name = posixpath.normpath(posixpath.join(posixpath.dirname(self.source), unquote(path)))
        translated = self.names.get(name, name)
        return path if translated == name else self._from_page(translated).replace(" ", "%20")

    def _rebased(self, target: str) -> str:
        """Rewrites a target that was relative to `origin` as one that is relative to `page`."""
        path, mark, fragment = target.partition("#")
        if not (self._changes_folder and path) or path.startswith("/") or is_external(target):
            return target
        rebased = self._from_page(posixpath.join(posixpath.dirname(self.origin), path))
        return rebased + "/" * path.endswith("/") + mark + fragment

    def _from_page(self, name: str) -> str:
        # The made-up folders let a link lead out of the docs.
        top = "/_" * name.count("..")
        return posixpath.relpath(f"{top}/{name}", f"{top}/{posixpath.dirname(self.page)}")


def _counterparts(before: list[str], translated: list[str], after: list[str]) -> dict[int, int]:
    """Pairs the links of a translation with those of its source: by their targets, and the rest in order."""
    partners: dict[int, int] = {}
    free = list(range(len(before)))
    for source in (before, after):
        for place, target in enumerate(translated):
            same = None if place in partners else next((i for i in free if source[i] == target), None)
            if same is not None:
                partners[place] = same
                free.remove(same)
    rest = [place for place in range(len(translated)) if place not in partners]
    return partners | dict(zip(rest, free, strict=True)) if len(rest) == len(free) else partners


@dataclass(frozen=True, eq=False)
class RawBlock:
    """Whole lines of a page. After its `prefix`, its `syntax` and its `texts` alternate."""

    kind: Kind
    line: int
    syntax: tuple[str, ...]
    """What stands before, between and after the texts, such as `## ` or the bars of a table row."""
    texts: tuple[str, ...] = ()
    """The segments to translate: one, or one for each cell or label. Code and markup have none."""
    prefix: str = ""
    """The indent, bullets and quote marks of the first line."""
    raw: str = ""
    """The lines exactly as written, without the last line break."""
    gap: str = ""
    """The blank lines before the block."""
    follows: Kind | None = None
    """The kind of the block before this one."""

    @property
    def body(self) -> str:
        return interleaved(self.syntax, self.texts)

    @property
    def contents(self) -> tuple[str, ...]:
        """The block's texts or, if it has none, its whole body."""
        return self.texts or (self.body,)

    @property
    def family(self) -> Kind:
        """Blocks of one family can take each other's place."""
        return _FAMILIES.get(self.kind, self.kind)

    @property
    def as_code(self) -> "RawBlock":
        """A diagram as a code block, without separate labels."""
        return replace(self, kind="code", syntax=(self.body,), texts=())

    @cached_property
    def key(self) -> str:
        """This is equal for blocks that differ only in their layout and the targets of their links."""
        return "\0".join((self.family, *map(self.key_of, self.contents)))

    def key_of(self, text: str) -> str:
        """Returns such a key for one of the `contents` of this block or of its translation."""
        if self.kind == "code":
            return "\n".join(line.rstrip() for line in text.split("\n"))
        if self.kind == "rule":
            return re.sub(r"[-*_\s]", "", text.strip().strip("|"))
        return text_key(text.strip('"') if self.kind == "diagram" else text)


@dataclass(frozen=True)
class RawPage:
    """A page as raw blocks. Its line breaks are LF here, and `newline` in the file."""

    head: str
    """The byte-order mark and the front matter."""
    blocks: list[RawBlock]
    tail: str
    """What follows the last block."""
    newline: str


def interleaved(syntax: Sequence[str], texts: Sequence[str]) -> str:
    """Puts the texts between the fragments of syntax."""
    return "".join(fragment + text for fragment, text in zip_longest(syntax, texts, fillvalue=""))


def html_runs(
    blocks: Sequence[RawBlock], source: Sequence[RawBlock]
) -> Iterator[tuple[RawBlock, Sequence[RawBlock]]]:
    """Yields each block together with the blocks that it stands for, which is usually itself alone.

    Where blank lines cut up an HTML element that the source has in one block, one joined block stands for all
    of its parts.
    """
    source_elements = [block.body for block in source if block.kind == "html"]
    closing = sorted(set(_CLOSING.findall("".join(source_elements))))

    def shape(html: str) -> tuple[object, ...]:
        return *_OPENING.findall(html)[:1], *map(unclosed(html).__getitem__, closing)

    start, shapes = 0, set(map(shape, source_elements))
    while start < len(blocks):
        first = blocks[start]
        joined = accumulate(
            block.body for block in blocks[start : start + _MOST_PARTS * (first.kind == "html")]
        )
        end = next((start + i for i, html in enumerate(joined, 1) if shape(html) in shapes), start + 1)
        text = "\n\n".join(block.body for block in blocks[start:end])
        yield (
            (replace(first, syntax=("", ""), texts=(text,)) if end > start + 1 else first),
            blocks[start:end],
        )
        start = end


def unclosed(html: str) -> Counter[str]:
    """Counts, for each name, how many more HTML tags open than close."""
    counts = Counter(_OPENING.findall(html))
    counts.subtract(_CLOSING.findall(html))
    return counts


def _margin_of(prefix: str) -> str:
    """Returns what the later lines of a block start with."""
    return re.sub(r"[^>\s]", " ", prefix)


def with_prefix(prefix: str, body: str) -> str:
    """Returns the lines of a block, with its prefix on the first and the matching margin on the others."""
    first, *rest = body.split("\n")
    margin = _margin_of(prefix)
    return "\n".join([prefix + first, *(margin + line if line else margin.rstrip() for line in rest)])


def _label_spans(code: str) -> list[tuple[int, int]]:
    """Finds each label of a Mermaid diagram, with its quotes.

    Unknown kinds of diagram, and code, have none.
    """
    start = _TYPE.match(code)
    if not (start and start[1] in _LABELS):
        return []
    matches = re.compile(f"{_NO_LABEL}|{_LABELS[start[1]]}", re.M | re.X).finditer(code, start.end())
    labels = [(match.start(last), match[last].rstrip()) for match in matches if (last := match.lastindex)]
    return [(first, first + len(label)) for first, label in labels if label]


def as_label(opening: str, source: str, translation: str) -> str:
    """Quotes or escapes the translation of the label `source`, for a diagram that starts with `opening`."""
    start = _TYPE.match(opening)
    kind, text = start[1] if start else "", " ".join(translation.split())
    text = re.sub(r"\\$", "#92;", text)
    # A label in backticks is Markdown to Mermaid.
    text = text.replace("`", "#96;") if text[:1] == "`" and source[:2] != '"`' else text
    is_free = _LABELS.get(kind) == _FLOWCHART and not _PLAIN.fullmatch(text)
    if is_free or source.startswith('"') or kind == "erDiagram" or text == "end":
        return '"' + text.replace('"', "#quot;") + '"'
    special = "#;%:" if kind in ("stateDiagram", "classDiagram") else "#;%"
    return re.sub(rf"(#\w+;)|[{special}]", lambda match: match[1] or f"#{ord(match[0])};", text)


@dataclass
class _Extent:
    """Where a block that holds no other block lies. Lines and columns count from 0."""

    kind: Kind
    first: int
    last: int
    column: int
    cells: list[tuple[int, int]] = field(default_factory=list)
    """The columns at which each cell of a row starts and ends."""


def _parsed_extents(text: str, depth: int) -> Iterator[_Extent]:
    """Finds the blocks of CommonMark text. Up to `depth` levels of indenting are only layout, as in MDX."""
    data = text.encode()
    starts = [0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]

    def line_at(offset: int) -> int:
        return bisect_right(starts, offset) - 1

    def column(line: int, offset: int) -> int:
        return len(data[starts[line] : offset].decode())

    for kind, start, end, cells in _spans(text):
        first = line_at(start)
        last = line_at(start + len(data[start:end].rstrip()) - 1)
        if last < first:
            continue
        prefix = data[starts[first] : start].decode()
        if (
            kind == "code"
            and depth
            and not prefix.strip()
            and not data[start:end].startswith((b"```", b"~~~"))
        ):
            indented = data[starts[first] : starts[last + 1] - 1].decode()
            yield from _inside(indented, first, depth)
            continue
        inside = [(column(first, a), column(first, b)) for a, b in cells if b < starts[first + 1]]
        yield _Extent(kind, first, last, len(prefix), inside)


def _inside(indented: str, first: int, depth: int) -> Iterator[_Extent]:
    """Finds the blocks in text whose indent is only layout. `first` is the line on which it starts."""
    dedented = textwrap.dedent(indented)
    shift = len(indented.partition("\n")[0]) - len(dedented.partition("\n")[0])
    for extent in _parsed_extents(dedented, depth - 1):
        cells = [(start + shift, end + shift) for start, end in extent.cells]
        yield _Extent(extent.kind, extent.first + first, extent.last + first, extent.column + shift, cells)


def _spans(text: str) -> Iterator[tuple[Kind, int, int, list[tuple[int, int]]]]:
    """Yields the byte offsets of each block and of its cells.

    The text of a tight item counts as a paragraph.
    """
    events: Any = events_with_range(text, options=OPTIONS)
    is_in_block = False
    cells: list[tuple[int, int]] = []
    loose_text: tuple[int, int] | None = None
    for event, span in events:
        step, tag = next(iter(event.items())) if type(event) is dict else ("End", event)
        name = "" if step not in ("Start", "End") else next(iter(tag)) if type(tag) is dict else tag
        if name in _LEAF_KINDS or name in _CONTAINERS:
            if loose_text:
                yield "paragraph", *loose_text, []
            loose_text, is_in_block = None, name in _LEAF_KINDS and step == "Start"
            if name in _LEAF_KINDS and step == "End":
                yield _LEAF_KINDS[name], span["start"], span["end"], cells
                cells = []
        elif name == "TableCell" and step == "End":
            cells.append((span["start"], span["end"]))
        elif not is_in_block:
            loose_text = (loose_text[0] if loose_text else span["start"], span["end"])


def split_raw_page(data: bytes, path: Path) -> RawPage:
    """Cuts a page into blocks. The `title` and `description` from its front matter come first."""
    meta, body, first_line = split_page(data, path)
    text = data.decode()
    line_break = _LINE_BREAK.search(text)
    head = _LINE_BREAK.sub("\n", text).removesuffix(body)
    settings = [
        RawBlock(key, 1, ("", ""), (meta[key],)) for key in FRONT_MATTER if isinstance(meta.get(key), str)
    ]
    blocks = split_body(body, first_line, mdx=path.suffix.lower() == ".mdx")
    length = sum(len(block.gap) + len(block.raw) + 1 for block in blocks)
    return RawPage(head, settings + blocks, body[max(0, length - 1) :], line_break[0] if line_break else "\n")


def split_body(body: str, first_line: int = 1, *, mdx: bool = False) -> list[RawBlock]:
    """Cuts Markdown that has LF for its line breaks into blocks."""
    lines = body.split("\n")
    blocks: list[RawBlock] = []
    position = 0
    for extent in _extents(body, lines, mdx):
        block_lines = lines[extent.first : extent.last + 1]
        kind, prefix, syntax, texts = _split_syntax(extent, block_lines, mdx)
        gap = "".join(f"{line}\n" for line in lines[position : extent.first])
        follows = blocks[-1].kind if blocks else None
        raw = "\n".join(block_lines)
        blocks.append(RawBlock(kind, first_line + extent.first, syntax, texts, prefix, raw, gap, follows))
        position = extent.last + 1
    return blocks


def _extents(body: str, lines: list[str], mdx: bool) -> Iterator[_Extent]:
    """Yields the blocks that the parser finds, and one for each other line that is not blank."""
    commonmark = to_commonmark(body)
    rewritten = commonmark.split("\n")
    depth = MAX_DEPTH if mdx or has_components(body) else 0
    position = 0
    # A definition holds its later paragraphs as an item does.
    extents = _parsed_extents(_DEFINITION.sub(r"\1-", commonmark), depth)
    for extent in (*extents, _Extent("markup", len(lines), 0, 0)):
        for index in range(position, extent.first):
            if not _BLANK.fullmatch(lines[index]):
                yield _single_line(index, lines[index], "markup")
        if extent.first == len(lines) or extent.first < position:
            continue
        position = extent.last + 1
        is_label = extent.kind != "code" and rewritten[extent.first] != lines[extent.first]
        yield from _by_lines(extent, lines, is_label) if is_label or extent.kind == "paragraph" else [extent]


def _by_lines(extent: _Extent, lines: list[str], is_label: bool) -> list[_Extent]:
    """Cuts what CommonMark takes for one paragraph at the lines that other parsers take for syntax."""
    after = next(
        (line for line in lines[extent.last + 1 : extent.last + 3] if not _BLANK.fullmatch(line)), ""
    )
    definition = _DEFINITION.match(after)
    kind: Kind = "term" if definition and extent.column <= definition.end(1) else "paragraph"
    extents: list[_Extent] = []
    for index in range(extent.first, extent.last + 1):
        line = lines[index][extent.column :] if not (extents or is_label) else lines[index].lstrip(" \t>")
        single = _Extent(kind, index, index, len(lines[index]) - len(line))
        if (is_label and not extents) or _LINE_OF_SYNTAX.fullmatch(line.rstrip()):
            single.kind = "markup" if line.startswith("{") and (extents or not is_label) else "label"
        if extents and extents[-1].kind == single.kind == "paragraph":
            extents[-1].last = index
        else:
            extents.append(single)
    return extents


def _single_line(index: int, line: str, kind: Kind) -> _Extent:
    rest = line.lstrip(" \t>")
    is_rule = "|" in rest and _TABLE_RULE.fullmatch(rest)
    return _Extent("rule" if is_rule else kind, index, index, len(line) - len(rest))


def _split_syntax(
    extent: _Extent, lines: list[str], mdx: bool
) -> tuple[Kind, str, tuple[str, ...], tuple[str, ...]]:
    """Returns a block's kind, prefix, syntax and texts."""
    match = _PREFIX.match(lines[0], 0, extent.column)
    prefix, kind = match[0] if match else "", extent.kind
    margin = _margin_of(prefix)
    rest = [_without_margin(line, margin) for line in lines[1:]]
    body = "\n".join([lines[0][len(prefix) :], *rest])
    spans: list[tuple[int, int]] = []
    if kind == "row":
        spans = [_trimmed(body, start - len(prefix), end - len(prefix)) for start, end in extent.cells]
    elif kind == "code" and (spans := _label_spans(body)):
        kind = "diagram"
    elif kind == "paragraph" and (_DIRECTIVE.fullmatch(body.rstrip()) or (mdx and _MODULE.match(body))):
        kind = "markup"
    elif kind in _TEXT_IN:
        text = _TEXT_IN[kind].fullmatch(body)
        if text and text.lastindex and (kind != "html" or words_of(body)):
            spans = [text.span(text.lastindex)]
    edges = [0, *(edge for span in spans for edge in span), len(body)]
    fragments = [body[start:end] for start, end in pairwise(edges)]
    if kind == "paragraph" and prefix != margin:
        kind = "item"
    return kind, prefix, tuple(fragments[::2]), tuple(fragments[1::2])


def _without_margin(line: str, margin: str) -> str:
    """Removes as much of the margin as the line has."""
    differences = (
        i for i, (actual, expected) in enumerate(zip(line, margin, strict=False)) if actual != expected
    )
    return line[next(differences, len(margin)) :]


def _trimmed(row: str, start: int, end: int) -> tuple[int, int]:
    """Returns the span of a cell without its padding. An empty cell lies after its first space."""
    cell = row[start:end]
    start += len(cell) - len(cell.lstrip(" \t")) if cell.strip(" \t") else min(1, len(cell))
    return start, start + len(cell.strip(" \t"))
