"""Text that was left in the source's language, or is in a script that is not the translation's.

Runs the content rules on one text and its translation: a section of a page, or a schema's description.

Compares a translation with its source: headings, code blocks, lists, tables and, by `texts`, content.
"""

import re
from collections import Counter
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, groupby, pairwise, repeat, zip_longest

from msgspec.structs import replace

from specmill.core.findings import Level
from specmill.core.phrases import Phrase
from specmill.docs.document import (
    Block,
    BlockKind,
    CodeBlock,
    PageTable,
    Section,
    Shape,
    TableShape,
    analyzed_block,
    analyzed_blocks,
    split_literals,
    with_numbers,
)
from specmill.docs.links import own_anchors
from specmill.docs.page import Page, SectionOutline, read_sections
from specmill.docs.sections import Match, Pair, SectionDiff, doubtful_pairs, match_sections, section_runs
from specmill.translations.rules.findings import (
    Feedback,
    PageComparison,
    Problem,
    brief,
    excerpt,
    words_undone,
)
from specmill.translations.rules.literals import literal_problems
from specmill.translations.rules.pairing import BlockPair, Pairing, pair_blocks
from specmill.translations.rules.writing import ENGLISH, LATIN, TRADITIONAL, LanguagePair, script_of

LANGUAGE_RULES = ("untranslated", "wrong-script")
SENTENCE_END = re.compile(r"[.!?:;](?:[*)\"”»]*(?:\s|$))|[。！？：；।؟]")
_COPIED_WORDS = 5
"""A block with fewer words, such as a name or a title, is often the same in every language."""
_MOST_OF_A_SECTION, _MOST_OF_A_PAGE = 0.6, 0.8
"""With this share of its text in a wrong language, it gets one finding for all of it."""
_WHOLE = 0.8

_WORD = re.compile(r"(?<![^\s(*\[])[^\W\dA-Z_]{2,}(?![^\s,.;:)!?*\]])|[\u2e80-\u9fff]{2}")
_LINK_OR_ICON = re.compile(r"\[(?:[^\[\]]|\[[^\[\]]*\])*+\](?:\([^()]*\)|\[[^\[\]]*\]|:)|:[a-z][\w-]*+:")
_CODE = re.compile(
    r"""=>|#\{| [=!]?= |\w\(\w+[:,] |\);|``| [{}] | // |\bfrom ['"][\w@~.]\S*['"](?:;|$| import)"""
)
"""Code that stands outside a fence has English words too."""
_OF_A_SECTION = {"untranslated": Feedback.SECTION_UNTRANSLATED, "wrong-script": Feedback.SECTION_WRONG_SCRIPT}
_OF_A_PAGE = {"untranslated": Feedback.PAGE_UNTRANSLATED, "wrong-script": Feedback.PAGE_WRONG_SCRIPT}


def language_problems(
    source: Sequence[Block], translation: Sequence[Block], languages: LanguagePair, line: int, index: int
) -> list[Problem]:
    """The blocks that are not in the translation's language, or one problem at `line` if most are not.
    `index` is the place of the source's section."""
    wrong = list(_wrong_languages(source, translation, languages))
    kept = [block for block in translation if wrong and all(block is not each for each, _ in wrong)]
    if len(kept) >= len(source) > 0:
        found = languages.translation.length("".join(block.prose for block in kept))
        # The translation is whole without them, so they are originals that the translator has added.
        if found >= _WHOLE * languages.source.length("".join(block.prose for block in source)):
            return [replace(wrong[0][1], level="notice")]
    # Bytes are a fair measure across scripts.
    total = sum(len(block.prose.encode()) for block in translation) or 1
    shares = [len(block.prose.encode()) / total for block, _ in wrong]
    if len(wrong) > 1 and sum(shares) >= _MOST_OF_A_SECTION:
        _, worst = max(wrong, key=lambda each: (each[1].level == "error", len(each[0].prose)))
        return [_widened(worst, _OF_A_SECTION, line, [index])]
    return [replace(each, undone=((index, share),)) for (_, each), share in zip(wrong, shares, strict=True)]


def once_for_a_page(found: list[Problem], sections: Sequence[SectionOutline]) -> list[Problem]:
    """The problems, joined where a page is mostly in a wrong language. `sections` are its source's."""
    wrong = [problem for problem in found if problem.rule in LANGUAGE_RULES]
    words = sum(section.words for section in sections)
    if len(wrong) < 3 or sum(words_undone(wrong, sections).values()) < _MOST_OF_A_PAGE * words:
        return found
    worst = max(wrong, key=lambda problem: problem.level == "error")
    whole = _widened(worst, _OF_A_PAGE, 1, range(len(sections)))
    return [whole, *(problem for problem in found if problem.rule not in LANGUAGE_RULES)]


def _widened(problem: Problem, sentences: dict[str, Feedback], line: int, indexes: Sequence[int]) -> Problem:
    message = Phrase(sentences[problem.rule].value, problem.message.parts)
    return replace(problem, line=line, message=message, undone=tuple((index, 1.0) for index in indexes))


def _wrong_languages(
    theirs: Sequence[Block], own: Sequence[Block], languages: LanguagePair
) -> Iterator[tuple[Block, Problem]]:
    """Each block of a translated section that is not in its language. `theirs` is the source's section."""
    language, fix = languages.translation.language, Feedback.TRANSLATE()
    source_texts = {block.text for block in theirs}
    for block in own:
        script = script_of(_words_of(block))
        is_copy = block.text in source_texts and is_sentence(block)
        is_english = script == ENGLISH and languages.source.language.primary == "en"
        if not (is_copy or is_english or languages.translation.is_foreign(script)):
            continue
        if script in ("", LATIN, ENGLISH) and _is_not_prose(block, script):
            continue
        if languages.source.is_foreign(script) and script in map(script_of, map(_words_of, theirs)):
            continue  # The source quotes such text too.
        text = excerpt(block.text)
        if (is_copy or is_english) and not languages.is_one_language:
            message = Feedback.TEXT_UNTRANSLATED()
            yield block, Problem("untranslated", block.line, message, fix, "warning", text=text)
        elif languages.translation.is_foreign(script):
            # Latin letters may still be names, and `zh` may mean either kind of Chinese.
            unsure = script in (LATIN, ENGLISH) or (script, language.tag) == (TRADITIONAL, "zh")
            level: Level = "warning" if unsure else "error"
            message = Feedback.TEXT_WRONG_SCRIPT(language.tag)
            yield block, Problem("wrong-script", block.line, message, fix, level, text=text)


def _is_not_prose(block: Block, script: str) -> bool:
    """Whether it is code, a row of names, or a command or a label, which ends no sentence."""
    is_of_names = script == LATIN and block.kind == "row" and not is_sentence(block)
    is_label = script != ENGLISH and block.kind == "paragraph" and not SENTENCE_END.search(block.prose)
    return is_of_names or is_label or bool(_CODE.search(block.prose))


def is_sentence(block: Block) -> bool:
    """Whether a copy of the block is untranslated text. Names, titles and the text of links have few words in
    lower case, and may stay as they are."""
    text = _words_of(block)
    if block.kind == "row":
        return any(len(_WORD.findall(cell)) >= _COPIED_WORDS for cell in text.split("|"))
    plain_words = len(_WORD.findall(text))
    return plain_words >= _COPIED_WORDS or (plain_words >= 3 and len(re.findall(r"\w+", text)) >= 7)


def _words_of(block: Block) -> str:
    """The text of a link is often the title of another work, which stays as it is. The figures are left in,
    or a checksum would fall apart into words."""
    is_plain = not block.prose or not (block.literals or "]" in block.text)
    return block.prose if is_plain else with_numbers(_LINK_OR_ICON.sub(" ", block.text))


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
        theirs: Sequence[Section],
        own: Sequence[Section],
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
        self._theirs, self._own = analyzed_blocks(*theirs), analyzed_blocks(*own)
        self._wanted = languages.source.length("".join(block.prose for block in self._theirs))
        self._found = languages.translation.length("".join(block.prose for block in self._own))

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
            _, literals = split_literals(self._lines[line - 1])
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
    excess = languages.translation.length(own.prose) - wanted
    before, after = (len(SENTENCE_END.findall(block.prose.strip())) for block in (theirs, own))
    if after > before:
        return excess >= lost / 2 - wanted / 10 and excess > 0
    return excess >= 0.8 * lost and lost >= wanted / 2


_ALMOST_HEADING = re.compile(r"\s*(?:#+[^#\s]|#+[\u3000\xa0]|＃)")
_ALMOST_ITEM = re.compile(
    r"[\s>]*(?:[-+](?![-+ \t>]|$)|\*(?=[^*\s][^*]*$|\*\*[^*]+\*\*(?!\*))"
    r"|[0-9]+[.)](?![ \t0-9]|$)|[0-9]+[．、）]|[・•－])"
)
_ALMOST_TABLE = re.compile(r"[\s>]*[|｜]|.*\|.*\|")
_ALMOST_FENCE = re.compile(r"[\s>]*(?:``(?!`)\w*$|｀|'''|[^`]+```\w*$)")
_NAMES = {
    "code-block": (Feedback.CODE_BLOCK, Feedback.ADD_CODE_BLOCK),
    "list-item": (Feedback.LIST_ITEM, Feedback.ADD_IT),
    "table": (Feedback.TABLE, Feedback.ADD_TABLE),
    "table-row": (Feedback.TABLE_ROW, Feedback.ADD_IT),
}
"""What each kind of member is called, and what to do if one is missing."""
_UNPAIRED = (*LANGUAGE_RULES, "heading-missing")
"""The rules that hold however the sections are paired."""


def compare_page(
    page: Page, source: Page, diffs: Sequence[SectionDiff], languages: LanguagePair, *, is_copy: bool
) -> PageComparison:
    """The problems of structure and of content. A copy of the source has no content to judge, and a section
    that has changed since the mark has only its language."""
    matches = match_sections(page, source, diffs)
    doubtful = doubtful_pairs(page, source, matches)
    if doubtful is None:
        return PageComparison([], [_beyond_pairing(page, source, languages)])
    found, guesses = list(_page_problems(page, source, matches)), {own for _, own in doubtful}
    # `page.sections` would keep every translation in memory, and each is needed only once.
    all_parts = read_sections(page.data, page.path)
    for diff, indexes, missing in section_runs(matches):
        told = list(_section_problems(page, source, diff, indexes, missing, languages))
        if diff.index is not None and not is_copy:
            parts = [all_parts[index] for index in indexes]
            pair = TextPair([source.sections[diff.index]], parts, languages, page.lines, diff.index)
            told += pair.problems(language_only=diff.changed)
        found += (p.as_guess() if indexes[0] in guesses and p.rule not in _UNPAIRED else p for p in told)
    if page.record and page.record.verbatim:
        found = [problem for problem in found if problem.rule not in LANGUAGE_RULES]
    places = iter(range(len(diffs)))
    pairs = [(next(places) if diff else None, own) for diff, own in matches]
    return PageComparison(pairs, once_for_a_page(found, source.outline.sections))


def _beyond_pairing(page: Page, source: Page, languages: LanguagePair) -> Problem:
    """Nobody knows which words it has, so the share that is left goes by its length."""
    theirs, own = source.outline.sections, page.outline.sections
    wanted = sum(languages.source.length("".join(part.prose)) for part in source.sections)
    found = sum(languages.translation.length("".join(part.prose)) for part in page.sections)
    share = max(0.0, 1 - found / (wanted or 1))
    message = Feedback.BEYOND_PAIRING(len(theirs) - 1, len(own) - 1)
    undone = tuple((index, share) for index in range(len(theirs)))
    return Problem("beyond-pairing", 1, message, Feedback.SAME_HEADINGS(), undone=undone)


def _section_problems(
    page: Page,
    source: Page,
    diff: SectionDiff,
    indexes: list[int],
    missing: list[SectionDiff],
    languages: LanguagePair,
) -> Iterator[Problem]:
    """The headings, code blocks, lists and tables that differ in one member of `section_runs`. A section that
    has changed since the mark may have its old or its new structure."""
    section, errors = page.outline.sections[indexes[0]], []
    if indexes[1:] or missing or all(version.shape != section.shape for version in diff.versions):
        errors = list(_shape_problems(page, source, diff, indexes, missing, languages))
    yield from errors or _lesser_differences(diff, section)
    anchor, level = diff.versions[-1].explicit_anchor, diff.versions[-1].level
    has_anchor = any(version.explicit_anchor in ("", section.anchor) for version in diff.versions)
    if not (has_anchor or anchor in page.outline.anchors):
        fix = Feedback.END_HEADING(f"{{#{anchor}}}")
        yield Problem("anchor-changed", section.line, Feedback.HEADING_ANCHOR(anchor), fix)
    if all(version.level != section.level for version in diff.versions):
        message, fix = Feedback.HEADING_LEVEL(section.level, level), Feedback.START_HEADING("#" * level)
        yield Problem("heading-level", section.line, message, fix, "notice")


def _page_problems(page: Page, source: Page, matches: Sequence[Match]) -> Iterator[Problem]:
    """Lost anchors that are not on a heading, such as `<a id>`, and sections that are out of order."""
    lost = set(source.outline.anchors) - own_anchors(page)
    for diff, index in matches if lost else ():
        if diff and not diff.changed and diff.index is not None and index is not None:
            for anchor in (each for each in source.sections[diff.index].anchors if each in lost):
                part, fix = page.sections[index], Feedback.COPY(f"#{anchor}")
                renamed = set(part.anchors).difference(source.outline.anchors)
                lines = (line for line, text, *_ in part.blocks if any(each in text for each in renamed))
                yield Problem("anchor-changed", next(lines, part.line), Feedback.ANCHOR_LOST(anchor), fix)
    paired = [page.outline.sections[own] for diff, own in matches if diff and own is not None]
    for before, section in pairwise(paired):
        if section.line < before.line:
            message = Feedback.SECTION_ORDER(brief(section.name), brief(before.name))
            yield Problem("section-order", section.line, message, None, "notice")


def _shape_problems(
    page: Page,
    source: Page,
    diff: SectionDiff,
    indexes: list[int],
    missing: list[SectionDiff],
    languages: LanguagePair,
) -> Iterator[Problem]:
    """The problems of one section, and of the missing or extra headings after it. Where only a heading is
    at fault, the content around it is all there, and is not reported as well."""
    (part, *extra), place = [page.sections[index] for index in indexes], diff.index or 0
    comparisons = []
    for version in diff.versions:
        model = source.sections[place] if diff.new and diff.new.shape == version.shape else None
        comparisons.append(_ShapeComparison(page, part, Shape.read(version.shape), model, place, languages))
    is_whole = any(each.wanted in accumulate(map(Shape.of, [part, *extra[:10]])) for each in comparisons)
    # Without a mark, nothing says which state of a changed section was translated, and it is outdated anyway.
    if not is_whole and (page.record or not diff.changed):
        found = min((list(each.problems()) for each in comparisons), key=len)
        yield from (problem for problem in found if not ((extra or missing) and problem.level == "notice"))
    strays = iter(comparisons[0].stray_lines(_ALMOST_HEADING))
    for lost in missing[_in_html("h[1-6]", part, source.sections[place]) :]:
        name, place = brief(lost.name), lost.index or 0
        stray = next(strays, None)
        content_line = _run_on_line(part, comparisons[-1].model, source.sections[place])
        if stray:
            line, message, fix = stray, Feedback.NOT_A_HEADING(name), Feedback.START_HEADING("#")
        else:
            end = min(part.last_line + 1, len(page.lines)) if part.blocks else part.line
            line, message = content_line or end, Feedback.SECTION_MISSING(name)
            fix = _unclosed_fence(part) or Feedback.TRANSLATE()
        start, heading, *_ = source.sections[place].blocks[0]
        undone = () if stray or content_line else ((place, 1.0),)
        yield Problem("heading-missing", line, message, fix, "error", start, heading, undone=undone)
    for added in extra[:1]:
        yield Problem("heading-extra", added.line, Feedback.HEADING_EXTRA(brief(added.title)), None, "notice")


def _in_html(element: str, translation: Section, source: Section) -> int:
    """How many such elements the translation has written in HTML, where the source has Markdown."""
    found, wanted = (len(re.findall(f"<{element}[ >]", part.text)) for part in (translation, source))
    return max(0, found - wanted)


def _run_on_line(before: Section, model: Section | None, lost: Section) -> int | None:
    """Where the content of a lost heading starts, if it is still there at the end of the section before."""
    if model and len(before.blocks) - len(model.blocks) >= max(1, (len(lost.blocks) - 1) / 2):
        return before.blocks[len(model.blocks)].line
    return None


def _unclosed_fence(part: Section) -> Phrase | None:
    for code in part.codes:
        if "\n\n#" in code.text and ("\n```" in code.text or code is part.codes[-1]):
            return Feedback.CLOSE_FENCE(code.line)
    return None


def _lesser_differences(diff: SectionDiff, own: SectionOutline) -> Iterator[Problem]:
    theirs = diff.new
    if diff.changed or not theirs:
        return
    for rule, remark, wanted, found in (
        ("list-nesting", Feedback.NESTING, theirs.nested_items, own.nested_items),
        ("admonition-count", Feedback.ADMONITIONS, theirs.admonitions, own.admonitions),
    ):
        if wanted != found:
            level: Level = "warning" if found < wanted else "notice"
            yield Problem(rule, own.line, remark(wanted, found), Feedback.FOLLOW_SOURCE(), level)
    if len(theirs.code_languages) == len(own.code_languages) and theirs.code_languages != own.code_languages:
        names = (", ".join(name or "none" for name in each.code_languages) for each in (theirs, own))
        yield Problem("code-language", own.line, Feedback.CODE_LANGUAGES(*names), None, "notice")


@dataclass(frozen=True)
class _ShapeComparison:
    """One section of a translation against the shape that it should have."""

    page: Page
    part: Section
    wanted: Shape
    model: Section | None
    """The source's section in full, where the source still has it in that shape."""
    index: int
    """The place of `model` among the source's sections."""
    languages: LanguagePair

    def problems(self) -> Iterator[Problem]:
        return chain(self._codes(), self._items(), self._tables())

    def stray_lines(self, pattern: re.Pattern[str]) -> list[int]:
        """The lines, outside code, that look like a failed attempt at some markup."""
        part = self.part
        taken = {item.line for item in part.items} | {part.line if part.level else 0}
        for code in part.codes:
            taken.update(range(code.line, code.line + code.text.count("\n") + 3))
        for table in part.tables:
            taken.update(range(table.line, max([table.line + 1, *(row.line for row in table.rows)]) + 1))
        lines = range(part.line, min(part.last_line, len(self.page.lines)) + 1)
        return [line for line in lines if line not in taken and pattern.match(self.page.lines[line - 1])]

    @cached_property
    def _places(self) -> dict[int, int]:
        """For each line that starts a block of the source, the line that stands there in the translation."""
        places, line = {}, self.part.last_line
        pairs = pair_blocks(
            analyzed_blocks(self.model or Section(0)), analyzed_blocks(self.part), self.languages
        )
        for source, translation in reversed(pairs):
            line = translation.line if translation else line
            if source:
                places[source.line] = line
        return places

    def _members(
        self,
        rule: str,
        source: Sequence[Block] | None,
        wanted: int,
        found: Sequence[Block],
        strays: Sequence[int] = (),
    ) -> Generator[Problem, None, list[tuple[int, int]]]:
        """Reports the members that have no partner, and returns the pairs. `source` is None where only their
        number is known, and `strays` are the lines at which one may have failed."""
        pairs: Sequence[Pair] = list(zip_longest(range(wanted), range(len(found))))
        if source and wanted != len(found):
            blocks = [
                [analyzed_block(block.line, block.text, "item") for block in side] for side in (source, found)
            ]
            pairs = Pairing(blocks[0], blocks[1], self.languages).pairs
        name, fix = (sentence() for sentence in _NAMES[rule])
        partners = {i: j for i, j in pairs if i is not None and j is not None}
        if len(found) > wanted:
            line = next(found[j].line for i, j in pairs if i is None and j is not None)
            message = Feedback.MEMBER_EXTRA(name, wanted, len(found))
            yield Problem(f"{rule}-extra", line, message, None, "notice")
        lost = [i for i in range(wanted) if i not in partners][: max(0, wanted - len(found))]
        size = sum(map(len, self.model.prose if self.model else ())) or 1
        for i, stray in zip(lost, chain(strays, repeat(0)), strict=False):
            if not (source and self.model):
                line = stray or (found[-1].line if found else self.part.line)
                yield Problem(f"{rule}-missing", line, Feedback.SOME_MEMBER_MISSING(name), fix)
                continue
            start, text, *_ = source[i]
            line = stray or self._places.get(start, self.part.last_line)
            if not stray and i - 1 in partners and start - source[i - 1].line == 1:
                line = min(found[partners[i - 1]].line + 1, self.part.last_line + 1, len(self.page.lines))
            undone = () if stray or rule == "code-block" else ((self.index, len(text) / size),)
            message = Feedback.MEMBER_MISSING(name, start)
            # Where the section has as many blocks as ever, the items may have become paragraphs.
            is_recast = rule == "list-item" and len(self.part.blocks) >= len(self.model.blocks)
            is_inline = rule == "code-block" and f"`{text.strip()}`" in self.part.text.replace("```", "")
            is_joined = rule == "code-block" and any(
                text.strip() in found[j].text and text.strip() not in source[k].text
                for k, j in partners.items()
            )
            level: Level = "notice" if is_inline or is_joined else "warning" if is_recast else "error"
            yield Problem(f"{rule}-missing", line, message, fix, level, start, excerpt(text), undone=undone)
        return list(partners.items())

    def _codes(self) -> Iterator[Problem]:
        codes, wanted = self.part.codes, self.wanted.codes
        source = [Block(code.line, code.text) for code in self.model.codes] if self.model else None
        found = [Block(code.line, code.text) for code in codes]
        strays = self.stray_lines(_ALMOST_FENCE)
        if 0 < len(wanted) - len(found) <= _in_html("pre", self.part, self.model or Section(0)):
            return
        pairs = yield from self._members("code-block", source, len(wanted), found, strays)
        for i, j in pairs:
            if wanted[i] == "j" and (error := codes[j].json_error()):
                line = codes[j].line + error.lineno
                yield Problem("json-invalid", line, Feedback.JSON_INVALID(error.msg), Feedback.KEEP_JSON())

    def _items(self) -> Iterator[Problem]:
        items, wanted = self.part.items, self.wanted.items
        strays = self.stray_lines(_ALMOST_ITEM)[: max(0, wanted - len(items))]
        for line in strays:
            yield Problem("list-item-missing", line, Feedback.NOT_AN_ITEM(), Feedback.START_ITEM())
        # One such line also unmakes the items nested under it.
        if not strays:
            yield from self._members("list-item", self.model.items if self.model else None, wanted, items)

    def _tables(self) -> Iterator[Problem]:
        tables, wanted = self.part.tables, self.wanted.tables
        source = list(map(_as_unit, self.model.tables)) if self.model else None
        strays = self.stray_lines(_ALMOST_TABLE)
        starts = sorted(set(strays) - {line + 1 for line in strays})
        pairs = yield from self._members("table", source, len(wanted), list(map(_as_unit, tables)), starts)
        for i, j in pairs:
            yield from self._table(tables[j], wanted[i], self.model.tables[i].rows if self.model else None)

    def _table(self, table: PageTable, wanted: TableShape, rows: list[Block] | None) -> Iterator[Problem]:
        if bool(table.columns) != bool(wanted.columns):
            return
        pairs = yield from self._members("table-row", rows, wanted.rows, table.rows)
        # A row may leave out the cells at its end that are empty in the source.
        filled = {table.rows[j].line: rows[i].text.rstrip("| ").count("|") for i, j in pairs if rows}
        misfits = table.ragged if len(table.ragged) > wanted.ragged else []
        for line, cells in misfits if table.columns == wanted.columns else [(table.line, table.columns)]:
            message = Feedback.CELLS(cells, wanted.columns)
            if cells < filled.get(line, wanted.columns):
                yield Problem("table-column-missing", line, message, Feedback.ADD_CELL())
            elif cells > table.columns:
                yield Problem("table-column-extra", line, message, Feedback.ADD_CELL())
            elif cells > wanted.columns:
                yield Problem("table-column-extra", line, message, None, "notice")


def _as_unit(table: PageTable) -> Block:
    return Block(table.line, " ".join(row.text for row in table.rows))
