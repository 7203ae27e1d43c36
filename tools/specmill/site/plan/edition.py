"""The site in one language, and each of its pages."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal
from urllib.parse import quote

from specmill.docs.addresses import SCHEMA
from specmill.docs.languages import Language
from specmill.docs.names import stem
from specmill.docs.page import Page
from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.settings.schema import DRAFT
from specmill.repo.version import VersionState
from specmill.repo.version_names import parse_version_name
from specmill.site.plan.version_list import VersionList
from specmill.translations.status.states import Row

Kind = Literal["document", "listing", "versions", "reference", "changes", "dashboard", "plugin"]

_NUMBER = re.compile(r"(?<![^/])[0-9]+[-_](?![0-9])")
FOLDER_TITLES = {
    SPECIFICATION: "Specification",
    SCHEMA: "Schema",
    "blueprint": "Blueprint",
    "guides": "Guides",
    "sdk": "SDK",
    "develop": "Development",
    "community": "Community",
    "reference": "Reference",
    DRAFT: "Draft",
}
SECTION_ORDER = tuple(FOLDER_TITLES)


@dataclass(eq=False)
class SitePage:
    edition: "Edition"
    address: str
    """Its place under the language's root, the same in every language. Empty for the home page."""
    name: str
    """Its file name for MkDocs: that of the source."""
    title: str
    kind: Kind = "document"
    document: Page | None = None
    """The file that is shown."""
    row: Row | None = None

    @cached_property
    def dest(self) -> str:
        in_folder = self.edition.directory_urls or stem(self.name) != self.address
        file = posixpath.join(self.address, "index.html") if in_folder else f"{self.address}.html"
        return self.edition.prefix + file

    @cached_property
    def url(self) -> str:
        """Relative to the site's root."""
        return quote(self.dest.removesuffix("index.html") if self.edition.directory_urls else self.dest)

    @cached_property
    def root(self) -> str:
        """The way from this page up to the site's root."""
        return "../" * self.dest.count("/") or "./"

    def move_to(self, dest: str) -> None:
        """For a page that MkDocs or a plugin puts at another place than the plan."""
        self.dest = dest
        for derived in ("url", "root"):
            vars(self).pop(derived, None)

    @cached_property
    def version(self) -> str | None:
        section, version, *_ = f"{self.address}/".split("/")
        return version if version in self.edition.versions.get(section, ()) else None

    @property
    def state(self) -> VersionState | None:
        """That of its version."""
        return self.edition.versions[self.section].states[self.version] if self.version else None

    @property
    def section(self) -> str:
        return self.address.partition("/")[0]

    @property
    def is_copy(self) -> bool:
        """A translation that is still mostly in the source's language. It is shown, for the rest's sake."""
        return bool(self.row and self.row.copy)

    @property
    def content_language(self) -> Language:
        """The language that the page's text is really in."""
        if self.row and self.row.copy and self.row.source:
            return self.row.source.language
        return self.document.language if self.document else self.edition.language

    @property
    def is_fallback(self) -> bool:
        return bool(self.document and self.document.language != self.edition.language)


@dataclass(eq=False)
class Edition:
    """The site in one language."""

    language: Language
    prefix: str
    directory_urls: bool
    words: dict[str, str]
    """The translation of each of the site's own texts."""
    pages: dict[str, SitePage] = field(default_factory=dict)
    """By address."""
    documents: dict[str, SitePage] = field(default_factory=dict)
    """By name."""
    from_plugins: dict[str, SitePage | str] = field(default_factory=dict)
    """By name, the pages that plugins have made, and the places of their other files."""
    versions: dict[str, VersionList] = field(default_factory=dict)
    """For the sections `specification` and `schema`."""
    descriptions: dict[str, str] = field(default_factory=dict)
    """The translation of each description in the schemas."""
    machine_descriptions: set[str] = field(default_factory=set)
    """The descriptions that a machine translated."""

    @property
    def tag(self) -> str:
        return self.language.tag

    def say(self, english: str, *parts: object) -> str:
        """The text in this language, with its placeholders filled in."""
        return self.template(english).format(*parts)

    def template(self, english: str) -> str:
        """The text in this language, with its placeholders as they are."""
        return self.words.get(english, english)

    def version_name(self, section: str, version: str) -> str:
        """The name for a reader: its own, "Draft", or the first and last tag that share its page."""
        versions = self.versions[section]
        if versions.states[version] == "draft":
            return self.say("Draft")
        first = versions.first_name(version)
        return version if first == version else f"{first} \N{EN DASH} {version}"

    def version_label(self, section: str, version: str) -> str:
        """The name, and whether it is the latest."""
        name = self.version_name(section, version)
        return self.say("{0} (latest)", name) if version == self.versions[section].latest else name

    def folder_title(self, address: str) -> str | None:
        """For a folder whose name the site knows."""
        english = FOLDER_TITLES.get(posixpath.basename(address).lower())
        return english and self.say(english)

    def renumbered(self, address: str) -> SitePage | None:
        """The page whose address is this one but for the number in front of its name."""
        return self._unnumbered.get(_NUMBER.sub("", address))

    @cached_property
    def _unnumbered(self) -> dict[str, SitePage]:
        return {_NUMBER.sub("", address): page for address, page in self.pages.items()}

    def add(self, address: str, kind: Kind, title: str, *, folder: bool = True) -> None:
        name = posixpath.join(address, "index.md") if folder else f"{address}.md"
        self.pages.setdefault(address, SitePage(self, address, name, title, kind))

    def add_from_plugin(self, name: str, dest: str) -> SitePage:
        """Adds a page that MkDocs builds, although it is none of the docs' own."""
        address = re.sub(r"(?:(?:^|/)index)?\.html$", "", dest.removeprefix(self.prefix))
        page = SitePage(self, address, name, humanized(address), "plugin")
        page.move_to(dest)
        if address not in self.pages or not self.pages[address].document:
            self.pages[address] = page
        return page


def humanized(address: str) -> str:
    """A title made from the last step of an address."""
    name = posixpath.basename(address)
    text = name if parse_version_name(name) else re.sub(r"[-_]+", " ", _NUMBER.sub("", name))
    return text[:1].upper() + text[1:]
