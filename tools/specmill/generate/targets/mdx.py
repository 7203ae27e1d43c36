"""Prints the reference as MDX. It holds no JSX and no expression, so it is plain Markdown too."""

from functools import partial
from textwrap import indent

from specmill.core import markdown
from specmill.core.phrases import Speller, with_long_lists_cut
from specmill.generate import prose
from specmill.generate.reference import heading_anchors
from specmill.generate.targets import Context


def render(context: Context) -> str:
    reference = context.reference()
    anchors = heading_anchors(reference)

    def link(name: str) -> str:
        return f"[{name}](#{anchors[name]})"

    return context.fill(
        "schema.mdx.jinja",
        reference=reference,
        prose=prose.Prose(reference.schema, lambda name: f"#{anchors[name]}"),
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
    """Prints a list item that starts with its subject. Only a paragraph can continue on the same line."""
    gap = " " if blocks[:1].isalpha() else "\n\n"
    return "-   " + indent(f"{subject}:{gap}{blocks}" if subject else blocks, "    ").strip()
