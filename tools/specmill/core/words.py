"""English for messages."""


def counted(count: int, noun: str) -> str:
    """`1 page`, or `1,200 pages`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
