"""The repos that the random walks start from."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from tests.support import PROJECT, commit_all, git, write_tree

SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$id": "https://example.org/schema/draft/schema.json",
    "title": "Parcels",
    "$defs": {
        "Parcel": {
            "description": "A parcel on its way to a {@link Place}.",
            "type": "object",
            "properties": {
                "id": {"type": "string", "description": "The number on its label."},
                "to": {"$ref": "#/$defs/Place"},
            },
            "required": ["id"],
        },
        "Place": {
            "description": "Where a parcel goes.",
            "type": "object",
            "properties": {"city": {"type": "string"}},
        },
    },
}
PAGES = {
    "index.md": "# Parcels\n\nRead the [rules](specification/draft/index.md#labels) before you send one.\n",
    "guide.md": (
        "# Sending\n\nEvery parcel needs a label and a place to go.\n\n"
        "## Steps\n\n1. Weigh the parcel first.\n2. Print the label with `print`.\n\n"
        "## Prices\n\n| Weight | Price |\n|---|---|\n| Light | 4 |\n| Heavy | 12 |\n"
    ),
    "specification/draft/index.md": (
        "# Rules\n\nA sender keeps every parcel until the carrier confirms it.\n\n"
        '## Labels\n\nA label MUST name the parcel.\n\n```json Parcel\n{"id": "a"}\n```\n\n'
        "## Returns\n\nA receiver MAY send a parcel back within 14 days.\n"
    ),
}
CHANGELOG = "# Changelog\n\n## Unreleased\n\n- Parcels can be sent.\n"
RELEASE = """[release]
changelog = "NEWS.md"
run = 'echo "$SPECMILL_VERSION" >> STAMPS; test ! -e .git/fail-to-stamp'
"""


@dataclass(frozen=True)
class Project:
    root: Path
    draft: Path
    languages: tuple[str, ...]
    """The base language comes first."""
    has_suffixes: bool = False

    def path(self, language, name):
        if not self.has_suffixes:
            return self.root / "docs" / language / name
        return self.root / "docs" / (name if language == "en" else f"{name[:-3]}.{language}.md")

    def names(self, language):
        """Those of the language's pages, as `path` takes them."""
        folder = self.path(language, "index.md").parent
        names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.md"))
        if not self.has_suffixes:
            return names
        plain = {re.sub(r"(\.[a-z]{2})?\.md$", ".md", name) for name in names}
        return sorted(name for name in plain if self.path(language, name).exists())


def folders(root, whole):
    """The default layout: a folder for each version and for each language."""
    return _small(Project(root, root / "schema/draft/schema.json", ("en", "de", "ja")), "")


def tags(root, whole):
    """One schema whose releases are tags, and languages as suffixes."""
    settings = '[schema]\nfiles = "spec/parcels.json"\ntags = "v{version}"\n\n[docs]\nfolder = "docs"\n'
    project = Project(root, root / "spec/parcels.json", ("en", "de", "ja"), has_suffixes=True)
    _small(project, settings)
    git(root, "tag", "v1.0.0")
    return project


def this_repo(root, whole):
    """Unless `whole`, it has one of the translations."""
    languages = ("en", *(path.name for path in sorted((PROJECT / "docs").iterdir()) if path.name != "en"))
    languages = languages if whole else ("en", "ja")
    linked = ("README.md", "CHANGELOG.md", "LICENSE", "tools/sdk/README.md")
    for name in (".gitignore", "specmill.toml", "mkdocs.yml", *linked):
        write_tree(root, {name: (PROJECT / name).read_bytes()})
    for name in ("schema", "tools/sdk/skill_sharing/generated", *(f"docs/{each}" for each in languages)):
        shutil.copytree(PROJECT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    commit_all(root)
    return Project(root, root / "schema/draft/schema.json", languages)


def _small(project, settings):
    root = project.root
    pages = {project.path("en", name).relative_to(root): text for name, text in PAGES.items()}
    examples = {project.draft.relative_to(root).with_name("examples") / "Parcel/small.json": {"id": "a"}}
    files = {"specmill.toml": RELEASE + settings, "NEWS.md": CHANGELOG, "STAMPS": ""}
    write_tree(root, {project.draft.relative_to(root): SCHEMA, ".gitignore": "/site/\n", **files})
    commit_all(write_tree(root, pages | examples))
    return project
