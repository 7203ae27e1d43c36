import re
import tomllib

import pytest

from specmill.docs.languages import Language
from specmill.generate.reference.phrases import Say
from specmill.site.words.catalogs import LOCALES, words

TAGS = ("zh-CN", "zh-TW", "ja", "ko", "de", "fr", "es", "ru")
SOURCE = "".join(
    path.read_text()
    for pattern in ("**/*.py", "pages/templates/*")
    for path in LOCALES.parents[1].glob(pattern)
)


@pytest.mark.parametrize("tag", TAGS)
def test_every_string_is_translated_with_its_parts_and_none_is_spare(tag):
    catalog = tomllib.loads((LOCALES / f"{tag}.toml").read_text(encoding="utf-8"))
    said = {match[2] for match in re.finditer(r"""\b(?:t|say)\(\s*(["'])(.*?)\1""", SOURCE)}
    assert (said | set(Say)) - catalog.keys() == set()
    assert [key for key in catalog.keys() - said - set(Say) if f'"{key}"' not in SOURCE] == []
    for english, translation in catalog.items():
        assert sorted(re.findall(r"\{.*?\}", translation)) == sorted(re.findall(r"\{.*?\}", english))


@pytest.mark.parametrize(
    ("tag", "field"),
    [
        ("zh", "字段"),
        ("zh-Hans", "字段"),
        ("zh-HK", "欄位"),
        ("zh-Hant", "欄位"),
        ("es-419", "Campo"),
        ("fi", "Field"),
    ],
)
def test_the_closest_language_is_used(tag, field):
    assert words(Language(tag, tag), "Field") == field
