import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specmill.core.findings import SpecmillError
from specmill.translations.po_file import PoEntry, new_po, parse_po

PATH = Path("a.po")


def head(charset="UTF-8", more=""):
    return f'msgid ""\nmsgstr "Content-Type: text/plain; charset={charset}\\n{more}"\n\n'


READABLE = {
    "plain": head() + 'msgid "a"\nmsgstr "é"\n',
    "no header, no last line break": 'msgid "a"\nmsgstr "é"',
    "a template's header": head("CHARSET", "Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n")
    + 'msgid "a"\nmsgstr "é"\n',
    "a date with seconds": head(more="PO-Revision-Date: 2026-01-01 10:00:00+0000\\n")
    + 'msgid "a" msgstr "é"',
    "free layout": head() + '  msgid\n"" "a"msgstr\t""\n\n"é" # after\n# last\n',
    "a continued line": head() + 'msgid "a"\nmsgstr "\\\né"\n',
    "escaped bytes": head() + 'msgid "\\x61"\nmsgstr "\\303\\251"\n',
    "a domain": head() + 'domain "d"\nmsgid "a"\nmsgstr "é"\n',
    "plurals": head() + 'msgid "a"\nmsgid_plural "as"\nmsgstr[0] "é"\nmsgstr [1] "és"\n',
    "earlier texts": head() + '#| msgctxt "c"\n#| msgid ""\n#| "b"\nmsgid "a"\nmsgstr "é"\n\n'
    '#, fuzzy\n#~| msgid "d"\n#~ msgid "c"\n#~ msgstr ""\n#~ "x"\n',
    "CRLF": (head() + '# c\nmsgid "a"\nmsgstr "é"\n').replace("\n", "\r\n"),
    "Latin-1": (head("ISO-8859-1") + 'msgid "a"\nmsgstr "é"\n').encode("latin-1"),
}


@pytest.mark.parametrize("name", READABLE)
def test_what_msgfmt_reads_is_read_and_keeps_its_bytes(name, program):
    data = READABLE[name] if isinstance(READABLE[name], bytes) else READABLE[name].encode()
    subprocess.run([program("msgfmt"), "-o", "-", "-"], input=data, check=True, capture_output=True)
    po = parse_po(data, PATH)
    assert po.translations() == {"a": "é"}
    assert po.to_bytes() == data


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('msgid "a"\n\nmsgid "b"\nmsgstr ""\n', 3),
        ('msgid "a"\nmsgstr "b\n', 2),
        ('msgid "a"\nmsgstr "say "no" now"\n', 2),
        ('msgid "a"\nmsgstr "\\d"\n', 2),
        ('msgid "a"\nmsgstr "b"\nmsgstr "c"\n', 3),
        ('msgid "a"\nmsgstr\n', 1),
        ('\nmsgid "a"\n', 2),
        ('msgstr "a"\n', 1),
        ('msgid "a"\nmsgstr "b"\n<<<<<<< HEAD\n', 3),
    ],
)
def test_what_msgfmt_refuses_is_refused_with_its_line(text, line, program):
    assert subprocess.run(
        [program("msgfmt"), "-o", "-", "-"], input=text.encode(), capture_output=True
    ).returncode
    with pytest.raises(SpecmillError) as refusal:
        parse_po(text.encode(), PATH)
    assert (refusal.value.finding.rule, refusal.value.finding.line) == ("po-invalid", line)


def test_a_file_becomes_utf8_only_when_it_must():
    po = parse_po(READABLE["Latin-1"], PATH)
    po.entries.append(PoEntry("b", "ü"))
    assert po.to_bytes().startswith(READABLE["Latin-1"])
    po.entries.append(PoEntry("c", "→"))
    assert "é" in po.to_bytes().decode()
    assert parse_po(po.to_bytes(), PATH).translations() == {"a": "é", "b": "ü", "c": "→"}


TEXTS = st.lists(st.sampled_from([*'a "\\\n\t\r#%語\u2028', "long words " * 5]), min_size=1).map("".join)
ENTRIES = st.builds(
    PoEntry,
    source=TEXTS,
    translation=TEXTS,
    comments=st.sampled_from([(), ("one", "", " two")]),
    notes=st.sampled_from([(), ("note",)]),
    flags=st.sampled_from([(), ("fuzzy",)]),
    previous=st.none() | TEXTS,
    obsolete=st.booleans(),
)


@settings(max_examples=15)
@given(st.lists(ENTRIES, max_size=6), st.booleans())
def test_entries_come_back_the_same_from_msgcat(program, entries, wrap):
    po = new_po("ja", "test", "A comment.")
    ordered = sorted(entries, key=lambda entry: entry.obsolete)
    po.entries = [replace(entry, context=str(index)) for index, entry in enumerate(ordered)]
    command = [program("msgcat"), "--force-po", "-"]
    joined = subprocess.run(command, input=po.to_bytes(wrap), check=True, capture_output=True)
    assert parse_po(joined.stdout, PATH).entries == po.entries


@pytest.mark.parametrize("lines", ["#= fuzzy, no-wrap", "#, fuzzy\n#=no-wrap", "#! fuzzy\r\n#= no-wrap"])
def test_each_line_of_flags_is_read_kept_and_written_as_flags(lines):
    data = f'# = a remark\n{lines}\nmsgid "a"\nmsgstr "b"\n'.encode()
    po = parse_po(data, PATH)
    (entry,) = po.entries
    assert (entry.flags, entry.comments) == (("fuzzy", "no-wrap"), ("= a remark",))
    assert (po.translations(), po.to_bytes()) == ({}, data)
    po.entries = [replace(entry, flags=("no-wrap",))]
    assert po.to_bytes().decode().splitlines()[:3] == ["# = a remark", "#, no-wrap", 'msgid "a"']
