"""What the site needs of the schemas. Each part is computed when first asked for, and kept in the cache."""

from collections.abc import Callable
from functools import cache, cached_property, lru_cache, partial
from typing import TYPE_CHECKING

import msgspec

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.addresses import schema_aliases
from specmill.docs.schema_files import SCHEMA, SchemaFile
from specmill.docs.tree import Tree
from specmill.generate.stored import OutputStore
from specmill.repo.settings.schema import DRAFT
from specmill.repo.version_cache import VersionCache
from specmill.site.plan.facts import SchemaFacts
from specmill.site.plan.steps import Steps
from specmill.site.plan.version_list import schema_list

if TYPE_CHECKING:
    from specmill.generate.reference.entries import Reference


class Schemas:
    """A version is named by its page. Unless `writable`, the cache is left as it is."""

    def __init__(self, tree: Tree, *, writable: bool) -> None:
        repo = tree.repo
        self._tree = tree
        self._all = {version.name: version for version in repo.layout.versions}
        self._facts_cache = VersionCache(repo, "site-facts", SchemaFacts, writable=writable)
        self._outputs = OutputStore(repo, writable=writable)
        self.output_files = self._outputs.settings.output_files
        self._known: dict[str, SchemaFacts] = {}
        self.versions = schema_list(tree, writable=writable)
        self.steps = Steps(repo, self.versions, writable=writable)
        self._own_key = cache(self._read_own_key)
        self.key = cache(self._key)
        self.main_files = cache(self._main_files)
        self.reference = lru_cache(maxsize=1)(self._read_reference)
        self.outputs = cache(self._read_outputs)

    @cached_property
    def aliases(self) -> dict[str, str]:
        """More names for pages: `latest`, `draft`, tags that share one, and versions of the specification."""
        named = {name: version.name for name, version in schema_aliases(self._tree).items()}
        draft = self._tree.repo.layout.draft
        named |= {DRAFT: draft.name} if draft else {}
        named |= {name: name for name in self._all}
        return {
            alias: self.versions.page_of(name) for alias, name in named.items() if alias not in self.versions
        }

    @cached_property
    def raw_files(self) -> dict[str, tuple[str, SchemaFile | None]]:
        """For each file that is no page, by its address: its version's page, and the repo's own file."""
        found = self._tree.schema_files.by_address
        by_version: dict[str, dict[str, SchemaFile | None]] = {
            name: dict.fromkeys(self.output_files) for name in self._all
        }
        files: dict[str, tuple[str, SchemaFile | None]] = {}
        for address, file in found.items():
            name, _, inside = address.removeprefix(f"{SCHEMA}/").partition("/")
            if name in by_version:
                by_version[name][inside] = file
            else:
                files[address] = "", file
        for alias, name in (self.aliases | {name: name for name in self._all}).items():
            for inside, own in by_version[name].items():
                files[f"{SCHEMA}/{alias}/{inside}"] = self.versions.page_of(name), own
        return files

    def _main_files(self, name: str) -> tuple[list[str], list[str]]:
        """The addresses of the files that make up a version, and those of its outputs."""
        start, paths = f"{SCHEMA}/{name}/", set(self._all[name].files.values())
        found = self._tree.schema_files.by_address
        sources = [each for each, file in found.items() if each.startswith(start) and file.path in paths]
        return sources, [start + output for output in self.output_files]

    def facts(self, name: str) -> SchemaFacts:
        """What other pages need to know of the version's reference."""
        if not self._has_facts(name):
            self._known[name] = self._facts_cache.put([self._all[name]], self._read_facts(name))
        return self._known[name]

    def _key(self, name: str | None) -> str:
        """Changes with all that the pages of this version show, or with None those of any version."""
        names = list(self.versions.states)
        shown = names[: names.index(name) + 1] if name else names
        return digest(repr(self.versions), *map(self._own_key, shown))

    def _read_own_key(self, name: str) -> str:
        step = msgspec.json.encode(self.steps.to(name), enc_hook=ascii)
        return digest(self.facts(name).key, step, ascii(self.main_files(name)))

    def missing_jobs(self) -> list[Callable[[], object]]:
        """Jobs for worker processes, the slowest first, which leave their results in the cache."""
        unread = [name for name in reversed(list(self.versions.states)) if not self._has_facts(name)]
        return [*self.steps.jobs(), *(partial(self._read_all, name) for name in unread)]

    def faults(self) -> list[Finding]:
        """What could not be read, and what was assumed of a release with a slip."""
        found = [
            each for facts in map(self.facts, self.versions.states) for each in (facts.fault, *facts.slips)
        ]
        return [*self._tree.schema_files.findings, *filter(None, found), *self.steps.faults()]

    def _has_facts(self, name: str) -> bool:
        kept = self._known.get(name) or self._facts_cache.get([self._all[name]])
        if kept:
            self._known[name] = kept
        return bool(kept)

    def _read_all(self, name: str) -> None:
        if not self.facts(name).fault:
            self._outputs.outputs(self._all[name], self.reference(name))

    def _read_outputs(self, name: str) -> dict[str, str]:
        return self._outputs.outputs(self._all[name])

    def _read_reference(self, name: str) -> "Reference":
        from specmill.site.plan.reading import read_reference

        return read_reference(self._all[name])

    def _read_facts(self, name: str) -> SchemaFacts:
        from specmill.site.plan.reading import facts_of

        try:
            return facts_of(self._all[name], self.reference(name))
        except SpecmillError as error:
            return SchemaFacts(fault=error.finding)
