"""Writes each language's `schema.po`."""

from collections.abc import Iterable
from pathlib import Path

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language
from specmill.repo.root import Repo
from specmill.translations.po.catalog import catalog_path
from specmill.translations.po.descriptions import Descriptions, schema_descriptions
from specmill.translations.po.file import new_po, read_po
from specmill.translations.po.machine import machine_entries, name_machine, record_machine
from specmill.translations.po.merging import merged, without_repeats

_COMMENT = "The schemas' descriptions, kept by `specmill translations update-po`."


def update_catalogs(
    repo: Repo, languages: Iterable[Language], machine: bool | None = None
) -> tuple[list[Path], list[Finding]]:
    """The PO files that were written, and a finding for each that cannot be read. `machine` says whether a
    machine translated them; None keeps what each entry says."""
    descriptions, findings = schema_descriptions(repo)
    if findings:
        raise SpecmillError(findings[0])
    written = []
    for language in languages:
        path = catalog_path(repo, language)
        try:
            if (descriptions or path.is_file()) and _update(path, language, descriptions, machine):
                written.append(path)
        except SpecmillError as error:
            findings.append(error.finding)
    return written, findings


def _update(path: Path, language: Language, descriptions: Descriptions, machine: bool | None) -> bool:
    """Whether the file had to be written."""
    blank = new_po(language.tag, "schema", _COMMENT)
    po = read_po(path) if path.is_file() else blank
    before = (po.head, po.entries)
    po.head = po.head or blank.head
    if "CHARSET" in po.header("Content-Type"):
        po.set_header("Content-Type", blank.header("Content-Type"))
    if machine:
        record_machine(po, {entry for entry in po.entries if entry.is_translated} | machine_entries(po))
        name_machine(po)
    else:
        record_machine(po, machine_entries(po) if machine is None else set())
    po.entries = merged(without_repeats(po.entries, path), descriptions)
    if (po.head, po.entries) == before:
        return False
    write_atomically(path, po.to_bytes())
    return True
