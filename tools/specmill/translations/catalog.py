"""Reads and updates a language's catalogs: `schema.po` for the schemas' descriptions, and `site.po`.

An entry that a machine translated has a note with a hash of its translation. Editors keep the note, and an
edit breaks the match. In a file without such notes, the `Last-Translator` header speaks for every entry.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import SCHEMA_CATALOG, SITE_CATALOG, docs_layout
from specmill.repo.root import Repo, VersionCache
from specmill.repo.version import Version
from specmill.translations.po_file import FUZZY, PoEntry, PoFile, new_po, parse_po, po_error, read_po

Descriptions = Mapping[str, list[str]]
"""Each description, with the places in the schemas that have it, such as `Retry.attempts`."""
MACHINE = "machine translation"
_TRANSLATOR_HEADER = "Last-Translator"

_ALIKE = 0.6
"""Two descriptions that share this much of their words are one description, reworded."""
_WAS = "Was: "
"""This starts the note in which specmill 0.1 kept the earlier text of a fuzzy entry."""


EXPORTED_CATALOGS = (SCHEMA_CATALOG, SITE_CATALOG)

_COMMENT = "The schemas' descriptions, kept by `specmill translations update-po`."


def schema_descriptions(repo: Repo) -> tuple[Descriptions, list[Finding]]:
    """Returns the descriptions of every version, newest first, and a finding for each unreadable schema."""
    cache = VersionCache(repo, "descriptions", list[tuple[str, str]])
    places_of: dict[str, dict[str, None]] = {}
    findings = []
    for version in reversed(repo.layout.versions):
        try:
            for text, place in cache.remember([version], partial(version_descriptions, version)):
                places_of.setdefault(text, {})[place] = None
        except SpecmillError as error:
            findings.append(error.finding)
    return {text: list(places) for text, places in places_of.items()}, findings


def version_descriptions(version: Version) -> list[tuple[str, str]]:
    """Returns each description of one version, with its place."""
    # The validators are slow to import, and are not needed while the cache knows every version.
    from specmill.schema.load import read_schema

    schema = read_schema(version)
    descriptions = []
    for name, definition in {schema.root_name or "Root": schema.root, **schema.definitions}.items():
        for node in definition.walk():
            text = node.get("description", "")
            if text.strip() and node.origin.file:
                inside = node.origin.pointer.removeprefix(definition.origin.pointer)
                descriptions.append(
                    (text, re.sub(r"[\s:-]+", "_", name + inside.replace("/properties/", ".")))
                )
    return descriptions


def _catalog_path(repo: Repo, language: Language) -> Path:
    """Returns where the language's `schema.po` is, or would be."""
    return docs_layout(repo).path(language.spelling, SCHEMA_CATALOG)


def read_catalog(repo: Repo, language: Language) -> tuple[list[PoEntry], set[str]]:
    """Returns the entries of the language's `schema.po`, and the texts in it that a machine translated."""
    path = _catalog_path(repo, language)
    return _parse(path.read_bytes(), path) if path.is_file() else ([], set())


@lru_cache(maxsize=64)
def _parse(data: bytes, path: Path) -> tuple[list[PoEntry], set[str]]:
    po = parse_po(data, path)
    return without_repeats(po.entries, path), {entry.source for entry in _machine_entries(po)}


def description_entries(repo: Repo, language: Language, descriptions: Descriptions) -> list[PoEntry]:
    """Returns an entry for each description, as `update-po` would leave it, whether or not that has been run.

    A changed description is `fuzzy`, with its earlier text as `previous`. `references` are its places in the
    schemas, and `line` is 0 if the file has nothing for it.
    """
    return list(_described(read_catalog(repo, language)[0], descriptions).values())


def shown_descriptions(repo: Repo, language: Language) -> tuple[dict[str, str], set[str]]:
    """Returns the translations that readers see, by description, and those that a machine translated."""
    entries, by_machine = read_catalog(repo, language)
    shown = {text: entry.translation for text, entry in by_source(entries).items() if entry.is_translated}
    return shown, by_machine & shown.keys()


def _machine_entries(po: PoFile) -> set[PoEntry]:
    """Returns the entries whose translation is as a machine left it."""
    by_header = po.header(_TRANSLATOR_HEADER) == MACHINE and not _has_notes(po)
    return {entry for entry in po.entries if entry.translation and (by_header or _note(entry) in entry.notes)}


def _has_notes(po: PoFile) -> bool:
    """Tells whether the file says for each entry who translated it."""
    return any(map(_machine_notes, po.entries))


def _record_machine(po: PoFile, entries: set[PoEntry]) -> None:
    """Records that a machine translated these entries of the file, and no others."""
    po.entries = [_noted(entry, entry in entries) for entry in po.entries]
    if not entries and po.header(_TRANSLATOR_HEADER) == MACHINE:
        po.set_header(_TRANSLATOR_HEADER, "")


def _machine_notes(entry: PoEntry) -> tuple[str, ...]:
    """Returns an entry's notes about machine translation, which must go wherever its translation goes."""
    return tuple(note for note in entry.notes if note.startswith(f"{MACHINE} "))


def _noted(entry: PoEntry, machine: bool) -> PoEntry:
    """Returns the entry with the note that a machine translated it, or without."""
    present, wanted = _machine_notes(entry), (_note(entry),) if machine else ()
    if present == wanted:
        return entry
    return replace(entry, notes=(*(note for note in entry.notes if note not in present), *wanted))


def _note(entry: PoEntry) -> str:
    """Returns the note which says that a machine wrote just this translation."""
    return f"{MACHINE} {digest(entry.translation)[:8]}"


def without_repeats(entries: Iterable[PoEntry], path: Path) -> list[PoEntry]:
    """Keeps one entry for each text and context, as gettext demands.

    Two live translations of one are refused.
    """
    unique: dict[tuple[str | None, str], PoEntry] = {}
    for entry in entries:
        key = (entry.context, entry.source)
        unique[key] = _joined(unique[key], entry, path) if key in unique else entry
    return list(unique.values())


def _joined(first: PoEntry, second: PoEntry, path: Path) -> PoEntry:
    """Merges two entries for one text. A fuzzy or obsolete translation that loses becomes a comment."""
    better, other = sorted(
        (first, second), key=lambda entry: (not entry.translation, entry.obsolete, entry.fuzzy)
    )
    comments = [*first.comments, *(comment for comment in second.comments if comment not in first.comments)]
    forms = (better.translation, *better.plural_translations)
    lost = [form for form in (other.translation, *other.plural_translations) if form and form not in forms]
    if lost and other.is_translated:
        message = f"This text is translated in another way on line {first.line}."
        raise po_error(message, path, second.line, "Delete one of the two entries.")
    comments += [line for form in lost for line in f"Also translated as: {form}".splitlines()]
    return replace(better, comments=tuple(comments), obsolete=first.obsolete and second.obsolete)


def by_source(entries: Sequence[PoEntry]) -> dict[str, PoEntry]:
    """Returns the entry for each text.

    An entry with a context serves only if the text has no other translation.
    """
    in_context: dict[str, list[PoEntry]] = {}
    for entry in entries:
        if entry.context is not None and not entry.obsolete:
            in_context.setdefault(entry.source, []).append(entry)
    agreed = [group[0] for group in in_context.values() if len({entry.translation for entry in group}) == 1]
    return {entry.source: entry for entry in agreed + [entry for entry in entries if entry.context is None]}


def _described(entries: Sequence[PoEntry], descriptions: Descriptions) -> dict[str, PoEntry]:
    """Returns the entry that each description should have.

    A description without a translation is offered, as fuzzy, the one that stood in its place, or else that of
    a similar description that is gone.
    """
    known = by_source(entries)
    translated = [entry for entry in entries if entry.translation and not entry.obsolete]
    by_place = {place: entry for entry in reversed(translated) for place in entry.references}
    gone = {entry: set(entry.source.split()) for entry in translated if entry.source not in descriptions}
    described = {}
    for text, places in descriptions.items():
        entry = _tidied(known.get(text) or PoEntry(text), places)
        before = next(filter(None, map(by_place.get, places)), None)
        # Tools such as `msgcat --no-location` drop the places, and a renamed type changes them.
        before = before or (None if text in known else _most_alike(text, gone))
        described[text] = (
            _offered(entry, _tidied(before, places)) if before and not entry.translation else entry
        )
    return described


def _most_alike(text: str, candidates: Mapping[PoEntry, set[str]]) -> PoEntry | None:
    """Finds the entry whose source shares the most words with `text`.

    `candidates` maps each entry to its words.
    """
    words = set(text.split())
    shares = {entry: len(words & others) / len(words | others) for entry, others in candidates.items()}
    return max((entry for entry in shares if shares[entry] >= _ALIKE), key=shares.__getitem__, default=None)


def _tidied(entry: PoEntry, places: list[str]) -> PoEntry:
    """Gives an entry its present places, and drops what other tools and older releases have left in it."""
    notes, previous = entry.notes, entry.previous
    if notes and notes[0].startswith(_WAS):
        earlier = " ".join(note for note in notes if note not in _machine_notes(entry)).removeprefix(_WAS)
        notes, previous = _machine_notes(entry), previous or (earlier if entry.fuzzy else None)
    return replace(
        entry,
        notes=notes,
        previous=previous,
        references=entry.references if set(entry.references) == set(places) else tuple(places),
        # Babel takes a % or braces in a description for placeholders, which editors would then enforce.
        flags=tuple(flag for flag in entry.flags if flag not in ("python-format", "python-brace-format")),
        obsolete=False,
    )


def _offered(entry: PoEntry, before: PoEntry) -> PoEntry:
    """Gives an entry the translation of the entry `before` it, as fuzzy."""
    return replace(
        entry,
        translation=before.translation,
        comments=entry.comments or before.comments,
        notes=(*entry.notes, *_machine_notes(before)),
        flags=tuple(dict.fromkeys((FUZZY, *entry.flags))),
        previous=before.previous if before.fuzzy and before.previous else before.source,
        line=entry.line or before.line,
    )


def _merged(entries: Sequence[PoEntry], descriptions: Descriptions) -> list[PoEntry]:
    """Returns the entries of the updated file.

    Those that were there keep their order, and a new one follows the description before it. An entry that is
    no longer needed becomes obsolete if it holds a translator's work.
    """
    described = _described(entries, descriptions)
    known = by_source(entries)
    following: dict[PoEntry | None, list[PoEntry]] = {None: []}
    anchor = None
    for text, entry in described.items():
        if text in known and not known[text].obsolete:
            anchor = known[text]
        following.setdefault(anchor, []).append(entry)
    live, obsolete = following[None], []
    for entry in entries:
        if entry in following:
            live += following[entry]
        elif entry.source in described and known.get(entry.source) is entry:
            continue
        elif entry.source in described and not entry.obsolete:
            live.append(entry)
        elif entry.obsolete:
            obsolete.append(entry)
        elif entry.translation or entry.plural_translations or entry.comments:
            obsolete.append(replace(entry, obsolete=True, references=()))
    return live + obsolete


def update_catalogs(
    repo: Repo, languages: Iterable[Language], machine: bool | None = None
) -> tuple[list[Path], list[Finding]]:
    """Updates each language's `schema.po`. Returns the files written, and a finding for each unreadable one.

    `machine` says whether a machine translated them; None keeps what each entry says.
    """
    # The lock is slow to import, and the commands that only read have no need of it.
    from specmill.repo.journal import content, records_lock, write_together

    descriptions = _all_descriptions(repo)
    files, findings = {}, []
    with records_lock(repo):
        for language in languages:
            path = _catalog_path(repo, language)
            try:
                data = _updated_catalog(repo, language, machine).to_bytes()
                if data != content(path) and (descriptions or path.is_file()):
                    files[path] = data
            except SpecmillError as error:
                findings.append(error.finding)
        write_together(repo, {path.resolve(): data for path, data in files.items()})
    return list(files), findings


def _updated_catalog(repo: Repo, language: Language, machine: bool | None = None) -> PoFile:
    """Returns the language's `schema.po` with an entry for each description."""
    path = _catalog_path(repo, language)
    if not path.resolve().is_relative_to(repo.root.resolve()):
        raise po_error("This is a link to a place outside the repo.", path, 1, "Replace it with the file.")
    blank = new_po(language.tag, "schema", _COMMENT)
    po = read_po(path) if path.is_file() else blank
    po.head = po.head or blank.head
    if "CHARSET" in po.header("Content-Type"):
        po.set_header("Content-Type", blank.header("Content-Type"))
    if machine:
        _record_machine(po, _machine_entries(po) | _just_translated(repo, path, po))
        po.set_header(_TRANSLATOR_HEADER, MACHINE)
    else:
        _record_machine(po, _machine_entries(po) if machine is None else set())
    po.entries = _merged(without_repeats(po.entries, path), _all_descriptions(repo))
    return po


def _all_descriptions(repo: Repo) -> Descriptions:
    """Raises unless every version can be read, since the entries of a missing one would become obsolete."""
    repo.layout.require_history()
    descriptions, findings = schema_descriptions(repo)
    if findings:
        raise SpecmillError(findings[0])
    return descriptions


def _just_translated(repo: Repo, path: Path, po: PoFile) -> set[PoEntry]:
    """Returns the entries that `--machine` applies to: those translated since the last commit.

    If there are none, and no entry has a machine's note, it applies to all translated entries.
    """
    committed = repo.checkout and repo.checkout.read_object(f"HEAD:{repo.checkout.name(path)}")
    earlier: dict[str, str] = {}
    with suppress(SpecmillError):
        earlier = parse_po(committed or b"", path).translations()
    translated = {entry for entry in po.entries if entry.is_translated}
    fresh = {entry for entry in translated if earlier.get(entry.source) != entry.translation}
    return fresh if fresh or _has_notes(po) else translated


def catalog_entries(
    tree: Tree, language: Language, name: str, site_words: Sequence[PoEntry]
) -> list[PoEntry]:
    """Returns an entry for each text that the catalog `name` should have.

    `site_words` are those of the site's texts that specmill itself lacks in this language.
    """
    if name == SCHEMA_CATALOG:
        descriptions, unreadable = schema_descriptions(tree.repo)
        if unreadable:
            raise SpecmillError(unreadable[0])
        entries = description_entries(tree.repo, language, descriptions)
        return [replace(entry, notes=("schema description: keep each {@link Name}",)) for entry in entries]
    known = by_source(_site_catalog(tree, language).entries)
    note = "words of the site: keep each {0}"
    return [
        replace(known.get(entry.source, entry), notes=(note, *entry.notes), obsolete=False)
        for entry in site_words
    ]


def with_translations(
    tree: Tree,
    language: Language,
    name: str,
    given: Mapping[str, str],
    confirmed: Collection[str],
    machine: bool | None,
) -> bytes:
    """Returns the catalog `name` with the `given` translations from an imported file.

    `confirmed` are the other texts whose translation the imported file repeats.
    """
    po = _updated_catalog(tree.repo, language) if name == SCHEMA_CATALOG else _site_catalog(tree, language)
    _record_machine(po, _machine_entries(po))
    known = by_source(po.entries)
    changed = {}
    for source, translation in given.items():
        entry = known.get(source) or PoEntry(source)
        flags = tuple(flag for flag in entry.flags if flag != FUZZY)
        changed[entry] = replace(entry, translation=translation, flags=flags, previous=None, obsolete=False)
    po.entries = [changed.pop(entry, entry) for entry in po.entries] + list(changed.values())
    by_machine = {
        entry for entry in _machine_entries(po) if machine is not False or entry.source not in confirmed
    }
    _record_machine(po, by_machine | {entry for entry in po.entries if machine and entry.source in given})
    return po.to_bytes()


def _site_catalog(tree: Tree, language: Language) -> PoFile:
    path = tree.path_of(language, SITE_CATALOG)
    return read_po(path) if path.is_file() else new_po(language.tag, "site", "The site's own words.")
