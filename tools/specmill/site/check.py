"""The site's part of `specmill check`: it finds all that would fail a build, and every broken link."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from specmill.core.findings import Finding, RuleName
from specmill.docs.tree import Tree
from specmill.site.mkdocs.backend import Backend, running_in
from specmill.site.npm import diagram_findings
from specmill.site.pages.content import Content
from specmill.site.sources import read_origin

LINK_RULES = (RuleName.LINK_BROKEN, RuleName.IMAGE_BROKEN, RuleName.ANCHOR_BROKEN)
STRICTER_THAN_A_BUILD = (*LINK_RULES, RuleName.ADDRESS_TAKEN)
"""These are warnings in a build, and errors here. Any other error of this check fails a build too."""


def check_site(tree: Tree, judged: set[Path] | None = None) -> Iterator[Finding]:
    """Yields what is wrong with mkdocs.yml, the theme, the addresses and the links.

    It writes nothing into the repo. It adds to `judged` the pages whose links it checked in built HTML.
    """
    with tempfile.TemporaryDirectory() as out, running_in(tree.repo.root):
        backend = Backend(tree, Path(out).resolve(), read_origin(tree.repo))
        content = backend.content
        try:
            logged = backend.trial_build()
        finally:
            # What is known of the pages is reported even if the build fails.
            findings = [*backend.findings, *_content_findings(tree, content)]
            yield from (_at_check_level(finding, content) for finding in findings)
        yield from logged
        if judged is not None:
            judged |= content.links_checked


def _content_findings(tree: Tree, content: Content) -> Iterator[Finding]:
    site = content.site
    # The check of translations already reports active content, as errors.
    yield from (
        finding
        for finding in site.findings
        if finding not in tree.findings and finding.rule != RuleName.ACTIVE_CONTENT
    )
    yield from site.schemas.findings()
    yield from content.build_findings()
    # That check also reports a translation's broken links, since it knows which of them the source has lost.
    translations = {row.page for row in site.rows if row.source}
    yield from (
        finding
        for document in content.linked_documents()
        for finding in content.linker.findings(document)
        if document not in translations or finding.rule not in STRICTER_THAN_A_BUILD
    )
    yield from diagram_findings(site.repo, site.documents())


def _at_check_level(finding: Finding, content: Content) -> Finding:
    """Raises a warning to an error, but leaves a translation's broken link to the check of translations."""
    if finding.rule not in STRICTER_THAN_A_BUILD:
        return finding
    is_translation = any(
        row.source and row.page and row.page.path == finding.path for row in content.site.rows
    )
    return finding if is_translation and finding.rule in LINK_RULES else replace(finding, level="error")
