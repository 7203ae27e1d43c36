"""The generated pages that list others: a folder's index, and the versions of the schema.

A planned site with all that pages are made from, and the keys that say when that has changed.
"""

from collections.abc import Container, Mapping
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from specmill.core.files import digest
from specmill.core.findings import Finding
from specmill.docs.links import CHANGES, SCHEMA
from specmill.docs.page import Page
from specmill.site.npm import MERMAID, diagram_findings
from specmill.site.pages.dashboard import Dashboards
from specmill.site.pages.editor import Editor
from specmill.site.pages.frame import frame_of
from specmill.site.pages.templating import Body, make_body, render
from specmill.site.plan.copies import copies_of
from specmill.site.plan.linking import Linker
from specmill.site.plan.navigation import Item, folder_tree, nav_findings, navigation
from specmill.site.plan.planning import Edition, Site, SitePage, revised_pages


def listing_body(site: Site, page: SitePage, tree: Item) -> Body:
    """The list of a folder that has no index. `tree` is that of the page's language."""
    own = next((item for item in tree.walk() if item.page is page), Item(page.title))
    homes = tuple(Item(each.language.name, each.pages[""]) for each in site.editions.values())
    items = [
        replace(item, children=homes) if item.page and item.page.kind == "dashboard" else item
        for item in own.children
    ]
    title = page.title if page.address else site.name
    content = render("listing.html", page.edition, title=title, items=items, root=page.root)
    return make_body(content, [])


def versions_body(site: Site, page: SitePage) -> Body:
    """The table of the schema's versions."""
    edition, schemas = page.edition, site.schemas
    rows = [
        {
            "label": edition.version_label(SCHEMA, version),
            "state": schemas.versions.states[version],
            "tags": schemas.versions.sharers.get(version, []),
            "step": schemas.steps.to(version),
            "is_unreadable": bool(schemas.facts(version).fault),
            "reference": edition.pages[f"{SCHEMA}/{version}"],
            "changes": edition.pages.get(f"{SCHEMA}/{version}/{CHANGES}"),
            "files": schemas.main_files(version)[0],
        }
        for version in schemas.versions.by_interest
    ]
    return make_body(render("versions.html", edition, page=page, rows=rows), [])


_LINK_FINDINGS = "link-findings"
_MOST_TABS = 9


class Content:
    """A page is built again only if its key has changed, so a key must cover all that the page shows."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.linker = Linker(site)
        self.findings: list[Finding] = []
        self.editor = Editor(site, self.findings)
        self.included: set[Path] = set()
        """The files that pages took snippets from."""
        self.judged: set[Path] = set()
        """The documents whose links were judged by the built site."""
        self.ignored = dict.fromkeys(site.tree.ignored_pages)
        """The pages that git ignores, and any other such file that a MkDocs site would have."""
        self.trees: dict[str, Item] = {}
        self.navigations: dict[str, tuple[Item, ...]] = {}
        for edition in site.editions.values():
            self._arrange(edition)
        self.moved: dict[str, SitePage] = {}
        """The pages that MkDocs or a plugin has put elsewhere, by their place in the plan."""
        self.menu_links: dict[str, list[tuple[str, str]]] = {}
        """For each language whose menu MkDocs has made, the address and the name of each entry."""
        self._dashboards = Dashboards(site, self.linker)
        self.body_key = cache(self._body_key)
        self.has_tabs = max(map(len, self.navigations.values())) <= _MOST_TABS
        self._documents = site.documents()

    def _arrange(self, edition: Edition) -> None:
        tree = self.trees[edition.tag] = folder_tree(self.site, edition)
        self.navigations[edition.tag] = navigation(self.site, edition, tree)

    def follow(self, edition: Edition, built: Mapping[SitePage, str], kept: Container[Path]) -> None:
        """Brings the plan in line with what MkDocs will write: these pages, at these places."""
        site = self.site
        for page, dest in built.items():
            if page.dest != dest:
                self.moved[page.dest] = page
                page.move_to(dest)
        gone = [page for page in edition.documents.values() if page not in built]
        for page in gone:
            if page.document and page.document.path.suffix != ".md" and site.tree.is_for_mkdocs:
                message = "MkDocs does not take a file with this ending for a page."
                fix = 'Rename it, or set `markdown = "github"` under [docs] in specmill.toml.'
                self.findings.append(
                    Finding("page-unpublished", message, page.document.path, fix=fix, level="warning")
                )
        site.drop(gone)
        self.moved = {dest: page for dest, page in self.moved.items() if page not in gone}
        # The pages of the base language are written by now, with links to these.
        self.moved |= {
            each.dest: site.base.documents[each.name] for each in gone if each.name in site.base.documents
        }
        if edition is site.base:
            own = {*site.tree.shared.values(), *site.tree.files[edition.tag].values()}
            site.static = {
                name: path for name, path in site.static.items() if path not in own or path in kept
            }
        self._arrange(edition)

    @cached_property
    def mermaid(self) -> dict[str, Path]:
        """Mermaid's script by its address, if the site has a diagram and the script could be fetched."""
        tree = self.site.tree
        # On a MkDocs site, Material draws those of the base language.
        drawn = (
            page for page in self._documents if page.language != tree.languages.base or not tree.is_for_mkdocs
        )
        is_wanted = tree.repo.saves_cache and any(page.outline.diagrams for page in drawn)
        return MERMAID.fetch(self.site.repo, self.findings) if is_wanted else {}

    def waits_for_preparation(self, page: SitePage) -> bool:
        """Whether the page needs a script that is slow to get."""
        return _has_diagram(page) or self.editor.delays(page)

    def linked_documents(self) -> list[Page]:
        """Those whose links we resolve. MkDocs resolves those of its own site."""
        return [] if self.site.tree.is_for_mkdocs else self.site.documents()

    def own_findings(self) -> list[Finding]:
        """Those of the build so far, of the schemas' addresses, and of a menu that is ours."""
        of_the_menu = () if self.menu_links else nav_findings(self.site)
        return [*self.findings, *copies_of(self.site).findings, *of_the_menu]

    def all_findings(self) -> list[Finding]:
        """Those of a page's links are kept for as long as nothing that they rest on changes."""
        site, linker = self.site, self.linker
        kept = site.store.get(_LINK_FINDINGS, dict[str, list[Finding]]) or {}
        found = {}
        for document in self.linked_documents():
            key = linker.findings_key(document)
            found[key] = kept[key] if key in kept else list(linker.findings(document))
        site.store.put(_LINK_FINDINGS, found)
        diagrams = diagram_findings(site.repo, self._documents) if self.mermaid else []
        self.editor.fetch()
        findings = [*site.findings, *site.schemas.faults(), *self.own_findings(), *diagrams]
        return list(dict.fromkeys([*findings, *(finding for own in found.values() for finding in own)]))

    def _body_key(self, page: SitePage) -> str:
        """Pages that show the same file share a body, whatever their language."""
        site, tag = self.site, page.edition.tag
        if document := page.document:
            admonitions = repr(site.settings.admonitions.get(tag))
            return digest(site.setup, document.digest, document.path.suffix, admonitions)
        if page.kind == "dashboard":
            inputs = digest(self._dashboards.key(page), *self._navigation_keys.values())
        elif page.kind in ("listing", "plugin"):
            inputs = self._navigation_keys[tag]
        elif page.kind == "reference":
            inputs = digest(site.schemas.key(page.version), site.base.tag, ascii(page.edition.descriptions))
        else:
            inputs = digest(site.schemas.key(page.version), ascii(revised_pages(site, page)))
        return digest(site.setup, page.dest, page.kind, inputs, self.editor.tags(page))

    def page_key(self, page: SitePage) -> str:
        """Covers all but where the page's own links lead."""
        site = self.site
        # A translation carries its source's anchors.
        source = site.tree.sources.get(page.name)
        twins = [twin and twin.dest for twin in site.twins(page).values()]
        parts = (
            frame_of(site, page),
            source and source.digest,
            twins,
            _has_diagram(page) and bool(self.mermaid),
        )
        return digest(self.body_key(page), self._navigation_keys[page.edition.tag], ascii(parts))

    def store_keys(self) -> set[str]:
        """The entries of the site's cache that are still in use."""
        return {_LINK_FINDINGS, *self._dashboards.store_keys.values(), *map(self.body_key, self.site.pages())}

    def generated_body(self, page: SitePage) -> Body:
        """The body of a page that has no document."""
        if page.kind == "listing":
            return listing_body(self.site, page, self.trees[page.edition.tag])
        if page.kind == "dashboard":
            return self._dashboards.body(page)
        if not page.version:
            return versions_body(self.site, page)
        # These import the reader of schemas, which a build that leaves them alone does not need.
        from specmill.site.pages.changes_page import changes_body
        from specmill.site.pages.reference_page import reference_body

        body = (reference_body if page.kind == "reference" else changes_body)(self.site, page, page.version)
        return self.editor.added_to(body, page)

    @cached_property
    def _navigation_keys(self) -> dict[str, str]:
        keys = {}
        for tag, edition in self.site.editions.items():
            pages = [(page.dest, page.name, page.title, page.is_fallback) for page in edition.pages.values()]
            items = [
                (item.title, item.page and item.page.dest, len(item.children))
                for top in self.navigations[tag]
                for item in top.walk()
            ]
            keys[tag] = digest(self.site.name, ascii((list(self.site.editions), self.has_tabs, pages, items)))
        return keys


def _has_diagram(page: SitePage) -> bool:
    return bool(page.document and page.document.outline.diagrams)
