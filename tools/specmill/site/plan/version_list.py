"""The versions of the schema or of the specification, as a reader meets them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from specmill.core.cache import Cache
from specmill.core.files import digest
from specmill.docs.addresses import SCHEMA, schema_files_of
from specmill.docs.specification import is_draft, latest_of, specification_versions
from specmill.docs.tree import Tree
from specmill.repo.root import Repo
from specmill.repo.version import Version, VersionState
from specmill.repo.version_names import parse_version_name


@dataclass(frozen=True)
class VersionList:
    """The versions that have pages."""

    states: Mapping[str, VersionState] = field(default_factory=dict)
    """By name: oldest first, and the draft last."""
    sharers: Mapping[str, list[str]] = field(default_factory=dict)
    """For a page that several tags share: all their names, oldest first."""

    def __contains__(self, name: object) -> bool:
        return name in self.states

    @cached_property
    def latest(self) -> str:
        """The newest release, or an empty string if there is none."""
        return next((name for name, state in self.states.items() if state == "latest"), "")

    @cached_property
    def by_interest(self) -> list[str]:
        """The latest, the draft, then the others from new to old."""
        ranks = {"latest": 0, "draft": 1}
        newest_first = list(self.states)[::-1]
        return sorted(newest_first, key=lambda name: ranks.get(self.states[name], 2))

    def page_of(self, name: str) -> str:
        """The version whose page shows the one of this name."""
        return next((page for page, names in self.sharers.items() if name in names), name)

    def first_name(self, name: str) -> str:
        """The version that brought the schema of this page."""
        return self.sharers.get(name, [name])[0]


def specification_list(repo: Repo, page_names: Iterable[str]) -> VersionList:
    """The versions that these pages belong to."""
    names = specification_versions(repo, page_names)

    def state(name: str) -> VersionState:
        parsed = parse_version_name(name)
        if is_draft(repo, name):
            return "draft"
        if not (parsed and parsed.is_final):
            return "prerelease"
        return "latest" if name == latest_of(names) else "superseded"

    return VersionList({name: state(name) for name in names})


def schema_list(tree: Tree, *, writable: bool) -> VersionList:
    """Tags in a row that hold the same schema share the page of the newest release among them."""
    cache = Cache(tree.repo.root, "site-tags", writable=writable)

    def content(version: Version) -> str:
        if not version.tag:
            return version.name
        key = f"{version.source.commit} {tree.repo.layout.settings}"
        return cache.remember(key, str, lambda: _tag_digest(tree, version))

    states, sharers = {}, {}
    for _, alike in groupby(tree.repo.layout.versions, content):
        run = list(alike)
        shown = next((version for version in reversed(run) if version.is_release), run[-1])
        states[shown.name] = shown.state
        if len(run) > 1:
            sharers[shown.name] = [version.name for version in run]
    return VersionList(states, sharers)


def _tag_digest(tree: Tree, version: Version) -> str:
    """Covers the tag's schema, and the schemas beside it to which that may refer."""
    start = f"{SCHEMA}/{version.name}/"
    parts: list[str | bytes] = []
    for address, file in sorted(schema_files_of(tree).by_address.items()):
        if address.startswith(start) and not address.startswith(f"{start}examples/"):
            parts += [address.removeprefix(start), file.source.read(file.path) or b""]
    return digest(*parts)
