"""English for messages."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """`1 page`, or `1,200 pages`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """Up to `most` of the names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
