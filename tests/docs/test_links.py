import pytest
from markdown import Markdown

from specmill.docs.document import slugify, unique_slugs
from specmill.docs.links import Links, anchor_aliases
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from tests.support import write_tree
from tests.translations.samples import FILES, SOURCE, edit

CONCEPTS = "guide/02-concepts.md"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    more = {
        "docs/en/faq/index.md": "# Questions\n\n## Why\n",
        "docs/en/guide/base.png": b"",
        "docs/en/guide/both one.png": b"",
        "docs/ja/guide/both one.png": b"",
        "docs/assets/logo.svg": b"",
        "docs/en/specification/2025-06-01/calls.md": "# Calls",
        "schema/2025-01-01/schema.json": {},
        "schema/draft/schema.json": {},
        "LICENSE": "",
    }
    return read_tree(Repo(write_tree(tmp_path_factory.mktemp("repo"), FILES | more)))


@pytest.mark.parametrize(
    ("target", "kind", "name", "language"),
    [
        ("02-概念.md", "page", CONCEPTS, "ja"),
        ("02-%E6%A6%82%E5%BF%B5.md?x#役割", "page", CONCEPTS, "ja"),
        ("./02-concepts.md#roles", "page", CONCEPTS, "ja"),
        ("02-concepts", "page", CONCEPTS, "ja"),
        ("../02-concepts/", "page", CONCEPTS, "ja"),
        ("/guide/02-concepts/", "page", CONCEPTS, "ja"),
        ("/ja/guide/02-concepts", "page", CONCEPTS, "ja"),
        ("../../en/guide/02-concepts.md#roles", "page", CONCEPTS, "en"),
        ("../faq/#why", "page", "faq/index.md", "ja"),
        ("#discovery", "page", "guide/03-architecture.md", "ja"),
        ("base.png", "file", "guide/base.png", "en"),
        ("both%20one.png", "file", "guide/both one.png", "ja"),
        ("../../assets/logo.svg", "file", "assets/logo.svg", ""),
        ("../../../schema/draft/schema.ts", "generated", "schema/draft/schema.ts", "ja"),
        ("../schema/latest/#skill", "generated", "schema/latest", "ja"),
        ("/schema/2025-06-01/", "generated", "schema/2025-06-01", "ja"),
        ("../specification/latest/calls.md", "generated", "specification/latest/calls", "ja"),
        ("../translations.md", "generated", "translations", "ja"),
        ("./", "generated", "guide", "ja"),
        ("../../../LICENSE", "repo", "LICENSE", ""),
        ("mailto:a@example.org", "external", "mailto:a@example.org", ""),
    ],
)
def test_where_a_link_leads(tree, target, kind, name, language):
    links, page = Links(tree), tree.pages["ja"]["guide/03-設計.md"]
    resolved = links.resolve(page, target)
    assert (resolved.kind, resolved.name, resolved.language) == (kind, name, language)
    assert links.fault(page, target) is None


@pytest.mark.parametrize(
    "target",
    [
        "02-Concepts.md",
        "../02-concepts.md",
        "../faq/#なぜ",
        "/schema/1999-01-01/",
        "../../../../../..",
        "a%00b",
    ],
)
def test_broken_links(tree, target):
    assert Links(tree).fault(tree.pages["ja"]["guide/03-設計.md"], target)


def test_a_fallback_page_links_within_the_readers_language(tree):
    assert Links(tree).resolve(tree.sources[CONCEPTS], "both%20one.png", "ja").language == "ja"


def test_source_anchors_land_on_the_same_section_of_an_outdated_page(marked):
    edit(marked, SOURCE, "## Discovery", "## Preface\n\n```\nnew\n```\n\n## Discovery")
    edit(marked, SOURCE, "## Limits", "## Bounds")
    tree = read_tree(Repo(marked))
    assert anchor_aliases(tree, tree.pages["ja"]["guide/03-設計.md"]) == {
        "architecture": "設計",
        "discovery": "発見",
        "bounds": "制限",
        "limits": "制限",
    }


@pytest.mark.parametrize(
    ("title", "slug"),
    [
        ("5.1 Обзор, цели", "51-обзор-цели"),
        ("第5章：概要", "第5章概要"),
        ("हिन्दी", "हिन्दी"),
        ("A & b_c", "a--b_c"),
    ],
)
def test_slugs_are_readable_in_every_script(title, slug):
    assert slugify(title) == slug


def test_repeated_headings_are_numbered_as_the_renderer_numbers_them():
    titles = ["A", "A", "a_1", "?", "?", "A", "B"]
    renderer = Markdown(extensions=["toc"], extension_configs={"toc": {"slugify": slugify}})
    renderer.convert("\n\n".join(f"# {title}" for title in titles))
    assert list(unique_slugs(titles, ())) == [token["id"] for token in renderer.toc_tokens]
