"""Adds the editor in which a reader tries a document: a script on some pages, and the files that it loads.

A page offers it with `data-try="Type"`, on a type's section or on the `<details>` around a document. Where
that document is shown cut short, `data-uncut` has all of it.
"""

import json
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup

from specmill.core.files import digest
from specmill.core.findings import Finding
from specmill.core.phrases import Join
from specmill.docs.links import SCHEMA
from specmill.schema.validation import Why
from specmill.site.npm import VALIDATOR
from specmill.site.pages.templating import Body, render
from specmill.site.plan.planning import Edition, Site, SitePage
from specmill.site.plan.schemas import identities

ADDRESS = "assets/specmill/editor"

_ASSETS = Path(__file__).with_name("editor_assets")
_TAGS = Markup(
    '<link rel="stylesheet" href="{root}{address}/editor.css">'
    '<script src="{root}{address}/buttons.js" data-language="{language}" data-version="{version}"'
    ' data-type-label="{type_label}" data-document-label="{document_label}" data-failed="{failed}"></script>'
)


class Editor:
    """Without the validator it adds nothing, and `findings` is told why."""

    def __init__(self, site: Site, findings: list[Finding]) -> None:
        self._site, self._findings = site, findings
        self.fetch = cache(self._fetch)

    def delays(self, page: SitePage) -> bool:
        """Whether the page would have to wait for npm."""
        return _may_offer_it(page) and not VALIDATOR.is_at_hand(self._site.repo)

    def tags(self, page: SitePage) -> str:
        """The HTML that puts the buttons on a page, if it may have any."""
        if not (_may_offer_it(page) and self.fetch()):
            return ""
        say = page.edition.say
        return _TAGS.format(
            root=page.root,
            address=ADDRESS,
            language=page.edition.tag,
            version=page.version,
            type_label=say("Try a document"),
            document_label=say("Open in the editor"),
            failed=say("The editor could not be loaded. Reload the page."),
        )

    def added_to(self, body: Body, page: SitePage) -> Body:
        is_offered = ' data-try="' in body.html
        return Body(body.passages, body.html + str(self.tags(page)), body.toc) if is_offered else body

    def files(self) -> Iterator[tuple[str, str, Callable[[], bytes | str]]]:
        """For each file: its address, a key that covers its inputs, and a function that makes it."""
        site, schemas = self._site, self._site.schemas
        if not self.fetch():
            return
        scripts = self.fetch() | {f"{ADDRESS}/{path.name}": path for path in _ASSETS.iterdir()}
        yield from ((address, site.setup, path.read_bytes) for address, path in scripts.items())
        readable = [name for name in schemas.versions.states if not schemas.facts(name).fault]
        for name in readable:
            key = digest(site.setup, schemas.facts(name).key)
            yield f"{ADDRESS}/versions/{name}.json", key, partial(self._version_file, name)
        known = {
            version: {
                name: key for name, key in own.items() if not schemas.facts(version).sections[name].is_nested
            }
            for version, own in identities(schemas).items()
        }
        for edition in site.editions.values():
            key = digest(site.setup, ascii((schemas.versions, readable, known, edition.words)))
            yield f"{ADDRESS}/{edition.tag}.json", key, partial(_language_file, edition, readable, known)

    def _fetch(self) -> dict[str, Path]:
        """The validator's scripts. A check, which keeps no cache, does without them."""
        is_wanted = self._site.repo.saves_cache and self._site.schemas.versions.states
        return VALIDATOR.fetch(self._site.repo, self._findings) if is_wanted else {}

    def _version_file(self, name: str) -> str:
        # This imports the reader of schemas, which a build that leaves them alone does not need.
        from specmill.site.plan.reading import editor_file

        return editor_file(self._site.repo, self._site.schemas.by_name[name])


def _may_offer_it(page: SitePage) -> bool:
    return page.kind in ("reference", "changes") and bool(page.version)


def _language_file(edition: Edition, readable: list[str], known: dict[str, dict[str, str]]) -> str:
    """The panel, the sentences and the versions in one language. Addresses start at the site's root."""
    t = edition.template
    words = {
        "valid": t("Valid"),
        "invalid": t("Not valid"),
        "unreadable": t("JSON error"),
        "unsure": t("Cannot tell"),
        "absent": t("No such type"),
        "checking": t("Checking…"),
        "empty": t("Paste or type a JSON document."),
        "accepted": t("The document is a valid {0} in version {1}."),
        "lacking": t("Version {1} has no type {0}."),
        "line": t("Line {0}"),
        "slow": t("The check took too long, and was stopped. A pattern may be slow on this text."),
        "inexact": t("The verdict may rest on the exact value of {0}, which is too large for a browser."),
        "unresolved": t("The verdict depends on a reference that could not be resolved: {0}."),
        "unsupported": t("This browser cannot check this document."),
        "unloaded": t("The schema could not be loaded. It is tried again at the next edit."),
        "command": t("For a verdict, run {0}."),
        "value": t("a JSON value"),
        "key": t("a key in double quotes"),
        "end": t("the end of the text"),
        "repeated": t("The key {0} appears twice."),
        "deep": t("The nesting is deeper than {0} levels."),
        "string": t("This string is not closed on its line, or holds an invalid character or escape."),
        "range": t("The number {0} is out of range."),
        "made": t("Made from the schema"),
        "example": t("Example"),
        "counterexample": t("Invalid example"),
        "witness": t("From the changes"),
        "own": t("Your document"),
    }
    versions = [
        {
            "name": name,
            "label": edition.version_name(SCHEMA, name),
            "page": edition.pages[f"{SCHEMA}/{name}"].url,
            "file": name in readable and f"{ADDRESS}/versions/{quote(name)}.json",
            "identities": known[name],
        }
        for name in edition.versions[SCHEMA].states
    ]
    content = {
        "panel": render("editor.html", edition),
        "words": words | {each.name: t(each) for each in (*Why, *Join)},
        "versions": versions,
        "validator": f"{VALIDATOR.address}/{VALIDATOR.scripts[0]}",
    }
    return json.dumps(content, ensure_ascii=False)
