"""The running text of one block: its words, how it is wrapped, and how its links follow the source's."""

import posixpath
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote

from specmill.core.files import digest
from specmill.docs.links import is_external
from specmill.docs.markdown.document import UNSPACED, squeeze
from specmill.translations.compare.copies import SENTENCE_WORDS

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
