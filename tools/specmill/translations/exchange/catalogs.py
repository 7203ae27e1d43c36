"""The texts of an exported file that are in no page: the schemas' descriptions, and the site's own words."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from specmill.core.findings import SpecmillError
from specmill.docs.languages import Language
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import SCHEMA_CATALOG, SITE_CATALOG
from specmill.translations.po.catalog import (
    by_source,
    description_entries,
    machine_entries,
    record_machine,
    schema_descriptions,
)
from specmill.translations.po.file import FUZZY, PoEntry, PoFile, new_po, read_po
from specmill.translations.po.updating import updated_catalog

EXPORTED_CATALOGS = (SCHEMA_CATALOG, SITE_CATALOG)


def catalog_entries(
    tree: Tree, language: Language, name: str, site_words: Sequence[PoEntry]
) -> list[PoEntry]:
    """An entry for each text that the catalog should have. `site_words` are those that specmill lacks."""
    if name == SCHEMA_CATALOG:
        descriptions, unreadable = schema_descriptions(tree.repo, tree.save_cache)
        if unreadable:
            raise SpecmillError(unreadable[0])
        entries = description_entries(tree.repo, language, descriptions)
        return [replace(entry, notes=("schema description: keep each {@link Name}",)) for entry in entries]
    known = by_source(_site_catalog(tree, language).entries)
    note = "words of the site: keep each {0}"
    return [
        replace(known.get(each.source, each), notes=(note, *each.notes), obsolete=False)
        for each in site_words
    ]


def with_translations(
    tree: Tree,
    language: Language,
    name: str,
    given: Mapping[str, str],
    seen: Collection[str],
    machine: bool | None,
) -> bytes:
    """The catalog with the `given` translations. `seen` are the other texts that the file agrees with."""
    po = updated_catalog(tree.repo, language) if name == SCHEMA_CATALOG else _site_catalog(tree, language)
    record_machine(po, machine_entries(po))
    known = by_source(po.entries)
    changed = {}
    for source, translation in given.items():
        entry = known.get(source) or PoEntry(source)
        flags = tuple(flag for flag in entry.flags if flag != FUZZY)
        changed[entry] = replace(entry, translation=translation, flags=flags, previous=None, obsolete=False)
    po.entries = [changed.pop(entry, entry) for entry in po.entries] + list(changed.values())
    by_machine = {entry for entry in machine_entries(po) if machine is not False or entry.source not in seen}
    record_machine(po, by_machine | {entry for entry in po.entries if machine and entry.source in given})
    return po.to_bytes()


def _site_catalog(tree: Tree, language: Language) -> PoFile:
    path = tree.path_of(language, SITE_CATALOG)
    return read_po(path) if path.is_file() else new_po(language.tag, "site", "The site's own words.")
