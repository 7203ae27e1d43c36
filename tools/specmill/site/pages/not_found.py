"""The page that a host serves where there is no other."""

from urllib.parse import urlsplit

from specmill.site.pages.templating import render, translator
from specmill.site.plan.edition import Edition
from specmill.site.plan.planning import Site


def not_found_page(site: Site, edition: Edition) -> str:
    """The root's page holds every language, since most hosts serve no other."""
    shown = site.editions.values() if edition is site.base else [edition]
    return render(
        "not-found.html",
        edition,
        site=site,
        editions=[(each, translator(each)) for each in shown],
        root=urlsplit(site.settings.url).path,
        urls=sorted(page.url for page in site.base.pages.values()),
    )
