"""The site's part of `specmill check`: every link and image that leads nowhere."""

from collections.abc import Iterator
from dataclasses import replace

from specmill.core.findings import Finding
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.site.incremental.store import Store
from specmill.site.mkdocs.config import read_config, site_settings
from specmill.site.plan.linking import Linker
from specmill.site.plan.origin import Origin
from specmill.site.plan.planning import Site

_FAILURES = ("link-broken", "image-broken", "address-taken")


def check_site(repo: Repo) -> Iterator[Finding]:
    config, findings = read_config(repo, repo.root / "site")
    tree = read_tree(repo, save_cache=False)
    site = Site(tree, site_settings(config, tree.languages, Origin()), Store(), "")
    linker = Linker(site)
    # The check of translations reports the pages that cannot be read.
    findings += [each for each in site.findings if each.level != "error" and each not in tree.findings]
    findings += site.schemas.findings
    # That check also judges the links of a translation, since it knows which of them its source has lost.
    tracked = {row.page for row in site.rows if row.source}
    for document in site.documents():
        own = linker.findings(document)
        findings += (each for each in own if document not in tracked or each.rule not in _FAILURES)
    return (replace(each, level="error") if each.rule in _FAILURES else each for each in findings)
