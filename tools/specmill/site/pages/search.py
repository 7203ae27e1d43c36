"""The search index of one language. `theme/assets/specmill/search.js` reads it."""

from collections.abc import Iterable

import msgspec

from specmill.site.pages.body import Passage
from specmill.site.plan.edition import SitePage
from specmill.site.plan.versions import standing, versions_in_order
from specmill.site.words.catalogs import language_name

INDEX = "search/search_index.json"

_LAST_TIER = 10_000


def search_index(pages: Iterable[tuple[SitePage, list[Passage]]]) -> bytes:
    docs = []
    for page, passages in pages:
        if not passages:
            continue
        first, *sections = passages
        title = first.title or page.title
        if page.document and (name := standing(page)) in ("draft", "superseded"):
            title += f" · {page.edition.say('Draft') if name == 'draft' else page.version}"
        docs.append({"location": page.url, "title": title, "text": first.text, "tier": _tier(page)})
        if page.content_language != page.edition.language:
            docs[-1]["language"] = language_name(page.content_language, page.edition.language)
        docs += [
            {"location": f"{page.url}#{section.anchor}", "title": section.title, "text": section.text}
            for section in sections
        ]
    return msgspec.json.encode({"docs": docs})


def _tier(page: SitePage) -> int:
    """Every match of a lower tier is listed first. The latest version shares the lowest."""
    if page.kind in ("listing", "versions", "changes"):
        return _LAST_TIER
    return versions_in_order(page.edition, page.section).index(page.version) if page.version else 0
