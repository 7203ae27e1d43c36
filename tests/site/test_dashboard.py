import json
import re

from tests.site.repos import GUIDE, PAGES, article, build, dead_links, mark, schema
from tests.support import write_tree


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


def test_a_problem_that_is_found_in_english_is_also_told_in_the_translators_language(tmp_path):
    files = {f"docs/en/{name}.md": "# Home\n" for name in ("index", "broken")}
    files["docs/de/index.md"] = "# Start\n\n<script>run()</script>\n\ntranslated_from: src-0123456789\n"
    build(tmp_path, files | {"docs/de/broken.md": "---\na: [\n---\n"})
    work = article(tmp_path, "de/translations/")
    assert all(words in work for words in ("nur die Skripte", "nur im Front Matter", "nicht lesen"))
    assert 'lang="en" dir="ltr">This has a &lt;script&gt; element' in work
