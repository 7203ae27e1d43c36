"""The settings of mkdocs.yml that the site does not follow. None is passed over in silence.

mkdocs.yml: reads it, and fills in all that it may leave out.
"""

import io
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from markdown.util import get_installed_extensions
from mkdocs.config import load_config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException
from mkdocs.plugins import get_plugins
from mkdocs.theme import Theme
from pathspec import GitIgnoreSpec

from specmill.core.files import as_text, relative_name
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Languages
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import DocsLayout, Folders, Suffixes
from specmill.repo.mkdocs_yml import MkDocsYml, entries_of
from specmill.repo.root import Repo
from specmill.site.pages.markdown_blocks import DEFAULTS, with_defaults
from specmill.site.plan.planning import Settings
from specmill.site.sources import Origin, ignored_theme_files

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


THEME = Path(__file__).parent / "theme"
OWN_PLUGINS = ("specmill", "i18n", "search", "material/search")

_BARE_CONFIG = 'site_name: ""\ntheme: material\nplugins: []\n'
_FEATURES = (
    "content.action.edit",
    "content.code.copy",
    "navigation.footer",
    "navigation.indexes",
    "navigation.prune",
    "navigation.top",
    "toc.follow",
)
_UNUSED_FILES = ("assets/javascripts/lunr/", "assets/javascripts/workers/", "mkdocs_theme.yml", "sitemap.xml")
_STACK_FRAME = re.compile(r'^  File ".*\n(?:    .*\n)*', re.M)
_ON_LINKS = re.compile(r"Doc file '|A reference to '.*' is included in the 'nav'")
"""MkDocs' warnings on links. We judge those by the built site, which has more pages than MkDocs knows."""
_SENDERS_THAT_ARE_NO_PLUGIN = (
    "mkdocs.commands",
    "mkdocs.config",
    "mkdocs.structure",
    "mkdocs.plugins.specmill",
)
_EDIT_URI = re.compile(r"(?:.*?/)??(?:edit|blob|tree)/([^/]+)/(.*)")
_PURE_EXTENSIONS = ("markdown.extensions.", "pymdownx.", "material.extensions.emoji")
_BUILT_IN = (
    "abbr",
    "codehilite",
    "def_list",
    "extra",
    "fenced_code",
    "meta",
    "nl2br",
    "smarty",
    "tables",
    "md_in_html",
    "sane_lists",
)


@contextmanager
def logged_findings(path: Path | None) -> Iterator[list[Finding]]:
    """Collects what MkDocs would print."""
    findings: list[Finding] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            message, sender = record.getMessage(), record.name
            # macros puts an error in a page's place, and only mentions it.
            if (record.levelno >= logging.WARNING or " ERROR " in message) and not _ON_LINKS.match(message):
                is_plugin = not sender.startswith(_SENDERS_THAT_ARE_NO_PLUGIN)
                name = sender.removeprefix("mkdocs.").removeprefix("plugins.").removesuffix(".plugin")
                opening = f"{name}: " if is_plugin and name.partition(".")[0] not in message else ""
                findings.append(Finding("mkdocs", opening + message.strip(), path, level="warning"))

    logger, handler = logging.getLogger("mkdocs"), Collector()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield findings
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def read_config(tree: Tree, out: Path) -> tuple[MkDocsConfig, list[Finding]]:
    """The settings for a build into `out`, and what there is to say about them."""
    layout = tree.layout
    path = layout.mkdocs.path if layout.mkdocs.files else None
    docs_dir = _docs_dir(layout)
    # MkDocs insists on a folder of pages, even where the site has only generated ones.
    docs_dir = docs_dir if docs_dir.is_dir() else THEME / "partials"
    with logged_findings(path) as findings:
        try:
            config = load_config(
                str(path) if path else io.StringIO(_BARE_CONFIG),
                config_file_path=str(layout.mkdocs.path),
                docs_dir=str(docs_dir),
                site_dir=str(out),
            )
        except (Exception, SystemExit) as error:
            # MkDocs logs its warnings first, and then the error that stopped it. A hook can raise anything.
            if findings and isinstance(error, MkDocsException):
                cause = findings[-1].message
            elif isinstance(error, MkDocsException | ValueError):
                cause = str(error)
            else:
                cause = f"{type(error).__name__}: {error}"
            cause = _STACK_FRAME.sub("", cause)
            fix = "Correct the file, or install what it names beside specmill."
            raise SpecmillError(
                Finding("mkdocs-config", f"{cause.rstrip().rstrip('.')}.", path, fix=fix)
            ) from error
    return config, [*findings, *unsupported_settings(layout.mkdocs, tree.is_for_mkdocs)]


def _docs_dir(layout: DocsLayout) -> Path:
    return layout.root / (layout.mkdocs.text("docs_dir") or layout.top)


def language_options(config: MkDocsConfig, languages: Languages) -> dict[str, dict[str, Any]]:
    """What the `i18n` plugin's settings say of each language, if it is listed."""
    plugin = config.plugins.get("i18n")
    return {
        language.tag: {key: value for key, value in options.items() if value is not None}
        for options in (plugin.config["languages"] if plugin else ())
        if (language := languages.get(options["locale"]))
    }


def site_settings(config: MkDocsConfig, tree: Tree, origin: Origin) -> Settings:
    """What the plan needs of the settings, in its own terms."""
    layout, languages = tree.layout, tree.languages
    options = language_options(config, languages)
    structure = "suffix" if isinstance(layout, Suffixes) else "folder"
    is_laid_out_for_i18n = (
        layout.mkdocs.i18n.get("docs_structure", "suffix") == structure
        and _docs_dir(layout) == layout.directory
        and not (isinstance(layout, Folders) and layout.inner)
    )
    nav_root = as_text(relative_name(Path(os.path.normpath(_docs_dir(layout))), layout.root))
    if config.repo_url:
        origin = replace(origin, url=config.repo_url)
    if edit_uri := _EDIT_URI.fullmatch(layout.mkdocs.text("edit_uri")):
        branch, folder = edit_uri[1], f"{edit_uri[2].rstrip('/')}/"
        if folder.endswith(f"{nav_root}/"):
            origin = replace(origin, branch=branch, folder=folder.removesuffix(f"{nav_root}/"))
    # static-i18n builds only the suffixes that it lists. A language's folder needs no entry.
    builds_unlisted = not (options and isinstance(layout, Suffixes))
    unbuilt = [
        each.tag for each in languages.others if not options.get(each.tag, {}).get("build", builds_unlisted)
    ]
    # This plugin turns directory URLs off, but only once the build has begun.
    offline = config.plugins.get("material/offline")
    return Settings(
        name=config.site_name,
        url=config.site_url or "",
        directory_urls=config.use_directory_urls and not (offline and offline.config["enabled"]),
        origin=origin,
        is_excluded=_matcher(config, config.exclude_docs, config.draft_docs),
        is_unlisted=_matcher(config, config.not_in_nav),
        navigations={each.tag: options.get(each.tag, {}).get("nav", config.nav) for each in languages},
        admonitions={tag: own.get("admonition_translations") for tag, own in options.items()},
        nav_root=nav_root,
        unbuilt=frozenset(unbuilt),
        falls_back=layout.mkdocs.i18n.get("fallback_to_default", True),
        has_own_i18n=tree.is_for_mkdocs and bool(options) and is_laid_out_for_i18n,
    )


def _matcher(config: MkDocsConfig, *specs: GitIgnoreSpec | None) -> Callable[[Path], bool]:
    """Tells whether one of the settings, whose patterns start from `docs_dir`, names a file."""
    start = Path(config.docs_dir)
    given = list(filter(None, specs))

    def matches(path: Path) -> bool:
        name = as_text(relative_name(path, start))
        return any(spec.match_file(name) for spec in given)

    return matches if given else lambda _: False


def complete(config: MkDocsConfig, has_tabs: bool, is_for_mkdocs: bool) -> bool:
    """Fills in the theme and the extensions. Returns whether the site's look is ours to choose."""
    is_styled = not is_for_mkdocs
    if config.theme.name == "mkdocs" and not config.theme.custom_dir:
        is_styled = True
        config.theme = Theme("material")
    theme = config.theme
    if theme.name != "material":
        message = f"The site is built on the theme material, not {theme.name}."
        fix = "Set `theme: material`."
        raise SpecmillError(Finding("mkdocs-config", message, Path(config.config_file_path), fix=fix))
    if not isinstance(theme["features"] or [], list):
        message, fix = "`theme.features` must be a list.", "Write it like `features: [navigation.tabs]`."
        raise SpecmillError(Finding("mkdocs-config", message, Path(config.config_file_path), fix=fix))
    extensions = config.markdown_extensions = [
        name for name in config.markdown_extensions if name != DROPPED_EXTENSION
    ]
    if is_styled:
        theme["font"] = False
        features = theme["features"] or [*_FEATURES, *["navigation.tabs"] * has_tabs]
        theme["features"] = [each for each in features if not str(each).startswith(DROPPED_FEATURES)]
    if not is_for_mkdocs:
        theme.dirs.insert(1 if theme.custom_dir else 0, str(THEME))
        theme.static_templates -= {"404.html", "sitemap.xml"}
        config.markdown_extensions, config.mdx_configs = with_defaults(extensions, config.mdx_configs)
    return is_styled


def ignored_in_theme(config: MkDocsConfig, repo: Repo) -> frozenset[Path]:
    own = config.theme.custom_dir
    return ignored_theme_files(repo, Path(os.path.normpath(own)) if own else None)


def theme_files(config: MkDocsConfig, repo: Repo) -> dict[str, Path]:
    """Those that MkDocs would copy, found without a walk through Material's 14,000 icons."""
    ignored = ignored_in_theme(config, repo)
    files = {}
    for top in map(os.path.normpath, reversed(config.theme.dirs)):
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if not name.startswith((".", "__", "locales"))]
            for path in (Path(folder, name) for name in names if not name.startswith(".")):
                name = as_text(path.relative_to(top).as_posix())
                is_source = path.suffix in (".html", ".py", ".pyc", ".md") or "readme" in name.lower()
                if not (is_source or name.startswith(_UNUSED_FILES) or path in ignored):
                    files[name] = path
    return files


def palette(light: str, dark: str) -> list[dict[str, Any]]:
    """Follows the system, with a switch. The arguments label it."""
    return [
        {
            "media": f"(prefers-color-scheme: {media})",
            "scheme": scheme,
            "toggle": {"icon": f"material/{icon}", "name": label},
        }
        for media, scheme, icon, label in (
            ("light", "default", "weather-night", dark),
            ("dark", "slate", "weather-sunny", light),
        )
    ]


def opaque_parts(config: MkDocsConfig, uses_snippets: bool) -> list[str]:
    """The parts of mkdocs.yml that may read anything, so that no page can be known to be unchanged."""
    snippets = config.mdx_configs.get("pymdownx.snippets", {})
    impure = ["pymdownx.snippets"] if uses_snippets or "auto_append" in snippets else []
    return [
        *(name for name in config.plugins if name not in OWN_PLUGINS),
        *(
            name
            for name in config.markdown_extensions
            if name in impure or not (name.startswith(_PURE_EXTENSIONS) or name in (*_BUILT_IN, *DEFAULTS))
        ),
        *config.extra_templates,
        *sorted(config.theme.static_templates - {"404.html", "sitemap.xml"}),
    ]
