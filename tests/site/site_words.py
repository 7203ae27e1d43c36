"""Collects the site's English texts. Run it to write `site.pot`, and to update each language's file."""

import re
from dataclasses import replace

from specmill.core.phrases import Join
from specmill.diff.render import Heading
from specmill.diff.rules import RULES, Remedy
from specmill.diff.sentences import Remark, Words
from specmill.diff.solver.terms import Doubt
from specmill.generate.wording import Say
from specmill.schema.validation import Why
from specmill.site.plan.planning import FOLDER_TITLES
from specmill.site.words import LOCALES, TEMPLATE, THEME_NOTE
from specmill.translations.po_file import PoEntry, read_po
from specmill.translations.rules.findings import Feedback

TRANSLATED_TEXT = re.compile(r"""\b(?:t|say)\(\s*(["'])(.*?)\1""")
THEME_TEXTS = (
    "Search",
    "Clear",
    "Type to start searching",
    "No matching documents",
    "1 matching document",
    "# matching documents",
    "1 more on this page",
    "# more on this page",
    "Select language",
    "Table of contents",
    "Previous",
    "Next",
    "Back to top",
    "Skip to content",
    "Edit this page",
    "Go to repository",
    "Copy to clipboard",
    "Copied to clipboard",
)


def texts_in_the_code():
    """Maps each English text to the part of the site that says it."""
    paths = sorted(path for pattern in ("**/*.py", "**/*.jinja") for path in LOCALES.parent.glob(pattern))
    parts = {
        "Pages": [
            match[2] for path in paths for match in TRANSLATED_TEXT.finditer(path.read_text(encoding="utf-8"))
        ],
        "Navigation": FOLDER_TITLES.values(),
        "Lists": Join,
        "Types and limits in the reference": Say,
        "Changes": [
            *Heading,
            *Remedy,
            *Words,
            *(text for entry in RULES.values() for text in (entry.sentence, entry.list_sentence) if text),
            *Remark,
            *Doubt,
        ],
        "Why a document is invalid": Why,
        "Problems of a translation": Feedback,
        THEME_NOTE: THEME_TEXTS,
    }
    part_of = {}
    for part, texts in parts.items():
        for text in texts:
            part_of.setdefault(str(text), part)
    return part_of


def main():
    texts = texts_in_the_code()
    for path in (TEMPLATE, *LOCALES.glob("*.po")):
        po = read_po(path)
        known = po.translations()
        po.entries = [PoEntry(text, notes=(part,)) for text, part in texts.items()]
        if path != TEMPLATE:
            ours = (entry for entry in po.entries if entry.notes != (THEME_NOTE,))
            po.entries = [PoEntry(entry.source, known.get(entry.source, "")) for entry in ours]
        path.write_bytes(replace(po, written={}).to_bytes(wrap=False))


if __name__ == "__main__":
    main()
