import re

import pytest
from markdown import Markdown
from markdown_it import MarkdownIt

from specmill.docs.markdown.github_rules import follow_github
from specmill.docs.markdown.mdx import as_markdown
from specmill.docs.markdown.relayout import for_python_markdown
from specmill.site.mkdocs import internals
from tests.support import PROJECT

EXTENSIONS = [
    "admonition",
    "attr_list",
    "footnotes",
    "tables",
    "sane_lists",
    "md_in_html",
    "pymdownx.superfences",
]


def converter():
    return Markdown(
        extensions=EXTENSIONS, extension_configs={"pymdownx.superfences": {"relaxed_headers": True}}
    )


def as_on_the_site(text):
    markdown = converter()
    follow_github(markdown)
    return markdown.convert(for_python_markdown(text))


def structure(content):
    """The blocks and the words, whatever the paragraphs of list items."""
    return re.findall(
        r"</?(?:ul|ol|li|pre|table|tr|h\d|hr|blockquote)\b|[^\s<>]+",
        re.sub(r"<(?!/?(?:ul|ol|li|pre|table|tr|h\d|hr|blockquote)\b)[^>]*>|(?<=\w) [^<>]*>", "", content),
    )


@pytest.mark.parametrize(
    "text",
    [
        "Text:\n- a\n- b",
        "- a\n  - b\n    - c\n- d",
        "- a\n    - b\n        - c\n- d",
        "- a\n\t- b\n- d",
        "1. a\n2. b\n   - c\n   - d\n3. e",
        "1) a\n2) b",
        " - a\n - b",
        "1. a\n\n   b\n2. c\n\nd",
        "1. a\n   ```\n   code\n\n   - more\n   ```\n2. b\n3. c",
        "- a\n  - b\n\n    c\n  - d\n- e",
        "- a\n  - b\n\n  c\n- e",
        "- a\nlazy\n- b",
        "- a\n  wrapped\n  - b\n    wrapped\n- c",
        "- a\n# Heading",
        "- a\n1. b",
        "- a\n\n  > quote\n\n- b",
        "In\n1984. it was",
        "Text\n| a | b |\n|---|---|\n| c | d |",
        "- a\n\n  | a | b |\n  |---|---|\n  | c | d |\n\n- b",
        "```\n- a\n  - b\n`````\n\ntext",
        "```\nnever closed",
        "```json type=Parcel invalid\n1\n```",
        "````\n```\n- a\n```\n````",
        "Text\n\n    - code\n      - more",
        "a\n\n* * *\n\nb",
        "> Text:\n> - a\n>   - b",
        "- a\n---\nb",
        "- a\n-\n- b",
        "```\na\n```\n---\nb",
        "<details>\n<summary>a</summary>\n\n## b\n\n- c\n  - d\n</details>\n\n*e*",
        '<div align="center">\n\n| a |\n|---|\n| b |\n\n</div>',
        "a\\\nb `c\\`",
        "1. a\n   > b",
        "[`A<b>`][] and [`c` d], [e][`c` d], [`f`]\n\n[`a<b>`]: /a\n[`c` d]: /c",
        "## GET {url}\n\n| a |\n|---|\n| b {id} |\n\n`c`{d} gives\n{ e: 1 }",
        "a \\<b \\~ \\$ \\d",
    ],
)
def test_markdown_for_github_reads_the_same(text):
    expected = MarkdownIt().enable("table").render(text)
    assert structure(as_on_the_site(text)) == structure(expected)


@pytest.mark.parametrize(
    "text",
    [
        "!!! note\n\n    - a\n        - b\n\n    ```\n    code\n    ```",
        "- a\n\n    !!! note\n\n        - b\n        - c\n\n    d",
        "1.  a\n\n        code\n\n2.  b",
        "<pre>\ntext\n- a\n  - b\n</pre>",
        "a[^1]\n\n[^1]: b\n\n    c",
        "<div markdown>\n*a*\n\n<div>\n\n*b*\n</div>\n</div>",
        "<div>\n*a*\n<pre>\n\n- b\n</pre>\n</div>",
        "## a {#b}\n\n[c](d){ .e } ![f](g){ width=1 } [h](i){ data-preview }\n{: j }",
        "<table>\n\n    <tr><td>*a*</td></tr>\n</table>",
        "<!--\n\n<div>\n\n-->\n\n*a*",
    ],
)
def test_markdown_for_mkdocs_is_left_as_it_reads(text):
    assert as_on_the_site(text) == converter().convert(text)


def test_the_shortcuts_change_no_output():
    quick = converter()
    internals.skip_absent_patterns(quick)
    internals.share_highlighting(quick)
    sample = "*a **b** `c`* [d *e*](f) <b>&amp;</b> \\* _g_[^1]\n\n[^1]: h\n\n"
    sample += "```py title='i'\nj\n```\n\n```py\nj\n```"
    for text in (sample, (PROJECT / "README.md").read_text(), sample):
        assert quick.reset().convert(text) == converter().convert(text)


@pytest.mark.parametrize(
    ("text", "markdown", "lines"),
    [
        ("import A from 'a'\nexport const b = {\n  c: 1 }\n\nText", "Text", [1]),
        ("\nimport { A } from 'a'\n\nText", "Text", [2]),
        ("export function f() {\n  a()\n\n  b()\n\n}\n\nText", "Text", [1]),
        ('<img className="a" style={{b: 1}} alt="{c}" />', '<img class="a"  alt="{c}" />', [1]),
        ("<div>\n    - a\n</div>\n\n    b", "<div>\n\n- a\n</div>\n\n    b", []),
        ("Ships\nimport goods", "Ships\nimport goods", []),
        ("a {/* hidden */}b", "a b", []),
        ("a\n\n{1 + 1}", "a\n\n{1 + 1}", [3]),
        ("## A {#b}", "## A {#b}", []),
        ("`<A>` and\n\n```\nimport a\n<B/>{c}\n```", "`<A>` and\n\n```\nimport a\n<B/>{c}\n```", []),
        ("a <Badge x={{y: '>'}}\n  z=\"1\" />b", "a b", [1]),
        ("<Tabs>\n  <Tab>\n    - a\n      - b\n  </Tab>\n</Tabs>\n\nc", "- a\n  - b\n\nc", [1, 2]),
    ],
)
def test_mdx(text, markdown, lines):
    result, losses = as_markdown(text)
    assert re.sub(r"\n\s*\n", "\n\n", result).strip() == markdown
    assert [line for line, _ in losses] == lines
