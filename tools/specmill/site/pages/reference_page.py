"""The reference of one version of the schema, in the reader's language."""

from collections.abc import Callable
from functools import cache, lru_cache
from urllib.parse import quote

from markdown_it import MarkdownIt
from markupsafe import Markup

from specmill.core.markdown import NOTHING, with_cjk_emphasis
from specmill.docs.addresses import CHANGES
from specmill.docs.schema_files import SCHEMA
from specmill.generate.reference.entries import heading_anchors
from specmill.generate.reference.prose import Prose
from specmill.schema.model import Schema
from specmill.site.pages import diagram
from specmill.site.pages.badges import Badge, badges_of
from specmill.site.pages.body import Body, make_body
from specmill.site.pages.markup import HtmlSpeller, code_block, toc_entry
from specmill.site.pages.templating import render
from specmill.site.plan.edition import SitePage
from specmill.site.plan.planning import Site
from specmill.site.plan.reading import sections_of


def reference_body(site: Site, page: SitePage, version: str) -> Body:
    edition, schemas = page.edition, site.schemas
    if schemas.facts(version).fault:
        return make_body(render("unreadable.html", edition, page=page), [])
    reference = schemas.reference(version)
    anchors = heading_anchors(reference)
    translated = {_tidy(english): text for english, text in edition.descriptions.items()}
    as_html = _describer(reference.schema, tuple(anchors.items()))

    @cache
    def described(english: str, *, briefly: bool = False) -> Markup:
        """In the reader's language if it was translated. `briefly` keeps the first paragraph."""
        text = translated.get(_tidy(english), english)
        language = site.base.language if text is english else edition.language
        pattern = Markup('<div class="sm-prose" dir="{}" lang="{}">{}</div>')
        return pattern.format(language.direction, language.tag, as_html(text, briefly)) if text else Markup()

    def change_url(badge: Badge) -> str:
        changes = edition.pages[f"{SCHEMA}/{badge.version}/{CHANGES}"]
        return page.root + changes.url + (badge.anchor and f"#{quote(badge.anchor)}")

    def since(badge: Badge) -> str:
        is_draft = schemas.versions.states[badge.version] == "draft"
        return edition.say("Draft") if is_draft else schemas.versions.first_name(badge.version)

    shared = {
        "page": page,
        "reference": reference,
        "anchors": anchors,
        "described": described,
        "spell": HtmlSpeller(edition, lambda name: f"#{anchors[name]}" if name in anchors else None),
    }
    sources, outputs = schemas.main_files(version)
    schema = reference.schema
    content = render(
        "reference.html",
        edition,
        **shared,
        roots=[name for name in dict.fromkeys([schema.root_name, *schema.roots.values()]) if name in anchors],
        files={address.split("/", 2)[2]: page.root + quote(address) for address in (*sources, *outputs)},
        marks=badges_of(schemas, version),
        change_url=change_url,
        since=since,
        code_block=code_block,
        diagram=diagram,
    )
    searched = render("reference-search.html", edition, **shared, sections=sections_of(reference).values())
    types = [toc_entry(anchors[entry.section.name], entry.section.name) for entry in reference.entries]
    toc = [toc_entry("overview", edition.say("Overview")), *types]
    return Body(make_body(searched, []).passages, content, toc)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.add_render_rule(
        "fence",
        lambda _, tokens, at, *__: str(code_block(tokens[at].content.replace(NOTHING, ""), tokens[at].info)),
    )
    return parser


@lru_cache(maxsize=1)
def _describer(schema: Schema, anchors: tuple[tuple[str, str], ...]) -> Callable[[str, bool], Markup]:
    """Shared by the languages, which repeat each description that they have not translated."""
    places = dict(anchors)
    prose = Prose(schema, lambda name: f"#{places[name]}")

    @cache
    def as_html(text: str, briefly: bool) -> Markup:
        text = with_cjk_emphasis(text)
        safe = prose.cell_and_rest(text)[0] if briefly else prose.blocks(text)
        return Markup(_parser().render(safe).replace(NOTHING, ""))

    return as_html


def _tidy(description: str) -> str:
    return " ".join(description.split())
