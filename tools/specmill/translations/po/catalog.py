"""What a language's `schema.po` says of the schemas' descriptions."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from specmill.docs.languages import Language
from specmill.repo.docs_layout import SCHEMA_CATALOG, docs_layout
from specmill.repo.root import Repo
from specmill.translations.po.descriptions import Descriptions
from specmill.translations.po.entry import PoEntry
from specmill.translations.po.file import parse_po
from specmill.translations.po.machine import machine_entries
from specmill.translations.po.merging import by_source, described, without_repeats


@dataclass(frozen=True)
class Coverage:
    """How many of the descriptions one language has translated."""

    total: int
    translated: int
    fuzzy: int
    words_left: int
    stale: bool
    """The file lacks entries that `update-po` would add."""
    machine: bool
    """Some of the translations that readers see are a machine's."""
    machine_translated: int
    """How many."""

    @property
    def percent(self) -> float:
        return 1000 * self.translated // self.total / 10 if self.total else 100.0


def catalog_path(repo: Repo, language: Language) -> Path:
    """Where the language's `schema.po` is, or would be."""
    return docs_layout(repo).path(language.spelling, SCHEMA_CATALOG)


def _read(repo: Repo, language: Language) -> tuple[list[PoEntry], set[str]]:
    path = catalog_path(repo, language)
    return _parse(path.read_bytes(), path) if path.is_file() else ([], set())


@lru_cache(maxsize=64)
def _parse(data: bytes, path: Path) -> tuple[list[PoEntry], set[str]]:
    """The entries, and the texts that a machine translated."""
    po = parse_po(data, path)
    return without_repeats(po.entries, path), {entry.source for entry in machine_entries(po)}


def description_entries(repo: Repo, language: Language, descriptions: Descriptions) -> list[PoEntry]:
    """An entry for each description, as `update-po` would leave it whether or not it has been run.

    A changed description is `fuzzy`, with its earlier text as `previous`. `references` are its places in
    the schemas, and `line` is 0 where the file has nothing for it.
    """
    return list(described(_read(repo, language)[0], descriptions).values())


def description_lookup(repo: Repo, language: Language) -> dict[str, str]:
    """The translation of each description, leaving out those that are empty or fuzzy."""
    return _shown(_read(repo, language)[0])


def _shown(entries: list[PoEntry]) -> dict[str, str]:
    return {text: entry.translation for text, entry in by_source(entries).items() if entry.is_translated}


def machine_descriptions(repo: Repo, language: Language) -> set[str]:
    """The descriptions that readers see in a machine's translation."""
    entries, by_machine = _read(repo, language)
    return by_machine & _shown(entries).keys()


def coverage(repo: Repo, language: Language, descriptions: Descriptions) -> Coverage:
    """How much of `descriptions` the language has translated."""
    entries, by_machine = _read(repo, language)
    live = {text: entry for text, entry in by_source(entries).items() if not entry.obsolete}
    done = _shown(entries).keys() & descriptions.keys()
    left = [text for text in descriptions if text not in done]
    return Coverage(
        total=len(descriptions),
        translated=len(done),
        fuzzy=sum(text in live and bool(live[text].translation.strip()) for text in left),
        words_left=sum(len(text.split()) for text in left),
        stale=any(text not in live for text in left),
        machine=bool(done & by_machine),
        machine_translated=len(done & by_machine),
    )
