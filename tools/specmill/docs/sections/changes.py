"""Compares a source as it was with the source as it is, section by section."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from specmill.docs.outline import Section
from specmill.docs.record import Stamp
from specmill.docs.sections.align import align


@dataclass(frozen=True)
class Slot:
    """One section of the source through time. `old` is None if it was added, `new` if it was removed."""

    old: Stamp | None
    new: Section | None
    index: int | None
    """The place of `new` among the source's sections."""

    @property
    def changed(self) -> bool:
        return not (self.old and self.new and self.old.hash == self.new.hash)

    @property
    def change(self) -> Literal["added", "removed", "changed"]:
        """What happened to it, if it has `changed`."""
        return "changed" if self.old and self.new else "added" if self.new else "removed"

    @property
    def versions(self) -> list[Stamp]:
        """Those that a translation may follow, the old one first."""
        return [each for each in (self.old if self.changed else None, self.new) if each]

    @property
    def name(self) -> str:
        return self.versions[-1].name


def same_content(old: Sequence[Stamp], new: Sequence[Stamp]) -> bool:
    """Whether two states of a page say the same."""
    return [section.hash for section in old] == [section.hash for section in new]


def compare_sections(old: Sequence[Stamp], new: Sequence[Section]) -> list[Slot]:
    """A slot for each section, in order. One that has moved is two: one removed, and one added."""
    if same_content(old, new):
        return [Slot(section, section, index) for index, section in enumerate(new)]
    slots = [Slot(old[0], new[0], 0)]
    matcher = SequenceMatcher(None, [s.hash for s in old[1:]], [s.hash for s in new[1:]])
    for _, old_start, old_end, start, end in matcher.get_opcodes():
        slots += _pair_up(old[old_start + 1 : old_end + 1], new[start + 1 : end + 1], start + 1)
    return slots


def _pair_up(old: Sequence[Stamp], new: Sequence[Section], start: int) -> Iterator[Slot]:
    """Tells sections that were edited from those that were added or removed."""

    def cost(i: int, j: int) -> float:
        before, after = old[i], new[j]
        if before.title == after.title or (before.explicit_anchor or None) == after.explicit_anchor:
            return 0.0
        return 1 + 0.6 * (before.level != after.level) + 0.5 * (before.shape != after.shape)

    same = same_content(old, new)
    for i, j in enumerate(range(len(new))) if same else align([1.0] * len(old), len(new), cost):
        before = None if i is None else old[i]
        yield Slot(before, None, None) if j is None else Slot(before, new[j], start + j)
