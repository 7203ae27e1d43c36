"""Links, anchors and images that do not work, and those that a translation has lost."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from msgspec.structs import replace

from specmill.docs.document import PageLink
from specmill.docs.links import Links, is_external
from specmill.docs.page import Page, SectionOutline
from specmill.docs.record import link_hash, short_hash
from specmill.docs.sections import Match
from specmill.docs.tree import Tree
from specmill.translations.rules.findings import Feedback, Problem, excerpt


def _broken(links: Links, page: Page, written: Sequence[PageLink]) -> list[tuple[PageLink, Problem]]:
    def problem(link: PageLink) -> Problem:
        target = links.resolve(page, link.target)
        if target.kind == "page":
            message = Feedback.ANCHOR_BROKEN(links.page_at(target).name, target.fragment)
            return Problem("anchor-broken", link.line, message, Feedback.USE_ANCHOR())
        rule = "image-broken" if link.image else "link-broken"
        return Problem(rule, link.line, Feedback.LINK_BROKEN(link.target), Feedback.CORRECT_PATH())

    return [(link, problem(link)) for link in written if links.fault(page, link.target)]


def working_links(links: Links, page: Page) -> frozenset[str]:
    """What a record keeps as its `links`."""
    targets = (link.target for link in page.outline.links)
    return frozenset(link_hash(t) for t in targets if not is_external(t) and not links.fault(page, t))


def link_problems(
    tree: Tree, links: Links, page: Page, source: Page, matches: Sequence[Match]
) -> Iterator[Problem]:
    """What is broken in the translation but works in the source."""
    outdated = any(diff and diff.changed for diff, _ in matches)
    for diff, index in matches:
        if index is None:
            continue
        section = page.outline.sections[index]
        theirs = diff.new.links if diff and diff.new else []
        broken = _broken(links, page, section.links)
        if not broken and diff and not diff.changed and len(theirs) > len(section.links):
            yield from _lost(links, page, source, theirs, section)
        # The source's own broken links excuse as many, which may have a translated name or anchor.
        wrong = _broken(links, source, theirs) if broken else []
        shared, spare = {link.target for link, _ in wrong}, Counter(problem.rule for _, problem in wrong)
        for link, problem in sorted(broken, key=lambda each: each[0].target not in shared):
            spare[problem.rule] -= 1
            if spare[problem.rule] >= 0:
                continue
            if _form(links, page, link.target) in _forms_of_another_site(tree, links):
                yield replace(problem, level="notice")
            elif _lags(tree, links, page, link):
                yield replace(problem, fix=Feedback.UPDATE_TARGET(), level="warning")
            elif outdated and (not diff or diff.changed) and _passed_the_mark(page, section, link):
                yield replace(problem, fix=Feedback.SOURCE_MOVED_ON(), level="warning")
            else:
                yield problem
    for line, label in page.outline.undefined_labels:
        if label in source.outline.labels:
            fix = Feedback.COPY(f"`[{label}]: …`")
            yield Problem("link-broken", line, Feedback.LABEL_UNDEFINED(label), fix)


@lru_cache(maxsize=1)
def _forms_of_another_site(tree: Tree, links: Links) -> set[Hashable]:
    """The forms of link that mostly lead nowhere in the sources too. Some other tool must resolve those."""
    written = ((page, link) for page in tree.sources.values() for link in page.outline.links)
    local = {link.target: page for page, link in written if not is_external(link.target)}
    forms = {target: _form(links, page, target) for target, page in local.items()}
    counts = Counter(forms.values())
    broken = Counter(forms[target] for target, page in local.items() if links.fault(page, target))
    return {form for form, count in broken.items() if count > max(3, counts[form] / 2)}


def _form(links: Links, page: Page, target: str) -> Hashable:
    path, _, anchor = target.partition("#")
    has_capitals = anchor != anchor.lower() and links.resolve(page, target).kind == "page"
    return has_capitals or (path.startswith("/"), PurePosixPath(path).suffix)


def _lags(tree: Tree, links: Links, page: Page, link: PageLink) -> bool:
    """Whether the anchor is right, and only the translation that it leads to does not have it yet."""
    target = links.resolve(page, link.target)
    original = tree.sources.get(target.name) if target.kind == "page" else None
    return bool(original and links.has_anchor(original, target.fragment))


def _passed_the_mark(page: Page, section: SectionOutline, link: PageLink) -> bool:
    """Whether the link worked then, or its section was taken as it is. Without a record there is no telling,
    and the translator has the benefit of the doubt."""
    record = page.record
    return not record or link_hash(link.target) in record.links or short_hash(section) in record.translated


def _lost(
    links: Links, page: Page, source: Page, theirs: list[PageLink], own: SectionOutline
) -> Iterator[Problem]:
    def destination(owner: Page, link: PageLink) -> str:
        # A translation may well link to another site's page in its own language.
        host = link.target.partition("//")[2].partition("/")[0]
        return host if host and is_external(link.target) else links.resolve(owner, link.target).name

    kept = {destination(page, link) for link in own.links}
    # An address that is written out is as good as a link.
    written = set(own.literals.splitlines())
    places = {destination(source, link): link for link in reversed(theirs) if link.target not in written}
    lost = [link for place, link in reversed(places.items()) if place not in kept]
    for link in lost[: len(theirs) - len(own.links)]:
        rule = "image-missing" if link.image else "link-missing"
        remark = Feedback.IMAGE_MISSING if link.image else Feedback.LINK_MISSING
        message = remark(excerpt(link.target), link.line)
        yield Problem(rule, own.line, message, Feedback.ADD_IT(), "warning", link.line)
