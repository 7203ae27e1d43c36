"""Turns the paths on a command line into pages."""

import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language, canonical_tag
from specmill.docs.page import Page
from specmill.docs.tree import Tree


def locate(tree: Tree, path: Path) -> tuple[Language | None, str]:
    """The language of a path, which need not exist, and its name there. No language for `docs/` itself."""
    docs = tree.repo.docs_dir.resolve()
    real = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    if not real.is_relative_to(docs):
        fix = "Name a page or folder such as docs/ja/index.md."
        raise SpecmillError(Finding("path-outside-docs", "This is not under docs/.", path, fix=fix))
    steps = [unicodedata.normalize("NFC", step) for step in real.relative_to(docs).parts]
    if not steps:
        return None, ""
    if tag := canonical_tag(steps[0]):
        return tree.languages.get(tag) or Language(tag, steps[0]), "/".join(steps[1:])
    if not tree.languages.base.folder:
        return tree.languages.base, "/".join(steps)
    message, fix = f"{steps[0]} is not a language tag.", "Name the folder like ja, pt-BR or zh-CN."
    raise SpecmillError(Finding("language-unknown", message, path, fix=fix))


def is_within(name: str, folder: str) -> bool:
    return not folder or name == folder or name.startswith(f"{folder}/")


def select_pages(tree: Tree, paths: Iterable[Path]) -> list[Page]:
    """The pages that the paths name. A folder stands for those in it, and `docs/` for every translation."""
    selected: dict[Page, None] = {}
    for path in paths:
        language, name = locate(tree, path)
        pools = [tree.pages.get(each.tag, {}) for each in ([language] if language else tree.languages.others)]
        found = [
            page
            for pool in pools
            for page in ([pool[name]] if name in pool else pool.values())
            if is_within(page.name, name)
        ]
        if not found:
            close = get_close_matches(name, pools[0], 1) if pools else []
            fix = f"Did you mean {close[0]}?" if close else "Start one with `specmill translations new`."
            raise SpecmillError(Finding("page-not-found", "There is no page here.", path, fix=fix))
        selected |= dict.fromkeys(found)
    return list(selected)


def select_source(tree: Tree, written: str, path: Path, translations: Sequence[Path]) -> Page:
    """The source that is `written`: a `path` from the current folder, or as front matter would name it."""
    places = [locate(tree, translation) for translation in translations]
    if len({language for language, _ in places}) < len(places):
        raise SpecmillError(
            Finding("usage", "A source has one translation in a language.", fix="Name one page.")
        )
    language, name = places[0] if places else (None, "")
    if path.is_file():
        found, source = locate(tree, path)
        if found == tree.languages.base and source in tree.sources:
            return tree.sources[source]
    elif named := tree.source_index.named(written, language or tree.languages.base, name):
        return tree.sources[named]
    close = get_close_matches(written, tree.sources, 1, 0.5)
    fix = f"Did you mean {tree.repo.relative(tree.sources[close[0]].path)}?" if close else None
    message = f"{written} is not a page of the base language, {tree.languages.base.tag}."
    raise SpecmillError(Finding("source-unknown", message, fix=fix))
