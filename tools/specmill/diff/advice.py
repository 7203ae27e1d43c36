"""Who must act on a change, what they should do, and the heading that it is filed under.

All of it works on findings that older releases stored, too.
"""

from collections.abc import Iterable
from enum import StrEnum

from specmill.core.phrases import Phrase
from specmill.diff.report import PROMISED, Audience, Change
from specmill.diff.rules import UNKNOWN_KEYWORD
from specmill.diff.sentences import Words


class Heading(StrEnum):
    """The sections of a report, in their order."""

    SENDERS = "Breaking changes for senders"
    RECEIVERS = "Breaking changes for receivers"
    CODE = "Breaking changes for generated code"
    REFERRERS = "Breaking changes for schemas that refer to this one"
    ACCEPTED = "Accepted breaks"
    WIDENED = "Old receivers may reject or misread these"
    NARROWED = "Old senders may not meet these"
    DEPRECATIONS = "Deprecations"
    ADDITIONS = "Additions"
    NOT_JUDGED = "Not judged"
    SAME = "Same meaning"


class Remedy(StrEnum):
    """What someone who implements the protocol does about a change."""

    SEND = "Always send this property."
    STOP_SENDING = "Stop sending what is no longer accepted."
    CHECK_SENT = "Check what you send against the new rule."
    EXPECT_ABSENCE = "Do not count on this property being there."
    EXPECT_MORE = "Be ready to receive what is now valid."
    ASSUME_DEFAULT = "Assume the new default where the value is left out."
    RENAME = "Use the new name in your code."
    REMOVE_USES = "Remove its uses from your code."
    UPDATE_REFERENCES = "Update your references to this address."
    LOOK_UP_KEYWORD = "Check what this keyword means for your implementation."
    MOVE_OFF = "Stop using it before a later release removes it."


_USUAL: dict[Audience, Remedy] = {
    "senders": Remedy.CHECK_SENT,
    "receivers": Remedy.EXPECT_MORE,
    "code": Remedy.REMOVE_USES,
    "referrers": Remedy.UPDATE_REFERENCES,
}
_PARTICULAR: dict[tuple[Audience, str], Remedy] = {
    ("senders", "required-added"): Remedy.SEND,
    ("senders", "required-property-added"): Remedy.SEND,
    ("senders", "property-removed"): Remedy.STOP_SENDING,
    ("senders", "type-narrowed"): Remedy.STOP_SENDING,
    ("senders", "enum-narrowed"): Remedy.STOP_SENDING,
    ("senders", "alternatives-narrowed"): Remedy.STOP_SENDING,
    ("senders", "object-closed"): Remedy.STOP_SENDING,
    ("senders", "value-forbidden"): Remedy.STOP_SENDING,
    ("receivers", "required-removed"): Remedy.EXPECT_ABSENCE,
    ("receivers", "property-removed"): Remedy.EXPECT_ABSENCE,
    ("receivers", "default-changed"): Remedy.ASSUME_DEFAULT,
    ("code", "type-renamed"): Remedy.RENAME,
    ("code", "wording-changed"): Remedy.RENAME,
}
_BREAKING: dict[Audience, Heading] = {
    "senders": Heading.SENDERS,
    "receivers": Heading.RECEIVERS,
    "code": Heading.CODE,
    "referrers": Heading.REFERRERS,
}
_TOLERATED = _BREAKING | {"senders": Heading.NARROWED, "receivers": Heading.WIDENED}


def whom_it_breaks(change: Change) -> tuple[Audience, ...]:
    """`change.breaks`, or for a finding stored without that field, what its documents and rule show."""
    if change.sentence or change.breaks:
        return change.breaks
    shown: dict[Audience, object] = {
        "senders": change.witness or change.undecided,
        "receivers": change.gained and change.rule != "property-removed",
        "code": change.rule in ("type-removed", "property-removed"),
    }
    return tuple(audience for audience, sign in shown.items() if sign)


def who_must_act(change: Change) -> tuple[Audience, ...]:
    """Those to whom a major change breaks a promise. Nobody for any other change."""
    if change.level != "major":
        return ()
    broken = whom_it_breaks(change)
    promised = tuple(audience for audience in broken if audience in PROMISED[change.compatibility])
    return promised or broken or ("senders",)


def remedies(change: Change) -> list[Remedy]:
    """What an implementer does about the change: a sentence for each audience that it breaks."""
    if change.rule == "deprecated":
        return [Remedy.MOVE_OFF]
    if change.rule == UNKNOWN_KEYWORD:
        return [Remedy.LOOK_UP_KEYWORD]
    said = (site.detail or change.sentence for site in change.sites)
    is_dropped = any(isinstance(each, Phrase) and each.template == Words.DROPPED for each in said)
    if change.rule == "default-changed" and is_dropped:
        return []
    found = {whom: _PARTICULAR.get((whom, change.rule), _USUAL[whom]) for whom in whom_it_breaks(change)}
    # Nobody counted on an optional property. Its removal breaks receivers by the values that it lets in.
    was_optional = any(site.before and site.before.required is False for site in change.sites)
    if change.rule == "property-removed" and was_optional and "receivers" in found:
        found["receivers"] = Remedy.EXPECT_MORE
    return list(found.values())


def heading_of(change: Change) -> Heading:
    """The one section that the change is described in."""
    if change.level == "major":
        return _BREAKING[who_must_act(change)[0]]
    if change.level == "patch":
        return Heading.NOT_JUDGED if change.rule == UNKNOWN_KEYWORD else Heading.SAME
    if change.accepted is not None:
        return Heading.ACCEPTED
    if change.rule == "deprecated":
        return Heading.DEPRECATIONS
    broken = whom_it_breaks(change)
    if "receivers" in broken:
        return Heading.WIDENED
    return Heading.NARROWED if broken else Heading.ADDITIONS


def headings_of(change: Change) -> set[Heading]:
    """That section, and the one for each audience that the change breaks."""
    promised = who_must_act(change)
    others = ((_BREAKING if whom in promised else _TOLERATED)[whom] for whom in whom_it_breaks(change))
    return {heading_of(change), *others}


def by_heading(changes: Iterable[Change]) -> dict[Heading, list[Change]]:
    """The sections that have changes, in their order."""
    sections: dict[Heading, list[Change]] = {heading: [] for heading in Heading}
    for change in changes:
        sections[heading_of(change)].append(change)
    return {heading: members for heading, members in sections.items() if members}
