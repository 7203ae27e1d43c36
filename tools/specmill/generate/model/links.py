"""`{@link X}` in descriptions."""

import re
from collections.abc import Callable

from specmill.schema.examples import find_type
from specmill.schema.model import Schema

LINK = re.compile(r"\{@link(?:code|plain)?\s+([^{}\s][^{}]{0,300})\}")
_TARGET_AND_LABEL = re.compile(r"([^\s|]*)\s*\|?\s*(.*)", re.DOTALL)


def read_link(inside: str, schema: Schema) -> tuple[str | None, str]:
    """The target (a type, `Type.field` or a web address, if it is known) and the label."""
    match = _TARGET_AND_LABEL.match(" ".join(inside.split()))
    assert match
    target, label = match.groups()
    if re.match(r"https?://", target):
        return target, label or target
    name, dot, member = target.partition(".")
    if name and re.fullmatch(r"[\w.]*", target) and (known := find_type(schema, name)):
        return known + dot + member, label or known + dot + member
    # Schemas exported from TypeScript run the label into the name: {@link PingRequestping}.
    for end in range(len(target) - 1, 0, -1):
        if (
            target[:end] in schema.types
            and (target[end].islower() or target[end] == "`")
            and len(target) - end > 2
        ):
            return target[:end], f"{target[end:]} {label}".strip()
    return None, label or target


def replace_links(text: str, schema: Schema, spell: Callable[[str | None, str], str]) -> str:
    """The text with each link replaced by `spell(target, label)`."""
    return LINK.sub(lambda match: spell(*read_link(match[1], schema)), text)
