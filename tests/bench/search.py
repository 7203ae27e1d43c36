"""How many of the pages that contain a term the site's search finds, in Chromium, in each language."""

import argparse
import random
import re
import shutil
import tempfile
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

from specmill.docs.document import UNSPACED
from specmill.docs.frontmatter import split_page
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.site.build import build_site
from tests.bench.measure import print_table
from tests.site.browser import CHROMIUM, serving
from tests.support import PROJECT

TERMS = 300
TERM = re.compile(rf"(?=\w)[{UNSPACED}](?:(?=\w)[{UNSPACED}]){{1,3}}|[가-힣]{{2,}}|[^\W\d_{UNSPACED}]{{3,}}")
ASK_THE_WORKER = """async (terms) => {
  const worker = new Worker(JSON.parse(document.getElementById("__config").textContent).search);
  const reply = () => new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data.data)));
  await reply();
  const found = [];
  for (const term of terms) {
    const start = performance.now();
    worker.postMessage({ type: 2, data: term });
    const { items } = await reply();
    found.push([items.map(([best]) => best.location.split("#")[0]), performance.now() - start]);
  }
  return found;
}"""


def visible_text(page):
    """Returns a page's text without diagrams. It uses another parser than the site's, to be independent."""
    pieces = []
    for block in MarkdownIt().enable("table").parse(split_page(page.data, page.path)[1]):
        if block.info.strip() == "mermaid":
            continue
        inline = (token.content or " " for token in block.children or () if token.type != "html_inline")
        pieces.append(block.content if block.type in ("fence", "code_block") else "".join(inline))
    return "\n".join(pieces)


def recall(tab, url, prefix, pages):
    texts = {prefix + page.address: visible_text(page) for page in pages}
    known = sorted({term for text in texts.values() for term in TERM.findall(text)})
    terms = random.Random(0).sample(known, min(TERMS, len(known)))
    tab.goto(url + prefix)
    found = wanted = 0
    answers = tab.evaluate(ASK_THE_WORKER, terms)
    for term, (locations, _) in zip(terms, answers, strict=True):
        holders = {address.rstrip("/") for address, text in texts.items() if term in text}
        wanted += len(holders)
        found += len(holders & {unquote(location).strip("./") for location in locations})
    slowest = max(milliseconds for _, milliseconds in answers)
    return len(terms), f"{found} of {wanted}", f"{found / wanted:.1%}", f"{slowest:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repo", type=Path, default=PROJECT, help="a protocol repo; its docs/ is copied")
    docs = parser.parse_args().repo / "docs"
    chromium = next(filter(None, map(shutil.which, CHROMIUM)), None) or parser.exit(2, "Needs Chromium.\n")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(docs, Path(folder, "docs"), copy_function=shutil.copyfile)
        repo = Repo(Path(folder))
        build_site(repo, repo.root / "site")
        tree = read_tree(repo)
        with serving(repo.root) as url, sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=chromium).new_page()
            rows = []
            for tag, pages in tree.pages.items():
                prefix = "" if tag == tree.languages.base.tag else f"{tag}/"
                rows.append((tag, *recall(tab, url, prefix, pages.values())))
    print_table("Search", ("Language", "Terms", "Pages found", "Share", "Slowest query, ms"), rows)


if __name__ == "__main__":
    main()
