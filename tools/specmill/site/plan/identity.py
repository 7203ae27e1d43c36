"""Which sections of two references show the same type or nested object, whatever they are called.

A named type is followed as the diff follows it. A nested object's name is made up, and may pass to another
object in the next version, so it is known only by its owner and the way to it.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, product

from specmill.site.plan.facts import SchemaFacts
from specmill.site.plan.schemas import Schemas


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
