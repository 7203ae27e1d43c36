"""Adds the editor in which a reader validates a document: a script on some pages, and the files it loads.

A page offers the editor with `data-try="Type"`, on a type's section or on the `<details>` around a document.
Where that document is shown cut short, `data-uncut` has all of it.

The editor is loaded at the first click. It runs `npm.VALIDATOR` in a worker, on the file that
`plan/editor_data.py` writes.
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
from specmill.site.plan.planning import Site, SitePage, Subsite

EDITOR_FOLDER = "assets/specmill/editor"

_ASSETS = Path(__file__).with_name("editor_assets")
_TAGS = Markup(
    '<link rel="stylesheet" href="{root}{folder}/editor.css">'
    '<script src="{root}{folder}/buttons.js" data-language="{language}" data-version="{version}"'
    ' data-type-label="{type_label}" data-document-label="{document_label}" data-failed="{failed}"></script>'
)


class Editor:
    """The editor of one build. If its validator cannot be fetched, it adds nothing but a finding."""

    def __init__(self, site: Site, findings: list[Finding]) -> None:
        self._site, self._findings = site, findings
        self.fetch = cache(self._fetch)

    def delays(self, page: SitePage) -> bool:
        """Tells whether a page would have to wait for npm."""
        return _may_offer_editor(page) and not VALIDATOR.is_cached(self._site.repo)

    def tags(self, page: SitePage) -> str:
        """Returns the HTML that puts the editor's buttons on a page, if that may have any."""
        if not (_may_offer_editor(page) and self.fetch()):
            return ""
        say = page.subsite.say
        return _TAGS.format(
            root=page.root,
            folder=EDITOR_FOLDER,
            language=page.subsite.tag,
            version=page.version,
            type_label=say("Try a document"),
            document_label=say("Open in the editor"),
            failed=say("The editor could not be loaded. Reload the page."),
        )

    def added_to(self, body: Body, page: SitePage) -> Body:
        """Appends `tags` to a body that offers the editor."""
        is_offered = ' data-try="' in body.html
        return Body(body.passages, body.html + str(self.tags(page)), body.toc) if is_offered else body

    def files(self) -> Iterator[tuple[str, str, Callable[[], bytes | str]]]:
        """Yields each file's dest, a key that covers its inputs, and a function that makes it."""
        site, schemas = self._site, self._site.schemas
        if not self.fetch():
            return
        scripts = self.fetch() | {f"{EDITOR_FOLDER}/{path.name}": path for path in _ASSETS.iterdir()}
        yield from ((dest, site.setup, path.read_bytes) for dest, path in scripts.items())
        readable = [name for name in schemas.versions.states if not schemas.summary(name).error]
        for name in readable:
            key = digest(site.setup, schemas.summary(name).key)
            yield f"{EDITOR_FOLDER}/versions/{name}.json", key, partial(schemas.editor_data, name)
        type_ids = {
            version: {name: ids[name] for name in schemas.summary(version).types() if name in ids}
            for version, ids in schemas.identities.items()
        }
        for subsite in site.subsites.values():
            key = digest(site.setup, ascii((schemas.versions, readable, type_ids, subsite.words)))
            yield (
                f"{EDITOR_FOLDER}/{subsite.tag}.json",
                key,
                partial(_language_file, subsite, readable, type_ids),
            )

    def _fetch(self) -> dict[str, Path]:
        """Returns the validator's scripts by dest. `check`, which saves no cache, does without them."""
        is_needed = self._site.repo.saves_cache and self._site.schemas.versions.states
        return VALIDATOR.fetch(self._site.repo, self._findings) if is_needed else {}


def _may_offer_editor(page: SitePage) -> bool:
    return page.kind in ("reference", "changes") and bool(page.version)


def _language_file(
    subsite: Subsite,
    readable: list[str],
    type_ids: dict[str, dict[str, str]],
) -> str:
    """Writes the editor's panel, words and versions in one language. URLs start at the site's root."""
    t = subsite.translate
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
            "label": subsite.version_name(SCHEMA, name),
            "page": subsite.pages[f"{SCHEMA}/{name}"].url,
            "file": name in readable and f"{EDITOR_FOLDER}/versions/{quote(name)}.json",
            "identities": type_ids[name],
        }
        for name in subsite.versions[SCHEMA].states
    ]
    content = {
        "panel": render("editor.html", subsite),
        "words": words | {text.name: t(text) for text in (*Why, *Join)},
        "versions": versions,
        "validator": f"{VALIDATOR.site_folder}/{VALIDATOR.scripts[0]}",
    }
    return json.dumps(content, ensure_ascii=False)
