"""Gathers all that a planned site's pages are made from, and tells when a page must be built again."""

from collections.abc import Container, Mapping
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import assert_never

from specmill.core.files import digest
from specmill.core.findings import Finding, RuleName
from specmill.docs.links import CHANGES, SCHEMA
from specmill.docs.page import Page
from specmill.site.npm import MERMAID, diagram_findings
from specmill.site.pages.changes_page import changes_body
from specmill.site.pages.dashboard import Dashboards
from specmill.site.pages.editor import Editor
from specmill.site.pages.header import page_header
from specmill.site.pages.templating import Body, make_body, render
from specmill.site.plan.linking import Linker
from specmill.site.plan.navigation import Item, folder_tree, nav_findings, navigation
from specmill.site.plan.planning import Site, SitePage, Subsite

_LINK_FINDINGS = "link-findings"
_MOST_TABS = 9
"""With more items than this at the top of some language's menu, the default theme shows no tabs."""


class Content:
    """Holds the links, menus, bodies and findings of one build.

    A page is built again only if its key has changed, so a key must cover all that the page shows.
    """

    def __init__(self, site: Site) -> None:
        self.site = site
        self.linker = Linker(site)
        self.findings: list[Finding] = []
        self.editor = Editor(site, self.findings)
        self.included: set[Path] = set()
        """The files that pages took snippets from."""
        self.links_checked: set[Path] = set()
        """The documents whose links were checked against the built site."""
        self.ignored = dict.fromkeys(site.tree.ignored_pages)
        """The pages that git ignores, and any other ignored file that a MkDocs site would publish."""
        self.trees = {tag: folder_tree(site, subsite) for tag, subsite in site.subsites.items()}
        """Each language's pages, arranged by folder."""
        self.navigations = {
            tag: navigation(site, subsite, self.trees[tag]) for tag, subsite in site.subsites.items()
        }
        self.moved: dict[str, SitePage] = {}
        """The pages that MkDocs or a plugin has put elsewhere, by the dest that they had in the plan."""
        self.menu_links: dict[str, list[tuple[str, str]]] = {}
        """The URL and the name of each menu entry, for each language whose menu MkDocs has made."""
        self.body_key = cache(self._body_key)
        self.has_tabs = max(map(len, self.navigations.values())) <= _MOST_TABS
        self._dashboards = Dashboards(site, self.linker)
        self._documents = site.documents()

    def follow_mkdocs(self, subsite: Subsite, built: Mapping[SitePage, str], paths: Container[Path]) -> None:
        """Brings one language's plan in line with what MkDocs will write.

        `built` has the dest of each page that MkDocs has, and `paths` the source of each of its files.
        """
        site = self.site
        for page, dest in built.items():
            if page.dest != dest:
                self.moved[page.dest] = page
                page.dest = dest
        dropped = [page for page in subsite.documents.values() if page not in built]
        for page in dropped:
            if page.document and page.document.path.suffix != ".md" and site.tree.is_for_mkdocs:
                warning = RuleName.PAGE_UNPUBLISHED.warning(
                    "MkDocs does not take a file with this ending for a page.",
                    page.document.path,
                    fix='Rename it, or set `markdown = "github"` under [docs] in specmill.toml.',
                )
                self.findings.append(warning)
        site.drop(dropped)
        self.moved = {dest: page for dest, page in self.moved.items() if page not in dropped}
        # The base language's pages are written by now, with links to the dropped translations.
        self.moved |= {
            page.dest: site.base.documents[page.name] for page in dropped if page.name in site.base.documents
        }
        if subsite is site.base:
            base_files = {*site.tree.shared.values(), *site.tree.files[subsite.tag].values()}
            site.static = {
                dest: path for dest, path in site.static.items() if path not in base_files or path in paths
            }
        self.trees[subsite.tag] = folder_tree(site, subsite)
        self.navigations[subsite.tag] = navigation(site, subsite, self.trees[subsite.tag])

    @cached_property
    def mermaid(self) -> dict[str, Path]:
        """Mermaid's script by its dest, if the site has a diagram and the script could be fetched."""
        tree = self.site.tree
        # On a MkDocs site, Material draws the diagrams of the base language.
        drawn = (
            page for page in self._documents if page.language != tree.languages.base or not tree.is_for_mkdocs
        )
        is_needed = tree.repo.saves_cache and any(page.outline.diagrams for page in drawn)
        return MERMAID.fetch(tree.repo, self.findings) if is_needed else {}

    def waits_for_script(self, page: SitePage) -> bool:
        """Tells whether a page needs a script that is slow to fetch."""
        return _has_diagram(page) or self.editor.delays(page)

    def linked_documents(self) -> list[Page]:
        """Lists the documents whose links we resolve. On a repo's own MkDocs site, MkDocs resolves them."""
        return [] if self.site.tree.is_for_mkdocs else self.site.documents()

    def build_findings(self) -> list[Finding]:
        """Lists the findings of the build so far, those about the schemas' `$id`s, and those of our menu."""
        menu_findings = () if self.menu_links else nav_findings(self.site)
        return [*self.findings, *self.site.copies.findings, *menu_findings]

    def all_findings(self) -> list[Finding]:
        """Lists every finding of the site. Those about a document's links are cached."""
        site = self.site
        cached = site.store.get(_LINK_FINDINGS, dict[str, list[Finding]]) or {}
        by_key = {}
        for document in self.linked_documents():
            key = digest(self.linker.anchors_signature, document.digest, ascii(document.path))
            by_key[key] = cached[key] if key in cached else list(self.linker.findings(document))
        site.store.put(_LINK_FINDINGS, by_key)
        diagrams = diagram_findings(site.repo, self._documents) if self.mermaid else []
        # This adds a finding if the editor's validator cannot be had.
        self.editor.fetch()
        findings = chain(
            site.findings, site.schemas.findings(), self.build_findings(), diagrams, *by_key.values()
        )
        return list(dict.fromkeys(findings))

    def page_key(self, page: SitePage) -> str:
        """Returns a hash of all that a built page depends on, apart from where its links lead."""
        site = self.site
        # A translation carries its source's anchors.
        source = site.tree.sources.get(page.name)
        parts = (
            page_header(site, page),
            source and source.digest,
            [other and other.dest for other in site.in_each_language(page).values()],
            _has_diagram(page) and bool(self.mermaid),
        )
        return digest(self.body_key(page), self._navigation_keys[page.subsite.tag], ascii(parts))

    def store_keys(self) -> set[str]:
        """Lists the entries of the site's cache that are still in use."""
        return {
            _LINK_FINDINGS,
            *self._dashboards.store_keys.values(),
            *map(self.body_key, self.site.pages()),
        }

    def generated_body(self, page: SitePage) -> Body:
        """Renders the body of a generated page. `_body_key` must cover all that this reads."""
        assert page.kind != "document" and page.kind != "plugin"
        if page.kind == "listing":
            return _listing_body(self.site, page, self.trees[page.subsite.tag])
        if page.kind == "dashboard":
            return self._dashboards.body(page)
        if page.kind == "versions":
            return _versions_body(self.site, page)
        if page.kind == "changes":
            return self.editor.added_to(changes_body(self.site, page), page)
        if page.kind == "reference":
            # This imports a Markdown parser, which a build that leaves the references alone may not need.
            from specmill.site.pages.reference_page import reference_body

            return self.editor.added_to(reference_body(self.site, page), page)
        assert_never(page.kind)

    def _body_key(self, page: SitePage) -> str:
        """Hashes all that a page's body is made from. Pages that show the same file share one body."""
        site, tag = self.site, page.subsite.tag
        if document := page.document:
            admonitions = repr(site.settings.admonitions.get(tag))
            return digest(site.setup, document.digest, document.path.suffix, admonitions)
        if page.kind == "dashboard":
            inputs = digest(self._dashboards.key(page), *self._navigation_keys.values())
        elif page.kind in ("listing", "plugin"):
            inputs = self._navigation_keys[tag]
        elif page.kind == "reference":
            inputs = digest(
                site.schemas.keys[page.version],
                site.base.tag,
                ascii(page.subsite.descriptions),
            )
        else:
            # A new kind must get a branch of its own, or its page would go stale unnoticed.
            assert page.kind in ("versions", "changes")
            inputs = digest(site.schemas.keys[page.version], ascii(site.revised_pages(page)))
        return digest(site.setup, page.dest, page.kind, inputs, self.editor.tags(page))

    @cached_property
    def _navigation_keys(self) -> dict[str, str]:
        """A hash of each language's pages and menu, by tag."""
        keys = {}
        for tag, subsite in self.site.subsites.items():
            pages = [(page.dest, page.name, page.title, page.is_fallback) for page in subsite.pages.values()]
            items = [
                (item.title, item.page and item.page.dest, len(item.children))
                for top in self.navigations[tag]
                for item in top.walk()
            ]
            keys[tag] = digest(
                self.site.name,
                ascii((list(self.site.subsites), self.has_tabs, pages, items)),
            )
        return keys


def _has_diagram(page: SitePage) -> bool:
    return bool(page.document and page.document.outline.diagrams)


def _listing_body(site: Site, page: SitePage, tree: Item) -> Body:
    """Renders the index of a folder that has none, from the folder tree of the page's language."""
    children = next((item.children for item in tree.walk() if item.page is page), ())
    homes = tuple(Item(subsite.language.name, subsite.pages[""]) for subsite in site.subsites.values())
    items = [
        replace(item, children=homes) if item.page and item.page.kind == "dashboard" else item
        for item in children
    ]
    content = render(
        "listing.html",
        page.subsite,
        title=page.title if page.address else site.name,
        items=items,
        root=page.root,
    )
    return make_body(content, [])


def _versions_body(site: Site, page: SitePage) -> Body:
    """Renders the table of the schema's versions."""
    subsite, schemas = page.subsite, site.schemas
    rows = [
        {
            "label": subsite.version_label(SCHEMA, version),
            "state": schemas.versions.states[version],
            "tags": schemas.versions.shown_on[version],
            "history": schemas.history.by_page[version],
            "is_unreadable": bool(schemas.summary(version).error),
            "reference": subsite.pages[f"{SCHEMA}/{version}"],
            "changes": subsite.pages.get(f"{SCHEMA}/{version}/{CHANGES}"),
            "files": schemas.source_files(version),
        }
        for version in schemas.versions.menu_order
    ]
    return make_body(render("versions.html", subsite, page=page, rows=rows), [])
