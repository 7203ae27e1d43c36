"""Prints the reference as MDX. It holds no JSX and no expression, so it is plain Markdown too."""

from collections import Counter
from functools import partial

from specmill.core import markdown
from specmill.generate.reference import prose
from specmill.generate.reference.entries import Reference
from specmill.generate.reference.phrases import Speller
from specmill.generate.targets.rendering import render


def mdx_page(reference: Reference) -> str:
    anchors = heading_anchors(reference)
    text = prose.Prose(reference.schema, lambda name: f"#{anchors[name]}")

    def link(name: str) -> str:
        return f"[{name}](#{anchors[name]})"

    return render(
        "schema.mdx.jinja",
        reference=reference,
        prose=text,
        link=link,
        escape=markdown.escape,
        code=prose.code,
        code_block=markdown.code_block,
        spell=Speller(prose.code, link),
        spell_in_table=Speller(partial(prose.code, in_table=True), link),
    )


def heading_anchors(reference: Reference) -> dict[str, str]:
    """Each heading's anchor, as GitHub and rehype-slug number them."""
    taken = Counter(["overview"])
    anchors = {}
    for entry in reference.entries:
        for section in (entry.section, *entry.nested):
            slug = section.name.lower()
            anchors[section.name] = f"{slug}-{taken[slug]}" if taken[slug] else slug
            taken[slug] += 1
    return anchors
