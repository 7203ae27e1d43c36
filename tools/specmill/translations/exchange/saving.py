"""Checks planned pages, brings their records in line, and writes them all or none."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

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

_UNKNOWN_TOP = Stamp("0" * 12, 0, "-", "", "")
"""A record must start with the top of the page. This stamp matches no source."""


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
                data = _Recorder(after, each, page, is_import, self).page_data(machine)
                self.files |= {page.path: data} if data != page.data else {}
            self.findings += _left_to_do(plan, is_import) if each.data is not None else ()

    def _add_to_preparing(self, tree: Tree, language: Language) -> None:
        """A language that is only beginning must not fail a gate."""
        settings, tag = tree.settings, language.tag
        is_new = not (tree.pages.get(tag) or any(each == tag for each, _ in tree.catalogs))
        if is_new and (settings.fail_on or settings.release_requires) and not is_preparing(tree, tag):
            path = own_file(tree, tree.repo.root / SETTINGS_FILE)
            self.files[path] = with_listed(
                self.files.get(path) or path.read_bytes(), "translations", "preparing", tag
            )
            message = f"Added {tag} to `preparing`, so that it fails no check and blocks no release."
            fix = "Take it off that list when it is complete."
            self.findings.append(Finding("language-preparing", message, path, fix=fix, level="notice"))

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


def with_origins(plans: Iterable[PagePlan], chosen: Iterable[PagePlan]) -> list[PagePlan]:
    """The chosen pages, and those from which sections move to them."""
    origins: dict[PagePlan | None, list[PagePlan]] = {}
    for plan in plans:
        for section in plan.standing:
            there = section.destination
            if there and any(each.base is section.base for each in there.sections):
                origins.setdefault(there, []).append(plan)
    found = list(chosen)
    for plan in found:
        found += [each for each in dict.fromkeys(origins.get(plan, ())) if each not in found]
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
    rewrite: Rewrite
    page: Page
    is_import: bool
    outcome: Outcome

    def page_data(self, machine: bool | None) -> bytes:
        plan, page = self.rewrite.plan, self.page
        assert plan.source
        source, inspector = self.tree.sources[plan.source.name], inspector_of(self.tree)
        if machine is False and plan.page and plan.page.machine and not plan.is_read:
            machine = None
            message = "It still counts as a machine's, since the file does not hold all of it."
            fix = "Export it without --to-do, or use `mark --human`."
            self.outcome.findings.append(Finding("not-reviewed", message, page.path, fix=fix, level="notice"))
        if machine is None and any(each.base and each.base.page.machine for each in plan.sections):
            machine = True
        # A link whose definition could not be followed is outdated in whichever section uses it.
        definitions = (
            text
            for each in plan.sections
            if each.is_unchanged and plan.is_behind
            for piece in each.pieces
            if piece.new and piece.new.kind == "markup"
            for text in piece.texts
        )
        advances = not any(text.is_pending and text.needs_work for text in definitions)
        entries = self._entries(advances)
        problems = inspector.problems_of(page, source, [stamp for stamp, _ in entries], copy=False)
        known = Counter(each.rule for each in plan.row.problems if plan.row.marked or not self.is_import)
        new = Counter(each.rule for each in problems) - known
        told = [
            each
            for each in problems
            if each.rule in new
            and (each.level == "error" or (self.is_import and each.rule != "untranslated"))
        ]
        self.outcome.findings += (each.finding(page.path) for each in told)
        has_errors = any(each.level == "error" for each in told)
        if has_errors:
            advances, entries = False, self._entries(advances=False)
        baseline = [stamp for stamp, _ in entries]
        is_current = same_content(baseline, source.outline.sections)
        if not self._is_recorded(is_current, has_errors):
            said = f"{MACHINE_TRANSLATED}: true\n" if machine else None
            return (
                page.data
                if machine in (None, page.machine)
                else set_entry(page.data, page.path, MACHINE_TRANSLATED, said)
            )
        before = plan.page and plan.page.record
        if (
            not (self.is_import or self.rewrite.changes_text)
            and same_content(baseline, plan.row.baseline)
            and not (before and before.source != source.name)
        ):
            return page.data
        record = Record(
            source=source.name,
            language=page.language.tag,
            sections=stamps(baseline),
            links=working_links(inspector.links, page)
            | (before.links if before and not is_current else frozenset()),
            verbatim=bool(before and before.verbatim),
            translated=tuple(said for _, said in entries),
            confirmed=frozenset(self._confirmed(advances))
            if self.is_import
            else before.confirmed
            if before
            else frozenset(),
        )
        self.outcome.marked += [page.path] if is_current and not has_errors else []
        return with_mark(page, record, machine)

    def _is_recorded(self, is_current: bool, has_errors: bool) -> bool:
        plan = self.rewrite.plan
        if plan.row.marked or not plan.page:
            return plan.row.marked or self.is_import or any(each.base for each in plan.sections)
        if not is_current:
            # Without a record, git would take this edit for an update of the sections that are still outdated.
            return bool(plan.row.changes)
        if not (has_errors or plan.is_read):
            message, fix = (
                "It was never marked, and the file does not hold all of it.",
                "Read it, and mark it.",
            )
            self.outcome.findings.append(Finding("not-marked", message, plan.path, fix=fix, level="notice"))
        return plan.is_read and not has_errors

    def _entries(self, advances: bool) -> list[tuple[Stamp, str]]:
        """Each stamp of the record, with what `Record.translated` says of it."""
        plan, blocks = self.rewrite.plan, self.rewrite.blocks
        hashes, count = {}, 0
        for section, own in blocks.items():
            headings = sum(block.kind == "heading" for block in own)
            is_top = section is plan.sections[0]
            hashes[section] = "".join(
                map(short_hash, self.page.outline.sections[0 if is_top else count + 1 :][:1])
            )
            count += headings
        had = {stamp.hash for stamp in plan.row.baseline} - {
            each.old_stamp.hash for each in plan.standing if each.old_stamp
        }
        entries: list[tuple[Stamp, str]] = []
        for each in arrange(plan.sections, list(blocks)):
            base, now = each.base, hashes.get(each, ABSENT)
            if each.section and advances and each.is_finished and (each.is_followed or each.is_rebuilt):
                entries.append((each.section, now))
            elif base and base.stamp:
                is_begun = each.is_edited or each.drops_text or each.is_rebuilt
                entries.append(
                    (base.stamp, IN_PART if is_begun else now if base.is_untouched else base.at_mark)
                )
            elif each.section and each not in blocks and each.section.hash in had:
                # A section that was absent at the mark does not outdate the page now.
                entries.append((each.section, ABSENT))
            elif each is plan.sections[0]:
                entries.append((_UNKNOWN_TOP, IN_PART))
        return entries

    def _confirmed(self, advances: bool) -> Iterator[str]:
        """What an export would ask for again: all in an unfinished section, and what is in doubt in any other."""
        for section, blocks in self.rewrite.blocks.items():
            is_open = not (section.is_finished and (advances or section.is_unchanged))
            is_begun = (
                section.is_edited or section.is_rebuilt or (section.base and section.base.at_mark == IN_PART)
            )
            if not section.section or not (is_begun or (self.page.record and self.page.record.confirmed)):
                continue
            languages = inspector_of(self.tree).language_pair(self.page.language)
            pairing = pairing_of(section.blocks, blocks, languages)
            doubted = {
                text_key(text)
                for j in (*pairing.doubtful, *pairing.continued.values())
                for text in blocks[j].contents
            }
            for piece in section.pieces:
                if is_open and is_begun and not (piece.old or piece.new):
                    yield pair_hash("", piece.parts[0].body)
                for text in (text for text in piece.texts if not text.needs_work):
                    is_doubted = (
                        not piece.is_sure and not piece.is_reshaped and not text.is_pending
                    ) or text_key(text.translation) in (*doubted, text.has_words and text_key(text.source))
                    if (is_open and is_begun and (advances or not text.is_edited)) or (
                        text.is_confirmed and is_doubted
                    ):
                        yield pair_hash(text.source, text.translation)


def _left_to_do(plan: PagePlan, is_import: bool) -> Iterator[Finding]:
    """One notice for each kind of work that is left, with the sections that need it."""
    by_cause: dict[tuple[str, str, str], list[str]] = {}
    is_tracked = plan.row.changes or not plan.page or is_import
    for each in (*(plan.sections if is_tracked else ()), *plan.leftovers):
        stamp = each.section or each.old_stamp
        for cause in _causes(each, is_import) if stamp and not each.is_finished else ():
            by_cause.setdefault(cause, []).append(stamp.name if stamp else "")
    for (rule, message, fix), names in by_cause.items():
        listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
        yield Finding(rule, f"{message}: {listed}.", plan.path, fix=fix, level="notice")


def _causes(section: SectionPlan, is_import: bool) -> Sequence[tuple[str, str, str]]:
    fix = (
        "Export again, and fill in the empty and fuzzy entries."
        if is_import
        else "Edit and mark the page, or export it."
    )
    if section.base and not (section.base.is_vouched or is_import):
        return [("not-synced", "Left alone, as no mark vouches for the present text", fix)]
    left = [
        text.has_words
        for text in section.texts
        if text.needs_work and (text.is_pending or is_import or not section.base)
    ]
    causes = [("text-kept", "Text that the source no longer has here is kept in", fix)] * bool(
        not section.section or (section.dropped and not section.drops_text)
    )
    causes += [("own-code-kept", "The translation has its own form of code that has changed in", fix)] * (
        not all(left)
    )
    return causes + [("needs-translator", "Still to translate", fix)] * (any(left) or not causes)
