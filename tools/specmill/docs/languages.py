"""Languages: their tags, names, scripts and directions, as Babel has them, and the set that a repo has."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from babel import Locale, UnknownLocaleError, localedata
from babel.core import get_global, parse_locale

from specmill.core.findings import Finding, SpecmillError
from specmill.repo.docs_layout import DocsLayout

_TAG = re.compile(
    r"(?P<primary>[a-z]{2,3})(?:-(?P<script>[a-z]{4}))?(?:-(?P<region>[a-z]{2}|[0-9]{3}))?"
    r"(?:-(?P<variant>[a-z0-9]{5,8}|[0-9][a-z0-9]{3}))?"
)
# Real language tags that, in a repo of software, are far more often a topic.
_TOPICS = frozenset({"ts", "io", "os", "ml", "ast", "arn", "cad", "kde", "mic", "to-DO"})
HOW_TO_START = "`specmill translations export --lang L --out L.po`, then `import` the translated file"


@dataclass(frozen=True)
class Language:
    tag: str
    """The canonical BCP 47 tag."""
    spelling: str
    """The tag as its folder or its suffix has it. Empty for a base language that paths do not mention."""

    @property
    def primary(self) -> str:
        """`zh` for `zh-CN`."""
        return self.tag.partition("-")[0]

    @cached_property
    def locale(self) -> Locale:
        """The nearest that Babel has, for numbers and for the names of languages."""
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
        main_user = get_global("likely_subtags").get(f"und_{self.script}", "en").replace("_", "-")
        locale = _nearest_locale(main_user) or self.locale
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
    """Folders and pages that are not read as the language that they seem to be in."""

    def __iter__(self) -> Iterator[Language]:
        return iter((self.base, *self.others))

    def get(self, spelling: str) -> Language | None:
        """The language with that tag, however it is spelled."""
        return self._by_tag.get(canonical_tag(spelling))

    @cached_property
    def _by_tag(self) -> dict[str | None, Language]:
        return {language.tag: language for language in self}

    def require_other(self, spelling: str) -> Language:
        """As `get`, for a tag that the user typed. The base and an unknown tag raise `SpecmillError`."""
        language = self.get(spelling)
        if language and language != self.base:
            return language
        cause = "is the base language" if language else "is not one of the languages"
        known = ", ".join(other.tag for other in self.others)
        fix = f"Choose from {known}." if known else f"Start one with {HOW_TO_START}."
        raise SpecmillError(Finding("language-unknown", f"{spelling} {cause}.", fix=fix))

    def locate(self, place: str) -> tuple[Language | None, str] | None:
        """The language that a place mentions, if any, and the name there. None outside the docs."""
        spelling, name = self.layout.split(place) or ("", "")
        if language := self.get(spelling):
            return language, name
        unmarked = self.layout.unmarked_name(place)
        return None if unmarked is None else (None, unmarked)

    @property
    def base_is_unmarked(self) -> bool:
        """Whether a file whose place mentions no language is the base's, and not one that all share."""
        return self.layout.folder(self.base.spelling) == self.layout.top


@lru_cache(maxsize=1024)
def canonical_tag(spelling: str) -> str | None:
    """`zh-CN` for `zh_cn`. None for what names no language, as `assets` and `no-cache` do not."""
    match = _TAG.fullmatch(spelling.lower().replace("_", "-"))
    if not match:
        return None
    primary, script, region, variant = match.groups("")
    known = Locale("en")
    # Of the codes that Babel can only name, those of three letters are too often words, such as `bin`.
    if not (localedata.exists(primary) or (len(primary) == 2 and primary in known.languages)):
        return None
    is_unknown_script = script and script.title() not in known.scripts
    if is_unknown_script or (variant and variant.upper() not in known.variants):
        return None
    return "-".join(filter(None, (primary, script.title(), region.upper(), variant)))


def is_doubtful(tag: str) -> bool:
    """Whether a folder or a suffix of this name is more likely a topic, as `ts` and `sh` are."""
    return tag in _TOPICS or not localedata.exists(tag.partition("-")[0])


def _nearest_locale(tag: str) -> Locale | None:
    with suppress(UnknownLocaleError):
        return Locale.parse(tag, sep="-")
    return _nearest_locale(tag.rpartition("-")[0]) if "-" in tag else None
