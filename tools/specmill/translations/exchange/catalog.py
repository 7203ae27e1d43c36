"""The schemas' descriptions in each language: a gettext PO file beside that language's pages."""

import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from specmill.core.files import digest, write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.cache import Cache
from specmill.docs.languages import Language
from specmill.repo.root import Repo

if TYPE_CHECKING:
    from babel.messages import Catalog

CATALOG = "schema.po"
MACHINE = "machine translation"
"""The `Last-Translator` of a file that a machine filled. Editors put a person's name there on saving."""

# Babel can neither read nor soundly write gettext's `#|` lines, so a comment holds the earlier text.
_PREVIOUS_ID = re.compile(r"^#~?\|.*", re.M)
_FORMAT_FLAG = re.compile(rb"^#,.* python-(?:brace-)?format", re.M)

Descriptions = Mapping[str, list[str]]
"""Each description, with the places in the schemas that have it."""


@dataclass(frozen=True)
class Coverage:
    total: int
    translated: int
    fuzzy: int
    words_left: int
    stale: bool
    """The file lacks entries that `update-po` would add."""
    machine: bool

    @property
    def percent(self) -> float:
        return 1000 * self.translated // self.total / 10 if self.total else 100.0


def catalog_path(repo: Repo, language: Language) -> Path:
    return repo.docs_dir / language.folder / CATALOG


def schema_descriptions(repo: Repo, save_cache: bool = True) -> tuple[Descriptions, list[Finding]]:
    """The descriptions of every version, newest first, and a finding for each schema that cannot be read."""
    files = sorted(path for path in repo.schema_dir.glob("[!.]*/**/*.json") if path.is_file())
    key = digest(*(part for path in files for part in (ascii(repo.relative(path)), path.read_bytes())))
    cache = Cache(repo, "descriptions", dict[str, list[str]])
    findings: list[Finding] = []
    descriptions = cache.get(key, partial(_extract, repo, findings))
    if save_cache and not findings:
        cache.save()
    return descriptions, findings


def _extract(repo: Repo, findings: list[Finding]) -> dict[str, list[str]]:
    found: dict[str, dict[str, None]] = {}
    for version in reversed(repo.versions()):
        from specmill.schema.load import load_version

        try:
            schema = load_version(repo, version)
        except SpecmillError as error:
            findings.append(error.finding)
            continue
        for name, definition in {schema.root_name or "Root": schema.root, **schema.definitions}.items():
            for node in definition.walk():
                if (text := node.get("description", "")).strip() and node.origin.file:
                    inside = node.origin.pointer.removeprefix(definition.origin.pointer)
                    place = re.sub(r"[\s:-]+", "_", name + inside.replace("/properties/", "."))
                    found.setdefault(text, {})[place] = None
    return {text: list(places) for text, places in found.items()}


def _read(path: Path) -> "Catalog":
    from babel.messages.pofile import PoFileError, read_po

    try:
        text = path.read_text(encoding="utf-8-sig")
        return read_po(io.StringIO(_PREVIOUS_ID.sub("", text)), abort_invalid=True)
    except UnicodeDecodeError as error:
        finding = Finding("po-invalid", "The file is not UTF-8.", path, 1, fix="Save it as UTF-8.")
        raise SpecmillError(finding) from error
    except (PoFileError, ValueError, IndexError) as error:
        line = error.lineno + 1 if isinstance(error, PoFileError) else 1
        fix = "Correct it, or restore the file from git."
        raise SpecmillError(Finding("po-invalid", f"Not a PO file: {error}.", path, line, fix=fix)) from error


def _entries(repo: Repo, language: Language, save_cache: bool) -> dict[str, tuple[str, bool]]:
    """For each description in the file, its translation and whether that is fuzzy."""
    path = catalog_path(repo, language)
    if not path.is_file():
        return {}

    def read() -> dict[str, tuple[str, bool]]:
        return {str(m.id): (str(m.string or ""), m.fuzzy) for m in _read(path) if m.id and not m.pluralizable}

    cache = Cache(repo, f"catalog-{language.tag}", dict[str, tuple[str, bool]])
    entries = cache.get(digest(path.read_bytes()), read)
    if save_cache:
        cache.save()
    return entries


def description_lookup(repo: Repo, language: Language, save_cache: bool = False) -> dict[str, str]:
    """The translation of each description, leaving out those that are empty or fuzzy."""
    entries = _entries(repo, language, save_cache)
    return {
        text: translated for text, (translated, fuzzy) in entries.items() if translated.strip() and not fuzzy
    }


def is_machine_translated(repo: Repo, language: Language) -> bool:
    path = catalog_path(repo, language)
    return path.is_file() and f'\n"Last-Translator: {MACHINE}'.encode() in path.read_bytes()


def coverage(repo: Repo, language: Language, descriptions: Descriptions, save_cache: bool = True) -> Coverage:
    entries = _entries(repo, language, save_cache)
    filled = {text: fuzzy for text, (translated, fuzzy) in entries.items() if translated.strip()}
    left = [text for text in descriptions if filled.get(text, True)]
    return Coverage(
        total=len(descriptions),
        translated=len(descriptions) - len(left),
        fuzzy=sum(text in filled for text in left),
        words_left=sum(len(text.split()) for text in left),
        stale=any(text not in entries for text in left),
        machine=is_machine_translated(repo, language),
    )


def update_catalogs(
    repo: Repo, languages: Iterable[Language], machine: bool | None = None
) -> tuple[list[Path], list[Finding]]:
    """The PO files that were written, and a finding for each that cannot be read. `machine` says whether a
    machine translated them; None keeps what each file says."""
    descriptions, findings = schema_descriptions(repo)
    if findings:
        raise SpecmillError(findings[0])
    written = []
    for language in languages:
        path = catalog_path(repo, language)
        try:
            if (descriptions or path.is_file()) and (data := _updated(path, language, descriptions, machine)):
                write_atomically(path, data)
                written.append(path)
        except SpecmillError as error:
            findings.append(error.finding)
    return written, findings


def _updated(
    path: Path, language: Language, descriptions: Descriptions, machine: bool | None
) -> bytes | None:
    """The PO file with an entry for each description. No translation is dropped: one whose description is
    gone is kept as obsolete, and is offered, as fuzzy, for the description that took its place.
    None if the file needs no change."""
    from babel.messages import Catalog, Message
    from babel.messages.pofile import write_po

    if path.is_file():
        catalog = _read(path)
        present = {m.id: {place for place, _ in m.locations} for m in catalog if m.id}
        if (
            present == {text: set(places) for text, places in descriptions.items()}
            and machine in (None, catalog.last_translator == MACHINE)
            and not _FORMAT_FLAG.search(path.read_bytes())
        ):
            return None
    else:
        catalog = Catalog(
            locale=language.locale,
            header_comment="# The schemas' descriptions, kept by `specmill translations update-po`.",
            project="schema",
            version="all versions",
            msgid_bugs_address=" ",
            last_translator=" ",
            language_team=language.tag,
            revision_date=datetime.now(UTC),
            fuzzy=False,
        )
    catalog.charset = "utf-8"
    if machine is not None and machine != (catalog.last_translator == MACHINE):
        catalog.last_translator = MACHINE if machine else " "
    known = {m.id: m for m in (*catalog.obsolete.values(), *catalog) if m.id}
    by_place = {
        place: message
        for message in reversed(list(catalog))
        if message.string
        for place, _ in message.locations
    }
    for message in list(catalog):
        if message.id:
            catalog.delete(message.id, message.context)
    for text, places in descriptions.items():
        message = known.pop(text, None) or Message(text)
        if not message.fuzzy:
            message.auto_comments = []
        if not message.string and (before := next(filter(None, map(by_place.get, places)), None)):
            message.string = before.string
            message.auto_comments = [*before.auto_comments] if before.fuzzy else [f"Was: {before.id}"]
            message.flags.add("fuzzy")
        message.locations = [(place, None) for place in places]
        # Babel takes a % or braces in a description for placeholders, which editors would then enforce.
        message.flags -= {"python-format", "python-brace-format"}
        catalog[text] = message
    catalog.obsolete = {text: message for text, message in known.items() if message.string}  # type: ignore[misc]
    written = io.BytesIO()
    write_po(written, catalog)
    return written.getvalue()
