"""Points a page's links at their places on the site, and finds those that have none."""

import html
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import cached_property
from urllib.parse import quote, unquote

from specmill.core.files import digest
from specmill.core.findings import Finding
from specmill.docs.active_content import ACTIVE_ELEMENTS, PATH_ATTRIBUTES, Tag, find_tags
from specmill.docs.document import PageLink
from specmill.docs.links import SITEMAP, Links, Target, anchor_aliases, is_external, own_anchors
from specmill.docs.page import Page
from specmill.site.plan.planning import Site, SitePage, redirects

Followed = dict[str, str | None]
"""Where each link of a page led, by the address that the page gives."""

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_ON_ANOTHER_HOST = re.compile(r"(?:https?:)?//", re.I)


class Linker:
    """Resolves the links of one planned site."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._links = Links(site.tree)
        self._redirects = {
            (edition.tag, alias.address): (alias, page)
            for edition in site.editions.values()
            for alias, page in redirects(site, edition)
        }

    @cached_property
    def probes(self) -> dict[str, bool]:
        """Whether each linked file outside the docs exists."""
        tree = self._site.tree
        places = {place for document in self._documents() for place in self._links.outside_places(document)}
        return {str(path): path.exists() for path in map(tree.repo.root.joinpath, sorted(places))}

    @cached_property
    def signature(self) -> str:
        """Changes whenever some link may lead elsewhere."""
        site = self._site
        names = (
            f"{page.path} {page.source}" for pages in site.tree.pages.values() for page in pages.values()
        )
        places = (*(page.dest for page in site.pages()), *site.static, *site.schemas.raw_files)
        return digest(ascii((*names, *places, site.settings.origin.links, self.probes)))

    def url(self, page: SitePage, written: str) -> str | None:
        """Where a link in the page's document leads, if anywhere."""
        assert page.document
        target = self._links.resolve(page.document, written, page.edition.tag)
        ending = f"?{target.query}" * bool(target.query) + f"#{target.fragment}" * bool(target.fragment)
        if target.kind == "repo":
            url = self._site.settings.origin.view_url(target.name)
            return url + ending if url else None
        place = page.edition.from_plugins.get(target.name) if target.kind == "broken" else self._place(target)
        if isinstance(place, SitePage):
            return page.root + place.url + ending
        return place and page.root + quote(place) + ending

    def linked(self, page: SitePage, content: str, followed: Followed) -> str:
        """The HTML of a document, with working links and its source's anchors. It fills in `followed`."""
        return self._rewritten(page, content, lambda tag: self._linked_tag(page, tag, content, followed))

    def completed(self, page: SitePage, content: str, built: Container[str]) -> str:
        """The HTML that MkDocs made of a document, which changes only where specmill has added to the site.

        A link that leads to none of the `built` files may mean a generated page, or one of another language.
        """
        document, base = page.document, self._site.base
        assert document

        def follow(attribute: str, written: str) -> str:
            place = requested_path(f"/{page.dest}", written)[1:]
            is_built = place in built or posixpath.join(place, "index.html") in built
            if is_built or is_external(written) or written.startswith("/"):
                return written
            target = self._links.resolve(document, written, page.edition.tag)
            is_added = page.edition is not base or target.language != base.tag
            is_ours = target.kind == "generated" or (target.kind in ("page", "file") and is_added)
            return (is_ours and self.url(page, written)) or written

        def completed_tag(tag: Tag) -> str | None:
            is_changed = any(follow(*path) != path[1] for path in tag.paths())
            return str(tag.with_paths(follow)) if is_changed else None

        return self._rewritten(page, content, completed_tag, with_aliases=self._site.is_translated(page))

    def _rewritten(
        self, page: SitePage, content: str, rewrite: Callable[[Tag], str | None], *, with_aliases: bool = True
    ) -> str:
        assert page.document
        tags = find_tags(content, plain=False)
        aliases = self._aliases(page, page.document, tags) if with_aliases else {}
        pieces, position = [], 0
        for tag in tags:
            linked = rewrite(tag)
            spans = aliases.pop(tag.attributes["id"], "") if tag.attributes.get("id") else ""
            if linked is not None or spans:
                pieces += [content[position : tag.start], linked or content[tag.start : tag.end], spans]
                position = tag.end
        return "".join(pieces) + content[position:]

    def findings_key(self, document: Page) -> str:
        """Changes whenever `findings` may."""
        return digest(self.anchors_signature, document.digest, ascii(document.path))

    def findings(self, document: Page) -> Iterator[Finding]:
        """A warning for each link and image that leads nowhere, and for MDX that cannot be shown."""

        def warning(rule: str, message: str, line: int, fix: str) -> Finding:
            return Finding(rule, message, document.path, line, fix=fix, level="warning")

        for link in (link for section in document.outline.sections for link in section.links):
            if link.image and _ON_ANOTHER_HOST.match(link.target):
                message = f"{link.target} is on another host, so it is shown as a link."
                yield warning("image-outside", message, link.line, "Copy the image into the docs.")
            elif cause := self._fault(document, link.target):
                yield broken_link(document, link, cause)
        for line, loss in document.outline.losses:
            yield warning("mdx-unsupported", loss, line, "The site renders only Markdown.")

    def _documents(self) -> Iterator[Page]:
        return (page for pages in self._site.tree.pages.values() for page in pages.values())

    @cached_property
    def anchors_signature(self) -> str:
        """Changes whenever some link may start or stop working."""

        def marked(page: Page) -> list[str]:
            return [stamp.title for stamp in page.record.sections] if page.record else []

        anchors = [(sorted(own_anchors(page)), marked(page)) for page in self._documents()]
        schemas = (self._site.schemas.facts(name).key for name in self._site.schemas.versions.states)
        return digest(self._site.setup, self.signature, ascii(anchors), *schemas)

    def _aliases(self, page: SitePage, document: Page, tags: list[Tag]) -> dict[str, str]:
        """For a heading's id, the elements that give it the other anchors that the checks accept."""
        source = self._site.tree.sources.get(page.name)
        shared = own_anchors(source) if source else set()
        taken = {tag.attributes.get("id") for tag in tags}
        # An extension can change a heading's text, as one for icons does, and so its id.
        expected = [section.anchor for section in document.outline.sections if section.anchor]
        headings = (tag.attributes["id"] for tag in tags if tag.name in _HEADINGS and "id" in tag.attributes)
        others = set(document.outline.anchors)
        rendered = [anchor for anchor in headings if anchor not in others]
        pairs = zip(expected, rendered, strict=True) if len(expected) == len(rendered) else ()
        respelled = {anchor: own for anchor, own in pairs if anchor not in taken}
        aliases: dict[str, str] = defaultdict(str)
        for alias, anchor in (respelled | anchor_aliases(self._site.tree, document)).items():
            if alias not in taken:
                mark = " data-source" * (alias in shared)
                aliases[respelled.get(anchor, anchor)] += f'<span id="{html.escape(alias)}"{mark}></span>'
        return aliases

    def _linked_tag(self, page: SitePage, tag: Tag, content: str, followed: Followed) -> str | None:
        """What takes the place of a tag in `content`, or None if it stays as written."""

        def follow(attribute: str, written: str) -> str | None:
            if (tag.name == "img" or attribute == "srcset") and _ON_ANOTHER_HOST.match(written):
                return None
            if not written or written.startswith("#") or is_external(written):
                return written
            url = followed.setdefault(written, self.url(page, written))
            # A script or a frame may load what the theme or the host provides.
            return url or (written if tag.name in ACTIVE_ELEMENTS else None)

        if tag.attributes.keys().isdisjoint(PATH_ATTRIBUTES):
            return None
        linked = tag.with_paths(follow)
        lost = tag.attributes.keys() - linked.attributes.keys()
        if tag.name == "img" and "src" in lost:
            return _absent_image(tag, content)
        if lost:
            linked.attributes["data-unpublished"] = ""
        return None if linked.attributes == tag.attributes else str(linked)

    def _place(self, target: Target) -> SitePage | str | None:
        """A page, or the place of a file."""
        edition = self._site.editions.get(target.language, self._site.base)
        if target.kind == "page":
            # A language that shows no fallback pages links to the source in its place.
            return edition.documents.get(target.name) or self._site.base.documents.get(target.name)
        if target.kind == "file":
            return dest if (dest := edition.prefix + target.name) in self._site.static else None
        if target.kind != "generated":
            return None
        address = target.name.removesuffix("/schema.mdx")
        alias, _ = self._redirects.get((edition.tag, address), (None, None))
        is_sitemap = target.name == SITEMAP and self._site.settings.url
        is_file = is_sitemap or target.name in self._site.schemas.raw_files
        return edition.pages.get(address) or alias or (target.name if is_file else None)

    def _fault(self, document: Page, written: str) -> str | None:
        target = self._links.resolve(document, written)
        if target.kind == "broken" and target.name in self._site.base.from_plugins:
            return None
        if cause := self._links.fault(document, written):
            return cause
        if target.kind in ("external", "repo"):
            return None
        if not (place := self._place(target)):
            return f"{written} leads to a page or file that is not published."
        if isinstance(place, SitePage) and target.fragment:
            _, place = self._redirects.get((place.edition.tag, place.address), (None, place))
            if place.kind == "reference" and place.version:
                facts = self._site.schemas.facts(place.version)
                if not facts.fault and not facts.has_anchor(target.fragment):
                    return f"The reference of schema {place.version} has no anchor #{target.fragment}."
        return None


def requested_path(start: str, url: str) -> str:
    """The absolute path that a browser asks for, when the file at the absolute path `start` has the link."""
    path = unquote(re.split("[?#]", url)[0])
    place = posixpath.normpath(posixpath.join(posixpath.dirname(start), path)) if path else start
    return unicodedata.normalize("NFC", place)


def broken_link(document: Page, link: PageLink, cause: str) -> Finding:
    rule, fix = "image-broken" if link.image else "link-broken", "Correct the link, or add what it names."
    return Finding(rule, cause, document.path, link.line, fix=fix, level="warning")


def _absent_image(image: Tag, content: str) -> str:
    """Its description. That of an image on another host links to it, unless it is in a link already."""
    address = image.attributes["src"].strip()
    label = f'<span class="sm-absent">{html.escape(image.attributes.get("alt") or address)}</span>'
    in_link = content.rfind("<a ", 0, image.start) > content.rfind("</a>", 0, image.start)
    if in_link or not _ON_ANOTHER_HOST.match(address):
        return label
    return f'<a href="{html.escape(address)}">{label}</a>'
