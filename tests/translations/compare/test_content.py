import re

import pytest

from tests.support import PROJECT, write_tree
from tests.translations.samples import checked, line_of, problems_in, report, row_for

ENGLISH = """\
# Calls

The provider answers with HTTP 202 and sets `status_url` in the reply, which is a {@link Reply}.

A consumer MUST NOT send the same request again after the reply has arrived.
It SHOULD read https://example.org/retries first.

```json
{"timeout_ms": 5000,
 "retry": true, "note": "Wait"}
```

## Limits

Each call has a time limit, and the provider ends the call when that limit has passed.
It then frees all that the call has held, and tells the consumer why it has ended.
The consumer can then decide whether it wants to make the call again.
"""
FIRST = "Der Anbieter antwortet mit HTTP 202 und setzt `status_url` in der Antwort, einer {@link Reply}."
SECOND = """\
Ein Konsument DARF dieselbe Anfrage NICHT (MUST NOT) erneut senden, wenn die Antwort da ist.
Er SOLLTE (SHOULD) zuerst https://example.org/retries lesen."""
LIMITS = """\
Jeder Aufruf hat ein Zeitlimit, und der Anbieter beendet den Aufruf, sobald es abgelaufen ist.
Dann gibt er alles frei, was der Aufruf belegt hat, und nennt dem Konsumenten den Grund dafür.
Der Konsument kann dann entscheiden, ob er den Aufruf wiederholen möchte."""
GERMAN = f"""\
# Aufrufe

{FIRST}

{SECOND}

```json
{{"timeout_ms": 5000,
 "retry": true, "note": "Warten"}}
```

## Grenzen

{LIMITS}
"""
LISTING = "{% highlight sh %}\nmake\n\nif this and that then you can stop\n{% endhighlight %}"
IMPORTS = "import one from './one.js';\nimport two from './two.js';"
NOTE = "We should say more than this, and you can add it."
PAGE = "docs/de/a.md"
FILES = {"docs/en/a.md": ENGLISH, PAGE: GERMAN}

FAULTS = [
    ("202", "200", "error", "number-changed", 3),
    ("HTTP 202", "HTTP", "error", "number-missing", 3),
    ("status_url", "status_adresse", "error", "inline-code-changed", 3),
    ("`status_url`", "etwas", "warning", "inline-code-missing", 3),
    ("@link Reply", "@link Antwort", "error", "type-link-changed", 3),
    ("{@link Reply}", "Meldung", "error", "type-link-missing", 3),
    ("{@link Reply}", "Reply", "error", "type-link-missing", 3),
    ("NICHT (MUST NOT)", "(MAY)", "error", "keyword-changed", 5),
    ("(SHOULD)", "(MUST)", "error", "keyword-changed", 6),
    (" (MUST NOT)", "", "warning", "keyword-missing", 5),
    ("org/retries", "org/retry", "warning", "url-changed", 6),
    ("https://example.org/retries", "die Anleitung", "warning", "url-missing", 5),
    ("5000", "5", "error", "json-changed", 9),
    ("true", "false", "error", "json-changed", 10),
    ('"note"', '"notiz"', "error", "json-changed", 10),
    (' "retry": true,', "", "error", "json-changed", 8),
    (f"{FIRST}\n\n", "", "error", "paragraph-missing", 3),
    (LIMITS, "Jeder Aufruf hat ein Zeitlimit.", "error", "section-short", 13),
    (LIMITS, ENGLISH.split("\n\n")[-1], "warning", "untranslated", 15),
    (LIMITS, ENGLISH.split("\n\n")[-1].replace("ends", "stops"), "warning", "untranslated", 15),
    (
        LIMITS,
        "각 호출에는 시간 제한이 있으며, 제공자는 제한이 지나면 호출을 끝냅니다.",
        "error",
        "wrong-script",
        15,
    ),
    ("## Grenzen", "## Grenzen\n\n<script>run()</script>", "error", "active-content", 15),
    ("## Grenzen", "## Grenzen\n\n<!-- specmill-ignore number-changed -->", "warning", "ignore-invalid", 15),
    ("## Grenzen", "## Grenzen\n\n<!-- specmill-ignore url-changed: x -->", "warning", "ignore-unused", 15),
]


@pytest.mark.parametrize(("old", "new", "level", "rule", "line"), FAULTS, ids=[case[3] for case in FAULTS])
def test_one_fault_gives_one_problem_at_its_line(tmp_path, old, new, level, rule, line):
    assert old in GERMAN
    assert problems_in(tmp_path, FILES | {PAGE: GERMAN.replace(old, new)}, PAGE) == [(level, rule, line)]


def test_the_manual_lists_exactly_the_rules_that_fire():
    manual = (PROJECT / "docs/en/develop/reference/translation-rules.md").read_text()
    table = manual[manual.index("## Content") :].split("\n## ")[0]
    listed = set(re.findall("`([a-z-]+)`", "".join(re.findall(r"(?m)^\|([^|]*)", table))))
    assert listed == {"term-changed", *(rule for _, _, _, rule, _ in FAULTS)}


def rules(root, tag, source, translation):
    page = f"docs/{tag}/a.md"
    problems = problems_in(root, {"docs/en/a.md": source, page: translation}, page)
    return [(level, rule) for level, rule, _ in problems]


@pytest.mark.parametrize(
    ("tag", "source", "translation"),
    [
        ("de", ENGLISH, GERMAN),
        ("de", ENGLISH, GERMAN.replace(f"{FIRST}\n\n", f"{FIRST} ")),
        ("de", ENGLISH, GERMAN.replace("ist.\nDann", "ist.\n\nDann")),
        ("de", ENGLISH, re.sub(r" \((MUST NOT|SHOULD)\)", "", GERMAN)),
        ("de", "Wait 1,500.5 ms or 3 s, by 2025-10-25.", "Warte 1.500,5 ms oder drei s, bis 25.10.2025."),
        ("fr", "Up to 10,000 calls.", "Jusqu'à 10\u202f000 appels."),
        ("ar", "Up to 250 calls.", "حتى ٢٥٠ استدعاء."),
        ("ja", "Up to 1 million, or 50,000.", "最大100万、または５万。"),
        ("zh-CN", "# Chapter 23", "# 第二十三章"),
        ("de", 'It is a `dict`, or `"gzip"`.', "Es ist ein Wörterbuch oder „gzip“."),
        ("de", "A `list` of `Item`, as a name.", "Eine `list[Item]`, als `name`."),
        ("de", "It MAY wait.", "Das Warten ist OPTIONAL."),
        ("de", "It SHALL send AUTH_REQUIRED.", "Er MUSS (MUST) AUTH_REQUIRED senden."),
        ("ja", "[A](https://en.wikipedia.org/wiki/Skill)", "[あ](https://ja.wikipedia.org/wiki/技能)"),
        ("de", "Use 404.\n\nOr else wait.", "Sonst warte.\n\nOder nimm 404."),
        ("de", '```json\n{"a": 1, "b": "x 2"}\n```', '```json\n{"b": "y 3", "a": 1}\n```'),
        ("de", '```json\n{"a": 1} // "b": 2\n```', '```json\n{"a": 1} // "c": 3\n```'),
        (
            "de",
            "Read it.\n\n{* ../a.py hl[1] and the rest of it *}",
            "Lies.\n\n{* ../a.py hl[1] and the rest of it *}",
        ),
        (
            "de",
            "All of our other languages:\n\n- 日本語のページです",
            "Alle unsere anderen Sprachen:\n\n- 日本語のページです",
        ),
        (
            "ja",
            "| Kind | Limit |\n|-|-|\n| Auth | Most |",
            "| 認証方式 | 最大接続数 |\n|-|-|\n| 認証 | 最大 |",
        ),
        ("sr", "This is one more short sentence here.", "Ovo je još jedna kratka rečenica ovde."),
        ("en-GB", ENGLISH, ENGLISH),
        ("de", *(f"# {title}\n\n- MD5: cae095ba0349bb5bf7026060cc3dd2cd5" for title in "AÄ")),
        ("ru", f"Build it like this:\n\n{LISTING}", f"Соберите его вот таким образом:\n\n{LISTING}"),
        (
            "ru",
            *(
                f'[{text}](#){{ .one .two .three target="_blank" rel="noopener noreferrer" }}'
                for text in "AЯ"
            ),
        ),
        ("ja", "Go.\n\n{{< tabs with all of the usual settings >}}", "行く。\n\n{{< tabs >}}"),
        (
            "ja",
            *(
                f"{text}\n\n<script>let the = this.and(that, you, can, not)</script>"
                for text in ("Go.", "行く。")
            ),
        ),
        ("ja", "See:\n\n- [How you can do it all](#)", "参照:\n\n- [How you can do it all by hand](#)"),
        ("de", "[A](https://example.org/a)", "[Ä](https://docs.example.com/a)"),
        ("de", "[A](https://example.org/a.html)", "[Ä](a.md)"),
        ("de", "Call `run` on port 8080, or `55679`.", "Rufe `run()` auf Port `8080` oder 55679 auf."),
        ("ar", "See `a_b`.", 'انظر <span dir="ltr" style="float:right">`a_b\u200e`</span>'),
        ("ja", "With i18n support.", "国際化に対応。"),
        ("de", f"{IMPORTS}\n\n{ENGLISH}", f"{IMPORTS}\n\n{GERMAN}"),
        ("de", *(f"{text}\n{{% comment %}}\n{NOTE}\n{{% endcomment %}}" for text in (ENGLISH, GERMAN))),
        ("ja", "New: " + ":icon-plus: [a](#) " * 6, ":icon-plus: [あ](#) " * 6),
        ("de", *(f"{text}\ntool run all tests with --watch" for text in (ENGLISH, GERMAN))),
        ("de", f"{NOTE} {NOTE}", "Siehe {{ link }}"),
        ("de", "Open `http://localhost:80`.", "Öffne http://localhost:80."),
        ("de", "The [book](https://example.org/).", "Das Buch (https://example.org/)."),
        ("de", "A picture.", 'Ein Bild. <span style="width: 300px; height: auto"></span>'),
        ("de", "| A | B |\n|-|-|\n| one | |", "| Ä | B |\n|-|-|\n| eins |"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_good_translation_raises_nothing(tmp_path, tag, source, translation):
    assert rules(tmp_path, tag, source, translation) == []


@pytest.mark.parametrize(
    ("tag", "source", "translation", "expected"),
    [
        (
            "de",
            NOTE,
            f"Wir sollten dazu mehr sagen, und du kannst es ergänzen.\n\n_{NOTE}_",
            ("notice", "untranslated"),
        ),
        (
            "de",
            "Go\n\n```\nup\n```\n\n```\nrun\n```",
            "Los\n\n```\nup\nrun\n```",
            ("notice", "code-block-missing"),
        ),
        ("de", "Try 3 times.", "Versuche es 4-mal.", ("warning", "number-changed")),
        ("de", "Wait 100 ms.", "Warte hundert ms.", ("warning", "number-missing")),
        ("de", "Send 100% of it.", "Sende alles.", ("notice", "number-missing")),
        ("de", "See http://localhost:8000/a", "Siehe http://localhost:8001/a", ("warning", "url-changed")),
        ("de", "Wait 2.5 s.", "Warte kurz.", ("warning", "number-missing")),
        ("de", "Run `go <path>`.", "Starte `go <Pfad>`.", ("notice", "inline-code-changed")),
        ("de", "[A](https://example.org/a#b)", "[Ä](https://example.org/a)", ("notice", "url-changed")),
        ("de", "Wait 1.5 s.", "Warte 15 s.", ("error", "number-changed")),
        ("de", "The file `my/file.md`.", "Die Datei `my/datei.md`.", ("notice", "inline-code-changed")),
        ("de", "Open `/en/start`.", "Öffne `/de/start`.", ("notice", "inline-code-changed")),
        ("de", "See `class Cat`.", "Siehe die Klasse `Cat`.", ("notice", "inline-code-changed")),
        ("de", "Call `/v1/cats`.", "Rufe `/v2/cats` auf.", ("error", "inline-code-changed")),
        ("de", "Set `userId`.", "Setze `userID`.", ("warning", "inline-code-changed")),
        ("de", "The size is `max_size`.", "Die Größe ist `max_größe`.", ("warning", "inline-code-changed")),
        ("de", "Use `a >= b`.", "Nimm `a > b`.", ("warning", "inline-code-changed")),
        (
            "de",
            "Use `myCat`.\n\n```\nmyCat\n```",
            "Nimm `meinHund`.\n\n```\nmeinHund\n```",
            ("notice", "inline-code-changed"),
        ),
        (
            "de",
            f"Wait 300 ms.\n\n{NOTE}",
            f"Warte 400 ms. {LIMITS}\n\nWir sollten dazu mehr sagen, und du kannst es ergänzen.",
            ("warning", "number-changed"),
        ),
        ("es", "Name a `server`.", "Nombra un `servidor`.", ("warning", "inline-code-changed")),
        ("de", "[A](https://example.org/a)", "Ä", ("warning", "link-missing")),
        ("de", "[A](https://example.org/a)", "[Ä](https://beispiel.example/a)", ("notice", "url-changed")),
        ("ko", "The provider answers.", "提供方应答这个请求。", ("error", "wrong-script")),
        ("ja", "The provider answers.", "提供方应答这个请求。", ("error", "wrong-script")),
        ("zh-TW", "The provider answers.", "提供方应答这个请求。", ("error", "wrong-script")),
        ("zh-CN", "The provider answers.", "提供者會回應這個請求。", ("error", "wrong-script")),
        ("zh-CN", "The provider answers.", "プロバイダーが応答します。", ("error", "wrong-script")),
        (
            "ru",
            "The provider answers.",
            "Le fournisseur répond à cette requête.",
            ("warning", "wrong-script"),
        ),
    ],
)
def test_only_what_good_translations_never_do_is_an_error(tmp_path, tag, source, translation, expected):
    assert rules(tmp_path, tag, source, translation) == [expected]


def test_a_page_in_another_script_is_told_so_once_and_has_nothing_done(tmp_path, specmill):
    english = "".join(f"## Part {name}\n\nThe provider answers this request.\n\n" for name in "ABC")
    chinese = "".join(f"## 部分 {name}\n\n提供方应答这个请求。\n\n" for name in "ABC")
    write_tree(tmp_path, {"docs/en/a.md": english, "docs/ko/a.md": chinese})
    row = row_for(specmill, "docs/ko/a.md")
    assert [(problem["rule"], problem["line"]) for problem in row["problems"]] == [("wrong-script", 1)]
    assert row["words_left"] == row["words"]


def test_a_finding_quotes_both_texts_and_stops_mark(tmp_path, specmill):
    write_tree(tmp_path, FILES | {PAGE: GERMAN.replace("202", "200")})
    result = specmill("translations", "mark", PAGE)
    assert result.exit_code == 1
    assert "Source, line 3: The provider answers with HTTP 202" in result.stdout
    assert "Translation: Der Anbieter antwortet mit HTTP 200" in result.stdout


def test_a_comment_silences_one_finding_of_its_rule_in_its_section(tmp_path):
    comment = "<!-- specmill-ignore keyword-changed: The local law is stricter. -->\n"
    faulty = GERMAN.replace("(MUST NOT)", "(MAY)").replace("(SHOULD)", "(MUST)").replace("202", "200")
    assert problems_in(
        tmp_path, FILES | {PAGE: faulty.replace("Ein Konsument", comment + "Ein Konsument")}, PAGE
    ) == [
        ("error", "number-changed", 3),
        ("error", "keyword-changed", 7),
    ]
    shown = faulty.replace("Ein Konsument", f"`{comment.strip()}` Ein Konsument") + f"\n{comment}"
    reported = [rule for _, rule, _ in problems_in(tmp_path, FILES | {PAGE: shown}, PAGE)]
    assert reported == ["number-changed", "keyword-changed", "keyword-changed", "ignore-unused"]


@pytest.mark.parametrize("settings", ["", 'preparing = ["de"]', 'untranslated = ["a.md"]'])
def test_nothing_excuses_active_content(tmp_path, specmill, settings):
    script = "\n<!-- specmill-ignore active-content: Harmless. -->\n<script>run()</script>\n"
    write_tree(tmp_path, FILES | {PAGE: GERMAN + script, "docs/de/a.js": "run()"})
    write_tree(tmp_path, {"specmill.toml": f"[translations]\n{settings}"})
    assert specmill("translations", "mark", "--force", PAGE).exit_code == 1
    reported = [
        (finding.path.name, finding.level)
        for finding in checked(tmp_path)
        if finding.rule == "active-content"
    ]
    assert sorted(reported) == [("a.js", "error"), ("a.md", "error")]


@pytest.mark.parametrize(("body", "is_active"), [("", False), ("<p>", True)])
def test_a_file_of_front_matter_alone_is_not_active(tmp_path, specmill, body, is_active):
    write_tree(tmp_path, FILES | {"docs/de/index.html": f"---\nlayout: index\n---\n{body}"})
    output = specmill("translations", "status", "--lang=de", repo=tmp_path).output
    assert ("[active-content]" in output) == is_active


def test_a_changed_section_is_not_held_to_what_the_source_says_now(tmp_path, specmill):
    write_tree(tmp_path, FILES)
    specmill("translations", "mark", PAGE)
    write_tree(tmp_path, {"docs/en/a.md": ENGLISH.replace("202", "201")})
    assert row_for(specmill, PAGE)["problems"] == []
    assert "number-changed" in specmill("translations", "mark", "--unchanged", PAGE).stdout


def test_descriptions_are_held_to_the_same_rules(tmp_path, specmill):
    texts = {"A {@link B}.": "Ein {@link C}.", "At most 300.": "Höchstens 30.", "Up to 64.": "Bis zu 46."}
    entries = [f'msgid "{source}"\nmsgstr "{text}"\n' for source, text in texts.items()]
    entries[2] = f"# specmill-ignore number-changed: It is octal here.\n{entries[2]}"
    definitions = {name: {"description": text} for name, text in zip("ABC", texts, strict=True)}
    catalog = "docs/de/schema.po"
    write_tree(
        tmp_path, FILES | {"schema/draft/schema.json": {"$defs": definitions}, catalog: "\n".join(entries)}
    )
    reported = [(finding.rule, finding.path.name, finding.line) for finding in checked(tmp_path)]
    assert reported == [
        ("type-link-changed", "schema.po", 1),
        ("number-changed", "schema.po", line_of(tmp_path, catalog, "300")),
    ]
    (german,) = report(specmill)["languages"]
    assert (german["errors"], german["descriptions"]["translated"]) == (2, 1)


@pytest.mark.parametrize(
    ("tag", "source", "right", "wrong"),
    [
        ("ja", "25,000", "2万5000", "2万6000"),
        ("ja", "25,000", "2万5,000", "25万"),
        ("ja", "5 million", "500万", "5万"),
        ("ja", "1.3K", "1,300", "1,400"),
        ("ja", "230,000,000", "2億3千万", "2億3百万"),
        ("ja", "500-600 thousand", "50万〜60万", "50万〜70万"),
        ("zh-CN", "25,000", "二万五千", "二万六千"),
        ("ko", "25,000", "2만 5000", "2만 500"),
        ("hi", "150,000", "1,50,000", "15,00,000"),
        ("hi", "150,000", "1.5 लाख", "15 लाख"),
        ("bn", "20 million", "২ কোটি", "২ লাখ"),
        ("ar", "1,500.5", "١٬٥٠٠٫٥", "١٬٦٠٠٫٥"),
        ("de", "2 billion", "2 Milliarden", "2 Billionen"),
        ("de", "2 million", "zwei Millionen", "zwei Milliarden"),
        ("es", "3 billion", "3 mil millones", "3 millones"),
        ("ru", "40,000", "40 тыс.", "40 млн"),
        ("de", "6 PM", "18 Uhr", "19 Uhr"),
        ("de", "6 PM", "18.00 Uhr", "16.00 Uhr"),
        ("de", "6 to 8 p.m.", "18 bis 20 Uhr", "18 bis 21 Uhr"),
        ("ru", "6 PM", "18:00", "18:30"),
        ("fr", "6:30 pm", "18h30", "18h15"),
        ("ja", "6 PM", "午後6時", "午前6時"),
        ("ko", "18:30", "오후 6시 30분", "오전 6시 30분"),
        ("zh-CN", "6:30 PM", "晚上6点半", "晚上7点半"),
    ],
)
def test_numbers_are_compared_by_value(tmp_path, tag, source, right, wrong):
    def kinds_reported(text):
        return [rule.partition("-")[0] for _, rule in rules(tmp_path, tag, f"`a` {source}", f"`a` {text}")]

    assert (kinds_reported(right), kinds_reported(wrong)) == ([], ["number"])


def many(pattern, count=8):
    return "".join(pattern.replace("@", str(number)) for number in range(21, 21 + count))


@pytest.mark.parametrize(
    ("source", "translation", "rule", "remark"),
    [
        (
            "Go.\n\nRun [this](https://example.org/run) in an empty folder:\n\n```\nrun\n```\n\n- Wait",
            "Los.",
            "code-block-missing",
            "3 parts are missing here: see lines 3, 5, 9 of the source",
        ),
        ("# A\n\n" + many("## Step @\n\n", 2), "# Ä", "heading-missing", "2 parts"),
        (
            many("# @\n\nSet `max_age`.\n\n"),
            many("# @\n\nSetze `max_alter`.\n\n"),
            "inline-code-changed",
            "8 f",
        ),
        (many("## Step @\n\n"), many("### Schritt @\n\n"), "heading-level", "see lines 1, 3, 5,"),
        ("Set `a_1`, `b_1` and 300.", "Setze `a_2`, `b_2` und 400.", "number-changed", "3 findings"),
        (many("Set `a_@`.\n\n", 4), many("Setze `b_@`.\n\n", 4), "inline-code-changed", "4 findings"),
        (many("# @\n\nSet `a_@`.\n\n"), many("# @\n\nSetze `b_@`.\n\n"), "inline-code-changed", "8 findings"),
    ],
    ids=["example", "sections", "repeated", "habit", "block", "section", "page"],
)
def test_one_cause_gives_one_finding(tmp_path, specmill, source, translation, rule, remark):
    write_tree(tmp_path, {"docs/en/a.md": source, PAGE: translation})
    (problem,) = row_for(specmill, PAGE)["problems"]
    assert problem["rule"] == rule
    assert remark in problem["message"]


def test_silencing_a_finding_leaves_the_others_of_its_cause(tmp_path):
    comment = "<!-- specmill-ignore number-changed: In miles. -->\n"
    files = {"docs/en/a.md": "Go 80 km.\n\nGo 80 km.", PAGE: f"{comment}Fahre 50 mi.\n\nFahre 50 km."}
    assert problems_in(tmp_path, files, PAGE) == [("error", "number-changed", 4)]


def test_what_a_translator_adds_stops_no_mark_and_hides_no_fault(tmp_path, specmill):
    added = GERMAN.replace("```json", "```\nHinweis\n```\n\n```json") + "\n## Übersetzt von\n\n- Ada\n- Bo\n"
    write_tree(tmp_path, FILES | {PAGE: added})
    assert specmill("translations", "mark", PAGE).exit_code == 0
    problems = problems_in(tmp_path, FILES | {PAGE: added.replace("5000", "50")}, PAGE)
    assert [(level, rule) for level, rule, _ in problems] == [
        ("notice", "code-block-extra"),
        ("error", "json-changed"),
        ("notice", "heading-extra"),
    ]


@pytest.mark.parametrize(
    ("english", "german", "rule"),
    [
        ("Use `def` or `async def`.", "Nimm oder `async def`.", "inline-code-missing"),
        (
            "Set `me`.\n\nWait.\n\nThen read `me`.",
            "Setze `me`.\n\nWarte.\n\nLies dann.",
            "inline-code-missing",
        ),
        ("Set `me`.\n\nThen read `me`.", "Setze `me`.\n\nLies es dann.", None),
        ("1. Wait a while\n2. Ask again", "1. Eine Weile warten\n2.", "paragraph-missing"),
        # The link's definition stands in another section.
        (
            "See [it][a].\n\n# B\n\n[a]: https://a.org",
            "Siehe [da][a].\n\n# C\n\n[a]: https://b.org",
            "url-changed",
        ),
    ],
)
def test_a_loss_is_not_hidden_by_what_stands_elsewhere(tmp_path, english, german, rule):
    files = {"docs/en/a.md": f"# Use\n\n{english}\n", PAGE: f"# Gebrauch\n\n{german}\n"}
    assert [name for _, name, _ in problems_in(tmp_path, files, PAGE)] == [rule] * bool(rule)


def test_active_content_in_a_description_is_an_error(tmp_path):
    entry = '# specmill-ignore active-content: Safe.\nmsgid "A name."\nmsgstr "Ein [Name](javascript:run)."\n'
    schema = {"$defs": {"A": {"description": "A name."}}}
    write_tree(tmp_path, FILES | {"schema/draft/schema.json": schema, "docs/de/schema.po": entry})
    assert [(finding.rule, finding.line) for finding in checked(tmp_path) if finding.level == "error"] == [
        ("active-content", 2)
    ]


def test_many_pages_have_the_same_findings_cold_and_warm(tmp_path, specmill):
    """So many are compared in worker processes."""
    for number in range(100, 170):
        texts = {"en": f"Wait {number} ms.", "de": f"Warte {number + number % 2} ms."}
        write_tree(tmp_path, {f"docs/{tag}/p{number}.md": text for tag, text in texts.items()})
    cold = report(specmill)
    assert [len(row["problems"]) for row in cold["pages"]] == [0, 1] * 35
    assert report(specmill) == cold
