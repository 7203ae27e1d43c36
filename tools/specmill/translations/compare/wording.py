"""Every sentence that a problem of a translation is told in, so that the site can translate it."""

from enum import StrEnum

from specmill.core.phrases import Phrase, Text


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
