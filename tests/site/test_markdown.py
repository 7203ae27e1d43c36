import re

import pytest
from markdown import Markdown
from markdown.extensions import Extension
from markdown.inlinepatterns import SimpleTagInlineProcessor
from markdown.treeprocessors import Treeprocessor
from markdown_it import MarkdownIt

from specmill.site.pages.markdown import HtmlConverter, with_defaults
from specmill.site.pages.templating import make_body
from tests.site.repos import Tags

BUILT_IN = ["toc", "tables", "fenced_code"]
NO_PERMALINKS = {"toc": {"permalink": False}}
CONVERTER = HtmlConverter(*with_defaults(BUILT_IN, NO_PERMALINKS))


def as_on_the_site(text, mdx=False):
    return CONVERTER.convert(text, mdx=mdx)[0]


def tidy(content):
    """Returns the tags and the words, without the differences that a browser does not show."""
    tags = [(tag, sorted(attributes.items())) for tag, attributes in Tags(content).all]
    return tags, re.sub(r"<[^<>]*>", " ", content).split()


def structure(content):
    """Returns the block tags and the words. It ignores whether list items have paragraphs."""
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
        "Text\n\n ## a\n\n   ### b ###\n\nc\n===",
        "> a\nlazy\n> > b\n>\n> ```\n> c\n> ```",
        "- `a\n  b` \\*c\\* &copy; &amp;lt; <d@e.example>",
        "\\# a\n\n- \\- b",
        "a \\<b \\~ \\$ \\d",
    ],
)
def test_markdown_for_github_reads_the_same(text):
    expected = MarkdownIt().enable("table").render(text)
    assert structure(re.sub(' id="[^"]*"', "", as_on_the_site(text))) == structure(expected)


class Shouting(Extension):
    """Stands for anyone's own extension."""

    def extendMarkdown(self, md):
        class Links(Treeprocessor):
            def run(self, root):
                for link in root.iter("a"):
                    link.set("target", "_blank")

        md.inlinePatterns.register(SimpleTagInlineProcessor(r"(%%)(.+?)%%", "big"), "big", 65)
        md.treeprocessors.register(Links(md), "links", 5)


@pytest.mark.parametrize(
    ("extension", "options", "text"),
    [
        ("admonition", {}, '!!! note "A *b*"\n\n    - a\n        - b\n\n    ```\n    code\n    ```'),
        ("admonition", {}, "- a\n\n    !!! note\n        b\n\n        - c\n\n    d\n\n> !!! tip\n>     e"),
        ("pymdownx.details", {}, '???+ note "a"\n    b\n\n    ??? tip\n\n        ## c\n\nd'),
        (
            "pymdownx.tabbed",
            {},
            '=== "a"\n\n    b\n\n=== "c"\n    ```py\n    d\n    ```\n\n===! "e"\n\n    f',
        ),
        ("pymdownx.quotes", {}, "> [!NOTE]\n> a\n>\n> - b\n\nc\n\n> [!tip]- Title\n> d"),
        ("pymdownx.tasklist", {}, "- [x] a *b*\n- [ ] [c](d)"),
        ("footnotes", {}, "a[^1] [b](c)[^2]\n\n[^1]: b\n\n    c\n\n[^2]: *d*"),
        ("attr_list", {}, "## a {#b}\n\n[c](d){ .e } ![f](g){ width=1 } [h](i){ data-preview }\n{: j }"),
        ("toc", {"permalink": "#", "baselevel": 2}, "[TOC]\n\n# a\n\n## b `c`\n\n## b `c`"),
        ("md_in_html", {}, '<div class="grid" markdown>\n- *a*\n\n<div markdown>\n## b\n</div>\n</div>\n*c*'),
        ("md_in_html", {}, '<figure markdown="span">\n![a](b)\n<figcaption>c</figcaption>\n</figure>'),
        (
            "md_in_html",
            {},
            "<details markdown>\n<summary>a</summary>\n**b**\n</details>\n\n<p markdown>*c*</p>",
        ),
        ("md_in_html", {}, "<div>\n*a*\n<pre>\n- b\n</pre>\n</div>\n\n<!--\n\n<div>\n\n-->\n\n*a*"),
        ("md_in_html", {}, "<table>\n\n    <tr><td>*a*</td></tr>\n</table>\n\n<br>\n**b**"),
        ("tables", {}, "| a | b |\n|:-:|--:|\n| `c|d` | [e](f g.md) |"),
        ("pymdownx.blocks.admonition", {}, "/// note | A *b*\n    attrs: {id: c}\n\n## d\n\n- e\n///\n\nf"),
        ("pymdownx.blocks.tab", {}, "//// tab | a\n/// tip\nb\n///\n////\n\n//// tab | c\n```\nd\n```\n////"),
        ("pymdownx.blocks.details", {"types": ["note"]}, "/// note | a\nb\n///"),
        ("pymdownx.blocks.caption", {}, "![a](b)\n/// caption\nc\n///"),
        ("pymdownx.blocks.html", {}, "/// html | div.a\n*b*\n///"),
        ("abbr", {}, "The *W3C* and [W3C](a).\n\n*[W3C]: A consortium"),
        ("def_list", {}, "a\n:   b [c][d]\n\n    e\n\n    - f\n\n`g`\n\n:   h\n\n[d]: /i"),
        ("extra", {}, "a\n: b\n\n```\nc\n```\n\n<div markdown>\n*d*\n</div>"),
        ("nl2br", {}, "a\n*b*\n[c](d)"),
        ("smarty", {}, '"a *b*" -- `"c"` \\"d'),
        ("wikilinks", {}, "[[a b]] and [c](d)"),
        ("pymdownx.arithmatex", {"generic": True}, "$a*b*[c](d)<e>$ \\(f\\) [g](h)\n\n$$\ni_j\n$$"),
        ("pymdownx.betterem", {}, "***a** b* [c](d)"),
        ("pymdownx.caret", {}, "^^a **b** [c](d)^^ e^2^"),
        ("pymdownx.critic", {}, "a {--b--} {++*c*++}"),
        ("pymdownx.emoji", {}, "## :smile: a\n\n[:smile: *b*](c){ .d } `:smile:`"),
        ("pymdownx.fancylists", {}, "a) b\nb) c"),
        ("pymdownx.highlight", {"anchor_linenums": True}, '```py linenums="1" title="a"\nb\n```\n\n    c'),
        ("pymdownx.inlinehilite", {}, "`#!py a()` and `b` [`c`](d)"),
        ("pymdownx.keys", {}, "++ctrl+alt+del++"),
        ("pymdownx.magiclink", {}, "https://a.example/b_c_d [https://e.example](f) <https://g.example>"),
        ("pymdownx.mark", {}, "==a [b][] <i>c</i>==\n\n[b]: d"),
        ("pymdownx.progressbar", {}, '[=50% "a"]'),
        ("pymdownx.smartsymbols", {}, "(c) --> *1/2*"),
        ("pymdownx.snippets", {"base_path": "."}, '```\n--8<-- "LICENSE:1:1"\n```\n\n--8<-- "LICENSE:1:3"'),
        ("pymdownx.superfences", {"preserve_tabs": True}, "```\n\ta\n```\n\n```{.py #b}\nc\n```"),
        ("pymdownx.tilde", {}, "~~a [b](c)~~ ~5 and ~6"),
        (f"{__name__}:Shouting", {}, "%%a *b*%% [c](d)\n\n- [e](f)"),
    ],
)
def test_an_extension_gives_what_it_gives_in_mkdocs(extension, options, text):
    names, settings = with_defaults([*BUILT_IN, extension], {extension: options})
    names = [Shouting() if name.endswith("Shouting") else name for name in names]
    expected = Markdown(extensions=names, extension_configs=settings).convert(text)
    assert tidy(HtmlConverter(names, settings).convert(text)[0]) == tidy(expected)


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**注意：**请", "<strong>注意：</strong>请"),
        ("**本文（体）**を**定義**し", "<strong>本文（体）</strong>を<strong>定義</strong>し"),
        ("是**「a」**的 `）**中`", "是<strong>「a」</strong>的 <code>）**中</code>"),
        ("**API(앱)**는 **`a`**를", "<strong>API(앱)</strong>는 <strong><code>a</code></strong>를"),
        ("**Note:**text", "<strong>Note:</strong>text"),
    ],
)
def test_emphasis_needs_no_space_after_punctuation(text, html):
    assert as_on_the_site(text) == f"<p>{html}</p>"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            '<ParamField path="a_b" type="integer" required>\n    c\n</ParamField>',
            "a_b · integer · required c",
        ),
        ("<ResponseField name='a' default={3} on={() => b} icon='c' />", "a · default: 3"),
        ('<Card\n  title="a *b* <c>"\n  href="d e.md"\n>\nf\n</Card>', "a *b* &lt;c&gt; f"),
        ('<Frame caption="a">\n<Image src="b.png" alt="c" />\n</Frame>', "a"),
        ("<Warning>**a**</Warning>\nb", "a b"),
    ],
)
def test_a_component_keeps_the_text_of_its_attributes(text, words):
    assert " ".join(tidy(as_on_the_site(text, mdx=True))[1]) == words


def test_a_component_stays_in_its_list_item():
    content = as_on_the_site("1. a\n\n   <Note>\n       b\n   </Note>\n\n2. c", mdx=True)
    assert [tag for tag, _ in Tags(content).all] == ["ol", "li", "p", "div", "p", "li", "p"]


def test_the_source_of_a_diagram_is_not_searched():
    content = as_on_the_site("# a\n\n```mermaid\ngraph LR\n  B --> C\n```\n\nThree paths.")
    assert [passage.text for passage in make_body(content, []).passages] == ["Three paths."]


@pytest.mark.parametrize(
    ("written", "addresses"),
    [
        ("See https://a.org/b_c_d?e=1&f=2.", ["https://a.org/b_c_d?e=1&f=2"]),
        ("(www.a.org/b_(c)), or **http://a.org**!", ["http://www.a.org/b_(c)", "http://a.org"]),
        (
            "https://a.org/__init__.py _www.a.org/?q=*x*y_",
            ["https://a.org/__init__.py", "http://www.a.org/?q=*x*y"],
        ),
        ("请看https://a.org/文档。然后", ["https://a.org/文档"]),
        ("Write to me@a.org, not to git@a.org:b or pkg@1.2.3.", ["mailto:me@a.org"]),
        ('[https://a.org](b) <a href="c">www.a.org</a> `https://a.org` <b title="> www.a.org">', ["b", "c"]),
        ("```mermaid\nclick a https://a.org\n```\n\n    https://a.org\n\nhttps:// www.", []),
    ],
)
def test_a_bare_address_becomes_a_link(written, addresses):
    assert Tags(HtmlConverter(*with_defaults([], {})).convert(written)[0]).values("href") == addresses
