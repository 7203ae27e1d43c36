"""How a version differs from the one before it, and the anchor of each change."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec

from specmill.core.findings import Finding
from specmill.core.phrases import Link, leaves
from specmill.diff.report import Change
from specmill.release.stored.record import Erratum


class Step(msgspec.Struct):
    """A release, a pre-release or the draft, and how it differs from the release before it."""

    number: str = ""
    """The release's number, where the maintainer gave it one and its name is not one already."""
    made_up_number: str = ""
    """The number that a dated release has only in the records. Readers do not see it."""
    previous: str = ""
    """The page of the version that it is compared with."""
    bump: str = ""
    changes: tuple[Change, ...] = ()
    errata: tuple[Erratum, ...] = ()
    revised: tuple[str, ...] = ()
    """The pages of the specification whose text it changed, by their names there."""
    faults: tuple[Finding, ...] = ()
    """Why it could not be compared, or why the record of releases cannot be read."""

    def renamed(self) -> dict[str, str]:
        """The new name of each type that it renamed, by the old one."""
        renames = (change for change in self.changes if change.rule == "type-renamed")
        sentences = filter(None, (site.detail or each.sentence for each in renames for site in each.sites))
        names = ([leaf.name for leaf in leaves(each) if isinstance(leaf, Link)] for each in sentences)
        return {each[0]: each[1] for each in names}


def with_anchors(changes: Iterable[Change], prefix: str = "") -> Iterator[tuple[str, Change]]:
    """Each change with its anchor, which names its rule and its first place, so that it outlives edits."""
    taken: Counter[str] = Counter()
    for change in changes:
        place = [part for site in change.sites[:1] for part in (site.type, *(site.path or [site.property]))]
        anchor = prefix + re.sub(r"[^\w.]+", "-", f"{change.rule} {'.'.join(filter(None, place))}").strip("-")
        taken[anchor] += 1
        yield anchor if taken[anchor] == 1 else f"{anchor}--{taken[anchor]}", change


def erratum_anchor(number: int) -> str:
    """Its place on the changes page. A version's first erratum is number 1."""
    return f"erratum-{number}"
