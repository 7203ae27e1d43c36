"""The site's part of `specmill check`: every link and image that leads nowhere."""

from collections.abc import Iterator
from dataclasses import replace

from specmill.core.cache import Cache
from specmill.core.findings import Finding
from specmill.docs.tree import Tree
from specmill.site.diagrams import diagram_findings
from specmill.site.mkdocs.config import read_config, site_settings
from specmill.site.plan.linking import Linker
from specmill.site.plan.origin import Origin
from specmill.site.plan.planning import Site

_FAILURES = ("link-broken", "image-broken", "address-taken")


def check_site(tree: Tree) -> Iterator[Finding]:
    """What is wrong with mkdocs.yml, with addresses and with links. Writes nothing."""
    repo = tree.repo
    config, findings = read_config(tree.layout, repo.root / "site")
    settings = site_settings(config, tree.languages, Origin())
    site = Site(tree, settings, Cache(repo.root, "site", writable=False), "")
    linker = Linker(site)
    # The check of translations reports the pages that cannot be read, and the files that could run.
    own = (each for each in site.findings if each not in tree.findings and each.rule != "active-content")
    findings += [each for each in own if each.level != "error"]
    findings += tree.schema_files.findings
    # That check also judges the links of a translation, since it knows which of them its source has lost.
    tracked = {row.page for row in site.rows if row.source}
    for document in site.documents():
        links = linker.findings(document)
        findings += (each for each in links if document not in tracked or each.rule not in _FAILURES)
    findings += diagram_findings(repo, site.documents(), save_cache=False)
    return (replace(each, level="error") if each.rule in _FAILURES else each for each in findings)
