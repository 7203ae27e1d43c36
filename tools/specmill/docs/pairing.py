"""Decides which source a translation belongs to."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from difflib import SequenceMatcher

from specmill.docs.languages import Language, Languages
from specmill.docs.names import stem, version_of
from specmill.docs.page import Page
from specmill.docs.record import Stamp, fingerprint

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
