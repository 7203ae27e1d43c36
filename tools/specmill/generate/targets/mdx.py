"""Prints the reference as MDX. It holds no JSX and no expression, so it is plain Markdown too."""

from functools import partial
from textwrap import indent

from specmill.core import markdown
from specmill.core.phrases import Speller, with_long_lists_cut
from specmill.generate import prose
from specmill.generate.reference import heading_anchors
from specmill.generate.targets.rendering import Material


def render(material: Material) -> str:
    reference = material.reference
    anchors = heading_anchors(reference)
    text = prose.Prose(reference.schema, lambda name: f"#{anchors[name]}")

    def link(name: str) -> str:
        return f"[{name}](#{anchors[name]})"

    return material.fill(
        "schema.mdx.jinja",
        reference=reference,
        prose=text,
        link=link,
        list_item=_list_item,
        with_long_lists_cut=with_long_lists_cut,
        escape=markdown.escape,
        code=prose.code,
        code_block=markdown.code_block,
        spell=Speller(prose.code, link),
        spell_in_table=Speller(partial(prose.code, in_table=True), link),
    )


def _list_item(subject: str, blocks: str) -> str:
    """An item that starts with its subject. Only a paragraph can go on in the same line."""
    gap = " " if blocks[:1].isalpha() else "\n\n"
    return "-   " + indent(f"{subject}:{gap}{blocks}" if subject else blocks, "    ").strip()
