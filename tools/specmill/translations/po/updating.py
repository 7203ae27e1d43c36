"""Writes each language's `schema.po`."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language
from specmill.repo.journal import content, write_together
from specmill.repo.lock import records_lock
from specmill.repo.root import Repo
from specmill.translations.po import catalog
from specmill.translations.po.file import PoEntry, PoFile, new_po, parse_po, po_error, read_po

_COMMENT = "The schemas' descriptions, kept by `specmill translations update-po`."


def update_catalogs(
    repo: Repo, languages: Iterable[Language], machine: bool | None = None
) -> tuple[list[Path], list[Finding]]:
    """The PO files that were written, and a finding for each that cannot be read. `machine` says whether a
    machine translated them; None keeps what each entry says."""
    descriptions = _all_descriptions(repo)
    files, findings = {}, []
    with records_lock(repo):
        for language in languages:
            path = catalog.catalog_path(repo, language)
            try:
                data = updated_catalog(repo, language, machine).to_bytes()
                if data != content(path) and (descriptions or path.is_file()):
                    files[path] = data
            except SpecmillError as error:
                findings.append(error.finding)
        write_together(repo, {path.resolve(): data for path, data in files.items()})
    return list(files), findings


def updated_catalog(repo: Repo, language: Language, machine: bool | None = None) -> PoFile:
    """The language's `schema.po`, with an entry for each description."""
    path = catalog.catalog_path(repo, language)
    if not path.resolve().is_relative_to(repo.root.resolve()):
        raise po_error("This is a link to a place outside the repo.", path, 1, "Replace it with the file.")
    blank = new_po(language.tag, "schema", _COMMENT)
    po = read_po(path) if path.is_file() else blank
    po.head = po.head or blank.head
    if "CHARSET" in po.header("Content-Type"):
        po.set_header("Content-Type", blank.header("Content-Type"))
    if machine:
        catalog.record_machine(po, catalog.machine_entries(po) | _just_translated(repo, path, po))
        po.set_header(catalog.TRANSLATOR_HEADER, catalog.MACHINE)
    else:
        catalog.record_machine(po, catalog.machine_entries(po) if machine is None else set())
    po.entries = catalog.merged(catalog.without_repeats(po.entries, path), _all_descriptions(repo))
    return po


def _all_descriptions(repo: Repo) -> catalog.Descriptions:
    """Raises unless every version can be read, since the entries of a missing one would become obsolete."""
    repo.layout.require_history()
    descriptions, findings = catalog.schema_descriptions(repo)
    if findings:
        raise SpecmillError(findings[0])
    return descriptions


def _just_translated(repo: Repo, path: Path, po: PoFile) -> set[PoEntry]:
    """The entries that `--machine` speaks of: those translated since the last commit. Where there are
    none, and nothing is known of any entry, it speaks of them all."""
    committed = repo.checkout and repo.checkout.read_object(f"HEAD:{repo.checkout.name(path)}")
    earlier: dict[str, str] = {}
    with suppress(SpecmillError):
        earlier = parse_po(committed or b"", path).translations()
    translated = {entry for entry in po.entries if entry.is_translated}
    fresh = {entry for entry in translated if earlier.get(entry.source) != entry.translation}
    return fresh if fresh or catalog.has_notes(po) else translated
