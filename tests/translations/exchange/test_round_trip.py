"""Random pages go to PO and back, and then follow random edits of their source."""

import random
import re
from itertools import count

import pytest

from tests.support import commit_all

FORMS = [
    "{}",
    "{}\n{}",
    "{}  \n{}",
    "- {}\n- {}\n  - {}\n\n    {}",
    "1. {}\n   {}\n2. {}\n\n   ```\n   run\n\n   # it\n   ```",
    "- [ ] {}\n- [x] {}",
    "> {}\n> {}\n>\n> - {}",
    "| {} | {} |\n|:--|--:|\n| {} |  |\n| `a\\|b` | {} |",
    "{} | {}\n--- | ---\n{} | 12",
    "```python\n# code\n- stays\n```",
    '!!! note "{}"\n    {}\n\n    {}',
    "/// tip | {}\n\n{}\n\n///",
    ":::warning {}\n{}\n:::",
    "<details>\n<summary>{}</summary>\n\n{}\n\n</details>",
    "{{* ../some/file.py *}}",
    "***",
]
HEADINGS = ["## {}", "### {} ###", "{}\n---"]
ENDINGS = ["", " with `code`", " **in bold**", " [a link](https://example.org/a_(b))", ' "quoted" \\* 100%']
WORD = re.compile(r"\bsource(?=[a-z])")


def translated(text):
    """A language in which every generated word is another, and as long."""
    return WORD.sub("quelle", text)


class Author:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), count(100)

    def words(self):
        names = ("".join(chr(97 + int(digit)) for digit in str(next(self.numbers))) for _ in range(6))
        return " ".join(f"source{name}" for name in names)

    def block(self, forms=FORMS):
        form = self.random.choice(forms)
        endings = ENDINGS if form in FORMS[:9] else [""]
        return form.format(*(self.words() + self.random.choice(endings) for _ in range(form.count("{}"))))

    def section(self):
        forms = self.random.sample(FORMS[:3] * 2 + [self.random.choice(FORMS[3:6]), *FORMS[6:]], 3)
        return [self.block(HEADINGS), *(self.block([form]) for form in forms)]

    def edit(self, pages):
        page, other = self.random.choices(list(pages.values()), k=2)
        section = self.random.choice(page)
        place = self.random.randrange(1, len(section) + 1)
        move = self.random.choice(
            ["add", "remove", "reword", "link", "move block", "move section", "add section"]
        )
        if move == "add":
            section.insert(place, self.block(FORMS[:3] + FORMS[6:-1]))
        elif move == "reword":
            section[place - 1] = WORD.sub("sourcenew", section[place - 1], count=1)
        elif move == "link":
            section[:] = [block.replace("/a_", "/c_") for block in section]
        elif move == "add section":
            page.insert(self.random.randrange(1, len(page) + 1), self.section())
        elif move == "move section" and section is not page[0]:
            page.remove(section)
            other.insert(self.random.randrange(1, len(other) + 1), section)
        elif move != "move section" and place < len(section) and section[place] != "***":
            block = section.pop(place)
            if move == "move block" and block[0] not in "-1":
                self.random.choice(other).append(block)


def text_of(page):
    return "\n\n".join(block for section in page for block in section) + "\n"


def unwrapped(text):
    return re.sub(r"(?<! {2})\n[ >]*(?=`?[a-z])", " ", text)


def words_in(project):
    return set(re.findall("quelle[a-z]+", project.body("docs/de/a.md") + project.body("docs/de/b.md")))


def round_trip(project, seed):
    author = Author(seed)
    pages = {name: [[f"# {author.words()}"], *(author.section() for _ in range(4))] for name in "ab"}
    for step in range(3):
        project.write({f"docs/en/{name}.md": text_of(page) for name, page in pages.items()})
        if step == 2:
            before = words_in(project)
            project.run("sync")
            assert before <= words_in(project)
            some = [entry.source for entry in project.export("--to-do") if author.random.random() < 0.5]
            project.translate({source: translated(source) for source in some})
        before, entries = project.pages(), project.export()
        project.run("import", "out.po")
        assert project.pages() == before
        project.translate(
            {each.source: translated(each.source) for each in entries if not each.is_translated}
        )
        project.run("sync")
        for name, page in pages.items():
            assert unwrapped(project.body(f"docs/de/{name}.md")) == unwrapped(translated(text_of(page)))
        project.run("status", "--fail-on", "missing,outdated,unverified,error")
        commit_all(project.root)
        for _ in range(5):
            author.edit(pages)


@pytest.mark.parametrize("seed", range(2))
def test_pages_go_to_po_and_back_through_edits(empty, seed):
    round_trip(empty, seed)
