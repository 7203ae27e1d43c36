"""A language's glossary, and the rule that holds translations to it."""

import re
from collections.abc import Iterator
from functools import cache

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.core.inflection import take_uses, unaccented, whole_words, words_of
from specmill.docs.document import Section
from specmill.docs.languages import Language
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import GLOSSARY
from specmill.translations.po_file import read_po
from specmill.translations.rules.findings import Feedback, Problem, brief, excerpt
from specmill.translations.rules.writing import LanguagePair

RULE = "term-changed"

# Code, tags, links' targets, attributes, kinds of admonitions, addresses, icons, and names as in a program.
_NOT_WORDS = re.compile(
    r"`+[^`]*`+|<code>[^<]*|<[/A-Za-z][^<>]*>|\]\([^()]*\)|\]\[[^][]*\]|\[\^[^][]*\]|\{[^{}]*\}"
    r"|^(?:!!!|\?\?\?\+?|:::|///) ?\S*|\b\w+://[!-~]+|(?<!\S)/[\w/.-]+|:[a-z-]+:"
    r"|(?<![\w.@-])[\w-]+(?:(?:_|[.@](?=[a-z]))[\w-]+)+|\b[a-z]+[A-Z]\w+",
    re.A,
)
_CAPITALIZED_PAIR = re.compile(r"\b([A-Z]\w+) (?=([A-Z]\w+))", re.A)


class Glossary:
    """The terms of a language's `glossary.po`, if it is sound: longest first, with their translations."""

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
            written = "|".join((entry.translation, *entry.plural_translations))
            allowed = [each.strip() for each in re.split("[|｜]", written) if words_of(each)]
            if entry.is_translated and allowed and words_of(entry.source):
                term = spellings.setdefault(" ".join(words_of(entry.source)).lower(), entry.source.strip())
                self.terms[term] = tuple(dict.fromkeys((*self.terms.get(term, ()), *allowed)))
        # Looking for these first spares a large glossary most of its patterns.
        self._starts = {term: re.sub("(?<=...).{1,3}$", "", words_of(term)[0].lower()) for term in self.terms}
        self._vocabulary = set(re.split(r"[\s|｜]", " ".join(f"{e.source} {e.translation}" for e in entries)))
        self.digest = digest(ascii(self.terms), *sorted(self._vocabulary))

    def used_in(self, text: str) -> dict[str, tuple[str, ...]]:
        """Each term that some Markdown of the source uses, with its allowed translations."""
        return {term: self.terms[term] for term in self._uses(self._plain(text))}

    def problems(
        self, source: list[Section], translation: list[Section], pair: LanguagePair
    ) -> Iterator[Problem]:
        """One for each term that a block of the translation has less often than its source does."""
        # These are not loaded while the cache knows every pair of pages.
        from specmill.docs.document import analyzed_blocks
        from specmill.translations.rules.pairing import pair_blocks

        pairs = pair_blocks(analyzed_blocks(*source), analyzed_blocks(*translation), pair)
        texts = [[self._plain(one.text if one and one.prose.strip() else "") for one in two] for two in pairs]
        has_gaps = not all(wanted and found for wanted, found in pairs)

        @cache
        def unexplained(term: str) -> str:
            """The translated blocks whose source has nothing like the term."""
            return "\n".join(found for wanted, found in texts if term[:4].lower() not in wanted.lower())

        for (wanted, found), (wanted_text, found_text) in zip(pairs, texts, strict=True):
            if not (wanted and found):
                continue
            # Where blocks were split, joined or sorted, the term may stand in another one.
            is_movable = has_gaps or found.kind in ("item", "row")
            for term in self._lacking(wanted_text, found_text):
                if not is_movable or term in self._lacking(wanted_text, f"{found_text}\n{unexplained(term)}"):
                    message = Feedback.TERM_CHANGED(brief(term), " / ".join(map(brief, self.terms[term])))
                    quoted = wanted.line, excerpt(wanted.text, term), excerpt(found.text)
                    yield Problem(RULE, found.line, message, Feedback.USE_TERM(), "warning", *quoted)

    def _plain(self, text: str) -> str:
        """The words alone. A name such as `gRPC` counts as one where the glossary has it."""
        return unaccented(_NOT_WORDS.sub(lambda name: name[0] if name[0] in self._vocabulary else "\0", text))

    def _uses(self, text: str) -> dict[str, int]:
        """How often a source has each term. Where terms overlap, the longest one counts."""
        uses, lowered = {}, text.lower()
        for term in (term for term, start in self._starts.items() if start in lowered):
            pieces = whole_words(term, self._source_language).split(text)
            # Translators often leave out a term that was used a few words before.
            repeats = sum(len(piece) < 18 and not re.search("[.,|:;]", piece) for piece in pieces[1:-1])
            text, uses[term] = "\0".join(pieces), len(pieces) - 1 - repeats
        return {term: count for term, count in uses.items() if count}

    def _lacking(self, source: str, translation: str) -> Iterator[str]:
        # A name that is kept as it is, such as a product's, needs none of its words translated.
        kept = set(_CAPITALIZED_PAIR.findall(source)) & set(_CAPITALIZED_PAIR.findall(translation))
        names = [f"{a}(?= {b})|(?<={a} ){b}" for a, b in kept if " " not in "".join(self._uses(f"{a} {b}"))]
        source, translation = (re.sub("|".join(names) or "$", "\0", text) for text in (source, translation))
        for term, wanted in self._uses(source).items():
            for allowed in self.terms[term]:
                translation, found = take_uses(translation, allowed, self._language, wanted)
                wanted -= found
            if wanted:
                yield term
