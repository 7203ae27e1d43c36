"""Works out a repo's languages from the places of its files.

Decides which source a translation belongs to.

Reads the docs: every page and file of every language, with each translation paired with its source.
"""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from posixpath import splitext

from specmill.core.cache import CachedTable
from specmill.core.files import as_text, digest, relative_name
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.active_content import template_syntax
from specmill.docs.frontmatter import MAX_PAGE_BYTES
from specmill.docs.languages import Language, Languages, canonical_tag, is_doubtful
from specmill.docs.names import INDEX_STEMS, address_of, is_page, stem, version_of
from specmill.docs.page import Outline, Page
from specmill.docs.record import Stamp, fingerprint
from specmill.repo.docs_layout import CATALOGS, DocsLayout, Folders, docs_layout, split_suffix
from specmill.repo.files import Listing
from specmill.repo.mkdocs_yml import texts_in
from specmill.repo.root import Repo
from specmill.repo.settings import (
    SETTINGS_FILE,
    DocsSettings,
    TranslationSettings,
    read_table,
    translation_settings,
)

# Real language codes that, at the end of a file's name, are as likely a word or another file's extension.
_WORDS = frozenset({"am", "an", "as", "be", "cs", "hi", "id", "is", "it", "my", "no", "or", "pl", "so", "to"})
# These name a programming language or a module even beside translations, as in `client.ts.md`.
_CODE_NAMES = frozenset({"io", "os", "sh", "ts"})


def find_languages(layout: DocsLayout, places: Collection[str], base: str | None) -> Languages:
    """`places` are those of the docs' files and empty folders. `base` is the setting under [translations]."""
    default = layout.mkdocs.default_locale
    if base and default and canonical_tag(base) != canonical_tag(default):
        message = f'The default language, {default}, contradicts `base = "{base}"` in {SETTINGS_FILE}.'
        raise SpecmillError(Finding("mkdocs-config", message, layout.mkdocs.path, fix="Remove `base`."))
    locales = (entry["locale"] for entry in reversed(layout.mkdocs.languages))
    listed = {tag: locale for locale in locales if (tag := canonical_tag(locale))}
    find = _in_folders if isinstance(layout, Folders) else _in_suffixes
    return find(layout, places, base or default, listed)


def language_suffixes(names: Collection[str], known: Collection[str] = ()) -> dict[str, str]:
    """For each language that some of the pages name by a suffix, as `index.fr.md` does, that suffix.

    `what.is.md` is not Icelandic unless that language is `known`, or there is a `what.md` too. A topic, as in
    `intro.ml.md`, also needs other languages to be suffixes, and the page to have no translation itself.
    """
    parts = [split_suffix(name) for name in sorted(names) if is_page(name) or name.endswith(".po")]
    originals = {name for suffix, name in parts if suffix in ("", "en")}
    translated = {name for suffix, name in parts if suffix not in ("", "en")}
    found: dict[str, str] = {}
    topics: dict[str, str] = {}
    for suffix, name in parts:
        tag = canonical_tag(suffix) if is_page(name) or name in CATALOGS else None
        if not tag or (tag in _CODE_NAMES and tag not in known):
            continue
        is_clear = len(tag) != 3 and tag not in _WORDS
        if tag in known or name in CATALOGS or (not is_doubtful(tag) and (is_clear or name in originals)):
            found.setdefault(tag, suffix)
        elif name in originals and f".{suffix}".join(splitext(name)) not in translated:
            topics.setdefault(tag, suffix)
    return topics | found if found.keys() - {"en"} else found


def mirrors(names: Iterable[str], base_names: Iterable[str]) -> bool:
    """Whether a folder has a page other than an index, or a folder of pages, that the base has too."""
    first_steps = {name.partition("/")[0] for name in names if is_page(name)}
    shared = first_steps.intersection(name.partition("/")[0] for name in base_names)
    return any(stem(step).lower() not in INDEX_STEMS for step in shared)


def _in_suffixes(
    layout: DocsLayout, places: Collection[str], setting: str | None, listed: dict[str, str]
) -> Languages:
    base_tag = canonical_tag(setting or "en")
    if not base_tag:
        raise _no_base(layout, f"The base language, {setting}, is not a language tag.", ())
    names = [name for place in places if (name := layout.unmarked_name(place))]
    suffixes = listed | language_suffixes(names, {base_tag, *listed})
    all_marked = all(canonical_tag(split_suffix(name)[0]) in suffixes for name in names if is_page(name))
    base = Language(base_tag, suffixes.get(base_tag, "") if all_marked and names else "")
    others = tuple(Language(tag, suffix) for tag, suffix in sorted(suffixes.items()) if tag != base_tag)
    return Languages(layout, base, others, tuple(_folders_taken_for_the_base(layout, names, base)))


def _folders_taken_for_the_base(layout: DocsLayout, names: list[str], base: Language) -> Iterator[Finding]:
    folders = _by_first_step(name.partition("/")[::2] for name in names if "/" in name)
    originals = [*names, *folders.get(base.tag, ())]
    for folder, own in folders.items():
        tag = canonical_tag(folder)
        if tag and tag != base.tag and not is_doubtful(tag) and mirrors(own, originals):
            message = f"This folder looks like a translation, but its pages are read as {base.tag}."
            fix = f'Set `folder = "{layout.top}/{{lang}}"` under [docs] in {SETTINGS_FILE}.'
            yield Finding("language-misread", message, layout.directory / folder, fix=fix)


def _in_folders(
    layout: DocsLayout, places: Collection[str], setting: str | None, listed: dict[str, str]
) -> Languages:
    folders = _by_first_step(filter(None, map(layout.split, places)))
    unmarked = [name for place in places if (name := layout.unmarked_name(place))]
    top_files = {name for name in unmarked if "/" not in name}
    found: dict[str, Language] = {}
    findings = []
    for folder in sorted(folders.keys() - top_files):
        tag = canonical_tag(folder)
        if tag in found:
            message = f"{layout.folder(found[tag].spelling)}/ is also {tag}, so this folder is not read."
            fix = "Merge the two folders."
            findings.append(Finding("language-twice", message, layout.directory / folder, fix=fix))
        elif tag:
            found[tag] = Language(tag, folder)
    outside = [name for name in unmarked if not canonical_tag(name.partition("/")[0])]
    is_mirrored = any(mirrors(folders[language.spelling], outside) for language in found.values())
    base = _choose_base(layout, found, setting, has_top_pages=is_mirrored or any(map(is_page, top_files)))
    base_names = folders.get(base.spelling, []) if base.spelling else unmarked
    # A folder in the base language's own menu, as `eu/` in a guide to privacy law, is likely a topic too.
    in_menu = () if base.spelling else texts_in(layout.mkdocs.settings.get("nav"))
    topics = {entry.removeprefix("./").partition("/")[0] for entry in in_menu}
    others = tuple(
        language
        for tag, language in sorted(found.items())
        if language != base
        and (
            tag in listed
            or not (is_doubtful(tag) or language.spelling in topics)
            or mirrors(folders[language.spelling], base_names)
        )
    )
    for folder in sorted(folders) if base.spelling else ():
        if not canonical_tag(folder) and mirrors(folders[folder], base_names):
            message = "This folder looks like a translation, but its name is not a language tag."
            fix = "Name it like ja, pt-BR or zh-CN."
            path = layout.directory / folder
            findings.append(Finding("language-unknown", message, path, fix=fix, level="warning"))
    findings += _suffixes_taken_for_the_base(layout, base, base_names, {*found, *listed})
    return Languages(layout, base, others, tuple(findings))


def _suffixes_taken_for_the_base(
    layout: DocsLayout, base: Language, names: list[str], known: Collection[str]
) -> Iterator[Finding]:
    pages = [name for name in names if is_page(name)]
    tags = language_suffixes(pages, known).keys() - {base.tag}
    if layout.mkdocs.files and not base.spelling:
        # MkDocs publishes `client.cs.md` as a page of its own, and it may well be about C#.
        tags -= _WORDS.difference(known)
    for name in pages if tags else ():
        tag = canonical_tag(split_suffix(name)[0])
        if tag in tags:
            message = f"The name of this page says that it is in {tag}, but it is read as {base.tag}."
            fix = (
                f"Move it to {layout.place(tag, split_suffix(name)[1])}. If all languages are suffixes, "
                f'set `folder = "{layout.folder(base.spelling)}"` under [docs] in {SETTINGS_FILE}.'
            )
            yield Finding("language-misread", message, layout.path(base.spelling, name), fix=fix)


def _choose_base(
    layout: DocsLayout, found: dict[str, Language], setting: str | None, has_top_pages: bool
) -> Language:
    tag = canonical_tag(setting or "en")
    if tag in found:
        return found[tag]
    english = [language for language in found.values() if language.primary == "en"]
    if not setting and english:
        return english[0]
    if tag and (not found or has_top_pages):
        may_lie_at_top = layout.folder("") == layout.top
        return Language(tag, "" if may_lie_at_top else tag)
    if not setting and len(found) == 1:
        return next(iter(found.values()))
    raise _no_base(layout, f"{layout.top}/ has no folder for the base language, {setting or 'en'}.", found)


def _no_base(layout: DocsLayout, message: str, tags: Iterable[str]) -> SpecmillError:
    fix = f"Set `base` under [translations] in {SETTINGS_FILE} to one of: {', '.join(tags) or 'en'}."
    return SpecmillError(Finding("base-language-unknown", message, layout.directory, fix=fix))


def _by_first_step(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for step, rest in pairs:
        groups.setdefault(step, []).append(rest)
    return groups


_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?![0-9])")
_NUMBER = re.compile(r"([0-9]++(?:\.[0-9]++)*+)(?![A-Za-z])((?:[-_][0-9]++(?![A-Za-z]))*)")
_MOST_SUGGESTION_CANDIDATES = 50


def _prefix(name: str) -> tuple[tuple[str, str], str] | None:
    """The folder with the number or date that starts the file's name, and any further numbers."""
    folder, file = posixpath.split(unicodedata.normalize("NFKC", stem(name)))
    if date := _DATE.match(file):
        return (folder, date[0]), ""
    if number := _NUMBER.match(file):
        first, further = (re.sub("(?<![0-9])0+(?=[0-9])", "", digits) for digits in number.groups())
        return (folder, first), further.replace("_", "-")
    return None


class Sources:
    """The base language's pages, indexed by each thing that a translation can be paired on."""

    def __init__(self, languages: Languages, pages: Mapping[str, Page]) -> None:
        self._languages = languages
        self._pages = pages
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._by_content: dict[str, list[str]] = defaultdict(list)
        self._by_prefix: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
        for name, page in pages.items():
            self._by_stem[stem(name).casefold()].append(name)
            self._by_content[fingerprint(page.outline.sections)].append(name)
            if prefix := _prefix(name):
                self._by_prefix[prefix[0]].append((name, prefix[1]))

    def at_path(self, name: str) -> str | None:
        return name if name in self._pages else _only(self._by_stem.get(stem(name).casefold(), []))

    def named(self, written: str, language: Language, name: str) -> str | None:
        """The page meant by a `source` in the translation `name`: written from the base's folder, the
        repo, `docs/`, the translation's folder, or the same folder of the base."""
        written = unicodedata.normalize("NFC", written.strip()).replace("\\", "/")
        layout, base = self._languages.layout, self._languages.base
        base_folder, folder = layout.folder(base.spelling), posixpath.dirname(name)
        beside = f"{layout.folder(language.spelling)}/{folder}"
        for start in (base_folder, "", layout.top, beside, f"{base_folder}/{folder}"):
            place = posixpath.normpath(posixpath.join(start, written.lstrip("/")))
            mentioned, found = self._languages.locate(place) or (None, "")
            is_base = mentioned == base or (not mentioned and self._languages.base_is_unmarked)
            if is_base and (source := self.at_path(found)):
                return source
        return None

    def with_prefix(self, name: str) -> str | None:
        if not (prefix := _prefix(name)):
            return None
        key, further = prefix
        alike = self._by_prefix.get(key, [])
        if len(alike) == 1 and not (further and alike[0][1]):
            return alike[0][0]
        return _only([source for source, theirs in alike if theirs == further])

    def claims(self, pages: Iterable[Page]) -> dict[str, list[Page]]:
        """For each source, the pages of one language that claim it, the strongest claim first."""
        found: dict[str, list[Page]] = {}
        grounds: list[Callable[[Page], str | None]] = [
            lambda page: (to := page.outline.declared_source) and self.named(to, page.language, page.name),
            lambda page: self.at_path(record.source) if (record := page.outline.record) else None,
            lambda page: self.at_path(page.name),
            lambda page: self._renamed(page, taken=found),
            lambda page: self.with_prefix(page.name),
        ]
        for ground in grounds:
            claimed = {page: ground(page) for page in pages}
            for page in sorted(claimed, key=lambda page: (page.name != claimed[page], page.name)):
                if source := claimed[page]:
                    found.setdefault(source, []).append(page)
            pages = [page for page, source in claimed.items() if not source]
        return found

    def _renamed(self, page: Page, taken: Container[str]) -> str | None:
        """The source that has, under another name, the content that the page's record describes."""
        if not (record := page.outline.record):
            return None
        # Versions of the specification share most of their content, which proves no rename.
        versions = version_of(record.source), version_of(page.name)
        alike = self._by_content.get(fingerprint(record.sections), [])
        return _only([name for name in alike if name not in taken and version_of(name) in versions])


def _only(names: Sequence[str]) -> str | None:
    return names[0] if len(names) == 1 else None


class Suggestions:
    """Finds the likely source of an orphan among the sources that have no translation."""

    def __init__(self, sources: Mapping[str, Page], claims: Mapping[str, list[Page]]) -> None:
        self._by_clue: dict[str, list[Page]] = defaultdict(list)
        for source in (source for name, source in sources.items() if not claims.get(name)):
            for clue in self._clues(source, source.outline.sections):
                self._by_clue[clue].append(source)

    @staticmethod
    def _clues(page: Page, hashed: Sequence[Stamp]) -> list[str]:
        folder, file = posixpath.split(stem(page.name))
        hashes = [section.hash for section in hashed if section.level]
        return [f"file {file}", *hashes, " ".join(_skeleton(page)), f"folder {folder}"]

    def likely_source(self, orphan: Page) -> Page | None:
        record = orphan.outline.record
        recorded = record.sections if record else ()
        candidates = dict.fromkeys(
            source
            for clue in self._clues(orphan, recorded)
            for source in self._by_clue.get(clue, [])[:_MOST_SUGGESTION_CANDIDATES]
        )
        hashes = {section.hash for section in recorded if section.level}
        skeleton = SequenceMatcher(None, b=_skeleton(orphan))
        name = SequenceMatcher(None, b=stem(orphan.name))

        def likeness(source: Page) -> float:
            shared = sum(section.hash in hashes for section in source.outline.sections)
            skeleton.set_seq1(_skeleton(source))
            name.set_seq1(stem(source.name))
            return 3 * shared / (len(hashes) or 1) + 2 * skeleton.quick_ratio() + name.quick_ratio()

        best = max(candidates, key=likeness, default=None)
        return best if best and likeness(best) > 1.2 else None


def _skeleton(page: Page) -> list[str]:
    return [f"{section.level}{section.shape}" for section in page.outline.sections[1:]]


_Planned = Mapping[Path, bytes | None]


@dataclass(eq=False)
class Tree:
    repo: Repo
    settings: TranslationSettings
    languages: Languages
    pages: dict[str, dict[str, Page]] = field(default_factory=dict)
    """By language tag, then by name."""
    files: dict[str, dict[str, Path]] = field(default_factory=dict)
    """What is neither a page nor a PO file of ours, by language tag, then by name."""
    shared: dict[str, Path] = field(default_factory=dict)
    """The files that lie beside the languages' folders, by name. Pages among them are not read."""
    catalogs: dict[tuple[str, str], Path] = field(default_factory=dict)
    """The `schema.po`, `site.po` and `glossary.po` files that exist, by language tag and name."""
    claims: dict[str, dict[str, list[Page]]] = field(default_factory=dict)
    """By language tag, then by source: the translation, then any rival for its place."""
    findings: list[Finding] = field(default_factory=list)
    """What is wrong with folders, links to files, and source pages."""
    ignored_pages: list[Path] = field(default_factory=list)
    """The pages that were not read because git ignores them."""

    @property
    def layout(self) -> DocsLayout:
        return self.languages.layout

    @property
    def sources(self) -> dict[str, Page]:
        """The pages of the base language, by name."""
        return self.pages[self.languages.base.tag]

    @cached_property
    def is_for_mkdocs(self) -> bool:
        """Whether the pages are written for the repo's own MkDocs site, and not for GitHub."""
        if written := read_table(self.repo.root, "docs", DocsSettings).markdown:
            return written == "mkdocs"
        languages, mkdocs = self.languages, self.layout.mkdocs
        if not mkdocs.files or "specmill" in mkdocs.plugins:
            return False
        base_folder = self.repo.root / self.layout.folder(languages.base.spelling)
        is_all_in_docs_dir = base_folder == mkdocs.docs_dir and not languages.others
        return languages.base_is_unmarked or is_all_in_docs_dir or bool(mkdocs.languages)

    @cached_property
    def source_index(self) -> Sources:
        return Sources(self.languages, self.sources)

    def path_of(self, language: Language, name: str) -> Path:
        """Where a language's page or file of that name lies, or else would."""
        page = self.pages.get(language.tag, {}).get(name)
        return page.path if page else self.layout.path(language.spelling, name)

    def locate(self, path: Path) -> tuple[Language | None, str]:
        """The language and the name at a path that the user gave. Neither needs to exist yet.

        For a folder, the name is the start of its pages' names. A folder that holds every language has none.
        """
        layout, languages = self.layout, self.languages
        real = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if not real.is_relative_to(layout.directory.resolve()):
            fix = f"Name a page or folder such as {layout.place('ja', 'index.md')}."
            message = f"This is not under {layout.top}/."
            raise SpecmillError(Finding("path-outside-docs", message, path, fix=fix))
        steps = real.relative_to(layout.directory.resolve()).parts
        place = unicodedata.normalize("NFC", as_text("/".join((layout.top, *steps))))
        in_folders = isinstance(layout, Folders)
        if not steps or not (in_folders or is_page(place) or real.suffix == ".po"):
            return None, layout.unmarked_name(place) or ""
        spelling, name = layout.split(place) or (steps[0] if len(steps) == 1 else "", "")
        tag = canonical_tag(spelling)
        if tag and (in_folders or languages.get(tag) or not (is_doubtful(tag) or real.exists())):
            return languages.get(tag) or Language(tag, spelling), name
        if languages.base_is_unmarked:
            return languages.base, layout.unmarked_name(place) or ""
        message = f"{spelling} is not a language tag." if spelling else "No language's pages lie here."
        fix = f"Name a folder such as {layout.folder('ja')} or {layout.folder('pt-BR')}."
        raise SpecmillError(Finding("language-unknown", message, path, fix=fix))

    def translation(self, tag: str, source: str) -> Page | None:
        """The page that translates a source, given by its name, into a language. For the base, the source."""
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
        page.source, page.address = source, self.sources[source].address

    def is_exempt(self, source: str) -> bool:
        """Whether a source stays in the base language on purpose, or is generated."""
        outline = self.sources[source].outline
        return outline.exempt or outline.generated or any(fnmatchcase(source, glob) for glob in self._globs)

    @cached_property
    def _globs(self) -> list[str]:
        globs = []
        base_folder = f"{self.layout.folder(self.languages.base.spelling)}/"
        for written in self.settings.untranslated:
            glob = unicodedata.normalize("NFC", written).removeprefix("./").strip("/")
            for start in (base_folder, base_folder.removeprefix(f"{self.layout.top}/")):
                glob = glob.removeprefix(start)
            globs += [glob, f"{glob}/*", glob.replace("**/", "")]
        return globs


def read_languages(repo: Repo) -> Languages:
    """The languages alone, for which no page is opened."""
    layout = docs_layout(repo)
    places = _places_of(layout, _list_docs(repo, layout))
    return find_languages(layout, places, translation_settings(repo.root).base)


def read_tree(repo: Repo, planned: _Planned | None = None) -> Tree:
    """Reads and pairs every page. One that cannot be read has a `fault`, and stops nothing.

    With `planned`, it is the tree as it will be once those pages are written.
    """
    layout, settings = docs_layout(repo), translation_settings(repo.root)
    listing, planned = _list_docs(repo, layout), planned or {}
    for path in planned:
        listing.files[unicodedata.normalize("NFC", as_text(relative_name(path, layout.directory)))] = path
    listing.files = {name: path for name, path in listing.files.items() if planned.get(path, b"") is not None}
    languages = find_languages(layout, _places_of(layout, listing), settings.base)
    tree = Tree(repo, settings, languages)
    if listing.findings and tree.is_for_mkdocs:
        _follow_links(tree, listing)
    tree.findings = [*languages.findings, *listing.findings]
    tree.ignored_pages = [path for path in listing.ignored if is_page(path.name)]
    _read_pages(tree, _sort_files(tree, listing), planned)
    faults = (source.fault for source in tree.sources.values() if source.fault)
    tree.findings = list(repo.rule_levels.apply([*tree.findings, *faults]))
    for language in languages.others:
        tree.claims[language.tag] = tree.source_index.claims(tree.pages[language.tag].values())
        for name, (page, *_) in tree.claims[language.tag].items():
            page.source = name
    for pages in tree.pages.values():
        for page in pages.values():
            page.address = address_of(page.source or page.name, tree.sources)
    return tree


def published_folders(repo: Repo, layout: DocsLayout) -> list[Path]:
    """The folders that a symbolic link may lead into: the docs' and the schemas'."""
    schemas = [home for home in repo.layout.homes if home != repo.root]
    if not schemas:
        # The versions lie at the repo's root, where not all is meant for the site.
        schemas = [version.folder for version in repo.layout.versions if version.folder]
    return [layout.directory, *schemas]


def _list_docs(repo: Repo, layout: DocsLayout) -> Listing:
    """The project's files under the docs' folder, by their name there."""
    theme = layout.mkdocs.theme_folder
    repo.files.require_checked_out([layout.directory, theme] if theme else [layout.directory])
    listing = repo.files.walk(layout.directory, published_folders(repo, layout))
    # The theme's folder may lie among the docs, and its templates are nobody's pages.
    templates = {path for path in listing.files.values() if path.suffix == ".html" and theme in path.parents}
    listing.files = {name: path for name, path in listing.files.items() if path not in templates}
    return listing


def _follow_links(tree: Tree, listing: Listing) -> None:
    """Adds what the base language links to elsewhere in the repo, such as the README, as MkDocs does."""
    repo, languages = tree.repo, tree.languages
    for name, path in repo.files.walk(tree.layout.directory, [repo.root]).files.items():
        language, _ = languages.locate(f"{tree.layout.top}/{name}") or (None, "")
        if name not in listing.files and language in (None, languages.base):
            listing.files[name] = path
            listing.findings = [each for each in listing.findings if each.path not in (path, *path.parents)]


def _places_of(layout: DocsLayout, listing: Listing) -> list[str]:
    """The places of the files, and of the folders that are still empty, since a language starts as one."""
    if not layout.directory.is_dir():
        return []
    used = {name.partition("/")[0] for name in listing.files}
    used |= {path.relative_to(layout.directory).parts[0] for path in listing.ignored}
    with os.scandir(layout.directory) as entries:
        folders = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    empty = [layout.folder(name) for name in folders if name not in used]
    return [*(f"{layout.top}/{name}" for name in listing.files), *(f"{place}/" for place in empty)]


def _sort_files(tree: Tree, listing: Listing) -> dict[tuple[Language, str], Path]:
    """Gives each file to its language, and returns the pages."""
    languages = tree.languages
    by_language: dict[Language, dict[str, Path]] = {language: {} for language in languages}
    unread = {finding.path for finding in languages.findings if finding.rule == "language-twice"}
    for listed, path in listing.files.items():
        located = languages.locate(f"{tree.layout.top}/{listed}")
        if not located or (unread and not unread.isdisjoint(path.parents)):
            continue
        language, name = located
        if not (language or languages.base_is_unmarked):
            tree.shared[name] = path
            continue
        own = by_language[language or languages.base]
        if name in own and is_page(name):
            message = f"{tree.repo.relative(own[name])} is the same page, so this file is not read."
            tree.findings.append(Finding("page-twice", message, path, fix="Keep one of the two."))
        own.setdefault(name, path)
    pages = {}
    for language, own in by_language.items():
        tree.pages[language.tag], tree.files[language.tag] = {}, {}
        for name, path in sorted(own.items()):
            if is_page(name):
                pages[language, name] = path
            elif name in CATALOGS:
                tree.catalogs[language.tag, name] = path
            else:
                tree.files[language.tag][name] = path
    return pages


def _read_pages(tree: Tree, paths: dict[tuple[Language, str], Path], planned: _Planned) -> None:
    contents = []
    for (language, name), path in paths.items():
        try:
            data = _content(path) if (new := planned.get(path)) is None else new
        except OSError as error:
            tree.findings.append(Finding("file-unreadable", f"Cannot read it: {error.strerror}.", path))
        else:
            contents.append((language, name, path, data, digest(data)))
    cache = CachedTable(tree.repo.cache("pages"), "outlines", Outline)
    # An .md and an .mdx page of the same bytes are read differently.
    outlines = cache.get_many({key + name[-1]: (data, path) for _, name, path, data, key in contents}, _parse)
    cache.save()
    syntax = template_syntax(tree.layout.mkdocs)
    for language, name, path, data, key in contents:
        outline = outlines[key + name[-1]]
        record = outline.record
        if record and record.language != language.tag and tree.languages.get(record.language):
            record = None
        source = name if language == tree.languages.base else None
        tree.pages[language.tag][name] = Page(
            language, name, path, data, key, outline, record, source, "", syntax
        )


def _content(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(min(os.fstat(stream.fileno()).st_size, MAX_PAGE_BYTES) + 1)


def _parse(pages: list[tuple[bytes, Path]]) -> list[Outline]:
    # The parser is slow to import, and is not needed while the cache knows every page.
    from specmill.docs.page import read_outlines

    return read_outlines(pages)
