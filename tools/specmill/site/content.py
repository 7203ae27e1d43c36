"""A planned site with all that pages are made from, and the keys that say when that has changed."""

import re
from functools import cache, cached_property

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.core.repo import DRAFT
from specmill.site import overviews
from specmill.site.body import Body
from specmill.site.frame import frame_of
from specmill.site.linking import Linker
from specmill.site.mermaid import mermaid_script
from specmill.site.navigation import folder_tree, navigation
from specmill.site.plan import Site, SitePage
from specmill.site.snapshot import signature
from specmill.translations.catalog import catalog_path

LINK_FINDINGS = "link-findings"

_DIAGRAM = re.compile(rb"(?:```|~~~)[ {.]*mermaid")


class Content:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.linker = Linker(site)
        self.findings: list[Finding] = []
        self._trees = {tag: folder_tree(site, edition) for tag, edition in site.editions.items()}
        self.navigations = {
            tag: navigation(site, edition, self._trees[tag]) for tag, edition in site.editions.items()
        }
        self.body_key = cache(self._body_key)
        self.mermaid = None
        self._documents = documents = site.documents()
        if any(b"mermaid" in document.data and _DIAGRAM.search(document.data) for document in documents):
            try:
                self.mermaid = mermaid_script(site.repo)
            except SpecmillError as error:
                self.findings.append(error.finding)

    def all_findings(self) -> list[Finding]:
        """Those of a page's links are kept for as long as nothing that they rest on changes."""
        site, linker = self.site, self.linker
        kept = site.store.get(LINK_FINDINGS, dict[str, list[Finding]]) or {}
        found = {}
        for document in self._documents:
            key = linker.findings_key(document)
            found[key] = kept[key] if key in kept else list(linker.findings(document))
        site.store.put(LINK_FINDINGS, found)
        findings = [*site.findings, *site.schemas.faults(), *self.findings]
        return list(dict.fromkeys([*findings, *(finding for own in found.values() for finding in own)]))

    def _body_key(self, page: SitePage) -> str:
        """Pages that show the same file share a body, whatever their language."""
        site, tag = self.site, page.edition.tag
        if document := page.document:
            admonitions = repr(site.settings.admonitions.get(tag))
            return digest(site.setup, document.digest, document.path.suffix, admonitions)
        if page.kind == "dashboard":
            inputs = self._progress_key
        elif page.kind == "listing":
            inputs = self._titles_keys[tag] + " ".join(site.editions)
        else:
            catalog = signature(catalog_path(site.repo, page.edition.language))
            inputs = site.schemas.key(page.version or DRAFT) + catalog
        return digest(site.setup, page.dest, page.kind, inputs)

    def page_key(self, page: SitePage) -> str:
        # A translation carries its source's anchors.
        source = self.site.tree.sources.get(page.name)
        return digest(
            self.body_key(page),
            self._titles_keys[page.edition.tag],
            self.linker.signature,
            ascii(
                (frame_of(self.site, page), source and source.digest, page.is_fallback, bool(self.mermaid))
            ),
        )

    def generated_body(self, page: SitePage) -> Body:
        if page.kind == "listing":
            return overviews.listing_body(self.site, page, self._trees[page.edition.tag])
        if page.kind == "dashboard":
            return overviews.dashboard_body(page, self._progress)
        if not page.version:
            return overviews.versions_body(self.site, page)
        from specmill.site.reference import changes_body, reference_body

        return (reference_body if page.kind == "reference" else changes_body)(self.site, page, page.version)

    @cached_property
    def _progress(self) -> overviews.Progress:
        return overviews.progress_of(self.site)

    @cached_property
    def _progress_key(self) -> str:
        return digest(ascii(self._progress))

    @cached_property
    def _titles_keys(self) -> dict[str, str]:
        return {
            tag: digest(
                self.site.name, ascii([(p.dest, p.title, p.is_fallback) for p in edition.pages.values()])
            )
            for tag, edition in self.site.editions.items()
        }
