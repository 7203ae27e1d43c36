"""Text that was left in the source's language, or is in a script that is not the translation's."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from specmill.core.findings import Level
from specmill.core.phrases import Phrase
from specmill.docs.facts.blocks import Block, with_numbers
from specmill.docs.outline import Section
from specmill.translations.compare.problem import Feedback, Problem, excerpt, words_undone
from specmill.translations.compare.writing import ENGLISH, LATIN, TRADITIONAL, LanguagePair, script_of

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
        found = languages.own.length("".join(block.prose for block in kept))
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


def once_for_a_page(found: list[Problem], sections: Sequence[Section]) -> list[Problem]:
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
    language, fix = languages.own.language, Feedback.TRANSLATE()
    source_texts = {block.text for block in theirs}
    for block in own:
        script = script_of(_words_of(block))
        is_copy = block.text in source_texts and is_sentence(block)
        is_english = script == ENGLISH and languages.source.language.primary == "en"
        if not (is_copy or is_english or languages.own.is_foreign(script)):
            continue
        if script in ("", LATIN, ENGLISH) and _is_not_prose(block, script):
            continue
        if languages.source.is_foreign(script) and script in map(script_of, map(_words_of, theirs)):
            continue  # The source quotes such text too.
        text = excerpt(block.text)
        if (is_copy or is_english) and not languages.is_one_language:
            message = Feedback.TEXT_UNTRANSLATED()
            yield block, Problem("untranslated", block.line, message, fix, "warning", text=text)
        elif languages.own.is_foreign(script):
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
