"""One entry of a PO file, and how it is written."""

import re
import textwrap
from dataclasses import dataclass, field

FUZZY = "fuzzy"
ESCAPES = {"\\": "\\", '"': '"', "n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}
"""The character that each letter stands for after a backslash."""

_WIDTH = 79
_ESCAPING = {ord(character): f"\\{letter}" for letter, character in ESCAPES.items()}
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_WORD = re.compile(r"[^ ]+ *| +")


@dataclass(frozen=True)
class PoEntry:
    """A text (`msgid`) with its translation (`msgstr`). Equal entries may be laid out differently."""

    source: str
    translation: str = ""
    context: str | None = None
    comments: tuple[str, ...] = ()
    """The translator's own (`# `)."""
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
    def is_header(self) -> bool:
        return not self.source and self.context is None and not self.obsolete

    @property
    def is_translated(self) -> bool:
        """Whether its translation may be shown to readers."""
        return bool(self.translation.strip()) and not self.fuzzy and not self.obsolete


def entry_text(entry: PoEntry, wrap: bool) -> str:
    """The entry as gettext lays it out, with no line break at its end."""
    lines = [f"# {comment}".rstrip() for comment in entry.comments]
    lines += [f"#. {line}".rstrip() for note in entry.notes for line in note.splitlines() or [""]]
    references = textwrap.wrap(
        " ".join(entry.references), _WIDTH - 3, break_long_words=False, break_on_hyphens=False
    )
    lines += [f"#: {line}" for line in references]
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
    pieces = [line.translate(_ESCAPING) for line in _LINE.findall(value)]
    single = f'{prefix}{keyword} "{"".join(pieces)}"'
    if len(pieces) <= 1 and (not wrap or len(single) <= _WIDTH):
        return [single]
    if wrap:
        pieces = [part for piece in pieces for part in _wrapped(piece, _WIDTH - len(prefix) - 2)]
    return [f'{prefix}{keyword} ""', *(f'{prefix}"{piece}"' for piece in pieces)]


def _wrapped(text: str, width: int) -> list[str]:
    lines = [""]
    for word in _WORD.findall(text):
        if lines[-1] and len(lines[-1]) + len(word) > width:
            lines.append("")
        lines[-1] += word
    return lines
