"""What is wrong in the files that a language has besides the pages of its rows and its schema.po."""

from collections.abc import Iterator, Sequence

from specmill.core.findings import Finding
from specmill.docs.markdown.active import added_findings, file_finding
from specmill.docs.tree import Tree
from specmill.translations.status.inspector import inspector_of
from specmill.translations.status.states import Row


def stray_findings(tree: Tree, tag: str, rows: Sequence[Row]) -> Iterator[Finding]:
    """A broken glossary, and active content in files and in pages that are published but not tracked."""
    yield from filter(None, [inspector_of(tree).glossary(tree.languages.require_other(tag)).fault])
    originals = tree.files[tree.languages.base.tag]
    yield from filter(
        None, (file_finding(path, originals.get(name)) for name, path in tree.files[tag].items())
    )
    tracked = {row.page for row in rows}
    for page in tree.pages[tag].values():
        if page not in tracked:
            source = tree.sources.get(page.source or "")
            yield from added_findings(page.outline.active, source.outline.active if source else (), page.path)
