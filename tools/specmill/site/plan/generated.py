"""Plans the pages that the site makes itself: references, changes, lists and the dashboard."""

import posixpath

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.links import DASHBOARD
from specmill.docs.page import SPECIFICATION
from specmill.docs.tree import Tree
from specmill.repo.root import DATE, DRAFT
from specmill.site.plan.edition import CHANGES, SCHEMA, Edition, humanized
from specmill.site.plan.schemas import Schemas
from specmill.translations.po.catalog import catalog_path, description_lookup, is_machine_translated


def add_schema_pages(edition: Edition, schemas: Schemas) -> None:
    """Adds each version's reference and changes. No document can take their addresses."""
    edition.versions[SCHEMA] = schemas.versions
    for version in schemas.versions:
        label = edition.say("Draft") if version == DRAFT else version
        edition.add(f"{SCHEMA}/{version}", "reference", edition.say("Schema reference: {0}", label))
        if version in schemas.dated or (version == DRAFT and schemas.dated):
            title = edition.say("Changes: {0}", label)
            edition.add(f"{SCHEMA}/{version}/{CHANGES}", "changes", title, folder=False)


def read_descriptions(edition: Edition, tree: Tree) -> list[Finding]:
    """Gives the edition its translations of the schemas' descriptions. Returns what kept it from that."""
    repo = tree.repo
    if not repo.holds(catalog_path(repo, edition.language)):
        return []
    try:
        edition.descriptions = description_lookup(repo, edition.language)
    except SpecmillError as error:
        return [error.finding]
    if edition.descriptions:
        edition.machine_descriptions = is_machine_translated(repo, edition.language)
    return []


def add_overviews(edition: Edition, tree: Tree) -> None:
    """Adds the pages that list others, wherever no document has taken the address."""
    if edition.versions[SCHEMA]:
        edition.add(SCHEMA, "versions", edition.say("Schema"))
    for address in list(edition.pages):
        while (address := posixpath.dirname(address)) and address not in edition.pages:
            edition.add(address, "listing", edition.folder_title(address) or humanized(address))
    edition.add("", "listing", edition.say("Home"))
    if tree.languages.others:
        address = f"{DASHBOARD}-status" if DASHBOARD in edition.pages else DASHBOARD
        edition.add(address, "dashboard", edition.say("Translations"), folder=False)
    places = (posixpath.split(address) for address in edition.pages)
    names = [name for folder, name in places if folder == SPECIFICATION]
    edition.versions[SPECIFICATION] = sorted(filter(DATE.fullmatch, names)) + [DRAFT] * (DRAFT in names)
