"""Counts words: how many are translated, how many of those a person has reviewed, and how many are left."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from specmill.repo.settings.translations import State
from specmill.translations.compare.problem import words_undone
from specmill.translations.status.states import Row


class Summary(msgspec.Struct, frozen=True):
    """The totals of some rows."""

    counts: dict[State, int]
    words: int
    words_left: int
    words_verified: int
    """The words that need no work, and that a mark vouches for."""
    words_reviewed: int
    """The verified words that are not a machine's."""

    @property
    def percent(self) -> float:
        return self.share(self.words - self.words_left)

    def share(self, words: int) -> float:
        """The words as a percentage of the source's, rounded down so that 100 means all."""
        return 1000 * words // self.words / 10 if self.words else 100.0


def summarize(rows: Sequence[Row]) -> Summary:
    left = {row: _words_left(row) for row in rows}
    verified = {row: row.words - left[row] for row in rows if row.marked}
    return Summary(
        counts=dict(Counter(row.state for row in rows)),
        words=sum(row.words for row in rows),
        words_left=sum(left.values()),
        words_verified=sum(verified.values()),
        words_reviewed=sum(words for row, words in verified.items() if not row.awaits_review),
    )


def _words_left(row: Row) -> int:
    if row.copy or not (row.source and row.source.readable and row.page and row.page.readable):
        return row.words
    undone = words_undone(row.problems, row.source.outline.sections)
    # A section that has only moved within the page is among the changes twice, with the same hash.
    displaced = {slot.old.hash for slot in row.changes if slot.old}
    for slot in row.changes:
        if slot.new and slot.index is not None and slot.new.hash not in displaced:
            undone[slot.index] = slot.new.words
    # A page that needs any work at all is never complete.
    return max(sum(undone.values()), int(row.state == "outdated" or row.errors > 0))
