"""Corrects and completes the verdicts on annotations and unknown keywords.

The alignment compares these keywords wherever it pairs two subschemas. That misses those in branches that it
cannot match, and those outside any type. It also sees edits that nobody made, as when a property starts to
refer to a type with a description of its own.
"""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

from specmill.core.grouping import group_by, group_pairs
from specmill.diff.edits import UNIONS, Uses, keyword_edits, keyword_uses, unknown_keywords
from specmill.diff.judge import Judge
from specmill.diff.lineage import Lineage, TypePair, all_nodes, nodes_by_definition, nodes_by_property
from specmill.diff.rules import Rule
from specmill.diff.verdicts import Verdict
from specmill.schema import keywords
from specmill.schema.model import Node, Place, Schema
from specmill.schema.values import Json

_PROSE = ("title", "description", "$comment")


@dataclass
class Annotations:
    """Reviews a diff's verdicts. `is_binding` says whether the settings make a keyword's change major."""

    lineage: Lineage
    judge: Judge
    is_binding: Callable[[str], bool]

    def missed_in_types(self, verdicts: list[Verdict]) -> Iterator[Verdict]:
        """Yields the changes to formats, and to unknown or binding keywords, that the verdicts lack.

        It compares all that lies under properties of the same name, whatever the structure around them.
        """
        old, new = self.lineage.old, self.lineage.new
        edits_by_owner = group_pairs((verdict.owner, verdict.edit) for verdict in verdicts)
        for owner in self.lineage.survivors:
            old_root, new_root = self.lineage.nodes(owner)
            if repr(old_root.written) == repr(new_root.written):
                continue
            shared = self._shared_references(old_root, new_root)
            in_old, in_new = (
                partial(self._uses, old, old_root, shared),
                partial(self._uses, new, new_root, shared),
            )
            all_old, all_new = in_old(()), in_new(())
            if not any((*all_old.values(), *all_new.values())):
                continue
            edits = edits_by_owner.get(owner, ())
            removed_or_added = {id(node) for edit in edits for node in (*edit.removed, *edit.added)}
            reported = {
                place for edit in edits if edit.annotation for place in (edit.new_place, edit.old_place)
            }
            lost = _unreported_differences(in_old(removed_or_added), all_new, reported)
            gained = _unreported_differences(in_new(removed_or_added), all_old, reported)
            for name in gained | lost:
                for edit in keyword_edits(lost.get(name, {}), gained.get(name, {})):
                    place = edit.new_place or edit.old_place
                    assert place and edit.otherwise
                    location = self.judge.location_around(owner, place, bool(edit.new_place))
                    if (
                        (location and location.routes)
                        or edit.annotation != "format"
                        or self.is_binding("format")
                    ):
                        yield Verdict(edit.otherwise, owner, edit, location)

    def _shared_references(self, old_root: Node, new_root: Node) -> set[tuple[str, str]]:
        """Finds the types that both sides use under the same property. They are compared by themselves."""
        new_names = self.lineage.new_names
        old_nodes = nodes_by_property(self.lineage.old, old_root, lambda *_: False)
        new_nodes = nodes_by_property(self.lineage.new, new_root, lambda *_: False)
        in_new = {(name, node.ref) for name, node in new_nodes}
        shared = {
            (name, node.ref)
            for name, node in old_nodes
            if node.ref and (name, new_names.get(node.ref, "")) in in_new
        }
        return shared | {(name, new_names[ref]) for name, ref in shared}

    def _uses(
        self, schema: Schema, root: Node, shared: Container[tuple[str, str]], skipped: Container[int]
    ) -> dict[str, Uses]:
        """Collects the formats and the unknown or binding keywords under each property name."""

        def select(node: Node) -> dict[str, Json]:
            written = unknown_keywords(schema, node) | node.with_only(keywords.ANNOTATIONS)
            return {
                keyword: value
                for keyword, value in written.items()
                if keyword not in (*keywords.ANNOTATIONS, "$comment")
                or keyword == "format"
                or self.is_binding(keyword)
            }

        by_name = group_pairs(nodes_by_property(schema, root, lambda *use: use not in shared, skipped))
        return {name: keyword_uses(nodes, select) for name, nodes in by_name.items()}

    def corrected(self, verdicts: list[Verdict]) -> Iterator[Verdict]:
        """Yields the verdicts, without those on edits that nobody made.

        A type's own annotations are no edit to another type that starts or stops referring to it.
        """
        type_at = {
            node.origin: name for schema in self.lineage.schemas for name, node in schema.types.items()
        }
        reshaped = {verdict.owner for verdict in verdicts if verdict.lost or verdict.gained}
        for verdict in verdicts:
            edit, keyword = verdict.edit, verdict.edit.annotation
            holders = [_parent(place) for place in (edit.new_place, edit.old_place) if place]
            if keyword and self._is_spurious(verdict, keyword, holders[0], verdict.owner in reshaped):
                continue
            types = [type_at.get(holder) for holder in holders]
            if not keyword or self.is_binding(keyword) or not {None, *verdict.owner}.isdisjoint(types):
                yield verdict
            elif (
                verdict.rule is Rule.EXTENSION_CHANGED
                and not edit.old_place
                and types[0] in self.lineage.added
            ):
                yield replace(verdict, owner=TypePair(new=types[0] or ""), location=None)
            elif verdict.location and keyword not in _PROSE:
                yield verdict

    def _is_spurious(self, verdict: Verdict, keyword: str, holder: Place, is_reshaped: bool) -> bool:
        """Says whether the verdict states an edit that nobody made.

        `holder` is the subschema that has the keyword. A type `is_reshaped` if it lost or gained documents.
        """
        old, new = self.lineage.schemas
        edit, location = verdict.edit, verdict.location
        nodes = self._nodes_by_pointer[1 if edit.new_place else 0].get(holder.pointer, [])
        if unread := [
            node.unread[keyword] for node in nodes if node.origin == holder and keyword in node.unread
        ]:
            return self._other_side_has(verdict, keyword, holder, unread)
        holding_type = self._type_around.get(holder, verdict.owner.name)
        if holding_type in verdict.owner or self.is_binding(keyword):
            return False
        if verdict.rule is Rule.EXTENSION_CHANGED:
            # Among branches that could not be matched, another type's keyword has no counterpart.
            is_unmatched = is_reshaped and (not location or location.pair.approximate)
            return is_unmatched and (holding_type in old.types or holder != new.types[holding_type].origin)
        # A base type that is added or removed may describe a property too, which edits no description.
        came_or_went = verdict.rule is Rule.WORDING_CHANGED and not (edit.new_place and edit.old_place)
        both_have_one = bool(location and location.pair.old.uses(keyword) and location.pair.new.uses(keyword))
        return came_or_went and (both_have_one or (holding_type in old.types and holding_type in new.types))

    def _other_side_has(self, verdict: Verdict, keyword: str, holder: Place, unread: list[Json]) -> bool:
        """Says whether the other side has the same text as a keyword that this side could not read."""
        edit, location = verdict.edit, verdict.location
        # The other side may read it, by its dialect or a file that it has.
        nodes = self._nodes_by_pointer[0 if edit.new_place else 1].get(holder.pointer, [])
        texts = [
            node.written for node in nodes if isinstance(node.written, dict) and keyword not in node.unread
        ]
        if location and not (edit.new_place and edit.old_place):
            # Or it may have it in a union of one branch, which is no choice.
            unions = (location.pair.old if edit.new_place else location.pair.new).uses(*UNIONS)
            texts += (union.children[0].unread for union in unions if len(union.children) == 1)
        return any(keyword in text and text[keyword] in unread for text in texts)

    @cached_property
    def _nodes_by_pointer(self) -> list[dict[str, list[Node]]]:
        """The nodes of OLD and those of NEW, by their pointer within their file."""
        return [
            group_by(all_nodes(schema), lambda node: node.origin.pointer) for schema in self.lineage.schemas
        ]

    @cached_property
    def _type_around(self) -> dict[Place, str]:
        """The named type that each subschema of either side is written in."""
        return {
            node.origin: name
            for schema in self.lineage.schemas
            for name in schema.types
            for node in nodes_by_definition(schema)[name]
        }

    def missed_outside_types(self, verdicts: list[Verdict]) -> Iterator[Verdict]:
        """Yields the changes to wording and unknown keywords outside any type that the verdicts lack."""
        old, new = self.lineage.schemas
        old_roots, new_roots = _bare_roots(old), _bare_roots(new)
        roots = [(old_roots[key], new_roots[key]) for key in new_roots if key in old_roots]
        pairs = list(roots)
        for name, root in new.definitions.items():
            if (
                name not in new.types
                and name in old.definitions
                and old.definitions[name].plain() == root.plain()
            ):
                olds = {node.origin.pointer: node for node in old.definitions[name].walk()}
                pairs += (
                    (olds[node.origin.pointer], node) for node in root.walk() if node.origin.pointer in olds
                )
        old_unknown, new_unknown = partial(unknown_keywords, old), partial(unknown_keywords, new)
        uses = [(keyword_uses([a], old_unknown), keyword_uses([b], new_unknown)) for a, b in pairs]
        uses += ((keyword_uses([a], _prose), keyword_uses([b], _prose)) for a, b in roots)
        reported = {(verdict.edit.new_place, verdict.edit.old_place) for verdict in verdicts}
        for edit in (edit for old_uses, new_uses in uses for edit in keyword_edits(old_uses, new_uses)):
            if edit.otherwise and (edit.new_place, edit.old_place) not in reported:
                yield Verdict(edit.otherwise, TypePair(), edit)


def _parent(place: Place) -> Place:
    return Place(place.file, place.pointer.rpartition("/")[0])


def _unreported_differences(
    ours: dict[str, Uses], theirs: dict[str, Uses], reported: Container[object]
) -> dict[str, Uses]:
    """Keeps the unreported values that `theirs` lacks.

    A property that only one side has is left out, since it is a change of its own.
    """
    return {
        name: {
            keyword: {
                key: (value, place)
                for key, (value, place) in values.items()
                if key not in theirs[name].get(keyword, ()) and place not in reported
            }
            for keyword, values in uses.items()
        }
        for name, uses in ours.items()
        if name in theirs
    }


def _prose(root: Node) -> dict[str, Json]:
    written = root.written if isinstance(root.written, dict) else {}
    return {keyword: written[keyword] for keyword in _PROSE if keyword in written}


def _bare_roots(schema: Schema) -> dict[str, Node]:
    """Makes a node for the root of each file that only holds definitions, by the file's key."""
    files = {file.path: file for file in schema.files}
    roots = {
        key: Node(Place(files[path], ""), files[path].value)
        for key, path in schema.version.files.items()
        if path in files and key not in schema.roots
    }
    for root in roots.values():
        root.unread = schema.dialect.foreign_keywords(root.written)
    return roots
