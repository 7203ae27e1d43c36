"""Text that was left in the source's language, or is in a script that is not the translation's."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from specmill.core.findings import Level
from specmill.docs.sections.blocks import Block
from specmill.docs.sections.scripts import ENGLISH, LATIN, TRADITIONAL, script_of
from specmill.translations.compare.problem import Problem, Undone, excerpt
from specmill.translations.compare.wording import Remark
from specmill.translations.compare.writing import LanguagePair

LANGUAGE_RULES = ("untranslated", "wrong-script")
COPIED_WORDS = 5
"""A block with fewer words, such as a name or a title, is often the same in every language."""

Extent = Literal["text", "section", "page"]

_WORD = re.compile(r"(?<![^\s(*\[])[^\W\dA-Z_]{2,}(?![^\s,.;:)!?*\]])|[\u2e80-\u9fff]{2}")
_LINK_TEXT = re.compile(r"\[[^\[\]]*\]\([^()]*\)|`[^`]*`|<[^<>]*>")
_UNTRANSLATED = {
    "text": Remark.TEXT_UNTRANSLATED,
    "section": Remark.SECTION_UNTRANSLATED,
    "page": Remark.PAGE_UNTRANSLATED,
}
_WRONG_SCRIPT = {
    "text": Remark.TEXT_WRONG_SCRIPT,
    "section": Remark.SECTION_WRONG_SCRIPT,
    "page": Remark.PAGE_WRONG_SCRIPT,
}


class WrongLanguage(NamedTuple):
    """The rule that a block breaks, and how sure that is."""

    rule: str
    level: Level

    def problem(
        self, extent: Extent, line: int, languages: LanguagePair, text: str, undone: Undone
    ) -> Problem:
        if self.rule == "untranslated":
            message = _UNTRANSLATED[extent]()
        else:
            message = _WRONG_SCRIPT[extent](languages.own.language.tag)
        return Problem(
            self.rule, line, message, Remark.TRANSLATE(), self.level, text=excerpt(text), undone=undone
        )


def wrong_language(own: Block, source: Collection[Block], languages: LanguagePair) -> WrongLanguage | None:
    """What is wrong with the language of a translation's block, if anything. `source` is its section."""
    script = script_of(own.prose)
    is_copy = any(own.text == block.text for block in source) and _is_sentence(own)
    if languages.source.is_foreign(script) and any(script_of(block.prose) == script for block in source):
        return None  # The source quotes such a text too.
    is_english = script == ENGLISH and languages.source.language.primary == "en"
    if (is_copy or is_english) and not languages.is_one_language:
        return WrongLanguage("untranslated", "warning")
    if not languages.own.is_foreign(script):
        return None
    # Names and commands are in Latin letters everywhere, and `zh` alone may mean either kind of Chinese.
    unsure = script in (LATIN, ENGLISH) or (script == TRADITIONAL and languages.own.language.tag == "zh")
    return WrongLanguage("wrong-script", "warning" if unsure else "error")


def _is_sentence(block: Block) -> bool:
    """Names, titles and the text of links have few words in lower case, and may stay as they are."""
    text = _LINK_TEXT.sub(" ", block.text)
    plain_words = len(_WORD.findall(text))
    return plain_words >= COPIED_WORDS or (
        plain_words >= 3 and len(block.prose.split()) >= 7 and block.kind != "row"
    )
