"""English for messages."""

import posixpath
from collections.abc import Sequence

_MOST_OF_A_FOLDER = 3


def counted(count: int, noun: str) -> str:
    """`1 page`, or `1,200 pages`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """Up to `most` of the names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def with_folders_summed_up(names: Sequence[str], whole: str | None = None) -> list[str]:
    """The names of files, with one line for a folder that holds many.

    A folder that is called `whole` gets one line for all that lies below it.
    """
    folders: dict[str, list[str]] = {}
    for name in names:
        steps = name.split("/")[:-1]
        depth = steps.index(whole) + 1 if whole in steps else len(steps)
        folders.setdefault("/".join(steps[:depth]), []).append(name)
    lines = []
    for folder, files in folders.items():
        most = 1 if posixpath.basename(folder) == whole else _MOST_OF_A_FOLDER
        lines += [f"{folder}/ ({counted(len(files), 'file')})"] if folder and len(files) > most else files
    return lines
