"""Writes planned pages, checks them, and brings their records in line."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.markdown.frontmatter import set_entry
from specmill.docs.page import Page
from specmill.docs.record import MACHINE_TRANSLATED, Stamp, quoted
from specmill.docs.sections.changes import same_content
from specmill.docs.tree import Tree, read_tree
from specmill.repo.root import Repo
from specmill.translations.exchange.plan.pages import PagePlan
from specmill.translations.exchange.plan.rendering import planned_blocks, render_page
from specmill.translations.exchange.plan.settling import settle
from specmill.translations.status.marking import record_page
from specmill.translations.status.states import rows_of


@dataclass
class Saved:
    """What a command did to the pages."""

    written: list[Path] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)
    marked: list[Path] = field(default_factory=list)
    """The pages that are now current."""
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Rewrite:
    """A planned page, ready to be written."""

    plan: PagePlan
    data: bytes | None
    """The page's new content. None for an orphan whose text has all moved to other pages."""

    @property
    def changes_file(self) -> bool:
        page = self.plan.page
        return not page or (page.path, page.data) != (self.plan.path, self.data)


def rewrites(
    tree: Tree, plans: Mapping[str, PagePlan], chosen: Sequence[PagePlan], *, may_drop: bool
) -> tuple[list[Rewrite], list[Finding]]:
    """The new content of each chosen page among a language's `plans`, and the reason for each that cannot be
    written. `may_drop` is as for `settle`."""
    findings: list[Finding] = []
    while True:
        settle(plans, chosen, may_drop=may_drop)
        found, refused = _rendered(tree, chosen)
        if not refused:
            return found, findings
        # Text must not leave for a page that cannot take it.
        findings += refused.values()
        chosen = [plan for plan in chosen if plan not in refused]


def _rendered(tree: Tree, plans: Iterable[PagePlan]) -> tuple[list[Rewrite], dict[PagePlan, Finding]]:
    found, refused = [], {}
    for plan in plans:
        try:
            is_emptied = not plan.source and plan.document.blocks and not planned_blocks(plan)
            rewrite = Rewrite(plan, None if is_emptied else _paired(tree, plan, render_page(plan)))
            if rewrite.changes_file:
                _require_writable(tree, plan)
            found.append(rewrite)
        except SpecmillError as error:
            refused[plan] = error.finding
    return found, refused


def _require_writable(tree: Tree, plan: PagePlan) -> None:
    old = plan.page.path if plan.page else None
    if plan.path != old and (plan.path.exists() or plan.path.is_symlink()):
        message = f"{tree.repo.relative(plan.path)} already exists, and is left as it is."
        raise SpecmillError(Finding("page-exists", message, plan.path, fix="Edit that page."))
    if (old and old.is_symlink()) or not plan.path.resolve().is_relative_to(tree.layout.directory.resolve()):
        message = "Left as it is: this is a link to another file."
        raise SpecmillError(
            Finding("page-not-written", message, plan.path, fix="Replace the link with a page.")
        )


def _paired(tree: Tree, plan: PagePlan, data: bytes) -> bytes:
    """The page, with `source` in its front matter if it would otherwise be paired with another."""
    if not plan.source or (
        plan.page and plan.page.source == plan.source.name and plan.page.name == plan.name
    ):
        return data
    index, declared = tree.source_index, (plan.page or plan.source).outline.declared_source
    named = index.named(declared, plan.language, plan.name) if declared else None
    paired = named or index.at_path(plan.name) or index.with_prefix(plan.name)
    if paired == plan.source.name and not (plan.page and declared and not named):
        return data
    return set_entry(data, plan.path, "source", f"source: {quoted(plan.source.name)}\n")


def save(
    tree: Tree, pages: Sequence[Rewrite], *, vouched: bool = False, machine: bool | None = None
) -> Saved:
    """Writes the pages, and records what is now current. The caller has held the lock since it read `tree`.

    `vouched` says that a translator has seen the pages whole. `machine` is as for `mark`.
    """
    saved = Saved()
    # A page that gains text is written before the one that loses it, in case the run is cut short.
    for rewrite in sorted(pages, key=lambda each: not each.plan.lenders):
        plan = rewrite.plan
        if rewrite.changes_file and rewrite.data is not None:
            write_atomically(plan.path, rewrite.data)
            saved.written.append(plan.path)
    for rewrite in pages:
        old = rewrite.plan.page
        if old and (rewrite.data is None or old.path != rewrite.plan.path):
            old.path.unlink()
            saved.removed.append(old.path)
    to_record = [
        each.plan
        for each in pages
        if each.plan.source and (vouched or each.changes_file or advances(each.plan))
    ]
    if to_record:
        after = read_tree(Repo(tree.repo.root))
        for plan in to_record:
            page = after.pages.get(plan.language.tag, {}).get(plan.name)
            if page:
                saved.findings += _record(after, plan, page, vouched, machine, saved)
    return saved


def advances(plan: PagePlan) -> bool:
    """Whether the plan changes the record of a page, even if not its text."""
    if not (plan.page and plan.source and plan.is_marked):
        return False
    is_renamed = bool(plan.page.record and plan.page.record.source != plan.source.name)
    return is_renamed or not same_content(plan.stamps(vouched=False), plan.baseline)


def _record(
    tree: Tree, plan: PagePlan, page: Page, vouched: bool, machine: bool | None, saved: Saved
) -> Iterator[Finding]:
    """Checks and records one page that has been written, and notes in `saved` if it is now current."""
    assert plan.source
    if machine is None and any(lender.page.machine for lender in plan.lenders):
        machine = True
    now = plan.source.outline.sections
    stamps, old_stamps = plan.stamps(vouched), plan.old_stamps()
    is_finished = not plan.unfinished(vouched)
    is_sound = vouched or (not plan.page and all(lender.verified for lender in plan.lenders))
    # Without a record, git would take this edit for an update of the sections that are still outdated.
    needs_record = plan.is_marked or (not is_finished and _is_behind(old_stamps, now, plan))
    edited = [
        each.old_stamp.hash for each in plan.sections if each.old_stamp and each.rebuilt and each.edited
    ]
    record = partial(record_page, tree, page, machine=machine, confirmed=plan.confirmed(vouched))
    is_recorded = False
    if needs_record or (is_finished and is_sound and (vouched or plan.lenders)):
        marking = record(stamps, edited=edited)
        yield from marking.findings
        is_recorded = marking.marked
        if is_recorded and same_content(stamps, now):
            saved.marked.append(page.path)
        if needs_record and not is_recorded:
            # The sections may have moved, and the record must say where they are.
            rebuilt = [each.old_stamp.hash for each in plan.sections if each.old_stamp and each.rebuilt]
            is_recorded = record(old_stamps, edited=rebuilt, force=True).marked
    elif is_sound and not plan.page and (vouched or plan.lenders):
        # Without a record, a heading that stands in for its translation would pass for a name.
        is_recorded = record(stamps).marked
    if vouched and not (needs_record or is_finished):
        yield from (each for each in rows_of(tree, [page])[0].findings if each.level == "error")
    if machine and not (is_recorded or page.machine):
        write_atomically(
            page.path, set_entry(page.data, page.path, MACHINE_TRANSLATED, f"{MACHINE_TRANSLATED}: true\n")
        )
    elif machine is False and page.machine:
        write_atomically(page.path, set_entry(page.path.read_bytes(), page.path, MACHINE_TRANSLATED, None))


def _is_behind(stamps: Sequence[Stamp], now: Sequence[Stamp], plan: PagePlan) -> bool:
    """Whether the page translates a state of a section that the source has left behind."""
    hashes = {section.hash for section in now}
    return any(stamp.hash not in hashes for stamp in (*stamps[1:], *plan.baseline))
