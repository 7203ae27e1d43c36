"""What is wrong with a translation, and each sentence that says so, which the site translates.

Joins the findings of a page that have one cause, so that a reader meets each cause once.

Lets a translator silence one finding with a comment: `specmill-ignore RULE: REASON`.
"""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from specmill.core.findings import Finding, Level
from specmill.core.phrases import Phrase, Text, plain
from specmill.docs.page import Page, SectionOutline
from specmill.docs.sections import Match, Pair, SectionDiff
from specmill.translations.po_file import PoEntry


class Feedback(StrEnum):
    """Call a member with its parts to make a `Phrase`."""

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


_QUOTE_LENGTH = 160


class Problem(msgspec.Struct, frozen=True, omit_defaults=True):
    """One finding."""

    rule: str
    line: int | None
    message: Phrase
    fix: Phrase | None
    level: Level = "error"
    source_line: int | None = None
    source_text: str = ""
    """The passage of the source that it is about, if there is one."""
    text: str = ""
    """The passage of the translation."""
    undone: tuple[tuple[int, float], ...] = ()
    """What it leaves to translate: the index of each section of the source, and a share of it."""
    joined: tuple["Problem", ...] = ()
    """Where it stands for several problems with one cause: all of them."""

    @classmethod
    def of(cls, finding: Finding) -> "Problem":
        """A finding that is told in English only."""
        message, fix = (Phrase("{0}", (Text(text),)) for text in (finding.message, finding.fix or ""))
        return cls(finding.rule, finding.line, message, fix if finding.fix else None, finding.level)

    def as_guess(self) -> "Problem":
        """The same a level lower, for where the two texts may not belong together."""
        return msgspec.structs.replace(self, level="warning" if self.level == "error" else "notice")

    @property
    def members(self) -> tuple["Problem", ...]:
        """Each problem that it stands for."""
        return self.joined or (self,)

    @property
    def in_english(self) -> str:
        """The message, with the passages on lines below it."""
        lines = [plain(self.message)]
        if self.source_text:
            place = f", line {self.source_line}" if self.source_line else ""
            lines.append(f"Source{place}: {self.source_text}")
        if self.text:
            lines.append(f"Translation: {self.text}")
        return "\n".join(lines)

    def finding(self, path: Path) -> Finding:
        """As a finding in the file at `path`."""
        fix = plain(self.fix) if self.fix else None
        return Finding(self.rule, self.in_english, path, self.line, fix=fix, level=self.level)


class PageComparison(msgspec.Struct, frozen=True, array_like=True):
    """What `compare_page` finds."""

    pairs: list[Pair]
    """The place of each diff, and of the section that translates it."""
    problems: list[Problem]

    def matches(self, diffs: Sequence[SectionDiff]) -> list[Match]:
        return [Match(None if diff is None else diffs[diff], own) for diff, own in self.pairs]


def words_undone(problems: Iterable[Problem], sections: Sequence[SectionOutline]) -> dict[int, int]:
    """The words that the problems leave to translate, by the index of the source's section."""
    shares: dict[int, float] = {}
    for problem in problems:
        for index, share in problem.undone:
            shares[index] = min(1.0, shares.get(index, 0) + share)
    return {index: math.ceil(share * sections[index].words) for index, share in shares.items()}


def excerpt(text: str, around: str = "", most: int = _QUOTE_LENGTH) -> str:
    """The text on one line, cut to the part that holds `around`."""
    text = " ".join(text.split())
    start = max(0, min(text.find(around) - most // 2, len(text) - most))
    return f"{'…' if start else ''}{text[start : start + most]}{'…' if start + most < len(text) else ''}"


def brief(text: str) -> str:
    """The start of a text in quotes, for use inside a sentence."""
    return f'"{excerpt(text, most=50)}"'


_MEMBERS = ("paragraph", "list-item", "table", "table-row", "code-block", "link", "image")
_ABSENCES = {"section-short", "admonition-count", *(f"{member}-missing" for member in _MEMBERS)}
_HABITS = ("heading-level", "section-order", "code-language", "list-nesting", "anchor-changed")
"""What a translator does once in these ways, they tend to do all down the page."""
_REWRITTEN_BLOCK, _REWRITTEN_SECTION, _REWRITTEN_PAGE = 3, 4, 6
"""With so many differences, it most likely translates another state of the source."""
_LEVELS = ("notice", "warning", "error")
_MOST_LINES = 10

_Group = list[Problem]


def one_for_each_cause(problems: Sequence[Problem], page: Page) -> list[Problem]:
    """The gravest problem of each cause, which tells where the others are. Whatever silences a problem or
    changes its level must come first, or it would do so to all that the problem stands for."""
    starts = [section.line for section in page.outline.sections[1:]]

    def section(problem: Problem) -> int:
        # A missing section belongs on the line of the next heading.
        return bisect_right(starts, (problem.line or 0) - (problem.rule == "heading-missing"))

    def absence(problem: Problem) -> Hashable:
        """What one section lacks, or what one block does."""
        is_section = problem.rule == "heading-missing"
        is_with_others = problem.rule in _ABSENCES or (is_section and section(problem) in cut_short)
        if is_section or is_with_others:
            return is_with_others, section(problem)
        return problem.source_line if problem.rule.endswith("-missing") else None

    def repetition(problem: Problem) -> Hashable:
        lacks_definition = problem.message.template == Feedback.LABEL_UNDEFINED
        if problem.rule in _HABITS or lacks_definition or problem.fix == Feedback.SOURCE_MOVED_ON():
            return problem.rule, lacks_definition
        return None if problem.undone else (problem.rule, problem.message)

    def is_difference(problem: Problem) -> bool:
        return problem.level != "notice" and bool(problem.source_line or problem.undone)

    cut_short = {section(problem) for problem in problems if problem.rule == "section-short"}
    groups = _merged(_merged([[problem] for problem in problems], absence), repetition)
    groups = _merged(groups, lambda each: each.source_line if is_difference(each) else None, _REWRITTEN_BLOCK)
    groups = _merged(groups, lambda each: section(each) if is_difference(each) else None, _REWRITTEN_SECTION)
    troubled = {section(group[0]) for group in groups if is_difference(group[0])}
    if not page.record and len(troubled) >= max(_REWRITTEN_PAGE, len(starts) / 2):
        groups = _merged(groups, lambda each: is_difference(each) or None)
    return [_as_one(group) for group in groups]


def _merged(groups: list[_Group], cause: Callable[[Problem], Hashable], fewest: int = 2) -> list[_Group]:
    """Merges the groups that have the same cause, where there are enough of them. None is no cause."""
    by_cause: dict[Hashable, list[_Group]] = defaultdict(list)
    for group in groups:
        by_cause[cause(group[0])].append(group)
    merged = []
    for key, alike in by_cause.items():
        members = sorted((problem for group in alike for problem in group), key=_gravity)
        merged += [members] if key is not None and len(alike) >= fewest else alike
    return merged


def _gravity(problem: Problem) -> tuple[int, bool, bool, int]:
    """At the same level, a lost block says more than a short section, and that more than a lost link."""
    is_detail = problem.rule in ("link-missing", "image-missing", "admonition-count")
    return -_LEVELS.index(problem.level), is_detail, problem.rule == "section-short", problem.line or 0


def _as_one(group: _Group) -> Problem:
    first, undone = group[0], tuple(share for each in group for share in each.undone)
    if all(each.rule in (*_ABSENCES, "heading-missing") and each.source_line for each in group):
        lines = list({each.source_line or 1 for each in group if each.rule != "section-short"})
        sentence = Feedback.MORE_MISSING
    else:
        lines, sentence = [each.line or 1 for each in group], Feedback.MORE_ALIKE
    listed = ", ".join(map(str, sorted(set(lines))[:_MOST_LINES])) + "…" * (len(set(lines)) > _MOST_LINES)
    message = sentence(first.message, len(lines), listed) if len(lines) > 1 else first.message
    return replace(first, message=message, undone=undone, joined=tuple(group) if len(group) > 1 else ())


KEYWORD = "specmill-ignore"

_IN_A_PAGE = re.compile(rf"`[^`\n]*+`|(?:<!--|\{{/\*)\s*+{KEYWORD}(?P<rest>.{{0,1000}}?)(?:-->|\*/\}})", re.S)
_RULE_AND_REASON = re.compile(r"\s+([a-z-]+)\s*[:：]\s*\S")


class Silencer(NamedTuple):
    """One comment that asks to silence a finding."""

    line: int
    text: str
    """What follows the keyword."""
    reach: range
    """The lines whose findings it may silence."""


def page_silencers(page: Page) -> Iterator[Silencer]:
    """Each reaches over its section and the next heading. One that is shown in code does not count."""
    if KEYWORD.encode() not in page.data:
        return
    lines = list(page.lines)
    for code in (code for part in page.sections for code in part.codes):
        for line in range(code.line, min(code.line + code.text.count("\n") + 2, len(lines)) + 1):
            lines[line - 1] = ""
    text = "\n".join(lines)
    # The first heading's section includes what is above it, where the findings about a whole page stand.
    starts = [1, *(section.line for section in page.outline.sections[2:]), len(lines) + 1]
    for comment in _IN_A_PAGE.finditer(text):
        if comment["rest"] is not None:
            line = text.count("\n", 0, comment.start()) + 1
            index = bisect_right(starts, line)
            yield Silencer(line, comment["rest"], range(starts[index - 1], starts[index] + 1))


def entry_silencers(entry: PoEntry) -> list[Silencer]:
    """Those among the translator's comments on an entry of a PO file."""
    line, comments = entry.line, (each for each in map(str.strip, entry.comments) if each.startswith(KEYWORD))
    return [Silencer(line, comment.removeprefix(KEYWORD), range(line, line + 1)) for comment in comments]


def silence(problems: Sequence[Problem], silencers: Iterable[Silencer], report_unused: bool) -> list[Problem]:
    """The problems without, for each silencer, the nearest one of its rule, and with a warning for each
    silencer that does nothing."""
    left = list(problems)
    idle = []
    for line, text, reach in silencers:
        written = _RULE_AND_REASON.match(text)
        if not written:
            fix = Feedback.WRITE_AS(f"{KEYWORD} RULE: REASON")
            idle.append(Problem("ignore-invalid", line, Feedback.IGNORE_WITHOUT_REASON(), fix, "warning"))
            continue
        reached = [problem for problem in left if problem.rule == written[1] and problem.line in reach]
        if reached:
            left.remove(min(reached, key=lambda problem: abs((problem.line or 0) - line - 0.6)))
        elif report_unused:
            message = Feedback.IGNORE_UNUSED(written[1])
            idle.append(Problem("ignore-unused", line, message, Feedback.CORRECT_OR_REMOVE(), "warning"))
    return left + idle
