"""What `specmill check` demands of the docs. Nothing is written, not even a cache."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.examples import Examples
from specmill.docs.sections.matching import match_sections
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.translations.po.catalog import description_lookup
from specmill.translations.status.gates import state_findings
from specmill.translations.status.inspector import Inspector
from specmill.translations.status.states import Row, page_states


def check_translations(repo: Repo) -> Iterator[Finding]:
    tree = read_tree(repo, save_cache=False)
    yield from tree.findings
    inspector, examples = Inspector(tree), Examples(repo)
    rows = page_states(tree)
    for row in rows:
        yield from inspector.problems(row)
        yield from state_findings(tree, row, tree.settings.fail_on)
    row_of = {row.page: row for row in rows}
    for pages in tree.pages.values():
        for page in pages.values():
            for finding in examples.problems(page):
                lagging = page in row_of and _is_outdated_at(row_of[page], finding.line or 1)
                yield replace(finding, level="warning") if lagging else finding
    for language in tree.languages.others:
        try:
            description_lookup(repo, language)
        except SpecmillError as error:
            yield error.finding


def _is_outdated_at(row: Row, line: int) -> bool:
    """An example that its source has moved on from is outdated, not broken."""
    if not (row.page and row.source and row.state == "outdated"):
        return False
    index = bisect_right([section.line for section in row.page.outline.sections], line) - 1
    matches = match_sections(row.page, row.source, row.slots)
    return any(slot and slot.changed for slot, own in matches if own == index)
