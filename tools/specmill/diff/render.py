"""A report in English, in the pieces that every format shares, and as Markdown."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from specmill.core import markdown
from specmill.core.phrases import Code, Span, Speller, Text, plain, say
from specmill.core.words import counted
from specmill.diff.advice import Heading, by_heading, heading_of, who_must_act, whom_it_breaks
from specmill.diff.report import BUMPS, UNREAD, Audience, Change, Report, Witness
from specmill.diff.rules import UNKNOWN_KEYWORD, UNPLACED_RULES
from specmill.diff.sentences import Remark, Words, all_of, code, shortened
from specmill.schema import pointers
from specmill.schema.values import Json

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
    keywords = dict.fromkeys(step for site in change.sites for step in pointers.steps(site.pointer)[-1:])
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
        cut = _cut(witness.document, pointers.steps(witness.pointer), depth)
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
