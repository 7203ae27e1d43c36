"""What `specmill check` demands of the docs. Nothing is written, not even a cache."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

from specmill.core.findings import Finding
from specmill.docs.examples import example_problems
from specmill.docs.tree import Tree
from specmill.repo.settings.rules import is_protected
from specmill.translations.descriptions import review_descriptions
from specmill.translations.po.catalog import schema_descriptions
from specmill.translations.report import stray_findings
from specmill.translations.status.states import Row, checked_rows, is_preparing, state_findings


def check_translations(tree: Tree) -> Iterator[Finding]:
    """The findings of the pages, their typed examples and each PO file, at the levels of `[[rules]]`. In a
    language that is being prepared, only active content and a file that cannot be read are errors."""
    yield from tree.findings
    levels = tree.repo.rule_levels
    for source in tree.sources.values():
        yield from levels.apply(example_problems(tree.repo, source))
    # A schema that cannot be read is another check's finding.
    descriptions, _ = schema_descriptions(tree.repo, tree.save_cache) if tree.languages.others else ({}, [])
    rows = checked_rows(tree)
    row_of = {row.page: row for row in rows}
    for language in tree.languages.others:
        found = []
        for row in (row for row in rows if row.language == language.tag):
            found += [*row.findings, *state_findings(tree, row, tree.settings.fail_on)]
        for page in tree.pages[language.tag].values():
            for finding in example_problems(tree.repo, page):
                lagging = page in row_of and _is_outdated_at(row_of[page], finding.line or 1)
                found += levels.apply([replace(finding, level="warning") if lagging else finding])
        found += review_descriptions(tree, language, descriptions).findings(tree)
        found += stray_findings(tree, language.tag, rows)
        yield from map(_excused, found) if is_preparing(tree, language.tag) else found


def _is_outdated_at(row: Row, line: int) -> bool:
    """An example that its source has moved on from is outdated, not broken."""
    if not (row.page and row.state == "outdated"):
        return False
    index = bisect_right([section.line for section in row.page.outline.sections], line) - 1
    return any(slot and slot.changed for slot, own in row.matches if own == index)


def _excused(finding: Finding) -> Finding:
    stays = finding.level != "error" or is_protected(finding.rule, finding.level)
    return finding if stays else replace(finding, level="warning")
