"""The settings of mkdocs.yml that the site does not follow. None is passed over in silence."""

from collections.abc import Iterator
from typing import Any

from specmill.core.findings import Finding, SpecmillError
from specmill.repo.mkdocs_yml import MkDocsYml

# These rest on one search index and one set of pages for the whole site.
DROPPED_FEATURES = ("navigation.instant", "search.highlight", "search.suggest")
# It would put any image on the disk into a page that names it, a translation too.
DROPPED_EXTENSION = "pymdownx.b64"


def unsupported_settings(mkdocs: MkDocsYml) -> list[Finding]:
    """A notice for each one that changes only looks or tooling. Raises for one that changes pages."""
    if (mkdocs.i18n or {}).get("build_only_locale"):
        message = (
            "static-i18n's `build_only_locale` is not supported: it would move a translation to the root."
        )
        fix = "Remove it. To leave a language out, give it `build: false`."
        raise SpecmillError(Finding("mkdocs-config", message, mkdocs.path, fix=fix))
    return [
        Finding("setting-unused", f"`{setting}` has no effect: {reason}.", mkdocs.path, level="notice")
        for setting, reason in dict(_unused(mkdocs)).items()
    ]


def _unused(mkdocs: MkDocsYml) -> Iterator[tuple[str, str]]:
    settings = mkdocs.settings
    theme = _mapping(settings.get("theme")) or {"name": settings.get("theme")}
    if theme.get("name") == "mkdocs":
        yield "theme: mkdocs", "the site is built on Material"
    if theme.get("font"):
        yield "theme.font", "the site loads nothing from other hosts"
    features = theme.get("features")
    for feature in features if isinstance(features, list) else ():
        if str(feature).startswith(DROPPED_FEATURES):
            yield feature, "each language has its own pages and search index"
    if settings.get("site_dir", "site") not in ("site", "site/", "./site"):
        yield "site_dir", "the site goes to site/, or where --out says"
    if settings.get("strict"):
        yield "strict", "`specmill check` is what fails on a broken link"
    if _mapping(settings.get("extra")).get("alternate"):
        yield "extra.alternate", "the menu of languages leads to the same page in each"
    extensions = settings.get("markdown_extensions")
    if DROPPED_EXTENSION in _names(extensions):
        yield DROPPED_EXTENSION, "images are published as files, and only from the docs"
    for option in sorted(_options(extensions, "toc").keys() & {"slugify", "separator"}):
        yield f"toc.{option}", "anchors are spelled as on GitHub"
    for option in _options(settings.get("plugins"), "search"):
        yield f"search.{option}", "the site has a search of its own"
    if (mkdocs.i18n or {}).get("reconfigure_material") is False:
        yield "reconfigure_material: false", "the theme always speaks the page's language"
    for language in mkdocs.languages:
        usual = "/" if language.get("default") else f"/{language['locale']}/"
        for option in ("link", "fixed_link", "site_url"):
            if language.get(option, usual) != usual:
                yield (
                    f"{option}: {language[option]}",
                    "the menu and the sitemap list each language where it is built",
                )


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _names(entries: object) -> list[object]:
    """Those of the plugins or extensions, with options or without."""
    listed = entries if isinstance(entries, list) else [entries]
    return [name for entry in listed for name in _mapping(entry) or [entry]]


def _options(entries: object, name: str) -> dict[str, Any]:
    """Those of one plugin or extension. MkDocs takes a list of such, or a mapping."""
    listed = entries if isinstance(entries, list) else [entries]
    return {key: value for entry in listed for key, value in _mapping(_mapping(entry).get(name)).items()}
