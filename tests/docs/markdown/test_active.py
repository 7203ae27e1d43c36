from pathlib import Path

import pytest

from specmill.docs.active_content import added_findings, file_finding
from specmill.docs.page import read_outline

PAGE = Path("page.md")
DRAWING = '<svg xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink">\n{}</svg>'


def added(translation, source=""):
    in_translation, in_source = (
        read_outline(f"# T\n\n{text}\n".encode(), PAGE).active for text in (translation, source)
    )
    return [(finding.line, finding.message) for finding in added_findings(in_translation, in_source, PAGE)]


@pytest.mark.parametrize(
    ("text", "line", "what"),
    [
        ("a\n\n<script>alert(1)</script>", 5, "<script>"),
        ("a <SCRIPT SRC=x.js></SCRIPT>", 3, "<script>"),
        ("<div>\n<iframe src='x'></iframe></div>", 4, "<iframe>"),
        ("<object data=x></object>", 3, "<object>"),
        ('<meta http-equiv="refresh" content="0;url=x">', 3, "<meta>"),
        ("<form action=x></form>", 3, "<form>"),
        ("<style>p {}</style>", 3, "<style>"),
        ("<base href=//x.example>", 3, "<base>"),
        ('a <b style="position:fixed">b</b>', 3, "style"),
        ("<img\nsrc=x ONERROR = alert(1)>", 3, "onerror"),
        ("<div onclick='a()'\n\nb", 3, "onclick"),
        ("<!--><script>a</script>-->", 3, "<script>"),
        ("a\n[b](javascript:alert(1))", 4, "javascript:"),
        ("[b][c]\n\n[c]: JaVa&#115;cript:alert(1)", 3, "javascript:"),
        ('<a href=" java&Tab;script:1">b</a>', 3, "javascript:"),
        ("<javascript:alert(1)>", 3, "javascript:"),
        ("[b](data:text/html,x)", 3, "data:"),
        ('*a*{: onmouseover="f({})" }', 3, "onmouseover"),
        ('[a](b){ href="javascript:1" }', 3, "javascript:"),
        ('a\n{: onclick="b" }', 4, "onclick"),
        ('## a { onclick="b" }', 3, "onclick"),
        ('| a |\n|---|\n| b { onclick="c" } |', 5, "onclick"),
        ('```{.py onclick="b"}\nc\n```', 3, "onclick"),
        ('<pre class="a mermaid">graph LR</pre>', 3, "mermaid"),
        ('```mermaid\ngraph LR\nA@{ img: "https://a.example/b" }\n```', 5, "another host"),
        ('- ~~~mermaid\n  graph LR\n  A@{\n   "img":\n    "\\x2f/a.example" }\n  ~~~', 7, "another host"),
        ("```mermaid\nblock\nstyle A fill:U\\52L(//a.example)\n```", 5, "another host"),
        (
            '```mermaid\nsequenceDiagram\nproperties A: {"icon": "http:\\/\\/a.example"}\n```',
            5,
            "another host",
        ),
        ("```mermaid\ngraph LR\nA[<img src='#104;ttp://a.example'>]\n```", 5, "another host"),
    ],
)
def test_active_content_is_found_with_its_line_unless_the_source_has_it(text, line, what):
    [(found_line, message)] = added(text)
    assert found_line == line and what in message
    assert not added(text, source=f"Other words.\n\n{text}")


@pytest.mark.parametrize(
    "text",
    [
        '```mermaid\ngraph LR\nA["Ouvrir une URL(https://a.example)"]\n```',
        '```mermaid\nsequenceDiagram\nA->>B: {"icon": "https://a.example/b.png"}\n```',
        "`<script>` and \\<script> and &lt;script>\n\n```html\n<script>a</script>\n```\n\n    <form>",
        "<!-- <script>a</script> -->",
        "Set { online=true } for <name>.",
        '```mermaid\ngraph LR\n%% img: //a.example\nA["GET https://a.example"] --> B@{ icon: "fa:user" }\n'
        'C@{ img: "c.png" } --> D[<a href="https://a.example">d</a>]\nclick A "https://a.example"\n```',
        '<td style="text-align: right"><input type="checkbox" checked><abbr title="<script>">a</abbr>',
        "[a](mailto:a@b.example) ![b](data:image/png;base64,AA) [c](d.md#javascript:e)",
    ],
)
def test_text_about_active_content_is_none(text):
    assert not added(text)


def test_only_the_wording_of_active_content_may_differ():
    source = '<iframe src="a" title="Film"></iframe>\n\n<script>a()</script>'
    assert not added(source.replace("Film", "Vidéo"), source)
    assert len(added(source.replace('"a"', '"b"').replace("a()", "b()"), source)) == 2


@pytest.mark.parametrize(
    ("name", "translation", "source", "is_refused"),
    [
        ("a.js", "b()", "a()", True),
        ("a.js", "a()\r\n", "a()\n", False),
        ("a.HTML", "<p>a", None, True),
        ("a.css", "p {}", None, True),
        ("a.png", "\x89PNG", None, False),
        ("a.txt", "<script>", None, False),
        ("a.svg", DRAWING.format('<style>a {}</style><text style="fill:red">Hallo</text>'), None, False),
        ("a.svg", DRAWING.format("<script>a()</script>"), DRAWING.format(""), True),
        ("a.svg", DRAWING.format('<g onload="a()"/>'), None, True),
        ("a.svg", DRAWING.format('<g onload="a()">b</g>'), DRAWING.format('<g onload="a()"/>'), False),
        ("a.svg", DRAWING.format('<a x:href="javascript:1" href="#a"/>'), None, True),
        ("a.svg", DRAWING.format('<set attributeName="href" to="javascript:1"/>'), None, True),
        ("a.svg", '<!DOCTYPE a [<!ENTITY b "&#60;script/>">]>' + DRAWING.format("&b;"), None, True),
        ("a.svg", DRAWING.format("<script>a()</script><"), None, True),
        ("a.rss", '\ufeff<?xml-stylesheet href="b.xsl"?><a/>', None, True),
    ],
)
def test_a_translations_own_file(tmp_path, name, translation, source, is_refused):
    (tmp_path / name).write_bytes(translation.encode())
    original = tmp_path / "source"
    original.write_text(source or "")
    assert bool(file_finding(tmp_path / name, original if source else None)) == is_refused
