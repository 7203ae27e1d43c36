"""The text of a comment or a docstring, the same in every language."""

from collections.abc import Callable
from textwrap import indent

from specmill.core.phrases import Speller
from specmill.generate.model.links import replace_links
from specmill.generate.reference.remarks import Remarks
from specmill.schema.model import Schema

_SPELL = Speller(code="`{}`".format, link="`{}`".format)


def comment_text(remarks: Remarks, schema: Schema, spell_link: Callable[[str | None, str], str]) -> str:
    """The description, then a Markdown list of what is said of single values and of parts."""
    items = [
        f"{_SPELL(row.value)}{' (deprecated)' if row.deprecated else ''}: {row.description}".removesuffix(
            ": "
        )
        for row in remarks.values
        if row.description or row.deprecated
    ]
    items += [
        f"{_SPELL.sentence(each.subject)}: {each.description}" if each.subject else each.description
        for each in remarks.details
    ]
    listed = "\n".join("- " + indent(item, "  ").lstrip() for item in items)
    return replace_links(f"{remarks.description}\n\n{listed}".strip(), schema, spell_link)
