import shutil

import pytest

from specmill.core import cache
from specmill.core.cache import Cache, CachedTable


@pytest.mark.parametrize(
    "damage", [lambda data: data.replace(b"text", b"txet"), lambda data: data[:-1], lambda _: b""]
)
def test_a_damaged_entry_is_computed_again(tmp_path, damage):
    Cache(tmp_path, "job").put("key", "text")
    assert Cache(tmp_path, "job").get("key", str) == "text"
    (entry,) = tmp_path.glob("*/job/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert Cache(tmp_path, "job").remember("key", str, lambda: "fresh") == "fresh"


def test_an_entry_under_another_key_or_from_other_code_is_absent(tmp_path, monkeypatch):
    store = Cache(tmp_path, "job")
    store.put("a", 1)
    store.put("b", 2)
    shutil.copy(*tmp_path.glob("*/job/*"))
    assert [store.get("a", int), store.get("b", int)].count(None) == 1
    monkeypatch.setattr(cache, "code_digest", lambda: "other")
    assert [store.get("a", int), store.get("b", int)] == [None, None]


def test_an_entry_that_does_not_decode_is_computed_again(tmp_path):
    Cache(tmp_path, "job").put("key", True)
    assert Cache(tmp_path, "job").remember("key", int, lambda: 7) == 7


def test_code_in_any_subfolder_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "__file__", str(tmp_path / "core/cache.py"))
    (tmp_path / "a/b").mkdir(parents=True)
    before = cache.code_digest.__wrapped__()
    (tmp_path / "a/b/template.jinja").write_text("")
    assert cache.code_digest.__wrapped__() != before


@pytest.mark.parametrize("writable", [True, False])
def test_a_cache_that_cannot_or_may_not_write_works_in_memory(tmp_path, writable):
    (tmp_path / cache.CACHE_FOLDER).write_text("In the way")
    store = Cache(tmp_path, "job", writable=writable)
    assert (store.put("key", 1), store.get("key", int)) == (1, 1)


def test_a_table_computes_only_what_it_lacks(tmp_path):
    asked = []
    for inputs in ({"a": 1, "b": 2}, {"b": 2, "c": 3}):
        table = CachedTable(Cache(tmp_path, "job"), "doubles", int)
        values = table.get_many(inputs, lambda numbers: asked.append(numbers) or [2 * n for n in numbers])
        table.save()
    assert (asked, values) == ([[1, 2], [3]], {"b": 4, "c": 6})
