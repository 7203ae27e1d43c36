import json
import unicodedata

import pytest

from specmill.docs.languages import Language
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.translations.inspector import inspector_of
from specmill.translations.report import check_translations
from tests.support import write_tree


def po(entries):
    return "".join(
        f"msgid {json.dumps(a)}\nmsgstr {json.dumps(b, ensure_ascii=False)}\n\n" for a, b in entries.items()
    )


def findings(root, files):
    reported = check_translations(read_tree(Repo(write_tree(root, files))))
    return [(finding.rule, finding.line) for finding in reported]


def pages(source, translation, terms, tag="de"):
    return {
        "docs/en/index.md": f"# A\n\n{source}\n",
        f"docs/{tag}/index.md": f"# B\n\n{translation}\n",
        f"docs/{tag}/glossary.po": po(terms),
    }


@pytest.mark.parametrize(
    ("tag", "term", "allowed", "source", "inflected", "swapped"),
    [
        ("de", "contract", "Vertrag", "Two contracts end.", "Zwei Verträge enden.", "Zwei Abkommen enden."),
        ("de", "language", "Sprache", "A language tag.", "Ein Sprachkürzel.", "Ein Länderkürzel."),
        ("de", "key", "Schlüssel", "The KEY fits.", "Der Hausschlüssel passt.", "Die Taste passt."),
        ("de", "registry", "Registry", "All registries.", "Alle Registries.", "Alle Register."),
        ("de", "index", "Index", "Both indices.", "Beide Indizes.", "Beide Listen."),
        ("de", "call", "Aufruf | aufrufen|ruft", "It calls him.", "Es ruft ihn.", "Es holt ihn."),
        ("de", "path name", "Pfadname", "The path-name.", "Der Pfad-Name.", "Der Wegname."),
        ("de", "gRPC", "gRPC", "Use gRPC here.", "Hier gilt gRPC.", "Hier gilt Fernaufruf."),
        ("es", "call", "invocación", "Two calls.", "Dos INVOCACIONES.", "Dos llamadas."),
        ("es", "registry", "registro", "The registries.", "Los registros.", "Los registry."),
        ("es", "database", "base de datos", "Our databases.", "Las bases de datos.", "Los bancos de datos."),
        ("fr", "channel", "canal", "The channels.", "Les canaux.", "Les chaînes."),
        ("fr", "descriptor", "descripteur", "Its descriptor.", "Son descripteur.", "Sa description."),
        ("pt", "call", "invocação", "Two calls.", "Duas invocações.", "Duas chamadas."),
        ("ru", "error", "ошибка", "No errors.", "Нет ошибок.", "Нет сбоев."),
        ("ru", "list", "список", "In the list.", "В списке.", "В перечне."),
        ("ru", "endpoint", "конечная точка", "No endpoints.", "Нет конечных точек.", "Нет конечных узлов."),
        ("ru", "server", "сервер", "The server's name.", "Имя сервера.", "Имя сервиса."),
        ("pl", "service", "usługa", "In the service.", "W usłudze.", "W serwisie."),
        ("tr", "request", "istek", "Send the request.", "İsteği gönder.", "Talebi gönder."),
        (
            "ko",
            "provider",
            "제공자",
            "From the provider.",
            "제공자에게서 받습니다.",
            "공급자에게서 받습니다.",
        ),
        ("ko", "call log", "호출 기록", "A call log.", "호출기록입니다.", "호출 일지입니다."),
        ("ja", "call", "呼び出し", "Call it.", "それを呼び出す。", "それをコールする。"),
        ("zh-CN", "API key", "API密钥", "An API key.", "一个 API 密钥。", "一个 API 秘钥。"),
        ("ar", "skill", "مهارة", "The skills.", "هذه المهارات.", "هذه القدرات."),
    ],
)
def test_a_term_may_be_inflected_but_not_swapped(tmp_path, tag, term, allowed, source, inflected, swapped):
    for text, expected in (
        (inflected, []),
        (unicodedata.normalize("NFD", inflected), []),
        (swapped, [("term-changed", 3)]),
    ):
        assert findings(tmp_path, pages(source, text, {term: allowed}, tag)) == expected


TERMS = {"skill": "Fertigkeit", "skill index": "Katalog", "index": "Verzeichnis", "REST": "REST"}


@pytest.mark.parametrize(
    ("source", "translation", "lines"),
    [
        ("A skill runs. Each skill ends.", "Eine Fertigkeit läuft. Jede Gabe endet.", [3]),
        ("A skill runs. Each skill ends.", "Eine Gabe läuft. Jede Gabe endet.", [3]),
        ("A skill needs no skill.", "Eine Fertigkeit braucht keine.", []),
        ("A skill runs.\n\nA skill ends.", "Eine Fertigkeit läuft.\n\nEine Gabe endet.", [5]),
        ("The skill index.", "Der Katalog.", []),
        ("The skill index.", "Die Liste.", [3]),
        ("The skill index and a skill.", "Der Katalog und eine Gabe.", [3]),
        ("A skillful rest.", "Eine gute Pause.", []),
        ("See `skill`, skill.json, skill_id.", "Siehe `skill`, skill.json, skill_id.", []),
        ("See [it](https://a.example/skill).", "Siehe [dies](https://a.example/skill).", []),
        ('See <b class="skill">it</b>.', 'Siehe <b class="skill">dies</b>.', []),
        ("```\nskill\n```", "```\nskill\n```", []),
        ("A skill `Fertigkeit`.", "Eine Gabe `Fertigkeit`.", [3]),
        ("The Skill Sharing Kit is new.", "Das Skill Sharing Kit ist neu.", []),
        ("The Skill Index is new.", "Der Skill Index ist neu.", [3]),
        ("- A skill\n- An index", "- Ein Verzeichnis\n- Eine Fertigkeit", []),
        ("- A skill\n- An index", "- Eine Fertigkeit\n- Eine Liste", [4]),
        ("It all starts here. A skill.", "Hier fängt alles erst an.\n\nEine Fertigkeit.", []),
        ("A skill.", "<!-- specmill-ignore term-changed: Another sense. -->\nEine Gabe.", []),
    ],
)
def test_each_block_and_term_gives_one_finding(tmp_path, source, translation, lines):
    assert findings(tmp_path, pages(source, translation, TERMS)) == [("term-changed", line) for line in lines]


def test_text_that_is_outdated_or_untranslated_is_passed_over(tmp_path, specmill):
    english = "Each skill is listed in the file that the provider serves to all of its users."
    rest = (
        "\n\n## B\n\nDieser Absatz ist vollständig übersetzt und lang genug, damit die Seite keine Kopie ist."
    )
    other = "\n\n## B\n\nThis paragraph is translated in full, and so the page is not taken for a copy."
    assert findings(tmp_path, pages(english + other, english + rest, TERMS)) == [("untranslated", 3)]
    write_tree(tmp_path, pages("A thing.", "Eine Sache.", TERMS))
    assert specmill("translations", "mark", "docs/de").exit_code == 0
    assert findings(tmp_path, {"docs/en/index.md": "# A\n\nA skill.\n"}) == []


@pytest.mark.parametrize(
    ("glossary", "expected"),
    [
        (b'\xef\xbb\xbfmsgid "Skill"\r\nmsgstr "Fertigkeit"\r\n', [("term-changed", 3)]),
        ('#, fuzzy\nmsgid "skill"\nmsgstr "Fertigkeit"\n', []),
        ('msgid "skill"\nmsgstr " | "\n\nmsgid "-"\nmsgstr "a"\n', []),
        ('msgid "skill"\nmsgstr "Fertigkeit"\n\nmsgctxt "a"\nmsgid "skill"\nmsgstr "Gabe"\n', []),
        ('msgid "skill"\nmsgstr "Fertigkeit\n', [("po-invalid", 2)]),
    ],
)
def test_the_file_as_users_save_it(tmp_path, glossary, expected):
    files = pages("A skill.", "Eine Gabe.", {}) | {"docs/de/glossary.po": glossary}
    assert findings(tmp_path, files) == expected


@pytest.mark.parametrize(
    ("comment", "translation", "expected"),
    [
        ("", "Eine Fertigkeit.", []),
        ("", "Eine Gabe.", [("term-changed", 2)]),
        ("# specmill-ignore term-changed: Another sense.", "Eine Gabe.", []),
        ("# specmill-ignore term-changed: Another sense.", "Eine Fertigkeit.", [("ignore-unused", 2)]),
    ],
)
def test_descriptions_are_checked_and_a_warm_run_sees_a_new_glossary(
    tmp_path, comment, translation, expected
):
    files = pages("Yes.", "Ja.", {"other": "andere"}) | {
        "schema/draft/schema.json": {"type": "string", "description": "A skill."},
        "docs/de/schema.po": f"{comment}\n{po({'A skill.': translation})}",
    }
    findings(tmp_path, files)
    assert findings(tmp_path, {"docs/de/glossary.po": po(TERMS)}) == expected


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ("", ("en/index.md", "de/index.md", "de/glossary.po")),
        ('[docs]\nfolder = "docs"', ("index.md", "index.de.md", "glossary.de.po")),
    ],
)
def test_the_site_follows_the_glossary_and_does_not_publish_it(tmp_path, specmill, settings, names):
    source, page, glossary = (f"docs/{name}" for name in names)
    write_tree(
        tmp_path, {"specmill.toml": settings, source: "# A\n\nA skill.\n", page: "# B\n\nEine Gabe.\n"}
    )
    for allowed in "Gabe", "Fertigkeit":
        write_tree(tmp_path, {glossary: po({"skill": allowed})})
        assert specmill("site", "build").exit_code == 0
        built = [path.read_text("utf-8") for path in (tmp_path / "site").rglob("*.html")]
        assert any("Fertigkeit" in text for text in built) == (allowed == "Fertigkeit")
        assert not list((tmp_path / "site").rglob("glossary*"))


def test_a_text_names_its_terms_for_a_language_that_has_no_page_yet(tmp_path):
    write_tree(
        tmp_path,
        {
            "docs/en/index.md": "# A\n",
            "docs/it/glossary.po": po({"skill": "abilità|dote", "index": "indice"}),
        },
    )
    inspector = inspector_of(read_tree(Repo(tmp_path)))
    text = "Two _skills_ in the `index`."
    assert inspector.glossary(Language("it", "it")).used_in(text) == {"skill": ("abilità", "dote")}
    assert inspector.glossary(Language("nl", "nl")).used_in(text) == {}


def test_the_source_may_be_in_another_language(tmp_path):
    files = {
        "specmill.toml": '[translations]\nbase = "zh-CN"',
        "docs/zh-CN/index.md": "# 首页\n\n每个技能都有名称。\n",
        "docs/en/index.md": "# Home\n\nEach ability has a name.\n",
        "docs/en/glossary.po": 'msgid "技能"\nmsgstr "skill"\n',
    }
    assert findings(tmp_path, files) == [("term-changed", 3)]
    assert findings(tmp_path, {"docs/en/index.md": "# Home\n\nAll skills have a name.\n"}) == []
