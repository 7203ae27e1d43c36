"""A marked and committed project in English and German, and the translator's moves on it."""

import json
import re
from dataclasses import replace

from specmill.docs.tree import read_tree as read_docs
from specmill.repo.root import Repo
from specmill.translations.po_file import read_po
from specmill.translations.states import rows_of
from tests.support import commit_all, read_tree, write_tree

SOURCE, PAGE = "docs/en/guide.md", "docs/de/guide.md"

INTRO = "# Guide\n\nA provider publishes skills, and a consumer calls them.\n"
FIND = """
## Finding

There are two ways to find one. See [the roles](concepts.md#roles).

- Ask the `well-known` address
- Search a registry of 100 skills

```sh
curl https://example.org/skills
```
"""
ERRORS = """
## Errors {#errors}

| Code | Meaning |
|---|---|
| 404 | The skill is unknown |
| 503 | The provider is down |

```python
# Try again later
retry(503)
```
"""
LIMITS = "\n## Limits\n\nA descriptor is at most one megabyte long.\n"

EINLEITUNG = "# Anleitung\n\nEin Anbieter veröffentlicht Skills, und ein Konsument ruft sie auf.\n"
FINDEN = """
## Finden

Es gibt zwei Wege, einen zu finden. Siehe [die Rollen](concepts.md#rollen).

* Die Adresse `well-known` abfragen
* Eine Registry mit 100 Skills durchsuchen

```sh
curl https://example.org/skills
```
"""
FEHLER = """
## Fehler {#errors}

| Code | Bedeutung |
|---|---|
| 404 | Der Skill ist unbekannt |
| 503 | Der Anbieter ist ausgefallen |

```python
# Später erneut versuchen
retry(503)
```
"""
GRENZEN = """
## Grenzen

Ein Deskriptor ist höchstens ein Megabyte lang.

Im Deutschen sagt man auch Obergrenze.
"""

ENGLISH = INTRO + FIND + ERRORS + LIMITS
GERMAN = EINLEITUNG + FINDEN + FEHLER + GRENZEN
FILES = {
    SOURCE: ENGLISH,
    PAGE: GERMAN,
    "docs/en/concepts.md": "# Concepts\n\n## Roles\n\nThere are two roles in the protocol.\n",
    "docs/de/concepts.md": "# Begriffe\n\n## Rollen\n\nEs gibt zwei Rollen im Protokoll.\n",
}


class Project:
    def __init__(self, root, specmill):
        self.root, self._specmill = root, specmill

    def start(self, files, *options):
        self.write(files)
        self.run("mark", "docs", *options)
        commit_all(self.root)
        return self

    def run(self, *arguments, status=0):
        result = self._specmill("translations", *arguments, repo=self.root)
        assert result.exit_code == status, result.output
        return result.output

    def write(self, files):
        write_tree(self.root, files)

    def edit(self, name, old, new):
        text = (self.root / name).read_bytes().decode()
        assert old in text
        self.write({name: text.replace(old, new)})

    def body(self, name=PAGE):
        return re.sub(r"(?s)\A---\n.*?\n---\n", "", (self.root / name).read_text())

    def pages(self):
        return read_tree(self.root / "docs")

    def row(self, name=PAGE):
        rows = json.loads(self.run("status", "--format", "json"))["pages"]
        return next(row for row in rows if row["path"] == name)

    def state(self, name=PAGE):
        tree = read_docs(Repo(self.root, saves_cache=False))
        language, page = tree.locate(self.root / name)
        return rows_of(tree, [tree.pages[language.tag][page]])[0].state

    def export(self, *options, language="de"):
        self.run("export", "--lang", language, "--out", "out.po", *options)
        return read_po(self.root / "out.po").entries

    def to_do(self, *options):
        return [(e.source, e.translation, e.previous) for e in self.export("--to-do", *options)]

    def translate(self, translations, *options, status=0):
        """Fills in and confirms entries of the last export, and imports it."""
        po = read_po(self.root / "out.po")
        assert translations.keys() <= {entry.source for entry in po.entries}
        po.entries = [
            replace(entry, translation=translations[entry.source], flags=())
            if entry.source in translations
            else entry
            for entry in po.entries
        ]
        self.write({"out.po": po.to_bytes()})
        return self.run("import", "out.po", *options, status=status)
