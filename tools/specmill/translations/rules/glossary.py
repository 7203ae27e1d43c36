"""A language's `glossary.po`, and the rule that holds translations to it."""

import re
from collections.abc import Iterator
from functools import cache

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.core.inflection import take_uses, unaccented, whole_words, words_of
from specmill.docs.document import Block, Section, analyzed_blocks
from specmill.docs.languages import Language
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import GLOSSARY
from specmill.translations.po_file import read_po
from specmill.translations.rules.findings import Feedback, Rule, brief, excerpt, finding_at
from specmill.translations.rules.writing import LanguagePair

# These are not words: code, tags, links' targets, attributes, kinds of admonitions, addresses, icons, and
# names as in a program.
_NOT_WORDS = re.compile(
    r"`+[^`]*`+|<code>[^<]*|<[/A-Za-z][^<>]*>|\]\([^()]*\)|\]\[[^][]*\]|\[\^[^][]*\]|\{[^{}]*\}"
    r"|^(?:!!!|\?\?\?\+?|:::|///) ?\S*|\b\w+://[!-~]+|(?<!\S)/[\w/.-]+|:[a-z-]+:"
    r"|(?<![\w.@-])[\w-]+(?:(?:_|[.@](?=[a-z]))[\w-]+)+|\b[a-z]+[A-Z]\w+",
    re.A,
)
_CAPITALIZED_PAIR = re.compile(r"\b([A-Z]\w+) (?=([A-Z]\w+))", re.A)


class Glossary:
    """The terms of a language's glossary, longest first, each with its allowed translations.

    A glossary that cannot be read has a `fault` and no terms.
    """

    def __init__(self, tree: Tree, language: Language) -> None:
        self._source_language, self._language = tree.languages.base.primary, language.primary
        self.terms: dict[str, tuple[str, ...]] = {}
        self.fault: Finding | None = None
        try:
            entries = read_po(path).entries if (path := tree.catalogs.get((language.tag, GLOSSARY))) else []
        except SpecmillError as error:
            entries, self.fault = [], error.finding
        spellings: dict[str, str] = {}
        for entry in sorted(entries, key=lambda entry: -len(entry.source)):
            forms = "|".join((entry.translation, *entry.plural_translations))
            allowed = [form.strip() for form in re.split("[|｜]", forms) if words_of(form)]
            if entry.is_translated and allowed and words_of(entry.source):
                term = spellings.setdefault(" ".join(words_of(entry.source)).lower(), entry.source.strip())
                self.terms[term] = tuple(dict.fromkeys((*self.terms.get(term, ()), *allowed)))
        # Looking for the start of each term first spares a large glossary most of its patterns.
        self._starts = {term: re.sub("(?<=...).{1,3}$", "", words_of(term)[0].lower()) for term in self.terms}
        texts = (f"{entry.source} {entry.translation}" for entry in entries)
        self._vocabulary = set(re.split(r"[\s|｜]", " ".join(texts)))
        self.digest = digest(ascii(self.terms), *sorted(self._vocabulary))

    def used_in(self, text: str) -> dict[str, tuple[str, ...]]:
        """Returns each term that some Markdown of the source uses, with its allowed translations."""
        return {term: self.terms[term] for term in self._uses(self._plain(text))}

    def findings(
        self, source: list[Section], translation: list[Section], languages: LanguagePair
    ) -> Iterator[Finding]:
        """Reports each term that a block of the translation has less often than its source does."""
        # A run whose comparisons are all cached has no need of this slow import.
        from specmill.translations.rules.pairing import pair_blocks

        pairs = pair_blocks(analyzed_blocks(*source), analyzed_blocks(*translation), languages)
        texts = [[self._words_of(block) for block in pair] for pair in pairs]
        has_gaps = any(None in pair for pair in pairs)

        @cache
        def spare_text(term: str) -> str:
            """Joins the translated blocks whose source has nothing like the term."""
            return "\n".join(
                text for source_text, text in texts if term[:4].lower() not in source_text.lower()
            )

        for (source_block, block), (source_text, text) in zip(pairs, texts, strict=True):
            if not (source_block and block):
                continue
            # Where blocks were split, joined or sorted, the term may stand in another one.
            is_movable = has_gaps or block.kind in ("item", "row")
            for term in self._lacking(source_text, text):
                if not is_movable or term in self._lacking(source_text, f"{text}\n{spare_text(term)}"):
                    message = Feedback.TERM_CHANGED(brief(term), " / ".join(map(brief, self.terms[term])))
                    quoted = source_block.line, excerpt(source_block.text, term), excerpt(block.text)
                    yield finding_at(
                        Rule.TERM_CHANGED, block.line, message, Feedback.USE_TERM(), "warning", *quoted
                    )

    def _words_of(self, block: Block | None) -> str:
        return self._plain(block.text if block and block.prose.strip() else "")

    def _plain(self, text: str) -> str:
        """Strips a text down to its words. A name such as `gRPC` counts as a word if the glossary has it."""
        return unaccented(_NOT_WORDS.sub(lambda name: name[0] if name[0] in self._vocabulary else "\0", text))

    def _uses(self, text: str) -> dict[str, int]:
        """Counts each term in a source. Where terms overlap, the longest one counts."""
        uses, lowered = {}, text.lower()
        for term in (term for term, start in self._starts.items() if start in lowered):
            between = whole_words(term, self._source_language).split(text)
            # Translators often leave out a term that was used a few words before.
            repeats = sum(len(gap) < 18 and not re.search("[.,|:;]", gap) for gap in between[1:-1])
            text, uses[term] = "\0".join(between), len(between) - 1 - repeats
        return {term: count for term, count in uses.items() if count}

    def _lacking(self, source: str, translation: str) -> Iterator[str]:
        """Yields each term of the source that the translation has too seldom."""
        # A name that is kept as it is, such as a product's, needs none of its words translated.
        shared = set(_CAPITALIZED_PAIR.findall(source)) & set(_CAPITALIZED_PAIR.findall(translation))
        names = [f"{a}(?= {b})|(?<={a} ){b}" for a, b in shared if " " not in "".join(self._uses(f"{a} {b}"))]
        source, translation = (re.sub("|".join(names) or "$", "\0", text) for text in (source, translation))
        for term, missing in self._uses(source).items():
            for allowed in self.terms[term]:
                translation, uses = take_uses(translation, allowed, self._language, missing)
                missing -= uses
            if missing:
                yield term
