"""Checks planned pages, brings their records in line, and writes them all or none."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from specmill.core.findings import Finding, SpecmillError
from specmill.core.words import first_few
from specmill.docs.markdown.frontmatter import set_entry
from specmill.docs.page import Page
from specmill.docs.record import (
    ABSENT,
    IN_PART,
    MACHINE_TRANSLATED,
    Record,
    Stamp,
    hash_as_imported,
    of_no_state,
    quoted,
    short_hash,
    stamps,
)
from specmill.docs.sections.changes import same_content
from specmill.docs.tree import Tree, read_tree
from specmill.repo.journal import content, write_together
from specmill.repo.root import Repo
from specmill.repo.settings.tables import SETTINGS_FILE, with_listed
from specmill.translations.compare.copies import is_copy
from specmill.translations.compare.links import working_links
from specmill.translations.exchange.blocks import WrittenBlock
from specmill.translations.exchange.plan.bitext import pairing_of
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan, arrange, settle
from specmill.translations.exchange.plan.rendering import planned_sections, render_page
from specmill.translations.exchange.running_text import pair_hash, text_key
from specmill.translations.status.inspector import inspector_of
from specmill.translations.status.marking import with_mark
from specmill.translations.status.states import is_preparing, rows_of

_BY_HAND = "Edit and mark the page, or export it."
_NOTICES = {
    "needs-translator": ("Still to translate: {}.", _BY_HAND),
    "own-code-kept": ("The translation has its own form of code that has changed in: {}.", _BY_HAND),
    "text-kept": ("Text that the source no longer has here is kept in: {}.", f"{_BY_HAND} Delete an orphan."),
    "not-synced": ("Left alone, as no mark vouches for its present text: {}.", _BY_HAND),
    "not-marked": ("It was never marked, and the file does not confirm all of it.", "Read it, and mark it."),
    "not-reviewed": ("It stays a machine's, as the file does not hold all of it.", "Use `mark --human`."),
    "text-removed": ("Removed, as the source has dropped it: {!r}.", None),
    "text-reused": ("Took {} from {}.", None),
    "language-preparing": ("Added {} to `preparing`, so that it fails no gate until you take it off.", None),
}


class Rewrite(NamedTuple):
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

    tree: Tree
    is_import: bool = False
    files: dict[Path, bytes | None] = field(default_factory=dict)
    rewrites: list[Rewrite] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)
    """The files whose text changes, and not only their record."""
    marked: list[Path] = field(default_factory=list)
    """The pages that are now current."""
    findings: list[Finding] = field(default_factory=list)

    def notice(self, rule: str, path: Path, *details: str) -> None:
        message, fix = _NOTICES[rule]
        self.findings.append(Finding(rule, message.format(*details), path, fix=fix, level="notice"))

    def add_file(self, path: Path, data: bytes) -> None:
        """For a file that is no page, and may be a link to another."""
        if not path.resolve().is_relative_to(self.tree.repo.root):
            raise SpecmillError(_linked(path))
        if data != content(path):
            self.files[path.resolve()] = data
            self.written.append(path)

    def add_pages(self, plans: Collection[PagePlan], chosen: Sequence[PagePlan]) -> None:
        """Renders the chosen among a language's `plans`. No text leaves for a page that cannot take it."""
        settle(plans, set(chosen), is_import=self.is_import)
        found = {}
        for plan in chosen:
            try:
                found[plan] = _rewrite(self.tree, plan)
            except SpecmillError as error:
                self.findings.append(error.finding)
        if len(found) < len(chosen):
            self.add_pages(plans, list(found))
        else:
            self.rewrites += found.values()

    def record(self, machine: bool | None = None) -> None:
        """Checks the pages as they will be, and adds them to `files`. `machine` is as for `mark`."""
        pages: dict[Path, bytes | None] = {}
        for plan, _, data in (each for each in self.rewrites if each.changes_text):
            pages |= {plan.page.path: None} if plan.page else {}
            pages |= {} if data is None else {plan.path: data}
        self.files |= pages
        self.written += (path for path, data in pages.items() if data is not None)
        after = read_tree(Repo(self.tree.repo.root), False, pages) if pages else self.tree
        if self.is_import:
            self.findings += self._links_broken_elsewhere(after)
        for plan, blocks, _ in self.rewrites:
            if plan.source and (page := after.pages.get(plan.language.tag, {}).get(plan.name)):
                data = _Recorder(self, after, plan, blocks, page).page_data(machine)
                self.files |= {page.path: data} if data != page.data else {}
            for section in (each for each in plan.standing if each.drops_text):
                self.notice("text-removed", plan.path, " ".join(section.dropped[0][1].split())[:80])
            for rule, names in _left_to_do(plan, self.is_import).items():
                self.notice(rule, plan.path, first_few(names, 5))

    def _links_broken_elsewhere(self, after: Tree) -> Iterator[Finding]:
        """Those that led to a heading whose words an import has changed."""
        texts = ((each.plan, *text) for each in self.rewrites if each.plan.page for text in each.plan.texts)
        tags = {
            plan.language.tag for plan, _, block, text in texts if block.kind == "heading" and text.is_edited
        }
        planned = {each.plan.path for each in self.rewrites}

        def broken(tree: Tree) -> list[Finding]:
            pages = (page for tag in tags for page in tree.pages[tag].values() if page.path not in planned)
            return [
                each for row in rows_of(tree, pages) for each in row.findings if each.rule == "anchor-broken"
            ]

        if tags:
            known = broken(self.tree)
            yield from (each for each in broken(after) if each not in known)

    def save(self) -> None:
        """The caller has held the lock since it read the tree. A new language must not fail a gate."""
        tree, path = self.tree, self.tree.repo.root / SETTINGS_FILE
        known = {tag for tag, pages in tree.pages.items() if pages} | {tag for tag, _ in tree.catalogs}
        tags = {language.tag for language, _ in map(tree.locate, self.written) if language} - known
        new = sorted(tag for tag in tags if not is_preparing(tree, tag))
        if new and (tree.settings.fail_on or tree.settings.release_requires):
            self.add_file(path, with_listed(path.read_bytes(), "translations", "preparing", new))
            self.notice("language-preparing", path, ", ".join(new))
        write_together(tree.repo, self.files)


def with_origins(plans: Collection[PagePlan], chosen: Iterable[PagePlan]) -> list[PagePlan]:
    """The chosen pages, and those from which sections move to them."""
    moves = {(each.destination, plan): None for plan in plans for each in plan.standing if each.destination}
    found = list(chosen)
    for plan in found:
        found += [origin for destination, origin in moves if destination is plan and origin not in found]
    return found


def _linked(path: Path) -> Finding:
    message = "Left as it is: this is a link to another file."
    return Finding("page-not-written", message, path, fix="Replace the link with that file.")


def _rewrite(tree: Tree, plan: PagePlan) -> Rewrite:
    old = plan.page.path if plan.page else None
    if plan.path != old and (plan.path.exists() or plan.path.is_symlink()):
        message = f"{tree.repo.relative(plan.path)} already exists, and is left as it is."
        raise SpecmillError(Finding("page-exists", message, plan.path, fix="Edit that page."))
    if (old and old.is_symlink()) or not plan.path.resolve().is_relative_to(tree.layout.directory.resolve()):
        raise SpecmillError(_linked(plan.path))
    blocks = planned_sections(plan)
    flat = [block for each in blocks.values() for block in each]
    is_emptied = not plan.source and plan.lost and not flat
    return Rewrite(plan, blocks, None if is_emptied else _paired(tree, plan, render_page(plan, flat)))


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


def _left_to_do(plan: PagePlan, is_import: bool) -> dict[str, list[str]]:
    """The rule for each kind of work that is left, with the sections that need it."""
    found: dict[str, list[str]] = defaultdict(list)
    for each in (
        *plan.sections,
        *(each for each in plan.standing if not (each.section or each in plan.lost)),
    ):
        if (stamp := each.section or each.old_stamp) and not each.is_finished:
            left = (text for text in each.texts if text.needs_work and (text.is_pending or is_import))
            rules = {
                "needs-translator" if t.has_words or t.translation == t.source else "own-code-kept"
                for t in left
            }
            rules.update(["text-kept"] if not each.section or (each.dropped and not each.drops_text) else [])
            is_left_alone = each.base and not (each.base.is_vouched or is_import)
            for rule in ["not-synced"] if is_left_alone else sorted(rules) or ["needs-translator"]:
                found[rule].append(stamp.name)
    return found


@dataclass(frozen=True)
class _Recorder:
    """Records what the plan knows of a page. `page` is that page in `tree`, as both will be."""

    outcome: Outcome
    tree: Tree
    plan: PagePlan
    blocks: dict[SectionPlan, list[WrittenBlock]]
    page: Page

    def page_data(self, machine: bool | None) -> bytes:
        outcome, plan, page = self.outcome, self.plan, self.page
        source, before = self.tree.sources[plan.row.name], page.record or Record(plan.row.name, "", ())
        if machine is False and page.machine and not plan.is_read:
            machine = None
            outcome.notice("not-reviewed", page.path)
        if machine is None and any(each.base and each.base.page.machine for each in plan.sections):
            machine = True
        # A link whose definition could not be followed is outdated in whichever section uses it.
        definitions = (
            text for each, block, text in plan.texts if block.kind == "markup" and each.is_unchanged
        )
        errors = self._new_errors(source)
        advances = not errors and not any(t.is_pending and t.needs_work for t in definitions)
        baseline, translated = zip(*self._entries(advances), strict=True)
        is_current = same_content(baseline, source.outline.sections)
        is_recorded = outcome.is_import or any(each.base for each in plan.sections)
        if plan.page and not plan.row.marked:
            # Without a record, git would take this edit for an update of all that is still outdated.
            is_recorded = advances and plan.is_read if is_current else bool(plan.row.changes)
            if is_current and advances and not is_recorded:
                outcome.notice("not-marked", page.path)
        if not is_recorded and machine not in (None, page.machine):
            said = f"{MACHINE_TRANSLATED}: true\n" if machine else None
            return set_entry(page.data, page.path, MACHINE_TRANSLATED, said)
        is_idle = not (outcome.is_import or page.path in outcome.written) and before.source == source.name
        if not is_recorded or (is_idle and same_content(baseline, plan.row.baseline)):
            return page.data
        outcome.marked += [page.path] if is_current and advances else []
        links = working_links(inspector_of(self.tree).links, page).union(() if is_current else before.links)
        record = replace(before, source=source.name, language=page.language.tag, sections=stamps(baseline))
        if outcome.is_import and is_current and is_copy(page, source):
            record = replace(record, verbatim=True)
        confirmed = frozenset(self._confirmed(advances, errors)) if outcome.is_import else before.confirmed
        return with_mark(
            page, replace(record, links=links, translated=translated, confirmed=confirmed), machine
        )

    def _new_errors(self, source: Page) -> list[int]:
        """Reports what the checks find, and gives the errors' lines. What a mark put up with is left out."""
        row, baseline = self.plan.row, [stamp for stamp, _ in self._entries(advances=True)]
        problems = inspector_of(self.tree).problems_of(self.page, source, baseline, copy=False)
        known = Counter(each.rule for group in row.problems if row.marked for each in group.members)
        new = Counter(each.rule for group in problems for each in group.members) - known
        told = [group for group in problems if any(each.rule in new for each in group.members)]
        found = [each.finding(self.page.path) for each in told if each.rule != "untranslated"]
        self.outcome.findings += (each for each in found if each.level == "error" or self.outcome.is_import)
        return [each.line or 0 for each in found if each.level == "error"]

    def _written(self) -> dict[SectionPlan, Stamp]:
        """The page's section for each planned one."""
        headings = (sum(block.kind == "heading" for block in each) for each in self.blocks.values())
        places = dict(zip(self.blocks, accumulate(headings, initial=1), strict=False))
        places[self.plan.sections[0]], sections = 0, self.page.outline.sections
        return {each: sections[place] for each, place in places.items() if place < len(sections)}

    def _entries(self, advances: bool) -> Iterator[tuple[Stamp, str]]:
        """Each stamp of the record, with what `Record.translated` says of it."""
        plan, hashes = self.plan, {each: short_hash(own) for each, own in self._written().items()}
        standing = {each.old_stamp.hash for each in plan.standing if each.old_stamp}
        absent = {stamp.hash for stamp in plan.row.baseline} - standing
        for each in arrange(plan.sections, list(self.blocks)):
            base, section, now = each.base, each.section, hashes.get(each, ABSENT)
            is_begun = each.is_edited or each.is_rebuilt
            if section and advances and each.is_finished and (each.is_followed or each.is_rebuilt):
                yield section, now
            elif base and base.stamp:
                is_begun &= not each.is_unchanged
                yield base.stamp, IN_PART if is_begun else now if base.is_untouched else base.at_mark
            elif section and (is_begun or not section.level):
                yield of_no_state(section), IN_PART
            elif section and not base and section.hash in absent:
                yield section, ABSENT

    def _confirmed(self, advances: bool, errors: Sequence[int]) -> Iterator[str]:
        """What an export would ask for again: all in an unfinished section, and the doubts in any other."""
        languages, written = inspector_of(self.tree).language_pair(self.page.language), self._written()
        own = self.page.outline.sections
        faulty = [own[bisect_right(own, line, 1, key=lambda each: each.line) - 1] for line in errors]
        for section, blocks in (each for each in self.blocks.items() if each[0].section):
            is_sound = not any(each is written.get(section) for each in faulty)
            was_begun, is_guess = (
                (base.at_mark == IN_PART, base.is_guess) if (base := section.base) else (False, False)
            )
            is_open = not (section.is_finished and (advances or section.is_unchanged))
            is_open &= section.is_edited or section.is_rebuilt or was_begun
            doubts = pairing_of(section.blocks, blocks, languages).doubtful
            if is_open and section in written:
                yield hash_as_imported(written[section])
                copies = {text for block in blocks for text in block.texts}
                left = [t.source for t in section.texts if t.needs_work]
                yield from (pair_hash(IN_PART, t.translation) for t in section.texts if t.is_ahead)
                left += [t for each in section.pieces if each.old and not each.new for t in each.old.texts]
                yield from (pair_hash(text, "") for text in left if text in copies)
            for piece in section.pieces:
                if not (piece.old or piece.new) and (piece.is_sure or piece.answer == "keep"):
                    yield from [pair_hash("", piece.parts[0].body)] if is_open or doubts else ()
                for text in (t for t in piece.texts if not t.needs_work and (is_sound or not t.is_edited)):
                    key, is_split = text_key(text.translation), len(piece.parts) > 1
                    is_same = key == text_key(text.source) and (text.has_words or "mermaid" in key[:20])
                    is_asked = is_guess or is_split or is_same or doubts
                    if is_open or (text.is_confirmed and is_asked):
                        yield pair_hash(text.source, text.translation)
