"""The names and sentences of the translation rules, and what happens to their findings.

A rule has a member of `Rule` and a sentence in `Feedback`, and makes its findings with `finding_at`. A
translator can ignore a finding with a comment, `specmill-ignore RULE: REASON`. `[[rules]]` then sets the
levels, and `group_by_cause` joins the findings that remain, so that a reader meets each cause once.
"""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from specmill.core.findings import Finding, Level
from specmill.core.phrases import Phrase, Text, plain
from specmill.docs.page import Page, SectionOutline
from specmill.docs.sections import Match, Pair, SectionDiff
from specmill.translations.po_file import PoEntry

_Group = list[Finding]
_REWRITTEN_BLOCK, _REWRITTEN_SECTION, _REWRITTEN_PAGE = 3, 4, 6
"""A block, section or page with this many differences most likely translates another state of the source."""
_MOST_LINES = 10

_KEYWORD = "specmill-ignore"

_IN_A_PAGE = re.compile(
    rf"`[^`\n]*+`|(?:<!--|\{{/\*)\s*+{_KEYWORD}(?P<rest>.{{0,1000}}?)(?:-->|\*/\}})", re.S
)
_RULE_AND_REASON = re.compile(r"\s+([a-z-]+)\s*[:：]\s*\S")


class Rule(StrEnum):
    """The rules that check a translation.

    A name that ends in `-missing` says that something was lost. The suffix has an effect: `group_by_cause`
    joins such findings if they are about the same line of the source.
    """

    # Structure.
    ADMONITION_COUNT = "admonition-count"
    ANCHOR_CHANGED = "anchor-changed"
    BEYOND_PAIRING = "beyond-pairing"
    CODE_BLOCK_EXTRA = "code-block-extra"
    CODE_BLOCK_MISSING = "code-block-missing"
    CODE_LANGUAGE = "code-language"
    HEADING_EXTRA = "heading-extra"
    HEADING_LEVEL = "heading-level"
    HEADING_MISSING = "heading-missing"
    JSON_INVALID = "json-invalid"
    LIST_ITEM_EXTRA = "list-item-extra"
    LIST_ITEM_MISSING = "list-item-missing"
    LIST_NESTING = "list-nesting"
    SECTION_ORDER = "section-order"
    TABLE_COLUMN_EXTRA = "table-column-extra"
    TABLE_COLUMN_MISSING = "table-column-missing"
    TABLE_EXTRA = "table-extra"
    TABLE_MISSING = "table-missing"
    TABLE_ROW_EXTRA = "table-row-extra"
    TABLE_ROW_MISSING = "table-row-missing"

    # Links.
    ANCHOR_BROKEN = "anchor-broken"
    IMAGE_BROKEN = "image-broken"
    IMAGE_MISSING = "image-missing"
    LINK_BROKEN = "link-broken"
    LINK_MISSING = "link-missing"

    # Content.
    INLINE_CODE_CHANGED = "inline-code-changed"
    INLINE_CODE_MISSING = "inline-code-missing"
    JSON_CHANGED = "json-changed"
    KEYWORD_CHANGED = "keyword-changed"
    KEYWORD_MISSING = "keyword-missing"
    NUMBER_CHANGED = "number-changed"
    NUMBER_MISSING = "number-missing"
    PARAGRAPH_MISSING = "paragraph-missing"
    SECTION_SHORT = "section-short"
    TERM_CHANGED = "term-changed"
    TYPE_LINK_CHANGED = "type-link-changed"
    TYPE_LINK_MISSING = "type-link-missing"
    UNTRANSLATED = "untranslated"
    URL_CHANGED = "url-changed"
    URL_MISSING = "url-missing"
    WRONG_SCRIPT = "wrong-script"

    # The page as a whole.
    FINGERPRINT_MISPLACED = "fingerprint-misplaced"
    FINGERPRINT_UNKNOWN = "fingerprint-unknown"
    IGNORE_INVALID = "ignore-invalid"
    IGNORE_UNUSED = "ignore-unused"
    NOT_MARKED = "not-marked"
    NOT_UPDATED = "not-updated"
    ORPHAN = "orphan"
    SOURCE_CLAIMED_TWICE = "source-claimed-twice"
    SOURCE_UNKNOWN = "source-unknown"
    SOURCE_UNREADABLE = "source-unreadable"


class Feedback(StrEnum):
    """The sentences of the rules, which the site translates.

    Call a member with its parts to make a `Phrase`.
    """

    def __call__(self, *parts: Phrase | str | int) -> Phrase:
        spans = (part if isinstance(part, Phrase) else Text(str(part)) for part in parts)
        return Phrase(self.value, tuple(spans))

    # Names of things, which are parts of other sentences.
    CODE_BLOCK = "code block"
    LIST_ITEM = "list item"
    TABLE = "table"
    TABLE_ROW = "table row"

    # Structure.
    MEMBER_MISSING = "The {0} on line {1} of the source is missing."
    SOME_MEMBER_MISSING = "One {0} of the source is missing."
    MEMBER_EXTRA = "There is an extra {0}: the source has {1} here, and the translation {2}."
    NOT_AN_ITEM = "A list item of the source is missing: this line does not start one."
    CELLS = "This row has {0} cells, and the source's table has {1}."
    JSON_INVALID = "This JSON example does not parse, though the source's does: {0}."
    NOT_A_HEADING = "The heading {0} is missing: this line does not start one."
    SECTION_MISSING = "The section {0} is missing."
    HEADING_EXTRA = "The source has no heading for {0}."
    SECTION_ORDER = "In the source, the section {0} comes after {1}."
    BEYOND_PAIRING = "The sections cannot be paired: the source has {0} headings, and this page {1}."
    HEADING_ANCHOR = "This heading lacks the source's anchor, #{0}."
    HEADING_LEVEL = "This heading has level {0}, and the source's has level {1}."
    ANCHOR_LOST = "The source has the anchor #{0} here, and the translation does not."
    NESTING = "The nested list items of this section are {0} in the source, and {1} here."
    ADMONITIONS = "The admonitions and tabs of this section are {0} in the source, and {1} here."
    CODE_LANGUAGES = "The code languages of this section are {0} in the source, and {1} here."

    # Links.
    LINK_BROKEN = "{0} leads to no page or file."
    ANCHOR_BROKEN = "{0} has no anchor #{1}."
    LABEL_UNDEFINED = "The link [{0}] has no definition."
    LINK_MISSING = "The link to {0} on line {1} of the source is not in this section."
    IMAGE_MISSING = "The image {0} on line {1} of the source is not in this section."

    # Content.
    CHANGED = "The source has {0} where the translation has {1}."
    LOST = "The source has {0}, and the translation does not."
    ADDED = "The translation has {0}, and the source does not."
    TERM_CHANGED = "The source has the term {0}, which the glossary translates as {1}."
    PARAGRAPH_MISSING = "A paragraph of the source is missing."
    TOO_SHORT = "This translation has {0}% of the length that is usual for its source."
    PAGE_UNTRANSLATED = "This page is still in the source's language, and does not count as translated."
    SECTION_UNTRANSLATED = "This section is still in the source's language, and does not count as translated."
    TEXT_UNTRANSLATED = "This text is still in the source's language."
    PAGE_WRONG_SCRIPT = "This page is not in the script of {0}."
    SECTION_WRONG_SCRIPT = "This section is not in the script of {0}."
    TEXT_WRONG_SCRIPT = "This text is not in the script of {0}."

    # Several findings with one cause.
    MORE_MISSING = "{0} In all, {1} parts are missing here: see lines {2} of the source."
    MORE_ALIKE = "{0} In all, {1} findings likely have this cause: see lines {2}."

    # The page as a whole.
    NO_SOURCE = "This page has no source."
    LIKELY_SOURCE = "This page has no source. It is likely {0}."
    SOURCE_UNKNOWN = "The front matter's source, {0}, is not a page."
    SOURCE_UNREADABLE = "Its source, {0}, cannot be read."
    CLAIMED_TWICE = "Both this page and {0} claim the source {1}."
    FINGERPRINT_UNKNOWN = "{0} is not the fingerprint of the source, now or in its known history."
    NOT_UPDATED = "The source has changed in {0}, and the translation has not."
    MARK_REFUSED = "`translated_from` does not count while the page has errors or is not translated."
    IGNORE_WITHOUT_REASON = "This comment silences nothing, as it lacks a rule or a reason."
    IGNORE_UNUSED = "There is no finding of {0} here for this comment to silence."
    FINGERPRINT_MISPLACED = "`translated_from` is in the wrong place."
    FINGERPRINT_TWICE = "This page has more than one `translated_from` line."
    SECOND_FRONT_MATTER = "This is a second front matter, and a page can have only one."
    MOVE_TO_TOP = "Put it right below a `---` on the first line of the file, with no indent."
    KEEP_NEWEST = "Keep only the newest, right below the first `---` and with no indent."
    JOIN_FRONT_MATTER = "Join the two between one pair of `---` lines, with one `translated_from`."

    # What to do.
    ADD_IT = "Add it."
    ADD_CODE_BLOCK = "Add it, or repair its fences."
    ADD_TABLE = "Add it, or give its header and its line of hyphens the same number of cells."
    ADD_CELL = "Add or remove a cell. Write a | inside a cell as \\|."
    START_ITEM = "Start it with `-` or `1.` and a plain space."
    START_HEADING = "Start it with {0} and a plain space."
    KEEP_JSON = "Keep JSON's own quotes, commas and brackets."
    CLOSE_FENCE = "Check that the code block on line {0} is closed."
    END_HEADING = "End the heading with {0}."
    COPY = "Copy {0} from the source unchanged."
    FOLLOW_SOURCE = "Follow the source."
    SAME_HEADINGS = "Give it the source's headings, in the same order."
    USE_TERM = "Use that term, or allow this one in the glossary."
    TRANSLATE = "Translate it."
    TRANSLATE_REST = "Translate the rest."
    CORRECT_PATH = "Correct the path."
    USE_ANCHOR = "Use the anchor of a heading there, or of the source's heading."
    UPDATE_TARGET = "Bring that page's translation up to date."
    SOURCE_MOVED_ON = "The source has changed here: follow it."
    CORRECT_OR_REMOVE = "Correct or remove it."
    REPAIR_SOURCE = "Repair that."
    DELETE_ONE = "Delete one, or name its own source with `specmill translations mark --source`."
    SETTLE = "Settle it with `{0}`."
    UPDATE_OR_SAY = "Update it or, if it needs no edit, use `{0}`."
    WRITE_AS = "Write it as `{0}`."


_ABSENCES = (
    Rule.SECTION_SHORT,
    Rule.ADMONITION_COUNT,
    Rule.PARAGRAPH_MISSING,
    Rule.LIST_ITEM_MISSING,
    Rule.TABLE_MISSING,
    Rule.TABLE_ROW_MISSING,
    Rule.CODE_BLOCK_MISSING,
    Rule.LINK_MISSING,
    Rule.IMAGE_MISSING,
)
"""The findings of these rules in one section have one cause: the section is incomplete."""
_HABITS = (Rule.HEADING_LEVEL, Rule.SECTION_ORDER, Rule.CODE_LANGUAGE, Rule.LIST_NESTING, Rule.ANCHOR_CHANGED)
"""A translator who makes one of these mistakes tends to repeat it all down the page."""


class PageComparison(msgspec.Struct, frozen=True, array_like=True):
    """The result of `structure.compare_page`, in a form that can be cached."""

    pairs: list[Pair]
    """The index of each of the source's section diffs, and that of the section that translates it."""
    findings: list[Finding]

    def matches(self, diffs: Sequence[SectionDiff]) -> list[Match]:
        return [Match(None if i is None else diffs[i], j) for i, j in self.pairs]


def finding_at(
    rule: str,
    line: int | None,
    phrase: Phrase,
    fix: Phrase | None,
    level: Level = "error",
    source_line: int | None = None,
    source_text: str = "",
    text: str = "",
    left_to_do: tuple[tuple[int, float], ...] = (),
) -> Finding:
    """Makes a finding at a line of a translation. It has no path yet, so it can be cached by content.

    `phrase` and `fix` come from `Feedback`. The message quotes `source_text` and `text`, which are passages
    of the source and of the translation. `left_to_do` pairs the index of a source's section with the share of
    it that counts as untranslated. An error keeps `mark` from recording the page, and a warning does not.
    """
    finding = Finding(
        str(rule),
        message="",
        line=line,
        level=level,
        phrase=phrase,
        fix_phrase=fix,
        source_line=source_line,
        source_text=source_text,
        text=text,
        left_to_do=left_to_do,
    )
    return _in_english(finding)


def reworded(finding: Finding, **changes: Any) -> Finding:
    """Changes some fields of a finding, and words its English `message` and `fix` again to match."""
    return _in_english(replace(finding, **changes))


def _in_english(finding: Finding) -> Finding:
    """Fills in a finding's `message` and `fix` from its phrases and quotations."""
    if not finding.phrase:
        return finding
    lines = [plain(finding.phrase)]
    if finding.source_text:
        place = f", line {finding.source_line}" if finding.source_line else ""
        lines.append(f"Source{place}: {finding.source_text}")
    if finding.text:
        lines.append(f"Translation: {finding.text}")
    fix = plain(finding.fix_phrase) if finding.fix_phrase else None
    return replace(finding, message="\n".join(lines), fix=fix)


def as_guess(finding: Finding) -> Finding:
    """Lowers a finding by one level, for two texts that may not belong together."""
    return replace(finding, level="warning" if finding.level == "error" else "notice")


def in_file(findings: Iterable[Finding], path: Path) -> list[Finding]:
    return [replace(finding, path=path) for finding in findings]


def by_line(findings: Iterable[Finding]) -> list[Finding]:
    """Sorts findings by their lines, and drops repeats."""
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.line or 0)


def ungrouped(findings: Iterable[Finding]) -> list[Finding]:
    """Undoes `group_by_cause`."""
    return [member for finding in findings for member in finding.members or [finding]]


def words_left_by(findings: Iterable[Finding], sections: Sequence[SectionOutline]) -> dict[int, int]:
    """Counts the words that the findings leave to translate, by the index of the source's section."""
    shares: dict[int, float] = {}
    for finding in findings:
        for index, share in finding.left_to_do:
            shares[index] = min(1.0, shares.get(index, 0) + share)
    return {index: math.ceil(share * sections[index].words) for index, share in shares.items()}


def excerpt(text: str, around: str = "", most: int = 160) -> str:
    """Puts a text on one line, and cuts it down to the part that holds `around`."""
    text = " ".join(text.split())
    start = max(0, min(text.find(around) - most // 2, len(text) - most))
    return f"{'…' if start else ''}{text[start : start + most]}{'…' if start + most < len(text) else ''}"


def brief(text: str) -> str:
    """Quotes the start of a text, for use inside a sentence."""
    return f'"{excerpt(text, most=50)}"'


def group_by_cause(findings: Sequence[Finding], page: Page) -> list[Finding]:
    """Keeps the gravest finding of each cause, and makes it tell where the others are.

    The causes are: an incomplete section or block, a repeated mistake, and a block or section that seems to
    translate another state of the source. An unmarked page with differences in half of its sections, and in
    six at least, gets one finding for them all.

    Ignore comments and `[[rules]]` must be applied first, or they would apply to a whole group.
    """
    starts = [section.line for section in page.outline.sections[1:]]

    def section(finding: Finding) -> int:
        # A missing section belongs on the line of the next heading.
        return bisect_right(starts, (finding.line or 0) - (finding.rule == Rule.HEADING_MISSING))

    def absence(finding: Finding) -> Hashable:
        """Returns one key for all that a section lacks, and one for all that a block lacks."""
        is_section = finding.rule == Rule.HEADING_MISSING
        is_with_others = finding.rule in _ABSENCES or (is_section and section(finding) in cut_short)
        if is_section or is_with_others:
            return is_with_others, section(finding)
        return finding.source_line if finding.rule.endswith("-missing") else None

    def repetition(finding: Finding) -> Hashable:
        lacks_definition = finding.phrase is not None and finding.phrase.template == Feedback.LABEL_UNDEFINED
        if finding.rule in _HABITS or lacks_definition or finding.fix_phrase == Feedback.SOURCE_MOVED_ON():
            return finding.rule, lacks_definition
        return None if finding.left_to_do else (finding.rule, finding.phrase)

    def is_difference(finding: Finding) -> bool:
        return finding.level != "notice" and bool(finding.source_line or finding.left_to_do)

    cut_short = {section(finding) for finding in findings if finding.rule == Rule.SECTION_SHORT}
    groups = _merged([[finding] for finding in findings], absence)
    groups = _merged(groups, repetition)
    groups = _merged(groups, lambda one: one.source_line if is_difference(one) else None, _REWRITTEN_BLOCK)
    groups = _merged(groups, lambda one: section(one) if is_difference(one) else None, _REWRITTEN_SECTION)
    differing_sections = {section(group[0]) for group in groups if is_difference(group[0])}
    if not page.record and len(differing_sections) >= max(_REWRITTEN_PAGE, len(starts) / 2):
        groups = _merged(groups, lambda one: is_difference(one) or None)
    return [_as_one(group) for group in groups]


def _merged(groups: list[_Group], cause: Callable[[Finding], Hashable], fewest: int = 2) -> list[_Group]:
    """Merges the groups that have the same cause, if there are at least `fewest`.

    A cause of None never merges.
    """
    by_cause: dict[Hashable, list[_Group]] = defaultdict(list)
    for group in groups:
        by_cause[cause(group[0])].append(group)
    merged = []
    for key, alike in by_cause.items():
        members = sorted((finding for group in alike for finding in group), key=_gravity)
        merged += [members] if key is not None and len(alike) >= fewest else alike
    return merged


def _gravity(finding: Finding) -> tuple[int, bool, bool, int]:
    """Sorts the gravest first. Within a level: a lost block, then a short section, then a lost link."""
    is_detail = finding.rule in (Rule.LINK_MISSING, Rule.IMAGE_MISSING, Rule.ADMONITION_COUNT)
    rank = ("error", "warning", "notice").index(finding.level)
    return rank, is_detail, finding.rule == Rule.SECTION_SHORT, finding.line or 0


def _as_one(group: _Group) -> Finding:
    """Returns the group's first finding, reworded to list the lines of the others."""
    first = group[0]
    if len(group) == 1:
        return first
    if all(member.rule in (*_ABSENCES, Rule.HEADING_MISSING) and member.source_line for member in group):
        lines = list({member.source_line or 1 for member in group if member.rule != Rule.SECTION_SHORT})
        sentence = Feedback.MORE_MISSING
    else:
        lines, sentence = [member.line or 1 for member in group], Feedback.MORE_ALIKE
    listed = ", ".join(map(str, sorted(set(lines))[:_MOST_LINES])) + "…" * (len(set(lines)) > _MOST_LINES)
    phrase = sentence(first.phrase or "", len(lines), listed) if len(lines) > 1 else first.phrase
    left_to_do = tuple(share for member in group for share in member.left_to_do)
    return reworded(first, phrase=phrase, left_to_do=left_to_do, members=tuple(group))


class _IgnoreComment(NamedTuple):
    """A comment that asks to ignore a finding."""

    line: int
    text: str
    """All that follows `specmill-ignore`."""
    reach: range
    """The lines whose findings the comment may apply to."""


def page_ignore_comments(page: Page) -> Iterator[_IgnoreComment]:
    """Finds a page's ignore comments, outside code. Each reaches over its section and the next heading."""
    if _KEYWORD.encode() not in page.data:
        return
    lines = list(page.lines)
    for code in (code for section in page.sections for code in section.codes):
        for line in range(code.line, min(code.line + code.text.count("\n") + 2, len(lines)) + 1):
            lines[line - 1] = ""
    text = "\n".join(lines)
    # The first heading's section includes what is above it, where the findings about a whole page stand.
    starts = [1, *(section.line for section in page.outline.sections[2:]), len(lines) + 1]
    for comment in _IN_A_PAGE.finditer(text):
        if comment["rest"] is not None:
            line = text.count("\n", 0, comment.start()) + 1
            index = bisect_right(starts, line)
            yield _IgnoreComment(line, comment["rest"], range(starts[index - 1], starts[index] + 1))


def entry_ignore_comments(entry: PoEntry) -> list[_IgnoreComment]:
    """Finds the ignore comments among the translator's comments on an entry of a PO file."""
    comments = (comment for comment in map(str.strip, entry.comments) if comment.startswith(_KEYWORD))
    reach = range(entry.line, entry.line + 1)
    return [_IgnoreComment(entry.line, comment.removeprefix(_KEYWORD), reach) for comment in comments]


def without_ignored(
    findings: Iterable[Finding], comments: Iterable[_IgnoreComment], report_unused: bool
) -> list[Finding]:
    """Drops the nearest finding of each comment's rule, and warns of each comment that does nothing."""
    remaining = list(findings)
    warnings = []
    for line, text, reach in comments:
        parsed = _RULE_AND_REASON.match(text)
        if not parsed:
            message, fix = Feedback.IGNORE_WITHOUT_REASON(), Feedback.WRITE_AS(f"{_KEYWORD} RULE: REASON")
            warnings.append(finding_at(Rule.IGNORE_INVALID, line, message, fix, "warning"))
        elif reached := [one for one in remaining if one.rule == parsed[1] and one.line in reach]:
            # Of two findings that are equally near, the one below the comment is meant.
            remaining.remove(min(reached, key=lambda finding: abs((finding.line or 0) - line - 0.6)))
        elif report_unused:
            message, fix = Feedback.IGNORE_UNUSED(parsed[1]), Feedback.CORRECT_OR_REMOVE()
            warnings.append(finding_at(Rule.IGNORE_UNUSED, line, message, fix, "warning"))
    return remaining + warnings
