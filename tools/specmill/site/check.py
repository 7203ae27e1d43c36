"""The site's part of `specmill check`: all that would fail a build, and every link that leads nowhere."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from specmill.core.cache import Cache
from specmill.core.findings import Finding
from specmill.docs.tree import Tree
from specmill.site.diagrams import diagram_findings
from specmill.site.mkdocs.backend import Backend, started_in
from specmill.site.pages.content import Content
from specmill.site.plan.origin import read_origin
from specmill.site.plan.planning import Site

STRICTER_THAN_A_BUILD = ("link-broken", "image-broken", "address-taken")
"""A build only warns of these. Any other error of this check fails a build too."""


def check_site(tree: Tree) -> Iterator[Finding]:
    """What is wrong with mkdocs.yml, the theme, addresses and links. Writes nothing into the repo."""
    repo = tree.repo
    with tempfile.TemporaryDirectory() as out, started_in(repo.root):
        backend = Backend(tree, Path(out).resolve())
        site = Site(tree, backend.settings(read_origin(repo)), Cache(repo.root, "site", writable=False), "")
        content = Content(site)
        for finding in (*backend.findings, *_content_findings(tree, content)):
            yield replace(finding, level="error") if finding.rule in STRICTER_THAN_A_BUILD else finding
        backend.try_out(content)


def _content_findings(tree: Tree, content: Content) -> Iterator[Finding]:
    site = content.site
    # The check of translations reports the files that could run, as errors.
    yield from (each for each in site.findings if each not in tree.findings and each.rule != "active-content")
    yield from site.schemas.faults()
    # That check also judges the links of a translation, since it knows which of them its source has lost.
    tracked = {row.page for row in site.rows if row.source}
    for document in site.documents():
        links = content.linker.findings(document)
        yield from (
            each for each in links if document not in tracked or each.rule not in STRICTER_THAN_A_BUILD
        )
    yield from diagram_findings(site.repo, site.documents(), save_cache=False)
