"""The site's part of `specmill check`: all that would fail a build, and every link that leads nowhere."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from specmill.core.findings import Finding
from specmill.docs.tree import Tree
from specmill.site.mkdocs.backend import Backend, started_in
from specmill.site.npm import diagram_findings
from specmill.site.pages.content import Content
from specmill.site.plan.planning import Site
from specmill.site.sources import read_origin

LINK_RULES = ("link-broken", "image-broken", "anchor-broken")
STRICTER_THAN_A_BUILD = (*LINK_RULES, "address-taken")
"""A build only warns of these. Any other error of this check fails a build too."""


def check_site(tree: Tree, judged: set[Path] | None = None) -> Iterator[Finding]:
    """What is wrong with mkdocs.yml, the theme, addresses and links. Writes nothing into the repo.

    It adds to `judged` the pages whose links it has judged by a built MkDocs site.
    """
    repo = tree.repo
    with tempfile.TemporaryDirectory() as out, started_in(repo.root):
        backend = Backend(tree, Path(out).resolve())
        site = Site(tree, backend.settings(read_origin(repo)), repo.cache("site"), "")
        content = Content(site)
        try:
            logged = backend.try_out(content)
        finally:
            # What is known of the pages is told even if the build fails.
            found = [*backend.findings, *_content_findings(tree, content)]
            yield from (_as_strict(each, site) for each in found)
        yield from logged
        if judged is not None:
            judged |= content.judged


def _content_findings(tree: Tree, content: Content) -> Iterator[Finding]:
    site = content.site
    # The check of translations reports what could run, as errors.
    yield from (each for each in site.findings if each not in tree.findings and each.rule != "active-content")
    yield from site.schemas.faults()
    yield from content.own_findings()
    # That check also judges the links of a translation, since it knows which of them its source has lost.
    tracked = {row.page for row in site.rows if row.source}
    for document in content.linked_documents():
        links = content.linker.findings(document)
        yield from (
            each for each in links if document not in tracked or each.rule not in STRICTER_THAN_A_BUILD
        )
    yield from diagram_findings(site.repo, site.documents())


def _as_strict(finding: Finding, site: Site) -> Finding:
    """Whether a dead link in a translation is an error is for the check of translations to say."""
    if finding.rule not in STRICTER_THAN_A_BUILD:
        return finding
    is_tracked = any(row.source and row.page and row.page.path == finding.path for row in site.rows)
    return finding if is_tracked and finding.rule in LINK_RULES else replace(finding, level="error")
