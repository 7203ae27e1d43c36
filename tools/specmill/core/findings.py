"""The finding that every check yields, the exceptions that carry one, and the names of the rules."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from specmill.core.phrases import Phrase

Level = Literal["error", "warning", "notice"]

_REPORTED_FIELDS = ("rule", "message", "path", "line", "pointer", "fix", "level")


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing to tell the user: where it is, its cause (`message`) and what to do (`fix`)."""

    rule: str
    message: str
    path: Path | None = None
    line: int | None = None
    pointer: str | None = None
    fix: str | None = None
    level: Level = "error"

    # Only the rules that compare a translation with its source set the fields below.
    phrase: Phrase | None = None
    """The message without its quotations, in a form that the site can show in the translator's language."""
    fix_phrase: Phrase | None = None
    source_line: int | None = None
    source_text: str = ""
    """The passage of the source that the message quotes."""
    text: str = ""
    """The passage of the translation that the message quotes."""
    left_to_do: tuple[tuple[int, float], ...] = ()
    """The index of each source section that this leaves to translate, with the share that is left."""
    members: tuple["Finding", ...] = ()
    """If this stands for several findings with one cause, all of them."""

    def reported_fields(self) -> dict[str, Any]:
        """Returns the fields that a JSON report has."""
        return {name: getattr(self, name) for name in _REPORTED_FIELDS}


class SpecmillError(Exception):
    """The command could not run."""

    exit_status = 2

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        finding = self.finding
        place = ":".join(str(part) for part in (finding.path, finding.line) if part)
        return " ".join(part for part in (place and f"{place}:", finding.message, finding.fix) if part)


class Refusal(SpecmillError):
    """The command ran, and declined to act."""

    exit_status = 1


class RuleName(StrEnum):
    """The name under which a finding is reported. Users write it in `[[rules]]` and keep it in baselines.

    The rules of the diff are in `diff.rules`, and those that compare a translation with its source in
    `translations.rules.findings`. An invalid document is reported under the keyword that it breaks.
    """

    ACTIVE_CONTENT = "active-content"
    ADDRESS_TAKEN = "address-taken"
    ANCHOR_BROKEN = "anchor-broken"
    BASE_LANGUAGE_UNKNOWN = "base-language-unknown"
    BASE_UNREADABLE = "base-unreadable"
    BASELINE_MENDED = "baseline-mended"
    BRANCH_BEHIND = "branch-behind"
    BRANCH_CHECKED_OUT = "branch-checked-out"
    BREAKING_CHANGE = "breaking-change"
    BUILD_FAILED = "build-failed"
    BUILD_WHOLE = "build-whole"
    CHANGE_WAIVED = "change-waived"
    CHANGELOG_UNCLEAR = "changelog-unclear"
    CONFLICT_SETTLED = "conflict-settled"
    DATE_EARLIER = "date-earlier"
    DATE_INVALID = "date-invalid"
    DATE_TAKEN = "date-taken"
    DIAGRAM_INVALID = "diagram-invalid"
    DIAGRAMS_UNCHECKED = "diagrams-unchecked"
    DIALECT_UNKNOWN = "dialect-unknown"
    DOMAIN_KEPT = "domain-kept"
    DRAFT_MISSING = "draft-missing"
    DRAFT_NOT_MOVABLE = "draft-not-movable"
    DRAFT_UNCHANGED = "draft-unchanged"
    EARLIER_SOURCE_UNKNOWN = "earlier-source-unknown"
    ENTRY_CONFLICT = "entry-conflict"
    ENTRY_FUZZY = "entry-fuzzy"
    ENTRY_OUTDATED = "entry-outdated"
    ENTRY_REWRITTEN = "entry-rewritten"
    ENTRY_UNFIT = "entry-unfit"
    ENTRY_UNKNOWN = "entry-unknown"
    ENTRY_UNTRANSLATED = "entry-untranslated"
    ENTRY_WAITING = "entry-waiting"
    ERRATA_LEVEL = "errata-level"
    ERRATA_NOT_FROZEN = "errata-not-frozen"
    ERRATA_UNCHANGED = "errata-unchanged"
    EXAMPLE_ACCEPTED = "example-accepted"
    EXAMPLE_INVALID = "example-invalid"
    EXAMPLE_TYPE_UNKNOWN = "example-type-unknown"
    EXAMPLES_UNMATCHED = "examples-unmatched"
    EXCLUDED_RELEASED = "excluded-released"
    FILE_EMPTY = "file-empty"
    FILE_ENCODING = "file-encoding"
    FILE_REPLACED = "file-replaced"
    FILE_TOO_LARGE = "file-too-large"
    FILE_UNREADABLE = "file-unreadable"
    FILES_EDITED = "files-edited"
    FILES_NOT_COMPARED = "files-not-compared"
    FRONT_MATTER_INVALID = "front-matter-invalid"
    FROZEN_CHANGED = "frozen-changed"
    FROZEN_MISSING = "frozen-missing"
    GH_FAILED = "gh-failed"
    GH_MISSING = "gh-missing"
    GIT_BUSY = "git-busy"
    GIT_FAILED = "git-failed"
    GIT_IDENTITY = "git-identity"
    GIT_MISSING = "git-missing"
    GIT_REF_UNKNOWN = "git-ref-unknown"
    HISTORY_SHALLOW = "history-shallow"
    ID_DROPPED = "id-dropped"
    ID_OUTDATED = "id-outdated"
    ID_SHARED = "id-shared"
    ID_UNDATED = "id-undated"
    ID_UNSERVED = "id-unserved"
    IMAGE_BROKEN = "image-broken"
    IMAGE_OUTSIDE = "image-outside"
    JOURNAL_INVALID = "journal-invalid"
    JSON_DUPLICATE_KEY = "json-duplicate-key"
    JSON_SYNTAX = "json-syntax"
    JSON_TOO_DEEP = "json-too-deep"
    JSON_VALUE = "json-value"
    KEYWORD_INVALID = "keyword-invalid"
    LANGUAGE_COMPLETE = "language-complete"
    LANGUAGE_MISREAD = "language-misread"
    LANGUAGE_PREPARING = "language-preparing"
    LANGUAGE_TWICE = "language-twice"
    LANGUAGE_UNBUILT = "language-unbuilt"
    LANGUAGE_UNKNOWN = "language-unknown"
    LANGUAGE_UNTRACKED = "language-untracked"
    LINK_BROKEN = "link-broken"
    LINK_OUTSIDE = "link-outside"
    MANIFEST_UNREADABLE = "manifest-unreadable"
    MDX_UNSUPPORTED = "mdx-unsupported"
    MERGE_CHANGED_RELEASE = "merge-changed-release"
    MERGE_CONFLICT = "merge-conflict"
    MERMAID_UNAVAILABLE = "mermaid-unavailable"
    MKDOCS = "mkdocs"
    MKDOCS_CONFIG = "mkdocs-config"
    NAME_TAKEN = "name-taken"
    NAME_UNUSABLE = "name-unusable"
    NEEDS_SYNC = "needs-sync"
    NEEDS_TRANSLATOR = "needs-translator"
    NOT_REVIEWED = "not-reviewed"
    NOT_SYNCED = "not-synced"
    NOTHING_READ = "nothing-read"
    OUTPUT_FOREIGN = "output-foreign"
    OUTPUT_MISSING = "output-missing"
    OUTPUT_NOWHERE = "output-nowhere"
    OUTPUT_STALE = "output-stale"
    OWN_CODE_KEPT = "own-code-kept"
    PAGE_ENCODING = "page-encoding"
    PAGE_EXISTS = "page-exists"
    PAGE_NOT_FOUND = "page-not-found"
    PAGE_NOT_WRITTEN = "page-not-written"
    PAGE_TOO_DEEP = "page-too-deep"
    PAGE_TOO_LARGE = "page-too-large"
    PAGE_TWICE = "page-twice"
    PAGE_UNPUBLISHED = "page-unpublished"
    PAGES_FROZEN = "pages-frozen"
    PAGES_IGNORED = "pages-ignored"
    PAGES_NOT_FROZEN = "pages-not-frozen"
    PATH_OUTSIDE_DOCS = "path-outside-docs"
    PATTERN_TOO_COSTLY = "pattern-too-costly"
    PATTERN_UNSUPPORTED = "pattern-unsupported"
    PO_INVALID = "po-invalid"
    PO_NOT_EXPORTED = "po-not-exported"
    PO_REPLACED = "po-replaced"
    PORT_UNAVAILABLE = "port-unavailable"
    PUSH_FAILED = "push-failed"
    RECORD_INVALID = "record-invalid"
    RECORD_TOO_NEW = "record-too-new"
    RECORDS_BUSY = "records-busy"
    REF_AMBIGUOUS = "ref-ambiguous"
    REF_DANGLING = "ref-dangling"
    REF_LOOP = "ref-loop"
    REF_OUTSIDE = "ref-outside"
    REF_UNKNOWN = "ref-unknown"
    RELEASE_DROPPED = "release-dropped"
    RELEASE_FAILED = "release-failed"
    RELEASE_IN_SUBMODULE = "release-in-submodule"
    RELEASE_INTERRUPTED = "release-interrupted"
    RELEASE_RUNNING = "release-running"
    RELEASE_UNMERGED = "release-unmerged"
    RELEASE_UNREADABLE = "release-unreadable"
    REMOTE_MISSING = "remote-missing"
    REPO_NOT_FOUND = "repo-not-found"
    RUN_FAILED = "run-failed"
    RUN_SKIPPED = "run-skipped"
    SCHEMA_IGNORED = "schema-ignored"
    SCHEMA_MISNAMED = "schema-misnamed"
    SCHEMA_TOO_COMPLEX = "schema-too-complex"
    SCHEMA_UNREAD = "schema-unread"
    SETTING_UNUSED = "setting-unused"
    SETTINGS_INVALID = "settings-invalid"
    SHARED_FILE_FROZEN = "shared-file-frozen"
    SITE_DISABLED = "site-disabled"
    SITE_FOLDER_REFUSED = "site-folder-refused"
    SITE_URL_UNKNOWN = "site-url-unknown"
    SITE_WORDS = "site-words"
    SOURCE_CONFLICT = "source-conflict"
    SOURCE_INVALID = "source-invalid"
    SOURCE_LOCAL = "source-local"
    SOURCE_UNKNOWN = "source-unknown"
    SPECIFICATION_EXISTS = "specification-exists"
    SPECIFICATION_TRANSLATION = "specification-translation"
    SUBMODULE_MISSING = "submodule-missing"
    SYSTEM_ERROR = "system-error"
    TAG_INVALID = "tag-invalid"
    TAG_MISSING = "tag-missing"
    TEXT_KEPT = "text-kept"
    TEXT_REMOVED = "text-removed"
    TEXT_REUSED = "text-reused"
    TRANSLATION_OMITTED = "translation-omitted"
    TRANSLATION_OUTDATED = "translation-outdated"
    TRANSLATION_UNREVIEWED = "translation-unreviewed"
    TYPE_UNKNOWN = "type-unknown"
    TYPE_UNMATCHED = "type-unmatched"
    UNCOMMITTED_CHANGES = "uncommitted-changes"
    USAGE = "usage"
    VALIDATOR_UNAVAILABLE = "validator-unavailable"
    VALUE_RULED_OUT = "value-ruled-out"
    VERSION_ADDED = "version-added"
    VERSION_ADOPTED = "version-adopted"
    VERSION_EMPTY = "version-empty"
    VERSION_INVALID = "version-invalid"
    VERSION_NOT_FROZEN = "version-not-frozen"
    VERSION_NOT_HIGHER = "version-not-higher"
    VERSION_REMOVED = "version-removed"
    VERSION_TAKEN = "version-taken"
    VERSION_TOO_LOW = "version-too-low"
    VERSION_UNKNOWN = "version-unknown"
    VERSION_UNSEEN = "version-unseen"
    WAIVER_AMBIGUOUS = "waiver-ambiguous"
    WAIVER_UNMATCHED = "waiver-unmatched"
    WAIVERS_SPENT = "waivers-spent"
    WORKER_KILLED = "worker-killed"
    YAML_SYNTAX = "yaml-syntax"
    YAML_VERSION = "yaml-version"

    def warning(self, message: str, path: Path | None, line: int | None = None, *, fix: str) -> Finding:
        """Makes a warning under this rule."""
        return Finding(self, message, path, line, fix=fix, level="warning")
