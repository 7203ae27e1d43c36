"""Writes each language's `schema.po`."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language
from specmill.repo.lock import records_lock
from specmill.repo.root import Repo
from specmill.translations.po.catalog import catalog_path
from specmill.translations.po.descriptions import Descriptions, schema_descriptions
from specmill.translations.po.entry import PoEntry
from specmill.translations.po.file import PoFile, new_po, parse_po, po_error, read_po
from specmill.translations.po.machine import has_notes, machine_entries, name_machine, record_machine
from specmill.translations.po.merging import merged, without_repeats

_COMMENT = "The schemas' descriptions, kept by `specmill translations update-po`."


def update_catalogs(
    repo: Repo, languages: Iterable[Language], machine: bool | None = None
) -> tuple[list[Path], list[Finding]]:
    """The PO files that were written, and a finding for each that cannot be read. `machine` says whether a
    machine translated them; None keeps what each entry says."""
    repo.layout.require_history()
    descriptions, findings = schema_descriptions(repo)
    if findings:
        raise SpecmillError(findings[0])
    written = []
    with records_lock(repo):
        for language in languages:
            path = catalog_path(repo, language)
            try:
                if (descriptions or path.is_file()) and _update(repo, path, language, descriptions, machine):
                    written.append(path)
            except SpecmillError as error:
                findings.append(error.finding)
    return written, findings


def _update(
    repo: Repo, path: Path, language: Language, descriptions: Descriptions, machine: bool | None
) -> bool:
    """Whether the file had to be written."""
    if not path.resolve().is_relative_to(repo.root.resolve()):
        raise po_error("This is a link to a place outside the repo.", path, 1, "Replace it with the file.")
    blank = new_po(language.tag, "schema", _COMMENT)
    po = read_po(path) if path.is_file() else blank
    before = (po.head, po.entries)
    po.head = po.head or blank.head
    if "CHARSET" in po.header("Content-Type"):
        po.set_header("Content-Type", blank.header("Content-Type"))
    if machine:
        record_machine(po, machine_entries(po) | _just_translated(repo, path, po))
        name_machine(po)
    else:
        record_machine(po, machine_entries(po) if machine is None else set())
    po.entries = merged(without_repeats(po.entries, path), descriptions)
    if (po.head, po.entries) == before:
        return False
    write_atomically(path.resolve(), po.to_bytes())
    return True


def _just_translated(repo: Repo, path: Path, po: PoFile) -> set[PoEntry]:
    """The entries that `--machine` speaks of: those translated since the last commit. Where there are
    none, and nothing is known of any entry, it speaks of them all."""
    committed = repo.checkout and repo.checkout.read_object(f"HEAD:{repo.checkout.name(path)}")
    earlier: dict[str, str] = {}
    with suppress(SpecmillError):
        earlier = parse_po(committed or b"", path).translations()
    translated = {entry for entry in po.entries if entry.is_translated}
    fresh = {entry for entry in translated if earlier.get(entry.source) != entry.translation}
    return fresh if fresh or has_notes(po) else translated
