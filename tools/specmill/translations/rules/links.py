"""The rules about links, anchors and images that do not work, or that a translation has lost."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePosixPath

from specmill.core.findings import Finding
from specmill.docs.document import PageLink
from specmill.docs.links import Links, is_external
from specmill.docs.page import Page, SectionOutline
from specmill.docs.record import link_hash, short_hash
from specmill.docs.sections import Match
from specmill.docs.tree import Tree
from specmill.translations.rules.findings import Feedback, Rule, excerpt, finding_at, reworded


def link_findings(
    tree: Tree, links: Links, page: Page, source: Page, matches: Sequence[Match]
) -> Iterator[Finding]:
    """Reports the links that work in the source, and are broken or lost in the translation."""
    is_outdated = any(diff and diff.changed for diff, _ in matches)
    for diff, position in matches:
        if position is None:
            continue
        section = page.outline.sections[position]
        source_links = diff.new.links if diff and diff.new else []
        broken = _broken(links, page, section.links)
        if not broken and diff and not diff.changed and len(source_links) > len(section.links):
            yield from _lost(links, page, source, source_links, section)
        # Each broken link of the source excuses one here, which may have a translated name or anchor.
        broken_in_source = _broken(links, source, source_links) if broken else []
        shared = {link.target for link, _ in broken_in_source}
        excuses = Counter(finding.rule for _, finding in broken_in_source)
        for link, finding in sorted(broken, key=lambda item: item[0].target not in shared):
            if excuses[finding.rule]:
                excuses[finding.rule] -= 1
            elif _form(links, page, link.target) in _forms_of_another_site(tree, links):
                yield replace(finding, level="notice")
            elif _target_lags(tree, links, page, link):
                yield reworded(finding, fix_phrase=Feedback.UPDATE_TARGET(), level="warning")
            elif is_outdated and (not diff or diff.changed) and _passed_the_mark(page, section, link):
                yield reworded(finding, fix_phrase=Feedback.SOURCE_MOVED_ON(), level="warning")
            else:
                yield finding
    for line, label in page.outline.undefined_labels:
        if label in source.outline.labels:
            fix = Feedback.COPY(f"`[{label}]: …`")
            yield finding_at(Rule.LINK_BROKEN, line, Feedback.LABEL_UNDEFINED(label), fix)


def working_links(links: Links, page: Page) -> frozenset[str]:
    """Hashes the page's local links that work, for `Record.links`."""
    local = (link.target for link in page.outline.links if not is_external(link.target))
    return frozenset(link_hash(target) for target in local if not links.fault(page, target))


def _broken(links: Links, page: Page, candidates: Sequence[PageLink]) -> list[tuple[PageLink, Finding]]:
    """Returns each of the `candidates` that does not work in the page, with its finding."""

    def finding(link: PageLink) -> Finding:
        target = links.resolve(page, link.target)
        if target.kind == "page":
            message = Feedback.ANCHOR_BROKEN(links.page_at(target).name, target.fragment)
            return finding_at(Rule.ANCHOR_BROKEN, link.line, message, Feedback.USE_ANCHOR())
        rule = Rule.IMAGE_BROKEN if link.image else Rule.LINK_BROKEN
        return finding_at(rule, link.line, Feedback.LINK_BROKEN(link.target), Feedback.CORRECT_PATH())

    return [(link, finding(link)) for link in candidates if links.fault(page, link.target)]


def _lost(
    links: Links, page: Page, source: Page, source_links: list[PageLink], section: SectionOutline
) -> Iterator[Finding]:
    """Reports the links of the source whose destination the translated section does not link to."""

    def destination(owner: Page, link: PageLink) -> str:
        # Only the host counts, since a translation may link to another site's page in its own language.
        host = link.target.partition("//")[2].partition("/")[0]
        return host if host and is_external(link.target) else links.resolve(owner, link.target).name

    reached = {destination(page, link) for link in section.links}
    # An address that is written out is as good as a link.
    literals = set(section.literals.splitlines())
    needed = {
        destination(source, link): link for link in reversed(source_links) if link.target not in literals
    }
    lost = [link for place, link in reversed(needed.items()) if place not in reached]
    for link in lost[: len(source_links) - len(section.links)]:
        rule = Rule.IMAGE_MISSING if link.image else Rule.LINK_MISSING
        sentence = Feedback.IMAGE_MISSING if link.image else Feedback.LINK_MISSING
        message = sentence(excerpt(link.target), link.line)
        yield finding_at(rule, section.line, message, Feedback.ADD_IT(), "warning", link.line)


@lru_cache(maxsize=1)
def _forms_of_another_site(tree: Tree, links: Links) -> set[Hashable]:
    """Finds the forms of link that mostly lead nowhere in the sources too. Another tool may resolve them."""
    in_sources = ((page, link) for page in tree.sources.values() for link in page.outline.links)
    local = {link.target: page for page, link in in_sources if not is_external(link.target)}
    forms = {target: _form(links, page, target) for target, page in local.items()}
    counts = Counter(forms.values())
    broken = Counter(forms[target] for target, page in local.items() if links.fault(page, target))
    return {form for form, count in broken.items() if count > max(3, counts[form] / 2)}


def _form(links: Links, page: Page, target: str) -> Hashable:
    """Classifies a link: by capitals in its anchor, or else by a leading slash and its suffix."""
    path, _, anchor = target.partition("#")
    has_capitals = anchor != anchor.lower() and links.resolve(page, target).kind == "page"
    return has_capitals or (path.startswith("/"), PurePosixPath(path).suffix)


def _target_lags(tree: Tree, links: Links, page: Page, link: PageLink) -> bool:
    """Tells whether the anchor is right, and only the translation that it leads to does not have it yet."""
    target = links.resolve(page, link.target)
    source = tree.sources.get(target.name) if target.kind == "page" else None
    return bool(source and links.has_anchor(source, target.fragment))


def _passed_the_mark(page: Page, section: SectionOutline, link: PageLink) -> bool:
    """Tells whether the link worked at the last mark, or its section was accepted as it is now.

    Without a record there is no telling, and the translator has the benefit of the doubt.
    """
    record = page.record
    return not record or link_hash(link.target) in record.links or short_hash(section) in record.translated
