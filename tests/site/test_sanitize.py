import pytest

from specmill.docs.parser import parse
from specmill.site.pages.sanitize import sanitized, sanitized_meta
from tests.site.repos import Tags, article, build, text

SOURCE = (
    '<script src="a.js"></script><script>if (a<b) c("</p>")</script><style>p {}</style>'
    '<iframe src="https://films.example/1" title="Film"></iframe>'
    '<form action="/find"><button onclick="go()" style="color: red">Go</button></form>'
    '<my-chart data-of="sales"></my-chart><a href="vscode://open">Open</a>'
)


@pytest.mark.parametrize("source", ["", SOURCE])
@pytest.mark.parametrize(
    "html",
    [
        "<script>EVIL</script>",
        '<script src="EVIL.js"></script>',
        '<script src="a.js" onload="EVIL"></script>',
        "<style>EVIL</style>",
        '<iframe srcdoc="EVIL" src="https://films.example/1"></iframe>',
        '<form action="EVIL"><button formaction="EVIL" onclick="EVIL">a</button></form>',
        '<meta http-equiv="refresh" content="0;url=EVIL"><base href="EVIL"><link href="EVIL">',
        '<object data="EVIL"></object><embed src="EVIL">',
        '<img src=x onerror=EVIL style="EVIL" name="EVIL" data-md-component="EVIL">',
        '<a href="jav&#9;ascript:EVIL">a</a><a href="data:text/html,EVIL">b</a><a href="vscode://EVIL">c</a>',
        '<svg><a xlink:href="javascript:EVIL">a</a><set attributeName="href" to="EVIL"/></svg>',
        "<svg><script>EVIL</script></svg>",
        '<noscript><p title="</noscript><img src=x onerror=EVIL>">',
        "<math><mtext><table><mglyph><style><img src=x onerror=EVIL>",
        "<!--><script>EVIL</script>-->",
        '<pre class="EVIL mermaid"><code>graph LR</code></pre>',
        '<div id="__config" data-a="EVIL">{}</div>',
    ],
)
def test_what_the_source_lacks_is_removed(html, source):
    cleaned = sanitized(html, source)
    assert "EVIL" not in cleaned and "__config" not in cleaned


@pytest.mark.parametrize(
    ("style", "is_kept"),
    [
        ("float:right", True),
        ("Direction: rtl; text-align: right;", True),
        ("max-width: 80%; margin: 0 auto 1em", True),
        ("float:right; position:fixed", False),
        ("margin-top: -50px", False),
        ("margin-left: 9999px", False),
        ("width: 900%", False),
        ("width: 300px; height: auto", True),
        ("height: 1px", False),
        ("float: url(a.png)", False),
        ("float: left/*;*/; background: red", False),
        ("transform: scale(99)", False),
    ],
)
def test_the_site_and_the_report_allow_the_same_styles(style, is_kept):
    html = f'<span dir="ltr" style="{style}">a</span>'
    assert (sanitized(html, "") == html, not parse(html)[0].active) == (is_kept, is_kept)


def test_what_the_source_has_is_kept():
    translated = SOURCE.replace("Film", "Vidéo").replace("Go<", "Los<")
    assert sanitized(translated, SOURCE) == translated


def test_a_script_of_the_source_cannot_be_put_back_inside_an_attribute():
    html = '<svg><![CDATA[><p title="]]><b title=\'"><script src="a.js"></script>\'>'
    assert [tag for tag, _ in Tags(sanitized(html, SOURCE)).all] == ["svg", "b"]


def test_front_matter_of_its_own_is_text():
    loop = ["<b>"]
    loop.append(loop)
    front_matter = {"hero": {"<i>": loop}, "same": "<b>", "template": "redirect.html", "hide": ["toc"]}
    meta = sanitized_meta(front_matter, {"same": "<b>"})
    assert meta["hero"]["&lt;i&gt;"][0] == "&lt;b&gt;"
    assert (meta["same"], meta["hide"], "template" in meta) == ("<b>", ["toc"], False)
    redirect = {"template": "redirect.html", "location": "new/"}
    assert "location" not in sanitized_meta(redirect | {"location": "javascript:1"}, redirect)


def test_a_built_translation_runs_only_what_its_source_does(tmp_path):
    shared = (
        '<script>shared()</script>\n\n- [x] a\n\n=== "b"\n\n    c[^1]\n\n[^1]: d\n\n| e |\n|--:|\n| f |\n\n'
        '??? note "g"\n\n    ```py linenums="1"\n    h\n    ```\n\n```mermaid-like\ni\n```\n'
    )
    added = (
        '\n## Mehr {: id=\'a"onfocus="evil()\' }\n\n[a](javascript:evil()) *b*{: onmouseover="evil()" }\n\n'
        '<a title=" href=index.md onclick=evil() " href="index.md">c</a>\n\n<script>evil()</script>\n'
    )
    front = "---\ntitle: <script>evil()</script>\nrevision_date: <script>evil()</script>\n---\n"
    pages = {
        "docs/en/index.md": f"# Home\n\n{shared}",
        "docs/de/index.md": f"{front}# Start\n\n{shared}{added}",
        "docs/de/nur-hier.md": "# Nur hier\n\n<script>evil()</script>\n",
        "docs/fr/index.md": f"# Home\n\n{shared}",
        "schema/draft/schema.json": '{"$defs": {"A": {"type": "string", "description": "An A."}}}',
        "docs/de/schema.po": 'msgid "An A."\nmsgstr "<script>evil()</script> [Eins](javascript:evil())"\n',
    }
    build(tmp_path, pages)
    assert "Eins" in article(tmp_path, "de/schema/draft/")
    for address in ("de/", "de/nur-hier/", "de/schema/draft/"):
        page = text(tmp_path, address)
        attributes = [pair for _, tag_attributes in Tags(page).all for pair in tag_attributes.items()]
        assert "<script>evil" not in page
        assert not [name for name, value in attributes if name[:2] == "on" or "javascript:" in (value or "")]
    assert "<script>shared()</script>" in article(tmp_path, "de/")

    def body(address):
        content = article(tmp_path, address).partition("<h1")[2]
        return {(tag, *sorted(tag_attributes)) for tag, tag_attributes in Tags(content).all}

    assert body("fr/") >= body("/")


def test_a_translation_includes_no_file_that_its_source_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "mkdocs.yml": "site_name: A\ntheme: material\nmarkdown_extensions: [pymdownx.snippets]\n",
        "key": "hunter2",
        "key.py": "example",
        "de.md": "Baustein",
        "docs/en/index.md": '--8<-- "key.py"\n',
        "docs/de/index.md": "--8<--\nkey.py\nkey\nde.md\n--8<--\n",
    }
    build(tmp_path, files)
    content = article(tmp_path, "de/")
    assert "example" in content and "Baustein" in content and "hunter2" not in content


def test_no_image_from_outside_the_docs_is_put_into_a_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "mkdocs.yml": "site_name: A\ntheme: material\nmarkdown_extensions: [pymdownx.b64]\n",
        "scan.png": "private",
        "docs/en/index.md": "![A scan](scan.png)\n",
    }
    build(tmp_path, files)
    assert "A scan" in article(tmp_path, "/") and "base64" not in article(tmp_path, "/")
