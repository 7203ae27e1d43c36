import re
import subprocess

import pytest

from specmill.docs.languages import Language
from specmill.site.words import LOCALES, THEME_NOTE, built_in_words, english_texts, repo_words
from specmill.translations.po_file import placeholders, read_po
from tests.site.repos import article, build, schema, text
from tests.site.site_words import texts_in_the_code


def test_the_template_lists_what_the_code_says():
    assert english_texts().keys() == texts_in_the_code().keys(), "Run `python -m tests.site.site_words`."


@pytest.mark.parametrize("tag", ["zh-CN", "zh-TW", "ja", "ko", "de", "fr", "es", "ru"])
def test_every_text_is_translated_with_its_placeholders(tag, program):
    path = LOCALES / f"{tag}.po"
    translations = read_po(path).translations()
    assert translations.keys() == {text for text, part in texts_in_the_code().items() if part != THEME_NOTE}
    assert [
        text for text, translation in translations.items() if placeholders(translation) != placeholders(text)
    ] == []
    subprocess.run([program("msgfmt"), "-c", "-o", "-", path], check=True, capture_output=True)


def test_no_korean_particle_has_to_agree_with_a_placeholder():
    """A particle's form depends on the sound before it, which is unknown for a name or a number."""
    particle = re.compile(
        r"""\}[`'"\u2019\u201d]*(?:\(.\)|[은는을를와과으로]|(?:이|가|나|며|면|라|란|랑|이[나며면라란랑고]|예요)(?![가-힣]))"""
    )
    assert list(filter(particle.search, read_po(LOCALES / "ko.po").translations().values())) == []


@pytest.mark.parametrize(
    ("tag", "field"),
    [
        ("zh", "字段"),
        ("zh-Hans", "字段"),
        ("zh-HK", "欄位"),
        ("zh-Hant", "欄位"),
        ("es-419", "Campo"),
        ("ru-Latn", None),
        ("fi", None),
    ],
)
def test_the_closest_language_in_the_same_script_is_used(tag, field):
    assert built_in_words(Language(tag, tag)).get("Field") == field


def catalog(**entries):
    return "".join(
        f'msgid "{english}"\nmsgstr "{translation}"\n\n' for english, translation in entries.items()
    )


def test_a_repo_adds_and_corrects_words(tmp_path):
    finnish = {"Link to this section": "Linkki <b>", "Table of contents": "<i>Sisus", "Field": "Kenttä"}
    files = {
        "schema/draft/schema.json": schema(),
        "docs/en/index.md": "# Home\n\n## Part\n",
        "docs/fi/site.po": "\ufeff" + catalog(**finnish).replace("\n", "\r\n"),
        "docs/de/site.po": catalog(Field="Attribut"),
    }
    assert build(tmp_path, files).findings == []
    assert 'title="Linkki &lt;b&gt;"' in article(tmp_path, "fi/")
    assert "i\u203aSisus" in text(tmp_path, "fi/")
    assert "Kenttä" in article(tmp_path, "fi/schema/draft/")
    assert all(word in article(tmp_path, "de/schema/draft/") for word in ("Attribut", "Beschreibung"))
    assert not (tmp_path / "site/de/site.po").exists()

    build(tmp_path, {"docs/de/site.po": catalog(Field="Eigenschaft")})
    assert "Eigenschaft" in article(tmp_path, "de/schema/draft/")


@pytest.mark.parametrize(
    ("content", "rule", "cause"),
    [
        (catalog(Feild="Attribut"), "site-words", "never says"),
        (catalog(**{"New in {0}": "Neu"}), "site-words", "placeholders"),
        (catalog(**{"New in {0}": "{0} {0.__class__}"}), "site-words", "placeholders"),
        (catalog(Field="{"), "site-words", "placeholders"),
        ("nonsense", "po-invalid", "Not a PO file"),
    ],
)
def test_a_faulty_entry_is_named_and_not_used(tmp_path, content, rule, cause):
    path, findings = tmp_path / "site.po", []
    path.write_text(content)
    assert repo_words(path, findings) == {}
    assert [(finding.rule, finding.line, cause in finding.message) for finding in findings] == [
        (rule, 1, True)
    ]
