"""Finds where two schemas differ, by walking them side by side.

`Alignment` pairs what OLD and NEW say about each location in a document. For each such `Pair`, `keywords` and
`unions` yield an `Edit` for each difference, and a `Route` to each pair below. An edit only claims that
documents may be lost or gained. `diff.judge` has the solver check the claim.
"""

from specmill.diff.edits.align import Alignment, Location
from specmill.diff.edits.keywords import Uses, keyword_edits, keyword_uses, kinds_changed, unknown_keywords
from specmill.diff.edits.unions import Branch, branches_of, tag_of
from specmill.diff.edits.views import (
    UNIONS,
    Edit,
    KeywordUse,
    LocationScope,
    Route,
    View,
    possible_catch_alls,
)

__all__ = [
    "UNIONS",
    "Alignment",
    "Branch",
    "Edit",
    "KeywordUse",
    "Location",
    "LocationScope",
    "Route",
    "Uses",
    "View",
    "branches_of",
    "keyword_edits",
    "keyword_uses",
    "kinds_changed",
    "possible_catch_alls",
    "tag_of",
    "unknown_keywords",
]
