"""Type names that are identifiers in both Python and TypeScript."""

import keyword
import re
import unicodedata
from collections.abc import Iterable
from itertools import count


def identifier_words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKC", text)
    return "".join(c if c != "_" and f"a{c}".isidentifier() else " " for c in letters).split()


def pascal_case(text: str) -> str:
    return unicodedata.normalize("NFKC", "".join(w[0].upper() + w[1:] for w in identifier_words(text)))


def type_name(text: str, fallback: str = "Type") -> str:
    name = pascal_case(text) or fallback
    if keyword.iskeyword(name):
        return f"{name}Type"
    return name if name.isidentifier() else f"Type{name}"


def names_from_title(title: str) -> list[str]:
    """The name that a title gives, unless it is a sentence."""
    return [type_name(title)] if pascal_case(title) and len(title.split()) <= 4 else []


def singular(name: str) -> str:
    """The name for one element of a collection called `name`."""
    if re.search("[^aeiou]ies$", name) and not name.endswith(("eries", "ookies", "ovies", "ecies")):
        return f"{name[:-3]}y"
    if re.search("(ss|x|ch|sh|tatus|lias)es$", name) and not name.endswith("aches"):
        return name[:-2]
    return name[:-1] if re.search("..[^suia]s$|chemas$", name) else f"{name}Item"


class Names:
    """Hands out each name once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counters: dict[str, count[int]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._taken

    def claim(self, *wishes: str) -> str:
        """The first free wish, or else the last one with a number."""
        name = next((wish for wish in wishes if wish not in self._taken), wishes[-1])
        while name in self._taken:
            name = f"{wishes[-1]}{next(self._counters.setdefault(wishes[-1], count(2)))}"
        self._taken.add(name)
        return name
