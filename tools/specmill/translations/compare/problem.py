"""What is wrong with a translation, and each sentence that says so, which the site translates."""

import math
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path

import msgspec

from specmill.core.findings import Finding, Level
from specmill.core.phrases import Phrase, Text, plain
from specmill.docs.outline import Section
from specmill.docs.sections.align import Pair
from specmill.docs.sections.changes import Slot
from specmill.docs.sections.matching import Match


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
    """The place of each slot, and of the section that translates it."""
    problems: list[Problem]

    def matches(self, slots: Sequence[Slot]) -> list[Match]:
        return [Match(None if slot is None else slots[slot], own) for slot, own in self.pairs]


def words_undone(problems: Iterable[Problem], sections: Sequence[Section]) -> dict[int, int]:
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
