"""Reads the text of a PO file by gettext's grammar, keeping the text of each entry as it was written.

Babel and polib each refuse files that `msgfmt` takes, and neither can write an entry back unchanged.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from specmill.translations.po.entry import ESCAPES, PoEntry

_TOKEN = re.compile(
    r"""(?P<newline>\n)|(?P<space>[ \t\r\f\v]+|\\\r?\n)|(?P<marker>\#~\|?|\#\|)|(?P<comment>\#[^\r\n]*)
    |"(?P<string>(?:[^"\\\n]++|\\\r?\n|\\.)*+)"
    |(?P<keyword>msgctxt|msgid_plural|msgid|msgstr(?:\s*\[\s*[0-9]{1,4}\s*\])?|domain)(?!\w)
    |(?P<other>.)""",
    re.X,
)
_ESCAPE = re.compile(r"((?:\\[0-7]{1,3}|\\x[0-9A-Fa-f]+)+)|\\\r?\n|\\(.)")
_FIELDS = re.compile(r"(msgctxt )?msgid (msgstr|msgid_plural( msgstr\[[0-9]+\])+)")


class PoSyntaxError(ValueError):
    """The text is not a PO file, for a cause at `line`."""

    def __init__(self, cause: str, line: int) -> None:
        super().__init__(cause)
        self.line = line


@dataclass
class _Draft:
    """The entry that is being read."""

    comments: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)
    """By keyword. Those of the `#|` lines start with a bar."""
    obsolete: bool = False
    line: int = 0
    end: int = 0

    @property
    def has_translation(self) -> bool:
        return "msgstr" in self.fields or "msgstr[0]" in self.fields

    def entry(self) -> PoEntry:
        keywords = [keyword for keyword in self.fields if not keyword.startswith("|")]
        if not _FIELDS.fullmatch(" ".join(keywords)):
            raise PoSyntaxError("an entry needs a msgid, and then a msgstr", self.line)
        forms = [self.fields[keyword] for keyword in keywords if keyword.startswith("msgstr")]
        by_kind: dict[str, list[str]] = {".": [], ":": [], ",": [], "": []}
        for comment in self.comments:
            # gettext reads flags after `#=` and `#!` too.
            sign = "," if comment[1:2] in ("=", "!") else comment[1:2]
            kind = sign if sign in by_kind else ""
            by_kind[kind].append(comment[1 + len(kind) :].removeprefix(" "))
        return PoEntry(
            source=self.fields["msgid"],
            translation=forms[0],
            context=self.fields.get("msgctxt"),
            comments=tuple(by_kind[""]),
            notes=tuple(by_kind["."]),
            references=tuple(" ".join(by_kind[":"]).split()),
            flags=tuple(flag.strip() for flag in ",".join(by_kind[","]).split(",") if flag.strip()),
            previous=self.fields.get("|msgid"),
            plural=self.fields.get("msgid_plural"),
            plural_translations=tuple(forms[1:]),
            obsolete=self.obsolete,
            line=self.line,
        )


def read_entries(text: str, charset: str) -> Iterator[tuple[PoEntry, str]]:
    """Each entry, with its text from the end of the one before. `charset` is that of escaped bytes."""
    draft, start = _Draft(), 0
    keyword, awaits_string = "", False
    line, marker = 1, ""
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind == "newline":
            marker = ""
        elif kind == "marker":
            marker += token[0]
        elif kind == "string" and keyword:
            if keyword != "domain":
                draft.fields[keyword] += _unescaped(token["string"], charset, line)
                draft.end = token.end()
            awaits_string = False
        elif kind in ("keyword", "comment") and not awaits_string:
            if draft.has_translation and not token[0].startswith("msgstr"):
                yield draft.entry(), text[start : draft.end]
                draft, start = _Draft(), draft.end
            awaits_string = kind == "keyword"
            keyword = ("|" if "|" in marker else "") + "".join(token[0].split()) if awaits_string else ""
            if kind == "comment":
                draft.comments.append(token[0])
            elif keyword in draft.fields:
                raise PoSyntaxError(f"the entry has a second {token[0]}", line)
            elif keyword != "domain":
                draft.fields[keyword] = ""
                if keyword == "msgid" or not draft.line:
                    draft.line, draft.obsolete = line, "~" in marker
        elif kind != "space":
            rest = text[token.start() : token.start() + 30].partition("\n")[0].strip()
            cause = "a string is not closed" if token[0] == '"' else f"{rest!r} does not belong here"
            raise PoSyntaxError(cause, line)
        line += token[0].count("\n")
    if awaits_string:
        raise PoSyntaxError(f"{keyword} has no string", draft.line)
    if draft.fields:
        yield draft.entry(), text[start : draft.end]


def _unescaped(written: str, charset: str, line: int) -> str:
    def character(escape: re.Match[str]) -> str:
        if escape[1]:
            numbers = (int(n[1:], 16) if n[0] == "x" else int(n, 8) for n in escape[1].split("\\")[1:])
            return bytes(number % 256 for number in numbers).decode(charset)
        return ESCAPES[escape[2]] if escape[2] else ""

    try:
        return _ESCAPE.sub(character, written) if "\\" in written else written
    except KeyError as error:
        raise PoSyntaxError(f"\\{error.args[0]} is no escape; write a backslash as \\\\", line) from error
    except UnicodeDecodeError as error:
        raise PoSyntaxError(f"its escaped bytes are not {charset}", line) from error
