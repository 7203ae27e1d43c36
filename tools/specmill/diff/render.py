"""Who must act on a change, what they should do, and the heading that it is filed under.

All of it works on findings that older releases stored, too.

A report in English, in the pieces that every format shares, and as Markdown.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

from msgspec.structs import replace

from specmill.core import markdown
from specmill.core.phrases import Code, Phrase, Span, Speller, Text, counted, plain, say
from specmill.diff.report import BUMPS, PROMISED, UNREAD, Audience, Change, Report, Witness
from specmill.diff.rules import UNKNOWN_KEYWORD, UNPLACED_RULES, Remark, Words, all_of, code, shortened
from specmill.schema.values import Json, pointer_steps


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


_AUDIENCES: dict[Audience, str] = {
    "senders": "senders",
    "receivers": "receivers",
    "code": "generated code",
    "referrers": "schemas that refer to this one",
}
_MOST_WIRE_NAMES = 16
_MOST_TAGS = 3
_MOST_ITEMS = 8
_LONGEST_TEXT = 120
_LONGEST_DOCUMENT = 480
_GAP = "\0…"
"""Stands for the members that are left out of an array or an object."""

_PROSE = frozenset({"description", "title", "$comment", "examples"})
"""The keywords whose changed words a short report leaves out."""

IN_MARKDOWN = Speller(code=markdown.code_span, link=markdown.code_span, text=markdown.escape)


def summary(report: Report) -> list[Span]:
    """The lines that open a report: the bump and the counts, who must act, and what came and went."""
    changes = report.changes
    if not changes:
        is_partial = any(warning.rule == UNREAD for warning in report.warnings)
        return [
            Text(
                "The schemas that were read are the same, but other files differ."
                if is_partial
                else "No changes."
            )
        ]
    levels = Counter(change.level for change in changes)
    counts = ", ".join(f"{levels[level]} {level}" for level in BUMPS if level != "none" and levels[level])
    asides = {
        "undecided": sum(each.undecided for each in changes),
        "accepted": sum(each.accepted is not None for each in changes),
    }
    aside = ", ".join(f"{count} {word}" for word, count in asides.items() if count)
    lines: list[Span] = [Text(f"Bump: {report.bump}. Changes: {counts}{aside and f' ({aside})'}.")]

    must = Counter(audience for change in changes for audience in who_must_act(change))
    may = Counter(
        whom for change in changes for whom in whom_it_breaks(change) if whom not in who_must_act(change)
    )
    unjudged = sum(heading_of(change) is Heading.NOT_JUDGED for change in changes)
    changes_a_name = any(
        change.rule in ("wording-changed", "respelled") and change.breaks for change in changes
    )
    if must or not (unjudged or changes_a_name):
        lines.append(Text(f"Must act: {_counted(must)}." if must else "Nobody must act."))
    if unjudged:
        is_ref = (each.rule == UNKNOWN_KEYWORD and each.pointer.endswith("/$ref") for each in changes)
        what = "unknown keywords or unread references" if any(is_ref) else "unknown keywords"
        lines.append(Text(f"Not judged: {counted(unjudged, 'change')} to {what}."))
    if may:
        lines.append(Text(f"Should check: {_counted(may)}."))
    for heading, field in (("Gone", "gone"), ("New", "new")):
        by_tag: dict[str, dict[Span, None]] = {}
        for name in (name for change in _unions_first(changes) for name in getattr(change, field)):
            by_tag.setdefault(name.property, {})[code(name.value)] = None
        for tag in list(by_tag)[:_MOST_TAGS]:
            lines.append(
                say(heading + ": {0} {1}.", Code(tag), shortened(all_of(by_tag[tag]), _MOST_WIRE_NAMES))
            )
    return lines


def _counted(counts: Counter[Audience]) -> str:
    broken = (audience for audience in _AUDIENCES if counts[audience])
    return ", ".join(f"{_AUDIENCES[audience]} ({counted(counts[audience], 'change')})" for audience in broken)


def _unions_first(changes: Sequence[Change]) -> list[Change]:
    """A union lists its branches in the author's order, which is mostly that of their weight."""
    return sorted(changes, key=lambda change: change.rule in UNPLACED_RULES)


def abridged(change: Change) -> Change:
    """The change as a short report has it: without the types that it reaches, or the words that differ."""
    edited = {site.type for site in change.sites}
    if whom_it_breaks(change):
        change = replace(change, affects=tuple(name for name in change.affects if name in edited))
    if change.rule != "wording-changed" or not change.sentence:
        return change
    keywords = dict.fromkeys(step for site in change.sites for step in pointer_steps(site.pointer)[-1:])
    is_folded = any(site.detail for site in change.sites)
    # The value of an annotation such as `readOnly` is short, and is what a reader wants to know.
    if not keywords or not (is_folded or _PROSE.issuperset(keywords)):
        return change
    sentence = Text(plain.sentence(say("{0} changed", all_of(map(Text, keywords)))))
    sites = tuple(replace(site, detail=None) for site in change.sites)
    return replace(change, sentence=sentence, sites=sites)


def places(change: Change) -> Span | None:
    """Where the change was made, unless its sentence says so."""
    labels = [Code(site.label) for site in change.sites if site.label and site.type]
    if change.rule in ("wording-changed", UNKNOWN_KEYWORD):
        labels += dict.fromkeys(Code(site.file) for site in change.sites if not site.type)
    return all_of(labels) if labels and change.rule not in UNPLACED_RULES else None


def placed_sentence(change: Change) -> Span:
    """The change's sentence, with its places after it."""
    assert change.sentence, "only records of an older specmill lack it"
    where = places(change)
    return say(Words.PLACED, change.sentence, where) if where else change.sentence


def details(change: Change) -> list[Span]:
    """For a finding that folds many edits, each of them with its places."""
    labels: dict[Span, list[Span]] = {}
    for site in change.sites:
        if site.detail:
            labels.setdefault(site.detail, []).append(Code(site.label or ""))
    return [say(Words.PLACED, detail, all_of(where)) for detail, where in labels.items()]


def notes(change: Change, most: int) -> Iterator[Span]:
    """The lines below a finding: why it is accepted, its documents, and the other types that it reaches."""
    is_unstable = any(getattr(remark, "template", None) == Remark.UNSTABLE for remark in change.remarks)
    if change.accepted is not None and not is_unstable:
        yield Text(f"Accepted: {change.accepted}")
    for words, witness in (
        ("No longer a valid {0}: {1}", change.witness),
        ("Old readers reject this {0}: {1}", change.gained),
    ):
        if witness:
            yield say(words, Code(witness.type), Code(document_text(witness)))
            if witness.reason_parts:
                reason = shortened(witness.reason_parts, most)
                yield say("At {0}: {1}", Code(witness.pointer), reason) if witness.pointer else reason
    edited = {site.type for site in change.sites}
    others = [Code(name) for name in change.affects if name not in edited]
    if others and whom_it_breaks(change):
        yield say("Also affects {0}.", shortened(all_of(others), most))


def document_text(witness: Witness, indent: int | None = None) -> str:
    """The document as JSON for people to read. A long one is cut down to the offending value."""
    for depth in (sys.maxsize, 3, 2, 1, 0):
        cut = _cut(witness.document, pointer_steps(witness.pointer), depth)
        text = json.dumps(cut, ensure_ascii=False, indent=indent)
        text = re.sub(r'"\\u0000(…(?: [\d,]+ items in all)?)"(?:: null)?', r"\1", text)
        if indent or len(text) <= _LONGEST_DOCUMENT:
            return text
    return f"{text[: _LONGEST_DOCUMENT - 100]} … (the JSON report has it all)"


def _cut(value: Json, way: Sequence[str] | None, depth: int) -> Json:
    """`way` leads to the offending value, if that lies within. `depth` levels are shown beside the way."""
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        return f"{value[:20]}… ({len(value):,} characters in all)"
    if not isinstance(value, dict | list):
        return value
    if way is not None and not way:
        return _cut(value, None, depth + 1)
    is_long = isinstance(value, list) and len(value) > _MOST_ITEMS
    kept: dict[str | int, Json] = {}
    for key in value if isinstance(value, dict) else range(len(value)):
        if way and str(key) == way[0]:
            kept[key] = _cut(value[key], way[1:], depth)
        elif depth and not (is_long and key >= 2):
            kept[key] = _cut(value[key], None, depth - 1)
    if isinstance(value, dict):
        return kept if len(kept) == len(value) else kept | {_GAP: None}
    items: list[Json] = []
    for index in range(len(value)):
        if index in kept or index == 0 or index - 1 in kept:
            items.append(kept.get(index, _GAP))
    if is_long:
        items[len(items) - (items[-1] == _GAP) :] = [f"{_GAP} {len(value):,} items in all"]
    return items


def as_markdown(report: Report, heading_level: int = 2, *, in_full: bool = False) -> str:
    """The summary, then a section for each heading that has changes."""
    first, *rest = map(IN_MARKDOWN, summary(report))
    blocks = [first, "\n".join(f"- {line}" for line in rest)]
    for heading, changes in by_heading(report.changes).items():
        items = (_item(change if in_full else abridged(change), in_full) for change in changes)
        blocks += [f"{'#' * heading_level} {heading}", "\n".join(items)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _item(change: Change, in_full: bool) -> str:
    """A long list is folded. Only one of edits that keep the meaning is cut, unless `in_full`."""
    if not change.sentence:
        lines = [f"{markdown.escape(change.message)} {markdown.code_span(change.rule)}"]
        return "- " + "\n    - ".join([*lines, *map(IN_MARKDOWN, notes(change, _MOST_ITEMS))])
    whole = placed_sentence(change)
    short = shortened(whole, _MOST_ITEMS // 2)
    words = [f"{IN_MARKDOWN(short)}.", *map(IN_MARKDOWN, change.remarks), markdown.code_span(change.rule)]
    lines = [" ".join(words), *map(IN_MARKDOWN, notes(change, sys.maxsize if in_full else _MOST_ITEMS))]
    folded = details(change) or ([whole] if short != whole else [])
    if folded and (in_full or change.level != "patch"):
        items = "".join(f"\n      - {IN_MARKDOWN(each)}." for each in folded)
        lines.append(f"<details><summary>In full</summary>\n{items}\n\n      </details>")
    return "- " + "\n    - ".join(lines)
