"""One Markdown file of one language."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from specmill.core.files import digest
from specmill.core.findings import Finding
from specmill.docs.languages import Language
from specmill.docs.markdown.active import Active, active_in_template
from specmill.docs.markdown.document import Part
from specmill.docs.outline import Outline
from specmill.docs.record import Record


@dataclass(eq=False)
class Page:
    """Pages are compared by identity: a tree has one for each file."""

    language: Language
    name: str
    """Its path without the docs' folder and the language, composed (NFC) and with forward slashes."""
    path: Path
    data: bytes
    digest: str
    outline: Outline
    record: Record | None = None
    """None also where the record came along with a copy from another language."""
    source: str | None = None
    """The name of the base page that it translates; its own for a base page; None for an orphan."""
    address: str = ""
    """Its place on the site under its language. A translation has its source's. Empty for the home page."""
    template_syntax: re.Pattern[str] | None = None
    """What the site's plugins would run, if anything."""

    @cached_property
    def template_tags(self) -> list[Active]:
        text = self.data.decode(errors="replace") if self.template_syntax else ""
        return list(active_in_template(text, self.template_syntax))

    @property
    def active(self) -> list[Active]:
        """All its active content."""
        return [*self.outline.active, *self.template_tags]

    @property
    def title(self) -> str:
        return self.outline.title

    @property
    def machine(self) -> bool:
        return self.outline.machine

    @property
    def readable(self) -> bool:
        return bool(self.outline.sections)

    @property
    def fault(self) -> Finding | None:
        """Why the page, or its translation record, cannot be read."""
        return self.outline.fault and replace(self.outline.fault, path=self.path)

    @cached_property
    def parts(self) -> list[Part]:
        """The sections in full. This parses the page again, so it is for the rare case."""
        # The parser is slow to import, and most commands find all they need in the cached outline.
        from specmill.docs.reading import read_parts

        return read_parts(self.data, self.path)

    @cached_property
    def lines(self) -> list[str]:
        return [line.decode(errors="replace") for line in self.data.splitlines()] or [""]

    def with_data(self, data: bytes) -> "Page":
        """The page as it would be with other content."""
        from specmill.docs.reading import read_outline

        outline = read_outline(data, self.path)
        return replace(self, data=data, digest=digest(data), outline=outline, record=outline.record)
