import re
import unicodedata

import pytest

from tests.support import PROJECT, write_tree
from tests.translations.samples import (
    ENGLISH,
    FILES,
    JAPANESE,
    PAGE,
    SOURCE,
    edit,
    line_of,
    problems_in,
    row_for,
)

DISCOVERY = JAPANESE[JAPANESE.index("## 発見") : JAPANESE.index("## エラー")]
TABLE = JAPANESE[JAPANESE.index("| コード") : JAPANESE.index("```json")]

ERRORS = [
    (DISCOVERY, "", "heading-missing", 5),
    ("## 発見\n\n", "", "heading-missing", 5),
    ("## 発見", "##発見", "heading-missing", 5),
    ("## 制限", "##\u3000制限", "heading-missing", 25),
    ("- `well-known` アドレスに問い合わせる\n", "", "list-item-missing", 9),
    ("- すでに知っているスキルの記述子への直接リンクをたどる\n", "", "list-item-missing", 10),
    ("- すでに", "-すでに", "list-item-missing", 10),
    ("- 100", "・100", "list-item-missing", 11),
    ("| 404 | スキルが不明です |\n", "", "table-row-missing", 17),
    ("| 408 | 呼び出しが長すぎました |\n", "", "table-row-missing", 18),
    ("| 503 | プロバイダーが停止しています |\n", "", "table-row-missing", 19),
    ("| 408 | 呼び", "| 408 呼び", "table-column-missing", 18),
    ("| 408 | 呼び", "| 408 | 余分 | 呼び", "table-column-extra", 18),
    ("| コード | 意味 |", "| コード ｜ 意味 |", "table-missing", 15),
    ('```json\n{"code": 404}\n```\n\n', "", "code-block-missing", 20),
    ('{"code": 404}', '{\n"code"：404}', "json-invalid", 23),
    ("{#errors}", "{#エラー}", "anchor-changed", 13),
    (" {#errors}", "", "anchor-changed", 13),
    ("02-概念.md", "02-ない.md", "link-broken", 7),
    ("#役割", "#ない", "anchor-broken", 7),
    ("記述子の長さ", "![図](figure.png) 記述子の長さ", "image-broken", 27),
]
WARNINGS = [
    ("[概念](02-概念.md#役割)", "概念", "link-missing", 5),
    (DISCOVERY, ENGLISH[ENGLISH.index("## Disc") : ENGLISH.index("## Err")], "untranslated", 5),
]
NOTICES = [
    ("## 制限", "### 制限", "heading-level", 25),
    ("## 制限", "## 訳注\n\n補足です。\n\n## 制限", "heading-extra", 25),
    ("- 100", "- 余分\n- 100", "list-item-extra", 11),
    ("| 408", "| 405 | 余分 |\n| 408", "table-row-extra", 18),
    ("| コード | 意味 |\n|---|---|", "| コード | 意味 | 注 |\n|---|---|---|", "table-column-extra", 15),
    ("記述子の長さ", TABLE + "記述子の長さ", "table-extra", 27),
    ("記述子の長さ", "```\nx\n```\n\n記述子の長さ", "code-block-extra", 27),
    ("- 100", "  - 100", "list-nesting", 5),
    ("記述子の長さ", "!!! note\n\n    記述子の長さ", "admonition-count", 25),
    ("```json", "```yaml", "code-language", 13),
]


@pytest.mark.parametrize(
    ("level", "old", "new", "rule", "line"),
    [
        *(("error", *case) for case in ERRORS),
        *(("warning", *case) for case in WARNINGS),
        *(("notice", *case) for case in NOTICES),
    ],
)
def test_one_fault_gives_one_problem_at_its_line(tmp_path, level, old, new, rule, line):
    assert old in JAPANESE
    assert problems_in(tmp_path, FILES | {PAGE: JAPANESE.replace(old, new)}) == [(level, rule, line)]


def test_the_manual_lists_exactly_the_rules_that_fire():
    manual = (PROJECT / "docs/en/develop/reference/translation-rules.md").read_text()
    table = manual[manual.index("## Structure") :].split("\n## ")[0]
    listed = set(re.findall("`([a-z-]+)`", "".join(re.findall(r"(?m)^\|([^|]*)", table))))
    assert listed | {"untranslated"} == {rule for _, _, rule, _ in ERRORS + WARNINGS + NOTICES} | {
        "image-missing",
        "section-order",
        "beyond-pairing",
    }


def pair(tmp_path, english, japanese, suffix="md"):
    files = {f"docs/en/a.{suffix}": english, f"docs/ja/a.{suffix}": japanese, "docs/en/a.png": b""}
    return problems_in(tmp_path, files, f"docs/ja/a.{suffix}")


@pytest.mark.parametrize(
    ("english", "japanese"),
    [
        ("```mermaid\nA[Client] --> B\n```", "```mermaid\nA[クライアント] --> B\n%% 注\n```"),
        ("```sh\n# Install\n- x\n```", "```sh\n# インストール\n# 続き\n```"),
        ('```json\n{"a": 1} // One\n```', '```json\n{"a": 1} // 一\n```'),
        ("One. Two **3** `x`.", "一。\n\n二、三 `x`。"),
        ("# One\n\n- a\n- b", "<!--\n# One\n{{< note >}}\n- a\n-->\n一\n==\n\n1. あ\n\n* い"),
        ("## Set up", "## 準備 {#set-up}"),
        ("## Set up { #go .wide }", "## 準備 {: #go }"),
        ("## Get /skills/{id}", "## /skills/{id} の取得"),
        ('<a id="x"></a>\n\n## One', '## <a name="x"></a>一'),
        ("| a | b |\n|-|-|\n| `x|y` | z |", "| あ | い |\n|-|-|\n| `x\\|y` | う |"),
        ("# A\n\n```\nx\n```", "# あ\n\n<pre><code>x</code></pre>"),
        ("# A\n\nOne.\n\n## B", "# あ\n\n一。\n\n<h2>い</h2>"),
        ("- a\n    - b", "<ul><li>あ<ul><li>い</li></ul></li></ul>"),
        ('!!! note "One"\n\n    a\n\n    - b', '!!! note "一"\n    あ\n    - い'),
        ('=== "A"\n\n    ```py\n    x\n    ```', '=== "あ"\n    ```py\n    x\n    ```'),
        ("::: tip\n\n| a |\n|-|\n| b |\n\n:::", "::: tip 注\n| あ |\n|-|\n| い |\n:::"),
        ("/// note\n\n- a\n\n///", "/// note | 注\n- あ\n///"),
        ("<div markdown>\n\n- a\n\n</div>", "<div markdown>\n- あ\n</div>"),
        ("[x](https://example.org/en/) ![a](a.png)", "![あ](a.png) [あ](https://example.org/ja/)"),
        ("[x](gone.md) [y](#nowhere)", "[あ](ない.md) [い](#nowhere)"),
        ("## Café & tea\n[x](#café--tea)", "## 茶\n[あ](#cafe-tea)"),
        ("[x](#fn:1)[^1]\n\n[^1]: Note", "[あ](#fn:1)[^1]\n\n[^1]: 注"),
    ],
)
def test_a_good_translation_raises_nothing(tmp_path, english, japanese):
    assert pair(tmp_path, english, japanese) == []


@pytest.mark.parametrize(
    ("english", "japanese", "expected"),
    [
        ("!!! note\n\n    - a\n    - b", "!!! note\n\n    - あ\n    -い", ("error", "list-item-missing", 4)),
        ("[a][r]\n\n[r]: https://example.org", "一\n[あ][r]", ("error", "link-broken", 2)),
        ('# A\n\n<a id="x"></a>', '# あ\n\n<a id="y"></a>', ("error", "anchor-changed", 3)),
        ('<img src="a.png">', '<p>\n<img src="b.png"></p>', ("error", "image-broken", 2)),
        ("!!! note\n\n    One", "一", ("warning", "admonition-count", 1)),
        ("- a\n    - b", "- あ\n- い", ("warning", "list-nesting", 1)),
        ("# A\n\n- a\n- b", "# あ\n\n- あ\n\n## 訳者\n\n- 甲\n- 乙\n- 丙", ("error", "list-item-missing", 4)),
        ("Run:\n\n```\nmake all\n```", "`make all` を実行。", ("notice", "code-block-missing", 1)),
        ("- a\n- b", "- あ\n\nい", ("warning", "list-item-missing", 2)),
        ("# A\n\n![a](a.png)", "# あ", ("warning", "image-missing", 1)),
        ("[a](gone.md)", "[あ](gone.md)\n[い](ない.md)", ("error", "link-broken", 2)),
        ("[a](a.md#nowhere)", "[あ](ない.md#nowhere)", ("error", "link-broken", 1)),
        ("# A\n\n```\nx\n```\n\n## B", "# あ\n\n```\nx\n\n## い", ("error", "heading-missing", 6)),
    ],
)
def test_faults_inside_other_markup(tmp_path, english, japanese, expected):
    assert expected in pair(tmp_path, english, japanese)


def test_indenting_in_mdx_is_layout(tmp_path):
    english = (
        '<Steps>\n  <Step title="A">\n    ## One {/* #one */}\n\n    - a\n    - b\n  </Step>\n</Steps>\n'
    )
    japanese = '<Steps>\n<Step title="あ">\n## 一 {#one}\n- あ\n- い\n</Step>\n</Steps>\n'
    assert pair(tmp_path, english, japanese, "mdx") == []
    assert pair(tmp_path, japanese, english.replace("- b", "-b"), "mdx") == [
        ("error", "list-item-missing", 6)
    ]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: unicodedata.normalize("NFD", text),
    ],
)
def test_every_way_of_saving_reads_the_same(tmp_path, save):
    files = {name: save(text.replace("- すでに", "-すでに")) for name, text in FILES.items()}
    assert problems_in(tmp_path, files) == [("error", "list-item-missing", 10)]


def test_an_outdated_page_is_held_to_the_source_as_it_was_marked(marked, specmill):
    edit(marked, SOURCE, "| 408", "| 405 | The method is wrong |\n| 408")
    edit(marked, SOURCE, "## Limits", "## Retries\n\n- Wait\n\n## Backoff\n\n```\nx\n```\n\n## Limits")
    assert row_for(specmill)["problems"] == []
    edit(marked, PAGE, "## 制限", "## 再試行\n\n- 待つ\n\n## 制限")
    assert row_for(specmill)["problems"] == [], "Work that is half done is not an error."
    edit(marked, PAGE, "| 408 | 呼び出しが長すぎました |\n", "")
    edit(marked, PAGE, "- 100", "-100")
    problems = [(problem["rule"], problem["line"]) for problem in row_for(specmill)["problems"]]
    assert problems == [
        ("list-item-missing", line_of(marked, PAGE, "-100")),
        ("table-row-missing", line_of(marked, PAGE, "| 503")),
    ]


def test_a_link_to_a_section_that_is_not_translated_yet_is_a_warning(marked, specmill):
    edit(marked, "docs/en/guide/02-concepts.md", "protocol.\n", "protocol.\n\n## Trust\n")
    edit(marked, SOURCE, "#roles", "#trust")
    edit(marked, PAGE, "#役割", "#trust")
    assert specmill("translations", "mark", PAGE).exit_code == 0
    assert [(p["level"], p["rule"]) for p in row_for(specmill)["problems"]] == [("warning", "anchor-broken")]


def test_a_link_that_the_source_has_moved_on_from_is_not_an_error(marked, specmill):
    for name in ("docs/en/guide/02-concepts.md", "docs/ja/guide/02-概念.md"):
        (marked / name).unlink()
    edit(marked, SOURCE, " See [the concepts](02-concepts.md#roles).", "")
    assert [problem["level"] for problem in row_for(specmill)["problems"]] == ["warning"]
    edit(marked, PAGE, "02-概念.md", "typo.md")
    assert [problem["level"] for problem in row_for(specmill)["problems"]] == ["error"]


@pytest.mark.parametrize(
    ("content", "rule", "line"),
    [
        (JAPANESE.encode("shift_jis"), "page-encoding", 1),
        ("---\ntitle: 一\nlead: a: b\n---\n" + JAPANESE, "front-matter-invalid", 3),
        ("---\ntitle: 一\n\n# 設計\n", "front-matter-invalid", 1),
        ("---\nlast_synced: 2025-13-45\n---\n", "front-matter-invalid", 1),
        ("---\na: " + "[" * 100_000 + "\n---\n", "front-matter-invalid", 1),
        (b"x" * 5_000_001, "page-too-large", 1),
        ("".join("  " * depth + "- 一\n" for depth in range(600)), "page-too-deep", 51),
        ("".join("    " * depth + "!!! note\n\n" for depth in range(600)), "page-too-deep", 101),
    ],
    ids=range(8),
)
def test_an_unreadable_page_gets_its_own_message(unmarked, specmill, content, rule, line):
    write_tree(unmarked, {PAGE: content})
    assert [(p["level"], p["rule"], p["line"]) for p in row_for(specmill)["problems"]] == [
        ("error", rule, line)
    ]
    assert row_for(specmill, "docs/ja/guide/02-概念.md")["problems"] == []
    assert specmill("translations", "mark", "--force", PAGE).exit_code == 1


def test_an_unreadable_source_is_named_and_nothing_is_current_with_it(marked, specmill):
    write_tree(marked, {SOURCE: ENGLISH.encode("utf-16")})
    assert row_for(specmill)["state"] == "unverified"
    result = specmill("translations", "status", "--fail-on", "error")
    assert (result.exit_code, f"{SOURCE}:1: error: The page is not UTF-8" in result.stdout) == (1, True)
    result = specmill("translations", "diff", PAGE)
    assert (result.exit_code, f"{SOURCE}:1: error: The page is not UTF-8" in result.output) == (2, True)


def sections(*pairs):
    return "".join(f"## {title}\n\n{body}\n\n" for title, body in pairs)


def test_an_abridged_page_is_paired_by_what_survives_translation(tmp_path):
    english = sections(
        ("Start", "- `open_a`\n- `open_b`"), ("Work", "- `send_a`\n- `send_b`\n- `send_c`"), ("End", "Bye.")
    )
    japanese = sections(("作業", "- `send_a`\n- `send_c`"), ("終了", "さようなら。"))
    assert pair(tmp_path, english, japanese) == [
        ("error", "heading-missing", 1),
        ("error", "list-item-missing", 4),
    ]


def test_sections_that_have_changed_places_are_still_paired(tmp_path):
    english = sections(("Start", "Use `open_a`, 200."), ("End", "Use `close_b`, 404."))
    japanese = sections(("終了", "`close_b`、404。"), ("開始", "`open_a`、200。"))
    assert pair(tmp_path, english, japanese) == [("notice", "section-order", 1)]


def test_a_page_beyond_pairing_is_told_so_once(tmp_path):
    english = sections(*((f"Part {name}", "- One\n- Two\n- Three") for name in "ABCDEFGH"))
    japanese = sections(("概要", "| あ |\n|-|\n| い |"), ("詳細", "```\nx\n```"))
    assert pair(tmp_path, english, japanese) == [("error", "beyond-pairing", 1)]


def test_a_lost_section_and_an_added_one_do_not_shift_those_between(tmp_path):
    items = "- `a_1`\n- `a_2`\n- `a_3`\n- `a_4`"
    english = sections(("Start", "Hello there."), ("Fields", items), ("End", "Bye."))
    japanese = sections(("項目", items), ("訳注", "補足です。"), ("終了", "さようなら。"))
    assert {rule for _, rule, _ in pair(tmp_path, english, japanese)} == {"heading-missing", "heading-extra"}


def test_what_differs_in_a_doubtful_pair_of_sections_is_a_level_lower(tmp_path):
    english = sections(("Start", "- One\n- Two\n- Three"), ("End", "- Four\n- Five\n- Six"))
    problems = pair(tmp_path, english, sections(("概要", "- あ\n- い")))
    assert {(level, rule) for level, rule, _ in problems} == {
        ("error", "heading-missing"),
        ("warning", "list-item-missing"),
    }


def test_sorted_sections_are_paired_by_their_shape(tmp_path):
    bodies = {"a": "```\n.\n```", "b": "- x\n- y", "c": "| x |\n|-|\n| y |"}
    english = sections(*(("Part", bodies[key]) for key in "abc"))
    japanese = sections(*(("部分", bodies[key]) for key in "cab"))
    assert {rule for _, rule, _ in pair(tmp_path, english, japanese)} == {"section-order"}


def test_a_title_is_paired_with_the_title(tmp_path):
    problems = pair(
        tmp_path, "# Guide\n\nUse `a_1` and `b_1`.", "# 手引\n\n## 概要\n\n`a_1` と `b_1` を使う。"
    )
    assert problems == [("notice", "heading-extra", 3)]


@pytest.mark.parametrize(("link", "level"), [("/other.html", "notice"), ("other.md", "error")])
def test_a_form_of_link_that_fails_in_the_sources_too_proves_nothing(tmp_path, link, level):
    files = {"docs/en/b.md": " ".join(f"[{name}](/{name}.html)" for name in "cdef"), "docs/en/a.md": "One."}
    problems = problems_in(tmp_path, files | {"docs/ja/a.md": f"[一]({link})。"}, "docs/ja/a.md")
    assert problems == [(level, "link-broken", 1)]
