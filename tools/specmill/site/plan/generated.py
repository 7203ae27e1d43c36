"""Plans the pages that the site makes itself: references, changes, lists and the dashboard."""

import posixpath

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.addresses import CHANGES, DASHBOARD, SCHEMA
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import SCHEMA_CATALOG, SPECIFICATION
from specmill.site.plan.edition import Edition, humanized
from specmill.site.plan.schemas import Schemas
from specmill.site.plan.version_list import specification_list
from specmill.translations.po.catalog import shown_descriptions


def add_schema_pages(edition: Edition, schemas: Schemas) -> None:
    """Adds each version's reference and changes. No document can take their addresses."""
    edition.versions[SCHEMA] = schemas.versions
    states = schemas.versions.states
    for version, state in states.items():
        name = edition.version_name(SCHEMA, version)
        edition.add(f"{SCHEMA}/{version}", "reference", edition.say("Schema reference: {0}", name))
        if state != "draft" or len(states) > 1:
            title = edition.say("Changes: {0}", name)
            edition.add(f"{SCHEMA}/{version}/{CHANGES}", "changes", title, folder=False)


def read_descriptions(edition: Edition, tree: Tree) -> list[Finding]:
    """Gives the edition its translations of the schemas' descriptions. Returns what kept it from that."""
    if (edition.tag, SCHEMA_CATALOG) not in tree.catalogs:
        return []
    try:
        edition.descriptions, edition.machine_descriptions = shown_descriptions(tree.repo, edition.language)
    except SpecmillError as error:
        return [error.finding]
    return []


def add_overviews(edition: Edition, tree: Tree) -> None:
    """Adds the pages that list others, wherever no document has taken the address."""
    if edition.versions[SCHEMA].states:
        edition.add(SCHEMA, "versions", edition.say("Schema"))
    edition.versions[SPECIFICATION] = specification_list(tree.repo, edition.documents)
    versions = tuple(f"{SPECIFICATION}/{name}/" for name in edition.versions[SPECIFICATION].states)
    for address in list(edition.pages):
        # A MkDocs site gets only the lists that the menu of versions leads to.
        is_listed = not tree.is_for_mkdocs or (f"{address}/".startswith(versions))
        while is_listed and (address := posixpath.dirname(address)) and address not in edition.pages:
            edition.add(address, "listing", edition.folder_title(address) or humanized(address))
    edition.add("", "listing", edition.say("Home"))
    if tree.languages.others and all(page.kind != "dashboard" for page in edition.pages.values()):
        address = f"{DASHBOARD}-status" if DASHBOARD in edition.pages else DASHBOARD
        edition.add(address, "dashboard", edition.say("Translations"), folder=False)
