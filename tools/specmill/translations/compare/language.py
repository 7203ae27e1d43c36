"""Text that was left in the source's language, or is in a script that is not the translation's."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from specmill.core.findings import Level
from specmill.docs.facts.blocks import Block, take_apart
from specmill.docs.facts.scripts import script_of
from specmill.docs.facts.section import ENGLISH, LATIN, TRADITIONAL
from specmill.translations.compare.problem import Problem, Undone, excerpt
from specmill.translations.compare.wording import Feedback
from specmill.translations.compare.writing import LanguagePair

LANGUAGE_RULES = ("untranslated", "wrong-script")
_COPIED_WORDS = 5
"""A block with fewer words, such as a name or a title, is often the same in every language."""

Extent = Literal["text", "section", "page"]

_WORD = re.compile(r"(?<![^\s(*\[])[^\W\dA-Z_]{2,}(?![^\s,.;:)!?*\]])|[\u2e80-\u9fff]{2}")
_LINK_TEXT = re.compile(r"\[[^\[\]]*\]\([^()]*\)|`[^`]*`|<[^<>]*>")
_UNTRANSLATED = {
    "text": Feedback.TEXT_UNTRANSLATED,
    "section": Feedback.SECTION_UNTRANSLATED,
    "page": Feedback.PAGE_UNTRANSLATED,
}
_WRONG_SCRIPT = {
    "text": Feedback.TEXT_WRONG_SCRIPT,
    "section": Feedback.SECTION_WRONG_SCRIPT,
    "page": Feedback.PAGE_WRONG_SCRIPT,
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
            self.rule, line, message, Feedback.TRANSLATE(), self.level, text=excerpt(text), undone=undone
        )


def wrong_languages(
    theirs: Sequence[Block], own: Sequence[Block], languages: LanguagePair
) -> Iterator[tuple[Block, WrongLanguage]]:
    """Each block of a translated section that is not in its language. `theirs` is the source's section."""
    source_texts = {block.text for block in theirs}
    quoted = set(filter(languages.source.is_foreign, (script_of(block.prose) for block in theirs)))
    for block in own:
        script = script_of(block.prose)
        # Names, titles and commands are in Latin letters everywhere.
        if script in quoted or (script in (LATIN, ENGLISH) and not is_sentence(block)):
            continue
        is_copy = block.text in source_texts and is_sentence(block)
        is_english = script == ENGLISH and languages.source.language.primary == "en"
        if (is_copy or is_english) and not languages.is_one_language:
            yield block, WrongLanguage("untranslated", "warning")
        elif languages.own.is_foreign(script):
            # Latin letters may still be names, and `zh` may mean either kind of Chinese.
            unsure = script in (LATIN, ENGLISH) or (
                script == TRADITIONAL and languages.own.language.tag == "zh"
            )
            yield block, WrongLanguage("wrong-script", "warning" if unsure else "error")


def is_sentence(block: Block) -> bool:
    """Whether a copy of the block is untranslated text. Names, titles and the text of links have few words in
    lower case, and may stay as they are."""
    text = take_apart(_LINK_TEXT.sub(" ", block.text))[0] if block.prose else ""
    plain_words = len(_WORD.findall(text))
    return plain_words >= _COPIED_WORDS or (
        plain_words >= 3 and len(block.prose.split()) >= 7 and block.kind != "row"
    )
