"""Chooses the files and the navigation that MkDocs gets for one language.

Plugins see an ordinary site in one language, in which each page has its source's name. The language's prefix
and the generated pages are added after the plugins have done their work. If the repo's own static-i18n builds
the languages, its files are left as they are.
"""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from markupsafe import escape
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure import StructureItem
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.nav import Link, Navigation
from mkdocs.structure.pages import Page
from mkdocs.utils import nest_paths

from specmill.core.files import as_text, relative_name
from specmill.docs.active_content import active_in_template, added_findings, template_syntax
from specmill.docs.names import is_page
from specmill.repo.files import TOOL_FOLDERS
from specmill.site.mkdocs.config import ignored_overrides, theme_files
from specmill.site.mkdocs.patches import PageFile, StaticFile, nav_items, reset_url
from specmill.site.output import on_disk
from specmill.site.pages.content import Content
from specmill.site.plan.navigation import Item, added_items
from specmill.site.plan.planning import SitePage, Subsite


class LanguageBuild:
    """Gives MkDocs one language's files and navigation.

    The four `before_` and `after_` methods run in their order here, around the other plugins' events.
    """

    def __init__(
        self, content: Content, subsite: Subsite, config: MkDocsConfig, docs_dir: str, *, is_incremental: bool
    ) -> None:
        """`docs_dir` is the one in mkdocs.yml. A plugin may have MkDocs walk a copy with more pages."""
        self._content, self.subsite, self._config = content, subsite, config
        self._site = content.site
        self._is_incremental = is_incremental
        self._is_for_mkdocs = self._site.tree.is_for_mkdocs
        self._has_own_i18n = self._site.settings.has_own_i18n
        self._configured_nav = self._site.settings.navigations.get(subsite.tag)
        self._docs_dir = self._walked_dir = docs_dir
        self._has_our_nav = False
        self._localized_files: set[str] = set()
        """The names of the files other than pages that the language has its own version of."""
        self._pages_by_uri: dict[str, SitePage] = {}
        self._uris_by_page: dict[SitePage | None, str] = {}
        self.destinations: set[str] = set()
        """The paths on the site of all the files that MkDocs will write."""
        if not self._has_own_i18n:
            config.nav, config.docs_dir = deepcopy(self._configured_nav), docs_dir

    def planned(self, file: File) -> SitePage:
        """Returns the plan's page for a file. A page that a plugin has made is added to the plan."""
        if file.src_uri not in self._pages_by_uri:
            self._pages_by_uri[file.src_uri] = self.subsite.add_from_plugin(file.src_uri, file.dest_uri)
        return self._pages_by_uri[file.src_uri]

    def before_files(self, discovered: Files) -> Files:
        """Drops from what MkDocs has found all that must not be published, and adds the language's pages."""
        config, site = self._config, self._site
        self._walked_dir = config.docs_dir
        theme = [file for file in discovered if file.src_dir != config.docs_dir]
        if self._is_for_mkdocs:
            ignored = ignored_overrides(config, site.repo)
            theme = [file for file in theme if self._path_in_repo(file) not in ignored]
        else:
            needed = theme_files(config, site.repo) if theme and self.subsite is site.base else {}
            theme = [file for file in theme if file.generated_by or file.src_uri in needed]
        docs = dict(self._publishable(file for file in discovered if file.src_dir == config.docs_dir))
        if not self._has_own_i18n:
            # Some plugins look for a file on the disk, by its name under `docs_dir`.
            base_folder = site.repo.root / site.tree.layout.folder(site.base.language.spelling)
            if base_folder.is_dir() and config.docs_dir == self._docs_dir:
                config.docs_dir = str(base_folder)
            self._add_planned_files(docs)
        return Files([*docs.values(), *(file for file in theme if file.src_uri not in docs)])

    def _publishable(self, discovered: Iterable[File]) -> Iterator[tuple[str, File]]:
        """Yields those of the files in `docs_dir` that stay, each with its name.

        Docs for GitHub get their files from the plan, so only hidden ones stay, such as a plugin's settings.
        """
        site = self._site
        known_pages = {page.path for pages in site.tree.pages.values() for page in pages.values()}
        published = {*(page.path for page in site.documents()), *site.static.values()}
        for file in discovered:
            path = self._path_in_repo(file)
            if not path.is_relative_to(self._docs_dir):
                yield file.src_uri, file
                continue
            from_root = unicodedata.normalize("NFC", as_text(relative_name(path, site.repo.root)))
            language, name = site.written_languages.locate(from_root) or (None, file.src_uri)
            is_hidden = "/." in f"/{name}"
            if not ((self._is_for_mkdocs or is_hidden) and self._may_publish(path, is_hidden)):
                continue
            if language and language != site.base.language:
                is_safe = path in published and (
                    path in known_pages or self._has_no_template_tags(file, path)
                )
                if self._has_own_i18n and (is_safe or (is_hidden and file.inclusion.is_excluded())):
                    yield file.src_uri, file
            elif self._has_own_i18n or name == unicodedata.normalize("NFC", file.src_uri):
                yield file.src_uri if self._has_own_i18n else name, file
            else:
                yield name, self._new_file(File, name, path, file.inclusion)

    def _path_in_repo(self, file: File) -> Path:
        """Returns where a file lies in the repo, even if MkDocs has found a plugin's copy of it."""
        is_copy = file.src_dir == self._walked_dir != self._docs_dir
        original = Path(self._docs_dir, file.src_uri) if is_copy else None
        return original if original and original.exists() else Path(os.path.normpath(file.abs_src_path or ""))

    def _may_publish(self, path: Path, is_hidden: bool) -> bool:
        """Refuses PO files, links out of the repo, and files that git ignores. It records the last kind."""
        repo = self._site.repo
        if path in self._site.tree.catalogs.values() or not repo.files.real(path).is_relative_to(repo.root):
            return False
        if repo.files.belongs(path):
            return True
        if not is_hidden and set(TOOL_FOLDERS).isdisjoint(path.parts):
            self._content.ignored[path] = None
        return False

    def _has_no_template_tags(self, file: File, path: Path) -> bool:
        """Checks a translation's file that only MkDocs takes for a page, such as a `.markdown` file.

        It has no known source, so any tag that a plugin would run is its own, and gets a warning.
        """
        syntax = template_syntax(self._site.tree.layout.mkdocs) if file.is_documentation_page() else None
        tags = active_in_template(path.read_text("utf-8", errors="replace") if syntax else "", syntax)
        findings = added_findings(tags, (), path)
        self._content.findings += [replace(finding, level="warning") for finding in findings[:1]]
        return not findings

    def _add_planned_files(self, docs: dict[str, File]) -> None:
        """Gives `docs` the pages and other files that the plan has for this language."""
        site, subsite = self._site, self.subsite
        for name in site.tree.sources.keys() - subsite.documents.keys() if subsite.prefix else ():
            docs.pop(name, None)
        # A plugin that has left out a page expects to find it again in each language.
        for name in site.dropped:
            docs[name] = self._new_file(File, name, site.tree.sources[name].path, InclusionLevel.UNDEFINED)
        for name, page in subsite.documents.items():
            assert page.document
            if not self._is_for_mkdocs:
                level = InclusionLevel.NOT_IN_NAV if site.is_unlisted(page) else InclusionLevel.INCLUDED
                docs[name] = self._new_file(PageFile, name, page.document.path, level)
                docs[name].dest_uri = page.dest.removeprefix(subsite.prefix)
            elif site.is_translated(page):
                level = docs[name].inclusion if name in docs else InclusionLevel.UNDEFINED
                docs[name] = self._new_file(File, name, page.document.path, level)
        # An incremental build copies the other files itself.
        if self._is_incremental:
            return
        if not self._is_for_mkdocs:
            for name, path in (site.tree.shared | site.tree.files[site.base.tag]).items():
                if name in site.static:
                    docs[name] = self._new_file(StaticFile, name, path, InclusionLevel.INCLUDED)
        for name, path in site.tree.files[subsite.tag].items() if subsite.prefix else ():
            self._localized_files.add(name)
            docs[name] = self._new_file(StaticFile, name, path, InclusionLevel.INCLUDED)

    def _new_file(self, kind: type[File], name: str, path: Path, level: InclusionLevel) -> File:
        """Makes a file that MkDocs knows as `name`, but reads from `path`."""
        config = self._config
        file = kind(name, config.docs_dir, config.site_dir, config.use_directory_urls, inclusion=level)
        file.abs_src_path = str(path)
        if kind is StaticFile:
            file.abs_dest_path = on_disk(config.site_dir, name)
        if self._is_for_mkdocs:
            file.edit_uri = relative_name(path, Path(self._docs_dir))
        return file

    def after_files(self, files: Files) -> None:
        """Moves the pages under the language's prefix, and sets `nav`."""
        config, subsite = self._config, self.subsite
        config.docs_dir = self._walked_dir
        for file in [] if self._has_own_i18n else list(files):
            if file.src_uri in self._site.dropped:
                files.remove(file)
            elif file.is_documentation_page() or file.src_uri in self._localized_files:
                file.dest_uri = subsite.prefix + file.dest_uri
                file.abs_dest_path = on_disk(config.site_dir, file.dest_uri)
                reset_url(file, config)
        # The blog plugin keeps its posts excluded until it has made its navigation.
        self._update_plan([file for file in files if file.page or file.inclusion.is_included()])
        # A plugin that has changed `nav` keeps its own.
        self._has_our_nav = not self._is_for_mkdocs and config.nav == self._configured_nav
        if self._has_our_nav:
            self._add_generated(files, subsite.pages.values())
            config.nav = self._nav_setting(self._content.navigations[subsite.tag], files)
            from_plugins = [
                file.src_uri
                for file in files.documentation_pages()
                if file.inclusion.is_in_nav() and self._pages_by_uri[file.src_uri].kind == "plugin"
            ]
            config.nav += [] if self._configured_nav else nest_paths(from_plugins)
        elif config.nav:
            config.nav = self._resolve_nav_entry(config.nav, files)

    def _update_plan(self, files: list[File]) -> None:
        """Tells the plan which pages MkDocs and the plugins have, and where they will be written."""
        subsite = self.subsite
        by_path = {str(page.document.path): page for page in subsite.documents.values() if page.document}
        by_dest = {page.dest: page for page in subsite.pages.values()}
        destinations = {}
        for file in filter(lambda file: file.is_documentation_page(), files):
            page = (
                self._pages_by_uri.get(file.src_uri)
                or by_path.get(file.abs_src_path or "")
                or (None if self._has_own_i18n else subsite.documents.get(file.src_uri))
            )
            at_dest = by_dest.get(file.dest_uri)
            if not page and self._has_own_i18n and at_dest and at_dest.document:
                # static-i18n has fallen back to the source, since it does not pair files of different names.
                file.abs_src_path, page = str(at_dest.document.path), at_dest
            page = self._pages_by_uri[file.src_uri] = page or self.planned(file)
            if page not in destinations or file.dest_uri == page.dest:
                destinations[page], self._uris_by_page[page] = file.dest_uri, file.src_uri
        if not self._is_incremental:
            subsite.from_plugins = {file.src_uri: file.dest_uri for file in files if file.generated_by}
            subsite.from_plugins |= {page.name: page for page in destinations if page.kind == "plugin"}
            self._content.follow_mkdocs(subsite, destinations, set(map(self._path_in_repo, files)))

    def _add_generated(self, files: Files, pages: Iterable[SitePage]) -> None:
        """Adds a file for each of the pages that specmill generates, unless its name or address is taken."""
        config = self._config
        taken = {file.dest_uri for file in files if file.inclusion.is_included()}
        for page in pages:
            if not (page.document or page.dest in taken or page.name in files.src_uris):
                file = PageFile.generated(config, page.name, content="", inclusion=InclusionLevel.NOT_IN_NAV)
                file.dest_uri, file.abs_dest_path = page.dest, on_disk(config.site_dir, page.dest)
                files.append(file)
                self._pages_by_uri[page.name], self._uris_by_page[page] = page, page.name

    def _resolve_nav_entry(self, entry: Any, files: Files, has_title: bool = False) -> Any:
        """Rewrites `nav`, so that it may name a generated page, or a page of any language by its path."""
        if isinstance(entry, dict):
            return {title: self._resolve_nav_entry(child, files, True) for title, child in entry.items()}
        if isinstance(entry, list):
            return [self._resolve_nav_entry(child, files) for child in entry]
        if not isinstance(entry, str) or not is_page(entry) or files.get_file_from_path(entry):
            return entry
        site = self._site
        language, _ = site.tree.languages.locate(f"{site.settings.nav_root}/{entry}") or (None, "")
        subsite = site.subsites[language.tag] if language and language != site.base.language else self.subsite
        page = site.named_in_nav(subsite, entry)
        if page and subsite is not self.subsite:
            return page.url if has_title else {escape(page.title): page.url}
        self._add_generated(files, [page] if page else [])
        return page.name if page and page.name in files.src_uris else entry

    def _nav_setting(self, items: Iterable[Item], files: Files) -> list[Any]:
        """Converts the plan's navigation to the form of the setting `nav`, and gives each page its title."""
        setting: list[Any] = []
        for item in items:
            title = escape(item.title)
            children = self._nav_setting(item.children, files)
            file = files.src_uris.get(self._uris_by_page.get(item.page, ""))
            if not (item.page and file and file.inclusion.is_included()):
                setting += [{title: children or item.link}] if children or item.link else []
            elif item.children:
                (file.page or Page(None, file, self._config)).title = escape(item.page.title)
                # This name makes the page its section's index.
                file.name = "index"
                setting += [{title: [file.src_uri, *children]}] if children or item.page.document else []
            else:
                (file.page or Page(None, file, self._config)).title = title
                # Material would take the index of a folder with no other page for the index of its parent.
                if not (self._configured_nav or self._is_for_mkdocs):
                    file.name = item.page.address or "index"
                setting.append(file.src_uri)
        return setting

    def before_nav(self) -> None:
        """Restores `nav`, so that plugins rearrange our navigation as they would one that MkDocs has made."""
        if self._has_our_nav:
            self._config.nav = self._configured_nav

    def after_nav(self, nav: Navigation, files: Files) -> None:
        """Adds the generated pages, and an entry for each of them that the navigation lacks."""
        if self._is_incremental:
            return
        self._update_plan([file for file in files if file.inclusion.is_included()])
        self._add_generated(files, list(self.subsite.pages.values()))
        self.destinations = {unicodedata.normalize("NFC", file.dest_uri) for file in files}
        entries = list(walk_nav(nav.items))
        listed = [self._pages_by_uri.get(entry.file.src_uri) for entry in entries if isinstance(entry, Page)]
        missing = self._nav_setting(added_items(self._content.trees[self.subsite.tag], listed), files)
        nav.items += nav_items(missing, files, self._config)
        self._content.menu_links[self.subsite.tag] = [
            (entry.url, entry.url if isinstance(entry, Link) else entry.file.src_uri)
            for entry in entries
            if isinstance(entry, Link | Page)
        ]


def walk_nav(items: Iterable[StructureItem]) -> Iterator[StructureItem]:
    """Yields each item of MkDocs' navigation, before its children."""
    for item in items:
        yield item
        yield from walk_nav(getattr(item, "children", None) or ())
