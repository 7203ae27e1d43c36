import html
import json
import re

import pytest

from tests.site.repos import GUIDE, PAGES, article, build, dead_links, mark, schema
from tests.support import commit_all, write_tree


def test_the_dashboard_shows_the_report_of_the_command(tmp_path, specmill):
    files = PAGES | {
        "schema/draft/schema.json": schema(),
        "docs/ja/guide/03-faq.md": PAGES["docs/en/guide/03-faq.md"],
    }
    mark(write_tree(tmp_path, files), "docs/ja/guide/01-はじめに.md", "docs/ja/guide/02-設計.md")
    broken = PAGES["docs/ja/guide/02-設計.md"].replace("## ", "")
    build(
        tmp_path,
        {"docs/en/guide/01-start.md": GUIDE.replace("Wait", "Pause"), "docs/ja/guide/02-設計.md": broken},
    )
    report = json.loads(specmill("translations", "status", "--format", "json").stdout)
    bars = article(tmp_path, "translations/").partition("sm-grid")[0].split('class="sm-progress"')[1:]
    for language, bar in zip(report["languages"], bars, strict=True):
        assert f"<b>{language['percent']:g}%</b>" in bar
        shown = dict(re.findall(r">([\w ]+): ([\d.]+)%?<", bar))
        assert float(shown["Schema descriptions"]) == language["descriptions"]["percent"] == 0
        names = {
            "Errors": "errors",
            "Words left": "words_left",
            "Missing": "missing",
            "Unverified": "unverified",
        }
        assert {key: int(shown.get(name, 0)) for name, key in names.items()} == {
            key: language[key] for key in names.values()
        }
    assert report["languages"][0]["errors"]

    work = article(tmp_path, "ja/translations/")
    paths = re.findall('class="sm-path">docs/ja/([^<]*)', work)
    assert paths[:2] == ["guide/02-設計.md", "guide/01-はじめに.md"]
    assert paths[-2:] == ["schema.po", "site.po"]
    outdated = next(page for page in report["pages"] if page["state"] == "outdated")
    assert f"translated_from: {outdated['fingerprint']}<" in work
    assert [page for page, _ in dead_links(tmp_path / "site") if "translations" in page] == []


def test_a_page_that_is_kept_off_the_site_is_not_named(tmp_path):
    files = {
        "docs/en/index.md": "# Home\n",
        "docs/en/merger.md": "# Plans\n",
        "docs/de/index.md": "# Start\n",
    }
    build(tmp_path, files | {"mkdocs.yml": "site_name: A\nexclude_docs: merger.md\n"})
    assert not any(
        "merger" in article(tmp_path, address) for address in ("translations/", "de/translations/")
    )


def test_a_problem_that_is_found_in_english_is_also_shown_in_the_translators_language(tmp_path):
    files = {f"docs/en/{name}.md": "# Home\n" for name in ("index", "broken")}
    files["docs/de/index.md"] = "# Start\n\n<script>run()</script>\n\ntranslated_from: src-0123456789\n"
    build(tmp_path, files | {"docs/de/broken.md": "---\na: [\n---\n"})
    work = article(tmp_path, "de/translations/")
    assert all(words in work for words in ("nur die Skripte", "an der falschen Stelle", "nicht lesen"))
    assert 'lang="en" dir="ltr">This has a &lt;script&gt; element' in work


def to_copy(root):
    blocks = re.findall('sm-copy"><pre><code>(.*?)</code>', article(root, "de/translations/"), re.S)
    return list(map(html.unescape, blocks))


@pytest.mark.parametrize(
    ("start", "wanted", "replaces"),
    [
        (None, "@\ntitle: Gate", False),
        ("", "@", False),
        ("---\ntitle: <Tor>\n---\n", "@\ntitle: <Tor>", False),
        ("---\ntitle: Tor\ntranslated_from: src-0123456789\n---\n", "title: Tor\n@", True),
        ("---\ntitle: Tor\n  translated_from: src-0123456789\n---\n", "@\ntitle: Tor", True),
        ("---\ntranslated_from: src-0123456789\n---\n---\ntitle: Tor\n---\n", "@\ntitle: Tor", True),
    ],
    ids=["missing", "none", "other keys", "older line", "indented", "second front matter"],
)
def test_the_front_matter_is_shown_as_it_should_end_up(tmp_path, specmill, start, wanted, replaces):
    files = {"docs/en/index.md": "---\ntitle: Gate\n---\n# Gate\n", "docs/de/.gitkeep": ""}
    build(tmp_path, files | ({} if start is None else {"docs/de/index.md": f"{start}# Tor\n"}))
    _, line, front_matter = to_copy(tmp_path)
    assert front_matter == f"---\n{wanted.replace('@', line)}\n---"
    assert ("ersetzen Sie" in article(tmp_path, "de/translations/")) is replaces
    write_tree(tmp_path, {"docs/de/index.md": f"{front_matter}\n# Tor\n"})
    (page,) = json.loads(specmill("translations", "status", "--format", "json").stdout)["pages"]
    assert (page["state"], page["problems"]) == ("current", [])


def test_the_work_can_be_done_and_reviewed_without_a_terminal(tmp_path, specmill):
    added = "## Keys\n\n1. Turn the <b>key</b>,\n   twice.\n\n| a |\n|---|\n| [b](index.md) |"
    files = {
        "mkdocs.yml": "site_name: A\nrepo_url: https://github.com/a/b\n",
        "docs/en/index.md": "# Gate\n\nIt opens at dawn.\n",
        "docs/en/wall.md": "# Wall\n",
        "docs/de/index.md": "---\ntitle: Tor\n---\n# Tor\n\nEs öffnet\nfrüh am Morgen.\n",
    }
    write_tree(tmp_path, files)
    specmill("translations", "mark", "--machine", "docs/de")
    commit_all(tmp_path)
    build(tmp_path, {"docs/en/index.md": f"# Gate\n\nIt opens at noon.\n\n{added}\n"})
    work = article(tmp_path, "de/translations/")
    assert added in to_copy(tmp_path) and "Es öffnet\nfrüh am Morgen." in work
    for page in (work, article(tmp_path, "de/wall/")):
        assert '"https://github.com/a/b/blob/main/docs/en/wall.md?plain=1"' in page
    assert "machine: true</code> löschen" in work
    assert all(words in article(tmp_path, "translations/") for words in ("a person: 0%", "to review: 1"))

    page = (tmp_path / "docs/de/index.md").read_text()
    build(tmp_path, {"docs/de/index.md": page.replace("title: Tor", "title: Pforte")})
    assert any("title: Pforte" in block for block in to_copy(tmp_path))
    build(tmp_path, {"docs/de/index.md": page.replace("  machine: true\n", "")})
    assert "to-review" not in article(tmp_path, "de/translations/")
