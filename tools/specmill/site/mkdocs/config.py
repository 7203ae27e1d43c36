"""Reads mkdocs.yml with MkDocs, fills in what it may leave out, and reports each setting without effect."""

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
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import DocsLayout, Folders, Suffixes
from specmill.repo.mkdocs_yml import MkDocsYml, entries_of
from specmill.repo.root import Repo
from specmill.site.pages.markdown import DEFAULT_EXTENSIONS, with_defaults
from specmill.site.plan.planning import MkDocsSettings
from specmill.site.sources import Origin, ignored_theme_files

THEME = Path(__file__).parent / "theme"
KNOWN_PLUGINS = ("specmill", "i18n", "search", "material/search")
"""Specmill runs or replaces these itself, so they do not force a full build."""

_EMPTY_CONFIG = 'site_name: ""\ntheme: material\nplugins: []\n'
_DEFAULT_FEATURES = (
    "content.action.edit",
    "content.code.copy",
    "navigation.footer",
    "navigation.indexes",
    "navigation.prune",
    "navigation.top",
    "toc.follow",
)
_DROPPED_FEATURES = ("navigation.instant", "search.highlight", "search.suggest")
"""These assume one search index and one set of pages for the whole site."""
_DROPPED_EXTENSION = "pymdownx.b64"
"""It would embed any image on the disk in a page that names it, even in a translation."""
_REPLACED_TEMPLATES = {"404.html", "sitemap.xml"}
_UNUSED_THEME_FILES = (
    "assets/javascripts/lunr/",
    "assets/javascripts/workers/",
    "mkdocs_theme.yml",
    "sitemap.xml",
)
_PURE_PACKAGES = ("markdown.extensions.", "pymdownx.", "material.extensions.emoji")
_PURE_EXTENSIONS = (
    *DEFAULT_EXTENSIONS,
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
"""These and those of `_PURE_PACKAGES` read nothing but the page, apart from pymdownx.snippets."""
_EDIT_URI = re.compile(r"(?:.*?/)??(?:edit|blob|tree)/([^/]+)/(.*)")
_STACK_FRAME = re.compile(r'^  File ".*\n(?:    .*\n)*', re.M)
_LINK_WARNING = re.compile(r"Doc file '|A reference to '.*' is included in the 'nav'")
"""These warnings are dropped. We check links in the built site, which has more pages than MkDocs knows."""
_CORE_LOGGERS = (
    "mkdocs.commands",
    "mkdocs.config",
    "mkdocs.structure",
    "mkdocs.plugins.specmill",
)


def read_config(tree: Tree, out: Path, site_url: str) -> tuple[MkDocsConfig, list[Finding]]:
    """Loads the settings for a build into `out`. Returns them with the warnings and notices about them."""
    mkdocs = tree.layout.mkdocs
    path = mkdocs.path if mkdocs.files else None
    docs_dir = _docs_dir(tree.layout)
    with logged_findings(path) as findings:
        try:
            config = load_config(
                str(path) if path else io.StringIO(_EMPTY_CONFIG),
                config_file_path=str(mkdocs.path),
                # MkDocs insists on a folder of pages, even if the site has only generated ones.
                docs_dir=str(docs_dir if docs_dir.is_dir() else THEME / "partials"),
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
            raise _config_error(
                f"{_STACK_FRAME.sub('', cause).rstrip().rstrip('.')}.",
                path,
                fix="Correct the file, or install what it names beside specmill.",
            ) from error
    if mkdocs.i18n.get("build_only_locale"):
        raise _config_error(
            "static-i18n's `build_only_locale` is not supported: it would move a translation to the root.",
            path,
            fix="Remove it. To leave a language out, give it `build: false`.",
        )
    config.site_url = config.site_url or site_url or None
    config.strict = False
    findings += [
        Finding(RuleName.SETTING_UNUSED, f"`{setting}` has no effect: {reason}.", path, level="notice")
        for setting, reason in _unused_settings(mkdocs, tree.is_for_mkdocs).items()
    ]
    return config, findings


def _config_error(message: str, path: Path | None, fix: str) -> SpecmillError:
    return SpecmillError(Finding(RuleName.MKDOCS_CONFIG, message, path, fix=fix))


def _docs_dir(layout: DocsLayout) -> Path:
    return layout.root / (layout.mkdocs.text("docs_dir") or layout.top)


@contextmanager
def logged_findings(path: Path | None) -> Iterator[list[Finding]]:
    """Collects the warnings that MkDocs and its plugins log, as findings about the file at `path`."""
    findings: list[Finding] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            message = record.getMessage()
            # The macros plugin puts its error in the page's place, and logs it below the level of a warning.
            is_warning = record.levelno >= logging.WARNING or " ERROR " in message
            if is_warning and not _LINK_WARNING.match(message):
                plugin = record.name.removeprefix("mkdocs.").removeprefix("plugins.").removesuffix(".plugin")
                needs_name = not (
                    record.name.startswith(_CORE_LOGGERS) or plugin.partition(".")[0] in message
                )
                opening = f"{plugin}: " if needs_name else ""
                findings.append(Finding(RuleName.MKDOCS, opening + message.strip(), path, level="warning"))

    logger, handler = logging.getLogger("mkdocs"), Collector()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield findings
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


# What specmill cannot follow


def _unused_settings(mkdocs: MkDocsYml, is_for_mkdocs: bool) -> dict[str, str]:
    """Returns each setting of the file that has no effect, with the reason."""
    settings, theme = mkdocs.settings, _theme_setting(mkdocs)
    extensions = entries_of(settings.get("markdown_extensions"))
    features, extra = theme.get("features"), settings.get("extra")
    # Each reason has its settings, and each setting a value that is true if the file uses it.
    reasons: dict[str, dict[str, object]] = {
        "the site is built on Material": {
            "theme: mkdocs": theme.get("name") == "mkdocs",
        },
        "the site goes to site/, or where --out says": {
            "site_dir": settings.get("site_dir", "site") not in ("site", "site/", "./site"),
        },
        "`specmill check` is what fails on a broken link": {
            "strict": settings.get("strict"),
        },
        "images are published as files, and only from the docs": {
            _DROPPED_EXTENSION: _DROPPED_EXTENSION in extensions,
        },
        "the site has a search of its own": {
            f"search.{option}": True for option in mkdocs.plugins.get("search", ())
        },
    }
    if not is_for_mkdocs:
        reasons |= {
            "the site loads nothing from other hosts": {
                "theme.font": theme.get("font"),
            },
            "each language has its own pages and search index": {
                str(feature): str(feature).startswith(_DROPPED_FEATURES)
                for feature in (features if isinstance(features, list) else ())
            },
            "the menu of languages leads to the same page in each": {
                "extra.alternate": isinstance(extra, dict) and extra.get("alternate"),
            },
            "anchors are spelled as on GitHub": {
                "toc.separator": "separator" in extensions.get("toc", {}),
                "toc.slugify": "slugify" in extensions.get("toc", {}),
            },
            "the theme always speaks the page's language": {
                "reconfigure_material: false": mkdocs.i18n.get("reconfigure_material") is False,
            },
            "the menu and the sitemap list each language where it is built": dict.fromkeys(
                _unusual_language_links(mkdocs), True
            ),
        }
    return {
        setting: reason
        for reason, candidates in reasons.items()
        for setting, is_used in candidates.items()
        if is_used
    }


def _unusual_language_links(mkdocs: MkDocsYml) -> Iterator[str]:
    """Yields each of static-i18n's settings that would link a language to elsewhere than it is built."""
    for language in mkdocs.languages:
        usual = "/" if language.get("default") else f"/{language['locale']}/"
        for option in ("link", "fixed_link", "site_url"):
            if language.get(option, usual) != usual:
                yield f"{option}: {language[option]}"


def missing_parts(mkdocs: MkDocsYml) -> Iterator[str]:
    """Describes each plugin, extension or theme that the file names and specmill lacks. It runs none."""
    plugins = get_plugins()
    for name in mkdocs.plugins:
        if plugins.keys().isdisjoint((name.removeprefix("/"), f"material/{name}")):
            yield f"the plugin {name}, which is not installed"
    extensions = {extension.name for extension in get_installed_extensions()}
    for name in entries_of(mkdocs.settings.get("markdown_extensions")):
        package = re.split("[.:]", name)[0]
        if name not in extensions and not (package.isidentifier() and find_spec(package)):
            yield f"the extension {name}, which is not installed"
    if _theme_setting(mkdocs).get("name") not in ("material", "mkdocs", None):
        yield "another theme than Material"


def _theme_setting(mkdocs: MkDocsYml) -> dict[str, Any]:
    theme = mkdocs.settings.get("theme")
    return theme if isinstance(theme, dict) else {"name": theme}


def impure_parts(config: MkDocsConfig, tree: Tree) -> list[str]:
    """Names the plugins, hooks, extensions and templates that may read any file.

    With one of them, no page can be known to be unchanged.
    """
    uses_snippets = "auto_append" in config.mdx_configs.get("pymdownx.snippets", {}) or any(
        b"-8<-" in page.data for pages in tree.pages.values() for page in pages.values()
    )
    return [
        *(name for name in config.plugins if name not in KNOWN_PLUGINS),
        *(
            name
            for name in config.markdown_extensions
            if (name == "pymdownx.snippets" and uses_snippets)
            or not (name.startswith(_PURE_PACKAGES) or name in _PURE_EXTENSIONS)
        ),
        *config.extra_templates,
        *sorted(config.theme.static_templates - _REPLACED_TEMPLATES),
    ]


# What the plan takes from the settings


def site_settings(config: MkDocsConfig, tree: Tree, origin: Origin) -> MkDocsSettings:
    """Converts the settings to what the plan needs, so that the plan need not know MkDocs."""
    layout, languages = tree.layout, tree.languages
    i18n = i18n_options(config, tree)
    structure = "suffix" if isinstance(layout, Suffixes) else "folder"
    is_laid_out_for_i18n = (
        layout.mkdocs.i18n.get("docs_structure", "suffix") == structure
        and _docs_dir(layout) == layout.directory
        and not (isinstance(layout, Folders) and layout.inner)
    )
    nav_root = as_text(relative_name(Path(os.path.normpath(_docs_dir(layout))), layout.root))
    origin = replace(origin, url=config.repo_url or origin.url)
    if edit_uri := _EDIT_URI.fullmatch(layout.mkdocs.text("edit_uri")):
        branch, folder = edit_uri[1], f"{edit_uri[2].rstrip('/')}/"
        if folder.endswith(f"{nav_root}/"):
            origin = replace(origin, branch=branch, folder=folder.removesuffix(f"{nav_root}/"))
    # static-i18n builds only the suffixes that it lists. A language that has a folder needs no entry.
    builds_unlisted = not (i18n and isinstance(layout, Suffixes))
    # The offline plugin turns directory URLs off, but only once the build has begun.
    offline = config.plugins.get("material/offline")
    return MkDocsSettings(
        name=config.site_name,
        url=config.site_url or "",
        directory_urls=config.use_directory_urls and not (offline and offline.config["enabled"]),
        origin=origin,
        is_excluded=_matcher(config, config.exclude_docs, config.draft_docs),
        is_unlisted=_matcher(config, config.not_in_nav),
        navigations={
            language.tag: i18n.get(language.tag, {}).get("nav", config.nav) for language in languages
        },
        admonitions={tag: options.get("admonition_translations") for tag, options in i18n.items()},
        nav_root=nav_root,
        unbuilt=frozenset(
            language.tag
            for language in languages.others
            if not i18n.get(language.tag, {}).get("build", builds_unlisted)
        ),
        falls_back=layout.mkdocs.i18n.get("fallback_to_default", True),
        has_own_i18n=tree.is_for_mkdocs and bool(i18n) and is_laid_out_for_i18n,
    )


def i18n_options(config: MkDocsConfig, tree: Tree) -> dict[str, dict[str, Any]]:
    """Returns the options that static-i18n has for each language that it lists, by the language's tag."""
    plugin = config.plugins.get("i18n")
    return {
        language.tag: {key: value for key, value in options.items() if value is not None}
        for options in (plugin.config["languages"] if plugin else ())
        if (language := tree.languages.get(options["locale"]))
    }


def _matcher(config: MkDocsConfig, *settings: GitIgnoreSpec | None) -> Callable[[Path], bool]:
    """Returns a test of whether a file matches one of these settings, whose patterns start at `docs_dir`."""
    start = Path(config.docs_dir)
    specs = list(filter(None, settings))
    return lambda path: any(spec.match_file(as_text(relative_name(path, start))) for spec in specs)


# The theme


def apply_defaults(config: MkDocsConfig, has_tabs: bool, is_for_mkdocs: bool) -> bool:
    """Fills in the theme and the Markdown extensions. Returns whether the site gets our colour palette."""
    has_default_theme = config.theme.name == "mkdocs" and not config.theme.custom_dir
    if has_default_theme:
        config.theme = Theme("material")
    theme, path = config.theme, Path(config.config_file_path)
    if theme.name != "material":
        raise _config_error(
            f"The site is built on the theme material, not {theme.name}.",
            path,
            fix="Set `theme: material`.",
        )
    if not isinstance(theme["features"] or [], list):
        raise _config_error(
            "`theme.features` must be a list.",
            path,
            fix="Write it like `features: [navigation.tabs]`.",
        )
    config.markdown_extensions = [name for name in config.markdown_extensions if name != _DROPPED_EXTENSION]
    has_our_look = has_default_theme or not is_for_mkdocs
    if has_our_look:
        theme["font"] = False
        features = theme["features"] or [*_DEFAULT_FEATURES, *(["navigation.tabs"] if has_tabs else [])]
        theme["features"] = [name for name in features if not str(name).startswith(_DROPPED_FEATURES)]
    if not is_for_mkdocs:
        theme.dirs.insert(1 if theme.custom_dir else 0, str(THEME))
        theme.static_templates -= _REPLACED_TEMPLATES
        config.markdown_extensions, config.mdx_configs = with_defaults(
            config.markdown_extensions, config.mdx_configs
        )
    return has_our_look and not theme.get("palette")


def ignored_overrides(config: MkDocsConfig, repo: Repo) -> frozenset[Path]:
    """Returns the files in the theme's `custom_dir` that git ignores."""
    folder = config.theme.custom_dir
    return ignored_theme_files(repo, Path(os.path.normpath(folder)) if folder else None)


def theme_files(config: MkDocsConfig, repo: Repo) -> dict[str, Path]:
    """Finds the theme's files that the site needs, without MkDocs' walk through Material's 14,000 icons."""
    ignored = ignored_overrides(config, repo)
    files = {}
    for top in map(os.path.normpath, reversed(config.theme.dirs)):
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = [name for name in subfolders if not name.startswith((".", "__", "locales"))]
            for path in (Path(folder, name) for name in names if not name.startswith(".")):
                name = as_text(path.relative_to(top).as_posix())
                is_source = path.suffix in (".html", ".py", ".pyc", ".md") or "readme" in name.lower()
                if not (is_source or name.startswith(_UNUSED_THEME_FILES) or path in ignored):
                    files[name] = path
    return files
