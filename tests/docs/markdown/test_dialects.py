import re
from pathlib import Path

import pytest

from specmill.docs.dialects import as_shown
from specmill.docs.page import read_outline


@pytest.mark.parametrize(
    ("text", "markdown", "lines"),
    [
        ("import A from 'a'\nexport const b = {\n  c: 1 }\n\nText", "Text", [0]),
        ("\nimport { A } from 'a'\n\nText", "Text", [1]),
        ("export function f() {\n  a()\n\n  b()\n\n}\n\nText", "Text", [0]),
        ('<img className="a" style={{b: 1}} alt="{c}" />', '<img class="a"  alt="{c}" />', [0]),
        ('<div id="a" /><img width={2} />', '<div id="a"></div><img width="2" />', []),
        ("<div>\n    - a\n</div>\n\n    b", "<div>\n\n- a\n</div>\n\n    b", []),
        ("Ships\nimport goods", "Ships\nimport goods", []),
        ("a {/* hidden */}b", "a b", []),
        ("a\n\n{1 + 1}", "a\n\n{1 + 1}", [2]),
        ("## A {#b}\n## C {/* #d */}", "## A {#b}\n## C {#d}", []),
        ("`<A>` and\n\n```\nimport a\n<B/>{c}\n```", "`<A>` and\n\n```\nimport a\n<B/>{c}\n```", []),
        ("a <Badge x={{y: '>'}}\n  z=\"1\" />b", "a z: `1`b", [0]),
        ("<Tabs>\n  <Tab>\n    - a\n      - b\n  </Tab>\n</Tabs>\n\nc", "- a\n  - b\n\nc", [0, 1]),
    ],
)
def test_mdx(text, markdown, lines):
    shown = as_shown(text, mdx=True)
    assert re.sub(r"\n\s*\n", "\n\n", shown.text).strip() == markdown
    assert [line for line, _ in shown.losses] == lines


def test_links_and_anchors_are_those_of_the_page_as_shown_and_keep_their_lines():
    page = b"""---
title: A
---
{/*
## Hidden

[a](hidden.md)
*/}
<Card
  href="card.md" id="card">
      ## Inner
      [b](b.md) <svg><use href="#shape" /></svg>
</Card>
"""
    outline = read_outline(page, Path("a.mdx"))
    assert [(link.line, link.target) for link in outline.links] == [(9, "card.md"), (12, "b.md")]
    assert {*outline.anchors, *(section.anchor for section in outline.sections)} == {"", "card", "inner"}


def test_an_md_page_is_mdx_only_if_it_has_components_outside_code():
    assert as_shown("import a\n\n<Tabs>\nb\n</Tabs>", mdx=False).text.split() == ["b"]
    assert not as_shown("import a\n\n```\n<Tabs>\n</Tabs>\n```", mdx=False).losses
