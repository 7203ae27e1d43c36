"""The site's pages for translators. They show the report that `specmill translations status` prints.

The page in the base language gives an overview of all other languages. The page in any other language lists
the work that is left in it.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property, partial

import msgspec
from babel.numbers import format_decimal

from specmill.core.files import digest
from specmill.core.phrases import Text
from specmill.docs.page import Page
from specmill.docs.record import MACHINE_TRANSLATED, TOP, TRANSLATED_FROM
from specmill.repo.docs_layout import SCHEMA_CATALOG, SITE_CATALOG
from specmill.site.pages.header import base_language_name, translation_file
from specmill.site.pages.templating import Body, HtmlSpeller, make_body, render
from specmill.site.plan.linking import Linker
from specmill.site.plan.planning import Site, SitePage, Subsite
from specmill.site.words import THEME_NOTE, english_texts
from specmill.translations.catalog import MACHINE
from specmill.translations.report import LanguageReport, PageReport, StatusReport
from specmill.translations.states import front_matter_ends, misplaced_mark, pasted_lines

WORDS_TEMPLATE = "assets/specmill/site.pot"
"""Where the site serves the list of its own words."""
_MACHINE_LINE = re.compile(rf"(?: +machine|{MACHINE_TRANSLATED}) *:")


@dataclass(frozen=True)
class _Task:
    """A page in one language, with the links to it. Each is absolute, or relative to the dashboard."""

    report: PageReport
    path: str
    """The file to edit or create."""
    edit_url: str
    shown_url: str
    source_url: str
    markdown_url: str
    """Where the source is shown as it is written."""


@dataclass(frozen=True)
class _HandEdit:
    """What a translator without a terminal does to the front matter of one page."""

    front_matter: str
    """The whole front matter as it should end up. It is empty if the page needs no `translated_from`."""
    replaces: bool
    """Whether the page has a `translated_from` already."""
    machine_lines: tuple[str, ...]
    """The lines to delete after a review."""


class Dashboards:
    """Renders the translators' page of each language, from reports that are kept between builds."""

    def __init__(self, site: Site, linker: Linker) -> None:
        self._site, self._linker = site, linker
        self._hand_edits = cache(self._read_hand_edits)

    def key(self, page: SitePage) -> str:
        """Hashes all that the page shows, apart from the addresses of other pages."""
        tags = list(self._reports) if page.subsite is self._site.base else [page.subsite.tag]
        links = ascii((self._site.settings.origin.links, sorted(self._site.tree.catalogs)))
        return digest(links, *(self._report_keys[tag] for tag in tags))

    def body(self, page: SitePage) -> Body:
        site, subsite = self._site, page.subsite
        values = {
            "page": page,
            "states": _state_names(subsite),
            "number": partial(format_decimal, locale=subsite.language.locale),
            "percent": partial(_percent, subsite),
            "shares": _shares,
            "languages": {tag: self._dashboard_of(site.subsites[tag]) for tag in self._reports},
        }
        if subsite is site.base:
            return make_body(
                render("dashboard.html", subsite, **values, **self._overview_values(page)), [], False
            )
        return make_body(render("work.html", subsite, **values, **self._work_values(page)), [], False)

    @cached_property
    def store_keys(self) -> dict[str, str]:
        """For each language, a key that covers all that its report is made from."""
        site, tree = self._site, self._site.tree
        sources = (page.digest for page in tree.sources.values())
        shared = digest(self._linker.anchors_signature, site.settings.origin.history, *sources)
        keys = {}
        for tag in (language.tag for language in tree.languages.others):
            catalog = tree.catalogs.get((tag, SCHEMA_CATALOG))
            translations = (page.digest for page in tree.pages[tag].values())
            keys[tag] = digest("report", shared, tag, ascii(catalog and catalog.read_bytes()), *translations)
        return keys

    @cached_property
    def _reports(self) -> dict[str, LanguageReport]:
        tree, store = self._site.tree, self._site.store
        reports = {tag: store.get(key, LanguageReport) for tag, key in self.store_keys.items()}
        unknown = [language for language in tree.languages.others if not reports[language.tag]]
        # This runs in one process, since the languages share what is read of the sources and of git.
        for report in StatusReport(tree, unknown, with_edits=True).languages if unknown else ():
            reports[report.tag] = store.put(self.store_keys[report.tag], report)
        return {tag: report for tag, report in reports.items() if report}

    @cached_property
    def _report_keys(self) -> dict[str, str]:
        return {
            tag: digest(msgspec.json.encode((report, self._hand_edits(tag))))
            for tag, report in self._reports.items()
        }

    def _read_hand_edits(self, tag: str) -> dict[str, _HandEdit]:
        """Returns the edit for each page that needs work or review, by the name of its source."""
        tree, report = self._site.tree, self._reports[tag]
        return {
            row.name: _hand_edit(row, tree.sources[row.name], tree.translation(tag, row.name))
            for row in (*report.to_do, *report.to_review)
            if row.source
        }

    def _overview_values(self, page: SitePage) -> dict[str, object]:
        grid: dict[str, dict[str, _Task]] = {}
        for tag, report in self._reports.items():
            for row in filter(self._is_public, report.pages):
                grid.setdefault(row.name, {})[tag] = self._task(page, tag, row)
        return {"reports": self._reports, "grid": grid}

    def _work_values(self, page: SitePage) -> dict[str, object]:
        site, subsite = self._site, page.subsite
        report, origin = self._reports[subsite.tag], site.settings.origin
        texts = [text for text, entry in english_texts().items() if THEME_NOTE not in entry.notes]
        words_path = site.tree.layout.place(subsite.language.spelling, SITE_CATALOG)
        existing = {site.repo.relative(path) for path in site.tree.catalogs.values()}
        return {
            "report": report,
            "tasks": [self._task(page, subsite.tag, row) for row in filter(self._is_public, report.to_do)],
            "reviews": [
                self._task(page, subsite.tag, row) for row in filter(self._is_public, report.to_review)
            ],
            "hand_edits": self._hand_edits(subsite.tag),
            "machine_note": MACHINE,
            "spell": HtmlSpeller(subsite),
            "verbatim": Text,
            "base": site.base.language,
            "base_name": base_language_name(site, subsite, "Read the original ({0})"),
            "top": TOP,
            "overview": self._dashboard_of(site.base),
            "catalog_url": lambda path: (origin.edit_url if path in existing else origin.create_url)(path),
            "words": {"path": words_path, "total": len(texts), "done": len(subsite.words.keys() & texts)},
            "words_template": page.root + WORDS_TEMPLATE,
        }

    def _is_public(self, row: PageReport) -> bool:
        """Tells whether a page may be named and quoted. One that is kept off the site is only counted."""
        root = self._site.repo.root
        return row.name not in self._site.dropped and not any(
            self._site.settings.is_excluded(root / path) for path in (row.source, row.path) if path
        )

    def _task(self, page: SitePage, tag: str, row: PageReport) -> _Task:
        site = self._site
        path, edit_url = translation_file(site, tag, row.name, row.path)
        shown, source = (subsite.documents.get(row.name) for subsite in (site.subsites[tag], site.base))
        return _Task(
            row,
            path,
            edit_url,
            page.root + shown.url if shown else "",
            page.root + source.url if source and row.source else "",
            site.settings.origin.markdown_url(row.source) if row.source else "",
        )

    @staticmethod
    def _dashboard_of(subsite: Subsite) -> SitePage:
        return next(page for page in subsite.pages.values() if page.kind == "dashboard")


def _hand_edit(row: PageReport, source: Page, translation: Page | None) -> _HandEdit:
    """Works out the front matter that marks a translation as current."""
    # A missing page starts as a copy of its source, front matter included.
    page = translation or source
    misplaced = misplaced_mark(page, source)
    lines = {number: page.lines[number - 1] for number in range(2, max(front_matter_ends(page), default=1))}
    old_marks = {number for number, text in lines.items() if text.startswith(f"{TRANSLATED_FROM}:")}
    old_marks.update(pasted_lines(page, source))
    new_lines = {n: text for n, text in lines.items() if n not in old_marks and text.rstrip() != "---"}
    # The new mark replaces an old one that is well placed. Otherwise it goes first.
    new_lines[min(old_marks) if old_marks and not misplaced else 1] = f"{TRANSLATED_FROM}: {row.fingerprint}"
    front_matter = "\n".join(["---", *(new_lines[number] for number in sorted(new_lines)), "---"])
    needs_mark = row.fingerprint and (row.state != "current" or misplaced)
    machine_lines = (text.strip() for text in lines.values() if _MACHINE_LINE.match(text))
    return _HandEdit(front_matter if needs_mark else "", bool(old_marks), tuple(machine_lines))


def _state_names(subsite: Subsite) -> dict[str, str]:
    return {
        "current": subsite.say("Up to date"),
        "unverified": subsite.say("Unverified"),
        "outdated": subsite.say("Out of date"),
        "missing": subsite.say("Missing"),
        "orphan": subsite.say("Without a source"),
    }


def _percent(subsite: Subsite, value: float) -> str:
    """Formats a percentage with the one decimal that the command prints, so that 99.6 never reads as 100."""
    locale = subsite.language.locale
    pattern = locale.percent_formats[None].pattern.replace("0", "0.#")
    return format_decimal(round(value / 100, 3), pattern, locale=locale)


def _shares(report: LanguageReport) -> dict[str, float]:
    """Returns the percentage of the words in each state. The first three states count as done."""
    summary = report.summary
    outdated = sum(row.summary.words_left for row in report.pages if row.state == "outdated")
    words = {
        "current": summary.words_reviewed,
        "unreviewed": summary.words_verified - summary.words_reviewed,
        "unverified": summary.words - summary.words_left - summary.words_verified,
        "outdated": outdated,
    }
    return {state: round(100 * count / summary.words, 1) for state, count in words.items() if count}
