"""The state of one language's schema.po: how much it covers, and what is wrong in it."""

from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from specmill.core.cache import CachedTable
from specmill.core.files import as_text, digest
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language
from specmill.docs.markdown.active import added_findings
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import SCHEMA_CATALOG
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
    table = CachedTable(inspector_of(tree).cache, f"descriptions in {language.tag}", DescriptionsReview)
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
    """The problems of one translated entry, all at the line of its `msgid`."""
    # The parser is slow to import, and is not needed while the cache knows the file.
    from specmill.docs.markdown.parse import parse
    from specmill.translations.compare.texts import TextPair

    inspector, path = inspector_of(tree), tree.path_of(language, SCHEMA_CATALOG)
    languages, glossary = inspector.language_pair(language), inspector.glossary(language)
    try:
        source, translation = parse(entry.source), parse(entry.translation)
    except SpecmillError:
        # A description past the limits of a page is shown as plain text, and has no blocks to compare.
        return []

    def at_entry(problems: Iterable[Problem]) -> list[Problem]:
        return [msgspec.structs.replace(each, line=entry.line, source_line=None) for each in problems]

    found, silencers = at_entry(TextPair(source, translation, languages).problems()), entry_silencers(entry)
    if glossary.terms and not any(each.undone for each in silence(found, silencers, report_unused=False)):
        found += at_entry(glossary.problems(source, translation, languages))
    active = [[each for part in side for each in part.active] for side in (translation, source)]
    added = at_entry(map(Problem.of, added_findings(active[0], active[1], path)))
    return inspector.at_set_levels(added + silence(found, silencers, report_unused=True), path)
