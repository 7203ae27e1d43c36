"""Says of something that was removed whether it had been deprecated, and since which release."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeAlias

from specmill.core.findings import SpecmillError
from specmill.core.phrases import Phrase, Text, say
from specmill.diff.judging.contents import nodes_by_definition, way_to
from specmill.diff.judging.verdicts import Verdict
from specmill.diff.sentences import Remark
from specmill.schema.model import Node, Schema
from specmill.schema.nodes import gather, listed_values
from specmill.schema.values import identity

Earlier: TypeAlias = tuple[str, Callable[[], Schema]]
"""The name of a release, and a function that reads its schema."""

_SAYS_DEPRECATED = re.compile(r"(?:^|[.!:] +|[@(\[*])deprecated\b", re.IGNORECASE | re.MULTILINE)
"""Before 2019-09 there was no keyword, so many schemas start a sentence of the description with the word."""


class Deprecations:
    """What OLD marks as deprecated. `earlier` has OLD's own release and those before it, the newest first."""

    def __init__(self, old: Schema, earlier: Sequence[Earlier]) -> None:
        self._old, self._earlier = old, earlier
        self._marks = _marks(old)
        self._marks_in = cache(self._read_marks)

    def remarked(self, verdict: Verdict) -> Verdict:
        """The verdict, with a remark if it removes a type, a property or a named alternative."""
        taken = verdict.edit.taken
        if not taken:
            return verdict
        parts = [gather(self._old, [node], {"allOf"}) for node in taken]
        marks = [[self._marks[id(part)] for part in each if id(part) in self._marks] for each in parts]
        # The nodes of a property describe one thing, but each branch of a union is a thing of its own.
        if any(marks) if verdict.edit.name is not None else all(marks):
            return replace(verdict, remarks=(self._since([set(each) for each in marks if each]),))
        is_named = verdict.effect == "removed" or any(map(_has_name, taken))
        if is_named and not any(_mentions_deprecation(part) for each in parts for part in each):
            return replace(verdict, remarks=(say(Remark.WAS_NOT_DEPRECATED),))
        return verdict

    def _since(self, marks: list[set[Hashable]]) -> Phrase:
        since = None
        for index, (name, _) in enumerate(self._earlier):
            if any(each.isdisjoint(self._marks_in(index)) for each in marks):
                break
            since = name
        return say(Remark.WAS_DEPRECATED_SINCE, Text(since)) if since else say(Remark.WAS_DEPRECATED)

    def _read_marks(self, index: int) -> set[Hashable]:
        try:
            return set(_marks(self._earlier[index][1]()).values())
        except SpecmillError:
            return set()  # `check` reports a release that cannot be read. It must not stop this diff.


def _has_name(branch: Node) -> bool:
    return bool(branch.ref or "const" in branch or "properties" in branch or "title" in branch)


def _mentions_deprecation(node: Node) -> bool:
    """In any words, or by a keyword such as `x-deprecated`. "Was not deprecated" could then be false."""
    written = node.written if isinstance(node.written, dict) else {}
    texts = [node.get("title", ""), node.get("description", ""), *(key for key in written if written[key])]
    return any("deprecat" in text.lower() for text in texts)


def _marks(schema: Schema) -> dict[int, Hashable]:
    """For each deprecated node, by its id, a key that is the same in every release."""
    return {
        id(node): (name, way_to(node, nodes[0]), node.ref, identity(listed_values(node)))
        for name, nodes in nodes_by_definition(schema).items()
        for node in nodes
        if "deprecated" in node or _SAYS_DEPRECATED.search(node.get("description", ""))
    }
