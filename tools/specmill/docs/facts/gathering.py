"""Finds the facts of a section. As that is done for every page, it is read whole, not block by block."""

import re
import zlib

from specmill.docs.facts.blocks import INCLUDES, take_apart
from specmill.docs.facts.scripts import possible_scripts
from specmill.docs.facts.section import CORE_KEYWORDS, JSON_LANGUAGES, Facts, text_lengths
from specmill.docs.markdown.document import Part

_NOT_TEXT = ("```", *INCLUDES)
_PARAGRAPH = re.compile(r"\n(?!#+ |\||:::|///)[^\w\n]*+\w")


def section_facts(part: Part) -> Facts:
    """Those of one section."""
    texts = [text for _, text in part.units if not text.startswith(_NOT_TEXT)]
    prose, literals = take_apart("\n".join(["", *texts]))
    literals += [
        f"{{{zlib.crc32(code.text.encode())}" for code in part.codes if code.language in JSON_LANGUAGES
    ]
    literals += [text for _, text in part.units if text.startswith(INCLUDES)]
    in_ascii, other = text_lengths(prose)
    return Facts(
        "\n".join(sorted(literals)),
        len(_PARAGRAPH.findall(prose)),
        sum(map(CORE_KEYWORDS.__contains__, literals)),
        in_ascii - len(texts),
        other,
        " ".join(sorted(possible_scripts(prose))),
    )
