"""All that one language has translated, by the text of the source."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from specmill.translations.compare.copies import SENTENCE_WORDS
from specmill.translations.exchange.plan.bitext import TranslatedSection
from specmill.translations.exchange.text.blocks import WrittenBlock
from specmill.translations.exchange.text.running_text import text_key, words_of


class Known(NamedTuple):
    """One text of a source with one of its translations."""

    source: str
    translation: str
    section: TranslatedSection
    """Where the translation stands."""
    kind: str
    is_sure: bool
    """It passes the checks, and has not been taken for its neighbour."""


class Memory:
    """A translation memory, learnt from sections whose blocks are paired."""

    def __init__(self, sections: Iterable[TranslatedSection]) -> None:
        self._known: dict[str, list[Known]] = {}
        for section in sections:
            for source, own, doubtful in section.pairs:
                if source and own and not doubtful:
                    self._learn(section, source, own, own not in section.unsure and own not in section.faults)

    def _learn(
        self, section: TranslatedSection, source: WrittenBlock, own: WrittenBlock, is_sure: bool
    ) -> None:
        translations = own.texts if source.texts else (own.body,)
        if len(translations) != len(source.contents):
            return
        for text, translation in zip(source.contents, translations, strict=True):
            if source.texts and section.is_untranslated(text, translation, False):
                continue
            # Code is worth knowing only where its translator changed it.
            is_own_code = source.kind == "code" and source.key != own.key
            if translation.strip() and (is_own_code or (source.texts and words_of(text))):
                known = Known(text, translation, section, source.kind, is_sure)
                self._known.setdefault(source.key_of(text), []).append(known)

    def knows(self, block: WrittenBlock) -> bool:
        """Whether every text of the block has a translation."""
        worded = [text for text in block.texts if words_of(text)]
        return bool(worded) and all(block.key_of(text) in self._known for text in worded)

    def agrees(self, block: WrittenBlock, text: str, translation: str) -> bool:
        """Whether one of the block's `contents` is translated in just that way somewhere."""
        known = self._known.get(block.key_of(text), [])
        return any(block.key_of(each.translation) == block.key_of(translation) for each in known)

    def best(self, block: WrittenBlock, text: str) -> Known | None:
        """The best translation of one of the block's `contents`: a marked one, a person's, the commonest.

        It is not sure where a few words have several translations, since they may have several meanings.
        """
        known = self._known.get(block.key_of(text))
        if not known:
            return None
        alike = [each for each in known if each.kind == block.kind] or known
        counts = Counter(text_key(each.translation) for each in alike)

        def merit(each: Known) -> tuple[int, ...]:
            page = each.section.page
            return each.is_sure, each.section.verified, not page.machine, counts[text_key(each.translation)]

        best = max(alike, key=merit)
        is_ambiguous = len(counts) > 1 and len(words_of(text)) < SENTENCE_WORDS
        return best._replace(is_sure=best.is_sure and not is_ambiguous)
