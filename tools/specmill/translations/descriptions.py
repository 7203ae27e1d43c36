"""The state of one language's schema.po: how much it covers, and what is wrong in it."""

from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec

from specmill.core.cache import Cache, CachedTable
from specmill.core.files import as_text, digest
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import SCHEMA_CATALOG
from specmill.translations.compare.glossary import RULE
from specmill.translations.compare.problem import Problem
from specmill.translations.compare.silencing import entry_silencers, silence
from specmill.translations.po.catalog import Descriptions, by_source, description_entries, read_catalog
from specmill.translations.po.file import PoEntry
from specmill.translations.status.inspector import inspector_of


@dataclass(frozen=True)
class Coverage:
    """How many of the descriptions one language has translated."""

    total: int
    translated: int
    fuzzy: int
    words_left: int
    stale: bool
    """The file lacks entries that `update-po` would add."""
    machine: bool
    """Some of the translations that readers see are a machine's."""
    machine_translated: int
    """How many."""

    @property
    def percent(self) -> float:
        return 1000 * self.translated // self.total / 10 if self.total else 100.0


class DescriptionsReview(msgspec.Struct, frozen=True):
    """What `review_descriptions` finds."""

    path: str
    """Of the PO file, from the repo's root. It need not exist."""
    coverage: Coverage | None
    """None where the file cannot be read. An entry that is cut short or in a wrong language is left to do."""
    problems: list[Problem]

    def findings(self, tree: Tree) -> list[Finding]:
        """The problems, in English."""
        return [problem.finding(tree.repo.root / self.path) for problem in self.problems]


def review_descriptions(tree: Tree, language: Language, descriptions: Descriptions) -> DescriptionsReview:
    """`descriptions` are those of the repo's schemas."""
    path = tree.path_of(language, SCHEMA_CATALOG)
    languages, glossary = inspector_of(tree).language_pair(language), inspector_of(tree).glossary(language)
    content = path.read_bytes() if path.is_file() else b""
    settings = ascii((path, languages.source.language.tag, languages.carries_keywords, tree.repo.rule_levels))
    key = digest(settings, content, glossary.digest, msgspec.json.encode(list(descriptions)))
    cache = Cache(tree.repo.root, "translations", writable=tree.save_cache)
    table = CachedTable(cache, f"descriptions in {language.tag}", DescriptionsReview)
    review = table.get(key, lambda: _review(tree, language, descriptions))
    table.save()
    return review


def _review(tree: Tree, language: Language, descriptions: Descriptions) -> DescriptionsReview:
    path = as_text(tree.repo.relative(tree.path_of(language, SCHEMA_CATALOG)))
    try:
        written, by_machine = read_catalog(tree.repo, language)
    except SpecmillError as error:
        return DescriptionsReview(path, None, [Problem.of(error.finding)])
    live = {text: entry for text, entry in by_source(written).items() if not entry.obsolete}
    entries = description_entries(tree.repo, language, descriptions)
    found = {each.source: _entry_problems(tree, language, each) for each in entries if each.is_translated}
    done = {text for text in descriptions if text in live and live[text].is_translated}
    left = descriptions.keys() - done
    unsound = [text for text in found if any(each.undone or each.level == "error" for each in found[text])]
    coverage = Coverage(
        total=len(descriptions),
        translated=len(done) - len(unsound),
        fuzzy=sum(bool(live[text].translation.strip()) for text in left if text in live),
        words_left=sum(len(text.split()) for text in [*left, *unsound]),
        stale=not left.issubset(live),
        machine=bool(done & by_machine),
        machine_translated=len(done & by_machine),
    )
    problems = [problem for own in found.values() for problem in own]
    return DescriptionsReview(path, coverage, sorted(problems, key=lambda problem: problem.line or 0))


def _entry_problems(tree: Tree, language: Language, entry: PoEntry) -> list[Problem]:
    # The parser is slow to import, and is not needed while the cache knows the file.
    from specmill.docs.markdown.parse import parse
    from specmill.translations.compare.texts import entry_problems

    inspector = inspector_of(tree)
    languages, glossary = inspector.language_pair(language), inspector.glossary(language)
    other_comments = tuple(comment for comment in entry.comments if f" {RULE}" not in comment)
    found, terms = entry_problems(replace(entry, comments=other_comments), languages), []
    if glossary.terms and not any(problem.undone for problem in found):
        with suppress(SpecmillError):
            terms = list(glossary.problems(parse(entry.source), parse(entry.translation), languages))
    terms = [msgspec.structs.replace(each, line=entry.line, source_line=None) for each in terms]
    comments = (comment for comment in entry.comments if comment not in other_comments)
    found += silence(terms, entry_silencers(comments, entry.line), report_unused=True)
    return inspector.at_set_levels(found, tree.path_of(language, SCHEMA_CATALOG))
