"""Rewrites the Markdown dialects of site generators as CommonMark, so that one parser reads them all.

`to_commonmark` keeps the page *as written*, line for line. An admonition or tab becomes a list item. A line
that only opens or closes a container (`:::`, `///`, a shortcode, a component) becomes a block of its own.
`MARK` tags both, so that they are told from real ones and can be restored inside code. Translation records
hash this form, so any change to it outdates every marked translation.

`as_shown` gives the page *as shown*, with MDX and `<div markdown>` turned into plain Markdown. The site
renders this text, and the checks take their links and anchors from it. Support for more syntax goes here.
Where a character only has to be hidden from the parser, a stand-in takes its place. That needs no knowledge
of where code is, since `without_stand_ins` undoes it everywhere.
"""

import html
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pyromark import Options

from specmill.core import markdown
from specmill.core.markdown import NOTHING
from specmill.docs.active_content import VOID_TAGS

OPTIONS = Options.ENABLE_TABLES | Options.ENABLE_FOOTNOTES | Options.ENABLE_STRIKETHROUGH
"""The parser's extensions of CommonMark."""
MARK = "\ue000"
ADMONITION = f"+   {MARK}"

BEFORE_ADMONITION = r"""(?=(?:!!!|\?\?\?\+?) ?[\w"]|===[+!]* +["'])"""
CODE_SPAN = re.compile(r"(`++)[^`]*+\1")
ATTRIBUTES_START = r"\{(?=:|[ ]*(?:[#.][\w-]|[\w-]+=|data-|download\b))"
"""Braces are an attribute list only if they look like one, so `{id}` is text."""
HEADING_ATTRIBUTES = re.compile(r"\s*\{(?::|(?= *(?:[#.]|[\w-]+=)))([^{}]*)\}$|\s*\{/\* *(#[^\s*]+) *\*/\}$")
"""The attribute list that ends a heading, or the comment that gives its id in MDX."""

# These start with the line break, not with ^, as a literal first character is found much faster.
_INDENTED = re.compile(rf"(\n[ \t]*+){BEFORE_ADMONITION}")
_TAG_REST = r"""(?:"[^"\n]*+"|'[^'\n]*+'|[^"'<>\n])*+>"""
_CONTAINER = re.compile(
    rf"""(\n[ \t]*+)((?::::|///)[^\n]*|\{{\{{[<%][^\n]*[>%]\}}\}}|</?[A-Z][a-z]{_TAG_REST}"""
    rf"""|<(?=[^<>\n]* markdown\b){_TAG_REST})[ \t]*$""",
    re.M,
)
_COMPONENT = re.compile(r"\n[ \t]*+</[A-Z][a-z]\w*>")
_REWRITTEN = re.compile(rf"\+ +{MARK}|<\?{MARK}|{MARK}\?>")


def to_commonmark(text: str) -> str:
    """Rewrites admonitions and containers for the parser. Every line keeps its number."""
    return _CONTAINER.sub(rf"\1<?{MARK}\2{MARK}?>", _INDENTED.sub(rf"\1{ADMONITION}", f"\n{text}"))[1:]


def restore(text: str) -> str:
    """Undoes `to_commonmark`, for a piece that turned out to be code or HTML."""
    return _REWRITTEN.sub("", text) if MARK in text else text


def has_components(text: str) -> bool:
    """Tells whether the text closes a JSX component. Indenting then makes no code block, as in MDX."""
    return bool(_COMPONENT.search(text))


# Unicode keeps these code points for a program's own use, so no page has them.
_OPENS, _CLOSES, _BREAK, _JOINED = "\ufdd1", "\ufdd2", "\ufdd3", "\ufdd4"
"""Marks for `_unwrap`: a wrapper opens or closes, a block must end, a line break was taken out."""
_NO_MARKS = str.maketrans("", "", _OPENS + _CLOSES + _JOINED)
_BAR, _SPACE = "\ufdd5", "\ufdd6"
_STAND_INS = {_BAR: "|", _SPACE: " ", NOTHING: ""}

_CODE = r"""^[ \t]*+(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+).*?(?:^[ \t]*(?P=fence)[`~]*[ \t]*$|\Z)
    |(?P<ticks>`++)[^\n]*?(?<!`)(?P=ticks)(?!`)|\\.|<!--.*?(?:-->|\Z)"""
"""Matches code, escapes and comments, which no rewriting may touch. It needs the flags M, S and X."""
_BLOCK_TAGS = (
    "address|article|aside|blockquote|center|dd|details|div|dl|dt|figcaption|figure|footer|h[1-6]|header"
    "|li|main|nav|ol|p|section|summary|table|tbody|td|tfoot|th|thead|tr|ul"
)
ASKS_FOR_MARKDOWN = re.compile(r"""\smarkdown(?:=["']?(?:1|block|span)["']?|="")?(?=[\s>])(?=[^<>]*+>)""")
_BLOCK_TAG = re.compile(rf"{_CODE}|<(?P<end>/?)(?P<name>{_BLOCK_TAGS})(?=[\s>])[^<>]*+>", re.M | re.S | re.X)

_BRACES = r"\{(?:[^{}]++|\{[^{}]*+\})*+\}"
_ATTRIBUTES = rf"""(?:"[^"]*+"|'[^']*+'|{_BRACES}|[^"'<>{{}}])*+"""
_SYNTAX = re.compile(
    rf"""{_CODE}|\{{:?[ ]*\#[^{{}}\n]*\}}
    |\{{/\*[ ]*(?P<anchor>\#[^\s*]+)[ ]*\*/\}}(?=[ ]*$)
    |(?P<comment>\{{/\*.*?(?:\*/\}}|\Z))
    |(?P<module>(?:\A|(?<=\A\n)|(?<=\n\n))(?:import|export)[ ](?:[^\n]|\n(?!\n)|\n++(?=[ \t)\]}}]))*+)
    |<(?P<end>/?)(?:(?P<component>[A-Z][\w.]*+)|(?P<element>[a-z][a-z0-9]*+)(?=[\s/>]))
        (?P<attributes>{_ATTRIBUTES})>
    |(?P<expression>\{{[^{{}}\n]*\}})""",
    re.M | re.S | re.X,
)
_ATTRIBUTE = re.compile(rf"""([\w:-]++)(?:\s*=\s*(?:"([^"]*+)"|'([^']*+)'|({_BRACES})))?|{_BRACES}""")
_LITERAL = re.compile(r"""\{\s*(?:(["'`])([^"'`$]*)\1|(-?[0-9.]+|true|false|null))\s*\}""")
_HTML_NAMES = {"className": "class", "htmlFor": "for", "xlinkHref": "xlink:href"}
_WRAPPERS = ("aside", "center", "details", "div", "figure", "section")
_CALLOUTS = ("Note", "Tip", "Info", "Warning", "Danger", "Caution")
_TITLES = ("title", "label")
_FIELD_NAMES = ("name", "path", "query", "body", "header")
_LOOKS = re.compile(
    r"(?i)icon\w*|class\w*|style|color|cols|columns|size|shape|variant|horizontal|arrow|default\w+|group\w*"
    r"|\w*width|\w*height|target|rel|key|loading|on[a-z]{4,}"
)
"""The attributes that say how a component looks or behaves, and mean nothing as text."""

_ROW_WITH_BAR_IN_CODE = re.compile(r"\n[ \t>]*+\|(?:[^`\n]*+`(?:[^`|\n]|(?<=\\)\|)*+`)*+[^`\n]*+`.*")
_BARE_BAR = re.compile(r"(?<!\\)\|")
_PATH_WITH_SPACES = re.compile(
    r"""\]\((?=[^\s()<>"']++ ++[^"'()])[^()<>"'\n]{1,300}(?:\.[a-z]\w{1,3}|\}\}|/)[^\s()"']*+(?= *["')])"""
)
_LONE_INLINE_TAG = re.compile(r"\n[ \t]*+</?(?:a|b|br|em|i|img|small|span|strong)\b[^<>\n]*+>(?= *\n *\S)")
_MARKERS = r"\n[ \t]*+(?:> *+|(?:[-*+]|[0-9]++[.)]) ++)++"
_OPENING_AFTER_MARKERS = re.compile(rf"({_MARKERS})(?:{BEFORE_ADMONITION}|(///.*))")
_GAP_IN_HTML = re.compile(
    rf"(\n[ \t]*+<[^\n]*+(?<=>))(\n\s*\n)(?=( {{4,}}|\t+)</?(?:{_BLOCK_TAGS}|a|img|source)\b[^\n]*+(?<=>))"
)


@dataclass(frozen=True)
class Shown:
    """A page rewritten as the site shows it."""

    text: str
    lines: Sequence[int]
    """For each line of `text`, the index of the line that it comes from."""
    losses: Sequence[tuple[int, str]]
    """What the site cannot show of an MDX page, each as a line index and a message."""


def as_shown(text: str, *, mdx: bool) -> Shown:
    """Rewrites a page's body as plain Markdown. `mdx` says whether the file's name ends in `.mdx`."""
    marked, rewriter = text, _Rewriter()
    # A page that closes a component is MDX whatever its name, as the `.md` pages of Docusaurus are.
    syntax = _SYNTAX.finditer(text) if has_components(text) else ()
    if mdx or any(match["component"] and match["end"] for match in syntax):
        marked = _SYNTAX.sub(rewriter.rewrite, text)
    elif "markdown" in text and ASKS_FOR_MARKDOWN.search(text):
        marked = _mark_wrappers(text)
    ends = [line_end.start() for line_end in re.finditer("\n", text)] if rewriter.losses else []
    losses = [(bisect_left(ends, start), loss) for loss, start in rewriter.losses.items()]
    lines: Sequence[int] = range(text.count("\n") + 1)
    if marked != text:
        lines, written = zip(*_unwrap(marked), strict=True)
        text = "\n".join(written)
    return Shown(_with_stand_ins(f"\n{text}")[1:], lines, losses)


def without_stand_ins(text: str) -> str:
    """Restores the characters that `as_shown` hid, in a piece of its text or in HTML made from it."""
    for stand_in, character in _STAND_INS.items():
        text = text.replace(stand_in, character)
    return text


def _with_stand_ins(text: str) -> str:
    # A bar in code does not end a table's cell.
    text = _ROW_WITH_BAR_IN_CODE.sub(_hide_bars, text)
    # A space does not end a link's path.
    text = _PATH_WITH_SPACES.sub(lambda path: path[0].replace(" ", _SPACE), text)
    # An image or a break on a line of its own does not turn the lines below it into HTML.
    text = _LONE_INLINE_TAG.sub(rf"\g<0>{NOTHING}", text)
    # An admonition may start on the first line of an item, or in a quote.
    text = _OPENING_AFTER_MARKERS.sub(_mark_opening, text)
    # Indented HTML after other HTML and a blank line is not code.
    return _GAP_IN_HTML.sub(_fill_gap, text)


def _hide_bars(row: re.Match[str]) -> str:
    return CODE_SPAN.sub(lambda code: _BARE_BAR.sub(_BAR, code[0]), row[0])


def _mark_opening(opening: re.Match[str]) -> str:
    markers, slashes = opening.groups()
    return markers + (to_commonmark(slashes) if slashes else ADMONITION)


def _fill_gap(gap: re.Match[str]) -> str:
    html, blank_lines, indent = gap.groups()
    return html + f"\n{indent}{NOTHING}" * (blank_lines.count("\n") - 1) + "\n"


def _mark_wrappers(text: str) -> str:
    """Marks the elements with the attribute `markdown`. It counts only if all elements around have it too."""
    open_tags: list[tuple[str, bool]] = []
    counts: Counter[str] = Counter()

    def mark(tag: re.Match[str]) -> str:
        name = tag["name"]
        if not name or (tag["end"] and not counts[name]):
            return tag[0]
        if not tag["end"]:
            holds_markdown = bool(ASKS_FOR_MARKDOWN.search(tag[0])) and (not open_tags or open_tags[-1][1])
            open_tags.append((name, holds_markdown))
            counts[name] += 1
            return _on_one_line(tag[0]) + _OPENS + _BREAK if holds_markdown else tag[0]
        closed, held_markdown = "", False
        while closed != name:
            closed, held_markdown = open_tags.pop()
            counts[closed] -= 1
        if held_markdown:
            return _BREAK + _CLOSES + tag[0] + _BREAK
        return tag[0] + _BREAK if open_tags and open_tags[-1][1] else tag[0]

    return _BLOCK_TAG.sub(mark, text)


def _on_one_line(written: str, replacement: str | None = None) -> str:
    """Puts `written`, or its replacement, on one line, with a `_JOINED` for each line break that it had."""
    text = written if replacement is None else replacement
    return re.sub(r"\s*\n\s*", " ", text) + _JOINED * written.count("\n")


def _unwrap(marked: str) -> Iterator[tuple[int, str]]:
    """Yields the lines of a marked text, each with the index of the line that it comes from.

    After a tag, CommonMark takes everything up to a blank line for HTML. So the content of a wrapping element
    is set off by blank lines, and loses its indentation.
    """
    shifts: list[int | None] = [0]
    """For each open wrapper, how far its content moves left. Its first line settles that."""
    number = wrapper_indent = 0
    for line in marked.split("\n"):
        text = line.lstrip(" \t")
        indent = len(line[: len(line) - len(text)].expandtabs(4))
        change = line.count(_OPENS) - line.count(_CLOSES)
        closes_first = text.lstrip(_BREAK).startswith(_CLOSES)
        if closes_first and len(shifts) > 1:
            shifts.pop()
        if shifts[-1] is None and text:
            shifts[-1] = max(0, indent - wrapper_indent)
        margin = " " * max(0, indent - (shifts[-1] or 0)) if shifts[-1] else line[: len(line) - len(text)]
        first, *others = text.translate(_NO_MARKS).split(_BREAK)
        yield number, margin + first
        for piece in others:
            yield number, ""
            yield number, margin + piece.lstrip()
        if change:
            yield number, ""
        still_open = change + closes_first
        if still_open > 0:
            shifts += [shifts[-1]] * (still_open - 1) + [None]
            wrapper_indent = len(margin.expandtabs(4))
        else:
            del shifts[max(1, len(shifts) + still_open) :]
        number += 1 + line.count(_JOINED)


class _Rewriter:
    """Turns MDX into Markdown that is marked for `_unwrap`."""

    def __init__(self) -> None:
        self.losses: dict[str, int] = {}
        """For each message about something that cannot be shown, the offset where it first applies."""
        self._endings: dict[str, list[str]] = defaultdict(list)
        """What takes the place of the end tag, for each open component of a name."""

    def rewrite(self, match: re.Match[str]) -> str:
        if match["element"]:
            return _on_one_line(match[0], self._element(match))
        if match["component"]:
            return _on_one_line(match[0], self._component(match))
        if match["module"]:
            self.losses.setdefault("An import or export is left out.", match.start())
        if match["module"] or match["comment"]:
            return _on_one_line(match[0], "")
        if match["expression"]:
            self.losses.setdefault(f"The expression {match[0]} is shown as text.", match.start())
        return f"{{{match['anchor']}}}" if match["anchor"] else match[0]

    def _element(self, tag: re.Match[str]) -> str:
        name = tag["element"]
        if tag["end"]:
            return _CLOSES * (name in _WRAPPERS) + tag[0] + _BREAK * (name == "summary")

        def as_html(attribute: re.Match[str]) -> str:
            key, value = _HTML_NAMES.get(attribute[1], attribute[1]), _value(attribute)
            if value is None:
                self.losses.setdefault("An attribute that is an expression is left out.", tag.start())
                return ""
            return f'{key}="{html.escape(value)}"' if attribute[4] or key != attribute[1] else attribute[0]

        start = f"<{name}{_ATTRIBUTE.sub(as_html, tag['attributes'])}>"
        if not start.endswith("/>"):
            return start + _OPENS * (name in _WRAPPERS)
        # HTML has no way to close `<div />` in its start tag.
        return start if name in VOID_TAGS else f"{start[:-2].rstrip()}></{name}>"

    def _component(self, tag: re.Match[str]) -> str:
        name = tag["component"]
        if tag["end"]:
            return self._endings[name].pop() if self._endings[name] else ""
        values = {attribute[1]: _value(attribute) for attribute in _ATTRIBUTE.finditer(tag["attributes"])}
        caption = _caption({key: value for key, value in values.items() if key and value is not None})
        is_block = not tag.string[max(0, tag.start() - 200) : tag.start()].rpartition("\n")[2].strip()
        is_empty = tag["attributes"].endswith("/")
        if is_block and not is_empty and name in _CALLOUTS:
            self._endings[name].append(f"{_BREAK}{_CLOSES}</div>{_BREAK}")
            return f'<div class="admonition {name.lower()}">{_OPENS}{_BREAK}{caption}{_BREAK}'
        self.losses.setdefault(f"The component <{name}> is shown as its attributes and content.", tag.start())
        if is_empty:
            return caption
        self._endings[name].append(_CLOSES * is_block)
        return caption + " " * bool(caption) + _OPENS * is_block


def _value(attribute: re.Match[str]) -> str | None:
    """Returns an attribute's value: empty if it has none, and None for an expression that is no constant."""
    if attribute[1] and not attribute[4]:
        return html.unescape(attribute[2] or attribute[3] or "")
    literal = _LITERAL.fullmatch(attribute[4] or "")
    return literal and (literal[2] or literal[3] or "")


def _caption(attributes: dict[str, str]) -> str:
    """Renders a component's attributes as a line of Markdown."""
    anchor, address, picture = (attributes.pop(key, "") for key in ("id", "href", "src"))
    title = next((markdown.escape(attributes.pop(key)) for key in _TITLES if attributes.get(key)), "")
    field = next((markdown.code_span(attributes.pop(key)) for key in _FIELD_NAMES if attributes.get(key)), "")
    lead = " ".join(filter(None, [title, field])) or markdown.escape(address)
    if address:
        lead = f"[{lead}]({_destination(address)})"
    words = [f"**{lead}**"] if lead else []
    if picture and "alt" in attributes:
        words.append(f"![{markdown.escape(attributes.pop('alt'))}]({_destination(picture)})")
    elif picture:
        words.append(f"[{markdown.escape(picture)}]({_destination(picture)})")
    words += (_in_words(key, value) for key, value in attributes.items() if not _LOOKS.fullmatch(key))
    return f'<a id="{html.escape(anchor)}"></a>' * bool(anchor) + " · ".join(words)


def _in_words(name: str, value: str) -> str:
    if not value:
        return f"*{markdown.escape(name)}*"
    if name == "type":
        return markdown.code_span(value)
    if name in ("caption", "description", "tip"):
        return markdown.escape(value)
    return f"{markdown.escape(name)}: {markdown.code_span(value)}"


def _destination(address: str) -> str:
    return "<" + re.sub(r"[\\<>]", r"\\\g<0>", address) + ">"
