"""Makes the links of a translation follow those of its source."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from specmill.docs.links import is_external
from specmill.translations.exchange.text.running_text import targets_of, with_targets


@dataclass(frozen=True)
class Relinker:
    """Rewrites text for one page. Pages are given by their names."""

    origin: str = ""
    """The page that the text was written in."""
    page: str = ""
    source: str = ""
    names: Mapping[str, str] = field(default_factory=dict)
    """The name of each source's translation."""
    retargeted: Mapping[str, str] = field(default_factory=dict)
    """What each target in the source's section has become."""

    def follow(self, old: str, translation: str, new: str) -> str | None:
        """The translation of `old`, with the targets of `new`, which differs from `old` in nothing else.

        None if a changed link cannot be followed, as when the translation links to a page in its language.
        """
        before, own, after = targets_of(old), targets_of(translation), targets_of(new)
        if own == after or (before == after and not self._changes_folder):
            return translation
        counterparts = _counterparts(before, own, after)
        unfollowed = {i for i, target in enumerate(after) if target != before[i]} - set(counterparts.values())
        if unfollowed and len(counterparts) < len(own):
            return None
        targets = []
        for place, target in enumerate(own):
            i = counterparts.get(place)
            followed = self._rebased(target) if i is None else self._followed(before[i], target, after[i])
            if followed is None:
                return None
            targets.append(followed)
        return with_targets(translation, targets)

    def carry(self, text: str) -> str:
        """Text that has no sure source. Its links follow the section's, or else lead where they did."""
        targets = [self.retargeted.get(each) or self._rebased(each) for each in targets_of(text)]
        return with_targets(text, targets)

    @property
    def _changes_folder(self) -> bool:
        return posixpath.dirname(self.origin) != posixpath.dirname(self.page)

    def _followed(self, old: str, own: str, new: str) -> str | None:
        if own in (old, new):
            return new
        if is_external(own) or is_external(old) or is_external(new):
            return own if old == new else None
        old_path, own_path, new_path = (target.partition("#")[0] for target in (old, own, new))
        if old_path == new_path and not self._changes_folder:
            path = own_path
        else:
            path = new_path if own_path == old_path else self._translated(new_path)
        same_fragment = old.removeprefix(old_path) == new.removeprefix(new_path)
        return path + (own.removeprefix(own_path) if same_fragment else new.removeprefix(new_path))

    def _translated(self, path: str) -> str:
        """The path with the translated name of its file."""
        name = posixpath.normpath(posixpath.join(posixpath.dirname(self.source), unquote(path)))
        own = self.names.get(name, name)
        return path if own == name else self._from_page(own).replace(" ", "%20")

    def _rebased(self, target: str) -> str:
        path, mark, fragment = target.partition("#")
        if not (self._changes_folder and path) or path.startswith("/") or is_external(target):
            return target
        rebased = self._from_page(posixpath.join(posixpath.dirname(self.origin), path))
        return rebased + "/" * path.endswith("/") + mark + fragment

    def _from_page(self, name: str) -> str:
        # The made-up folders let a link lead out of the docs.
        top = "/_" * name.count("..")
        return posixpath.relpath(f"{top}/{name}", f"{top}/{posixpath.dirname(self.page)}")


def _counterparts(before: list[str], own: list[str], after: list[str]) -> dict[int, int]:
    """For each link of the translation, that of the source: by its target, and the rest by their order."""
    found: dict[int, int] = {}
    free = list(range(len(before)))
    for theirs in (before, after):
        for place, target in enumerate(own):
            same = None if place in found else next((i for i in free if theirs[i] == target), None)
            if same is not None:
                found[place] = same
                free.remove(same)
    rest = [place for place in range(len(own)) if place not in found]
    return found | dict(zip(rest, free, strict=True)) if len(rest) == len(free) else found
