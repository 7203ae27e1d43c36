"""Compares our site of a repo that is written for MkDocs with that of stock `mkdocs build`.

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
    """Collects a page's article, menus and theme settings, without the elements that specmill adds."""

    def __init__(self, text):
        super().__init__()
        self.parts = {"article": [], "menu": [], "head": [], "settings": []}
        self._open = []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        attributes = {name: value or "" for name, value in attrs}
        classes = attributes.get("class", "").split()
        part = self._open[-1][1] if self._open else None
        names = (*classes, attributes.get("id", ""))
        is_ours = any(name.startswith("sm-") and name != "sm-content" for name in names)
        if (
            is_ours
            or part == "ours"
            or "assets/specmill/" in attributes.get("src", attributes.get("href", ""))
        ):
            part = "ours"
        elif tag == "article":
            part = "article"
        elif {"md-nav--primary", "md-tabs", "md-footer__inner"} & set(classes):
            part = "menu"
        elif attributes.get("id") == "__config":
            part = "settings"
        elif tag in ("title", "script") and not part:
            part = "head"
        is_anchor = tag == "span" and attributes.keys() <= {"id", "data-source"} and "id" in attributes
        if part in ("article", "head") and not (is_anchor or "sm-content" in classes):
            self.parts[part].append((tag, *sorted(attributes.items())))
        elif tag == "link" and attributes.get("rel") != "alternate" and part != "ours":
            self.parts["head"].append(attributes["href"])
        elif part == "menu" and tag == "a":
            self.parts[part].append(attributes["href"])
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
    """Yields the name of each file of `stock` that `ours` lacks or has changed, with the difference."""
    for path in sorted(filter(Path.is_file, stock.rglob("*"))):
        name = path.relative_to(stock).as_posix()
        if not (ours / name).is_file():
            yield name, "is missing"
        elif path.suffix != ".html":
            if not REPLACED.search(name) and path.read_bytes() != (ours / name).read_bytes():
                yield name, "differs"
        else:
            theirs, our_parts = (Reading((site / name).read_text("utf-8")).parts for site in (stock, ours))
            rest = iter(our_parts.pop("menu"))
            # Our entries come between theirs, so theirs must be found in order.
            if lost := [item for item in theirs["menu"] if item not in rest]:
                yield name, f"lacks in its menu {lost[0]}"
            for part, shown in our_parts.items():
                pairs = zip([*theirs[part], None], [*shown, None], strict=False)
                if unlike := next((pair for pair in pairs if pair[0] != pair[1]), None):
                    yield name, f"has in its {part} {unlike[1]} for {unlike[0]}"


def added_pages(stock, ours):
    """Lists the pages of `ours` that `stock` lacks, other than those that specmill generates."""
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
        faults = list(differences(stock, ours))
        for name, cause in faults[:30]:
            print(name, cause[:300])
        pages, added = len(list(stock.rglob("*.html"))), added_pages(stock, ours)
        print(f"{pages} pages, {len(faults)} differences, {len(added)} other pages added {added[:5]}")
        sys.exit(bool(faults))
