"""Reads `mkdocs.yml` as plain data: without MkDocs, and without running anything that the file names."""

import fnmatch
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import yaml
from yaml_env_tag import construct_env_tag

from specmill.core.findings import Finding, RuleName, SpecmillError


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Fills in `!ENV`. Any other tag, such as `!!python/name`, is kept as text beside its value."""

    def construct_tagged(self, tag: str, node: yaml.Node) -> tuple[str, object]:
        if isinstance(node, yaml.MappingNode):
            return tag, self.construct_mapping(node, deep=True)
        if isinstance(node, yaml.SequenceNode):
            return tag, self.construct_sequence(node, deep=True)
        return tag, node.value


_Loader.add_constructor("!ENV", construct_env_tag)
_Loader.add_multi_constructor("", _Loader.construct_tagged)


@dataclass(frozen=True)
class MkDocsYml:
    """The settings of a repo's `mkdocs.yml`. They are empty if it has none."""

    path: Path
    """The file that MkDocs would read, or else the usual name."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The settings, merged with inherited ones and with environment variables filled in."""
    files: tuple[Path, ...] = ()
    """The file itself, and those that it inherits from."""

    def text(self, key: str) -> str:
        """Returns a text setting such as `site_url`, or else the empty string."""
        value = self.settings.get(key)
        return value if isinstance(value, str) else ""

    @property
    def site_path(self) -> str:
        """The path of `site_url` with no slash at its end, such as `/protocol`."""
        with suppress(ValueError):
            return unquote(urlsplit(self.text("site_url")).path).rstrip("/")
        return ""

    @property
    def docs_dir(self) -> Path:
        return self._path(self.text("docs_dir")) or self.path.with_name("docs")

    @property
    def theme_folder(self) -> Path | None:
        """The folder of the repo's own templates and styles, if it has one."""
        theme = self.settings.get("theme")
        return self._path(theme.get("custom_dir")) if isinstance(theme, dict) else None

    @property
    def named_paths(self) -> list[Path]:
        """The theme's folder, the hooks, and what `watch` lists."""
        lists = [self.settings.get(key) for key in ("hooks", "watch")]
        paths = [self._path(name) for names in lists if isinstance(names, list) for name in names]
        return list(filter(None, [self.theme_folder, *paths]))

    def _path(self, name: object) -> Path | None:
        return Path(os.path.normpath(self.path.parent / name)) if name and isinstance(name, str) else None

    @cached_property
    def plugins(self) -> dict[str, dict[str, Any]]:
        """The options of each plugin, also of those within Material's `group`."""
        listed = entries_of(self.settings.get("plugins"))
        return listed | entries_of(listed.get("group", {}).get("plugins"))

    def keeps_off_the_site(self, path: Path) -> bool:
        """Tells whether `exclude_docs`, `draft_docs` or the exclude plugin names a file of the docs."""
        from pathspec import GitIgnoreSpec

        name = Path(os.path.relpath(path, self.docs_dir)).as_posix()
        specs = (
            GitIgnoreSpec.from_lines(self.text(key).splitlines()) for key in ("exclude_docs", "draft_docs")
        )
        globs, patterns = (texts_in(self.plugins.get("exclude", {}).get(key)) for key in ("glob", "regex"))
        with suppress(re.error):
            if any(re.match(pattern, name) for pattern in (*map(fnmatch.translate, globs), *patterns)):
                return True
        return any(spec.match_file(name) for spec in specs)

    @property
    def i18n(self) -> dict[str, Any]:
        """The options of static-i18n."""
        return self.plugins.get("i18n", {})

    @property
    def languages(self) -> list[dict[str, Any]]:
        """The entries of static-i18n's `languages`. Each has a `locale`."""
        entries = self.i18n.get("languages")
        if not isinstance(entries, list):
            return []
        return [
            entry for entry in entries if isinstance(entry, dict) and isinstance(entry.get("locale"), str)
        ]

    @property
    def default_locale(self) -> str | None:
        return next((entry["locale"] for entry in self.languages if entry.get("default") is True), None)


def entries_of(setting: object) -> dict[str, dict[str, Any]]:
    """Returns the options of each plugin or extension by its name. MkDocs takes a list or a mapping."""
    entries: dict[str, dict[str, Any]] = {}
    for entry in setting if isinstance(setting, list) else filter(None, [setting]):
        for name, options in entry.items() if isinstance(entry, dict) else [(entry, None)]:
            entries.setdefault(str(name), {}).update(options if isinstance(options, dict) else {})
    return entries


def texts_in(setting: object) -> Iterator[str]:
    """Yields the values of a setting such as `nav`, at any depth."""
    if isinstance(setting, dict | list):
        for value in setting.values() if isinstance(setting, dict) else setting:
            yield from texts_in(value)
    elif setting:
        yield str(setting)


def read_mkdocs_yml(root: Path) -> MkDocsYml:
    """Reads the file of the repo at `root`. Raises `SpecmillError` if it is there, but is no valid YAML."""
    paths = [root / "mkdocs.yml", root / "mkdocs.yaml"]
    path = next(filter(Path.is_file, paths), None)
    if not path:
        return MkDocsYml(paths[0])
    files = [path]
    settings = _load(path)
    while "INHERIT" in settings:
        parent = Path(os.path.normpath(files[-1].parent / str(settings.pop("INHERIT"))))
        if parent in files or not parent.is_file():
            cause = "inherits from itself" if parent in files else "does not exist"
            raise _unreadable(files[-1], f"INHERIT names {parent.name}, which {cause}")
        files.append(parent)
        settings = _merged(_load(parent), settings)
    return MkDocsYml(path, settings, tuple(files))


def _load(path: Path) -> dict[str, Any]:
    try:
        settings = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise _unreadable(path, f"Not YAML: {error.problem}", line) from error
    except (yaml.YAMLError, ValueError) as error:
        raise _unreadable(path, f"Not YAML: {str(error).splitlines()[0]}") from error
    if not isinstance(settings, dict | None):
        raise _unreadable(path, "This must be a mapping of settings, such as `site_name: My Protocol`")
    return settings or {}


def _merged(inherited: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Merges inherited settings as MkDocs does: mappings are merged, and lists are replaced."""
    merged = inherited | overrides
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(inherited.get(key), dict):
            merged[key] = _merged(inherited[key], value)
    return merged


def _unreadable(path: Path, cause: str, line: int | None = None) -> SpecmillError:
    return SpecmillError(Finding(RuleName.MKDOCS_CONFIG, f"{cause}.", path, line, fix="Correct the file."))
