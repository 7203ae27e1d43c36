"""A PO file, which keeps the bytes of whatever is not changed in it."""

import codecs
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.translations.po.entry import PoEntry, entry_text
from specmill.translations.po.syntax import PoSyntaxError, read_entries

MAX_PO_BYTES = 100_000_000

_CHARSET = re.compile(rb"Content-Type:[^\\\n]*?charset=(?!CHARSET|ASCII|US-ASCII)([\w.:-]+)", re.I)


@dataclass
class PoFile:
    """Change `head` and `entries` freely, then call `to_bytes`."""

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
        """The translation of each text, leaving out those that are empty, fuzzy or obsolete."""
        return {entry.source: entry.translation for entry in self.entries if entry.is_translated}

    def header(self, name: str) -> str:
        """The value of a header, or an empty string."""
        found = re.search(rf"^{name}:(.*)", self.head.translation if self.head else "", re.M | re.I)
        return found[1].strip() if found else ""

    def set_header(self, name: str, value: str) -> None:
        """Changes or adds one header."""
        head, line = self.head or PoEntry(""), f"{name}: {value}"
        text, count = re.subn(rf"(?mi)^{name}:.*", lambda _: line, head.translation)
        if not count:
            text = "".join(f"{each}\n" for each in (*text.splitlines(), line))
        self.head = replace(head, translation=text)

    def to_bytes(self, wrap: bool = True) -> bytes:
        """The file. It becomes UTF-8 if its own character set cannot hold the text."""
        pieces: list[str] = []
        for entry in filter(None, (self.head, *self.entries)):
            text = self.written.get(entry) or entry_text(entry, wrap).replace("\n", self.newline)
            is_apart = text[0].isspace() or not pieces
            pieces.append(text if is_apart else 2 * self.newline + text)
        try:
            return ("".join(pieces) + self.tail).encode(self.encoding)
        except UnicodeEncodeError:
            if self.encoding.startswith("utf-8"):
                raise
        converted = replace(self, encoding="utf-8", written={})
        converted.set_header("Content-Type", "text/plain; charset=UTF-8")
        return converted.to_bytes(wrap)


def new_po(language: str, project: str, comment: str) -> PoFile:
    """An empty file for the language with this tag, with the headers that `msgfmt -c` asks for."""
    po = PoFile(PoEntry("", comments=tuple(comment.splitlines())))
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
    for name, value in headers.items():
        po.set_header(name, value)
    return po


def read_po(path: Path) -> PoFile:
    """Reads a PO file, or raises a `SpecmillError` that names the line at fault."""
    with path.open("rb") as stream:
        return parse_po(stream.read(min(path.stat().st_size, MAX_PO_BYTES) + 1), path)


def parse_po(data: bytes, path: Path) -> PoFile:
    """As `read_po`, for bytes. `path` is for messages."""
    if len(data) > MAX_PO_BYTES:
        raise po_error(f"The file is over the limit of {MAX_PO_BYTES // 10**6} MB.", path, 1, "Split it.")
    declared = _CHARSET.search(data)
    has_mark = data.startswith(codecs.BOM_UTF8)
    charset = declared[1].decode() if declared and not has_mark else "UTF-8"
    try:
        encoding = "utf-8-sig" if has_mark else codecs.lookup(charset).name
        text = data.decode(encoding)
        read = list(read_entries(text, charset))
    except (LookupError, UnicodeError) as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        fix = "Save it as UTF-8, with charset=UTF-8 in its header."
        raise po_error(f"The file cannot be read as {charset}.", path, line, fix) from error
    except PoSyntaxError as error:
        fix = "Resolve the merge conflict." if "\n=======" in text else "Correct it, or restore the file."
        raise po_error(f"Not a PO file: {error}.", path, error.line, fix) from error
    head = next((entry for entry, _ in read if entry.is_header), None)
    newline = "\r\n" if "\r\n" in text else "\n"
    return PoFile(
        head=head,
        entries=[entry for entry, _ in read if entry is not head],
        encoding=encoding,
        newline=newline,
        written=dict(read),
        tail=text[sum(len(written) for _, written in read) :] if read else newline + text,
    )


def placeholders(text: str) -> set[str]:
    """Each `{0}` and the like in the text, and each brace that belongs to none."""
    return set(re.findall(r"\{[0-9]\}|[{}]", text))


def po_error(message: str, path: Path, line: int, fix: str) -> SpecmillError:
    """The error for a PO file that cannot be used."""
    return SpecmillError(Finding("po-invalid", message, path, line, fix=fix))
