"""Further places for the schemas' files: at their `$id`, and wherever a published `$ref` leads."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, reduce
from itertools import chain
from urllib.parse import quote, unquote, urljoin, urlsplit

from specmill.core.files import digest, relative_name
from specmill.core.findings import Finding
from specmill.core.phrases import first_few
from specmill.docs.links import SCHEMA, SITEMAP, SchemaFile
from specmill.repo.version import Version
from specmill.site.plan.planning import Site, redirects
from specmill.site.plan.versions import LinkedFile, Route

INDEX_PAGE = "index.html"

_RESERVED = (
    *("CNAME", SITEMAP, f"{SITEMAP}.gz"),
    *(f"assets/{folder}" for folder in ("images", "javascripts", "specmill", "stylesheets")),
)
"""The host, the theme and the site's scripts have these files and folders."""
_LONGEST_STEP, _LONGEST_PLACE = 255, 800
_SHOWN_AS_A_PAGE = (".html", ".htm", ".xhtml", ".svg", ".xml")
_TAG = re.compile(rb"<\0*[a-zA-Z]")
_ANY_SITE = "https://site.invalid/root/"
"""Stands for the site's address where a reference must resolve under any."""


def steps_of(url: str) -> list[str]:
    """A web address as its host and the steps of its path, however it is spelled. Empty for any other text.

    After a final slash, the last step is empty.
    """
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    except ValueError:
        return []
    if parts.scheme not in ("http", "https") or not host:
        return []
    path = urlsplit(urljoin(_ANY_SITE, "/." + re.sub("%2[eE]", ".", parts.path))).path
    return [host + port, *unquote(path, errors="surrogateescape").split("/")[1:]]


def _file_at(url: str, site_url: str) -> str | None:
    """The file that a static host gives for the address. None if that lies outside the site."""
    root, steps = steps_of(f"{site_url.rstrip('/')}/")[:-1], steps_of(url)
    if not root or steps[: len(root)] != root:
        return None
    *folders, name = steps[len(root) :] or [""]
    return "/".join([*folders, name or INDEX_PAGE])


@dataclass(eq=False)
class Copy:
    """A schema's file, as one version has it."""

    version: Version
    linked: LinkedFile
    targets: dict[Route, "Copy"] = field(default_factory=dict)

    @property
    def file(self) -> SchemaFile:
        return SchemaFile(self.linked.path, self.version.source)

    def __str__(self) -> str:
        return " of ".join(filter(None, [self.linked.path.name, self.version.name]))


class Copies:
    """Works out where on the site each schema's file is served, beside its place under `schema/`."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._placed: dict[str, Copy] = {}
        self._versions = [_with_targets(version, files) for version, files in site.schemas.linked_files()]
        self._by_file = {
            (copy.version.source.commit, copy.linked.path): copy for copy in chain(*self._versions[::-1])
        }
        self.findings: list[Finding] = []
        if site.settings.url:
            self._serve_identifiers()
        self.at_ids = dict(self._placed)
        """By place: each schema at its `$id`, and the files that it refers to from there."""
        self.rewritten: dict[str, tuple[Copy, dict[Route, str]]] = {}
        """By place: each schema whose references would lead astray from there, with those to use."""
        self._followed: set[str] = set()
        for place, (version, _) in site.schemas.raw_files.items():
            if (copy := self._raw_copy(place)) and copy.targets and place not in site.static:
                self._follow(place, copy, "/".join(place.split("/")[:2]) if version else SCHEMA, ())
        self.referred = {place: copy for place, copy in self._placed.items() if place not in self.at_ids}
        """By place: the files that those under `schema/` refer to."""

    def _serve_identifiers(self) -> None:
        losers: dict[tuple[str, str], list[Copy]] = defaultdict(list)
        for place, copy in self._claims():
            if obstacle := self._put(place, copy):
                holder = self._placed.get(place) or self._raw_copy(place)
                # A draft keeps the `$id` of the last release until someone changes it, which is no fault.
                if not (holder and copy.version.is_draft and holder.version is not copy.version):
                    losers[place, obstacle].append(copy)
        for (place, obstacle), copies in losers.items():
            self.findings.append(self._unserved(place, obstacle, copies))

    def _claims(self) -> Iterator[tuple[str, Copy]]:
        """The strongest first. An `$id` goes before a reference, but any other version before the draft."""
        url = self._site.settings.url
        for is_draft in (False, True):
            copies = (copy for copy in chain(*self._versions) if copy.version.is_draft == is_draft)
            named = [(place, copy) for copy in copies if (place := _file_at(copy.linked.identifier, url))]
            yield from named
            seen = set(named)
            for _, copy in named:
                yield from self._referred_from(copy.linked.identifier, copy, seen, ())

    def _referred_from(
        self, address: str, copy: Copy, seen: set[tuple[str, Copy]], way: tuple[Copy, ...]
    ) -> Iterator[tuple[str, Copy]]:
        for route, target in copy.targets.items():
            onward = reduce(urljoin, route, address)
            place = _file_at(onward, self._site.settings.url)
            if place and (place, target) not in seen:
                seen.add((place, target))
                yield place, target
                if target not in way:
                    yield from self._referred_from(onward, target, seen, (*way, copy))

    def _follow(self, place: str, copy: Copy, folder: str, way: tuple[Copy, ...]) -> None:
        """Makes the relative references of the file at `place` resolve. `folder` is its version's."""
        if place in self._followed or copy in way:
            return
        self._followed.add(place)
        repo, address = self._site.repo, _ANY_SITE + quote(place)
        for route, target in copy.targets.items():
            # Validators resolve against an absolute `$id`, but simpler tools go by where the file came from.
            is_anchored = any(urlsplit(step).scheme for step in route)
            base = address if is_anchored else reduce(urljoin, route[:-1], address)
            end = _file_at(urljoin(base, route[-1]), _ANY_SITE)
            # Each tag has other contents under one name, so it keeps to its own folder.
            is_shared = end and repo.layout.releases_are_tags and not end.startswith(f"{folder}/")
            if not end or is_shared or self._put(end, target):
                end = f"{folder}/{repo.relative(target.linked.path)}"
                if is_anchored or not _file_at(base, _ANY_SITE) or self._put(end, target):
                    continue
                start = posixpath.dirname(urlsplit(base).path)
                way_there = posixpath.relpath(urlsplit(_ANY_SITE + quote(end)).path, start)
                self.rewritten.setdefault(place, (copy, {}))[1][route] = way_there
            self._follow(end, target, folder, (*way, copy))

    def _put(self, place: str, copy: Copy) -> str | None:
        """Gives the place to the file, or else says what stands in the way."""
        if not _is_file_name(place):
            return "a site cannot have a file of that name"
        files, folders = self._taken
        name = _caseless(place)
        if holder := files.get(name):
            if self._digest_at(holder) != copy.linked.digest:
                return f"the site has another /{holder}"
            if holder == place:
                return None
        elif page := files.get(f"{name}.html"):
            # Some hosts give `guide.html` for `/guide`.
            return f"the page /{page} is there"
        elif name in folders:
            return "the site has a folder of that name"
        elif above := next(filter(None, map(files.get, _folders_above(name))), None):
            return f"/{above} is taken"
        elif name.endswith(_SHOWN_AS_A_PAGE) and _TAG.search(copy.file.read()):
            return "a browser would take the tags in its text for HTML"
        files.setdefault(name, place)
        folders.update(_folders_above(name))
        self._placed[place] = copy
        return None

    @cached_property
    def _taken(self) -> tuple[dict[str, str], set[str]]:
        """The site's files and its folders, by a name that ignores what some file systems do."""
        site, theme = self._site, self._site.tree.layout.mkdocs.theme_folder
        places = [*_RESERVED, *site.written, *site.static, *site.schemas.raw_files]
        places += (page.dest for page in site.pages())
        places += (relative_name(path, theme) for path in theme.rglob("*") if path.is_file()) if theme else ()
        for edition in site.editions.values():
            places += (alias.dest for alias, _ in redirects(site, edition))
            places += (edition.prefix + name for name in ("404.html", "search/search_index.json"))
        files = {_caseless(place): place for place in places}
        return files, {folder for name in files for folder in _folders_above(name)}

    def _raw_copy(self, place: str) -> Copy | None:
        _, file = self._site.schemas.raw_files.get(place, ("", None))
        return self._by_file.get((file.source.commit, file.path)) if file else None

    def _digest_at(self, place: str) -> str | None:
        if path := self._site.written.get(place) or self._site.static.get(place):
            return digest(path.read_bytes())
        if copy := self._placed.get(place) or self._raw_copy(place):
            return copy.linked.digest
        _, file = self._site.schemas.raw_files.get(place, ("", None))
        return digest(file.read()) if file else None

    def _unserved(self, place: str, obstacle: str, copies: list[Copy]) -> Finding:
        first, address = copies[0], self._site.settings.url + quote(place, errors="surrogateescape")
        if holder := self._placed.get(place):
            rule, fix = "id-shared", "Give each file of each new version an $id of its own."
            obstacle = f"{holder} has that address"
        else:
            rule, fix = "id-unserved", "Change the $id, or move what is in its way."
        names = first_few(list(dict.fromkeys(map(str, copies))), 3)
        message = f"{address.removesuffix(INDEX_PAGE)} does not serve {names}, since {obstacle}."
        return Finding(rule, message, first.version.source.shown(first.linked.path), fix=fix, level="warning")


@lru_cache(maxsize=1)
def copies_of(site: Site) -> Copies:
    return Copies(site)


def _with_targets(version: Version, files: list[LinkedFile]) -> list[Copy]:
    copies = {file.path: Copy(version, file) for file in files}
    for copy in copies.values():
        copy.targets = {route: copies[path] for route, path in copy.linked.links if path in copies}
    return list(copies.values())


def _is_file_name(place: str) -> bool:
    """Whether every file system and git can hold it, and it is not hidden, as `.git` is."""
    steps = place.split("/")
    return (
        place.isprintable()
        and len(place.encode()) <= _LONGEST_PLACE
        and all(step and len(step.encode()) <= _LONGEST_STEP and "\\" not in step for step in steps)
        and not any(step.startswith(".") for step in steps[steps[0] == ".well-known" :])
    )


def _caseless(place: str) -> str:
    return unicodedata.normalize("NFC", place).casefold()


def _folders_above(place: str) -> Iterator[str]:
    while place := posixpath.dirname(place):
        yield place
