"""Text that was left in the source's language, or is in a script that is not the translation's."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from specmill.core.findings import Level
from specmill.docs.facts.blocks import Block, with_numbers
from specmill.docs.facts.scripts import ENGLISH, LATIN, TRADITIONAL, script_of
from specmill.translations.compare.problem import Feedback, Problem, Undone, excerpt
from specmill.translations.compare.writing import LanguagePair

LANGUAGE_RULES = ("untranslated", "wrong-script")
SENTENCE_END = re.compile(r"[.!?:;](?:[*)\"”»]*(?:\s|$))|[。！？：；।؟]")
_COPIED_WORDS = 5
"""A block with fewer words, such as a name or a title, is often the same in every language."""

Extent = Literal["text", "section", "page"]

_WORD = re.compile(r"(?<![^\s(*\[])[^\W\dA-Z_]{2,}(?![^\s,.;:)!?*\]])|[\u2e80-\u9fff]{2}")
_LINK_OR_ICON = re.compile(r"\[(?:[^\[\]]|\[[^\[\]]*\])*+\](?:\([^()]*\)|\[[^\[\]]*\]|:)|:[a-z][\w-]*+:")
_CODE = re.compile(
    r"""=>|#\{| [=!]?= |\w\(\w+[:,] |\);|``| [{}] | // |\bfrom ['"][\w@~.]\S*['"](?:;|$| import)"""
)
"""Code that stands outside a fence has English words too."""
_MESSAGES = {
    "text": (Feedback.TEXT_UNTRANSLATED, Feedback.TEXT_WRONG_SCRIPT),
    "section": (Feedback.SECTION_UNTRANSLATED, Feedback.SECTION_WRONG_SCRIPT),
    "page": (Feedback.PAGE_UNTRANSLATED, Feedback.PAGE_WRONG_SCRIPT),
}


class WrongLanguage(NamedTuple):
    """The rule that a block breaks, and how sure that is."""

    rule: str
    level: Level

    def problem(
        self, extent: Extent, line: int, languages: LanguagePair, text: str, undone: Undone
    ) -> Problem:
        untranslated, wrong_script = _MESSAGES[extent]
        message = untranslated() if self.rule == "untranslated" else wrong_script(languages.own.language.tag)
        fix = Feedback.TRANSLATE()
        return Problem(self.rule, line, message, fix, self.level, text=excerpt(text), undone=undone)


def wrong_languages(
    theirs: Sequence[Block], own: Sequence[Block], languages: LanguagePair
) -> Iterator[tuple[Block, WrongLanguage]]:
    """Each block of a translated section that is not in its language. `theirs` is the source's section."""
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
        if (is_copy or is_english) and not languages.is_one_language:
            yield block, WrongLanguage("untranslated", "warning")
        elif languages.own.is_foreign(script):
            # Latin letters may still be names, and `zh` may mean either kind of Chinese.
            unsure = script in (LATIN, ENGLISH) or (script, languages.own.language.tag) == (TRADITIONAL, "zh")
            yield block, WrongLanguage("wrong-script", "warning" if unsure else "error")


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
