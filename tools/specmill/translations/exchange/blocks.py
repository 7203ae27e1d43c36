"""The running text of one block: its words, how it is wrapped, and how its links follow the source's.

Cuts a page into blocks that can be rewritten one at a time, so that joining them gives the page back.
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
# A line that starts with a letter cannot start a block.
_SAFE_BREAK = re.compile(
    rf"({_CODE_SPAN}|<[^<>]*+>|\[[^\[\]]*+\]|\{{[^{{}}]*+\}})|(?<=[^\s\\]) (?=`?[^\W\d_])"
)


def link_spans(text: str) -> list[tuple[int, int]]:
    """Where the target of each link and image stands."""
    found = _TARGET.finditer(text)
    return [each.span(each.lastgroup) for each in found if each.lastgroup and each.lastgroup != "ticks"]


def targets_of(text: str) -> list[str]:
    return [text[start:end] for start, end in link_spans(text)]


def with_targets(text: str, targets: list[str]) -> str:
    """The text with these targets for its links, in order."""
    pieces, position = [], 0
    for (start, end), target in zip(link_spans(text), targets, strict=True):
        pieces += [text[position:start], target]
        position = end
    return "".join(pieces) + text[position:]


@lru_cache(maxsize=2**16)
def text_key(text: str) -> str:
    """Equal for texts that say the same, whatever their wrapping and the targets of their links."""
    return squeeze(unicodedata.normalize("NFC", with_targets(text, ["\1"] * len(link_spans(text)))))


@lru_cache(maxsize=2**16)
def words_of(text: str) -> tuple[str, ...]:
    """The words that a translator would translate: not code, numbers, tags or addresses."""

    def shown(markup: re.Match[str]) -> str:
        attributes = _SHOWN_ATTRIBUTE.findall(markup[0]) if markup[0].startswith("<") else []
        return " ".join(["", *map("".join, attributes), ""])

    return tuple(_WORD.findall(_NO_WORDS.sub(shown, text_key(text))))


def is_sentence_long(text: str) -> bool:
    """Fewer words may be the same in two places by chance, and mean something else in each."""
    return len(words_of(text)) >= SENTENCE_WORDS


@lru_cache(maxsize=2**12)
def _tokens(text: str) -> frozenset[str]:
    return frozenset((*words_of(text), *text.split()))


def likeness(first: str, second: str) -> float:
    """The share of their words that two texts of one language have in common, from 0 to 1."""
    one, other = _tokens(first), _tokens(second)
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def is_taken_up(old: str, new: str) -> bool:
    """Whether most words of a sentence live on in another text, which may be much longer."""
    words = set(words_of(old))
    return len(words) >= _FEWEST_TO_TELL and len(words & _tokens(new)) >= 0.7 * len(words)


def unwrapped(text: str) -> str:
    """The text on one line, apart from the line breaks that readers see."""
    return _SOFT_BREAK.sub(" ", _UNSPACED_BREAK.sub("", text))


def pair_hash(source: str, translation: str) -> str:
    """A short hash of a text with its translation, whatever their wrapping."""
    return digest(squeeze(source), squeeze(translation))[:8]


def wrapped(text: str, width: int) -> str:
    """The text in lines of about this width. A script without spaces is left on one line."""
    if _UNSPACED.search(text) or "\n" in text:
        return text
    lines = [""]
    for word in _SAFE_BREAK.sub(lambda found: found[1] or "\n", text).split("\n"):
        if lines[-1] and len(lines[-1]) + 1 + len(word) > width:
            lines.append(word)
        else:
            lines[-1] += f" {word}" if lines[-1] else word
    return "\n".join(lines)


@dataclass(frozen=True)
class Relinker:
    """Rewrites text for one page. Pages are given by their names."""

    origin: str = ""
    """The page that the text was written in."""
    page: str = ""
    source: str = ""
    names: Mapping[str, str] = field(default_factory=dict)
    """The name of each source's translation."""
    retargeted: Mapping[str, str] = field(default_factory=dict)
    """What each target in the source's section has become."""

    def follow(self, old: str, translation: str, new: str) -> str | None:
        """The translation of `old`, with the targets of `new`, which differs from `old` in nothing else.

        None if a changed link cannot be followed, as when the translation links to a page in its language.
        """
        before, own, after = targets_of(old), targets_of(translation), targets_of(new)
        # Word order differs, so nothing tells apart links that shared a target or have swapped theirs.
        if any(was != now and was in after for was, now in zip(before, after, strict=False)):
            return None
        if own == after or (before == after and not self._changes_folder):
            return translation
        counterparts = _counterparts(before, own, after)
        unfollowed = {i for i, target in enumerate(after) if target != before[i]} - set(counterparts.values())
        if unfollowed and len(counterparts) < len(own):
            return None
        targets = []
        for place, target in enumerate(own):
            i = counterparts.get(place)
            followed = self._rebased(target) if i is None else self._followed(before[i], target, after[i])
            if followed is None:
                return None
            targets.append(followed)
        return with_targets(translation, targets)

    def carry(self, text: str) -> str:
        """Text that has no sure source. Its links follow the section's, or else lead where they did."""
        targets = [self.retargeted.get(each) or self._rebased(each) for each in targets_of(text)]
        return with_targets(text, targets)

    @property
    def _changes_folder(self) -> bool:
        return posixpath.dirname(self.origin) != posixpath.dirname(self.page)

    def _followed(self, old: str, own: str, new: str) -> str | None:
        if own in (old, new):
            return new
        if is_external(own) or is_external(old) or is_external(new):
            return own if old == new else None
        old_path, own_path, new_path = (target.partition("#")[0] for target in (old, own, new))
        if old_path == new_path and not self._changes_folder:
            path = own_path
        else:
            path = new_path if own_path == old_path else self._translated(new_path)
        same_fragment = old.removeprefix(old_path) == new.removeprefix(new_path)
        return path + (own.removeprefix(own_path) if same_fragment else new.removeprefix(new_path))

    def _translated(self, path: str) -> str:
        """The path with the translated name of its file."""
        name = posixpath.normpath(posixpath.join(posixpath.dirname(self.source), unquote(path)))
        own = self.names.get(name, name)
        return path if own == name else self._from_page(own).replace(" ", "%20")

    def _rebased(self, target: str) -> str:
        path, mark, fragment = target.partition("#")
        if not (self._changes_folder and path) or path.startswith("/") or is_external(target):
            return target
        rebased = self._from_page(posixpath.join(posixpath.dirname(self.origin), path))
        return rebased + "/" * path.endswith("/") + mark + fragment

    def _from_page(self, name: str) -> str:
        # The made-up folders let a link lead out of the docs.
        top = "/_" * name.count("..")
        return posixpath.relpath(f"{top}/{name}", f"{top}/{posixpath.dirname(self.page)}")


def _counterparts(before: list[str], own: list[str], after: list[str]) -> dict[int, int]:
    """For each link of the translation, that of the source: by its target, and the rest by their order."""
    found: dict[int, int] = {}
    free = list(range(len(before)))
    for theirs in (before, after):
        for place, target in enumerate(own):
            same = None if place in found else next((i for i in free if theirs[i] == target), None)
            if same is not None:
                found[place] = same
                free.remove(same)
    rest = [place for place in range(len(own)) if place not in found]
    return found | dict(zip(rest, free, strict=True)) if len(rest) == len(free) else found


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


@dataclass(frozen=True, eq=False)
class RawBlock:
    """Whole lines of a page. Without its `lead`, it is its `texts` set between the pieces of its `frame`."""

    kind: Kind
    line: int
    frame: tuple[str, ...]
    texts: tuple[str, ...] = ()
    """What a translator translates: one text, or one for each cell or label. Code and markup have none."""
    lead: str = ""
    """The indent, bullets and quote marks of its first line."""
    written: str = ""
    """Its lines exactly, without the last line break."""
    gap: str = ""
    """The blank lines before it."""
    follows: Kind | None = None
    """The kind of the block before it."""

    @property
    def body(self) -> str:
        return framed(self.frame, self.texts)

    @property
    def contents(self) -> tuple[str, ...]:
        """Its texts, or else all of it."""
        return self.texts or (self.body,)

    @property
    def family(self) -> Kind:
        """Blocks of one family can take each other's place."""
        return _FAMILIES.get(self.kind, self.kind)

    @property
    def as_code(self) -> "RawBlock":
        """A diagram as one piece."""
        return replace(self, kind="code", frame=(self.body,), texts=())

    @cached_property
    def key(self) -> str:
        """Equal for blocks that say the same, whatever their layout and the targets of their links."""
        return "\0".join((self.family, *map(self.key_of, self.contents)))

    def key_of(self, text: str) -> str:
        """As `key`, for one of the `contents` of this block or of its counterpart."""
        if self.kind == "code":
            return "\n".join(line.rstrip() for line in text.split("\n"))
        if self.kind == "rule":
            return re.sub(r"[-*_\s]", "", text.strip().strip("|"))
        return text_key(text.strip('"') if self.kind == "diagram" else text)


@dataclass(frozen=True)
class RawPage:
    """A page, with LF for its line breaks."""

    head: str
    """The byte-order mark and the front matter."""
    blocks: list[RawBlock]
    tail: str
    """What follows the last block."""
    newline: str


def framed(frame: Sequence[str], texts: Sequence[str]) -> str:
    """The texts between the pieces of the frame."""
    return "".join(piece + text for piece, text in zip_longest(frame, texts, fillvalue=""))


def html_runs(
    blocks: Sequence[RawBlock], source: Sequence[RawBlock]
) -> Iterator[tuple[RawBlock, Sequence[RawBlock]]]:
    """Each block after itself. Where blank lines cut up an element that the source has in one block, the
    parts come after one block that stands for them."""

    wholes = [each.body for each in source if each.kind == "html"]
    closing = sorted(set(_CLOSING.findall("".join(wholes))))

    def shape(html: str) -> tuple[object, ...]:
        return *_OPENING.findall(html)[:1], *map(unclosed(html).__getitem__, closing)

    start, shapes = 0, set(map(shape, wholes))
    while start < len(blocks):
        first = blocks[start]
        sums = accumulate(each.body for each in blocks[start : start + _MOST_PARTS * (first.kind == "html")])
        end = next((start + i for i, html in enumerate(sums, 1) if shape(html) in shapes), start + 1)
        text = "\n\n".join(each.body for each in blocks[start:end])
        yield (replace(first, frame=("", ""), texts=(text,)) if end > start + 1 else first), blocks[start:end]
        start = end


def unclosed(html: str) -> Counter[str]:
    """How many more tags of each name open than close."""
    counts = Counter(_OPENING.findall(html))
    counts.subtract(_CLOSING.findall(html))
    return counts


def margin_of(lead: str) -> str:
    """What the later lines of a block start with."""
    return re.sub(r"[^>\s]", " ", lead)


def with_lead(lead: str, body: str) -> str:
    """The lines of a block."""
    first, *rest = body.split("\n")
    margin = margin_of(lead)
    return "\n".join([lead + first, *(margin + line if line else margin.rstrip() for line in rest)])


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
_PLAIN = re.compile(r"\w[\w ]*")


def label_spans(code: str) -> list[tuple[int, int]]:
    """Where each label stands in a code block, with its quotes. Other diagrams and code have none."""
    start = _TYPE.match(code)
    if not (start and start[1] in _LABELS):
        return []
    matches = re.compile(f"{_NO_LABEL}|{_LABELS[start[1]]}", re.M | re.X).finditer(code, start.end())
    labels = [(each.start(last), each[last].rstrip()) for each in matches if (last := each.lastindex)]
    return [(first, first + len(label)) for first, label in labels if label]


def as_label(opening: str, source: str, translation: str) -> str:
    """The translation of the label `source`, in a diagram that starts with `opening`."""
    start = _TYPE.match(opening)
    kind, text = start[1] if start else "", " ".join(translation.split())
    text = re.sub(r"\\$", "#92;", text)
    # A label in backticks is Markdown to Mermaid.
    text = text.replace("`", "#96;") if text[:1] == "`" and source[:2] != '"`' else text
    is_free = _LABELS.get(kind) == _FLOWCHART and not _PLAIN.fullmatch(text)
    if is_free or source.startswith('"') or kind == "erDiagram" or text == "end":
        return '"' + text.replace('"', "#quot;") + '"'
    special = "#;%:" if kind in ("stateDiagram", "classDiagram") else "#;%"
    return re.sub(rf"(#\w+;)|[{special}]", lambda found: found[1] or f"#{ord(found[0])};", text)


_LEAVES: dict[str, Kind] = {
    "Paragraph": "paragraph",
    "Heading": "heading",
    "CodeBlock": "code",
    "HtmlBlock": "html",
    "TableHead": "row",
    "TableRow": "row",
    "Rule": "rule",
}
_CONTAINERS = frozenset({"List", "Item", "BlockQuote", "Table", "FootnoteDefinition"})


@dataclass
class _Extent:
    """A block that holds no other. Lines and columns count from 0."""

    kind: Kind
    first: int
    last: int
    column: int
    cells: list[tuple[int, int]] = field(default_factory=list)
    """The columns at which each cell of a row starts and ends."""


def find_leaves(text: str, depth: int) -> Iterator[_Extent]:
    """The leaves of CommonMark text. Up to `depth` levels of indenting are only layout, as in MDX."""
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
        lead = data[starts[first] : start].decode()
        if kind == "code" and depth and not lead.strip() and not data[start:end].startswith((b"```", b"~~~")):
            indented = data[starts[first] : starts[last + 1] - 1].decode()
            yield from _inside(indented, first, depth)
            continue
        inside = [(column(first, a), column(first, b)) for a, b in cells if b < starts[first + 1]]
        yield _Extent(kind, first, last, len(lead), inside)


def _inside(indented: str, first: int, depth: int) -> Iterator[_Extent]:
    dedented = textwrap.dedent(indented)
    shift = len(indented.partition("\n")[0]) - len(dedented.partition("\n")[0])
    for leaf in find_leaves(dedented, depth - 1):
        cells = [(start + shift, end + shift) for start, end in leaf.cells]
        yield _Extent(leaf.kind, leaf.first + first, leaf.last + first, leaf.column + shift, cells)


def _spans(text: str) -> Iterator[tuple[Kind, int, int, list[tuple[int, int]]]]:
    """Each leaf with its bytes, and those of its cells. The text of a tight item counts as a paragraph."""
    events: Any = events_with_range(text, options=OPTIONS)
    in_leaf = False
    cells: list[tuple[int, int]] = []
    loose_text: tuple[int, int] | None = None
    for event, span in events:
        step, tag = next(iter(event.items())) if type(event) is dict else ("End", event)
        name = "" if step not in ("Start", "End") else next(iter(tag)) if type(tag) is dict else tag
        if name in _LEAVES or name in _CONTAINERS:
            if loose_text:
                yield "paragraph", *loose_text, []
            loose_text, in_leaf = None, name in _LEAVES and step == "Start"
            if name in _LEAVES and step == "End":
                yield _LEAVES[name], span["start"], span["end"], cells
                cells = []
        elif name == "TableCell" and step == "End":
            cells.append((span["start"], span["end"]))
        elif not in_leaf:
            loose_text = (loose_text[0] if loose_text else span["start"], span["end"])


_LINE_BREAK = re.compile(r"\r\n?|\n")
_LEAD = re.compile(r"(?:[ \t]*+(?:>|(?:[-+*:]|[0-9]{1,9}[.)])(?=[ \t])))*+[ \t]*")
_BLANK = re.compile(r"[ \t>]*")
_TABLE_RULE = re.compile(r"(?=.*-)[-:| \t]+")
# Another file that a site generator puts in, a formula, a comment, a class, or a table of contents.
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


def split_document(data: bytes, path: Path) -> RawPage:
    """The blocks of a page, with `title` and `description` from its front matter first."""
    meta, body, first_line = split_page(data, path)
    text = data.decode()
    line_break = _LINE_BREAK.search(text)
    head = _LINE_BREAK.sub("\n", text).removesuffix(body)
    said = [
        RawBlock(key, 1, ("", ""), (meta[key],)) for key in FRONT_MATTER if isinstance(meta.get(key), str)
    ]
    blocks = split_body(body, first_line, mdx=path.suffix.lower() == ".mdx")
    length = sum(len(block.gap) + len(block.written) + 1 for block in blocks)
    return RawPage(head, said + blocks, body[max(0, length - 1) :], line_break[0] if line_break else "\n")


def split_body(body: str, first_line: int = 1, *, mdx: bool = False) -> list[RawBlock]:
    """The blocks of Markdown that has LF for its line breaks."""
    lines = body.split("\n")
    blocks: list[RawBlock] = []
    position = 0
    for leaf in _every_leaf(body, lines, mdx):
        own = lines[leaf.first : leaf.last + 1]
        kind, lead, frame, texts = _take_apart(leaf, own, mdx)
        gap = "".join(f"{line}\n" for line in lines[position : leaf.first])
        follows = blocks[-1].kind if blocks else None
        blocks.append(
            RawBlock(kind, first_line + leaf.first, frame, texts, lead, "\n".join(own), gap, follows)
        )
        position = leaf.last + 1
    return blocks


def _every_leaf(body: str, lines: list[str], mdx: bool) -> Iterator[_Extent]:
    """The parser's leaves, and one for each other line that is not blank."""
    commonmark = to_commonmark(body)
    rewritten = commonmark.split("\n")
    depth = MAX_DEPTH if mdx or has_components(body) else 0
    position = 0
    # A definition holds its later paragraphs as an item does.
    leaves = find_leaves(_DEFINITION.sub(r"\1-", commonmark), depth)
    for leaf in (*leaves, _Extent("markup", len(lines), 0, 0)):
        for index in range(position, leaf.first):
            if not _BLANK.fullmatch(lines[index]):
                yield _single_line(index, lines[index], "markup")
        if leaf.first == len(lines) or leaf.first < position:
            continue
        position = leaf.last + 1
        is_label = leaf.kind != "code" and rewritten[leaf.first] != lines[leaf.first]
        yield from _by_lines(leaf, lines, is_label) if is_label or leaf.kind == "paragraph" else [leaf]


def _by_lines(leaf: _Extent, lines: list[str], is_label: bool) -> list[_Extent]:
    """What CommonMark takes for one paragraph, cut at the lines that other parsers take for syntax."""
    after = next((line for line in lines[leaf.last + 1 : leaf.last + 3] if not _BLANK.fullmatch(line)), "")
    definition = _DEFINITION.match(after)
    kind: Kind = "term" if definition and leaf.column <= definition.end(1) else "paragraph"
    found: list[_Extent] = []
    for index in range(leaf.first, leaf.last + 1):
        line = lines[index][leaf.column :] if not (found or is_label) else lines[index].lstrip(" \t>")
        each = _Extent(kind, index, index, len(lines[index]) - len(line))
        if (is_label and not found) or _LINE_OF_SYNTAX.fullmatch(line.rstrip()):
            each.kind = "markup" if line.startswith("{") and (found or not is_label) else "label"
        if found and found[-1].kind == each.kind == "paragraph":
            found[-1].last = index
        else:
            found.append(each)
    return found


def _single_line(index: int, line: str, kind: Kind) -> _Extent:
    rest = line.lstrip(" \t>")
    is_rule = "|" in rest and _TABLE_RULE.fullmatch(rest)
    return _Extent("rule" if is_rule else kind, index, index, len(line) - len(rest))


def _take_apart(
    leaf: _Extent, lines: list[str], mdx: bool
) -> tuple[Kind, str, tuple[str, ...], tuple[str, ...]]:
    """A block's kind, lead, frame and texts."""
    found = _LEAD.match(lines[0], 0, leaf.column)
    lead, kind = found[0] if found else "", leaf.kind
    margin = margin_of(lead)
    rest = [_without_margin(line, margin) for line in lines[1:]]
    body = "\n".join([lines[0][len(lead) :], *rest])
    spans: list[tuple[int, int]] = []
    if kind == "row":
        spans = [_trimmed(body, start - len(lead), end - len(lead)) for start, end in leaf.cells]
    elif kind == "code" and (spans := label_spans(body)):
        kind = "diagram"
    elif kind == "paragraph" and (_DIRECTIVE.fullmatch(body.rstrip()) or (mdx and _MODULE.match(body))):
        kind = "markup"
    elif kind in _TEXT_IN:
        text = _TEXT_IN[kind].fullmatch(body)
        if text and text.lastindex and (kind != "html" or words_of(body)):
            spans = [text.span(text.lastindex)]
    edges = [0, *(edge for span in spans for edge in span), len(body)]
    pieces = [body[start:end] for start, end in pairwise(edges)]
    if kind == "paragraph" and lead != margin:
        kind = "item"
    return kind, lead, tuple(pieces[::2]), tuple(pieces[1::2])


def _without_margin(line: str, margin: str) -> str:
    """The line without as much of the margin as it has."""
    differences = (i for i, (own, wanted) in enumerate(zip(line, margin, strict=False)) if own != wanted)
    return line[next(differences, len(margin)) :]


def _trimmed(row: str, start: int, end: int) -> tuple[int, int]:
    """A cell without its padding. An empty one lies after its first space."""
    cell = row[start:end]
    start += len(cell) - len(cell.lstrip(" \t")) if cell.strip(" \t") else min(1, len(cell))
    return start, start + len(cell.strip(" \t"))
