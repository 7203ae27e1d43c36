"""Finds the languages of a repo's docs from its file paths. Babel supplies their names and scripts."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from posixpath import splitext

from babel import Locale, UnknownLocaleError, localedata
from babel.core import get_global, parse_locale

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.grouping import group_pairs
from specmill.docs.names import INDEX_STEMS, is_page, stem
from specmill.repo.docs_layout import CATALOGS, DocsLayout, Folders, split_suffix
from specmill.repo.mkdocs_yml import texts_in
from specmill.repo.settings import SETTINGS_FILE

_TAG = re.compile(
    r"(?P<primary>[a-z]{2,3})(?:-(?P<script>[a-z]{4}))?(?:-(?P<region>[a-z]{2}|[0-9]{3}))?"
    r"(?:-(?P<variant>[a-z0-9]{5,8}|[0-9][a-z0-9]{3}))?"
)
# These are real language tags, but in a software repo such a folder is far more often a topic.
_TOPICS = frozenset({"ts", "io", "os", "ml", "ast", "arn", "cad", "kde", "mic", "to-DO"})
# At the end of a file's name, these tags are as likely an English word or another file's extension.
_AMBIGUOUS_TAGS = frozenset(
    {"am", "an", "as", "be", "cs", "hi", "id", "is", "it", "my", "no", "or", "pl", "so", "to"}
)
# These name a programming language or a module even beside translations, as in `client.ts.md`.
_CODE_NAMES = frozenset({"io", "os", "sh", "ts"})
HOW_TO_START = "`specmill translations export --lang L --out L.po`, then `import` the translated file"


@dataclass(frozen=True)
class Language:
    """One language of the docs. Its name, script and direction come from Babel."""

    tag: str
    """The canonical BCP 47 tag."""
    spelling: str
    """The tag as its folder or its suffix has it. Empty for a base language that paths do not mention."""

    @property
    def primary(self) -> str:
        """The first subtag, such as `zh` for `zh-CN`."""
        return self.tag.partition("-")[0]

    @cached_property
    def locale(self) -> Locale:
        """The nearest locale that Babel has, for numbers and for the names of languages."""
        return _nearest_locale(self.tag) or Locale("en")

    @cached_property
    def script(self) -> str:
        """The script that the tag names, or else the usual one, such as `Hant` for `zh-TW`."""
        primary, region, script, *_ = parse_locale(self.tag, sep="-")
        likely = get_global("likely_subtags")
        usual = likely.get(f"{primary}_{region}") or likely.get(primary) or "und_Latn"
        return script or usual.split("_")[1]

    @cached_property
    def direction(self) -> str:
        """`ltr` or `rtl`. It goes by the script, so `ku-Arab` and `ku` differ."""
        typical_language = get_global("likely_subtags").get(f"und_{self.script}", "en").replace("_", "-")
        locale = _nearest_locale(typical_language) or self.locale
        return "rtl" if locale.text_direction == "rtl" else "ltr"

    @cached_property
    def name(self) -> str:
        """What the language calls itself, or its English name where Babel lacks that."""
        primary, region, script, variant, *_ = parse_locale(self.tag, sep="-")
        locale = self.locale if primary in self.locale.languages else Locale("en")
        script = script or self.locale.script
        usual = (locale.languages.get(f"{primary}_{part}") for part in (script, region) if not variant)
        details = [locale.scripts.get(script), locale.territories.get(region), locale.variants.get(variant)]
        detail = ", ".join(filter(None, details))
        plain = locale.languages.get(primary, primary)
        name: str = next(filter(None, usual), f"{plain} ({detail})" if detail else plain)
        return name[0].upper() + name[1:]


@dataclass(frozen=True)
class Languages:
    """The languages of a repo's docs. The base, which the others are translated from, comes first."""

    layout: DocsLayout
    base: Language
    others: tuple[Language, ...]
    findings: tuple[Finding, ...] = ()
    """A finding for each folder or page that is not read as the language that it seems to be in."""

    def __iter__(self) -> Iterator[Language]:
        return iter((self.base, *self.others))

    def get(self, spelling: str) -> Language | None:
        """Finds the language with that tag, however it is spelled."""
        return self._by_tag.get(canonical_tag(spelling))

    @cached_property
    def _by_tag(self) -> dict[str | None, Language]:
        return {language.tag: language for language in self}

    def require_other(self, spelling: str) -> Language:
        """Finds a translation's language by a tag that the user typed. Raises for any other tag."""
        language = self.get(spelling)
        if language and language != self.base:
            return language
        cause = "is the base language" if language else "is not one of the languages"
        known = ", ".join(other.tag for other in self.others)
        fix = f"Choose from {known}." if known else f"Start one with {HOW_TO_START}."
        raise SpecmillError(Finding(RuleName.LANGUAGE_UNKNOWN, f"{spelling} {cause}.", fix=fix))

    def locate(self, place: str) -> tuple[Language | None, str] | None:
        """Returns the language that a place mentions, if any, and the file's name. None outside the docs."""
        spelling, name = self.layout.split(place) or ("", "")
        if language := self.get(spelling):
            return language, name
        unmarked = self.layout.unmarked_name(place)
        return None if unmarked is None else (None, unmarked)

    @property
    def base_is_unmarked(self) -> bool:
        """Whether a file whose path names no language belongs to the base, instead of being shared by all."""
        return self.layout.folder(self.base.spelling) == self.layout.top


@lru_cache(maxsize=1024)
def canonical_tag(spelling: str) -> str | None:
    """Turns `zh_cn` into `zh-CN`. Returns None for a word that is no language, such as `assets`."""
    match = _TAG.fullmatch(spelling.lower().replace("_", "-"))
    if not match:
        return None
    primary, script, region, variant = match.groups("")
    known = Locale("en")
    # A code for which Babel has no locale counts only with two letters. Longer ones are often words: `bin`.
    if not (localedata.exists(primary) or (len(primary) == 2 and primary in known.languages)):
        return None
    is_unknown_script = script and script.title() not in known.scripts
    if is_unknown_script or (variant and variant.upper() not in known.variants):
        return None
    return "-".join(filter(None, (primary, script.title(), region.upper(), variant)))


def is_doubtful(tag: str) -> bool:
    """Tells whether a folder or a suffix of this name is more likely a topic, as `ts` and `sh` are."""
    return tag in _TOPICS or not localedata.exists(tag.partition("-")[0])


def _nearest_locale(tag: str) -> Locale | None:
    with suppress(UnknownLocaleError):
        return Locale.parse(tag, sep="-")
    return _nearest_locale(tag.rpartition("-")[0]) if "-" in tag else None


def find_languages(layout: DocsLayout, places: Collection[str], base: str | None) -> Languages:
    """Finds the languages among `places`, the docs' files and empty folders. `base` is the setting."""
    default = layout.mkdocs.default_locale
    if base and default and canonical_tag(base) != canonical_tag(default):
        message = f'The default language, {default}, contradicts `base = "{base}"` in {SETTINGS_FILE}.'
        raise SpecmillError(
            Finding(RuleName.MKDOCS_CONFIG, message, layout.mkdocs.path, fix="Remove `base`.")
        )
    locales = (entry["locale"] for entry in reversed(layout.mkdocs.languages))
    listed = {tag: locale for locale in locales if (tag := canonical_tag(locale))}
    find = _in_folders if isinstance(layout, Folders) else _in_suffixes
    return find(layout, places, base or default, listed)


def language_suffixes(names: Collection[str], known: Collection[str] = ()) -> dict[str, str]:
    """Maps each language that pages name by a suffix, as `index.fr.md` does, to that suffix.

    A suffix always counts if its language is `known` or has a catalog, such as `schema.ml.po`. Otherwise
    `what.is.md` is not Icelandic unless there is a `what.md` too. A tag that may be a topic, as in
    `intro.ml.md`, also needs other languages to be suffixes, and the page to have no translation of its own.
    """
    parts = [split_suffix(name) for name in sorted(names) if is_page(name) or name.endswith(".po")]
    originals = {name for suffix, name in parts if suffix in ("", "en")}
    translated = {name for suffix, name in parts if suffix not in ("", "en")}
    suffixes: dict[str, str] = {}
    topics: dict[str, str] = {}
    for suffix, name in parts:
        tag = canonical_tag(suffix) if is_page(name) or name in CATALOGS else None
        if not tag or (tag in _CODE_NAMES and tag not in known):
            continue
        is_clear = len(tag) != 3 and tag not in _AMBIGUOUS_TAGS
        if tag in known or name in CATALOGS or (not is_doubtful(tag) and (is_clear or name in originals)):
            suffixes.setdefault(tag, suffix)
        elif name in originals and f".{suffix}".join(splitext(name)) not in translated:
            topics.setdefault(tag, suffix)
    return topics | suffixes if suffixes.keys() - {"en"} else suffixes


def mirrors(names: Iterable[str], base_names: Iterable[str]) -> bool:
    """Tells whether a folder looks translated: it shares a subfolder or a non-index page with the base."""
    first_steps = {name.partition("/")[0] for name in names if is_page(name)}
    shared = first_steps.intersection(name.partition("/")[0] for name in base_names)
    return any(stem(step).lower() not in INDEX_STEMS for step in shared)


def _in_suffixes(
    layout: DocsLayout, places: Collection[str], setting: str | None, listed: dict[str, str]
) -> Languages:
    """Finds the languages where file names give them. `listed` are those that `mkdocs.yml` declares."""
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
    """Reports the folders that look like translations, although languages are read from suffixes."""
    folders = group_pairs(name.partition("/")[::2] for name in names if "/" in name)
    originals = [*names, *folders.get(base.tag, ())]
    for folder, inner_names in folders.items():
        tag = canonical_tag(folder)
        if tag and tag != base.tag and not is_doubtful(tag) and mirrors(inner_names, originals):
            message = f"This folder looks like a translation, but its pages are read as {base.tag}."
            fix = f'Set `folder = "{layout.top}/{{lang}}"` under [docs] in {SETTINGS_FILE}.'
            yield Finding(RuleName.LANGUAGE_MISREAD, message, layout.directory / folder, fix=fix)


def _in_folders(
    layout: DocsLayout, places: Collection[str], setting: str | None, listed: dict[str, str]
) -> Languages:
    """Finds the languages where each has a folder. `listed` are those that `mkdocs.yml` declares.

    A folder whose name may be a topic counts only if it is listed, or `mirrors` the base language's pages.
    """
    folders = group_pairs(filter(None, map(layout.split, places)))
    unmarked = [name for place in places if (name := layout.unmarked_name(place))]
    top_files = {name for name in unmarked if "/" not in name}
    by_tag: dict[str, Language] = {}
    findings = []
    for folder in sorted(folders.keys() - top_files):
        tag = canonical_tag(folder)
        if tag in by_tag:
            message = f"{layout.folder(by_tag[tag].spelling)}/ is also {tag}, so this folder is not read."
            fix = "Merge the two folders."
            findings.append(Finding(RuleName.LANGUAGE_TWICE, message, layout.directory / folder, fix=fix))
        elif tag:
            by_tag[tag] = Language(tag, folder)
    outside = [name for name in unmarked if not canonical_tag(name.partition("/")[0])]
    is_mirrored = any(mirrors(folders[language.spelling], outside) for language in by_tag.values())
    base = _choose_base(layout, by_tag, setting, has_top_pages=is_mirrored or any(map(is_page, top_files)))
    base_names = folders.get(base.spelling, []) if base.spelling else unmarked
    # A folder that the base language's menu lists, like `eu/` in a guide to privacy law, is likely a topic.
    in_menu = () if base.spelling else texts_in(layout.mkdocs.settings.get("nav"))
    topics = {entry.removeprefix("./").partition("/")[0] for entry in in_menu}
    others = tuple(
        language
        for tag, language in sorted(by_tag.items())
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
            findings.append(Finding(RuleName.LANGUAGE_UNKNOWN, message, path, fix=fix, level="warning"))
    findings += _suffixes_taken_for_the_base(layout, base, base_names, {*by_tag, *listed})
    return Languages(layout, base, others, tuple(findings))


def _suffixes_taken_for_the_base(
    layout: DocsLayout, base: Language, names: list[str], known: Collection[str]
) -> Iterator[Finding]:
    """Reports the pages whose suffix names a language, although languages are read from folders."""
    pages = [name for name in names if is_page(name)]
    tags = language_suffixes(pages, known).keys() - {base.tag}
    if layout.mkdocs.files and not base.spelling:
        # MkDocs publishes `client.cs.md` as a page of its own, and it may well be about C#.
        tags -= _AMBIGUOUS_TAGS.difference(known)
    for name in pages if tags else ():
        tag = canonical_tag(split_suffix(name)[0])
        if tag in tags:
            message = f"The name of this page says that it is in {tag}, but it is read as {base.tag}."
            fix = (
                f"Move it to {layout.place(tag, split_suffix(name)[1])}. If all languages are suffixes, "
                f'set `folder = "{layout.folder(base.spelling)}"` under [docs] in {SETTINGS_FILE}.'
            )
            yield Finding(RuleName.LANGUAGE_MISREAD, message, layout.path(base.spelling, name), fix=fix)


def _choose_base(
    layout: DocsLayout, by_tag: dict[str, Language], setting: str | None, has_top_pages: bool
) -> Language:
    tag = canonical_tag(setting or "en")
    if tag in by_tag:
        return by_tag[tag]
    english = [language for language in by_tag.values() if language.primary == "en"]
    if not setting and english:
        return english[0]
    if tag and (not by_tag or has_top_pages):
        may_lie_at_top = layout.folder("") == layout.top
        return Language(tag, "" if may_lie_at_top else tag)
    if not setting and len(by_tag) == 1:
        return next(iter(by_tag.values()))
    raise _no_base(layout, f"{layout.top}/ has no folder for the base language, {setting or 'en'}.", by_tag)


def _no_base(layout: DocsLayout, message: str, tags: Iterable[str]) -> SpecmillError:
    fix = f"Set `base` under [translations] in {SETTINGS_FILE} to one of: {', '.join(tags) or 'en'}."
    return SpecmillError(Finding(RuleName.BASE_LANGUAGE_UNKNOWN, message, layout.directory, fix=fix))
