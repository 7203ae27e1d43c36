"""The languages of a repo, which are the folders of `docs/`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from babel import Locale, UnknownLocaleError, localedata

from specmill.core.findings import Finding, SpecmillError
from specmill.repo.root import SETTINGS_FILE, Repo
from specmill.repo.settings.translations import translation_settings

PAGE_SUFFIXES = (".md", ".mdx")
INDEX_STEMS = ("index", "readme")

_TAG = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|[0-9]{3}))?")
# Real language codes that, in a repo of software, are far more often a topic.
_TOPICS = frozenset({"ts", "io", "os", "ml", "ast", "arn", "cad", "kde", "mic"})


@dataclass(frozen=True)
class Language:
    tag: str
    """The canonical BCP 47 tag."""
    folder: str
    """Its folder in `docs/` as spelled there; empty where the base's pages lie directly in `docs/`."""

    @property
    def primary(self) -> str:
        return self.tag.partition("-")[0]

    @property
    def locale(self) -> Locale:
        try:
            return Locale.parse(self.tag, sep="-")
        except UnknownLocaleError:
            return Locale(self.primary)

    @property
    def name(self) -> str:
        """What the language calls itself."""
        locale = self.locale
        usual = (
            locale.languages.get(f"{locale.language}_{part}") for part in (locale.script, locale.territory)
        )
        name: str = next(filter(None, usual), None) or locale.get_display_name() or self.tag
        return name[0].upper() + name[1:]


@dataclass(frozen=True)
class Languages:
    base: Language
    others: tuple[Language, ...]
    findings: tuple[Finding, ...] = ()

    def __iter__(self) -> Iterator[Language]:
        return iter((self.base, *self.others))

    def get(self, spelling: str) -> Language | None:
        return self._by_tag.get(canonical_tag(spelling))

    @cached_property
    def _by_tag(self) -> dict[str | None, Language]:
        return {language.tag: language for language in self}

    def require_other(self, spelling: str) -> Language:
        if (language := self.get(spelling)) and language != self.base:
            return language
        cause = "is the base language" if language else "is not one of the languages"
        known = ", ".join(other.tag for other in self.others)
        fix = f"Choose from {known}." if known else "Start one with `specmill translations new docs/LANG`."
        raise SpecmillError(Finding("language-unknown", f"{spelling} {cause}.", fix=fix))


def is_page(name: str) -> bool:
    return name.lower().endswith(PAGE_SUFFIXES)


@lru_cache(maxsize=1024)
def canonical_tag(spelling: str) -> str | None:
    """`zh-CN` for `zh_cn`; None for what names no language."""
    match = _TAG.fullmatch(spelling.lower())
    if not match or not localedata.exists(match[1]):
        return None
    return "-".join(filter(None, (match[1], (match[2] or "").title(), (match[3] or "").upper())))


def find_languages(repo: Repo) -> Languages:
    folders = sorted(path for path in repo.docs_dir.glob("[!.]*") if path.is_dir())
    found: dict[str, Language] = {}
    findings = []
    for folder in folders:
        if not (tag := canonical_tag(folder.name)):
            continue
        if first := found.get(tag):
            message = f"docs/{first.folder}/ is also {tag}, so this folder is not read."
            findings.append(Finding("language-twice", message, folder, fix="Merge the two folders."))
        else:
            found[tag] = Language(tag, folder.name)
    base = _choose_base(repo, found)
    base_dir = repo.docs_dir / base.folder
    others = tuple(
        language
        for tag, language in sorted(found.items())
        if language != base and (tag not in _TOPICS or _mirrors(repo.docs_dir / language.folder, base_dir))
    )
    for folder in folders:
        if base.folder and not canonical_tag(folder.name) and _mirrors(folder, base_dir):
            message = "This folder looks like a translation, but its name is not a language tag."
            fix = "Name it like ja, pt-BR or zh-CN."
            findings.append(Finding("language-unknown", message, folder, fix=fix, level="warning"))
    return Languages(base, others, tuple(findings))


def _choose_base(repo: Repo, found: dict[str, Language]) -> Language:
    setting = translation_settings(repo).base
    tag = canonical_tag(setting or "en")
    if tag in found:
        return found[tag]
    english = [language for language in found.values() if language.primary == "en"]
    if not setting and english:
        return english[0]
    if tag and (not found or any(is_page(path.name) for path in repo.docs_dir.iterdir())):
        return Language(tag, "")
    if not setting and len(found) == 1:
        return next(iter(found.values()))
    message = f"docs/ has no folder for the base language, {setting or 'en'}."
    fix = f"Set `base` under [translations] in {SETTINGS_FILE} to one of: {', '.join(found) or 'en'}."
    raise SpecmillError(Finding("base-language-unknown", message, repo.docs_dir, fix=fix))


def _mirrors(folder: Path, base_dir: Path) -> bool:
    """Whether the folder has a page, or a folder of pages, that the base has too."""
    return any(
        path.stem.lower() not in INDEX_STEMS
        and (base_dir / path.name).exists()
        and (is_page(path.name) or any(is_page(inner.name) for inner in path.rglob("*")))
        for path in folder.iterdir()
    )
