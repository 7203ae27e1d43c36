"""The anchors that a page answers to, beyond those of its own headings."""

from specmill.docs.markdown.slugs import other_spellings, slugify
from specmill.docs.page import Page
from specmill.docs.sections.changes import compare_sections
from specmill.docs.sections.matching import match_sections
from specmill.docs.tree import Tree


def own_anchors(page: Page) -> set[str]:
    """The ids of the page's headings, and those that it writes on anything else."""
    return {section.anchor for section in page.outline.sections} | set(page.outline.anchors)


def anchor_aliases(tree: Tree, page: Page) -> dict[str, str]:
    """For each further id, the page's own heading that it stands for: the anchors of the source, now and
    when the page was marked, and the spellings of other tools."""
    source = tree.sources.get(page.source or "")
    pairs: list[tuple[str, str]] = []
    sections = page.outline.sections
    if source and source is not page and source.readable and page.readable:
        current = source.outline.sections
        slots = compare_sections(page.record.sections if page.record else current, current)
        matched = [
            (slot, sections[index].anchor)
            for slot, index in match_sections(page, source, slots)
            if slot and index
        ]
        pairs += [(slot.new.anchor, own) for slot, own in matched if slot.new]
        pairs += [
            (slot.old.explicit_anchor or slugify(slot.old.title), own)
            for slot, own in matched
            if slot.old and slot.changed
        ]
    written = [*pairs, *((section.anchor, section.anchor) for section in sections[1:])]
    pairs += [(other, own) for anchor, own in written for other in sorted(other_spellings(anchor))]
    pairs += page.outline.bare_anchors
    taken = own_anchors(page)
    aliases: dict[str, str] = {}
    for alias, own in pairs:
        if alias not in taken:
            aliases.setdefault(alias, own)
    return aliases
