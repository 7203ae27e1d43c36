"""Turns the state of a page into a finding, where a setting or an option forbids that state."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from specmill.core.findings import Finding
from specmill.docs.tree import Tree
from specmill.translations.status.states import Row


def state_findings(tree: Tree, row: Row, failing: Collection[str]) -> Iterator[Finding]:
    """An error if the row is in one of the `failing` states, unless its language is being prepared."""
    if row.counts_as(failing) and not row.preparing:
        finding = state_finding(tree, row)
        # A missing page is reported at its source, but `[[rules]]` go by where it would lie.
        path = (
            row.page.path if row.page else tree.path_of(tree.languages.require_other(row.language), row.name)
        )
        if level := tree.repo.rule_levels.level_of(finding.rule, finding.level, path):
            yield replace(finding, level=level)


def state_finding(tree: Tree, row: Row) -> Finding:
    """An error that says why a row is not current or not reviewed, and what to do."""
    page = row.page or row.source
    assert page
    path, rule = tree.repo.relative(page.path), f"translation-{row.state}"
    if not row.page:
        message = f"This page has no translation in {row.language}."
        fix = f"Start one with `specmill translations new --lang {row.language} {path}`."
    elif row.copy:
        message, fix = "This page is still in the source's language.", "Translate it."
    elif row.state == "outdated":
        message = f"The source has changed in: {', '.join(row.changed)}."
        fix = f"See `specmill translations diff {path}`, update the page, and mark it."
    elif row.state == "unverified":
        message = "This page has never been marked."
        fix = f"Compare it with its source, then run `specmill translations mark {path}`."
    elif row.state == "current":
        rule, message = "translation-unreviewed", "No person has reviewed this machine translation."
        fix = f"Read it, then run `specmill translations mark --human {path}`."
    else:
        message, fix = "This page has no source.", "Delete it, or name one with `mark --source`."
    return Finding(rule, message, page.path, 1, fix=fix)
