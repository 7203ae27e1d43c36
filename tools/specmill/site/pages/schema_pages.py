"""The schema reference and the page of changes, in the reader's language."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name
from pygments.util import ClassNotFound

from specmill.generate.reference.phrases import Speller
from specmill.generate.reference.prose import Prose
from specmill.generate.targets.mdx import heading_anchors
from specmill.repo.root import DRAFT, OUTPUTS, SCHEMA_FILE
from specmill.schema.model import Schema
from specmill.site.pages import diagram
from specmill.site.pages.body import Body, make_body
from specmill.site.pages.templating import render
from specmill.site.plan.edition import CHANGES, SCHEMA, SitePage
from specmill.site.plan.planning import Site
from specmill.site.plan.schemas import Step

_NEW_TYPE = ("type-added", "type-extracted")
_NEW_FIELD = ("property-added", "required-property-added")
_FORMATTER = HtmlFormatter(nowrap=True)

Marks = Mapping[tuple[str, str | None], Mapping[str, str]]
"""For a type, or a field of one: the version in which it was `new`, and in which it last `changed`."""


def reference_body(site: Site, page: SitePage, version: str) -> Body:
    edition = page.edition
    if site.schemas.facts(version).fault:
        return make_body(render("unreadable.html", edition, page=page), [])
    reference = site.schemas.reference(version)
    anchors = heading_anchors(reference)
    translated = {_tidy(english): text for english, text in edition.descriptions.items()}
    as_html = _describer(reference.schema, tuple(anchors.items()))

    def link(name: str) -> Markup:
        return Markup('<a href="#{}"><code>{}</code></a>').format(anchors[name], name)

    def described(english: str, *, briefly: bool = False) -> Markup:
        text = translated.get(_tidy(english), english)
        content = as_html(text, briefly)
        language = site.base.tag if text is english else edition.tag
        return (
            Markup('<div class="sm-prose" lang="{}">{}</div>').format(language, content) if text else Markup()
        )

    speller = Speller(
        lambda text: f"<code>{escape(text)}</code>",
        lambda name: str(link(name)),
        lambda template: str(escape(edition.template(template))),
    )
    content = render(
        "reference.html",
        edition,
        page=page,
        version=version,
        reference=reference,
        anchors=anchors,
        marks=_marks(site, version),
        changes_url=lambda name: page.root + edition.pages[f"{SCHEMA}/{name}/{CHANGES}"].url,
        label=lambda name: edition.say("Draft") if name == DRAFT else name,
        link=link,
        described=described,
        spell=lambda span: Markup(speller(span)),
        sentence=lambda span: Markup(speller.sentence(span)),
        code_block=code_block,
        diagram=diagram,
        files=(SCHEMA_FILE, *OUTPUTS),
    )
    types = [_toc(anchors[entry.section.name], entry.section.name) for entry in reference.entries]
    return make_body(content, [_toc("overview", edition.say("Overview")), *types])


def changes_body(site: Site, page: SitePage, version: str) -> Body:
    edition = page.edition
    step = site.schemas.step(version)
    if not step:
        return make_body(render("unreadable.html", edition, page=page), [])
    anchors = site.schemas.facts(version).anchors
    reference = page.root + edition.pages[f"{SCHEMA}/{version}"].url

    def type_link(name: str) -> Markup:
        pattern = '<a href="{0}#{1}"><code>{1}</code></a>' if name in anchors else "<code>{1}</code>"
        return Markup(pattern).format(reference, name)

    titles = {
        "major": edition.say("Breaking changes"),
        "minor": edition.say("Additions"),
        "patch": edition.say("Other changes"),
    }
    groups = [
        (level, edition.say(title), changes)
        for level, title in titles.items()
        if (changes := [change for change in step.changes if change.level == level])
    ]
    content = render(
        "changes.html",
        edition,
        page=page,
        step=step,
        groups=groups,
        type_link=type_link,
        document=lambda value: code_block(json.dumps(value, indent=2, ensure_ascii=False), "json"),
    )
    headings = [(level, title) for level, title, _ in groups]
    headings[:0] = [("errata", edition.say("Errata"))] * bool(step.errata)
    return make_body(content, [_toc(anchor, title) for anchor, title in headings])


@lru_cache(maxsize=2048)
def code_block(code: str, language: str) -> Markup:
    lines = Markup(highlight(code, _lexer(language.strip()), _FORMATTER))
    return Markup('<div class="highlight"><pre><code>{}</code></pre></div>').format(lines)


@cache
def _lexer(language: str) -> Lexer:
    try:
        return find_lexer_class_by_name(language)()
    except ClassNotFound:
        return find_lexer_class_by_name("text")()


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.add_render_rule(
        "fence", lambda _, tokens, at, *__: str(code_block(tokens[at].content, tokens[at].info))
    )
    return parser


@lru_cache(maxsize=1)
def _describer(schema: Schema, anchors: tuple[tuple[str, str], ...]) -> Callable[[str, bool], Markup]:
    """Shared by the languages, which repeat each description that they have not translated."""
    places = dict(anchors)
    prose = Prose(schema, lambda name: f"#{places[name]}")

    @cache
    def as_html(text: str, briefly: bool) -> Markup:
        return Markup(_parser().render(prose.cell_and_rest(text)[0] if briefly else prose.blocks(text)))

    return as_html


def _tidy(description: str) -> str:
    return " ".join(description.split())


def _toc(anchor: str, title: str) -> dict[str, Any]:
    return {"level": 2, "id": anchor, "name": str(escape(title)), "children": []}


def _marks(site: Site, version: str) -> Marks:
    history: list[tuple[str, Step]] = []
    while step := site.schemas.step(version):
        history.append((version, step))
        version = step.previous
    marks: dict[tuple[str, str | None], dict[str, str]] = defaultdict(dict)
    for version, step in reversed(history):
        for change in step.changes:
            for place in change.sites:
                if not place.type:
                    continue
                if change.rule in _NEW_TYPE:
                    marks[place.type, None] = {"new": version}
                elif change.level != "patch":
                    marks[place.type, None]["changed"] = version
                    if change.rule in _NEW_FIELD and place.pointer.count("/properties/") == 1:
                        marks[place.type, place.property] = {"new": version}
                    else:
                        marks[place.type, place.property]["changed"] = version
    return marks
