import pytest

from specmill.adoption.docs_layouts import guess_docs
from specmill.docs.tree import read_tree
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import Repo
from tests.support import write_tree

I18N = "plugins: [i18n: {languages: [{locale: de, default: true}, {locale: fr}]}]"


@pytest.mark.parametrize(
    ("paths", "mkdocs", "expected"),
    [
        ("README.md tests/docs/a.md vendor/x/docs/a.md .github/docs/a.md sdk/README.md", "", []),
        ("docs/schema.md README.md", "", [("docs", "en", True)]),
        ("docs/en/blueprint/a.md docs/ja/blueprint/a.md", "", [("docs/{lang}", "en ja", True)]),
        ("docs/a.md docs/examples/b.md docs/ja/a.md", "", [("docs/{lang}", "en ja", True)]),
        ("docs/en/docs/a.md docs/de/docs/a.md docs/de/notes.md", "", [("docs/{lang}/docs", "en de", False)]),
        ("docs/index.md docs/index.fr.md docs/node.js.md", "", [("docs", "en fr", False)]),
        ("docs/a.md docs/ts/client.md docs/what.is.md", "", [("docs", "en", True)]),
        ("site/content/ko/a.md site/content/ja/a.md", "", [("site/content/{lang}", "ja ko", False)]),
        ("website/docs/a.md website/blog/b.md", "", [("website/docs", "en", False)]),
        ("spec/a.md spec/b.md docs/a.md", "", [("docs", "en", True), ("spec", "en", False)]),
        ("rfcs/1.md rfcs/2.md rfcs/3.md", "", [("rfcs", "en", False)]),
        ("pages/a.md pages/a.fr.md docs/a.md", f"docs_dir: pages\n{I18N}", [("pages", "de fr", True)]),
    ],
)
def test_each_guess_is_how_the_docs_are_then_read(tmp_path, paths, mkdocs, expected):
    write_tree(tmp_path, dict.fromkeys(paths.split(), "# A\n") | ({"mkdocs.yml": mkdocs} if mkdocs else {}))
    guesses = guess_docs(paths.split(), read_mkdocs_yml(tmp_path))
    assert [(guess.folder, " ".join(guess.languages), guess.is_implied) for guess in guesses] == expected
    for guess in guesses:
        folder = "" if guess.is_implied else f'docs.folder = "{guess.folder}"\n'
        base = f'translations.base = "{guess.base}"\n' if guess.base else ""
        tree = read_tree(Repo(write_tree(tmp_path, {"specmill.toml": folder + base}), saves_cache=False))
        assert tuple(tree.pages) == guess.languages
        assert (sum(map(len, tree.pages.values())), tree.findings) == (guess.pages, [])
