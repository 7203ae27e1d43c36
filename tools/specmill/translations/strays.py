"""Active content in what a language has besides the pages of its rows."""

from collections.abc import Iterator, Sequence

from specmill.core.findings import Finding
from specmill.docs.markdown.active import added_findings, file_finding
from specmill.docs.tree import Tree
from specmill.translations.status.states import Row


def stray_findings(tree: Tree, tag: str, rows: Sequence[Row]) -> Iterator[Finding]:
    """Those of its files that are no page, and of the pages that are not tracked but are still published."""
    originals = tree.files[tree.languages.base.tag]
    yield from filter(
        None, (file_finding(path, originals.get(name)) for name, path in tree.files[tag].items())
    )
    tracked = {row.page for row in rows}
    for page in tree.pages[tag].values():
        if page not in tracked:
            source = tree.sources.get(page.source or "")
            yield from added_findings(page.outline.active, source.outline.active if source else (), page.path)
