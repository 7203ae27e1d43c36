"""Reads `docs/`: every page and file of every language, with each translation paired."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from specmill.core.files import as_text, digest
from specmill.core.findings import Finding
from specmill.docs.cache import Cache
from specmill.docs.languages import Language, Languages, find_languages, is_page
from specmill.docs.markdown.frontmatter import MAX_PAGE_BYTES
from specmill.docs.outline import Outline
from specmill.docs.page import Page
from specmill.docs.pairing import Sources, claims
from specmill.repo.root import Repo
from specmill.repo.settings.translations import TranslationSettings, translation_settings
from specmill.translations.po.catalog import CATALOG


@dataclass(eq=False)
class Tree:
    repo: Repo
    settings: TranslationSettings
    languages: Languages
    save_cache: bool
    pages: dict[str, dict[str, Page]] = field(default_factory=dict)
    """By language tag, then by name."""
    files: dict[str, dict[str, Path]] = field(default_factory=dict)
    """What is not a page, by language tag, then by name."""
    claims: dict[str, dict[str, list[Page]]] = field(default_factory=dict)
    """By language tag, then by source: the translation, then any rival for its place."""
    findings: list[Finding] = field(default_factory=list)
    """What is wrong with folders, links to files, and source pages."""

    @property
    def sources(self) -> dict[str, Page]:
        return self.pages[self.languages.base.tag]

    @cached_property
    def source_index(self) -> Sources:
        return Sources(self.languages.base, self.sources)

    def folder(self, language: Language) -> Path:
        return self.repo.docs_dir / language.folder

    def translation(self, tag: str, source: str) -> Page | None:
        if tag == self.languages.base.tag:
            return self.sources.get(source)
        pages = self.claims.get(tag, {}).get(source)
        return pages[0] if pages else None

    def pair(self, page: Page, source: str) -> None:
        """Gives a translation another source, for this run."""
        claims = self.claims[page.language.tag]
        for name in list(claims):
            claims[name] = [other for other in claims[name] if other is not page]
        claims.setdefault(source, []).insert(0, page)
        page.source = source

    def is_exempt(self, source: str) -> bool:
        """Whether a source stays in the base language on purpose, or is generated."""
        outline = self.sources[source].outline
        return outline.exempt or outline.generated or any(fnmatchcase(source, glob) for glob in self._globs)

    @cached_property
    def _globs(self) -> list[str]:
        globs = []
        for written in self.settings.untranslated:
            glob = unicodedata.normalize("NFC", written).removeprefix("./").strip("/")
            for start in (f"docs/{self.languages.base.folder}/", f"{self.languages.base.folder}/"):
                glob = glob.removeprefix(start)
            globs += [glob, f"{glob}/*", glob.replace("**/", "")]
        return globs


def read_tree(repo: Repo, save_cache: bool = True) -> Tree:
    languages = find_languages(repo)
    tree = Tree(repo, translation_settings(repo), languages, save_cache, findings=list(languages.findings))
    contents = {
        (language, name): page for language in languages for name, page in _list(tree, language).items()
    }
    keys = {place: digest(data) for place, (data, _) in contents.items()}
    cache = Cache(repo, "pages", Outline)
    # An .md and an .mdx page of the same bytes are read differently.
    outlines = cache.get_many({keys[place] + place[1][-1]: page for place, page in contents.items()}, _parse)
    if save_cache:
        cache.save()
    tree.pages = {language.tag: {} for language in languages}
    for (language, name), (data, path) in contents.items():
        key = keys[language, name]
        outline = outlines[key + name[-1]]
        record = outline.record
        if record and record.language != language.tag and languages.get(record.language):
            record = None
        tree.pages[language.tag][name] = Page(language, name, path, data, key, outline, record)
    for name, source in tree.sources.items():
        source.source = name
        tree.findings += filter(None, [source.fault])
    for language in languages.others:
        tree.claims[language.tag] = claims(tree.source_index, tree.pages[language.tag].values())
        for name, (page, *_) in tree.claims[language.tag].items():
            page.source = name
    return tree


def _list(tree: Tree, language: Language) -> dict[str, tuple[bytes, Path]]:
    """The pages of one language. Its other files are noted in the tree."""
    pages, files = {}, tree.files.setdefault(language.tag, {})
    for name, path in sorted(_walk(tree, tree.folder(language), "", ())):
        if name in pages:
            message = "Another file has this name, with its accents encoded in another way."
            tree.findings.append(Finding("page-twice", message, path, fix="Keep one of the two."))
        elif is_page(name):
            try:
                with path.open("rb") as stream:
                    pages[name] = (
                        stream.read(min(os.fstat(stream.fileno()).st_size, MAX_PAGE_BYTES) + 1),
                        path,
                    )
            except OSError as error:
                tree.findings.append(Finding("file-unreadable", f"Cannot read it: {error.strerror}.", path))
        elif name != CATALOG:
            files[name] = path
    return pages


def _parse(pages: list[tuple[bytes, Path]]) -> list[Outline]:
    from specmill.docs.batch import read_outlines

    return read_outlines(pages)


def _walk(tree: Tree, folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
    if not folder.is_dir() or not _stays_inside(tree, folder) or (real := folder.resolve()) in above:
        return
    skipped = [other.folder for other in tree.languages.others] if folder == tree.repo.docs_dir else []
    with os.scandir(folder) as listing:
        entries = list(listing)
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "node_modules" or entry.name in skipped:
            continue
        name = prefix + unicodedata.normalize("NFC", as_text(entry.name))
        path = folder / entry.name
        if entry.is_dir():
            yield from _walk(tree, path, f"{name}/", (*above, real))
        elif entry.is_file() and (not entry.is_symlink() or _stays_inside(tree, path)):
            yield name, path


def _stays_inside(tree: Tree, path: Path) -> bool:
    if not path.is_symlink() or tree.repo.holds(path):
        return True
    message = "This is a link to a place outside docs/ and schema/, so it is not read."
    fix = "Replace the link with what it points to."
    tree.findings.append(Finding("link-outside", message, path, fix=fix, level="warning"))
    return False
