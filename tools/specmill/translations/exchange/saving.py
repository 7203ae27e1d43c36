"""Checks planned pages, brings their records in line, and writes them all or none."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from msgspec.structs import replace

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language
from specmill.docs.markdown.frontmatter import set_entry
from specmill.docs.page import Page
from specmill.docs.record import (
    ABSENT,
    IN_PART,
    MACHINE_TRANSLATED,
    Record,
    Stamp,
    quoted,
    short_hash,
    stamps,
)
from specmill.docs.sections.changes import same_content
from specmill.docs.tree import Tree, read_tree
from specmill.repo.journal import write_together
from specmill.repo.root import Repo
from specmill.repo.settings.tables import SETTINGS_FILE, with_listed
from specmill.translations.compare.links import working_links
from specmill.translations.exchange.plan.bitext import pairing_of
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan, arrange, settle
from specmill.translations.exchange.plan.rendering import planned_blocks, render_page
from specmill.translations.exchange.text.blocks import WrittenBlock
from specmill.translations.exchange.text.running_text import pair_hash, text_key
from specmill.translations.status.inspector import inspector_of
from specmill.translations.status.marking import with_mark
from specmill.translations.status.states import is_preparing

_BY_HAND = "Edit and mark the page, or export it."
_NOTICES = {
    "needs-translator": ("Still to translate: {}.", _BY_HAND),
    "own-code-kept": ("The translation has its own form of code that has changed in: {}.", _BY_HAND),
    "text-kept": ("Text that the source no longer has here is kept in: {}.", _BY_HAND),
    "not-synced": ("Left alone, as no mark vouches for its present text: {}.", _BY_HAND),
    "not-marked": ("It was never marked, and the file does not hold all of it.", "Read it, and mark it."),
    "not-reviewed": ("It stays a machine's, as the file does not hold all of it.", "Use `mark --human`."),
    "text-removed": ("Removed, as the source has dropped it: {!r}.", None),
    "text-reused": ("Took {} from {}.", None),
    "language-preparing": (
        "Added {} to `preparing`, so that it fails no gate.",
        "Take it off when it is complete.",
    ),
}


@dataclass(frozen=True)
class Rewrite:
    """A planned page, before its record is brought in line."""

    plan: PagePlan
    blocks: dict[SectionPlan, list[WrittenBlock]]
    data: bytes | None
    """None for an orphan whose text has all moved to other pages."""

    @property
    def changes_text(self) -> bool:
        page = self.plan.page
        return not page or (page.path, page.data) != (self.plan.path, self.data)


@dataclass
class Outcome:
    """What a command does to the repo."""

    files: dict[Path, bytes | None] = field(default_factory=dict)
    rewrites: list[Rewrite] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)
    """The files whose text changes, and not only their record."""
    marked: list[Path] = field(default_factory=list)
    """The pages that are now current."""
    findings: list[Finding] = field(default_factory=list)

    @property
    def removed(self) -> list[Path]:
        return [path for path, data in self.files.items() if data is None]

    def add_pages(
        self, tree: Tree, plans: Collection[PagePlan], chosen: Iterable[PagePlan], *, is_import: bool
    ) -> None:
        """Renders the chosen among a language's `plans`. No text leaves for a page that cannot take it."""
        left = dict.fromkeys(chosen)
        while True:
            settle(plans, left, is_import=is_import)
            found = []
            for plan in list(left):
                try:
                    found.append(_rewrite(tree, plan))
                except SpecmillError as error:
                    self.findings.append(error.finding)
                    del left[plan]
                    break
            else:
                self.rewrites += found
                return

    def record(self, tree: Tree, *, is_import: bool = False, machine: bool | None = None) -> None:
        """Checks the pages as they will be, and adds them to `files`. `machine` is as for `mark`."""
        for each in (each for each in self.rewrites if each.changes_text):
            self.files |= {each.plan.page.path: None} if each.plan.page else {}
            self.files |= {} if each.data is None else {each.plan.path: each.data}
            self.written += [] if each.data is None else [each.plan.path]
        after = read_tree(Repo(tree.repo.root), False, self.files) if self.files else tree
        for each in self.rewrites:
            plan = each.plan
            page = after.pages.get(plan.language.tag, {}).get(plan.name)
            if page and plan.source:
                data = _Recorder(after, plan, each.blocks, page, is_import, self).page_data(machine)
                self.files |= {page.path: data} if data != page.data else {}
            for rule, names in _left_to_do(plan, is_import).items():
                more = f" and {len(names) - 5} more" if len(names) > 5 else ""
                self.notice(rule, plan.path, ", ".join(names[:5]) + more)

    def notice(self, rule: str, path: Path, *details: str) -> None:
        message, fix = _NOTICES[rule]
        self.findings.append(Finding(rule, message.format(*details), path, fix=fix, level="notice"))

    def _add_to_preparing(self, tree: Tree, language: Language) -> None:
        """A language that is only beginning must not fail a gate."""
        settings, tag = tree.settings, language.tag
        is_new = not (tree.pages.get(tag) or any(each == tag for each, _ in tree.catalogs))
        if is_new and (settings.fail_on or settings.release_requires) and not is_preparing(tree, tag):
            path = own_file(tree, tree.repo.root / SETTINGS_FILE)
            self.files[path] = with_listed(
                self.files.get(path) or path.read_bytes(), "translations", "preparing", tag
            )
            self.notice("language-preparing", path, tag)

    def save(self, tree: Tree) -> None:
        """The caller has held the lock since it read `tree`."""
        for language in dict.fromkeys(tree.locate(path)[0] for path in self.written):
            if language:
                self._add_to_preparing(tree, language)
        write_together(tree.repo, self.files)


def own_file(tree: Tree, path: Path) -> Path:
    """The file behind any links. Raises if that lies outside the repo."""
    if not path.resolve().is_relative_to(tree.repo.root):
        message = "This is a link to a place outside the repo."
        raise SpecmillError(Finding("page-not-written", message, path, fix="Replace it with the file."))
    return path.resolve()


def with_origins(plans: Collection[PagePlan], chosen: Iterable[PagePlan]) -> list[PagePlan]:
    """The chosen pages, and those from which sections move to them."""
    moves = {(each.destination, plan): None for plan in plans for each in plan.standing if each.destination}
    found = list(chosen)
    for plan in found:
        found += [origin for destination, origin in moves if destination is plan and origin not in found]
    return found


def _rewrite(tree: Tree, plan: PagePlan) -> Rewrite:
    blocks = {section: planned_blocks(section) for section in plan.written}
    flat = [block for each in blocks.values() for block in each]
    is_emptied = not plan.source and plan.lost and not flat
    rewrite = Rewrite(plan, blocks, None if is_emptied else _paired(tree, plan, render_page(plan, flat)))
    old = plan.page.path if plan.page else None
    if plan.path != old and (plan.path.exists() or plan.path.is_symlink()):
        message = f"{tree.repo.relative(plan.path)} already exists, and is left as it is."
        raise SpecmillError(Finding("page-exists", message, plan.path, fix="Edit that page."))
    if (old and old.is_symlink()) or not plan.path.resolve().is_relative_to(tree.layout.directory.resolve()):
        message, fix = "Left as it is: this is a link to another file.", "Replace the link with a page."
        raise SpecmillError(Finding("page-not-written", message, plan.path, fix=fix))
    return rewrite


def _paired(tree: Tree, plan: PagePlan, data: bytes) -> bytes:
    """The page, with `source` in its front matter if it would otherwise be paired with another."""
    page = plan.page
    if not plan.source or (page and page.source == plan.source.name and page.name == plan.name):
        return data
    index, declared = tree.source_index, (page or plan.source).outline.declared_source
    named = index.named(declared, plan.language, plan.name) if declared else None
    paired = named or index.at_path(plan.name) or index.with_prefix(plan.name)
    if paired == plan.source.name and not (page and declared and not named):
        return data
    return set_entry(data, plan.path, "source", f"source: {quoted(plan.source.name)}\n")


@dataclass(frozen=True)
class _Recorder:
    """Records what the plan knows of a page. `page` is that page in `tree`, as both will be."""

    tree: Tree
    plan: PagePlan
    blocks: dict[SectionPlan, list[WrittenBlock]]
    page: Page
    is_import: bool
    outcome: Outcome

    def page_data(self, machine: bool | None) -> bytes:
        plan, page, inspector = self.plan, self.page, inspector_of(self.tree)
        source, before = self.tree.sources[plan.row.name], page.record or Record("", "", ())
        if machine is False and page.machine and not plan.is_read:
            machine = None
            self.outcome.notice("not-reviewed", page.path)
        if machine is None and any(each.base and each.base.page.machine for each in plan.sections):
            machine = True
        # A link whose definition could not be followed is outdated in whichever section uses it.
        advances = not any(
            block.kind == "markup" and each.is_unchanged and text.is_pending and text.needs_work
            for each, block, text in plan.texts
        ) and self._passes_checks(source)
        baseline, translated = zip(*self._entries(advances), strict=True)
        is_current = same_content(baseline, source.outline.sections)
        if plan.page and not plan.row.marked:
            # Without a record, git would take this edit for an update of the sections that are still outdated.
            is_recorded = advances and plan.is_read if is_current else bool(plan.row.changes)
            if is_current and advances and not is_recorded:
                self.outcome.notice("not-marked", page.path)
        else:
            is_recorded = self.is_import or any(each.base for each in plan.sections)
        if not is_recorded:
            said = f"{MACHINE_TRANSLATED}: true\n" if machine else None
            return (
                page.data
                if machine in (None, page.machine)
                else set_entry(page.data, page.path, MACHINE_TRANSLATED, said)
            )
        is_as_it_was = plan.page and (plan.page.data, before.source or source.name) == (
            page.data,
            source.name,
        )
        if is_as_it_was and not self.is_import and same_content(baseline, plan.row.baseline):
            return page.data
        self.outcome.marked += [page.path] * (is_current and advances)
        links = working_links(inspector.links, page).union(() if is_current else before.links)
        confirmed = frozenset(self._confirmed(advances)) if self.is_import else before.confirmed
        record = Record(
            source.name,
            page.language.tag,
            stamps(baseline),
            links,
            False,
            before.verbatim,
            translated,
            confirmed,
        )
        return with_mark(page, record, machine)

    def _passes_checks(self, source: Page) -> bool:
        """Reports what they find that is new. What a mark has put up with does not count."""
        row, baseline = self.plan.row, [stamp for stamp, _ in self._entries(advances=True)]
        problems = inspector_of(self.tree).problems_of(self.page, source, baseline, copy=False)
        new = Counter(each.rule for each in problems) - Counter(
            each.rule for each in row.problems if row.marked
        )
        told = [
            each
            for each in problems
            if each.level == "error" or (self.is_import and each.rule != "untranslated")
        ]
        self.outcome.findings += (each.finding(self.page.path) for each in told if each.rule in new)
        return not any(each.level == "error" and each.rule in new for each in told)

    def _entries(self, advances: bool) -> Iterator[tuple[Stamp, str]]:
        """Each stamp of the record, with what `Record.translated` says of it."""
        plan, sections = self.plan, self.page.outline.sections
        counts = accumulate(
            (sum(block.kind == "heading" for block in each) for each in self.blocks.values()), initial=1
        )
        places = dict(zip(self.blocks, counts, strict=False)) | {plan.sections[0]: 0}
        absent = {stamp.hash for stamp in plan.row.baseline} - {
            each.base.stamp.hash for each in plan.standing if each.base and each.base.stamp
        }
        for each in arrange(plan.sections, list(self.blocks)):
            base, section = each.base, each.section
            now = (
                short_hash(sections[places[each]])
                if places.get(each, len(sections)) < len(sections)
                else ABSENT
            )
            is_begun = each.is_edited or each.is_rebuilt
            if section and advances and each.is_finished and (each.is_followed or each.is_rebuilt):
                yield section, now
            elif base and base.stamp:
                yield base.stamp, IN_PART if is_begun else now if base.is_untouched else base.at_mark
            elif section and (is_begun or not section.level):
                # It belongs to that section, and translates no state of it yet.
                yield replace(section, hash=section.hash[::-1]), IN_PART
            elif section and not base and section.hash in absent:
                yield section, ABSENT

    def _confirmed(self, advances: bool) -> Iterator[str]:
        """What an export would ask for again: all in an unfinished section, and the doubts in any other."""
        languages = inspector_of(self.tree).language_pair(self.page.language)
        for section, blocks in self.blocks.items():
            is_open = not (section.is_finished and (advances or section.is_unchanged))
            is_open &= (
                section.is_edited
                or section.is_rebuilt
                or bool(section.base and section.base.at_mark == IN_PART)
            )
            pairing = pairing_of(section.blocks, blocks, languages)
            doubts = {
                text_key(text)
                for j in (*pairing.doubtful, *pairing.continued.values())
                for text in blocks[j].contents
            }
            for piece in section.pieces if section.section else ():
                if (
                    not (piece.old or piece.new)
                    and (piece.is_sure or piece.answer == "keep")
                    and (is_open or doubts)
                ):
                    yield pair_hash("", piece.parts[0].body)
                for text in (
                    text for text in piece.texts if not text.needs_work and (advances or not text.is_edited)
                ):
                    is_copy = text_key(text.translation) == text_key(text.source) and (
                        text.has_words or text.source.startswith("`")
                    )
                    is_doubted = is_copy or len(piece.parts) > 1 or text_key(text.translation) in doubts
                    if is_open or (
                        text.is_confirmed and (is_doubted or (section.base and section.base.is_guess))
                    ):
                        yield pair_hash(text.source, text.translation)


def _left_to_do(plan: PagePlan, is_import: bool) -> dict[str, list[str]]:
    """The rule for each kind of work that is left, with the sections that need it."""
    found: dict[str, list[str]] = defaultdict(list)
    for each in (each for each in (*plan.sections, *plan.leftovers) if not each.is_finished):
        if each.base and not (each.base.is_vouched or is_import):
            rules = {"not-synced"}
        else:
            left = (text for text in each.texts if text.needs_work and (text.is_pending or is_import))
            rules = {"needs-translator" if text.has_words else "own-code-kept" for text in left}
            rules.update(["text-kept"] if not each.section or (each.dropped and not each.drops_text) else [])
        for rule in sorted(rules) or ["needs-translator"]:
            found[rule] += [stamp.name for stamp in (each.section or each.old_stamp,) if stamp]
    return found
