"""The rules that compare the text of a section, or of a schema's description, with its translation.

Each rule is a generator of findings that takes a `TextPair`. `_RULES`, at the end, lists them. Most rules
loop over `TextPair.block_pairs`. None runs on a section whose source has changed since the mark.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, islice

from specmill.core.findings import Finding, Level
from specmill.core.phrases import Phrase
from specmill.docs.document import Block, CodeBlock, Section, analyzed_blocks, split_literals, with_numbers
from specmill.docs.page import SectionOutline
from specmill.translations.rules.findings import (
    Feedback,
    Rule,
    as_guess,
    excerpt,
    finding_at,
    reworded,
    words_left_by,
)
from specmill.translations.rules.literals import literal_findings
from specmill.translations.rules.pairing import BlockPair, Pairing, pair_blocks
from specmill.translations.rules.writing import ENGLISH, LATIN, TRADITIONAL, LanguagePair, script_of

LANGUAGE_RULES = (Rule.UNTRANSLATED, Rule.WRONG_SCRIPT)
"""These rules report text in a wrong language. They run on outdated sections too."""


_SENTENCE_END = re.compile(r"[.!?:;](?:[*)\"”»]*(?:\s|$))|[。！？：；।؟]")
_COPIED_WORDS = 5
"""A block with fewer words, such as a name or a title, is often the same in every language."""
_MOST_OF_A_SECTION, _MOST_OF_A_PAGE = 0.6, 0.8
"""A section or a page with this share of its text in a wrong language gets one finding for all of it."""
_WHOLE = 0.8
"""A translation with this share of its source's length counts as complete."""
_WORD = re.compile(r"(?<![^\s(*\[])[^\W\dA-Z_]{2,}(?![^\s,.;:)!?*\]])|[\u2e80-\u9fff]{2}")
_LINK_OR_ICON = re.compile(r"\[(?:[^\[\]]|\[[^\[\]]*\])*+\](?:\([^()]*\)|\[[^\[\]]*\]|:)|:[a-z][\w-]*+:")
_CODE = re.compile(
    r"""=>|#\{| [=!]?= |\w\(\w+[:,] |\);|``| [{}] | // |\bfrom ['"][\w@~.]\S*['"](?:;|$| import)"""
)
"""Finds code that stands outside a fence, which has English words too."""
_OF_A_SECTION: dict[str, Feedback] = {
    Rule.UNTRANSLATED: Feedback.SECTION_UNTRANSLATED,
    Rule.WRONG_SCRIPT: Feedback.SECTION_WRONG_SCRIPT,
}
_OF_A_PAGE: dict[str, Feedback] = {
    Rule.UNTRANSLATED: Feedback.PAGE_UNTRANSLATED,
    Rule.WRONG_SCRIPT: Feedback.PAGE_WRONG_SCRIPT,
}
_JSON_LANGUAGES = ("json", "jsonc", "json5", "jsonl", "ndjson")
# JSON is read by a pattern and not by a parser, since many examples have comments or an ellipsis.
_JSON_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*+")(?P<colon>\s*+:)?|(?://|\#)[^\n]*|/\*(?s:.*?)(?:\*/|\Z)
    |[:,\[]\s*+(?P<scalar>-?[0-9][0-9.eE+-]*+|true|false|null)(?=\s*+(?:[,\]}/\#"]|$))""",
    re.X,
)
_SHORT: tuple[tuple[int, float, Level], ...] = (
    (200, 0.5, "error"),
    (100, 0.55, "warning"),
    (50, 0.35, "warning"),
)
"""From this many letters in the source, a translation under this share of them is too short, at this level.
The shorter the source, the more the length of a good translation varies."""


class TextPair:
    """Some sections of a source, and their translation.

    `source` and `translation` hold the blocks of each side, with their prose and literals. `lines` are those
    of the translation's file, and `index` is that of the source's section in its page. The lengths are in
    letters of English, so they can be compared.
    """

    def __init__(
        self,
        source: Sequence[Section],
        translation: Sequence[Section],
        languages: LanguagePair,
        lines: Sequence[str] = (),
        index: int = 0,
    ) -> None:
        self.languages, self.lines, self.index = languages, lines, index
        self.sections = source, translation
        self.first_line, self.last_line = translation[0].line, translation[-1].last_line
        self.source, self.translation = analyzed_blocks(*source), analyzed_blocks(*translation)
        self.source_length = languages.source.length(_prose(self.source))
        self.translated_length = languages.translation.length(_prose(self.translation))
        self.language_findings = _language_findings(self)

    def findings(self) -> Iterator[Finding]:
        """Runs every content rule."""
        yield from self.language_findings
        for rule in _RULES:
            yield from rule(self)

    @cached_property
    def block_pairs(self) -> list[BlockPair]:
        """Each block of the source with the block that translates it. Either may be None."""
        return pair_blocks(self.source, self.translation, self.languages)

    @cached_property
    def doubtful_lines(self) -> set[int]:
        """The lines of the source's blocks that may be paired with the translation of something else."""
        pairing = Pairing(self.source, self.translation, self.languages)
        unproven = ((i, j) for i, j in pairing.pairs if i is not None and i not in pairing.proven)
        return {self.source[i].line for i, j in unproven if j in pairing.doubtful}

    @cached_property
    def shortness(self) -> Level | None:
        """The level at which the translation is too short, or None if it is long enough."""
        # A macro may write the rest when the site is built.
        macros = [sum(block.text.count("{{") for block in side) for side in (self.source, self.translation)]
        if self.language_findings or macros[1] > macros[0]:
            return None
        source, translation = self.source_length, self.translated_length
        return next((level for size, share, level in _SHORT if size <= source > translation / share), None)

    def line_of(self, block: Block, text: str) -> int:
        """Finds the line of a wrapped block that has the literal `text`, or else returns its first."""
        for line in range(block.line, min(self.last_line, len(self.lines)) + 1):
            if not self.lines[line - 1].strip():
                break
            _, literals = split_literals(self.lines[line - 1])
            # A requirement word must match in full: MUST is not MUST NOT.
            if any(text == literal or (text in literal and not literal.isupper()) for literal in literals):
                return line
        return block.line


def _prose(blocks: Iterable[Block]) -> str:
    return "".join(block.prose for block in blocks)


def _too_short(pair: TextPair) -> Iterator[Finding]:
    """Reports a translation that is much shorter than is usual for its source."""
    if pair.shortness:
        yield finding_at(
            Rule.SECTION_SHORT,
            pair.first_line,
            Feedback.TOO_SHORT(int(100 * pair.translated_length / pair.source_length)),
            Feedback.TRANSLATE_REST(),
            pair.shortness,
            source_line=pair.source[0].line,
            source_text=excerpt(" ".join(block.text for block in pair.source)),
            text=excerpt(" ".join(block.text for block in pair.translation)),
            left_to_do=((pair.index, 1),),
        )


def _missing_paragraphs(pair: TextPair) -> Iterator[Finding]:
    """Reports each paragraph of the source that has no translation."""
    for index, block in _lost_blocks(pair):
        length = pair.languages.source.length(block.prose)
        is_sure = length >= 60 and pair.translated_length < 0.9 * pair.source_length
        # A few words, such as a note's title or a label in HTML, are easily worked into another paragraph.
        is_slight = block.kind == "paragraph" and length < (60 if block.text.startswith("<") else 25)
        following = (later.line for _, later in islice(pair.block_pairs, index, None) if later)
        yield finding_at(
            Rule.PARAGRAPH_MISSING,
            next(following, pair.last_line),
            Feedback.PARAGRAPH_MISSING(),
            Feedback.TRANSLATE(),
            "error" if is_sure else "notice" if is_slight else "warning",
            source_line=block.line,
            source_text=excerpt(block.text),
            left_to_do=() if is_slight else ((pair.index, length / (pair.source_length or 1)),),
        )


def _lost_blocks(pair: TextPair) -> Iterator[tuple[int, Block]]:
    """Yields each paragraph that was neither translated nor joined to another, with its pair's index."""
    # A missing item is a matter of structure, but one that is there and empty has lost its paragraph.
    empty = [sum(not item.text for section in side for item in section.items) for side in pair.sections]
    kinds = ("paragraph", "item") if empty[1] > empty[0] else ("paragraph",)
    pairs = pair.block_pairs

    def is_countable(block: Block | None) -> bool:
        # A lost image has a rule of its own.
        return bool(block and block.kind in kinds and not re.fullmatch(r"!\[[^\]]*\]\([^)]*\)", block.text))

    if sum(is_countable(source) - is_countable(translation) for source, translation in pairs) <= 0:
        return
    for is_translated, group in groupby(range(len(pairs)), lambda index: bool(pairs[index][1])):
        indexes = list(group)
        run = {index: source for index in indexes if (source := pairs[index][0])}
        neighbours = (pairs[index] for index in (indexes[0] - 1, indexes[-1] + 1) if 0 <= index < len(pairs))
        if not (is_translated or any(_is_joined(run.values(), near, pair.languages) for near in neighbours)):
            yield from ((index, block) for index, block in run.items() if is_countable(block))


def _is_joined(run: Iterable[Block], neighbour: BlockPair, languages: LanguagePair) -> bool:
    """Tells whether a neighbour's translation is long enough, and has enough sentences, to hold `run` too."""
    source, translation = neighbour
    if not (source and translation) or translation.kind not in ("paragraph", "item"):
        return False
    lost = sum(languages.source.length(block.prose) for block in run)
    expected = languages.source.length(source.prose)
    excess = languages.translation.length(translation.prose) - expected
    if _sentence_count(translation) > _sentence_count(source):
        return excess >= lost / 2 - expected / 10 and excess > 0
    return excess >= 0.8 * lost and lost >= expected / 2


def _sentence_count(block: Block) -> int:
    return len(_SENTENCE_END.findall(block.prose.strip()))


def _changed_literals(pair: TextPair) -> Iterator[Finding]:
    """Reports lost or changed numbers, inline code, web addresses, `{@link}`s and requirement words."""
    for finding in literal_findings(pair.block_pairs, pair.languages, pair.line_of):
        # A section that was cut short has lost its literals too, which needs no finding of its own.
        if not (pair.shortness and finding.rule.endswith("-missing")):
            yield as_guess(finding) if finding.source_line in pair.doubtful_lines else finding


def _changed_json(pair: TextPair) -> Iterator[Finding]:
    """Reports the first difference in each JSON block."""
    codes = [{code.line: code for section in side for code in section.codes} for side in pair.sections]
    for source_block, block in pair.block_pairs:
        if not (source_block and block and source_block.kind == "code"):
            continue
        source, translation = codes[0][source_block.line], codes[1][block.line]
        if source.language not in _JSON_LANGUAGES or source.text == translation.text:
            continue
        is_valid = not source.json_error()
        if is_valid and source.language == "json" and translation.json_error():
            continue  # The rule `json-invalid` reports this.
        lost, source_line, source_text = _first_lacking(source, translation)
        gained, line, text = _first_lacking(translation, source)
        if lost or gained:
            sentence = Feedback.CHANGED if lost and gained else Feedback.LOST if lost else Feedback.ADDED
            message = sentence(*(excerpt(value) for value in (lost, gained) if value))
            level: Level = "error" if is_valid else "warning"
            fix = Feedback.FOLLOW_SOURCE()
            yield finding_at(Rule.JSON_CHANGED, line, message, fix, level, source_line, source_text, text)


def _first_lacking(code: CodeBlock, other: CodeBlock) -> tuple[str, int, str]:
    """Finds the first JSON value that `other` lacks, and returns it with its line and that line's text.

    If there is none, the line is the block's first. The order of keys does not matter, except to tell apart
    values that occur several times.
    """
    values, others = _values(code.text), [value for value, _ in _values(other.text)]
    surplus = Counter(value for value, _ in values) - Counter(others)
    for index, (value, offset) in enumerate(values):
        if value in surplus and others[index : index + 1] != [value]:
            row = code.text.count("\n", 0, offset)
            return value, code.line + 1 + row, excerpt(code.text.split("\n")[row], value)
    return "", code.line, ""


def _values(text: str) -> list[tuple[str, int]]:
    """Lists each JSON key, and each scalar together with its key, with their offsets."""
    values, key, position = [], "", 0
    while token := _JSON_TOKEN.search(text, position):
        position = token.end()
        if token["colon"]:
            key = token["string"]
            values.append((key, token.start()))
            # The colon also opens the value.
            position -= 1
        elif token["scalar"]:
            values.append((f"{key}: {token['scalar']}".removeprefix(": "), token.start("scalar")))
    return values


def _language_findings(pair: TextPair) -> list[Finding]:
    """Reports each block that is not in the translation's language, or the whole section if most are not."""
    wrong = list(_wrong_languages(pair.source, pair.translation, pair.languages))
    if not wrong:
        return []
    translated = [block for block in pair.translation if all(block is not other for other, _ in wrong)]
    is_whole = pair.languages.translation.length(_prose(translated)) >= _WHOLE * pair.source_length
    if len(translated) >= len(pair.source) > 0 and is_whole:
        # The translation is complete without these blocks, so they are originals that the translator added.
        return [replace(wrong[0][1], level="notice")]
    # Bytes are a fair measure across scripts.
    total = len(_prose(pair.translation).encode()) or 1
    shares = [len(block.prose.encode()) / total for block, _ in wrong]
    if len(wrong) > 1 and sum(shares) >= _MOST_OF_A_SECTION:
        _, worst = max(wrong, key=lambda item: (item[1].level == "error", len(item[0].prose)))
        return [_widened(worst, _OF_A_SECTION, pair.first_line, [pair.index])]
    return [
        replace(finding, left_to_do=((pair.index, share),))
        for (_, finding), share in zip(wrong, shares, strict=True)
    ]


def _wrong_languages(
    source: Sequence[Block], translation: Sequence[Block], languages: LanguagePair
) -> Iterator[tuple[Block, Finding]]:
    """Yields each block of a translated section that is not in its language, with the finding."""
    language, fix = languages.translation.language, Feedback.TRANSLATE()
    source_texts = {block.text for block in source}
    for block in translation:
        script = script_of(_words_of(block))
        is_copy = block.text in source_texts and is_sentence(block)
        is_english = script == ENGLISH and languages.source.language.primary == "en"
        if not (is_copy or is_english or languages.translation.is_foreign(script)):
            continue
        if script in ("", LATIN, ENGLISH) and _is_not_prose(block, script):
            continue
        if languages.source.is_foreign(script) and script in map(script_of, map(_words_of, source)):
            continue  # The source quotes such text too.
        text = excerpt(block.text)
        if (is_copy or is_english) and not languages.is_one_language:
            message = Feedback.TEXT_UNTRANSLATED()
            yield block, finding_at(Rule.UNTRANSLATED, block.line, message, fix, "warning", text=text)
        elif languages.translation.is_foreign(script):
            # Latin letters may still be names, and `zh` may mean either kind of Chinese.
            unsure = script in (LATIN, ENGLISH) or (script, language.tag) == (TRADITIONAL, "zh")
            level: Level = "warning" if unsure else "error"
            message = Feedback.TEXT_WRONG_SCRIPT(language.tag)
            yield block, finding_at(Rule.WRONG_SCRIPT, block.line, message, fix, level, text=text)


def _is_not_prose(block: Block, script: str) -> bool:
    """Tells whether a block is code, a row of names, or a command or label that ends no sentence."""
    is_of_names = script == LATIN and block.kind == "row" and not is_sentence(block)
    is_label = script != ENGLISH and block.kind == "paragraph" and not _SENTENCE_END.search(block.prose)
    return is_of_names or is_label or bool(_CODE.search(block.prose))


def is_sentence(block: Block) -> bool:
    """Tells whether a copy of the block would be untranslated text.

    Names, titles and the text of links have few words in lower case, and may stay as they are.
    """
    text = _words_of(block)
    if block.kind == "row":
        return any(len(_WORD.findall(cell)) >= _COPIED_WORDS for cell in text.split("|"))
    plain_words = len(_WORD.findall(text))
    return plain_words >= _COPIED_WORDS or (plain_words >= 3 and len(re.findall(r"\w+", text)) >= 7)


def _words_of(block: Block) -> str:
    """Returns a block's prose without the text of links, which is often the title of another work.

    Digits are left in, or a checksum would fall apart into words.
    """
    is_plain = not block.prose or not (block.literals or "]" in block.text)
    return block.prose if is_plain else with_numbers(_LINK_OR_ICON.sub(" ", block.text))


def once_for_a_page(findings: list[Finding], sections: Sequence[SectionOutline]) -> list[Finding]:
    """Gives a page that is mostly in a wrong language one finding for that. `sections` are its source's."""
    wrong = [finding for finding in findings if finding.rule in LANGUAGE_RULES]
    words = sum(section.words for section in sections)
    if len(wrong) < 3 or sum(words_left_by(wrong, sections).values()) < _MOST_OF_A_PAGE * words:
        return findings
    worst = max(wrong, key=lambda finding: finding.level == "error")
    whole = _widened(worst, _OF_A_PAGE, 1, range(len(sections)))
    return [whole, *(finding for finding in findings if finding.rule not in LANGUAGE_RULES)]


def _widened(finding: Finding, sentences: dict[str, Feedback], line: int, indexes: Sequence[int]) -> Finding:
    """Rewords a finding about one block as one about the whole of the source's sections at `indexes`."""
    phrase = Phrase(sentences[finding.rule].value, finding.phrase.parts if finding.phrase else ())
    return reworded(finding, line=line, phrase=phrase, left_to_do=tuple((index, 1.0) for index in indexes))


_RULES = (_too_short, _missing_paragraphs, _changed_literals, _changed_json)
