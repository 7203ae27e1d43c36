"""Works out a repo's languages from the places of its files."""

from collections.abc import Collection, Iterable, Iterator
from posixpath import splitext

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language, Languages, canonical_tag, is_doubtful
from specmill.docs.names import INDEX_STEMS, is_page, stem
from specmill.repo.docs_layout import CATALOGS, DocsLayout, Folders, split_suffix
from specmill.repo.mkdocs_yml import texts_in
from specmill.repo.settings.tables import SETTINGS_FILE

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
