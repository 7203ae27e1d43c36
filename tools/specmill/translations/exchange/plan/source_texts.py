"""The sources as blocks, as they are now and as they were when a translation was made."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from specmill.docs.outline import Section
from specmill.docs.reading import read_outline
from specmill.docs.record import Stamp
from specmill.docs.tree import Tree
from specmill.translations.exchange.text.blocks import WrittenBlock
from specmill.translations.exchange.text.splitting import split_document
from specmill.translations.status.earlier import committed_sources
from specmill.translations.status.history import history_of

_RECENT_VERSIONS = 3
"""How far back other pages are searched for a section that came from one of them."""


def by_section(blocks: Iterable[WrittenBlock], sections: Sequence[Section]) -> list[list[WrittenBlock]]:
    """The blocks of each section of a page."""
    starts = [section.line for section in sections[1:]]
    found: list[list[WrittenBlock]] = [[] for _ in sections]
    for block in blocks:
        found[bisect_right(starts, block.line)].append(block)
    return found


class SourceTexts:
    """Reads each state of each source once, for every language."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.history = history_of(tree)
        self.document = cache(lambda page: split_document(page.data, page.path))
        self.sections = cache(lambda page: by_section(self.document(page).blocks, page.outline.sections))
        self._by_hash = cache(self._read)
        self._standing = {
            section.hash: (source, index)
            for source in tree.sources.values()
            for index, section in enumerate(source.outline.sections)
        }

    def earlier(self, names: Sequence[str], stamps: Sequence[Stamp]) -> dict[str, list[WrittenBlock]]:
        """The blocks of each stamped section by its hash, as far as they can be found. `names` are those that
        the source has or had."""
        wanted = {stamp.hash: stamp for stamp in stamps}
        found: dict[str, list[WrittenBlock]] = {}
        source = self._tree.sources.get(names[0])
        if source:
            hashes = (section.hash for section in source.outline.sections)
            found |= zip(hashes, self.sections(source), strict=True)
        missing = wanted.keys() - found.keys()
        for data, path in committed_sources(self._tree, names) if missing else ():
            sections = self._by_hash(data, path)
            # The definition of a link may change while the hash of the section around it does not.
            if missing & sections.keys():
                found |= {
                    key: blocks for key, blocks in sections.items() if _has_markup(blocks) and key in found
                }
                found |= {key: sections[key] for key in missing & sections.keys()}
                missing -= sections.keys()
            if missing <= self._standing.keys():
                break
        for key in missing:
            blocks = self._elsewhere(wanted[key])
            if blocks is not None:
                found[key] = blocks
        return found

    def _elsewhere(self, stamp: Stamp) -> list[WrittenBlock] | None:
        if stamp.hash in self._standing:
            source, index = self._standing[stamp.hash]
            return self.sections(source)[index]
        for source in self._tree.sources.values():
            for data in islice(self.history.versions(source.path), _RECENT_VERSIONS) if self.history else ():
                if stamp.title.encode() in data and stamp.hash in self._by_hash(data, source.path):
                    return self._by_hash(data, source.path)[stamp.hash]
        return None

    @staticmethod
    def _read(data: bytes, path: Path) -> dict[str, list[WrittenBlock]]:
        sections = read_outline(data, path).sections
        blocks = by_section(split_document(data, path).blocks, sections) if sections else []
        return {section.hash: own for section, own in zip(sections, blocks, strict=True)}


def _has_markup(blocks: Iterable[WrittenBlock]) -> bool:
    return any(block.kind == "markup" for block in blocks)
