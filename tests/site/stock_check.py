"""Holds the site of a repo that is written for MkDocs to that of stock `mkdocs build`.

Run `python -m tests.site.stock_check REPO`, with the repo's plugins installed. They run, and so do its hooks.
"""

import json
import re
import subprocess
import sys
import tempfile
from html.parser import HTMLParser
from pathlib import Path

from specmill.docs.active_content import VOID_TAGS

OUR_ADDRESSES = re.compile(r"(?:^|/)(?:schema|translations)(?:/|\.html|$)")
REPLACED = re.compile(r"(?:^|/)(?:search/search_index\.json|sitemap\.xml(?:\.gz)?)$")


class Reading(HTMLParser):
    """What a page shows: its article, its menus and its theme's settings, without specmill's own elements."""

    def __init__(self, text):
        super().__init__()
        self.parts = {"article": [], "menu": [], "head": [], "settings": []}
        self._open = []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        own = {name: value or "" for name, value in attrs}
        classes = own.get("class", "").split()
        part = self._open[-1][1] if self._open else None
        names = (*classes, own.get("id", ""))
        is_ours = any(each.startswith("sm-") and each != "sm-content" for each in names)
        if is_ours or part == "ours" or "assets/specmill/" in own.get("src", own.get("href", "")):
            part = "ours"
        elif tag == "article":
            part = "article"
        elif {"md-nav--primary", "md-tabs", "md-footer__inner"} & set(classes):
            part = "menu"
        elif own.get("id") == "__config":
            part = "settings"
        elif tag in ("title", "script") and not part:
            part = "head"
        is_anchor = tag == "span" and own.keys() <= {"id", "data-source"} and "id" in own
        if part in ("article", "head") and not (is_anchor or "sm-content" in classes):
            self.parts[part].append((tag, *sorted(own.items())))
        elif tag == "link" and own.get("rel") != "alternate" and part != "ours":
            self.parts["head"].append(own["href"])
        elif part == "menu" and tag == "a":
            self.parts[part].append(own["href"])
        if tag not in VOID_TAGS:
            self._open.append((tag, part))

    def handle_endtag(self, tag):
        if tag in dict(self._open):
            while self._open.pop()[0] != tag:
                pass

    def handle_data(self, data):
        part = self._open[-1][1] if self._open else None
        if part in self.parts:
            self.parts[part] += [json.loads(data)] if part == "settings" else data.split()


def differences(stock, ours):
    """Each way in which the folder `ours` does not hold what `stock` does."""
    for path in sorted(filter(Path.is_file, stock.rglob("*"))):
        name = path.relative_to(stock).as_posix()
        if not (ours / name).is_file():
            yield name, "is missing"
        elif path.suffix != ".html":
            if not REPLACED.search(name) and path.read_bytes() != (ours / name).read_bytes():
                yield name, "differs"
        else:
            theirs, own = (Reading((each / name).read_text("utf-8")).parts for each in (stock, ours))
            rest = iter(own.pop("menu"))
            # Our entries come between theirs, so theirs must be found in order.
            if lost := [each for each in theirs["menu"] if each not in rest]:
                yield name, f"lacks in its menu {lost[0]}"
            for part, shown in own.items():
                pairs = zip([*theirs[part], None], [*shown, None], strict=False)
                if unlike := next((pair for pair in pairs if pair[0] != pair[1]), None):
                    yield name, f"has in its {part} {unlike[1]} for {unlike[0]}"


def added_pages(stock, ours):
    """Those that are neither stock's nor specmill's own."""
    names = (path.relative_to(ours).as_posix() for path in ours.rglob("*.html"))
    return sorted(
        name
        for name in names
        if not ((stock / name).exists() or OUR_ADDRESSES.search(name) or name.endswith("404.html"))
    )


def build_stock(root, out):
    command = [sys.executable, "-P", "-m", "mkdocs", "build", "--quiet", "--no-strict", "--site-dir", out]
    subprocess.run(command, cwd=root, check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        stock, ours = Path(folder, "stock"), Path(folder, "ours")
        build_stock(sys.argv[1], stock)
        subprocess.run([sys.executable, "-m", "specmill", "-C", sys.argv[1], "site", "build", "--out", ours])
        found = list(differences(stock, ours))
        for name, cause in found[:30]:
            print(name, cause[:300])
        pages, added = len(list(stock.rglob("*.html"))), added_pages(stock, ours)
        print(f"{pages} pages, {len(found)} differences, {len(added)} other pages added {added[:5]}")
        sys.exit(bool(found))
