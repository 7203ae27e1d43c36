"""Small repos to build, and ways to read what was built."""

import json
import posixpath
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.site.build import build_site
from specmill.translations.marking import mark_pages
from tests.support import read_tree as read_files
from tests.support import write_tree

PIXEL = '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'
FOR_GITHUB = '[docs]\nmarkdown = "github"\n'

GUIDE = """# Getting started

Send a request to the nearest provider.

## Discovery

See [the design](02-design.md#layers) and ![a map](../img/map.svg).

## Retries

Wait before you try the same call again.
"""
GUIDE_JA = """# はじめに

最寄りのプロバイダーへ暗号化したリクエストを送ります。

## 発見

[設計](02-設計.md#layers)、[元の名前](02-design.md)、![地図](../img/map.svg)を参照してください。

## 再試行

同じ呼び出しを繰り返す前に待ちます。
"""
PAGES = {
    "docs/en/index.md": "# Courier\n\n[Start](guide/01-start.md), [a type](schema/draft/#parcel).\n",
    "docs/en/guide/01-start.md": GUIDE,
    "docs/en/guide/02-design.md": "# Design\n\nThree parts work.\n\n## Layers\n\nEach rests on one.\n",
    "docs/en/guide/03-faq.md": "# Questions\n\nNobody has put these into words yet.\n",
    "docs/en/img/map.svg": PIXEL,
    "docs/ja/guide/01-はじめに.md": GUIDE_JA,
    "docs/ja/guide/02-設計.md": "# 設計\n\n三つの部分が一体で動きます。\n\n## 階層\n\n下の層に依存します。\n",
    "docs/ja/guide/notes.md": "# 訳注\n\n日本語だけのページです。\n",
    "docs/zh_cn/guide/02-design.md": "# 设计\n\n三个部分协同工作。\n\n## 分层\n\n每层依赖下一层。\n",
}


def schema(**fields):
    return {
        "title": "Courier",
        "$defs": {
            "Parcel": {
                "description": "Something to deliver, to an {@link Address}.",
                "type": "object",
                "properties": {
                    "weight": {"type": "integer", "minimum": 1, "description": "In grams."},
                    "to": {"$ref": "#/$defs/Address"},
                    **fields,
                },
                "required": ["weight"],
            },
            "Address": {"type": "string"},
        },
    }


SCHEMAS = {
    "schema/2025-01-10/schema.json": schema(),
    "schema/2025-06-01/schema.json": schema(
        to={"type": "string", "maxLength": 5}, trackingCode={"type": "string"}
    ),
    "schema/draft/schema.json": schema(trackingCode={"type": "string"}, fragile={"type": "boolean"}),
}
SPECIFICATIONS = {
    f"docs/en/specification/{version}/{number}-delivery.md": (
        f"# Delivery\n\nA parcel, as [the schema](../../../../schema/{version}/schema.json) has it.\n\n"
        "## Signing\n\nThe receiver signs.\n"
    )
    for version, number in (("2025-01-10", 1), ("2025-09-09", 2), ("draft", 2))
}


def build(root, files=(), **options):
    write_tree(root, dict(files))
    return build_site(Repo(root), options.pop("out", root / "site"), **options)


def mark(root, *names):
    tree = read_tree(Repo(root))
    pages = [page for by_name in tree.pages.values() for page in by_name.values()]
    mark_pages(tree, [page for page in pages if tree.repo.relative(page.path) in names])


def text(root, address):
    """Reads a built file, or the page at an address that ends in a slash."""
    name = f"{address}index.html" if address.endswith("/") else address
    return (root / "site" / name.lstrip("/")).read_text(encoding="utf-8")


def article(root, address):
    return text(root, address).partition("<article")[2].partition("</article>")[0]


def search_docs(root, prefix=""):
    return json.loads(text(root, f"{prefix}search/search_index.json"))["docs"]


class Tags(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.all = []
        self.feed(content)

    def handle_starttag(self, tag, attrs):
        self.all.append((tag, dict(attrs)))

    def values(self, *names):
        return [attributes[name] for _, attributes in self.all for name in names if attributes.get(name)]


def dead_links(site):
    """Lists each link, image, script or anchor in the built HTML that leads nowhere."""
    files = {path.relative_to(site).as_posix() for path in site.rglob("*") if path.is_file()}
    pages = {
        name: Tags((site / name).read_text(encoding="utf-8")) for name in files if name.endswith(".html")
    }
    ids = {name: set(tags.values("id", "name")) for name, tags in pages.items()}
    dead = []
    for name, tags in pages.items():
        for link in set(tags.values("href", "src")):
            url = urlsplit(link)
            if url.scheme or url.netloc:
                continue
            path = posixpath.join("/", posixpath.dirname(name), unquote(url.path)) if url.path else f"/{name}"
            target = posixpath.normpath(path + "/index.html" * path.endswith(("/", "."))).lstrip("/")
            is_redirect = "/latest/" in target
            if target not in files or (
                url.fragment and not is_redirect and unquote(url.fragment) not in ids[target]
            ):
                dead.append((name, link))
    return dead


def assert_same_as_clean(root, outcome):
    """Compares the site with a clean build. That runs on a copy, to leave the caches under test alone."""
    copy = root.with_name("copy")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(root, copy, symlinks=True, ignore=shutil.ignore_patterns("site", ".specmill-cache"))
    clean = build(copy, clean=True)
    ours, theirs = read_files(root / "site"), read_files(copy / "site")
    assert [name for name in ours | theirs if ours.get(name) != theirs.get(name)] == []
    assert all(any(path.iterdir()) for path in (root / "site").rglob("*") if path.is_dir())
    assert _as_text(outcome.findings).replace(str(root), str(copy)) == _as_text(clean.findings)


def _as_text(findings):
    """Spells findings alike whether a rule is a `RuleName` or, as from the cache, a plain string."""
    return repr([replace(finding, rule=str(finding.rule)) for finding in findings])
