"""The checks and the site agree on a page's headings, anchors and links."""

import random
import re
from pathlib import Path
from textwrap import indent

import pytest

from specmill.docs.page import read_outline
from specmill.site.pages.markdown import HtmlConverter, with_defaults
from tests.site.repos import Tags, article, build

CONVERTER = HtmlConverter(*with_defaults(["toc", "tables"], {"toc": {"permalink": False}}))
INLINE = [
    *("word", "語", "*a*", "**b", "_c_", "`d`", "`", "\\*", "\\[", "&amp;", "|", "#", "]", "{id}", "~~e~~"),
    *("[f](N.md)", "![g](N.png)", "[![h](N.png)](N.md)", "[i](<N j.md> 'k')", "[l](N m.md)", "[n][ref]"),
    *("[ref]", "[Ref][]", "[`o`](N.md#p)", "`[q](N.md)`", "<https://a.example/N>", "[r] (N.md)", "[s][none]"),
    *(
        '<a href="N.md">t</a>',
        "<IMG SRC = N.png>",
        '<b id="N">u</b>',
        "{#N}",
        "<!-- [w](N.md) -->",
    ),
]
LEAVES = [
    *(
        "L",
        "L\nL",
        "# L",
        " ## L",
        "    ## L",
        "#L",
        "### L ##",
        "## L {#N}",
        "L\n===",
        "L\n---",
        "L\n{: #N }",
    ),
    *("```\n# L\n```", "~~~\nL", "    L", "***", "[ref]: N.md", "| L | L |\n|---|---|\n| L | L |", "<br>"),
    *(
        "<div>\nL\n</div>",
        "<div>",
        "</div>",
        "<!--\n# L\n\n-->",
        '<h2 id="N">x</h2>',
        "<div markdown>L</div>",
    ),
    *("{/*\n\n# L\n\n*/}", '<Card title="x" href="N.md" />', "import x from 'y'", "L *v*{#N} L"),
]
WRAPPERS = [
    *(("- ", "  ", ""), ("1. ", "   ", ""), ("+   ", "    ", ""), ("> ", "> ", ""), ("> ", "", "")),
    *(("!!! note\n    ", "    ", ""), ('=== "x"\n\n    ', "    ", ""), ("> [!TIP]\n> ", "> ", "")),
    *(
        ("/// note\n", "", "\n///"),
        ("<details>\n\n", "", "\n</details>"),
        ("<div markdown>\n", "", "\n</div>"),
    ),
    ("<Tab>\n    ", "    ", "\n</Tab>"),
]


def random_page(dice):
    def line(_):
        return " ".join(["x", *dice.choices(INLINE, k=dice.randint(0, 3))])

    def blocks(depth):
        made = []
        for _ in range(dice.randint(1, 3)):
            if depth and dice.random() < 0.4:
                start, margin, end = dice.choice(WRAPPERS)
                made.append(start + indent(blocks(depth - 1), margin, lambda _: True)[len(margin) :] + end)
            else:
                made.append(re.sub("L", line, dice.choice(LEAVES)))
        return "".join(block + dice.choice(["\n", "\n\n", "\n\n"]) for block in made).rstrip()

    return re.sub(r"\bN\b", lambda _: f"n{dice.randrange(10**9)}", blocks(3) + "\n\n" + blocks(1))


def disagreement(text, name):
    outline = read_outline(text.encode(), Path(name))
    tags = Tags(CONVERTER.convert(text, mdx=name.endswith("x"))[0])
    ids = {anchor for anchor in tags.values("id") if not anchor.startswith("__")}
    headings = [
        attributes["id"] for tag, attributes in tags.all if re.fullmatch("h[1-6]", tag) and "id" in attributes
    ]
    sections = [section.anchor for section in outline.sections if section.anchor]
    checked = sorted(link.target for link in outline.links), set(outline.anchors), len(sections)
    shown = (
        sorted(tags.values("href", "src")),
        ids - set(headings) | ids & set(outline.anchors),
        len([anchor for anchor in headings if anchor not in outline.anchors]),
    )
    # The site leaves a heading's images and attributes out of its id. The linker then adds the checks' one.
    if "![" not in text and "*{#" not in text and not set(sections) <= ids:
        return sections, headings
    return None if checked == shown else (checked, shown)


@pytest.mark.parametrize("name", ["page.md", "page.mdx"])
def test_random_pages(name):
    dice = random.Random(name)
    for _ in range(120):
        text = random_page(dice)
        assert not disagreement(text, name), text


def test_every_anchor_that_the_checks_accept_is_on_the_built_page(tmp_path):
    anchors = ["inner", "logo-usage", "usage", "smile-faces", "faces", "raw", "boxed"]
    files = {
        "mkdocs.yml": "site_name: A\ntheme: material\nmarkdown_extensions: [pymdownx.emoji]\n",
        "docs/en/a.png": "",
        "docs/en/index.md": "# A\n\n ## Inner\n\n## ![logo](a.png) Usage\n\n## :smile: Faces\n\n"
        '<h2 id="raw">B</h2>\n\n<div markdown>\n## Boxed\n</div>\n\n'
        + " ".join(f"[c](#{anchor})" for anchor in [*anchors, "none"]),
    }
    findings = build(tmp_path, files).findings
    assert [finding.message for finding in findings if finding.rule == "link-broken"] == [
        "This page has no anchor #none."
    ]
    ids = Tags(article(tmp_path, "/")).values("id")
    assert set(anchors) <= set(ids) and len(ids) == len(set(ids))


@pytest.mark.parametrize(
    ("opening", "closing", "limit"),
    [
        ("<div markdown>\n", "</div>\n", 500),
        ("<div markdown>", "</div>", 500),
        ("/// note\n", "\n///\n", 50),
        ("> ", "", 50),
        ("- ", "", 50),
        ("> 1. ", "", 25),
        ("**a ", " b**", 50),
        ("![", "](a)", 50),
        ("<b>", "</b>", 500),
    ],
)
def test_nesting_is_rendered_up_to_its_limit_and_refused_past_it(opening, closing, limit):
    def page(depth):
        return f"{opening * depth}core{closing * depth}"

    assert not read_outline(page(limit).encode(), Path("a.md")).fault
    assert "core" in CONVERTER.convert(page(limit))[0]
    for depth in (limit + 1, 5000):
        assert read_outline(page(depth).encode(), Path("a.md")).fault.rule == "page-too-deep"


def test_paths_in_raw_html_lead_to_their_files_from_every_language(tmp_path):
    page = """# A

<IMG SRC = "a.png" srcset="a.png 1x,b,c.png 2x, gone.png 3x" title=" src=b ">

<object data=a.png></object><video poster='a.png'><track src="a.png"></video>

<svg><use href="#shape"/><use xlink:href="a.png#shape"/></svg>

<script src="/hosted.js"></script><!-- <img src="hidden.png"> -->
"""
    files = {"docs/en/page.md": page, "docs/en/a.png": "", "docs/en/b,c.png": "", "docs/de/index.md": "# B"}
    findings = build(tmp_path, files).findings
    assert [
        (finding.line, finding.message.split()[0]) for finding in findings if "broken" in finding.rule
    ] == [
        (3, "gone.png"),
        (9, "/hosted.js"),
    ]
    tags = Tags(article(tmp_path, "de/page/"))
    assert tags.values("srcset") == ["../../a.png 1x, ../../b%2Cc.png 2x"]
    assert tags.values("src", "data", "poster", "xlink:href") == [
        *["../../a.png"] * 4,
        "../../a.png#shape",
        "/hosted.js",
    ]
