"""What the site needs of the schemas. Each part is computed when first asked for, and kept in the cache."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from specmill.core.files import digest
from specmill.core.findings import Finding
from specmill.docs.addresses import SCHEMA, SchemaFile, schema_aliases, schema_files_of
from specmill.docs.tree import Tree
from specmill.generate.stored import OutputStore
from specmill.repo.settings.schema import DRAFT
from specmill.repo.sources import DATA_SUFFIXES
from specmill.repo.version import Version
from specmill.repo.version_cache import VersionCache
from specmill.site.plan.facts import SchemaFacts
from specmill.site.plan.references import LinkedFile, linked_files
from specmill.site.plan.steps import Steps
from specmill.site.plan.version_list import schema_list

if TYPE_CHECKING:
    from specmill.site.plan.reading import ReferenceContent, SchemaReader


class Schemas:
    """A version is named by its page. Unless `writable`, the cache is left as it is."""

    def __init__(self, tree: Tree, *, writable: bool) -> None:
        repo = tree.repo
        self._tree, self._writable = tree, writable
        self.by_name = {version.name: version for version in repo.layout.versions}
        self._facts_cache = VersionCache(repo, "site-facts", SchemaFacts, writable=writable)
        self._outputs = OutputStore(repo, writable=writable)
        self.output_files = self._outputs.settings.output_files
        self._known: dict[str, SchemaFacts] = {}
        self.versions = schema_list(tree, writable=writable)
        self.steps = Steps(repo, self.versions, is_trial=not writable)
        self._own_key = cache(self._read_own_key)
        self._texts = cache(self._outputs.outputs)

    @cached_property
    def aliases(self) -> dict[str, str]:
        """More names for pages: `latest`, `draft`, tags that share one, and versions of the specification."""
        named = {name: version.name for name, version in schema_aliases(self._tree).items()}
        draft = self._tree.repo.layout.draft
        named |= {DRAFT: draft.name} if draft else {}
        named |= {name: name for name in self.by_name}
        return {
            alias: self.versions.page_of(name) for alias, name in named.items() if alias not in self.versions
        }

    @cached_property
    def raw_files(self) -> dict[str, tuple[str, SchemaFile | None]]:
        """For each file that is no page, by its address: its version's page, and the repo's own file."""
        found = schema_files_of(self._tree).by_address
        by_version: dict[str, dict[str, SchemaFile | None]] = {
            name: dict.fromkeys(self.output_files) for name in self.by_name
        }
        files: dict[str, tuple[str, SchemaFile | None]] = {}
        for address, file in found.items():
            name, _, inside = address.removeprefix(f"{SCHEMA}/").partition("/")
            if name in by_version:
                by_version[name][inside] = file
            else:
                files[address] = "", file
        for alias, name in (self.aliases | {name: name for name in self.by_name}).items():
            for inside, own in by_version[name].items():
                files[f"{SCHEMA}/{alias}/{inside}"] = self.versions.page_of(name), own
        return files

    def main_files(self, name: str) -> tuple[list[str], list[str]]:
        """The addresses of the files that make up a version, and those of its outputs."""
        start, paths = f"{SCHEMA}/{name}/", set(self.by_name[name].files.values())
        found = schema_files_of(self._tree).by_address
        sources = {file.path: each for each, file in found.items() if each.startswith(start)}
        own = [address for path, address in sources.items() if path in paths]
        return own, [start + output for output in self.output_files]

    def linked_files(self) -> Iterator[tuple[Version, list[LinkedFile]]]:
        """The schemas of each version: releases from new to old, then pre-releases, then the draft.

        Those that belong to no version come last, under one that has no name.
        """
        published: dict[str, dict[Path, None]] = {name: {} for name in (*self.by_name, "")}
        for address, file in schema_files_of(self._tree).by_address.items():
            name = address.split("/")[1]
            if file.path.suffix.lower() in DATA_SUFFIXES:
                published[name if name in self.by_name else ""][file.path] = None
        newest_first = list(self.by_name.values())[::-1]
        versions = sorted(newest_first, key=lambda version: (version.is_draft, not version.is_release))
        if versions and published[""]:
            versions.append(replace(newest_first[0], name="", state="draft", files={}, folder=None))
        examples = {path for version in newest_first for path in version.example_files()}
        for version in versions:
            paths = [path for path in published[version.name] if path not in examples]
            kept = VersionCache(
                self._tree.repo,
                "site-links",
                list[LinkedFile],
                depends_on=ascii(paths),
                writable=self._writable,
            )
            yield version, kept.remember([version], partial(linked_files, version, paths))

    def facts(self, name: str) -> SchemaFacts:
        """What other pages need to know of the version's reference."""
        if not self._has_facts(name):
            self._read(name, with_outputs=False)
        return self._known[name]

    def content(self, name: str) -> "ReferenceContent":
        """What the reference of a readable version says."""
        return self._reader.content(self.by_name[name])

    def output(self, name: str, file: str) -> str:
        """A generated file of a readable version, as `specmill generate` would write it now."""
        return self._texts(self.by_name[name])[file]

    def key(self, name: str | None) -> str:
        """Changes with all that the pages of this version show, or with None those of any version."""
        names = list(self.versions.states)
        shown = names[: names.index(name) + 1] if name else names
        return digest(repr(self.versions), *map(self._own_key, shown))

    def missing_jobs(self) -> list[Callable[[], object]]:
        """Jobs for worker processes, the slowest first, which leave their results in the cache."""
        unread = [name for name in reversed(list(self.versions.states)) if not self._has_facts(name)]
        return [*self.steps.jobs(), *(partial(self._read, name, with_outputs=True) for name in unread)]

    def faults(self) -> list[Finding]:
        """What could not be read, and what was assumed of a release with a slip."""
        found = [
            each for facts in map(self.facts, self.versions.states) for each in (facts.fault, *facts.slips)
        ]
        return [*schema_files_of(self._tree).findings, *filter(None, found), *self.steps.faults()]

    def _has_facts(self, name: str) -> bool:
        kept = self._known.get(name) or self._facts_cache.get([self.by_name[name]])
        if kept:
            self._known[name] = kept
        return bool(kept)

    def _read(self, name: str, *, with_outputs: bool) -> None:
        version = self.by_name[name]
        self._known[name] = self._facts_cache.put(
            [version], self._reader.facts(version, with_outputs=with_outputs)
        )

    def _read_own_key(self, name: str) -> str:
        step = msgspec.json.encode(self.steps.to(name), enc_hook=ascii)
        return digest(self.facts(name).key, step, ascii(self.main_files(name)))

    @cached_property
    def _reader(self) -> "SchemaReader":
        from specmill.site.plan.reading import SchemaReader

        return SchemaReader(self._tree.repo, self._outputs, writable=self._writable)
