"""The generated pages that list others: a folder's index, and the versions of the schema."""

from dataclasses import replace

from specmill.docs.addresses import CHANGES, SCHEMA
from specmill.site.pages.body import Body, make_body
from specmill.site.pages.templating import render
from specmill.site.plan.edition import SitePage
from specmill.site.plan.navigation import Item
from specmill.site.plan.planning import Site


def listing_body(site: Site, page: SitePage, tree: Item) -> Body:
    """The list of a folder that has no index. `tree` is that of the page's language."""
    own = next((item for item in tree.walk() if item.page is page), Item(page.title))
    homes = tuple(Item(each.language.name, each.pages[""]) for each in site.editions.values())
    items = [
        replace(item, children=homes) if item.page and item.page.kind == "dashboard" else item
        for item in own.children
    ]
    title = page.title if page.address else site.name
    content = render("listing.html", page.edition, title=title, items=items, root=page.root)
    return make_body(content, [])


def versions_body(site: Site, page: SitePage) -> Body:
    """The table of the schema's versions."""
    edition, schemas = page.edition, site.schemas
    rows = [
        {
            "label": edition.version_label(SCHEMA, version),
            "state": schemas.versions.states[version],
            "tags": schemas.versions.sharers.get(version, []),
            "step": schemas.steps.to(version),
            "is_unreadable": bool(schemas.facts(version).fault),
            "reference": edition.pages[f"{SCHEMA}/{version}"],
            "changes": edition.pages.get(f"{SCHEMA}/{version}/{CHANGES}"),
            "files": schemas.main_files(version)[0],
        }
        for version in schemas.versions.by_interest
    ]
    return make_body(render("versions.html", edition, page=page, rows=rows), [])
