"""Finds, for each section of today's sources, the translated section that serves it best."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from specmill.docs.names import version_of
from specmill.docs.outline import Section
from specmill.translations.exchange.plan.bitext import TranslatedSection, signature
from specmill.translations.exchange.text.blocks import WrittenBlock
from specmill.translations.exchange.text.running_text import likeness

_SAME_SECTION = 0.5
"""A section that has kept this share of its blocks is the same one, under any heading."""


@dataclass(eq=False)
class Need:
    """A section of a source, and the translated section that was found for it."""

    name: str
    """The source's."""
    index: int
    section: Section
    blocks: list[WrittenBlock]
    base: TranslatedSection | None = None
    is_copy: bool = False
    """`base` goes on serving another section too."""


def can_move(origin: str, destination: str) -> bool:
    """Whether text that has left one source can be said to have moved to the other. Two versions of the
    specification share most of their text, and that is no move."""
    return len({version_of(origin), version_of(destination)} - {None}) < 2


def assign_sections(needs: Sequence[Need], translations: Mapping[str, Sequence[TranslatedSection]]) -> None:
    """Gives each need the section that stands for it in its own page, or that has left another page.

    `translations` are by the name of their source. Each section serves one need.
    """
    free = {section: name for name, sections in translations.items() for section in sections}
    by_signature: dict[tuple[str, ...] | None, list[TranslatedSection]] = defaultdict(list)
    for section in free:
        by_signature[section.signature].append(section)

    def serve(
        score: Callable[[Need, TranslatedSection], float], pool: Callable[[Need], Iterable[TranslatedSection]]
    ) -> None:
        offers = [
            (score(need, section), need, section)
            for need in needs
            if not need.base
            for section in pool(need)
            if section in free and can_move(free[section], need.name)
        ]
        for merit, need, section in sorted(offers, key=lambda offer: -offer[0]):
            if merit > 0 and not need.base and section in free:
                need.base = section
                del free[section]

    def alike(need: Need) -> list[TranslatedSection]:
        return by_signature.get(signature(need.blocks), []) if need.index else []

    by_place = {
        (name, each.place if index else 0): [each]
        for name, sections in translations.items()
        for index, each in enumerate(sections)
    }
    serve(_is_in_place, lambda need: by_place.get((need.name, need.index), ()))
    serve(lambda need, section: (free[section] == need.name) * (1 + _has_hash(need, section)), alike)
    serve(lambda *_: 1, alike)
    unclaimed = {name: [each for each in sections if each in free] for name, sections in translations.items()}
    serve(_likeness_in_page, lambda need: unclaimed.get(need.name, ()))
    by_block: dict[str, list[TranslatedSection]] = defaultdict(list)
    for section in free:
        for key in set(section.signature or ()) if section.stamp and section.stamp.level else ():
            by_block[key].append(section)
    serve(
        _likeness, lambda need: {s: None for block in need.blocks for s in by_block[block.key] if need.index}
    )


def _has_hash(need: Need, section: TranslatedSection) -> bool:
    return bool(section.stamp and section.stamp.hash == need.section.hash)


def _is_in_place(need: Need, section: TranslatedSection) -> bool:
    return not (need.index and section.stamp) or _has_hash(need, section)


def _likeness(need: Need, section: TranslatedSection) -> float:
    earlier, now = set(section.signature or ()), set(signature(need.blocks))
    shared = 2 * len(earlier & now) / (len(earlier) + len(now))
    return shared if shared >= _SAME_SECTION else 0


def _likeness_in_page(need: Need, section: TranslatedSection) -> float:
    stamp, now = section.stamp, need.section
    if not stamp:
        return 0
    same_heading = stamp.title == now.title or (stamp.explicit_anchor or None) == now.explicit_anchor
    words = likeness(
        *("\n".join(block.body for block in blocks) for blocks in (need.blocks, section.earlier or ()))
    )
    return (
        _likeness(need, section)
        + 0.5 * words * (words >= _SAME_SECTION)
        + 0.45 * same_heading
        + 0.2 * (section.place == need.index)
    )
