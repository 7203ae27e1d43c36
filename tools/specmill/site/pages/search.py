"""The search index of one language. `theme/assets/specmill/search.js` reads it."""

from collections.abc import Iterable

import msgspec

from specmill.site.pages.body import Passage
from specmill.site.plan.edition import SitePage
from specmill.site.words.catalogs import language_name

INDEX = "search/search_index.json"

_LAST_TIER = 10_000
_WHOLE_REFERENCES = 4
"""Of any older reference, only what no newer one has is found. Dozens of tags would swamp the results."""


def search_index(pages: Iterable[tuple[SitePage, list[Passage]]]) -> bytes:
    """For each page an entry with a `tier`, then one for each of its sections."""
    docs: list[dict[str, object]] = []
    known: set[str] = set()
    for page, passages in sorted(pages, key=lambda pair: _tier(pair[0])):
        if not passages:
            continue
        first, *sections = passages
        if page.kind == "reference" and _tier(page) >= _WHOLE_REFERENCES:
            sections = [section for section in sections if section.title not in known]
        if page.kind == "reference":
            known.update(section.title for section in sections)
        docs.append(_page_entry(page, first))
        docs += [
            {"location": f"{page.url}#{section.anchor}", "title": section.title, "text": section.text}
            for section in sections
        ]
    return msgspec.json.encode({"docs": docs})


def _page_entry(page: SitePage, opening: Passage) -> dict[str, object]:
    edition, title = page.edition, opening.title or page.title
    if page.document and page.version and page.state != "latest":
        title += f" · {edition.version_name(page.section, page.version)}"
    entry: dict[str, object] = {
        "location": page.url,
        "title": title,
        "text": opening.text,
        "tier": _tier(page),
    }
    if page.content_language != edition.language:
        entry["language"] = language_name(page.content_language, edition.language)
    return entry


def _tier(page: SitePage) -> int:
    """Every match of a lower tier is listed first. The latest version shares the lowest."""
    if page.kind in ("listing", "versions", "changes"):
        return _LAST_TIER
    return page.edition.versions[page.section].by_interest.index(page.version) if page.version else 0
