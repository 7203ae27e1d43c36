"""Parses an ECMA-262 pattern, already known to be valid in Unicode mode, into a tree."""

import re
import sys
from array import array
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import TypeAlias

import regress

Ranges: TypeAlias = tuple[tuple[int, int], ...]
"""Code points, as ranges that include their first and exclude their second number."""

END = sys.maxunicode + 1
SURROGATES = (0xD800, 0xE000)


@dataclass(frozen=True, eq=False)
class RegexTree:
    """`char` and `behind` have ranges; `all`, `any`, `repeat`, `ahead` and `not` have parts."""

    op: str
    parts: tuple["RegexTree", ...] = ()
    ranges: Ranges = ()
    least: int = 0
    most: int | None = None


@dataclass(frozen=True)
class Pattern:
    tree: RegexTree
    """Matches a start of each string in which the pattern is found."""
    sets: tuple[Ranges, ...]
    exact: bool
    """False where a backreference, a long lookbehind or a flag had to be approximated."""

    @cached_property
    def may_explode(self) -> bool:
        """Whether it repeats something that has a choice in it, on which backtracking can take very long."""
        return _has_repeated_choice(self.tree, False)


def _has_repeated_choice(tree: RegexTree, in_repeat: bool) -> bool:
    if in_repeat and (tree.op == "any" or (tree.op == "repeat" and tree.least != tree.most)):
        return True
    repeats = tree.op == "repeat" and tree.most != 1
    return any(_has_repeated_choice(part, in_repeat or repeats) for part in tree.parts)


_TOKEN = re.compile(
    r"\[(?:\\.|[^\]\\])*\]|\((?:\?(?:<?[=!]|<[^>]*>|[a-z-]*:))?|(?:[*+?]|\{[0-9,]+\})\??"
    r"|\\(?:[pPu]\{[^}]*\}|u[dD][89abAB]..\\u[dD][c-fC-F]..|u....|x..|c.|k<[^>]*>|[1-9][0-9]*|.)|.",
    re.DOTALL,
)
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]|\\[pPuxsS]|^\.$")
_ANY: Ranges = ((0, END),)
_NOTHING_MORE = RegexTree("all")


@cache
def _every_character() -> str:
    codes = array("I", chain(range(SURROGATES[0]), range(SURROGATES[1], END)))
    return codes.tobytes().decode("utf-32")


@cache
def _ranges(token: str) -> Ranges:
    """The characters that a literal, an escape or a class matches, as the engine itself sees them."""
    if len(token) == 1 and token != ".":
        return ((ord(token), ord(token) + 1),)
    # A class that names nothing beyond ASCII treats all the rest alike, so the last character stands for it.
    text = _every_character() if _BEYOND_ASCII.search(token) else "".join(map(chr, [*range(129), END - 1]))
    data = text.encode()
    runs = (data[found.range()].decode() for found in regress.Regex(f"{token}+", "u").find_iter(text) or ())
    return tuple((ord(run[0]), ord(run[-1]) + 1) for run in runs)


@cache
def parse(source: str) -> Pattern:
    """The tree of a pattern, with the character sets in it."""
    parser = _Parser(source)
    tree = RegexTree("all", (RegexTree("repeat", (RegexTree("char", ranges=_ANY),)), parser.alternatives()))
    return Pattern(tree, tuple(parser.sets), parser.exact)


def _negated(tree: RegexTree) -> RegexTree:
    return RegexTree("not", (tree,))


class _Parser:
    def __init__(self, source: str) -> None:
        self._tokens: list[str] = [")", *reversed(_TOKEN.findall(source))]
        self._groups: dict[str, RegexTree] = {}
        self._opened = 0
        self.sets: dict[Ranges, None] = {}
        self.exact = True

    def alternatives(self) -> RegexTree:
        """Reads up to and including the closing bracket."""
        options: list[list[RegexTree]] = [[]]
        while (token := self._tokens.pop()) != ")":
            if token == "|":
                options.append([])
            elif token[0] in "*+?{":
                options[-1].append(_repeated(options[-1].pop(), token))
            else:
                options[-1].append(self._group(token) if token[0] == "(" else self._single(token))
        trees = [parts[0] if len(parts) == 1 else RegexTree("all", tuple(parts)) for parts in options]
        return trees[0] if len(trees) == 1 else RegexTree("any", tuple(trees))

    def _group(self, opening: str) -> RegexTree:
        names = []
        if opening == "(" or opening.endswith(">"):
            self._opened += 1
            names = [f"\\{self._opened}", f"\\k{opening[2:]}"]
        inner = self.alternatives()
        self._groups.update(dict.fromkeys(names, inner))
        if opening[-1] not in "=!":
            self.exact &= bool(names) or opening == "(?:"
            return inner
        if "<" not in opening:
            look = RegexTree("ahead", (inner,))
        elif inner.op == "char":
            look = RegexTree("behind", ranges=inner.ranges)
        else:
            self.exact = False
            return _NOTHING_MORE
        return _negated(look) if opening[-1] == "!" else look

    def _single(self, token: str) -> RegexTree:
        if token == "^":
            return _negated(RegexTree("behind", ranges=_ANY))
        if token == "$":
            return _negated(RegexTree("ahead", (RegexTree("char", ranges=_ANY),)))
        if token in (r"\b", r"\B"):
            word = self._single(r"\w")
            before, after = RegexTree("behind", ranges=word.ranges), RegexTree("ahead", (word,))
            edge = RegexTree(
                "any",
                (RegexTree("all", (before, _negated(after))), RegexTree("all", (_negated(before), after))),
            )
            return edge if token == r"\b" else _negated(RegexTree("ahead", (edge,)))
        if re.match(r"\\[1-9k]", token):
            self.exact = False
            return self._groups.get(token, _NOTHING_MORE)
        self.sets[_ranges(token)] = None
        return RegexTree("char", ranges=_ranges(token))


def _repeated(tree: RegexTree, quantifier: str) -> RegexTree:
    bounds = {"*": "0,", "+": "1,", "?": "0,1"}.get(quantifier[0]) or quantifier.strip("{}?")
    least, most = bounds.split(",")[0], bounds.split(",")[-1]
    return RegexTree("repeat", (tree,), least=int(least), most=int(most) if most else None)
