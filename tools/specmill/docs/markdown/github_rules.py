"""Those of GitHub's rules that Python-Markdown lacks, and that no new layout of the text can supply."""

import re
import string

from markdown import Markdown
from markdown.inlinepatterns import SubstituteTagInlineProcessor
from markdown.preprocessors import Preprocessor

from specmill.site.mkdocs import internals

_AFTER_FENCES_BEFORE_HTML = 22
_AFTER_ESCAPES = 175
_ASKS_FOR_MARKDOWN = re.compile(r"<\w++[^<>]*\smarkdown[\s=>]")
_VERBATIM = "|".join(
    [
        r"<!--.*?(?:-->|\Z)",
        *(rf"<{name}\b.*?(?:</{name}|\Z)" for name in ("pre", "script", "style", "textarea")),
    ]
)
# Nobody means indented HTML that follows other HTML as code, so it goes on past the blank line.
_UP_TO_A_BLANK_LINE = rf"(?:{_VERBATIM}|\n\s*+(?<=[ ]{{4}})(?=<)|(?!\n\n).)*+"


def follow_github(markdown: Markdown) -> None:
    markdown.ESCAPED_CHARS = list(string.punctuation)
    markdown.preprocessors.register(_HtmlBlocks(markdown), "github_html", _AFTER_FENCES_BEFORE_HTML)
    markdown.inlinePatterns.register(SubstituteTagInlineProcessor(r"\\\n", "br"), "break", _AFTER_ESCAPES)
    internals.allow_code_in_link_labels(markdown)
    internals.keep_text_in_braces(markdown)


class _HtmlBlocks(Preprocessor):
    """A block of HTML ends at a blank line, not at its closing tag, so `<details>` can hold Markdown."""

    def __init__(self, markdown: Markdown) -> None:
        super().__init__(markdown)
        opening = rf"</?(?:{'|'.join(markdown.block_level_elements)})(?=[\s/>])"
        self._block = re.compile(
            rf"^ {{0,3}}(?:{_VERBATIM}|({opening}{_UP_TO_A_BLANK_LINE}))", re.I | re.M | re.S
        )

    def run(self, lines: list[str]) -> list[str]:
        text = "\n".join(lines)
        # A page with `<div markdown>` was written for Python-Markdown's own rule.
        return (
            lines if _ASKS_FOR_MARKDOWN.search(text) else self._block.sub(self._set_aside, text).split("\n")
        )

    def _set_aside(self, block: re.Match[str]) -> str:
        return f"\n{self.md.htmlStash.store(block[1])}\n" if block[1] else block[0]
