"""The settings of mkdocs.yml that the site does not follow. None is passed over in silence."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from markdown.util import get_installed_extensions
from mkdocs.plugins import get_plugins

from specmill.core.findings import Finding, SpecmillError
from specmill.repo.mkdocs_yml import MkDocsYml, entries_of

# These rest on one search index and one set of pages for the whole site.
DROPPED_FEATURES = ("navigation.instant", "search.highlight", "search.suggest")
# It would put any image on the disk into a page that names it, a translation too.
DROPPED_EXTENSION = "pymdownx.b64"


def unsupported_settings(mkdocs: MkDocsYml, is_for_mkdocs: bool) -> list[Finding]:
    """A notice for each one that changes only looks or tooling. Raises for one that changes pages."""
    if mkdocs.i18n.get("build_only_locale"):
        message = (
            "static-i18n's `build_only_locale` is not supported: it would move a translation to the root."
        )
        fix = "Remove it. To leave a language out, give it `build: false`."
        raise SpecmillError(Finding("mkdocs-config", message, mkdocs.path, fix=fix))
    unused = dict(_unused(mkdocs)) | ({} if is_for_mkdocs else dict(_unused_for_github(mkdocs)))
    return [
        Finding("setting-unused", f"`{setting}` has no effect: {reason}.", mkdocs.path, level="notice")
        for setting, reason in unused.items()
    ]


def missing_parts(mkdocs: MkDocsYml) -> Iterator[str]:
    """The plugins, extensions and theme that the file names and specmill lacks. None of them is run."""
    plugins = get_plugins()
    for name in mkdocs.plugins:
        if plugins.keys().isdisjoint((name.removeprefix("/"), f"material/{name}")):
            yield f"the plugin {name}, which is not installed"
    extensions = {extension.name for extension in get_installed_extensions()}
    for name in entries_of(mkdocs.settings.get("markdown_extensions")):
        package = re.split("[.:]", name)[0]
        if name not in extensions and not (package.isidentifier() and find_spec(package)):
            yield f"the extension {name}, which is not installed"
    if _theme(mkdocs).get("name") not in ("material", "mkdocs", None):
        yield "another theme than Material"


def _unused(mkdocs: MkDocsYml) -> Iterator[tuple[str, str]]:
    settings = mkdocs.settings
    if _theme(mkdocs).get("name") == "mkdocs":
        yield "theme: mkdocs", "the site is built on Material"
    if settings.get("site_dir", "site") not in ("site", "site/", "./site"):
        yield "site_dir", "the site goes to site/, or where --out says"
    if settings.get("strict"):
        yield "strict", "`specmill check` is what fails on a broken link"
    if DROPPED_EXTENSION in entries_of(settings.get("markdown_extensions")):
        yield DROPPED_EXTENSION, "images are published as files, and only from the docs"
    for option in mkdocs.plugins.get("search", ()):
        yield f"search.{option}", "the site has a search of its own"


def _unused_for_github(mkdocs: MkDocsYml) -> Iterator[tuple[str, str]]:
    settings, theme = mkdocs.settings, _theme(mkdocs)
    if theme.get("font"):
        yield "theme.font", "the site loads nothing from other hosts"
    features = theme.get("features")
    for feature in features if isinstance(features, list) else ():
        if str(feature).startswith(DROPPED_FEATURES):
            yield feature, "each language has its own pages and search index"
    if isinstance(extra := settings.get("extra"), dict) and extra.get("alternate"):
        yield "extra.alternate", "the menu of languages leads to the same page in each"
    toc = entries_of(settings.get("markdown_extensions")).get("toc", {})
    for option in sorted(toc.keys() & {"slugify", "separator"}):
        yield f"toc.{option}", "anchors are spelled as on GitHub"
    if mkdocs.i18n.get("reconfigure_material") is False:
        yield "reconfigure_material: false", "the theme always speaks the page's language"
    for language in mkdocs.languages:
        usual = "/" if language.get("default") else f"/{language['locale']}/"
        for option in ("link", "fixed_link", "site_url"):
            if language.get(option, usual) != usual:
                yield (
                    f"{option}: {language[option]}",
                    "the menu and the sitemap list each language where it is built",
                )


def _theme(mkdocs: MkDocsYml) -> dict[str, Any]:
    theme = mkdocs.settings.get("theme")
    return theme if isinstance(theme, dict) else {"name": theme}
