"""Points each page's links at their places on the site, and reports the links that lead nowhere.

`Linker` goes by the plan. On a repo's own MkDocs site, plugins may add and move anything, so `BuiltLinks`
checks the links against the files that were built.
"""

import html
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import cache, cached_property, partial
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from specmill.core.files import digest
from specmill.core.findings import Finding, RuleName
from specmill.docs.active_content import ACTIVE_ELEMENTS, PATH_ATTRIBUTES, Tag, find_tags
from specmill.docs.document import PageLink
from specmill.docs.links import SITEMAP, Links, Target, anchor_aliases, is_external, page_anchors
from specmill.docs.names import stem
from specmill.docs.page import Page
from specmill.site.plan.navigation import unknown_entry
from specmill.site.plan.planning import Site, SitePage

LinkUrls = dict[str, str | None]
"""Maps each link of a page, as it is written, to its URL on the site, or to None if it leads nowhere."""

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_ON_ANOTHER_HOST = re.compile(r"(?:https?:)?//", re.I)
_ID = re.compile(r"""\s(?:id|name)=(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_NEEDS_NO_ID = re.compile(r"|top|:~:.*|!?/.*")
"""Matches the fragments that a browser understands itself, and routes, which a script on the page follows."""


class Linker:
    """Resolves the links of a planned site."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._links = Links(site.tree)
        self._documents = [document for pages in site.tree.pages.values() for document in pages.values()]
        self._redirects = {
            (subsite.tag, redirect.address): (redirect, page)
            for subsite in site.subsites.values()
            for redirect, page in site.redirects(subsite)
        }

    @cached_property
    def linked_files(self) -> dict[str, bool]:
        """Whether each file exists that a page links to outside the docs."""
        names = {name for document in self._documents for name in self._links.outside_places(document)}
        return {str(path): path.exists() for path in map(self._site.repo.root.joinpath, sorted(names))}

    @cached_property
    def signature(self) -> str:
        """A hash that changes whenever some link may lead elsewhere."""
        site = self._site
        names = (f"{document.path} {document.source}" for document in self._documents)
        dests = (
            *(page.dest for page in site.pages()),
            *site.static,
            *site.schemas.raw_files,
        )
        return digest(ascii((*names, *dests, site.settings.origin.links, self.linked_files)))

    @cached_property
    def anchors_signature(self) -> str:
        """A hash that changes whenever some link may start or stop working."""

        def marked_titles(document: Page) -> list[str]:
            return [recorded.title for recorded in document.record.sections] if document.record else []

        anchors = [(sorted(page_anchors(document)), marked_titles(document)) for document in self._documents]
        schemas = (self._site.schemas.summary(name).key for name in self._site.schemas.versions.states)
        return digest(self._site.setup, self.signature, ascii(anchors), *schemas)

    def url(self, page: SitePage, link: str) -> str | None:
        """Returns the URL for a link as the page's document has it, or None if it leads nowhere."""
        assert page.document
        target = self._links.resolve(page.document, link, page.subsite.tag)
        ending = f"?{target.query}" * bool(target.query) + f"#{target.fragment}" * bool(target.fragment)
        if target.kind == "repo":
            url = self._site.settings.origin.view_url(target.name)
            return url + ending if url else None
        destination = (
            page.subsite.from_plugins.get(target.name) if target.kind == "broken" else self._locate(target)
        )
        if isinstance(destination, SitePage):
            return page.root + destination.url + ending
        return destination and page.root + quote(destination) + ending

    def resolve_links(self, page: SitePage, content: str, urls: LinkUrls) -> str:
        """Resolves the links in HTML that we rendered, and adds the source's anchors. It fills `urls`."""

        def resolve(tag: Tag, attribute: str, link: str) -> str | None:
            if (tag.name == "img" or attribute == "srcset") and _ON_ANOTHER_HOST.match(link):
                return None
            if not link or link.startswith("#") or is_external(link):
                return link
            url = urls.setdefault(link, self.url(page, link))
            # A script or an iframe may load what the theme or the host provides.
            return url or (link if tag.name in ACTIVE_ELEMENTS else None)

        def rewrite(tag: Tag) -> str | None:
            resolved = tag.with_paths(partial(resolve, tag))
            lost = tag.attributes.keys() - resolved.attributes.keys()
            if tag.name == "img" and "src" in lost:
                return _absent_image(tag, content)
            if lost:
                resolved.attributes["data-unpublished"] = ""
            return None if resolved.attributes == tag.attributes else str(resolved)

        return self._rewritten(page, content, rewrite, with_aliases=True)

    def complete_links(self, page: SitePage, content: str, built: Container[str]) -> str:
        """Resolves the links that MkDocs could not, in HTML that it rendered.

        A link that leads to none of the `built` files may mean a generated page, or one in another language.
        All other links stay as they are.
        """
        document, base = page.document, self._site.base
        assert document

        def resolve(attribute: str, link: str) -> str:
            dest = _requested_path(f"/{page.dest}", link)[1:]
            is_built = dest in built or posixpath.join(dest, "index.html") in built
            if is_built or is_external(link) or link.startswith("/"):
                return link
            target = self._links.resolve(document, link, page.subsite.tag)
            is_translation = page.subsite is not base or target.language != base.tag
            is_ours = target.kind == "generated" or (target.kind in ("page", "file") and is_translation)
            return (is_ours and self.url(page, link)) or link

        def rewrite(tag: Tag) -> str | None:
            is_changed = any(resolve(attribute, link) != link for attribute, link in tag.paths())
            return str(tag.with_paths(resolve)) if is_changed else None

        return self._rewritten(page, content, rewrite, with_aliases=self._site.is_translated(page))

    def findings(self, document: Page) -> Iterator[Finding]:
        """Warns of each link and image that leads nowhere, and of MDX that cannot be shown."""
        path = document.path
        for link in (link for section in document.outline.sections for link in section.links):
            if link.image and _ON_ANOTHER_HOST.match(link.target):
                yield RuleName.IMAGE_OUTSIDE.warning(
                    f"{link.target} is on another host, so it is shown as a link.",
                    path,
                    link.line,
                    fix="Copy the image into the docs.",
                )
            elif cause := self._why_broken(document, link.target):
                yield _broken_link(document, link, cause)
        for line, loss in document.outline.losses:
            yield RuleName.MDX_UNSUPPORTED.warning(
                loss,
                path,
                line,
                fix="The site renders only Markdown.",
            )

    def _rewritten(
        self,
        page: SitePage,
        content: str,
        rewrite: Callable[[Tag], str | None],
        *,
        with_aliases: bool,
    ) -> str:
        """Replaces each tag that has a link with what `rewrite` returns for it, unless that is None."""
        assert page.document
        tags = find_tags(content, plain=False)
        aliases = self._aliases(page, page.document, tags) if with_aliases else {}
        pieces, position = [], 0
        for tag in tags:
            new_tag = None if tag.attributes.keys().isdisjoint(PATH_ATTRIBUTES) else rewrite(tag)
            spans = aliases.pop(tag.attributes["id"], "") if tag.attributes.get("id") else ""
            if new_tag or spans:
                pieces += [
                    content[position : tag.start],
                    new_tag or content[tag.start : tag.end],
                    spans,
                ]
                position = tag.end
        return "".join(pieces) + content[position:]

    def _aliases(self, page: SitePage, document: Page, tags: list[Tag]) -> dict[str, str]:
        """Maps a heading's id to the HTML that gives it the other anchors which the checks accept."""
        source = self._site.tree.sources.get(page.name)
        source_anchors = page_anchors(source) if source else set()
        taken = {tag.attributes.get("id") for tag in tags}
        # An extension, such as one for icons, can change a heading's text and so its id.
        expected = [section.anchor for section in document.outline.sections if section.anchor]
        ids = (tag.attributes["id"] for tag in tags if tag.name in _HEADINGS and "id" in tag.attributes)
        explicit = set(document.outline.anchors)
        rendered = [anchor for anchor in ids if anchor not in explicit]
        pairs = zip(expected, rendered, strict=True) if len(expected) == len(rendered) else ()
        respelled = {anchor: actual for anchor, actual in pairs if anchor not in taken}
        aliases: dict[str, str] = defaultdict(str)
        for alias, anchor in (respelled | anchor_aliases(self._site.tree, document)).items():
            if alias not in taken:
                mark = " data-source" * (alias in source_anchors)
                aliases[respelled.get(anchor, anchor)] += f'<span id="{html.escape(alias)}"{mark}></span>'
        return aliases

    def _locate(self, target: Target) -> SitePage | str | None:
        """Returns the page, or the dest of the file, that a link's target has on the site."""
        subsite = self._site.subsites.get(target.language, self._site.base)
        if target.kind == "page":
            # A language that shows no fallback pages links to the source instead.
            return subsite.documents.get(target.name) or self._site.base.documents.get(target.name)
        if target.kind == "file":
            return dest if (dest := subsite.prefix + target.name) in self._site.static else None
        if target.kind != "generated":
            return None
        address = target.name.removesuffix("/schema.mdx")
        redirect, _ = self._redirects.get((subsite.tag, address), (None, None))
        is_sitemap = target.name == SITEMAP and self._site.settings.url
        is_file = is_sitemap or target.name in self._site.schemas.raw_files
        return subsite.pages.get(address) or redirect or (target.name if is_file else None)

    def _why_broken(self, document: Page, link: str) -> str | None:
        """Says why a link would be dead on the planned site, or returns None if it works."""
        target = self._links.resolve(document, link)
        is_from_plugin = target.kind == "broken" and target.name in self._site.base.from_plugins
        if is_from_plugin or target.kind in ("external", "repo"):
            return None
        if message := self._links.fault(document, link):
            return message
        if not (destination := self._locate(target)):
            return f"{link} leads to a page or file that is not published."
        if isinstance(destination, SitePage) and target.fragment:
            _, destination = self._redirects.get(
                (destination.subsite.tag, destination.address), (None, destination)
            )
            if destination.kind == "reference" and destination.version:
                summary = self._site.schemas.summary(destination.version)
                if not summary.error and not summary.has_anchor(target.fragment):
                    return f"The reference of schema {destination.version} has no anchor #{target.fragment}."
        return None


class BuiltLinks:
    """Checks links against a built site. `files` has its files by dest, in Unicode's NFC form."""

    def __init__(self, site: Site, rendered: Iterable[SitePage], files: Mapping[str, Path]) -> None:
        self._site, self._files = site, files
        self._rendered = {unicodedata.normalize("NFC", page.dest): page for page in rendered}
        self._anchors = cache(self._read_anchors)

    def page_findings(self, page: SitePage, document: Page, content: str) -> Iterator[Finding]:
        """Warns of each dead link in a page's content, as MkDocs and the plugins have left it."""
        # A script or an iframe may load what the host provides, and a plugin may replace its own element.
        tags = (
            tag
            for tag in find_tags(content, plain=False)
            if tag.name not in ACTIVE_ELEMENTS and tag.name != "use" and "-" not in tag.name
        )
        urls = {url: attribute for tag in tags for attribute, url in tag.paths() if not is_external(url)}
        for url, attribute in urls.items():
            if message := self._why_broken(page.dest, url):
                link = _written_link(document, url) or PageLink(1, url, attribute != "href")
                yield _broken_link(document, link, message.replace("{link}", link.target, 1))

    def menu_findings(self, menus: Mapping[str, list[tuple[str, str]]]) -> Iterator[Finding]:
        """Warns of each dead entry in the menus, which have each entry's URL and name by language tag."""
        site, base = self._site, self._site.base
        for tag, entries in menus.items():
            unchecked = entries if tag == base.tag else set(entries).difference(menus.get(base.tag, ()))
            for url, name in unchecked:
                is_outside = is_external(url) or url.startswith(("/", "../"))
                # A language may lack a page that the base has.
                may_be_missing = is_outside or (tag != base.tag and site.named_in_nav(base, name))
                if not may_be_missing and self._why_broken("", url.partition("#")[0]):
                    yield unknown_entry(site, name)

    def _why_broken(self, dest: str, url: str) -> str | None:
        """Says why a link in the file at `dest` is dead. A link that leaves the site is not checked.

        The message may have the placeholder `{link}`, for the link as the page has it.
        """
        root = f"{unquote(urlsplit(self._site.settings.url).path).rstrip('/')}/"
        path = _requested_path(root + dest, url)
        written_path, _, anchor = url.partition("#")
        if f"{path}/".startswith(root):
            path = path[len(root) :]
        elif not written_path.endswith(".md"):
            return None
        names = (path, posixpath.join(path, "index.html"), f"{path}.html")
        if not (name := next((name for name in names if name in self._files), None)):
            return "{link} leads to no page or file."
        # The anchors of a file that MkDocs has not rendered, such as a redirect or an app, are unknown.
        page = self._rendered.get(name)
        if not page or _NEEDS_NO_ID.fullmatch(anchor) or self._anchors(name) & {anchor, unquote(anchor)}:
            return None
        subject = "This page" if page.dest == dest else (page.document or page).name
        return f"{subject} has no anchor #{unquote(anchor)}."

    def _read_anchors(self, name: str) -> set[str]:
        text = self._files[name].read_text("utf-8", errors="replace")
        return {html.unescape("".join(groups)) for groups in _ID.findall(text)}


def _requested_path(start: str, url: str) -> str:
    """Returns the absolute path that a browser requests for a link in the file at the absolute `start`."""
    path = unquote(re.split("[?#]", url)[0])
    requested = posixpath.normpath(posixpath.join(posixpath.dirname(start), path)) if path else start
    return unicodedata.normalize("NFC", requested)


def _broken_link(document: Page, link: PageLink, message: str) -> Finding:
    rule = RuleName.IMAGE_BROKEN if link.image else RuleName.LINK_BROKEN
    return rule.warning(
        message,
        document.path,
        link.line,
        fix="Correct the link, or add what it names.",
    )


def _absent_image(image: Tag, content: str) -> str:
    """Returns the alt text to show in an image's place.

    For an image on another host, the text links to it, unless it is inside a link already.
    """
    url = image.attributes["src"].strip()
    label = f'<span class="sm-absent">{html.escape(image.attributes.get("alt") or url)}</span>'
    in_link = content.rfind("<a ", 0, image.start) > content.rfind("</a>", 0, image.start)
    if in_link or not _ON_ANOTHER_HOST.match(url):
        return label
    return f'<a href="{html.escape(url)}">{label}</a>'


def _written_link(document: Page, url: str) -> PageLink | None:
    """Finds the link that MkDocs made a URL from. There is none if a snippet or a plugin added the URL."""

    def name_and_anchor(target: str) -> tuple[str, str]:
        path, _, anchor = unquote(target).partition("#")
        segments = stem(path).removesuffix(".html").split("/")
        names = [segment for segment in segments if segment not in ("", ".", "..", "index", "README")]
        return "".join(names[-1:]), anchor

    name, anchor = name_and_anchor(url)
    links = document.outline.links
    best_first = (
        *(link for link in links if link.target == url),
        *(link for link in links if name_and_anchor(link.target) == (name, anchor)),
        *(link for link in links if anchor and name_and_anchor(link.target)[1] == anchor),
    )
    return next((link for link in best_first if not is_external(link.target)), None)
