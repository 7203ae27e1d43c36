"""`sync`, `export`, `import` and `mark` under everyday edits and kills. A failure prints each step."""

import json
import os
import re
import shutil
import signal
import sys
from itertools import count
from random import Random

import pytest
from click.testing import CliRunner

from specmill.cli.main import main
from tests.everyday.translators import NOTE_WORD, TRANSLATED_WORD, Author, Translator, sections_of, translated
from tests.support import commit_all, read_tree, write_tree

STEPS = int(os.environ.get("SPECMILL_STEPS", "0"))
WALK = 10


class Walk:
    def __init__(self, root, seed):
        self.root, self.chance = root, Random(seed)
        self.author, self.translator = Author(self.chance), Translator(self.chance)
        self.file = root.parent / "de.po"

    def run(self, *arguments):
        result = CliRunner().invoke(main, ["-C", str(self.root), "translations", *map(str, arguments)])
        print(*arguments, result.output if arguments[0] != "status" else "", sep=" ")
        assert isinstance(result.exception, SystemExit | None), result.exc_info
        assert result.exit_code < 2
        return result.stdout

    def run_killed(self, *arguments):
        """Is killed before it puts some file in place. The next command that writes must undo all of that."""
        before, last, steps = self.pages(), self.chance.randrange(3), count()

        def audit(event, names):
            is_page = event in ("os.rename", "os.remove") and str(names[event == "os.rename"]).endswith(".md")
            if is_page and next(steps) == last:
                os.kill(os.getpid(), signal.SIGKILL)

        if not (child := os.fork()):
            sys.addaudithook(audit)
            try:
                self.run(*arguments)
            finally:
                os._exit(0)
        if os.waitpid(child, 0)[1]:
            self.run("update-po")
            assert self.pages() == before

    def pages(self):
        return {name: data.decode() for name, data in read_tree(self.root / "docs/de").items()}

    def words(self, kind):
        return {word[0] for text in self.pages().values() for word in kind.finditer(text)}

    def publish(self):
        shutil.rmtree(self.root / "docs/en", ignore_errors=True)
        write_tree(self.root / "docs/en", self.author.files())
        commit_all(self.root)

    def sync(self):
        before = self.words(TRANSLATED_WORD), self.words(NOTE_WORD)
        self.run_killed("sync")
        self.run("sync")
        assert (self.words(TRANSLATED_WORD), self.words(NOTE_WORD)) == before
        synced = self.pages()
        self.run("sync")
        assert self.pages() == synced

    def exchange(self, share):
        self.file.unlink(missing_ok=True)
        self.run("export", "--lang=de", "--out", self.file, *["--to-do"] * self.chance.randrange(2))
        pages, words, notes = self.pages(), self.words(TRANSLATED_WORD), self.words(NOTE_WORD)
        self.run("import", self.file)
        assert self.pages() == pages
        shown = set(self.translator.fill_in(self.file, share).split())
        self.run_killed("import", self.file)
        self.run("import", self.file)
        needed = set(translated("".join(self.author.files().values())).split())
        gone = (words | notes) - self.words(TRANSLATED_WORD) - self.words(NOTE_WORD)
        assert not gone - set(re.findall("[a-z]+", " ".join(shown)))
        assert share < 1 or not gone & needed

    def rework(self):
        """A translator marks only what was current before."""
        name, text = self.chance.choice(sorted(self.pages().items()))
        was_current = f"docs/de/{name}" in self.current()
        write_tree(self.root / "docs/de", {name: self.translator.rework(self.translator.rework(text))})
        if was_current and self.chance.random() < 0.7:
            self.run_killed("mark", self.root / "docs/de" / name)
            self.run("mark", self.root / "docs/de" / name)

    def current(self):
        rows = json.loads(self.run("status", "--format=json"))["pages"]
        return {row["path"]: row["source"] for row in rows if row["state"] == "current"}

    def hold_current_pages_to_their_word(self):
        for path, source in self.current().items():
            wanted = sections_of(translated((self.root / source).read_text()))
            for found, right in zip(sections_of((self.root / path).read_text()), wanted, strict=True):
                assert _said(found) == _said(right), f"{path} has\n{found}\nand not\n{right}"


def _said(section):
    """Its words and its syntax, in any order."""
    return sorted(word for word in NOTE_WORD.sub("", section).split() if word != ">")


@pytest.mark.parametrize("seed", range(STEPS // WALK or 2))
def test_nothing_is_lost_and_a_current_page_is_right(tmp_path, seed):
    walk = Walk(tmp_path / "repo", seed)
    walk.publish()
    walk.exchange(1)
    assert len(walk.current()) == 2
    for _ in range(WALK if STEPS else 3):
        walk.rework()
        print(*(walk.author.edit() for _ in range(3)))
        walk.publish()
        if walk.chance.random() < 0.7:
            walk.sync()
        walk.hold_current_pages_to_their_word()
        walk.exchange(walk.chance.choice([0.5, 1, 1]))
        walk.hold_current_pages_to_their_word()
    for _ in range(2):
        walk.sync()
        walk.exchange(1)
    walk.hold_current_pages_to_their_word()
    assert len(walk.current()) == len(walk.author.pages)
