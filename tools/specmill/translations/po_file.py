"""Reads a PO file by gettext's grammar, and writes it back. An unchanged entry keeps its bytes.

Babel and polib each refuse files that `msgfmt` takes, and neither can write an entry back unchanged.
"""

import codecs
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from specmill.core.findings import Finding, RuleName, SpecmillError

FUZZY = "fuzzy"

_MAX_PO_BYTES = 100_000_000
_WIDTH = 79
_REFERENCES = textwrap.TextWrapper(_WIDTH - 3, break_long_words=False, break_on_hyphens=False)
_ESCAPES = {"\\": "\\", '"': '"', "n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}
"""The character that each letter stands for after a backslash."""
_ESCAPING = {ord(character): f"\\{letter}" for letter, character in _ESCAPES.items()}
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_WORD = re.compile(r"[^ ]+ *| +")
_CHARSET = re.compile(rb"Content-Type:[^\\\n]*?charset=(?!CHARSET|ASCII|US-ASCII)([\w.:-]+)", re.I)
_TOKEN = re.compile(
    r"""(?P<newline>\n)|(?P<space>[ \t\r\f\v]+|\\\r?\n)|(?P<marker>\#~\|?|\#\|)|(?P<comment>\#[^\r\n]*)
    |"(?P<string>(?:[^"\\\n]++|\\\r?\n|\\.)*+)"
    |(?P<keyword>msgctxt|msgid_plural|msgid|msgstr(?:\s*\[\s*[0-9]{1,4}\s*\])?|domain)(?!\w)
    |(?P<other>.)""",
    re.X,
)
_ESCAPE = re.compile(r"((?:\\[0-7]{1,3}|\\x[0-9A-Fa-f]+)+)|\\\r?\n|\\(.)")
_FIELDS = re.compile(r"(msgctxt )?msgid (msgstr|msgid_plural( msgstr\[[0-9]+\])+)")


@dataclass(frozen=True)
class PoEntry:
    """A text (`msgid`) with its translation (`msgstr`). Equal entries may be laid out differently."""

    source: str
    translation: str = ""
    context: str | None = None
    comments: tuple[str, ...] = ()
    """The translator's comments (`# `)."""
    notes: tuple[str, ...] = ()
    """The program's comments to the translator (`#.`)."""
    references: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    previous: str | None = None
    """The text that a fuzzy translation was made for (`#| msgid`)."""
    plural: str | None = None
    plural_translations: tuple[str, ...] = ()
    """The forms after `msgstr[0]`."""
    obsolete: bool = False
    line: int = field(default=0, compare=False)
    """The line of its `msgid` in the file that it was read from."""

    @property
    def fuzzy(self) -> bool:
        return FUZZY in self.flags

    @property
    def is_translated(self) -> bool:
        """Whether its translation may be shown to readers."""
        return bool(self.translation.strip()) and not self.fuzzy and not self.obsolete


@dataclass
class PoFile:
    """A PO file in memory. Change `head` and `entries` freely, then call `to_bytes`."""

    head: PoEntry | None = None
    """The entry that holds the headers."""
    entries: list[PoEntry] = field(default_factory=list)
    encoding: str = "utf-8"
    newline: str = "\n"
    written: dict[PoEntry, str] = field(default_factory=dict)
    """The text of each entry that was read, from the end of the entry before it."""
    tail: str = "\n"
    """What follows the last entry."""

    def translations(self) -> dict[str, str]:
        """Returns the translation of each text, leaving out those that are empty, fuzzy or obsolete."""
        return {entry.source: entry.translation for entry in self.entries if entry.is_translated}

    def header(self, name: str) -> str:
        """Returns the value of a header, or an empty string."""
        match = re.search(rf"^{name}:(.*)", self.head.translation if self.head else "", re.M | re.I)
        return match[1].strip() if match else ""

    def set_header(self, name: str, value: str) -> None:
        """Changes or adds one header."""
        head, line = self.head or PoEntry(""), f"{name}: {value}"
        text, count = re.subn(rf"(?mi)^{name}:.*", lambda _: line, head.translation)
        if not count:
            text = "".join(f"{header}\n" for header in (*text.splitlines(), line))
        self.head = replace(head, translation=text)

    def to_bytes(self, wrap: bool = True) -> bytes:
        """Renders the file. It becomes UTF-8 if its character set cannot hold the text."""
        chunks: list[str] = []
        for entry in filter(None, (self.head, *self.entries)):
            text = self.written.get(entry) or _entry_text(entry, wrap).replace("\n", self.newline)
            is_apart = text[0].isspace() or not chunks
            chunks.append(text if is_apart else 2 * self.newline + text)
        try:
            return ("".join(chunks) + self.tail).encode(self.encoding)
        except UnicodeEncodeError:
            if self.encoding.startswith("utf-8"):
                raise
        converted = replace(self, encoding="utf-8", written={})
        converted.set_header("Content-Type", "text/plain; charset=UTF-8")
        return converted.to_bytes(wrap)


def new_po(language: str, project: str, comment: str) -> PoFile:
    """Makes an empty file for the language with this tag, with the headers that `msgfmt -c` asks for."""
    headers = {
        "Project-Id-Version": project,
        "PO-Revision-Date": datetime.now(UTC).strftime("%Y-%m-%d %H:%M%z"),
        "Last-Translator": "",
        "Language-Team": language,
        "Language": language.replace("-", "_"),
        "MIME-Version": "1.0",
        "Content-Type": "text/plain; charset=UTF-8",
        "Content-Transfer-Encoding": "8bit",
    }
    text = "".join(f"{name}: {value}\n" for name, value in headers.items())
    return PoFile(PoEntry("", text, comments=tuple(comment.splitlines())))


def read_po(path: Path) -> PoFile:
    """Reads a PO file, or raises a `SpecmillError` that names the line at fault."""
    with path.open("rb") as stream:
        return parse_po(stream.read(min(path.stat().st_size, _MAX_PO_BYTES) + 1), path)


def parse_po(data: bytes, path: Path) -> PoFile:
    """Parses the bytes of a PO file, and raises as `read_po` does. `path` serves only the messages."""
    if len(data) > _MAX_PO_BYTES:
        raise po_error(f"The file is over the limit of {_MAX_PO_BYTES // 10**6} MB.", path, 1, "Split it.")
    declared = _CHARSET.search(data)
    has_bom = data.startswith(codecs.BOM_UTF8)
    charset = declared[1].decode() if declared and not has_bom else "UTF-8"
    try:
        encoding = "utf-8-sig" if has_bom else codecs.lookup(charset).name
        text = data.decode(encoding)
        parsed = list(_read_entries(text, charset))
    except (LookupError, UnicodeError) as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        fix = "Save it as UTF-8, with charset=UTF-8 in its header."
        raise po_error(f"The file cannot be read as {charset}.", path, line, fix) from error
    except _PoSyntaxError as error:
        fix = "Resolve the merge conflict." if "\n=======" in text else "Correct it, or restore the file."
        raise po_error(f"Not a PO file: {error.args[0]}.", path, error.args[1], fix) from error
    heads = (entry for entry, _ in parsed if not (entry.source or entry.obsolete) and entry.context is None)
    head = next(heads, None)
    newline = "\r\n" if "\r\n" in text else "\n"
    return PoFile(
        head=head,
        entries=[entry for entry, _ in parsed if entry is not head],
        encoding=encoding,
        newline=newline,
        written=dict(parsed),
        tail=text[sum(len(entry_text) for _, entry_text in parsed) :] if parsed else newline + text,
    )


def po_error(message: str, path: Path, line: int, fix: str) -> SpecmillError:
    """Makes the error for a PO file that cannot be used."""
    return SpecmillError(Finding(RuleName.PO_INVALID, message, path, line, fix=fix))


def placeholders(text: str) -> set[str]:
    """Returns each `{0}` and the like in the text, and each brace that belongs to none."""
    return set(re.findall(r"\{[0-9]\}|[{}]", text))


class _PoSyntaxError(ValueError):
    """The text is not a PO file. Its arguments are the cause and the line."""


@dataclass
class _PartialEntry:
    """The entry that is being read."""

    comments: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)
    """The text after each keyword. The keywords of the `#|` lines start with a bar."""
    obsolete: bool = False
    line: int = 0
    end: int = 0

    def entry(self) -> PoEntry:
        keywords = [keyword for keyword in self.fields if not keyword.startswith("|")]
        if not _FIELDS.fullmatch(" ".join(keywords)):
            raise _PoSyntaxError("an entry needs a msgid, and then a msgstr", self.line)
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


def _read_entries(text: str, charset: str) -> Iterator[tuple[PoEntry, str]]:
    """Yields each entry, with its text from the end of the one before. `charset` is that of escaped bytes."""
    current, start = _PartialEntry(), 0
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
                current.fields[keyword] += _unescaped(token["string"], charset, line)
                current.end = token.end()
            awaits_string = False
        elif kind in ("keyword", "comment") and not awaits_string:
            has_translation = "msgstr" in current.fields or "msgstr[0]" in current.fields
            if has_translation and not token[0].startswith("msgstr"):
                yield current.entry(), text[start : current.end]
                current, start = _PartialEntry(), current.end
            awaits_string = kind == "keyword"
            keyword = ("|" if "|" in marker else "") + "".join(token[0].split()) if awaits_string else ""
            if kind == "comment":
                current.comments.append(token[0])
            elif keyword in current.fields:
                raise _PoSyntaxError(f"the entry has a second {token[0]}", line)
            elif keyword != "domain":
                current.fields[keyword] = ""
                if keyword == "msgid" or not current.line:
                    current.line, current.obsolete = line, "~" in marker
        elif kind != "space":
            rest = text[token.start() : token.start() + 30].partition("\n")[0].strip()
            cause = "a string is not closed" if token[0] == '"' else f"{rest!r} does not belong here"
            raise _PoSyntaxError(cause, line)
        line += token[0].count("\n")
    if awaits_string:
        raise _PoSyntaxError(f"{keyword} has no string", current.line)
    if current.fields:
        yield current.entry(), text[start : current.end]


def _unescaped(escaped: str, charset: str, line: int) -> str:
    def character(escape: re.Match[str]) -> str:
        if escape[1]:
            numbers = (int(n[1:], 16) if n[0] == "x" else int(n, 8) for n in escape[1].split("\\")[1:])
            return bytes(number % 256 for number in numbers).decode(charset)
        return _ESCAPES[escape[2]] if escape[2] else ""

    try:
        return _ESCAPE.sub(character, escaped) if "\\" in escaped else escaped
    except KeyError as error:
        raise _PoSyntaxError(f"\\{error.args[0]} is no escape; write a backslash as \\\\", line) from error
    except UnicodeDecodeError as error:
        raise _PoSyntaxError(f"its escaped bytes are not {charset}", line) from error


def _entry_text(entry: PoEntry, wrap: bool) -> str:
    """Renders an entry as gettext lays it out, with no line break at its end."""
    lines = [f"# {comment}".rstrip() for comment in entry.comments]
    lines += [f"#. {line}".rstrip() for note in entry.notes for line in note.splitlines() or [""]]
    lines += [f"#: {line}" for line in _REFERENCES.wrap(" ".join(entry.references))]
    if entry.flags:
        lines.append(f"#, {', '.join(entry.flags)}")
    if entry.previous is not None:
        lines += _field("#~| " if entry.obsolete else "#| ", "msgid", entry.previous, wrap)
    fields = {"msgctxt": entry.context, "msgid": entry.source, "msgid_plural": entry.plural}
    if entry.plural is None:
        fields["msgstr"] = entry.translation
    else:
        forms = (entry.translation, *entry.plural_translations)
        fields |= {f"msgstr[{index}]": form for index, form in enumerate(forms)}
    for keyword, value in fields.items():
        if value is not None:
            lines += _field("#~ " if entry.obsolete else "", keyword, value, wrap)
    return "\n".join(lines)


def _field(prefix: str, keyword: str, value: str, wrap: bool) -> list[str]:
    chunks = [line.translate(_ESCAPING) for line in _LINE.findall(value)]
    single = f'{prefix}{keyword} "{"".join(chunks)}"'
    if len(chunks) <= 1 and (not wrap or len(single) <= _WIDTH):
        return [single]
    if wrap:
        chunks = [part for chunk in chunks for part in _wrapped(chunk, _WIDTH - len(prefix) - 2)]
    return [f'{prefix}{keyword} ""', *(f'{prefix}"{chunk}"' for chunk in chunks)]


def _wrapped(text: str, width: int) -> list[str]:
    lines = [""]
    for word in _WORD.findall(text):
        if lines[-1] and len(lines[-1]) + len(word) > width:
            lines.append("")
        lines[-1] += word
    return lines
