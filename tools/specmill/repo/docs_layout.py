"""Knows where pages lie. No other module knows whether a language is a folder or a file name's suffix.

A *place* is a path from the repo's root, with forward slashes. A *name* is a file's path without the docs'
folder and without its language: `guide/start.md` for both `docs/fr/guide/start.md` and
`docs/guide/start.fr.md`. A *spelling* is a language's tag as paths have it, such as `zh_CN`. It is empty for
a base language that paths do not mention.
"""

import os
import posixpath
import unicodedata
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from specmill.core.files import relative_name
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.repo.mkdocs_yml import MkDocsYml, read_mkdocs_yml
from specmill.repo.root import Repo
from specmill.repo.settings import SETTINGS_FILE, DocsSettings, read_table

SPECIFICATION = "specification"
SCHEMA_CATALOG = "schema.po"
SITE_CATALOG = "site.po"
GLOSSARY = "glossary.po"
CATALOGS = (SCHEMA_CATALOG, SITE_CATALOG, GLOSSARY)

_LANGUAGE = "{lang}"
_USUAL_FOLDER = "docs"


@dataclass(frozen=True)
class DocsLayout(ABC):
    root: Path
    top: str
    """The place of the one folder that holds every language, such as `docs`. It need not exist."""
    mkdocs: MkDocsYml

    @property
    def directory(self) -> Path:
        """The absolute path of `top`."""
        return self.root / self.top

    @abstractmethod
    def folder(self, spelling: str) -> str:
        """Returns the folder that a language's names start from. With suffixes, all languages share it."""

    @abstractmethod
    def place(self, spelling: str, name: str) -> str:
        """Returns where a language's file lies, or would lie."""

    @abstractmethod
    def split(self, place: str) -> tuple[str, str] | None:
        """Splits a place into spelling and name, or returns None if no language's file can lie there.

        The spelling is not checked, so it may be any word or empty.
        """

    def unmarked_name(self, place: str) -> str | None:
        """Returns the name of a file whose place mentions no language, or None if it is outside the docs."""
        return _below(self.top, place)

    def path(self, spelling: str, name: str) -> Path:
        """Returns `place` as an absolute path. A language's PO files have the names in `CATALOGS`."""
        return self.root / self.place(spelling, name)

    def specification(self, spelling: str, version: str) -> Path:
        """Returns the folder of one version of the specification. With suffixes, it holds every language."""
        return self.root / self.folder(spelling) / SPECIFICATION / version


@dataclass(frozen=True)
class Folders(DocsLayout):
    """Each language has a folder: `docs/fr/index.md`, or `docs/fr/docs/index.md`."""

    inner: str = ""
    """The path from a language's folder down to its pages, such as `docs`."""

    def folder(self, spelling: str) -> str:
        return "/".join(filter(None, (self.top, spelling, self.inner)))

    def place(self, spelling: str, name: str) -> str:
        return f"{self.folder(spelling)}/{name}"

    def split(self, place: str) -> tuple[str, str] | None:
        rest = _below(self.top, place)
        if rest is None:
            return None
        spelling, _, name = rest.partition("/")
        inner_name = _below(self.inner, name) if self.inner else name
        return None if inner_name is None else (spelling, inner_name)

    def unmarked_name(self, place: str) -> str | None:
        # Files outside the inner folders are each language's settings, scripts and notes, and not docs.
        return None if self.inner else super().unmarked_name(place)


@dataclass(frozen=True)
class Suffixes(DocsLayout):
    """Each language has a suffix: `docs/index.fr.md`. Docs in one language use this layout with none."""

    def folder(self, spelling: str) -> str:
        return self.top

    def place(self, spelling: str, name: str) -> str:
        stem, extension = posixpath.splitext(name)
        return f"{self.top}/{stem}.{spelling}{extension}" if spelling else f"{self.top}/{name}"

    def split(self, place: str) -> tuple[str, str] | None:
        name = _below(self.top, place)
        return None if name is None else split_suffix(name)


def split_suffix(name: str) -> tuple[str, str]:
    """Splits `index.fr.md` into `fr` and `index.md`. The suffix of `index.md` is empty."""
    marked_stem, extension = posixpath.splitext(name)
    stem, suffix = posixpath.splitext(marked_stem)
    return suffix[1:], stem + extension


def docs_layout(repo: Repo) -> DocsLayout:
    """Returns the layout that `[docs] folder` sets, or else that mkdocs.yml implies, or else the default."""
    mkdocs = read_mkdocs_yml(repo.root)
    written = read_table(repo.root, "docs", DocsSettings).folder
    settings_file = mkdocs.path if written is None else repo.root / SETTINGS_FILE
    layout = _layout(
        repo.root, pattern_of_mkdocs(mkdocs) if written is None else written, mkdocs, settings_file
    )
    if written is not None:
        _require_agreement(layout, written)
    # A repo may have no docs, but a misspelt folder must not pass for that.
    if layout.top != _USUAL_FOLDER and not layout.directory.is_dir():
        message = f"The docs are said to lie in {layout.top}/, which does not exist."
        raise SpecmillError(
            Finding(RuleName.SETTINGS_INVALID, message, settings_file, fix="Correct the setting.")
        )
    return layout


def _layout(root: Path, written: str, mkdocs: MkDocsYml, settings_file: Path) -> DocsLayout:
    steps = _place_of(root, written).split("/")
    marked = [step for step in steps if "{" in step]
    if steps[0] in (".", "..", _LANGUAGE):
        message = f"The docs cannot lie at `{written}`: they need a folder of their own, inside the repo."
        fix = "Name a folder such as `docs`. All that it holds is published."
        raise SpecmillError(Finding(RuleName.SETTINGS_INVALID, message, settings_file, fix=fix))
    if marked not in ([], [_LANGUAGE]):
        message = f"`{written}` may hold `{_LANGUAGE}` once, as the whole name of a folder."
        fix = "Write it like `docs/{lang}` or `docs/{lang}/docs`."
        raise SpecmillError(Finding(RuleName.SETTINGS_INVALID, message, settings_file, fix=fix))
    if not marked:
        return Suffixes(root, "/".join(steps), mkdocs)
    position = steps.index(_LANGUAGE)
    return Folders(root, "/".join(steps[:position]), mkdocs, "/".join(steps[position + 1 :]))


def pattern_of_mkdocs(mkdocs: MkDocsYml) -> str:
    """Derives the default of `[docs] folder` from mkdocs.yml."""
    root = mkdocs.path.parent
    folder = _place_of(root, mkdocs.text("docs_dir") or _USUAL_FOLDER)
    structure = mkdocs.i18n.get("docs_structure")
    if mkdocs.languages and not structure:
        # static-i18n would assume suffixes, but a repo may list it only to give its languages names.
        has_folders = any((root / folder / entry["locale"]).is_dir() for entry in mkdocs.languages)
        structure = "folder" if has_folders else "suffix"
    if structure == "suffix":
        return folder
    # Without static-i18n, MkDocs builds one language, so `docs_dir` may well name the English folder.
    top, *steps = folder.split("/")
    if not structure and "en" in steps:
        steps[steps.index("en")] = _LANGUAGE
        return "/".join([top, *steps])
    return f"{folder}/{_LANGUAGE}"


def _require_agreement(layout: DocsLayout, written: str) -> None:
    """Raises if mkdocs.yml contradicts `[docs] folder`."""
    mkdocs = layout.mkdocs
    folder, structure = mkdocs.text("docs_dir"), mkdocs.i18n.get("docs_structure")
    if folder and _below(layout.top, _place_of(layout.root, folder)) is None:
        setting = f"docs_dir: {folder}"
    elif structure and (structure == "suffix") != isinstance(layout, Suffixes):
        setting = f"docs_structure: {structure}"
    else:
        return
    message = f'`{setting}` contradicts `folder = "{written}"` under [docs] in {SETTINGS_FILE}.'
    raise SpecmillError(Finding(RuleName.MKDOCS_CONFIG, message, mkdocs.path, fix="Remove one of the two."))


def _place_of(root: Path, written: str) -> str:
    path = Path(os.path.normpath(root / written.replace("\\", "/")))
    return unicodedata.normalize("NFC", relative_name(path, root))


def _below(folder: str, place: str) -> str | None:
    """Returns the place relative to the folder: empty for the folder itself, and None outside it."""
    return place[len(folder) + 1 :] if f"{place}/".startswith(f"{folder}/") else None
