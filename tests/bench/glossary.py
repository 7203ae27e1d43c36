"""Swaps one use of a glossary's term at a time, and counts the swaps that are found and the untouched pages
that get a warning.

The planting reads Markdown with patterns of its own, so that it shares no blind spot with the rule.
"""

import argparse
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

from specmill.core.recursion import allow_deep_input
from specmill.translations.inspector import inspector_of
from tests.bench import measure
from tests.bench.planted import NOT_PROSE, blanked, read_copy, with_text
from tests.support import PROJECT

IDENTIFIER = re.compile(r"\b(?:[A-Za-z]+_\w+|[a-z]+[A-Z]\w+)", re.A)
BLOCK = re.compile(r"^[^\n\0].*(?:\n(?! *(?:[-*|#\0]|\d+\.)).+)*", re.M)


def blocks(page):
    """The span of each paragraph, heading, item and row, with its text where code and addresses are blank."""
    text = page.data.decode()
    hidden = blanked(text, NOT_PROSE, IDENTIFIER)
    found = BLOCK.finditer(blanked(text).replace("\0 ", "  "))
    return [(block.start(), hidden[slice(*block.span())]) for block in found if block[0].strip("\0 \n")]


def swaps(page, source, terms):
    """Each use of a term's first translation in a block whose source has the term, with how often it does."""
    in_source, in_page = blocks(source), blocks(page)
    for (_, wanted), (start, found) in (
        zip(in_source, in_page, strict=True) if len(in_source) == len(in_page) else ()
    ):
        for term, allowed in terms.items():
            uses = len(re.findall(rf"(?i)\b{re.escape(term)}s?\b", wanted))
            for use in re.finditer(re.escape(allowed[0]), found, re.I) if uses else ():
                yield page, start + use.start(), start + use.end(), uses


def measure_repo(tree, swaps_in_a_language):
    chance, inspector, counts = random.Random(0), inspector_of(tree), {}

    def warnings(page, text):
        problems = inspector.findings_of(with_text(page, text), tree.sources[page.source], (), copy=False)
        return sum(problem.rule == "term-changed" for problem in problems)

    for language in tree.languages.others:
        terms = inspector.glossary(language).terms
        pages = [page for page in tree.pages[language.tag].values() if page.source and terms]
        before = {page: warnings(page, page.data.decode()) for page in pages}
        count = counts[language.tag] = Counter(pages=len(pages), warned=sum(map(bool, before.values())))
        possible = [swap for page in pages for swap in swaps(page, tree.sources[page.source], terms)]
        for page, start, end, uses in chance.sample(possible, min(swaps_in_a_language, len(possible))):
            text = page.data.decode()
            # The word backwards is another word of the same length and script.
            is_found = warnings(page, text[:start] + text[start:end][::-1] + text[end:]) > before[page]
            count.update(swaps=1, found=is_found, repeated=uses > 1, repeated_found=is_found and uses > 1)
    return {**counts, "All": sum(counts.values(), Counter())}


def share(part, whole):
    return f"{part} of {whole} ({100 * part / whole:.1f}%)" if whole else "none"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repo", type=Path, action="append", help="Translations with their glossaries")
    parser.add_argument("--swaps", type=int, default=100, help="How many to plant in each language")
    given = parser.parse_args()
    allow_deep_input()
    header = ["Language", "Swaps found", "Where the block repeats the term", "Untouched pages with a warning"]
    columns = [("found", "swaps"), ("repeated_found", "repeated"), ("warned", "pages")]
    for repo in given.repo or [PROJECT]:
        with tempfile.TemporaryDirectory() as folder:
            counts = measure_repo(read_copy(repo, Path(folder)), given.swaps)
        rows = [[tag, *(share(count[a], count[b]) for a, b in columns)] for tag, count in counts.items()]
        measure.print_table(f"Glossary: {repo.resolve().name}", header, rows)


if __name__ == "__main__":
    main()
