"""Words a report: who must act on each change, what they should do, and the heading that it goes under.

The pieces here are shared by the terminal, the changelog and the site, and `as_markdown` joins them. They
also work on changes that older releases stored, which may lack a `sentence`.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

from msgspec.structs import replace

from specmill.core import markdown
from specmill.core.findings import RuleName
from specmill.core.grouping import group_by, group_pairs
from specmill.core.phrases import Code, Phrase, Span, Speller, Text, counted, plain, say
from specmill.diff.report import BUMPS, PROMISED, Audience, Change, Counterexample, Report
from specmill.diff.rules import RULES, UNPLACED_RULES, Remedy, Rule
from specmill.diff.sentences import Remark, Words, all_of, code, shortened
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


_USUAL_ADVICE: dict[Audience, Remedy] = {
    "senders": Remedy.CHECK_SENT,
    "receivers": Remedy.EXPECT_MORE,
    "code": Remedy.REMOVE_USES,
    "referrers": Remedy.UPDATE_REFERENCES,
}
_BREAKING: dict[Audience, Heading] = {
    "senders": Heading.SENDERS,
    "receivers": Heading.RECEIVERS,
    "code": Heading.CODE,
    "referrers": Heading.REFERRERS,
}
_TOLERATED = _BREAKING | {"senders": Heading.NARROWED, "receivers": Heading.WIDENED}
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


def who_must_act(change: Change) -> tuple[Audience, ...]:
    """Names those to whom a major change breaks a promise. Nobody must act on any other change."""
    if change.level != "major":
        return ()
    broken = change.breaks
    promised = tuple(audience for audience in broken if audience in PROMISED[change.compatibility])
    return promised or broken or ("senders",)


def remedies(change: Change) -> list[Remedy]:
    """Says what an implementer does about the change, in a sentence for each audience that it breaks."""
    if change.rule == Rule.DEPRECATED:
        return [Remedy.MOVE_OFF]
    if change.rule == Rule.EXTENSION_CHANGED:
        return [Remedy.LOOK_UP_KEYWORD]
    sentences = (site.detail or change.sentence for site in change.sites)
    is_dropped = any(_has_template(sentence, Words.DROPPED) for sentence in sentences)
    if change.rule == Rule.DEFAULT_CHANGED and is_dropped:
        return []
    advice = {**_USUAL_ADVICE, **(RULES[change.rule].advice if change.rule in RULES else {})}
    # Nobody counted on an optional property. Its removal breaks receivers by the values that it lets in.
    was_optional = any(site.before and site.before.required is False for site in change.sites)
    if change.rule == Rule.PROPERTY_REMOVED and was_optional:
        advice["receivers"] = Remedy.EXPECT_MORE
    return [advice[audience] for audience in change.breaks]


def _has_template(span: Span | None, template: str) -> bool:
    return isinstance(span, Phrase) and span.template == template


def heading_of(change: Change) -> Heading:
    """Picks the one section that the change is described in."""
    if change.level == "major":
        return _BREAKING[who_must_act(change)[0]]
    if change.level == "patch":
        return Heading.NOT_JUDGED if change.rule == Rule.EXTENSION_CHANGED else Heading.SAME
    if change.accepted is not None:
        return Heading.ACCEPTED
    if change.rule == Rule.DEPRECATED:
        return Heading.DEPRECATIONS
    broken = change.breaks
    if "receivers" in broken:
        return Heading.WIDENED
    return Heading.NARROWED if broken else Heading.ADDITIONS


def headings_of(change: Change) -> set[Heading]:
    """Gives the change's own section, and the one for each audience that it breaks."""
    promised = who_must_act(change)
    others = ((_BREAKING if whom in promised else _TOLERATED)[whom] for whom in change.breaks)
    return {heading_of(change), *others}


def sections(report: Report, in_full: bool) -> dict[Heading, list[Change]]:
    """Sorts the changes into their sections, in order. They are abridged unless the report is `in_full`."""
    by_heading = group_by(report.changes if in_full else map(abridged, report.changes), heading_of)
    return {heading: by_heading[heading] for heading in Heading if heading in by_heading}


def summary(report: Report) -> list[Span]:
    """Gives the opening lines: the bump, the counts, who must act, and the removed and new constants."""
    changes = report.changes
    if not changes:
        if any(warning.rule == RuleName.FILES_NOT_COMPARED for warning in report.warnings):
            return [Text("The schemas that were read are the same, but other files differ.")]
        return [Text("No changes.")]
    levels = Counter(change.level for change in changes)
    counts = ", ".join(f"{levels[level]} {level}" for level in BUMPS if level != "none" and levels[level])
    asides = {
        "undecided": sum(change.undecided for change in changes),
        "accepted": sum(change.accepted is not None for change in changes),
    }
    aside = ", ".join(f"{count} {word}" for word, count in asides.items() if count)
    first_line = f"Bump: {report.bump}. Changes: {counts}{aside and f' ({aside})'}."
    return [*map(Text, [first_line, *_audience_lines(changes)]), *_wire_name_lines(changes)]


def _audience_lines(changes: Sequence[Change]) -> Iterator[str]:
    must_act = Counter(audience for change in changes for audience in who_must_act(change))
    should_check = Counter(
        whom for change in changes for whom in change.breaks if whom not in who_must_act(change)
    )
    unjudged = [change for change in changes if heading_of(change) is Heading.NOT_JUDGED]
    changes_a_name = any(
        change.rule in (Rule.WORDING_CHANGED, Rule.RESPELLED) and change.breaks for change in changes
    )
    if must_act or not (unjudged or changes_a_name):
        yield f"Must act: {_counted(must_act)}." if must_act else "Nobody must act."
    if unjudged:
        has_ref = any(
            change.rule == Rule.EXTENSION_CHANGED and change.pointer.endswith("/$ref") for change in changes
        )
        subjects = "unknown keywords or unread references" if has_ref else "unknown keywords"
        yield f"Not judged: {counted(len(unjudged), 'change')} to {subjects}."
    if should_check:
        yield f"Should check: {_counted(should_check)}."


def _counted(counts: Counter[Audience]) -> str:
    broken = (audience for audience in _AUDIENCES if counts[audience])
    return ", ".join(f"{_AUDIENCES[audience]} ({counted(counts[audience], 'change')})" for audience in broken)


def _wire_name_lines(changes: Sequence[Change]) -> Iterator[Span]:
    # Changes to unions come first, since their authors mostly list the important branches first.
    changes = sorted(changes, key=lambda change: change.rule in UNPLACED_RULES)
    for template, field in (("Gone: {0} {1}.", "gone"), ("New: {0} {1}.", "new")):
        names = (name for change in changes for name in getattr(change, field))
        by_property = group_pairs((name.property, code(name.value)) for name in names)
        for name, values in list(by_property.items())[:_MOST_TAGS]:
            yield say(template, Code(name), shortened(all_of(values), _MOST_WIRE_NAMES))


def abridged(change: Change) -> Change:
    """Shortens a change for a brief report, by dropping the affected types and the words that differ."""
    edited = {site.type for site in change.sites}
    if change.breaks:
        change = replace(change, affects=tuple(name for name in change.affects if name in edited))
    if change.rule != Rule.WORDING_CHANGED or not change.sentence:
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
    """Lists where the change was made, unless its sentence says so."""
    labels = [Code(site.label) for site in change.sites if site.label and site.type]
    if change.rule in (Rule.WORDING_CHANGED, Rule.EXTENSION_CHANGED):
        labels += dict.fromkeys(Code(site.file) for site in change.sites if not site.type)
    return all_of(labels) if labels and change.rule not in UNPLACED_RULES else None


def placed_sentence(change: Change) -> Span:
    """Gives the change's sentence, with its places after it."""
    assert change.sentence, "only records of an older specmill lack it"
    where = places(change)
    return say(Words.PLACED, change.sentence, where) if where else change.sentence


def message_of(sentence: Span, where: Span | None, remarks: Iterable[Span]) -> str:
    """Words a change in plain English, from its sentence, its places and its remarks."""
    placed = say(Words.PLACED, sentence, where) if where else sentence
    return " ".join([f"{plain(placed)}.", *map(plain, remarks)])


def details(change: Change) -> list[Span]:
    """Lists each edit with its places, for a change that folds many."""
    labels = group_pairs((site.detail, Code(site.label or "")) for site in change.sites if site.detail)
    return [say(Words.PLACED, detail, all_of(where)) for detail, where in labels.items()]


def notes(change: Change, most: int) -> Iterator[Span]:
    """Yields the lines below a change: why it is accepted, its counterexamples, and what else it affects."""
    is_unstable = any(_has_template(remark, Remark.UNSTABLE) for remark in change.remarks)
    if change.accepted is not None and not is_unstable:
        yield Text(f"Accepted: {change.accepted}")
    for template, example in (
        ("No longer a valid {0}: {1}", change.witness),
        ("Old readers reject this {0}: {1}", change.gained),
    ):
        if example:
            yield say(template, Code(example.type), Code(document_text(example)))
            if example.reason_parts:
                reason = shortened(example.reason_parts, most)
                yield say("At {0}: {1}", Code(example.pointer), reason) if example.pointer else reason
    edited = {site.type for site in change.sites}
    others = [Code(name) for name in change.affects if name not in edited]
    if others and change.breaks:
        yield say("Also affects {0}.", shortened(all_of(others), most))


def document_text(example: Counterexample, indent: int | None = None) -> str:
    """Prints a counterexample as JSON for people to read. A long one is cut down to the offending value."""
    for depth in (sys.maxsize, 3, 2, 1, 0):
        cut = _cut(example.document, pointer_steps(example.pointer), depth)
        text = json.dumps(cut, ensure_ascii=False, indent=indent)
        text = re.sub(r'"\\u0000(…(?: [\d,]+ items in all)?)"(?:: null)?', r"\1", text)
        if indent or len(text) <= _LONGEST_DOCUMENT:
            return text
    return f"{text[: _LONGEST_DOCUMENT - 100]} … (the JSON report has it all)"


def _cut(value: Json, way: Sequence[str] | None, depth: int) -> Json:
    """Shortens a value to `depth` levels, but keeps all along the `way` to the offending value."""
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        return f"{value[:20]}… ({len(value):,} characters in all)"
    if not isinstance(value, dict | list):
        return value
    if way is not None and not way:
        return _cut(value, None, depth + 1)
    is_long = isinstance(value, list) and len(value) > _MOST_ITEMS
    shown: dict[str | int, Json] = {}
    for key in value if isinstance(value, dict) else range(len(value)):
        if way and str(key) == way[0]:
            shown[key] = _cut(value[key], way[1:], depth)
        elif depth and not (is_long and key >= 2):
            shown[key] = _cut(value[key], None, depth - 1)
    if isinstance(value, dict):
        return shown if len(shown) == len(value) else shown | {_GAP: None}
    # Each run of hidden items becomes one gap.
    items = [
        shown.get(index, _GAP)
        for index in range(len(value))
        if index in shown or index == 0 or index - 1 in shown
    ]
    if is_long:
        items[len(items) - (items[-1] == _GAP) :] = [f"{_GAP} {len(value):,} items in all"]
    return items


def as_markdown(report: Report, heading_level: int = 2, *, in_full: bool = False) -> str:
    """Prints the summary, and then a section for each heading that has changes."""
    first, *rest = map(IN_MARKDOWN, summary(report))
    blocks = [first, "\n".join(f"- {line}" for line in rest)]
    for heading, changes in sections(report, in_full).items():
        items = (_markdown_item(change, in_full) for change in changes)
        blocks += [f"{'#' * heading_level} {heading}", "\n".join(items)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown_item(change: Change, in_full: bool) -> str:
    """Prints a change. A long list goes into a collapsed block, which a patch has only `in_full`."""
    if not change.sentence:
        lines = [f"{markdown.escape(change.message)} {markdown.code_span(change.rule)}"]
        return "- " + "\n    - ".join([*lines, *map(IN_MARKDOWN, notes(change, _MOST_ITEMS))])
    whole = placed_sentence(change)
    short = shortened(whole, _MOST_ITEMS // 2)
    words = [f"{IN_MARKDOWN(short)}.", *map(IN_MARKDOWN, change.remarks), markdown.code_span(change.rule)]
    lines = [" ".join(words), *map(IN_MARKDOWN, notes(change, sys.maxsize if in_full else _MOST_ITEMS))]
    folded = details(change) or ([whole] if short != whole else [])
    if folded and (in_full or change.level != "patch"):
        items = "".join(f"\n      - {IN_MARKDOWN(line)}." for line in folded)
        lines.append(f"<details><summary>In full</summary>\n{items}\n\n      </details>")
    return "- " + "\n    - ".join(lines)
