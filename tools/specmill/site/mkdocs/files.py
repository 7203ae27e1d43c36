"""The files and the menu of one language's build.

Plugins see an ordinary site in one language, in which each page has its source's name. The language's prefix
and the generated pages come after they have done their work. Where the repo's own static-i18n builds the
languages, its files are left as they are.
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
from specmill.site.mkdocs import internals
from specmill.site.mkdocs.config import ignored_in_theme, theme_files
from specmill.site.output import on_disk
from specmill.site.pages.content import Content
from specmill.site.plan.navigation import Item, added_items
from specmill.site.plan.planning import Edition, SitePage


class PlannedFile(File):
    def is_documentation_page(self) -> bool:
        return True


class LanguageBuild:
    """Its steps run in the order in which they stand here, around those of the other plugins."""

    def __init__(
        self, content: Content, edition: Edition, config: MkDocsConfig, docs_dir: str, *, driven: bool
    ) -> None:
        """`docs_dir` is that of mkdocs.yml. A plugin may put a copy with more pages in its place."""
        self._content, self.edition, self._config, self._driven = content, edition, config, driven
        self._site = content.site
        self._is_for_mkdocs = self._site.tree.is_for_mkdocs
        self._has_own_i18n = self._site.settings.has_own_i18n
        self._written_nav = self._site.settings.navigations.get(edition.tag)
        self._docs_dir = self._walked_dir = docs_dir
        self._has_our_menu = False
        self._own_files: set[str] = set()
        self.planned: dict[str, SitePage] = {}
        """The plan's page for each file that is one, by its `src_uri`."""
        self._uris: dict[SitePage | None, str] = {}
        self.places: set[str] = set()
        """Those of all the files that MkDocs will write."""
        if not self._has_own_i18n:
            config.nav, config.docs_dir = deepcopy(self._written_nav), docs_dir

    def choose_files(self, found: Files) -> Files:
        """What MkDocs has `found`, without what must not be published, and with the language's pages."""
        config, site, edition = self._config, self._site, self.edition
        self._walked_dir = config.docs_dir
        theme = [file for file in found if file.src_dir != config.docs_dir]
        if self._is_for_mkdocs:
            ignored = ignored_in_theme(config, site.repo)
            theme = [file for file in theme if self._path(file) not in ignored]
        else:
            wanted = theme_files(config, site.repo) if theme and edition is site.base else {}
            theme = [file for file in theme if file.generated_by or file.src_uri in wanted]
        docs = dict(self._of_the_docs(file for file in found if file.src_dir == config.docs_dir))
        if not self._has_own_i18n:
            # Some plugins look for a file on the disk, by its name.
            base_folder = site.repo.root / site.tree.layout.folder(site.base.language.spelling)
            if base_folder.is_dir() and config.docs_dir == self._docs_dir:
                config.docs_dir = str(base_folder)
            docs |= self._of_the_plan(docs)
        return Files([*docs.values(), *(file for file in theme if file.src_uri not in docs)])

    def _of_the_docs(self, found: Iterable[File]) -> Iterator[tuple[str, File]]:
        site, base = self._site, self._site.base.language
        read = {page.path for pages in site.tree.pages.values() for page in pages.values()}
        shown = {*(page.path for page in site.documents()), *site.static.values()}
        for file in found:
            path = self._path(file)
            if not path.is_relative_to(self._docs_dir):
                yield file.src_uri, file
                continue
            place = unicodedata.normalize("NFC", as_text(relative_name(path, site.repo.root)))
            language, name = site.written_languages.locate(place) or (None, file.src_uri)
            is_hidden = "/." in f"/{name}"
            if not ((self._is_for_mkdocs or is_hidden) and self._may_publish(path, is_hidden)):
                continue
            if language and language != base:
                is_guarded = path in shown and (path in read or self._runs_nothing(file, path))
                if self._has_own_i18n and (is_guarded or (is_hidden and file.inclusion.is_excluded())):
                    yield file.src_uri, file
            elif self._has_own_i18n or name == unicodedata.normalize("NFC", file.src_uri):
                yield file.src_uri if self._has_own_i18n else name, file
            else:
                yield name, self._file(File, name, path, file.inclusion)

    def _path(self, file: File) -> Path:
        """Where the file lies in the repo, even if MkDocs has found a copy of it."""
        is_copy = file.src_dir == self._walked_dir != self._docs_dir
        own = Path(self._docs_dir, file.src_uri) if is_copy else None
        return own if own and own.exists() else Path(os.path.normpath(file.abs_src_path or ""))

    def _runs_nothing(self, file: File, path: Path) -> bool:
        """MkDocs also takes a translation's `.markdown` file for a page. It has no source that we know."""
        syntax = template_syntax(self._site.tree.layout.mkdocs) if file.is_documentation_page() else None
        tags = active_in_template(path.read_text("utf-8", errors="replace") if syntax else "", syntax)
        found = added_findings(tags, (), path)
        self._content.findings += [replace(each, level="warning") for each in found[:1]]
        return not found

    def _may_publish(self, path: Path, is_hidden: bool) -> bool:
        repo, tree = self._site.repo, self._site.tree
        if path in tree.catalogs.values() or not repo.files.real(path).is_relative_to(repo.root):
            return False
        if repo.files.belongs(path):
            return True
        if not is_hidden and set(TOOL_FOLDERS).isdisjoint(path.parts):
            self._content.ignored[path] = None
        return False

    def _of_the_plan(self, docs: dict[str, File]) -> Iterator[tuple[str, File]]:
        site, edition = self._site, self.edition
        for name in site.tree.sources.keys() - edition.documents.keys() if edition.prefix else ():
            docs.pop(name, None)
        # A plugin that has left out a page expects to find it again in each language.
        for name in site.dropped:
            yield name, self._file(File, name, site.tree.sources[name].path, InclusionLevel.UNDEFINED)
        for name, page in edition.documents.items():
            assert page.document
            if not self._is_for_mkdocs:
                level = InclusionLevel.NOT_IN_NAV if site.is_unlisted(page) else InclusionLevel.INCLUDED
                file = self._file(PlannedFile, name, page.document.path, level)
                file.dest_uri = page.dest.removeprefix(edition.prefix)
                yield name, file
            elif site.is_translated(page):
                level = docs[name].inclusion if name in docs else InclusionLevel.UNDEFINED
                yield name, self._file(File, name, page.document.path, level)
        if not (self._driven or self._is_for_mkdocs):
            for name, path in (site.tree.shared | site.tree.files[site.base.tag]).items():
                if name in site.static:
                    yield name, self._file(File, name, path, InclusionLevel.INCLUDED, is_page=False)
        for name, path in site.tree.files[edition.tag].items() if edition.prefix and not self._driven else ():
            self._own_files.add(name)
            yield name, self._file(File, name, path, InclusionLevel.INCLUDED, is_page=False)

    def _file(
        self, kind: type[File], name: str, path: Path, level: InclusionLevel, *, is_page: bool = True
    ) -> File:
        config = self._config
        file = kind(name, config.docs_dir, config.site_dir, config.use_directory_urls, inclusion=level)
        file.abs_src_path = str(path)
        if not is_page:
            file.is_documentation_page = lambda: False  # type: ignore[method-assign]
            file.abs_dest_path = on_disk(config.site_dir, name)
        if self._is_for_mkdocs:
            file.edit_uri = relative_name(path, Path(self._docs_dir))
        return file

    def settle_files(self, files: Files) -> None:
        """Puts the pages under the language's prefix, and gives MkDocs the menu."""
        config, edition = self._config, self.edition
        config.docs_dir = self._walked_dir
        for file in [] if self._has_own_i18n else list(files):
            if file.src_uri in self._site.dropped:
                files.remove(file)
            elif file.is_documentation_page() or file.src_uri in self._own_files:
                file.dest_uri = edition.prefix + file.dest_uri
                file.abs_dest_path = on_disk(config.site_dir, file.dest_uri)
                internals.forget_address(file, config)
        # A blog keeps its posts excluded until it has made its menu.
        self._follow([each for each in files if each.page or each.inclusion.is_included()])
        self._has_our_menu = not self._is_for_mkdocs and config.nav == self._written_nav
        if self._has_our_menu:
            self._add_generated(files, edition.pages.values())
            config.nav = self._nav_setting(self._content.navigations[edition.tag], files)
            others = (each for each in files.documentation_pages() if each.inclusion.is_in_nav())
            made = [each.src_uri for each in others if self.planned[each.src_uri].kind == "plugin"]
            config.nav += [] if self._written_nav else nest_paths(made)
        elif config.nav:
            config.nav = self._with_our_names(config.nav, files)

    def _follow(self, files: list[File]) -> None:
        """Tells the plan which pages MkDocs and the plugins have, and where."""
        edition = self.edition
        by_path = {str(page.document.path): page for page in edition.documents.values() if page.document}
        by_dest = {page.dest: page for page in edition.pages.values()}
        built = {}
        for file in filter(lambda file: file.is_documentation_page(), files):
            page = self.planned.get(file.src_uri) or by_path.get(file.abs_src_path or "")
            page = page or (None if self._has_own_i18n else edition.documents.get(file.src_uri))
            if not page and (meant := by_dest.get(file.dest_uri)) and meant.document and self._has_own_i18n:
                # static-i18n has taken the source, since it does not pair files of different names.
                file.abs_src_path, page = str(meant.document.path), meant
            page = self.planned[file.src_uri] = page or edition.add_from_plugin(file.src_uri, file.dest_uri)
            if page not in built or file.dest_uri == page.dest:
                built[page], self._uris[page] = file.dest_uri, file.src_uri
        if not self._driven:
            edition.from_plugins = {each.src_uri: each.dest_uri for each in files if each.generated_by}
            edition.from_plugins |= {page.name: page for page in built if page.kind == "plugin"}
            self._content.follow(edition, built, set(map(self._path, files)))

    def _add_generated(self, files: Files, pages: Iterable[SitePage]) -> None:
        config = self._config
        taken = {file.dest_uri for file in files if file.inclusion.is_included()}
        for page in pages:
            if not (page.document or page.dest in taken or page.name in files.src_uris):
                file = PlannedFile.generated(
                    config, page.name, content="", inclusion=InclusionLevel.NOT_IN_NAV
                )
                file.dest_uri, file.abs_dest_path = page.dest, on_disk(config.site_dir, page.dest)
                files.append(file)
                self.planned[page.name], self._uris[page] = page, page.name

    def _with_our_names(self, entry: Any, files: Files, has_title: bool = False) -> Any:
        """Lets `nav` name a generated page, and a page of any language by its path in the repo."""
        if isinstance(entry, dict):
            return {title: self._with_our_names(each, files, True) for title, each in entry.items()}
        if isinstance(entry, list):
            return [self._with_our_names(each, files) for each in entry]
        if not isinstance(entry, str) or not is_page(entry) or files.get_file_from_path(entry):
            return entry
        site = self._site
        language, _ = site.tree.languages.locate(f"{site.settings.nav_root}/{entry}") or (None, "")
        edition = site.editions[language.tag] if language and language != site.base.language else self.edition
        page = site.named_in_nav(edition, entry)
        if page and edition is not self.edition:
            return page.url if has_title else {escape(page.title): page.url}
        self._add_generated(files, [page] if page else [])
        return page.name if page and page.name in files.src_uris else entry

    def _nav_setting(self, items: Iterable[Item], files: Files) -> list[Any]:
        """The items in the form of `nav` in mkdocs.yml."""
        setting: list[Any] = []
        for item in items:
            title = escape(item.title)
            children = self._nav_setting(item.children, files)
            file = files.src_uris.get(self._uris.get(item.page, ""))
            if not (item.page and file and file.inclusion.is_included()):
                setting += [{title: children or item.link}] if children or item.link else []
            elif item.children:
                (file.page or Page(None, file, self._config)).title = escape(item.page.title)
                file.name = "index"
                setting += [{title: [file.src_uri, *children]}] if children or item.page.document else []
            else:
                (file.page or Page(None, file, self._config)).title = title
                # Material would take the index of a folder with no other page for the index of its parent.
                if not (self._written_nav or self._is_for_mkdocs):
                    file.name = item.page.address or "index"
                setting.append(file.src_uri)
        return setting

    def open_menu(self) -> None:
        """Plugins rearrange our menu as they would the one that MkDocs makes where `nav` is not set."""
        if self._has_our_menu:
            self._config.nav = self._written_nav

    def settle_menu(self, nav: Navigation, files: Files) -> None:
        """Adds the generated pages, and an entry for those that the menu lacks."""
        if self._driven:
            return
        self._follow([each for each in files if each.inclusion.is_included()])
        self._add_generated(files, list(self.edition.pages.values()))
        self.places = {unicodedata.normalize("NFC", file.dest_uri) for file in files}
        entries = list(menu_entries(nav.items))
        listed = [self.planned.get(each.file.src_uri) for each in entries if isinstance(each, Page)]
        added = self._nav_setting(added_items(self._content.trees[self.edition.tag], listed), files)
        nav.items += internals.menu_of(added, files, self._config)
        self._content.menu_links[self.edition.tag] = [
            (each.url, each.url if isinstance(each, Link) else each.file.src_uri)
            for each in entries
            if isinstance(each, Link | Page)
        ]


def menu_entries(items: Iterable[StructureItem]) -> Iterator[StructureItem]:
    for item in items:
        yield item
        yield from menu_entries(getattr(item, "children", None) or ())
