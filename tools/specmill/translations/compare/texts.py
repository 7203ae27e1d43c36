"""Runs the content rules on one text and its translation: a section of a page, or a schema's description."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

from specmill.core.findings import Level
from specmill.docs.facts.blocks import Block, BlockKind, blocks_of, take_apart
from specmill.docs.markdown.document import CodeBlock, Part
from specmill.translations.compare.language import SENTENCE_END, language_problems
from specmill.translations.compare.literals import literal_problems
from specmill.translations.compare.pairing import BlockPair, Pairing, pair_blocks
from specmill.translations.compare.problem import Feedback, Problem, excerpt
from specmill.translations.compare.writing import LanguagePair

_JSON_LANGUAGES = ("json", "jsonc", "json5", "jsonl", "ndjson")
# Read by pattern and not by a parser, since many examples have comments or an ellipsis.
_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*+")(?P<colon>\s*+:)?|(?://|\#)[^\n]*|/\*(?s:.*?)(?:\*/|\Z)
    |[:,\[]\s*+(?P<scalar>-?[0-9][0-9.eE+-]*+|true|false|null)(?=\s*+(?:[,\]}/\#"]|$))""",
    re.X,
)


def json_problems(pairs: Iterable[tuple[CodeBlock, CodeBlock]]) -> Iterator[Problem]:
    """The first difference in each JSON block of the source and its translation."""
    for model, code in pairs:
        if model.language not in _JSON_LANGUAGES or model.text == code.text:
            continue
        is_valid = not model.json_error()
        if is_valid and model.language == "json" and code.json_error():
            continue  # `json-invalid` has said so.
        lost, source_line, source_text = _first_lacking(model, code)
        gained, line, text = _first_lacking(code, model)
        if not (lost or gained):
            continue
        sentence = Feedback.CHANGED if lost and gained else Feedback.LOST if lost else Feedback.ADDED
        message = sentence(*(excerpt(value) for value in (lost, gained) if value))
        level: Level = "error" if is_valid else "warning"
        fix = Feedback.FOLLOW_SOURCE()
        yield Problem("json-changed", line, message, fix, level, source_line, source_text, text)


def _values(text: str) -> list[tuple[str, int]]:
    """Each key, and each scalar with the key that it belongs to, with its offset."""
    values, key, position = [], "", 0
    while token := _TOKEN.search(text, position):
        position = token.end()
        if token["colon"]:
            key = token["string"]
            values.append((key, token.start()))
            # The colon also opens the value.
            position -= 1
        elif token["scalar"]:
            values.append((f"{key}: {token['scalar']}".removeprefix(": "), token.start("scalar")))
    return values


def _first_lacking(code: CodeBlock, other: CodeBlock) -> tuple[str, int, str]:
    """The first value that `other` lacks, its line in the page, and what that line says. Without one, the
    block's first line. The order of keys does not matter, but tells apart values that occur several times."""
    values, others = _values(code.text), [value for value, _ in _values(other.text)]
    surplus = Counter(value for value, _ in values) - Counter(others)
    for index, (value, offset) in enumerate(values):
        if value in surplus and others[index : index + 1] != [value]:
            row = code.text.count("\n", 0, offset)
            return value, code.line + 1 + row, excerpt(code.text.split("\n")[row], value)
    return "", code.line, ""


_SHORT: tuple[tuple[int, float, Level], ...] = (
    (200, 0.5, "error"),
    (100, 0.55, "warning"),
    (50, 0.35, "warning"),
)
"""From this many letters in the source, a translation under this share of them is too short. The shorter
the source, the more the length of a good translation varies."""


class TextPair:
    """`lines` are those of the translation's file, and `index` is the place of the source's section."""

    def __init__(
        self,
        theirs: Sequence[Part],
        own: Sequence[Part],
        languages: LanguagePair,
        lines: Sequence[str] = (),
        index: int = 0,
    ) -> None:
        self._languages, self._lines, self._index = languages, lines, index
        self._first_line, self._last_line = own[0].line, own[-1].last_line
        self._codes = [{code.line: code for part in side for code in part.codes} for side in (theirs, own)]
        # A missing item is a matter of structure, but one that is there and empty has lost its paragraph.
        empty = [sum(not item.text for part in side for item in part.items) for side in (theirs, own)]
        self._may_be_lost: list[BlockKind] = ["paragraph", "item"] if empty[1] > empty[0] else ["paragraph"]
        self._theirs, self._own = blocks_of(*theirs), blocks_of(*own)
        self._wanted = languages.source.length("".join(block.prose for block in self._theirs))
        self._found = languages.own.length("".join(block.prose for block in self._own))

    def problems(self, *, language_only: bool = False) -> Iterator[Problem]:
        """What every content rule finds."""
        foreign = language_problems(self._theirs, self._own, self._languages, self._first_line, self._index)
        yield from foreign
        if language_only:
            return
        pairs = pair_blocks(self._theirs, self._own, self._languages)
        levels = (level for size, share, level in _SHORT if size <= self._wanted > self._found / share)
        # A macro may write the rest when the site is built.
        macros = [sum(block.text.count("{{") for block in side) for side in (self._theirs, self._own)]
        short = None if foreign or macros[1] > macros[0] else next(levels, None)
        if short:
            yield self._too_short(short)
        for index in _lost_paragraphs(pairs, self._languages, self._may_be_lost):
            yield self._lost(pairs, index)
        for problem in literal_problems(pairs, self._languages, self._line_of):
            # What was cut has lost its literals too.
            if not (short and problem.rule.endswith("-missing")):
                yield problem.as_guess() if problem.source_line in self._doubtful_lines else problem
        lines = ((one.line, other.line) for one, other in pairs if one and other and one.kind == "code")
        yield from json_problems((self._codes[0][one], self._codes[1][other]) for one, other in lines)

    @cached_property
    def _doubtful_lines(self) -> set[int]:
        """Those of the source's blocks that may be paired with the translation of something else."""
        pairing = Pairing(self._theirs, self._own, self._languages)
        unproven = ((i, j) for i, j in pairing.pairs if i is not None and i not in pairing.proven)
        return {self._theirs[i].line for i, j in unproven if j in pairing.doubtful}

    def _too_short(self, level: Level) -> Problem:
        message, fix = Feedback.TOO_SHORT(int(100 * self._found / self._wanted)), Feedback.TRANSLATE_REST()
        source, text = (excerpt(" ".join(block.text for block in side)) for side in (self._theirs, self._own))
        line, source_line, undone = self._first_line, self._theirs[0].line, ((self._index, 1),)
        return Problem("section-short", line, message, fix, level, source_line, source, text, undone)

    def _lost(self, pairs: Sequence[BlockPair], index: int) -> Problem:
        block = pairs[index][0]
        assert block
        following = (pairs[later][1] for later in range(index, len(pairs)))
        length = self._languages.source.length(block.prose)
        is_sure = length >= 60 and self._found < 0.9 * self._wanted
        # A few words, such as a note's title or a label in HTML, are easily worked into another paragraph.
        is_slight = block.kind == "paragraph" and length < (60 if block.text.startswith("<") else 25)
        level: Level = "error" if is_sure else "notice" if is_slight else "warning"
        line = next((each.line for each in following if each), self._last_line)
        undone = () if is_slight else ((self._index, length / (self._wanted or 1)),)
        message, fix, text = Feedback.PARAGRAPH_MISSING(), Feedback.TRANSLATE(), excerpt(block.text)
        return Problem("paragraph-missing", line, message, fix, level, block.line, text, undone=undone)

    def _line_of(self, block: Block, text: str) -> int:
        """The line of a wrapped block that has the literal `text`, or else its first."""
        for line in range(block.line, min(self._last_line, len(self._lines)) + 1):
            if not self._lines[line - 1].strip():
                break
            _, literals = take_apart(self._lines[line - 1])
            # A requirement word must be the whole of one: MUST is not MUST NOT.
            if any(text == each or (text in each and not each.isupper()) for each in literals):
                return line
        return block.line


def _lost_paragraphs(
    pairs: Sequence[BlockPair], languages: LanguagePair, kinds: Collection[BlockKind]
) -> Iterator[int]:
    """The index of each pair whose source block, of one of the `kinds`, has no translation and was not joined
    to another."""

    def counts(block: Block | None) -> bool:
        # A lost image has a rule of its own.
        return bool(block and block.kind in kinds and not re.fullmatch(r"!\[[^\]]*\]\([^)]*\)", block.text))

    if sum(counts(theirs) - counts(own) for theirs, own in pairs) <= 0:
        return
    for is_paired, group in groupby(range(len(pairs)), lambda index: bool(pairs[index][1])):
        places = list(group)
        run = [source for index in places if (source := pairs[index][0])]
        neighbours = (pairs[index] for index in (places[0] - 1, places[-1] + 1) if 0 <= index < len(pairs))
        if not (is_paired or any(_is_joined(run, neighbour, languages) for neighbour in neighbours)):
            yield from (index for index in places if counts(pairs[index][0]))


def _is_joined(run: list[Block], neighbour: BlockPair, languages: LanguagePair) -> bool:
    """Whether a neighbour's translation is long enough, and has enough sentences, to hold `run` as well."""
    theirs, own = neighbour
    if not (theirs and own) or own.kind not in ("paragraph", "item"):
        return False
    lost = sum(languages.source.length(block.prose) for block in run)
    wanted = languages.source.length(theirs.prose)
    excess = languages.own.length(own.prose) - wanted
    before, after = (len(SENTENCE_END.findall(block.prose.strip())) for block in (theirs, own))
    if after > before:
        return excess >= lost / 2 - wanted / 10 and excess > 0
    return excess >= 0.8 * lost and lost >= wanted / 2
