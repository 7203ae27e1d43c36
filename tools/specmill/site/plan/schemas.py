"""Keeps the steps between the versions, so that most builds need not import the diff.

What the site needs of the schemas. Each part is computed when first asked for, and kept in the cache.

Which sections of two references show the same type or nested object, whatever they are called.

A named type is followed as the diff follows it. A nested object's name is made up, and may pass to another
object in the next version, so it is known only by its owner and the way to it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise, product
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from specmill.core.files import digest
from specmill.core.findings import Finding
from specmill.docs.links import SCHEMA, SchemaFile, schema_aliases, schema_files_of
from specmill.docs.tree import Tree
from specmill.generate.run import OutputStore
from specmill.release.record import NOTES_FILE, list_folder
from specmill.repo.places import CHANGES_FILE, RECORD_FILE
from specmill.repo.root import Repo, VersionCache
from specmill.repo.settings import DRAFT, SETTINGS_FILE
from specmill.repo.sources import DATA_SUFFIXES
from specmill.repo.version import Version
from specmill.site.plan.versions import LinkedFile, SchemaFacts, Step, VersionList, linked_files, schema_list
from specmill.site.sources import tags_digest

if TYPE_CHECKING:
    from specmill.site.plan.reading import ReferenceContent, SchemaHistory, SchemaReader


class Steps:
    """The step that led to each page of the schema. A trial compares nothing, and so uses no cache."""

    def __init__(self, repo: Repo, pages: VersionList) -> None:
        self._repo, self._pages, self._is_trial = repo, pages, not repo.saves_cache

    def to(self, name: str) -> Step:
        """The step that led to the page of this version."""
        return self._all[name]

    def faults(self) -> list[Finding]:
        return [fault for step in self._all.values() for fault in step.faults]

    def jobs(self) -> list[Callable[[], object]]:
        """Comparisons for worker processes, which leave them in the cache. None while the steps are known."""
        if self._is_trial or self._kept is not None:
            return []
        return list(self._history().jobs())

    @cached_property
    def _cache(self) -> VersionCache[dict[str, Step]]:
        repo = self._repo
        folders = (list_folder(repo, each.name, each.folder) for each in repo.layout.versions)
        lists = (folder / name for folder in folders for name in (CHANGES_FILE, NOTES_FILE))
        paths = (repo.root / SETTINGS_FILE, repo.layout.records / RECORD_FILE, *lists)
        records = digest(*(path.read_bytes() if path.is_file() else b"" for path in paths))
        is_shallow = bool(repo.layout.releases_are_tags and repo.checkout and repo.checkout.is_shallow)
        depends_on = f"{records} {is_shallow} {tags_digest(repo)} {self._pages}"
        return VersionCache(repo, "site-steps", dict[str, Step], depends_on=depends_on)

    @cached_property
    def _kept(self) -> dict[str, Step] | None:
        if not self._pages.states:
            return {}
        return None if self._is_trial else self._cache.get(self._repo.layout.versions)

    @cached_property
    def _all(self) -> dict[str, Step]:
        if self._kept is not None:
            return self._kept
        steps = self._history().steps()
        return steps if self._is_trial else self._cache.put(self._repo.layout.versions, steps)

    def _history(self) -> "SchemaHistory":
        from specmill.site.plan.reading import SchemaHistory

        return SchemaHistory(self._repo, self._pages)


class Schemas:
    """A version is named by its page."""

    def __init__(self, tree: Tree) -> None:
        repo = tree.repo
        self._tree = tree
        self.by_name = {version.name: version for version in repo.layout.versions}
        self._facts_cache = VersionCache(repo, "site-facts", SchemaFacts)
        self._outputs = OutputStore(repo)
        self.output_files = self._outputs.settings.output_files
        self._known: dict[str, SchemaFacts] = {}
        self.versions = schema_list(tree)
        self.steps = Steps(repo, self.versions)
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

        return SchemaReader(self._tree.repo, self._outputs)


@lru_cache(maxsize=64)  # The badges, the menu and each language's changes page ask for the same.
def heirs(schemas: Schemas, earlier: str, later: str) -> dict[str, str]:
    """The later name of each section that lives on."""
    old, new, step = schemas.facts(earlier), schemas.facts(later), schemas.steps.to(later)
    renamed = step.renamed() if step.previous == earlier else {}
    old_types, new_types = old.types(), new.types()
    claims = [*old.retitled_in(new), *renamed.items(), *((name, name) for name in old_types)]
    types = _one_to_one((was, now) for was, now in claims if was in old_types and now in new_types)
    pairs, seen = list(types.items()), set(types.items())
    for before, after in pairs:
        olds, news = old.held_by(before), new.held_by(after)
        for way in filter(olds.__contains__, news):
            found = [pair for pair in _alike(old, new, olds[way], news[way]) if pair not in seen]
            pairs += found
            seen.update(found)
    # Where types shared an object and one of them got its own, the name says which is which.
    return _one_to_one([*types.items(), *sorted(pairs, key=lambda pair: pair[0] != pair[1])])


@lru_cache(maxsize=1)
def identities(schemas: Schemas) -> dict[str, dict[str, str]]:
    """For each version, what each section is known by in all versions, unless that is its name."""
    versions = list(schemas.versions.states)
    steps = [(schemas.steps.to(name).previous, name) for name in versions]
    # No step leads from a pre-release to its release, or across a version that lacks a type.
    links = [
        ((earlier, was), (later, now))
        for earlier, later in dict.fromkeys([*steps, *pairwise(versions)])
        for was, now in (heirs(schemas, earlier, later) if earlier else {}).items()
    ]
    types = [(version, name) for version in versions for name in schemas.facts(version).types()]
    links += [(a, b) for a, b in pairwise(sorted(types, key=lambda each: each[1])) if a[1] == b[1]]
    lines = {(each, name): {each: name} for each in versions for name in schemas.facts(each).sections}
    for first, second in links:
        if lines[first].keys().isdisjoint(joined := lines[second]):
            lines[first] |= joined
            lines |= dict.fromkeys(joined.items(), lines[first])
    found: dict[str, dict[str, str]] = {version: {} for version in versions}
    keys: dict[int, str] = {}
    taken = set()
    for (version, name), line in lines.items():
        key = keys.setdefault(id(line), f"{name}@{version}" if name in taken else name)
        taken.add(key)
        found[version] |= {name: key} if key != name else {}
    return found


def _alike(
    old: SchemaFacts, new: SchemaFacts, olds: Sequence[str], news: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """The nested objects at the end of one way. Of several, as in a union, those that their fields prove."""
    scores = {}
    for was, now in product(olds, news):
        before, after = old.sections[was], new.sections[now]
        # An object may become a named type of the same name, or the reverse.
        if (before.is_nested and after.is_nested) or (was == now and before.is_nested != after.is_nested):
            had, has = before.fields.keys(), after.fields.keys()
            if len(olds) == len(news) == 1 or had <= has or has <= had:
                scores[was, now] = (had == has, was == now and list(olds) == list(news))
    for (was, now), score in scores.items():
        rivals = [
            *((was, each) for each in news if each != now),
            *((each, now) for each in olds if each != was),
        ]
        if all(scores[each] < score for each in rivals if each in scores):
            yield was, now


def _one_to_one(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The first claim to a name holds."""
    found: dict[str, str] = {}
    taken = set()
    for was, now in pairs:
        if was not in found and now not in taken:
            found[was] = now
            taken.add(now)
    return found
