"""Links, anchors and images that do not work, and those that a translation has lost."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from specmill.docs.links import Links, is_external
from specmill.docs.markdown.document import PageLink
from specmill.docs.outline import Section
from specmill.docs.page import Page
from specmill.docs.record import link_hash, short_hash
from specmill.docs.sections.matching import Match
from specmill.translations.compare.problem import Feedback, Problem, excerpt


def _broken(links: Links, page: Page, written: Sequence[PageLink]) -> list[tuple[PageLink, Problem]]:
    found = []
    for link in written:
        if not links.fault(page, link.target):
            continue
        target = links.resolve(page, link.target)
        if target.kind == "page":
            message = Feedback.ANCHOR_BROKEN(links.page_at(target).name, target.fragment)
            found.append((link, Problem("anchor-broken", link.line, message, Feedback.USE_ANCHOR())))
        else:
            rule = "image-broken" if link.image else "link-broken"
            message = Feedback.LINK_BROKEN(link.target)
            found.append((link, Problem(rule, link.line, message, Feedback.CORRECT_PATH())))
    return found


def working_links(links: Links, page: Page) -> frozenset[str]:
    """What a record keeps as its `links`."""
    targets = (link.target for link in page.outline.links)
    return frozenset(link_hash(t) for t in targets if not is_external(t) and not links.fault(page, t))


def link_problems(links: Links, page: Page, source: Page, matches: Sequence[Match]) -> Iterator[Problem]:
    """What is broken in the translation but works in the source."""
    outdated = any(slot and slot.changed for slot, _ in matches)
    for slot, index in matches:
        if index is None:
            continue
        section = page.outline.sections[index]
        theirs = slot.new.links if slot and slot.new else []
        broken = _broken(links, page, section.links)
        if broken:
            moved_on = outdated and (not slot or slot.changed)
            for link, problem in _not_inherited(links, page, broken, source, theirs):
                if _lags(links, page, link):
                    yield replace(problem, fix=Feedback.UPDATE_TARGET(), level="warning")
                elif moved_on and (_worked_when_marked(page, link) or _is_as_marked(page, section)):
                    yield replace(problem, fix=Feedback.SOURCE_MOVED_ON(), level="warning")
                else:
                    yield problem
        elif slot and not slot.changed and len(theirs) > len(section.links):
            yield from _lost(links, page, source, theirs, section.links, section.line)
    for line, label in page.outline.undefined_labels:
        if label in source.outline.labels:
            fix = Feedback.COPY(f"`[{label}]: …`")
            yield Problem("link-broken", line, Feedback.LABEL_UNDEFINED(label), fix)


def _not_inherited(
    links: Links,
    page: Page,
    broken: Sequence[tuple[PageLink, Problem]],
    source: Page,
    theirs: Sequence[PageLink],
) -> Iterator[tuple[PageLink, Problem]]:
    """Leaves out the links that the source gets wrong too, which may have a translated name or anchor."""

    def identity(owner: Page, link: PageLink) -> tuple[str, str]:
        target = links.resolve(owner, link.target)
        return target.name, target.fragment

    def kind(owner: Page, link: PageLink, problem: Problem) -> tuple[str, str]:
        return problem.rule, identity(owner, link)[0] if problem.rule == "anchor-broken" else ""

    wrong = _broken(links, source, theirs)
    shared = {identity(source, link) for link, _ in wrong} & {identity(page, link) for link, _ in broken}
    spare = Counter(kind(source, *each) for each in wrong if identity(source, each[0]) not in shared)
    for each in broken:
        if identity(page, each[0]) not in shared:
            spare[kind(page, *each)] -= 1
            if spare[kind(page, *each)] < 0:
                yield each


def _lags(links: Links, page: Page, link: PageLink) -> bool:
    """Whether the anchor is right, and only the translation that it leads to does not have it yet."""
    target = links.resolve(page, link.target)
    original = links.original(target)
    return bool(original and links.has_anchor(original, target.fragment))


def _worked_when_marked(page: Page, link: PageLink) -> bool:
    """Without a record there is no telling, and the translator has the benefit of the doubt."""
    return not page.record or link_hash(link.target) in page.record.links


def _is_as_marked(page: Page, section: Section) -> bool:
    """The mark took such a section with its links, even one that was broken in the source too."""
    return bool(page.record and short_hash(section) in page.record.translated)


def _lost(
    links: Links, page: Page, source: Page, theirs: Sequence[PageLink], own: Sequence[PageLink], line: int
) -> Iterator[Problem]:
    def destination(owner: Page, link: PageLink) -> str:
        # A translation may well link to another site's page in its own language.
        host = link.target.partition("//")[2].partition("/")[0]
        return host if host and is_external(link.target) else links.resolve(owner, link.target).name

    kept = {destination(page, link) for link in own}
    lost = {destination(source, link): link for link in reversed(theirs)}
    for link in [link for place, link in lost.items() if place not in kept][::-1][: len(theirs) - len(own)]:
        rule = "image-missing" if link.image else "link-missing"
        remark = Feedback.IMAGE_MISSING if link.image else Feedback.LINK_MISSING
        yield Problem(
            rule, line, remark(excerpt(link.target), link.line), Feedback.ADD_IT(), "warning", link.line
        )
