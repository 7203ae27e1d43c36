"""Names the rules that several places in this package report or look for.

Any other rule's name is written once, in the function that reports it.
"""

from enum import StrEnum


class Rule(StrEnum):
    ERRATA_LEVEL = "errata-level"
    FROZEN_MISSING = "frozen-missing"
    GIT_BUSY = "git-busy"
    MERGE_CHANGED_RELEASE = "merge-changed-release"
    NAME_TAKEN = "name-taken"
    PAGES_NOT_FROZEN = "pages-not-frozen"
    RECORD_INVALID = "record-invalid"
    RELEASE_INTERRUPTED = "release-interrupted"
    RELEASE_RUNNING = "release-running"
    RELEASE_UNMERGED = "release-unmerged"
    RUN_FAILED = "run-failed"
    SPECIFICATION_TRANSLATION = "specification-translation"
    UNCOMMITTED_CHANGES = "uncommitted-changes"
    VERSION_NOT_FROZEN = "version-not-frozen"
    VERSION_TAKEN = "version-taken"
