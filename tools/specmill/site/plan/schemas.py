"""Gives the site all that it shows of the schema's versions, and follows each type from version to version.

A version's reference is slow to build. So it is built once, and all that is made from it is cached. Most
pages need only its `Summary`, which is small enough to load in every build.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import pairwise, product

import msgspec

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.core.phrases import Code, Link, Phrase, Series, Span, Text, leaves, plain
from specmill.diff.lineage import all_nodes
from specmill.diff.report import Change
from specmill.docs.links import SCHEMA, SchemaFile, schema_aliases, schema_files_of
from specmill.docs.tree import Tree
from specmill.generate.reference import Reference, TypeEntry, TypeSection, build_reference, heading_anchors
from specmill.generate.run import OutputStore
from specmill.generate.wording import Say
from specmill.repo.root import VersionCache
from specmill.repo.settings import DRAFT
from specmill.repo.version import Version
from specmill.schema.examples import read_examples
from specmill.schema.load import read_schema
from specmill.site.plan.versions import History, schema_list


class SectionSummary(msgspec.Struct, array_like=True):
    """One section of a reference: a named type, or an object that is nested in one."""

    anchor: str
    is_nested: bool
    is_object: bool
    """Whether `fields` is all that it declares. The members of a union may declare more."""
    members: tuple[str, ...]
    """The sections that its own type names, such as a union's members or an array's items."""
    fields: dict[str, tuple[str, ...]]
    """For each field, the sections that the field's type names."""
    maps: tuple[str, ...]
    """The fields whose type includes a map."""
    under_keys: tuple[tuple[str | None, str, str], ...]
    """The sections that describe the values under undeclared keys.

    Each item has the field that holds the keys (None for the section itself), the keys as the diff spells
    them (`.*` or `./pattern/`), and the section's name.
    """
    unreached: tuple[str, ...] = ()
    """The objects nested in it that none of the above leads to, such as those of a condition."""

    def under(self, field: str | None, keys: str) -> list[str]:
        """Lists the sections that `under_keys` has for this field and these keys."""
        return [name for *location, name in self.under_keys if location == [field, keys]]


class Summary(msgspec.Struct):
    """What one version's reference contains, without the text of its sections."""

    key: str = ""
    """Changes with anything that the reference or the outputs are made from."""
    title: str = ""
    description: str = ""
    identifier: str = ""
    sections: dict[str, SectionSummary] = {}
    warnings: tuple[Finding, ...] = ()
    """The mistakes in a released schema that were passed over."""
    error: Finding | None = None
    """Why the version cannot be read. It then has no sections."""
    unresolved: tuple[str, ...] = ()
    """The `$ref`s that lead nowhere, and are taken to allow any value."""
    roots: dict[str, str] = {}
    """For each file, the type that its root is or points to, or else an empty string."""
    titled_roots: tuple[str, ...] = ()
    """The roots that do not just point to a definition, and so are named after their title."""

    def types(self) -> list[str]:
        """Lists the sections that are named types."""
        return [name for name, section in self.sections.items() if not section.is_nested]

    def children(self, name: str) -> dict[object, list[str]]:
        """Lists the sections directly below a section, grouped by how they are reached from it.

        A group's key is a field's name, a field with its undeclared keys, `()` for the members, or None for
        the `unreached` objects.
        """
        section = self.sections[name]
        groups: dict[object, Sequence[str]] = {(): section.members, None: section.unreached}
        groups |= section.fields.items()
        groups |= {(field, keys): section.under(field, keys) for field, keys, _ in section.under_keys}
        return {
            via: [child for child in dict.fromkeys(names) if child in self.sections]
            for via, names in groups.items()
        }

    def has_anchor(self, anchor: str) -> bool:
        """Tells whether the page has an anchor: `overview`, a section's name or slug, or `Section.field`."""
        name, _, field = anchor.partition(".")
        if name in self.sections:
            return anchor == name or field in self.sections[name].fields
        return anchor == "overview" or any(section.anchor == anchor for section in self.sections.values())

    def rows_along(self, type_name: str, way: Sequence[Span]) -> list[tuple[str, str]]:
        """Follows a change's `way` down from a type, and lists the section and field of each property on it.

        It stops at the first property that has no row in the reference, or several.
        """
        rows: list[tuple[str, str]] = []
        reached: Sequence[str] = [type_name]
        row: tuple[str, str] | None = None
        for part in way:
            if isinstance(part, Code):
                owners = list(self._owners(reached, part.text))
                if len(owners) != 1:
                    break
                rows.append(row := (owners[0], part.text))
                reached = self.sections[owners[0]].fields[part.text]
            elif isinstance(part, Text) and part.text.startswith("."):
                known = [name for name in reached if name in self.sections]
                under_keys = self.sections[row[0]].under(row[1], part.text) if row else []
                under_keys += (
                    child for name in known for child in self.sections[name].under(None, part.text)
                )
                if under_keys:
                    reached, row = under_keys, None
                elif not (row and row[1] in self.sections[row[0]].maps):
                    # An object's declared fields are not those of the values under its other keys.
                    reached = [name for name in known if not self.sections[name].fields]
        return rows

    def _owners(self, start: Sequence[str], field: str) -> Iterator[str]:
        """Yields the sections that have a field. Where one of `start` lacks it, its members are searched."""
        queue = list(dict.fromkeys(start))
        for name in queue:
            section = self.sections.get(name)
            if section and field in section.fields:
                yield name
            elif section:
                queue += [member for member in section.members if member not in queue]


class Schemas:
    """The schema's versions, each known by the name of its page. Nothing is read until it is asked for."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.by_name = {version.name: version for version in tree.repo.layout.versions}
        """Every version, including those that share another's page."""
        self.versions = schema_list(tree)
        self.history = History(tree.repo, self.versions)
        self._output_store = OutputStore(tree.repo)
        self.output_files = self._output_store.settings.output_files
        self._outputs = cache(self._output_store.outputs)
        self._summary_cache = VersionCache(tree.repo, "site-facts", Summary)
        self._entries_cache = VersionCache(tree.repo, "site-references", tuple[TypeEntry, ...])
        self._editor_cache = VersionCache(tree.repo, "site-editor", str)
        self._summaries: dict[str, Summary | None] = {}
        self.successors = cache(self._successors)

    def missing_jobs(self) -> list[Callable[[], object]]:
        """Lists jobs with which worker processes can fill the cache, the slowest first."""
        newest_first = reversed(list(self.versions.states))
        unread = [name for name in newest_first if not self._cached_summary(name)]
        return [
            *self.history.jobs(),
            *(partial(self._read, name, with_outputs=True) for name in unread),
        ]

    def findings(self) -> list[Finding]:
        """Lists what could not be read, and the mistakes in released schemas that were passed over."""
        findings = list(schema_files_of(self._tree).findings)
        for summary in map(self.summary, self.versions.states):
            findings += [summary.error] if summary.error else summary.warnings
        return findings + [error for entry in self.history.by_page.values() for error in entry.errors]

    @cached_property
    def keys(self) -> dict[str, str]:
        """A hash of all that each version's pages show, which includes the versions before it.

        The hash under the empty name covers all versions.
        """
        keys = {"": digest(repr(self.versions))}
        for name, entry in self.history.by_page.items():
            keys[name] = keys[""] = digest(
                keys[""],
                self.summary(name).key,
                msgspec.json.encode(entry, enc_hook=ascii),
                ascii(self.source_files(name)),
            )
        return keys

    def summary(self, name: str) -> Summary:
        return self._cached_summary(name) or self._read(name, with_outputs=False)

    def entries(self, name: str) -> tuple[TypeEntry, ...]:
        """Returns what the reference of a readable version says of each type."""
        version = self.by_name[name]
        return self._entries_cache.remember([version], lambda: _reference_of(version).entries)

    def output(self, name: str, file: str) -> str:
        """Returns a generated file of a readable version, as `specmill generate` would write it now."""
        return self._outputs(self.by_name[name])[file]

    def editor_data(self, name: str, reference: Reference | None = None) -> str:
        """Returns the editor's file for a readable version. Pass its reference if that is built."""
        # This imports the diff's solver, which most builds do not need.
        from specmill.site.plan.editor_data import editor_data

        version = self.by_name[name]
        return self._editor_cache.remember(
            [version], lambda: editor_data(reference or _reference_of(version))
        )

    @cached_property
    def aliases(self) -> dict[str, str]:
        """The page for each further name: `latest`, `draft`, other tags and specifications' versions."""
        names = {alias: version.name for alias, version in schema_aliases(self._tree).items()}
        draft = self._tree.repo.layout.draft
        names |= {DRAFT: draft.name} if draft else {}
        names |= {name: name for name in self.by_name}
        pages = self.versions
        return {alias: pages.page_of(name) for alias, name in names.items() if alias not in pages.states}

    @cached_property
    def raw_files(self) -> dict[str, tuple[str, SchemaFile | None]]:
        """Maps the address of each file under `schema/` to its version's page and the repo's file.

        The page is empty for a file that belongs to no version. An output that the repo lacks has no file.
        """
        by_version: dict[str, dict[str, SchemaFile | None]] = {
            name: dict.fromkeys(self.output_files) for name in self.by_name
        }
        files: dict[str, tuple[str, SchemaFile | None]] = {}
        for address, file in schema_files_of(self._tree).by_address.items():
            name, _, path = address.removeprefix(f"{SCHEMA}/").partition("/")
            if name in by_version:
                by_version[name][path] = file
            else:
                files[address] = "", file
        for alias, name in (self.aliases | {name: name for name in self.by_name}).items():
            for path, version_file in by_version[name].items():
                files[f"{SCHEMA}/{alias}/{path}"] = self.versions.page_of(name), version_file
        return files

    def source_files(self, name: str) -> list[str]:
        """Lists the addresses of the files that make up a version's schema."""
        files = schema_files_of(self._tree).by_address.items()
        addresses = {file.path: address for address, file in files if address.startswith(f"{SCHEMA}/{name}/")}
        paths = set(self.by_name[name].files.values())
        return [address for path, address in addresses.items() if path in paths]

    @cached_property
    def identities(self) -> dict[str, dict[str, str]]:
        """For each version, maps a section's name to an id that the section has in all versions.

        A section whose id is just its name is left out.
        """
        versions = list(self.versions.states)
        compared = [(entry.previous, name) for name, entry in self.history.by_page.items() if entry.previous]
        # No diff leads from a pre-release to its release, so neighbouring versions are linked as well.
        links = [
            ((old, old_name), (new, new_name))
            for old, new in dict.fromkeys([*compared, *pairwise(versions)])
            for old_name, new_name in self.successors(old, new).items()
        ]
        # A type keeps its id across a version that lacks it.
        types = [(version, name) for version in versions for name in self.summary(version).types()]
        by_name = sorted(types, key=lambda pair: pair[1])
        links += [(first, second) for first, second in pairwise(by_name) if first[1] == second[1]]
        # A lineage is one section's name in each version. Linked sections share the same dict.
        lineages = {
            (version, name): {version: name}
            for version in versions
            for name in self.summary(version).sections
        }
        for first, second in links:
            if lineages[first].keys().isdisjoint(joined := lineages[second]):
                lineages[first] |= joined
                lineages |= dict.fromkeys(joined.items(), lineages[first])
        identities: dict[str, dict[str, str]] = {version: {} for version in versions}
        ids: dict[int, str] = {}
        taken = set()
        for (version, name), lineage in lineages.items():
            identity = ids.setdefault(id(lineage), f"{name}@{version}" if name in taken else name)
            taken.add(identity)
            identities[version] |= {name: identity} if identity != name else {}
        return identities

    def _successors(self, old_version: str, new_version: str) -> dict[str, str]:
        """Maps the old name of each section that both versions have to its new name.

        A named type is followed as the diff follows it. A nested object's name is made up, and may pass to
        another object in the next version, so it is known only by its parent and how that leads to it.
        """
        old, new = self.summary(old_version), self.summary(new_version)
        entry = self.history.by_page[new_version]
        renamed = dict(_renamed_types(entry.changes)) if entry.previous == old_version else {}
        old_types, new_types = set(old.types()), set(new.types())
        claims = [
            *_matching_roots(old, new),
            *renamed.items(),
            *((name, name) for name in old.types()),
        ]
        types = _one_to_one(claim for claim in claims if claim[0] in old_types and claim[1] in new_types)
        pairs, seen = list(types.items()), set(types.items())
        for old_name, new_name in pairs:
            old_children, new_children = old.children(old_name), new.children(new_name)
            for via, new_names in new_children.items():
                matches = _matching_objects(old, new, old_children.get(via, []), new_names)
                unseen = [pair for pair in matches if pair not in seen]
                pairs += unseen
                seen.update(unseen)
        # Where types shared an object and one of them got its own, the name says which is which.
        return _one_to_one([*types.items(), *sorted(pairs, key=lambda pair: pair[0] != pair[1])])

    def _cached_summary(self, name: str) -> Summary | None:
        # A miss is not remembered, because a worker process may fill the cache later.
        self._summaries[name] = self._summaries.get(name) or self._summary_cache.get([self.by_name[name]])
        return self._summaries[name]

    def _read(self, name: str, *, with_outputs: bool) -> Summary:
        """Builds a version's reference, and caches its entries and summary.

        `with_outputs` also caches the generated files and the editor's file.
        """
        version = self.by_name[name]
        try:
            reference = _reference_of(version)
        except SpecmillError as error:
            return self._summary_cache.put([version], Summary(error=error.finding))
        self._entries_cache.put([version], reference.entries)
        if with_outputs:
            self._output_store.outputs(version, reference)
            self.editor_data(name, reference)
        return self._summary_cache.put([version], _summarize(version, reference))


def _reference_of(version: Version) -> Reference:
    schema = read_schema(version)
    return build_reference(schema, read_examples(schema)[0])


def _summarize(version: Version, reference: Reference) -> Summary:
    schema, anchors = reference.schema, heading_anchors(reference)
    sections = {
        section.name: _summarize_section(section, anchors[section.name], section is not entry.section)
        for entry in reference.entries
        for section in (entry.section, *entry.nested)
    }
    texts = [ascii((file.path, file.text)) for file in schema.files]
    examples = [digest(ascii(path), version.source.read(path) or b"") for path in version.example_files()]
    roots = {file: schema.roots.get(file, "") for file in version.files}
    summary = Summary(
        key=digest(version.name, *sections, *texts, *examples),
        title=reference.title,
        description=reference.description,
        identifier=reference.identifier,
        sections=sections,
        warnings=schema.warnings,
        unresolved=tuple(node.unresolved for node in all_nodes(schema) if node.unresolved),
        roots=roots,
        titled_roots=tuple(name for name in roots.values() if name and not schema.types[name].origin.pointer),
    )
    reached = {child for name in sections for group in summary.children(name).values() for child in group}
    for entry in reference.entries:
        nested = (section.name for section in entry.nested)
        sections[entry.section.name].unreached = tuple(name for name in nested if name not in reached)
    return summary


def _summarize_section(section: TypeSection, anchor: str, is_nested: bool) -> SectionSummary:
    under_keys = list(_under_keys(None, section.conditions))
    under_keys += (item for row in section.fields for item in _under_keys(row.name, row.constraints))
    return SectionSummary(
        anchor,
        is_nested,
        is_object=section.type is None or bool(section.fields),
        members=_linked_names(section.type) if section.type else (),
        fields={row.name: _linked_names(row.type) for row in section.fields},
        maps=tuple(row.name for row in section.fields if _has_map(row.type)),
        under_keys=tuple(under_keys),
    )


def _under_keys(field: str | None, rules: Iterable[Span]) -> Iterator[tuple[str | None, str, str]]:
    """Yields an item of `SectionSummary.under_keys` for each section that a rule on undeclared keys names."""
    for rule in rules:
        if isinstance(rule, Phrase) and rule.template in (Say.MATCHING_FIELDS, Say.OTHER_FIELDS):
            keys = f"./{plain(rule.parts[0])}/" if rule.parts[1:] else ".*"
            yield from ((field, keys, name) for name in _linked_names(rule))


def _has_map(span: Span) -> bool:
    if isinstance(span, Phrase):
        return span.template == Say.MAP_OF or any(map(_has_map, span.parts))
    return isinstance(span, Series) and any(map(_has_map, span.items))


def _linked_names(span: Span) -> tuple[str, ...]:
    return tuple(leaf.name for leaf in leaves(span) if isinstance(leaf, Link))


def _renamed_types(changes: Iterable[Change]) -> Iterator[tuple[str, str]]:
    """Yields the old and new name of each renamed type, which are the first two links in its sentence."""
    renames = (change for change in changes if change.rule == "type-renamed")
    sentences = (site.detail or change.sentence for change in renames for site in change.sites)
    return ((names[0], names[1]) for names in map(_linked_names, filter(None, sentences)))


def _matching_roots(old: Summary, new: Summary) -> Iterator[tuple[str, str]]:
    """Yields the old and new name of each root. As in the diff, a root stays the root whatever its title."""
    is_single_file = len(old.roots) == len(new.roots) == 1
    for file, name in old.roots.items():
        if name in old.titled_roots:
            yield name, next(iter(new.roots.values())) if is_single_file else new.roots.get(file, "")


def _matching_objects(
    old: Summary, new: Summary, old_names: list[str], new_names: list[str]
) -> Iterator[tuple[str, str]]:
    """Pairs the nested objects that the same field or key leads to in two versions.

    Where it leads to several, as in a union, only those are paired whose fields leave no doubt.
    """
    scores = {}
    for old_name, new_name in product(old_names, new_names):
        before, after = old.sections[old_name], new.sections[new_name]
        is_same_name = old_name == new_name
        # An object may become a named type of the same name, or the reverse.
        if (before.is_nested and after.is_nested) or (is_same_name and before.is_nested != after.is_nested):
            old_fields, new_fields = before.fields.keys(), after.fields.keys()
            if len(old_names) == len(new_names) == 1 or old_fields <= new_fields or new_fields <= old_fields:
                scores[old_name, new_name] = (
                    old_fields == new_fields,
                    is_same_name and old_names == new_names,
                )
    for pair, score in scores.items():
        rivals = {*product(pair[:1], new_names), *product(old_names, pair[1:])} - {pair}
        if all(scores[rival] < score for rival in rivals if rival in scores):
            yield pair


def _one_to_one(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Maps old names to new ones. Where two pairs share an old or a new name, the first wins."""
    new_names: dict[str, str] = {}
    taken = set()
    for old_name, new_name in pairs:
        if old_name not in new_names and new_name not in taken:
            new_names[old_name] = new_name
            taken.add(new_name)
    return new_names
