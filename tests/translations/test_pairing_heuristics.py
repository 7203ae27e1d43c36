"""One small case for each heuristic that pairs a translation's pages, sections and blocks with the source's.

Pages are written in a shorthand, in which `; ` separates blocks:

- A capital letter is a made-up word, which is spelled otherwise in the source and in the translation, and
  so gives no clue. `A5` is that word five times. `=A5` is the source's spelling, left untranslated.
- `$ text` is a block of code, and `| text` a table's row. All else is Markdown.
- `BEFORE => AFTER` is a page that was edited after the translation was marked.
"""

import json
import re

import pytest
from babel.messages.pofile import read_po

from tests.support import commit_all, write_tree

SOURCE, TRANSLATION = "docs/en/page.md", "docs/de/page.md"


def markdown(shorthand, ending):
    def words(match):
        return " ".join([match[2].lower() + ("ata" if match[1] else ending)] * int(match[3] or 1))

    text, previous = "", ""
    for block in re.sub(r"(=?)\b([A-Z])(\d*)\b", words, shorthand).split("; "):
        if block.startswith("$ "):
            block = f"```\n{block[2:]}\n```"
        elif block.startswith("|"):
            header = "".join(cell * block.count("|") + "|\n" for cell in ("| ", "|-"))
            block = f"{block} |" if previous.startswith("|") else f"\n{header}{block} |"
        text += f"{block}\n" if block.lstrip().startswith("|") else f"\n{block}\n"
        previous = block.lstrip()
    return text.lstrip("\n")


def write_pages(specmill, repo, source, translation, commit=False):
    sources = [markdown(state, "ata") for state in source.split(" => ")]
    translations = [markdown(state, "omu") for state in translation.split(" => ")]
    write_tree(repo, {SOURCE: sources[0], TRANSLATION: translations[0]})
    if "=>" in source + translation:
        assert specmill("translations", "mark", "--force", TRANSLATION).exit_code == 0
        if commit:
            commit_all(repo)
        record = (repo / TRANSLATION).read_text().removesuffix(translations[0])
        write_tree(repo, {SOURCE: sources[-1], TRANSLATION: record + translations[-1]})


def exported(specmill, repo):
    """For each text of the source: its kind, the letters of its translation, and whether that is in doubt."""
    assert specmill("translations", "export", "--lang", "de", "--out", repo / "de.po").exit_code == 0
    with (repo / "de.po").open("rb") as file:
        entries = [entry for entry in read_po(file) if "ata" in entry.id and entry.context.endswith("| de")]
    for entry in entries:
        letters = "".join(dict.fromkeys(re.findall(r"(\w)omu", entry.string))).upper()
        yield entry.auto_comments[0].split()[0], letters or "-", entry.fuzzy


def report(specmill, command):
    return json.loads(specmill("translations", command, "--format", "json").stdout)["pages"]


def paired_headings(specmill, repo, source, translation):
    write_pages(specmill, repo, source, translation)
    return " ".join(letters for kind, letters, _ in exported(specmill, repo) if kind == "heading")


def paired_blocks(specmill, repo, source, translation):
    write_pages(specmill, repo, source, translation, commit=True)
    return " ".join(letters + "?" * is_fuzzy for _, letters, is_fuzzy in exported(specmill, repo))


def findings(specmill, repo, source, translation):
    """The glossary has the word T."""
    write_tree(repo, {"docs/de/glossary.po": 'msgid "tata"\nmsgstr "tomu"\n'})
    write_pages(specmill, repo, source, translation)
    problems = report(specmill, "status")[0]["problems"]
    return ", ".join(f"{problem['rule']} {problem['level']}" for problem in problems)


def changes(specmill, repo, source, translation):
    write_pages(specmill, repo, source, translation)
    sections = [section for page in report(specmill, "diff") for section in page["sections"]]
    lines = (
        f"{section['change']} {section['heading']} {section['own_heading'] or '-'}" for section in sections
    )
    return ", ".join(re.sub(r"(\w)(ata|omu)( \1\2)*", lambda word: word[1].upper(), line) for line in lines)


NUMBERED = "; ".join(f"## {number} X" for number in range(1, 8))

# The source, the translation, and the heading that each of the source's is paired with.
SECTIONS = {
    "heading level": ("## A; X; ### B; X", "### B; X", "- B"),
    "anchor differs": ("## A; ## B {#b}", "## A", "A -"),
    "title distance": ("## A id; X ip ok; ## B ip; X id", "## B ip; X ok", "- B"),
    "text distance": ("## A; X id; ## B; X ip", "## B; X ip", "- B"),
    "evidence lowers cost, other number": ("## 1 A; ## 2 B", "## A; ## 3 C; ## 2 B", "A B"),
    "run-on shape": ("## A; $ x; ## B; - X; ## C; $ x; - X; - X", "## A; $ x; - X", "A - -"),
    "run-on surcharge": ("## A; ## B; - X", "## B; - X", "- B"),
    "run-on evidence": (
        "## A; ## C9; ## D; X json",
        "## A; X json json; ## C9; ## D; X json json => ## A; X json json; ## C9; X json json",
        "A C -",
    ),
    "run-on needs the blocks": ("## A; X; ## B; X", "## A; X", "A -"),
    "run-on needs the shape": ("## A; ## B", "## D; $ x; ## A; ## B", "A B"),
    "old or new form": (
        "## A; ## B; - X => ## A; ## B; - X; Y; - X",
        "## A; ## B; - X => ## B; - X; Y",
        "- B",
    ),
    "titles pair": ("# A; # B; X json", "# A; X json", "A -"),
    "same anchor": ("## C {#c}", "### C {#c}; ## D", "C"),
    "rare clues weigh more": (
        "## A; X 404 7; ## B {#b}; ## C {#c}; X 404 7",
        "### C {#c}; X 404 7; ## B {#b}",
        "- B C",
    ),
    "clue weight is squared": (
        "## A; X json oauth; ## B; X 404; ## C; X json oauth; - X",
        "## B; X 404 json oauth",
        "- B -",
    ),
    "shared clues": ("## A; X; ### B; X json", "## B; X json", "- B"),
    "foreign clues count against": (
        "## A :; | X; ## B 7; X; ## C 7; X",
        "## C 7; X; ## A :; | X; ## B 7; X",
        "A B C",
    ),
    "abridged is no fault": ("### A; ## B; X oauth", "### B; X oauth", "- B"),
    "same number": ("## 1 A; X json; ## 2 B; X", "## 2 B; X json; ## 1 A; X", "A B"),
    "same shape, moved by likeness": ("## A; | X; ## 4 D", "## 4 D; ## A; | X", "A D"),
    "empty shape is no sign, swapped anchors": ("## A; ## B {#b}", "## B {#b}; ## C", "- B"),
    "gained shape, gained tables": ("## A; - X; ## B; | X; | X", "## B; | X", "- B"),
    "lost shape": ("## A; - X; - X; ## B", "## B", "- B"),
    "gained items": ("## A; X; ## B; - X; - X", "## B; - X", "- B"),
    "gained code": ("## A; X; $ x; ## B; X; - X", "## A; X; $ x; X; - X", "A -"),
    "word stems": ("## A; X; ### B; X registry", "## B; X registrierung", "- B"),
    "short words are no clue": ("## A; X; ### B; X in", "## A; X in", "A -"),
    "short numbers are clues": ("## A; X; ### B; X 7", "## B; X 7", "- B"),
    "clues lose punctuation": ("## A; X; ### B; X json.", "## B; X json", "- B"),
    "clues in any width": ("## A; X; ### B; json", "## B; ｊｓｏｎ", "- B"),
    "clues in any case": ("## A; X; ### B; X json", "## B; X JSON", "- B"),
    "optional gap": ("## A => ## A; ## B; X", "## A => ## A; X", "A -"),
    "recorded pair": ("# A; ## B", "# A; ## B => ## A; ## B", "A B"),
    "record binds": (
        "## A; | X; ## B; | X; ## C; | X => ## A; | X; ## B; | X; Y",
        "## A; | X; ## B; | X; ## C; | X => ## B; | X; ## C; | X; Y",
        "- B",
    ),
    "record overrules parallel": ("## B; ## C", "## B; ## C => ## D; ## B", "B -"),
    "record overrules sure": (
        "## A; X json; ## B; X",
        "## A; X; ## B; X json => ## A; Y; ## B; X json; ### C",
        "A B",
    ),
    "parallel shortcut": ("## A; X json; ## B; X oauth", "## A; X oauth; ## B; X json", "A B"),
    "parallel needs levels": ("# A json; ## B", "## D; # A json", "A -"),
    "parallel needs shapes": ("## B9; - X; ## D; X9; ## E9; - X", "## D; X9; ## E9; - X; ## F9", "- D E"),
    "swapped literals, sure pairs, moved": ("## 2 B; ## 3 C", "## 3 C; ## 2 B", "B C"),
    "original below": ("# A; ## B; - X json", "# A; ## B; X; # =A; ## =B; - =X json", "A B"),
    "sure needs evidence": ("## 1 A; ## B", "## 3 C; ## 1 A", "A -"),
    "sure needs a lead, rivals in the translation": (
        "## A; X; X; ## 2 B; X",
        "## 2 D; X; ## A; X; X; ## 2 B; X",
        "A B",
    ),
    "rivals in the source": (
        "## 3 C; ## 4 D => ## 3 C; ## 3 F; ## 4 D Z; Y",
        "## 3 C; ## 4 D => ## 3 F; ## 4 D Z",
        "- F DZ",
    ),
    "moved needs likeness": ("# A; ## 4 D", "## 4 D; ## E", "- D"),
    "only required ones move": (
        "## C; $ x; ## 5 E; $ x => ## 5 E; $ x; ## C; $ x",
        "## C; $ x; ## 5 F; ## 5 E; $ x",
        "E C",
    ),
    "distance: length": ("## A; ## B9; ## C", "## B9; ## C", "- B C"),
    "distance: length is capped": ("## A: ; ## B40; ## C", "## A40:; ## C", "A - C"),
    "distance: length is relative": ("## A; ## B9; ## C", "## A9; ## B40", "A B -"),
    "distance: length in bytes": ("## A3; ## B 一二三四五六七八九; ## C", "## B9; ## C", "- B C"),
    "distance: inline code": ("## A; X `%`; ## B; X `&`", "## B; X `&`", "- B"),
}

# The source, the translation, and the findings. A difference in a doubtful pair is a level lower.
FINDINGS = {
    "section: record with gaps does not bind": ("## A; X; ## B; X", "## B; X => ## A; X; ## B; X", ""),
    "section: equal translations in order": ("## A; ## B", "## C; ## C => ## C; ## C", ""),
    "guess: near a gap, empty shape does not clear": (
        "## A; X20; ### B; X20",
        "### B",
        "heading-missing error, paragraph-missing warning",
    ),
    "guess: only near a gap": ("## A; X; X20; ## 1 B; ## 2 C", "## A; X; ## 1 B", "paragraph-missing error"),
    "guess: evidence clears": (
        "## A {#a}; X oauth; ## B; X",
        "## A; X oauth; X",
        "anchor-changed error, heading-missing error",
    ),
    "guess: shape clears": (
        "# A; - X; - X; ## B; X20; - X; - X",
        "## A; - X; - X",
        "heading-missing error, paragraph-missing error",
    ),
    "guess: paragraphs clear": ("# A; ## B 404", "## B", "heading-missing error, number-missing error"),
    "guess: beyond pairing": (
        "## A; X; ## B; X; ## C; X; ## D; X; ## E; X",
        "## A; ## B",
        "beyond-pairing error",
    ),
    "guess: three gaps": (
        "# A; ## B; X; ## C; X",
        "## C; # A",
        "heading-missing error, paragraph-missing notice, heading-level notice",
    ),
    "guess: a third are gaps": (
        f"## A; X; ## B; X; ## C; X; ## D; X; ## E; X; ## F; X; {NUMBERED}",
        f"## A; ## B; ## C; {NUMBERED}",
        "paragraph-missing notice, heading-missing error",
    ),
    "guess: two guesses": ("# A; ## B; X; ## 3 C; X; ## 4 D", "## B; X", "heading-missing error"),
    "guess: a quarter are guesses": (
        f"## A; X; ## B; X; ## C; X; ## D; X; ## E; X; {NUMBERED}",
        f"## A; ## B; {NUMBERED}",
        "paragraph-missing notice, heading-missing error",
    ),
    "block: shortcut needs the code": (
        '```json\n{"a": 1}\n```; ```json\n{"b": 2}\n```',
        '```json\n{"b": 2}\n```; ```json\n{"a": 1}\n```',
        "",
    ),
    "block: shortcut needs the literals": ("A 404; B 500", "A 500; B 400", ""),
    "block: shortcut needs the links": ("T9 [X](#a); B9 [X](#b)", "B9 [X](#b); T9 [X](#a)", ""),
    "block: unused proof is dropped": (
        "A `x` 404; B `y`; C `z`; E",
        "D 500; B `y`; C `z`; A9 `x`",
        "number-changed warning",
    ),
}

# The source, the translation, and each change: its kind, the source's heading and the translation's.
CHANGES = {
    "section: moved source is not sure": (
        "## A; X json; ## B; ## C => ## B; ## C; ## A; X json",
        "## A; X json; ## B; ## C => ## A; Y json; ## B; ## C",
        "removed A -, added A -",
    ),
    "section: edited is rather new": ("## A; ## B; X; X => ## A", "## A => ## A; ## D; $ x", "removed B -"),
    "section: known ones move anywhere": (
        "## A; ## B; ## C => ## B; ## C",
        "## A; ## B; ## C => ## B; ## C; ## A",
        "removed A A",
    ),
    "unchanged sections first": (
        "### C; ## D => ## D; ### C; X",
        "### C; ## D => ## D",
        "removed C -, added C -",
    ),
    "same title": ("## A; ## B => ## B; X", "## A; ## B", "removed A A, changed B B"),
    "same anchor": ("## A; ## B {#b} => ## C {#b}", "## A; ## B {#b}", "removed A A, changed C B"),
    "level": ("# A; ## B => ## C", "# A; ## B", "removed A A, changed C B"),
    "shape": ("## A; ## B; - X => ## C; - X", "## A; ## B; - X", "removed A A, changed C B"),
    "both make another section": ("## A => ### B; - X", "## A", "added B -, removed A A"),
}

# The source, the translation, and what each text of the source is paired with. `?` is a pair in doubt,
# and `AB` a text that was split. In the cases about sorted lists, the letters only give the order.
BLOCKS = {
    "align: slack": ("$ x; $ x; - B; - A; - C", "- B; - A; - C; $ x; $ x", "B A C"),
    "align: late gap": ("A; B", "A", "A? -"),
    "align: addition before loss, proven ones stay fixed": ("$ rm; W 7; Q", "Q; W 7; $ rm", "W? Q?"),
    "align: tolerance": ("G14 7; W25 http 7; O14; F14", "G14 7; W25 HTTP 7; O28", "G? W? O? -"),
    "distance: clues, text distance": ("- A3 http; - B3 json", "- B3 json", "- B"),
    "distance: length of cells": ("| B3 | B6; | D6 | D3", "| D6 | D3", "- - D? D?"),
    "distance: rare clues weigh more": (
        "- A3 http; - B3 json; - C3 http; - D3 http",
        "- B3 json http; - C3 http; - D3 http",
        "- B? C? D?",
    ),
    "distance: one-sided clues are ignored": ("- A3 http; - B4", "- A4", "A? -"),
    "distance: unshared clues": ("- A3 json; - B3 http; - C3 json", "- B3; - C3 json", "- B? C"),
    "distance: whole words": ("- A3 id; - B3 ip", "- B3 ip", "- B?"),
    "distance: stems": ("- A3 transfer; - B3 register", "- B3 registro", "- B?"),
    "distance: opening": ("- A4 json; - json B4", "- json B4", "- B?"),
    "distance: numbers": ("C 300; D", "C ３００", "C? -"),
    "distance: punctuation": ("- A3.; - B3:", "- B3:", "- B?"),
    "distance: any width": ("- A3 http; - B3 json", "- B3 ｊｓｏｎ", "- B"),
    "distance: any case": ("- A3 http; - B3 json", "- B3 JSON", "- B"),
    "same kinds shortcut": ("A; B20; C; D20", "A20; B; C20; D", "A? B? C? D?"),
    "optional ends the shortcut": ("A20 => B; A20", "A20 => A20; C", "- A?"),
    "proof ends the shortcut, moved": ("- B `x`; - A `y`", "- A `y`; - B `x`", "B A"),
    "proven by text": ("A; B", "- =A; B", "- B"),
    "proven by all literals": (
        "- A `x` `y`; - C `y` `z`; - B `x` `z`",
        "- B `x` `z`; - A `x` `y`; - C `y` `z`",
        "A C B",
    ),
    "proven by one literal": ("- A; - B `x` `y`; - C", "- A; - B `x`; - C", "A? B C?"),
    "proof is unique": ("50 C; 50 D", "C; 50 D", "C D"),
    "proof within a kind": ("| A; - B `x`", "| A `x`", "A -"),
    "proof has no rival": ("O `x`; B `get`", "B `get` `x`", "- B?"),
    "links are literals": ("- [B](#x); - [A](#y)", "- [A](#y); - [B](#x)", "B A"),
    "numbers without separators": ("- A 1,500; - B 2,500", "- B 2.500; - A 1.500", "A B"),
    "slipped clue is no move": ("- K `get`; - F `get`;   50 P", "- K `get`; - F `get` 50;   P", "K F P"),
    "held blocks follow": ("- B `x`;   C4; - A `y`;   D4", "- A `y`;   D4; - B `x`;   C4", "B C A D"),
    "held counts must agree": ("A4 1,500; > B4; D4", "> B4; A4 1.500; D4", "A? B? D?"),
    "only a moved kind holds": ("- A `x`;   - B;   C; $ x; $ y", "- A `x`;   D;   - B; $ y; $ x", "A B? -"),
    "a move loosens only its kind": (
        "- A `x`; - B `y`; - C `z`; D; - E",
        "- C `z`; F; - A `x`; - B `y`; - E",
        "A B C - E",
    ),
    "translation beside original, translation after original": ("A6", "=A6; A6", "A?"),
    "original has six words": ("- A2", "- =A2; - B2", "-"),
    "original is a copy": ("A9 `x`", "A9 `x`; B", "A"),
    "translation before original": ("A6", "A6; =A6", "A?"),
    "original of the same kind": ("A6", "=A6; - B20", "-"),
    "optional gap": ("A4 => B4; A4", "A4 => A4 Y", "- AY?"),
    "kinds must agree": ("| A; - B", "| A; | C", "A? -"),
    "paragraph for item": ("S", "- S", "S?"),
    "last resort": ("- A3; B9", "B9", "- B"),
    "proof lowers cost": ("- A; - B `x`", "- B `x`; - C", "- B"),
    "misfit, short texts vary more": ("P6", "V; P6", "P"),
    "misfit is capped": ("- A; $ x", "- A200", "A"),
    "unshared literals": ("- A `x`; - B; - C `x`", "- A `x` json; - C `x`", "A - C"),
    "split: next block, every split": ("I6", "I5; V", "IV?"),
    "split: previous block": ("R3", "R; J2", "RJ?"),
    "split: running text only": ("| A6", "| A3; | B3", "A?"),
    "split: of a like kind": ("A6", "A3; | B3", "A"),
    "split: must fit better": ("B", "B; E", "B?"),
    "split: by a margin": ("E25", "E24; F", "E"),
    "doubt: beside an original": ("A9", "- =A9; A9", "A?"),
    "doubt: frame reordered": ("B; $ rm; $ cd", "B; $ cd; $ rm", "B?"),
    "doubt: text and rows are no frame": ("A; - B `x`; - C `y`", "A; - C `y`; - B `x`", "A B C"),
    "doubt: optional is no gap": ("A4 `x` => A4 `x`; B4", "A4 `x` => A5 `x`", "A -"),
    "doubt: within a kind": ("$ ls; A", "A", "A"),
    "doubt: shuffled paragraphs": ("A `x`; B `y`", "B `y`; A `x`", "A? B?"),
    "doubt: unusual length at a gap": ("A9 `x`; B4; C4", "A9 `x`; B8", "A? B? -"),
    "doubt: unlikely length": ("A20; B2", "A8; B2", "A? B?"),
    "doubt: unusual length is no sign": ("U6; H6", "U6; H4", "U H"),
    "doubt: not a lone paragraph": ("A3", "A12", "A"),
    "doubt: length only of paragraphs": ("- A4; - B4", "- A4; - B3; - D", "A BD?"),
    "doubt: shuffled list": ("- B; - D `x`; - A `y`", "- B; - A `y`; - D `x`", "B? D A"),
    "doubt: changed kind": ("- C", "C", "C?"),
    "doubt: two added paragraphs": ("B4; C2", "D2; B4; C2; E4", "B? C?"),
    "doubt: proof clears": ("- A; - B 7; - C", "- A; - B 7; - C", "A? B C?"),
    "doubt: lengths fit swapped": ("- A2; - B6", "- B6; - A2", "B? A?"),
    "doubt: literals fit swapped": (
        "- A `x`; - C `y`; - B `x`; - D `y`",
        "- C `y`; - A `x`; - D `y`; - B `x`",
        "C? A? D? B?",
    ),
    "doubt: long sorted list": ("- D; - C; - B; - A", "- A; - B; - C; - D", "A? B? C? D?"),
    "doubt: both lists sorted": ("- A; - B; - C", "- A; - B; - C", "A? B? C?"),
    "doubt: short list sorted by chance": ("- C; - B; - A", "- A; - B; - C", "A B C"),
    "doubt: sorted needs two unproven": ("- A; - B `x`; - C `y`", "- A; - B `x`; - C `y`", "A B C"),
    "doubt: sorted needs three initials": ("- A; - B", "- A; - B", "A B"),
    "doubt: paragraphs are not sorted": ("A; B; C", "A; B; C", "A B C"),
    "doubt: sorted without accents": ("- Z; - Y; - X; - W", "- ä A; - B; - C; - D", "A? B? C? D?"),
    "doubt: sorted in any case": ("- D; - C; - B; - A", "- A; - B; - Cx C; - D", "A? B? C? D?"),
    "doubt: sorted by letters": ("- D; - C; - B; - A", "- A; - *B*; - C; - D", "A? B? C? D?"),
    "doubt: close call after a gap": ("- A9; - B9:", "- B9:", "- B?"),
    "doubt: close call before a gap": ("- B; - L", "- B", "B? -"),
    "doubt: only close calls": ("M; I14; L", "M; I14", "M I? -"),
    "doubt: proof is no close call": (
        "- G2 `w`; - A2 `x`; - C9; - B3; - E9; - D4",
        "- A2 `x`; - C2; - B9; - E1; - D9",
        "- A C? B? E? D?",
    ),
    "doubt: paragraph beside a loss": ("I14; L", "I14", "I? -"),
    "doubt: long item beside a loss": ("- A4 `x`; - B4", "- A8 `x`", "A? -"),
    "doubt: fitting item beside a loss": ("- B3; - C6", "- B3", "B -"),
}

# The source, the texts that an import confirmed, the translation after an edit, and the pairs.
CONFIRMED = {
    "confirmed is not in doubt": ("A4; B2", "A14; B2", "A14; B2; - C", "A B"),
    "confirmation lowers cost": ("A20; B2", "A2; B20", "B20", "- B"),
    "split: not if confirmed": ("A9; B2", "A6; B9", "A6; C4; B9", "A B"),
}


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=list(table))


@cases(SECTIONS)
def test_sections(specmill, tmp_path, case):
    source, translation, expected = case
    assert paired_headings(specmill, tmp_path, source, translation) == expected


@cases(FINDINGS)
def test_findings(specmill, tmp_path, case):
    source, translation, expected = case
    assert findings(specmill, tmp_path, source, translation) == expected


@cases(CHANGES)
def test_changes(specmill, tmp_path, case):
    source, translation, expected = case
    assert changes(specmill, tmp_path, source, translation) == expected


@cases(BLOCKS)
def test_blocks(specmill, tmp_path, case):
    source, translation, expected = case
    assert paired_blocks(specmill, tmp_path, source, translation) == expected


@cases(CONFIRMED)
def test_blocks_that_an_import_confirmed(specmill, tmp_path, case):
    source, confirmed, edited, expected = case
    write_tree(tmp_path, {SOURCE: markdown(source, "ata")})
    list(exported(specmill, tmp_path))
    texts, po = iter(confirmed.split("; ")), (tmp_path / "de.po").read_text()
    entry = r'(?m)(ata"\nmsgstr )""'
    filled = re.sub(entry, lambda match: f'{match[1]}"{markdown(next(texts), "omu").strip()}"', po)
    write_tree(tmp_path, {"de.po": filled})
    specmill("translations", "import", tmp_path / "de.po")
    record = re.match(r"(?s)---\n.*?\n---\n", (tmp_path / TRANSLATION).read_text())[0]
    write_tree(tmp_path, {TRANSLATION: record + markdown(edited, "omu")})
    assert " ".join(letters + "?" * fuzzy for _, letters, fuzzy in exported(specmill, tmp_path)) == expected
    assert 'addition"' not in (tmp_path / "de.po").read_text(), "it asks about an added block"


# The sources, the translation, the `source` in its front matter, and the source that it gets.
PAGES = {
    "same path": ("a.md b.md", "a.md", "", "a.md"),
    "exact path first": ("a.md a.mdx", "a.mdx", "", "a.mdx"),
    "any case": ("Guide.md", "guide.md", "", "Guide.md"),
    "any extension": ("a.mdx", "a.md", "", "a.mdx"),
    "declared source": ("a.md b.md", "a.md", "b.md", "b.md"),
    "from the base": ("a.md x/a.md", "x/z.md", "a.md", "a.md"),
    "from the repo": ("a.md", "z.md", "docs/en/a.md", "a.md"),
    "from docs": ("a.md", "z.md", "en/a.md", "a.md"),
    "from the same folder": ("x/a.md", "x/z.md", "a.md", "x/a.md"),
    "backslashes": ("x/a.md", "z.md", "x\\a.md", "x/a.md"),
    "composed source": ("caf\xe9.md", "z.md", "cafe\u0301.md", "caf\xe9.md"),
    "leading slash": ("a.md", "z.md", "/a.md", "a.md"),
    "source is in the base": ("a.md", "z.md", "docs/de/a.md", None),
    "date": ("2030-01-02-a.md", "2030-01-02-7-z.md", "", "2030-01-02-a.md"),
    "date is whole": ("2030-01-02-a.md", "2030-z.md", "", None),
    "prefix is a number without leading zeros": ("03-a.md", "3-z.md", "", "03-a.md"),
    "only one candidate": ("3-a.md 3-b.md", "3-z.md", "", None),
    "dotted number": ("3.1-a.md 3.2-a.md", "3.2-z.md", "", "3.2-a.md"),
    "number ends the word": ("2fa.md", "2-z.md", "", None),
    "further number ends the word": ("1-2fa.md", "1-3d.md", "", "1-2fa.md"),
    "digits in any width": ("3-a.md", "３-z.md", "", "3-a.md"),
    "prefix in the same folder": ("x/3-a.md", "y/3-z.md", "", None),
    "further numbers choose, with any separator": ("3-1-a.md 3-2-a.md", "3_2_z.md", "", "3-2-a.md"),
    "further numbers must agree": ("3-1-a.md", "3-2-z.md", "", None),
    "further numbers on one side": ("3-1-a.md", "3-z.md", "", "3-1-a.md"),
}


def row_of(specmill, translation):
    return next(page for page in report(specmill, "status") if page["path"] == f"docs/de/{translation}")


def in_base(name):
    return name and f"docs/en/{name}"


@cases(PAGES)
def test_pages(specmill, tmp_path, case):
    sources, translation, declared, expected = case
    write_tree(tmp_path, {in_base(name): "# Source\n" for name in sources.split()})
    front_matter = f"---\nsource: {declared}\n---\n" if declared else ""
    write_tree(tmp_path, {f"docs/de/{translation}": f"{front_matter}# Text\n"})
    assert row_of(specmill, translation)["source"] == in_base(expected)


def test_a_source_written_from_the_translation(specmill, tmp_path):
    pages = {"a.md": "# Source\n", "de/a.md": "# Text\n", "b.md": "# Other\n"}
    write_tree(tmp_path / "docs", pages | {"de/x/z.md": "---\nsource: ../../b.md\n---\n# Text\n"})
    assert row_of(specmill, "x/z.md")["source"] == "docs/b.md"


def test_of_two_claims_the_same_name_wins(specmill, tmp_path):
    write_tree(tmp_path, dict.fromkeys(["docs/en/a.mdx", "docs/de/a.md", "docs/de/a.mdx"], "# Text\n"))
    assert row_of(specmill, "a.mdx")["source"] == "docs/en/a.mdx"


def write_marked(specmill, repo, text, marked_as, name):
    """Leaves only the translation `name`, whose record describes a source that was at `marked_as`."""
    source, translation = repo / in_base(marked_as), repo / "docs/de" / marked_as
    write_tree(repo, {source: markdown(text, "ata"), translation: markdown(text, "omu")})
    assert specmill("translations", "mark", translation).exit_code == 0
    marked = translation.read_text()
    source.unlink()
    translation.unlink()
    return write_tree(repo, {f"docs/de/{name}": marked}) / "docs/de" / name


OLD, NEW = "specification/2030-01-01/a.md", "specification/draft/a.md"
# Where "# A" was marked, the translation's name now, all pages now, and the source that it gets.
RECORDS = {
    "recorded source, recorded before path": ("a.md", "b.md", {"en/a.md": "# B", "en/b.md": "# A"}, "a.md"),
    "renamed": ("a.md", "a.md", {"en/b.md": "# B", "en/c.md": "# A"}, "c.md"),
    "path before renamed": ("a.md", "b.md", {"en/b.md": "# B", "en/c.md": "# A"}, "b.md"),
    "renamed before prefix": ("1-a.md", "1-a.md", {"en/1-b.md": "# B", "en/2-a.md": "# A"}, "2-a.md"),
    "renamed to an unclaimed one": (
        "a.md",
        "a.md",
        {"en/b.md": "# A", "de/b.md": "# A", "en/c.md": "# A"},
        "c.md",
    ),
    "renamed within a version": (NEW, NEW, {f"en/{OLD}": "# A"}, None),
}


def write_docs(repo, pages):
    endings = {"en": "ata", "de": "omu"}
    write_tree(repo / "docs", {path: markdown(text, endings[path[:2]]) for path, text in pages.items()})


@cases(RECORDS)
def test_pages_with_a_record(specmill, tmp_path, case):
    marked_as, translation, pages, expected = case
    write_marked(specmill, tmp_path, "# A", marked_as, translation)
    write_docs(tmp_path, pages)
    assert row_of(specmill, translation)["source"] == in_base(expected)


def test_declared_before_recorded(specmill, tmp_path):
    page = write_marked(specmill, tmp_path, "# A", "a.md", "a.md")
    page.write_text(page.read_text().replace("---\n", "---\nsource: b.md\n", 1))
    write_docs(tmp_path, {"en/a.md": "# A", "en/b.md": "# B"})
    assert row_of(specmill, "a.md")["source"] == "docs/en/b.md"


# The other pages, and the source that is suggested for the orphan x/zzz.md, which is "## A; - B".
SUGGESTIONS = {
    "found by file": ({"en/y/zzz.md": "## A; - B; ## C"}, "y/zzz.md"),
    "found by skeleton": ({"en/y/a.md": "## A; - B"}, "y/a.md"),
    "found by folder": ({"en/x/a.md": "## A; - B; ## C"}, "x/a.md"),
    "threshold": ({"en/x/a.md": "# A"}, None),
    "unclaimed only": ({"en/x/a.md": "## A; - B", "de/x/a.md": "## A; - B"}, None),
    "like name": ({"en/x/a.md": "## A; - B", "en/x/zz.md": "## A; - B"}, "x/zz.md"),
    "like skeleton": ({"en/x/a.md": "## A; - B", "en/x/z.md": "## A; - B; ## C"}, "x/a.md"),
    "skeleton has levels": ({"en/x/a.md": "### A; - B", "en/x/b.md": "## A; - B"}, "x/b.md"),
    "skeleton has shapes": ({"en/x/a.md": "## A; B", "en/x/b.md": "## A; - B"}, "x/b.md"),
}


@cases(SUGGESTIONS)
def test_suggestions(specmill, tmp_path, case):
    pages, expected = case
    write_docs(tmp_path, {"de/x/zzz.md": "## A; - B", **pages})
    assert row_of(specmill, "x/zzz.md")["likely_source"] == in_base(expected)


def test_a_suggestion_is_found_by_section_and_ranked_by_shared_sections(specmill, tmp_path):
    write_marked(specmill, tmp_path, "## A; ## B", "x/a.md", "x/a.md")
    write_docs(tmp_path, {"en/x/b.md": "## C; ## D", "en/y/c.md": "## A; ## B; ## E"})
    assert row_of(specmill, "x/a.md")["likely_source"] == "docs/en/y/c.md"
