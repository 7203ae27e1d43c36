"""The reference of one version of the schema, in the reader's language."""

from functools import cache, lru_cache
from urllib.parse import quote

from markdown_it import MarkdownIt
from markupsafe import Markup

from specmill.core.markdown import NOTHING, with_cjk_emphasis
from specmill.docs.addresses import CHANGES, SCHEMA
from specmill.generate.reference.prose import Prose
from specmill.schema.load import read_schema
from specmill.site.pages import diagram
from specmill.site.pages.badges import Badge, badges_of
from specmill.site.pages.body import Body, make_body
from specmill.site.pages.markup import HtmlSpeller, code_block, toc_entry
from specmill.site.pages.templating import render
from specmill.site.plan.edition import SitePage
from specmill.site.plan.planning import Site
from specmill.site.plan.schemas import Schemas


def reference_body(site: Site, page: SitePage, version: str) -> Body:
    edition, schemas = page.edition, site.schemas
    if schemas.facts(version).fault:
        return make_body(render("unreadable.html", edition, page=page), [])
    shown = _shown(schemas, version)
    reference, schema, anchors, as_html = shown.content, shown.schema, shown.anchors, shown.as_html
    translated = {_tidy(english): text for english, text in edition.descriptions.items()}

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
    content = render(
        "reference.html",
        edition,
        **shared,
        roots=[name for name in dict.fromkeys([schema.root_name, *schema.roots.values()]) if name in anchors],
        files={address.split("/", 2)[2]: page.root + quote(address) for address in (*sources, *outputs)},
        dialect=schema.dialect.name,
        type_map=shown.type_map,
        marks=badges_of(schemas, version),
        change_url=change_url,
        since=since,
        code_block=code_block,
        diagram=diagram,
    )
    searched = render("reference-search.html", edition, **shared, sections=reference.sections().values())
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


class _ShownReference:
    """What every language's page of one version has in common."""

    def __init__(self, schemas: Schemas, version: str) -> None:
        self.content = schemas.content(version)
        self.schema = read_schema(schemas.by_name[version])
        self.anchors = {name: section.anchor for name, section in schemas.facts(version).sections.items()}
        uses = {entry.section.name: entry.uses for entry in self.content.entries}
        self.type_map = diagram.type_map(uses, self.schema.root_name)
        self._prose = Prose(self.schema, lambda name: f"#{self.anchors[name]}")
        # A language repeats each description that it has not translated.
        self.as_html = cache(self._as_html)

    def _as_html(self, description: str, briefly: bool) -> Markup:
        text = with_cjk_emphasis(description)
        safe = self._prose.cell_and_rest(text)[0] if briefly else self._prose.blocks(text)
        return Markup(_parser().render(safe).replace(NOTHING, ""))


_shown = lru_cache(maxsize=1)(_ShownReference)


def _tidy(description: str) -> str:
    return " ".join(description.split())
