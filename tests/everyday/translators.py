"""An author and a translator who work at random, in languages in which each word tells where it belongs."""

import codecs
import re
from dataclasses import replace
from string import ascii_lowercase

from specmill.translations.po_file import read_po

PLAIN = ["{}", "{}\n{}"]
LISTS = [
    "- {}\n- {}\n- {}\n- {}\n- {}\n- {}",
    "- `NAME` {}\n- `NAME` {}\n- `NAME` {}",
    "- {}\n- {}\n  - {}\n\n    {}",
    "1. {}\n   {}\n2. {}\n\n   ```\n   run\n\n   # it\n   ```",
    "- [ ] {}\n- [x] {}",
]
INLINE = [
    "{}  \n{}",
    "> {}\n> {}\n>\n> - {}",
    "| {} | {} |\n|:--|--:|\n| {} |  |\n| `a\\|b` | {} |",
    "{} | {}\n--- | ---\n{} | 12",
    "{}\n: {}\n\n{}\n\n:   {}\n\n    {}",
]
FRAMED = [
    "```python\n# code\n- NAME\n```",
    "```mermaid\nflowchart LR\n    a[{}] -- {} --> b({})\n```",
    '!!! note "{}"\n    {}\n\n    {}',
    "/// tip | {}\n\n{}\n\n///",
    ":::warning {}\n{}\n:::",
    "<details>\n<summary>{}</summary>\n\n{}\n\n</details>",
    "{{* ../some/NAME.py *}}",
    "*[TTL]: {}\n*[RTT]: {}",
    "{{% if NAME %}}\n{}\n{{% endif %}}",
    "{}\n{{: .NAME }}",
]
HEADINGS = ["## {}", "### {} ###", "{}\n---"]
ENDINGS = ["", "", "", " `NAME`", " **100%**", " [1](https://example.org/a_(NAME))", ' "2" \\*']
SOURCE_WORD, TRANSLATED_WORD, NOTE_WORD = (re.compile(rf"\b([a-z]+){end}\b") for end in ("src", "tra", "own"))


def translated(text):
    return SOURCE_WORD.sub(lambda word: codecs.encode(word[1], "rot13") + "tra", text)


def sections_of(text):
    return re.split(r"\n(?=#{2,} |.+\n---\n)", re.sub(r"(?s)\A---\n.*?\n---\n", "", text))


class Writer:
    def __init__(self, chance):
        self.chance = chance

    def word(self):
        return "".join(self.chance.choices(ascii_lowercase, k=7))

    def words(self, ending="src"):
        return " ".join(self.word() + ending for _ in range(self.chance.randint(5, 9)))


class Author(Writer):
    """Keeps each page as a list of sections, and each of those as a list of blocks."""

    def __init__(self, chance):
        super().__init__(chance)
        self.pages = {name: self.page() for name in "ab"}

    def files(self):
        return {
            f"{name}.md": "\n\n".join(block for section in page for block in section) + "\n"
            for name, page in self.pages.items()
        }

    def page(self):
        return [[f"# {self.words()}"], *(self.section() for _ in range(3))]

    def section(self):
        forms = [*PLAIN * 4, self.chance.choice(LISTS), self.chance.choice(LISTS[:2]), *INLINE, *FRAMED]
        chosen = self.chance.sample(forms, 3)
        # Two lists in a row would be one.
        blocks = (self.block([form]) + f"\n\n{self.words()}" * (form in LISTS + INLINE) for form in chosen)
        return [self.block(HEADINGS), *blocks]

    def block(self, forms):
        form = self.chance.choice(forms)
        endings = [""] if form in FRAMED + HEADINGS else ENDINGS
        text = form.format(*(self.words() + self.chance.choice(endings) for _ in range(form.count("{}"))))
        return re.sub("NAME", lambda _: self.word(), text)

    def edit(self):
        page, other = self.chance.choices(list(self.pages.values()), k=2)
        section = self.chance.choice(page)
        edit = self.chance.choice([name for name in vars(Author) if name.startswith("_edit")])
        getattr(self, edit)(page, other, section, self.chance.randrange(len(section)))
        return edit

    def _edit_add(self, page, other, section, place):
        section.insert(place + 1, self.block(PLAIN + FRAMED))

    def _edit_reword(self, page, other, section, place):
        old = self.chance.choice(SOURCE_WORD.findall(section[place]) or [""])
        section[place] = section[place].replace(f"{old}src", f"{self.word()}src")

    def _edit_links_and_code(self, page, other, section, place):
        section[:] = [block.replace("/a_", "/aa_").replace("# code", "# code 2") for block in section]

    def _edit_remove(self, page, other, section, place):
        del section[place or len(section) : place + 1]

    def _edit_move_block(self, page, other, section, place):
        if place:
            self.chance.choice([section, self.chance.choice(other)]).append(section.pop(place))

    def _edit_items(self, page, other, section, place):
        lines = section[place].split("\n")
        if len(lines) > 4 and lines[-3].startswith("- ") and lines[2].startswith("- "):
            item = lines.pop(self.chance.randrange(3))
            lines[1:1] = self.chance.choice([[], [item], [item, f"- {self.words()}"]])
            section[place] = "\n".join(lines)

    def _edit_add_section(self, page, other, section, place):
        page.insert(self.chance.randint(1, len(page)), self.section())

    def _edit_move_or_remove_section(self, page, other, section, place):
        if section is not page[0]:
            page.remove(section)
            if self.chance.random() < 0.8:
                other.insert(self.chance.randint(1, len(other)), section)

    def _edit_rename_or_split(self, page, other, section, place):
        if self.chance.random() < 0.5:
            self.pages[self.word()] = self.pages.pop(self.chance.choice(list(self.pages)))
        elif section is not page[0] and len(self.pages) < 4:
            page.remove(section)
            self.pages[self.word()] = [[f"# {self.words()}"], section]


class Translator(Writer):
    def rework(self, text):
        """Sorts, splits, joins or adds text somewhere in a page."""
        plain = r"[a-z]+tra[^\n|]*"
        pattern, change = self.chance.choice(
            [
                (r"(?<=\n\n)(?:- [a-z].*\n){5,}(?=\n\S)|(?<=\n\n)(?:- `.*\n){2,}(?=\n\S)", self._sorted),
                (rf"(?<=\n\n)(?:\w+tra ){{3}}(?={plain}\n\n[^:])", lambda found: f"{found[0].strip()}\n\n"),
                (rf"(?<=\n\n){plain}\n\n(?={plain}\n\n[^:])", lambda found: f"{found[0].strip()} "),
                (
                    rf"(?<=\n\n)(?:\w+tra ){{4}}{plain}\n\n(?![: ])",
                    lambda found: f"{found[0]}{self.words('own')}\n\n",
                ),
            ]
        )
        places = list(re.finditer(pattern, text))
        found = places and self.chance.choice(places)
        return text[: found.start()] + change(found) + text[found.end() :] if found else text

    @staticmethod
    def _sorted(items):
        return "".join(sorted(items[0].splitlines(keepends=True)))

    def fill_in(self, path, share):
        """Does that share of a file's work, and gives all that the entries that it confirmed had shown."""
        po, shown = read_po(path), ""
        for index, entry in enumerate(po.entries):
            if not entry.is_translated and self.chance.random() < share:
                shown += f" {entry.translation}"
                said = entry.translation if entry.context.endswith("removal") else translated(entry.source)
                said = "-" if entry.context.endswith("addition") and not NOTE_WORD.search(said) else said
                po.entries[index] = replace(entry, translation=said, flags=())
        path.write_bytes(po.to_bytes())
        return shown
