"""Carries out the plans: renders each page, checks it, gives it a record, and writes all pages or none.

`Outcome` is the entry point. A block that does not change keeps its bytes, and a page that would not parse
back into the planned blocks is not written.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from pathlib import Path
from typing import NamedTuple

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.phrases import counted, first_few
from specmill.docs.frontmatter import set_entry
from specmill.docs.names import PAGE_SUFFIXES
from specmill.docs.page import Page, SectionOutline
from specmill.docs.record import (
    ABSENT,
    IN_PART,
    MACHINE_TRANSLATED,
    Record,
    RecordedSection,
    as_recorded,
    hash_as_imported,
    never_current,
    quoted,
    short_hash,
)
from specmill.docs.sections import same_content
from specmill.docs.tree import Tree, read_tree
from specmill.repo.journal import content, write_together
from specmill.repo.root import Repo
from specmill.repo.settings import SETTINGS_FILE, with_listed
from specmill.translations.exchange.bitext import AlignedBlock, Segment, pairing_of
from specmill.translations.exchange.blocks import (
    FRONT_MATTER,
    RawBlock,
    interleaved,
    pair_hash,
    split_raw_page,
    text_key,
    unclosed,
    with_prefix,
)
from specmill.translations.exchange.plan import PagePlan, SectionPlan, arrange, settle
from specmill.translations.inspector import inspector_of
from specmill.translations.marking import with_mark
from specmill.translations.rules.findings import Rule, ungrouped
from specmill.translations.rules.links import working_links
from specmill.translations.rules.writing import is_copy
from specmill.translations.states import is_preparing, rows_of

_IN_A_TABLE = {"row", "rule"}
_DEFINED = re.compile(r"\[[^\]]+\](?=:)")
_IMPORT = re.compile(r"^import ([^\"']+) from .*", re.M)

_BY_HAND = "Edit and mark the page, or export it."
_NOTICES: dict[str, tuple[str, str | None]] = {
    RuleName.NEEDS_TRANSLATOR: ("Still to translate: {}.", _BY_HAND),
    RuleName.OWN_CODE_KEPT: ("The translation has its own form of code that has changed in: {}.", _BY_HAND),
    RuleName.TEXT_KEPT: (
        "Text that the source no longer has here is kept in: {}.",
        f"{_BY_HAND} Delete an orphan.",
    ),
    RuleName.NOT_SYNCED: ("Left alone, as no mark vouches for its present text: {}.", _BY_HAND),
    Rule.NOT_MARKED: (
        "It was never marked, and the file does not confirm all of it.",
        "Read it, and mark it.",
    ),
    RuleName.NOT_REVIEWED: (
        "It stays a machine's, as the file does not hold all of it.",
        "Use `mark --human`.",
    ),
    RuleName.TEXT_REMOVED: ("Removed, as the source has dropped it: {!r}.", None),
    RuleName.TEXT_REUSED: ("Took {} from {}.", None),
    RuleName.LANGUAGE_PREPARING: (
        "Added {} to `preparing`, so that it fails no gate until you take it off.",
        None,
    ),
}
"""The message and the fix for each rule that reports what a command did or left."""


class Rewrite(NamedTuple):
    """A planned page, before it gets its new record."""

    plan: PagePlan
    blocks: dict[SectionPlan, list[RawBlock]]
    data: bytes | None
    """This is None for an orphan whose text has all moved to other pages."""

    @property
    def changes_text(self) -> bool:
        page = self.plan.page
        return not page or (page.path, page.data) != (self.plan.path, self.data)


@dataclass
class Outcome:
    """All that one command does to the repo. Add pages and files, then call `record` and `save`."""

    tree: Tree
    is_import: bool = False
    files: dict[Path, bytes | None] = field(default_factory=dict)
    rewrites: list[Rewrite] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)
    """The files whose text changes, and not only their record."""
    marked: list[Path] = field(default_factory=list)
    """The pages that are now current."""
    findings: list[Finding] = field(default_factory=list)

    @property
    def summary(self) -> str:
        names = [path.name.lower() for path in self.written]
        pages = counted(sum(name.endswith(PAGE_SUFFIXES) for name in names), "page")
        catalogs = sum(name.endswith(".po") for name in names)
        also = f" and {counted(catalogs, 'PO file')}" if catalogs else ""
        return f"Wrote {pages}{also}, and marked {len(self.marked):,} as current."

    def notice(self, rule: str, path: Path, *details: str) -> None:
        message, fix = _NOTICES[rule]
        self.findings.append(Finding(rule, message.format(*details), path, fix=fix, level="notice"))

    def add_file(self, path: Path, data: bytes) -> None:
        """Adds a file that is not a page. It may be a link to another file in the repo."""
        if not path.resolve().is_relative_to(self.tree.repo.root):
            raise _linked(path)
        if data != content(path):
            self.files[path.resolve()] = data
            self.written.append(path)

    def add_pages(self, plans: Collection[PagePlan], chosen: Sequence[PagePlan]) -> None:
        """Renders the chosen among a language's `plans`. No text leaves for a page that cannot take it."""
        settle(plans, set(chosen), is_import=self.is_import)
        rewrites = {}
        for plan in chosen:
            try:
                rewrites[plan] = _rewrite(self.tree, plan)
            except SpecmillError as error:
                self.findings.append(error.finding)
        if len(rewrites) < len(chosen):
            self.add_pages(plans, list(rewrites))
        else:
            self.rewrites += rewrites.values()

    def record(self, machine: bool | None = None) -> None:
        """Checks the pages as they will be, and adds them to `files` with their records.

        `machine` says whether a machine translated them; None keeps what each record says.
        """
        pages: dict[Path, bytes | None] = {}
        for plan, _, data in (rewrite for rewrite in self.rewrites if rewrite.changes_text):
            pages |= {plan.page.path: None} if plan.page else {}
            pages |= {} if data is None else {plan.path: data}
        self.files |= pages
        self.written += (path for path, data in pages.items() if data is not None)
        after = read_tree(Repo(self.tree.repo.root, saves_cache=False), pages) if pages else self.tree
        if self.is_import:
            self.findings += self._links_broken_elsewhere(after)
        for plan, blocks, _ in self.rewrites:
            if plan.source and (page := after.pages.get(plan.language.tag, {}).get(plan.name)):
                data = _Recorder(self, after, plan, blocks, page).page_data(machine)
                self.files |= {page.path: data} if data != page.data else {}
            for section in (section for section in plan.existing if section.drops_text):
                self.notice(RuleName.TEXT_REMOVED, plan.path, " ".join(section.dropped[0][1].split())[:80])
            for rule, names in _left_to_do(plan, self.is_import).items():
                self.notice(rule, plan.path, first_few(names, 5))

    def _links_broken_elsewhere(self, after: Tree) -> list[Finding]:
        """Reports the links in other pages that led to a heading whose words the import has changed."""
        tags = {
            plan.language.tag
            for plan, _, _ in self.rewrites
            if plan.page
            and any(block.kind == "heading" and segment.is_edited for _, block, segment in plan.segments)
        }
        planned = {rewrite.plan.path for rewrite in self.rewrites}

        def broken(tree: Tree) -> list[Finding]:
            pages = (page for tag in tags for page in tree.pages[tag].values() if page.path not in planned)
            findings = (finding for row in rows_of(tree, pages) for finding in row.findings)
            return [finding for finding in findings if finding.rule == Rule.ANCHOR_BROKEN]

        if not tags:
            return []
        broken_before = broken(self.tree)
        return [finding for finding in broken(after) if finding not in broken_before]

    def save(self) -> None:
        """Writes the files. A new language is listed as `preparing`, so that it fails no gate.

        The caller has held `records_lock` since it read the tree.
        """
        tree, path = self.tree, self.tree.repo.root / SETTINGS_FILE
        known = {tag for tag, pages in tree.pages.items() if pages} | {tag for tag, _ in tree.catalogs}
        tags = {language.tag for language, _ in map(tree.locate, self.written) if language} - known
        new = sorted(tag for tag in tags if not is_preparing(tree, tag))
        if new and (tree.settings.fail_on or tree.settings.release_requires):
            self.add_file(path, with_listed(path.read_bytes(), "translations", "preparing", new))
            self.notice(RuleName.LANGUAGE_PREPARING, path, ", ".join(new))
        write_together(tree.repo, self.files)


def with_origins(plans: Collection[PagePlan], chosen: Iterable[PagePlan]) -> list[PagePlan]:
    """Returns the chosen pages, and the pages from which sections move to them."""
    moves = {
        (section.destination, plan): None
        for plan in plans
        for section in plan.existing
        if section.destination
    }
    pages = list(chosen)
    for plan in pages:
        pages += [origin for destination, origin in moves if destination is plan and origin not in pages]
    return pages


def _planned_sections(plan: PagePlan) -> dict[SectionPlan, list[RawBlock]]:
    """Returns the sections that the page is to have, in their order, with their blocks.

    The definition of a link, footnote or component serves the whole page. So it stays, or is brought along,
    wherever a text needs it.
    """
    staying = [section for section in plan.existing if section.is_in_place and section not in plan.leaving]
    wanted = [section for section in plan.sections if section.translation or section.is_rebuilt]
    planned = {section: _planned_blocks(section) for section in arrange(staying, wanted)}
    existing = _definitions(plan.raw_page.blocks) if plan.page else {}
    in_source = _definitions(
        [block for section in plan.sections for block in section.blocks if not block.texts]
    )
    defined = _definitions([block for blocks in planned.values() for block in blocks])
    for section, blocks in planned.items():
        text = "".join(block.body for block in blocks if block.family != "code").casefold()
        brought = _brought_definitions(plan, section)
        for label, block in (in_source | existing | brought).items():
            if label in text and label not in defined:
                defined[label] = block
                blocks.append(replace(block, gap="\n"))
            elif label in text and label in brought and defined[label].body != block.body:
                raise _not_written(
                    plan.path,
                    f"a section from another page has another {label} than this one.",
                    "Rename one.",
                )
        for label, block in _definitions(blocks).items() if section.is_rebuilt else ():
            # The definition has come with a new last section, and the first of two would win.
            for others in (
                others for others in planned.values() if others is not blocks and label in in_source
            ):
                if (old := _definitions(others).get(label)) and label[0] == "[":
                    holder, spare = (others, old) if old.body == block.body else (blocks, block)
                    holder.remove(spare)
                    break
    return planned


def _brought_definitions(plan: PagePlan, section: SectionPlan) -> dict[str, RawBlock]:
    """Returns the definitions in the page that a section comes from, unless its source uses them too."""
    origin = section.translation.page if section.translation else plan.page
    if not origin or origin is plan.page:
        return {}
    source = "".join(block.body for block in section.blocks).casefold()
    definitions = _definitions(split_raw_page(origin.data, origin.path).blocks).items()
    return {
        label: _carried(block, section.relinker.carry) for label, block in definitions if label not in source
    }


def _definitions(blocks: Sequence[RawBlock]) -> dict[str, RawBlock]:
    """Finds the definitions of links, footnotes and components, by the text that uses them."""
    definitions = {label[0].casefold(): block for block in blocks if (label := _DEFINED.match(block.body))}
    for block in blocks:
        for line in _IMPORT.finditer(block.body) if block.kind == "markup" else ():
            for name in re.findall(r"\b[A-Z]\w*", line[1]):
                definitions[f"<{name.casefold()}"] = replace(block, syntax=(line[0],), raw=line[0])
    return definitions


def _planned_blocks(section: SectionPlan) -> list[RawBlock]:
    """Returns the blocks that a section is to have."""
    translation = section.translation
    added = translation.added_below if translation else []
    if not (section.source and (section.is_followed or section.is_rebuilt or section.is_edited)):
        blocks = translation.blocks if translation else []
        return [_carried(block, section.relinker.carry) for block in blocks + added]
    existing = [aligned for aligned in section.alignment if aligned.parts and aligned.answer != "remove"]
    existing.sort(key=lambda aligned: aligned.parts[0].line)
    planned = _rearranged(section, existing) if section.is_rebuilt else existing
    # Where lists or quotes gain, lose or move a block, their bullets and indents are the source's.
    before, after = ([aligned for aligned in side if aligned.prefix] for side in (existing, planned))
    has_other_prefixes = before != after or any(
        a.old and a.new and a.old.prefix != a.new.prefix for a in planned
    )
    in_source_order = filter(set(planned).__contains__, section.alignment)
    is_in_order = [a for a in planned if a.new] == [a for a in in_source_order if a.new]
    takes_prefixes = section.is_rebuilt and has_other_prefixes and is_in_order
    # New code would not fit a section that has other blocks now, or none of its old words.
    pending = [segment.awaits_translator for segment in section.segments if segment.has_words]
    follows_code = section.is_rebuilt or not (section.is_reshaped or (pending and all(pending)))
    blocks = [block for a in planned for block in _blocks_to_write(section, a, takes_prefixes, follows_code)]
    return blocks + [_carried(block, section.retargeting_relinker.carry) for block in added]


def _render_page(plan: PagePlan, blocks: Sequence[RawBlock]) -> bytes:
    """Renders the page with these blocks, and the record that it had. Raises if it would not read back."""
    old = plan.raw_page
    forms = [[(block.gap, block.raw, block.body) for block in side] for side in (blocks, old.blocks)]
    if plan.page and forms[0] == forms[1]:
        return plan.page.data
    body = [block for block in blocks if block.kind not in FRONT_MATTER]
    first = next((block for block in old.blocks if block.kind not in FRONT_MATTER), None)
    gaps = [first.gap if first else "", *starmap(_gap, pairwise(body))]
    lines = (gap + block.raw for gap, block in zip(gaps, body, strict=False))
    head = old.head + "\n" * old.head.endswith(("---", "..."))
    text = head + "\n".join(lines) + (old.tail if first else "\n")
    data = text.replace("\n", old.newline).encode()
    for key in FRONT_MATTER:
        before, after = (
            [block.texts[0] for block in side if block.kind == key] for side in (old.blocks, blocks)
        )
        if before != after:
            data = set_entry(data, plan.path, key, f"{key}: {quoted(after[0])}\n" if after else None)
    read_back = [block for block in split_raw_page(data, plan.path).blocks if block.kind not in FRONT_MATTER]
    for planned, block in zip(body, [*read_back, None], strict=False):
        if not block or (block.family, block.raw) != (planned.family, planned.raw):
            raise _not_written(
                plan.path, f"{planned.body[:60]!r} would not stay a block of its own in the new text."
            )
    sides = blocks, old.blocks, [block for section in plan.sections for block in section.blocks]
    in_new_page, in_old_page, in_source = (
        unclosed("".join(b.body for b in side if b.kind == "html")) for side in sides
    )
    if stray := next(
        (tag for tag in in_new_page if in_new_page[tag] < min(0, in_old_page[tag], in_source[tag])), None
    ):
        raise _not_written(plan.path, f"the new text would have a </{stray}> too many.")
    return data


def _not_written(path: Path, cause: str, fix: str = "Edit the page by hand.") -> SpecmillError:
    return SpecmillError(Finding(RuleName.PAGE_NOT_WRITTEN, f"Left as it is: {cause}", path, fix=fix))


def _gap(before: RawBlock, block: RawBlock) -> str:
    """Returns the blank lines between two blocks. A block that has a new neighbour may need one."""
    is_in_table = block.kind == "row" and {before.kind, block.follows} <= _IN_A_TABLE
    is_tight = is_in_table or before.kind == block.follows
    return block.gap or ("" if is_tight else "\n")


def _rearranged(section: SectionPlan, existing: Sequence[AlignedBlock]) -> list[AlignedBlock]:
    """Returns the blocks of a rebuilt section.

    The translator's order holds for all that the source has not moved.
    """

    def stays(aligned: AlignedBlock) -> bool:
        if aligned.new:
            return not aligned.is_moved or any(segment.needs_work for segment in aligned.segments)
        return not aligned.old or bool(aligned.dropped and not section.drops_text)

    def is_close(aligned: AlignedBlock) -> bool:
        return bool(
            aligned.new and (aligned.new.prefix or (aligned.new.kind in _IN_A_TABLE and not aligned.new.gap))
        )

    # A translator who fills in what was left out needs the code and the structure around it.
    is_filled_in = any(
        segment.is_edited
        for aligned in section.alignment
        if not aligned.parts
        for segment in aligned.segments
    )
    is_filled_in |= bool(section.translation and section.translation.old_blocks is None)
    wanted = [a for a in section.alignment if a.new and (a.parts or is_filled_in or not a.old)]
    return arrange([*filter(stays, existing)], wanted, is_close, lambda aligned: not aligned.new)


def _blocks_to_write(
    section: SectionPlan, aligned: AlignedBlock, takes_prefixes: bool, follows_code: bool
) -> Iterator[RawBlock]:
    """Yields what the page is to have for one aligned block: its translation as it is, or with new texts."""
    old, new, carry = aligned.old, aligned.new, section.retargeting_relinker.carry
    translated = aligned.parts[0] if aligned.parts else None
    is_edited = any(segment.is_rewritten for segment in aligned.segments)
    may_follow = follows_code or (old and new and old.key == new.key)
    is_followed = may_follow and not any(segment.awaits_translator for segment in aligned.segments)
    is_followed = is_followed and not (translated and new and new.texts and not translated.texts)
    gains_cells = any(segment.is_edited and segment.position is None for segment in aligned.segments)
    takes_new_cells = section.is_rebuilt and (aligned.has_other_cells or gains_cells)
    if not new or (
        translated and not (is_edited or takes_new_cells or (is_followed and len(aligned.parts) == 1))
    ):
        first, *rest = aligned.parts
        first = _placed(new, first.syntax, first.texts, first) if new and takes_prefixes else first
        yield from (_carried(block, carry) for block in (first, *rest))
        return
    syntax, texts = new.syntax, [_text_to_write(segment, carry) for segment in aligned.segments]
    if not new.texts:
        syntax, texts = tuple(texts), []
    elif translated and translated.texts and not takes_new_cells:
        pairs = zip(aligned.segments, texts, strict=True)
        given = {
            segment.position: words
            for segment, words in pairs
            if segment.translation or new.kind == "diagram"
        }
        syntax = _merged_syntax(old or translated, translated, new)
        texts = [given.get(position, carry(words)) for position, words in enumerate(translated.texts)]
    yield _placed(
        new if takes_prefixes or not translated else translated, syntax, tuple(texts), translated, new
    )


def _text_to_write(segment: Segment, carry: Callable[[str], str]) -> str:
    """Returns a segment's translation or, if it has none yet, its source."""
    if not segment.needs_work:
        return segment.translation
    return carry(segment.existing) if segment.existing and segment.translation else segment.source


def _merged_syntax(old: RawBlock, translated: RawBlock, new: RawBlock) -> tuple[str, ...]:
    """Returns the translation's syntax with the source's changes to it, such as a new level or anchor."""
    if not len(old.syntax) == len(translated.syntax) == len(new.syntax):
        return translated.syntax
    changed = [before.strip() != after.strip() for before, after in zip(old.syntax, new.syntax, strict=True)]
    if any(changed) and "\n" in translated.syntax[-1] + old.syntax[-1] + new.syntax[-1]:
        return new.syntax
    return tuple(new.syntax[i] if changed[i] else fragment for i, fragment in enumerate(translated.syntax))


def _carried(block: RawBlock, carry: Callable[[str], str]) -> RawBlock:
    """Returns the block with its links rewritten by `carry`."""
    if block.family == "code":
        return block
    contents = tuple(map(carry, block.contents))
    return _placed(block, *((block.syntax, contents) if block.texts else (contents, ())), block)


def _placed(
    place: RawBlock, syntax: tuple[str, ...], texts: tuple[str, ...], *models: RawBlock | None
) -> RawBlock:
    """Makes a block with the prefix and the gap of `place`.

    If one of the `models` is equal, its bytes are kept.
    """
    body = interleaved(syntax, texts)
    same = next(
        (model for model in models if model and (model.prefix, model.body) == (place.prefix, body)), None
    )
    return replace(
        place, syntax=syntax, texts=texts, raw=same.raw if same else with_prefix(place.prefix, body)
    )


def _linked(path: Path) -> SpecmillError:
    return _not_written(path, "this is a link to another file.", "Replace the link with that file.")


def page_exists(tree: Tree, existing: Path, path: Path) -> Finding:
    """Makes the error for a page that cannot be written at `path`, since `existing` is in its way."""
    message = f"{tree.repo.relative(existing)} already exists, and is left as it is."
    return Finding(RuleName.PAGE_EXISTS, message, path, fix="Edit that page.")


def _rewrite(tree: Tree, plan: PagePlan) -> Rewrite:
    """Renders one page. Raises if another file is in its way, or a symbolic link would be written through."""
    old = plan.page.path if plan.page else None
    if plan.path != old and (plan.path.exists() or plan.path.is_symlink()):
        raise SpecmillError(page_exists(tree, plan.path, plan.path))
    if (old and old.is_symlink()) or not plan.path.resolve().is_relative_to(tree.layout.directory.resolve()):
        raise _linked(plan.path)
    blocks = _planned_sections(plan)
    flat = [block for section_blocks in blocks.values() for block in section_blocks]
    is_emptied = not plan.source and plan.leaving and not flat
    return Rewrite(plan, blocks, None if is_emptied else _paired(tree, plan, _render_page(plan, flat)))


def _paired(tree: Tree, plan: PagePlan, data: bytes) -> bytes:
    """Adds `source` to the page's front matter, if it would otherwise be paired with another source."""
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
    """Returns the rule for each kind of work that is left, with the names of the sections that need it."""
    names: dict[str, list[str]] = defaultdict(list)
    staying = (section for section in plan.existing if not (section.source or section in plan.leaving))
    for section in (*plan.sections, *staying):
        named = section.source or section.recorded
        if named and not section.is_finished:
            left = (s for s in section.segments if s.needs_work and (s.is_pending or is_import))
            rules = {
                RuleName.NEEDS_TRANSLATOR
                if s.has_words or s.translation == s.source
                else RuleName.OWN_CODE_KEPT
                for s in left
            }
            if not section.source or (section.dropped and not section.drops_text):
                rules.add(RuleName.TEXT_KEPT)
            is_left_alone = section.translation and not (section.translation.is_verified or is_import)
            for rule in (
                [RuleName.NOT_SYNCED] if is_left_alone else sorted(rules) or [RuleName.NEEDS_TRANSLATOR]
            ):
                names[rule].append(named.name)
    return names


@dataclass(frozen=True)
class _Recorder:
    """Makes the record of a planned page. `tree` and `page` are as they will be once it is written."""

    outcome: Outcome
    tree: Tree
    plan: PagePlan
    blocks: dict[SectionPlan, list[RawBlock]]
    page: Page

    def page_data(self, machine: bool | None) -> bytes:
        """Returns the page with its new record, or as it is if it should get none."""
        outcome, plan, page = self.outcome, self.plan, self.page
        source, before = self.tree.sources[plan.row.name], page.record or Record(plan.row.name, "", ())
        translations = [section.translation for section in plan.sections if section.translation]
        if machine is False and page.machine and not plan.is_read:
            machine = None
            outcome.notice(RuleName.NOT_REVIEWED, page.path)
        if machine is None and any(translation.page.machine for translation in translations):
            machine = True
        # A link whose definition could not be followed is outdated in whichever section uses it.
        are_definitions_stale = (
            segment.awaits_translator
            for section, block, segment in plan.segments
            if block.kind == "markup" and section.is_unchanged
        )
        errors = self._new_errors(source)
        advances = not errors and not any(are_definitions_stale)
        baseline, translated = zip(*self._baseline(advances), strict=True)
        is_current = same_content(baseline, source.outline.sections)
        is_recorded = outcome.is_import or bool(translations)
        if plan.page and not plan.row.marked:
            # Without a record, git would take this edit for an update of all that is still outdated.
            is_recorded = advances and plan.is_read if is_current else bool(plan.row.changes)
            if is_current and advances and not is_recorded:
                outcome.notice(Rule.NOT_MARKED, page.path)
        if not is_recorded and machine not in (None, page.machine):
            line = f"{MACHINE_TRANSLATED}: true\n" if machine else None
            return set_entry(page.data, page.path, MACHINE_TRANSLATED, line)
        is_idle = not (outcome.is_import or page.path in outcome.written) and before.source == source.name
        if not is_recorded or (is_idle and same_content(baseline, plan.row.baseline)):
            return page.data
        outcome.marked += [page.path] if is_current and advances else []
        record = Record(
            source=source.name,
            language=page.language.tag,
            sections=as_recorded(baseline),
            links=working_links(inspector_of(self.tree).links, page).union(
                () if is_current else before.links
            ),
            verbatim=before.verbatim or (outcome.is_import and is_current and is_copy(page, source)),
            translated=translated,
            confirmed=frozenset(self._confirmed(advances, errors)) if outcome.is_import else before.confirmed,
        )
        return with_mark(page, record, machine)

    def _new_errors(self, source: Page) -> list[int]:
        """Reports what the checks find, apart from what the last mark put up with.

        Returns the errors' lines.
        """
        row, baseline = self.plan.row, [section for section, _ in self._baseline(advances=True)]
        findings = inspector_of(self.tree).findings_of(self.page, source, baseline, copy=False)
        known = Counter(finding.rule for finding in ungrouped(row.findings if row.marked else ()))
        new_rules = Counter(finding.rule for finding in ungrouped(findings)) - known
        new = [
            finding
            for finding in findings
            if finding.rule != Rule.UNTRANSLATED
            and any(one.rule in new_rules for one in ungrouped([finding]))
        ]
        errors = [finding for finding in new if finding.level == "error"]
        self.outcome.findings += new if self.outcome.is_import else errors
        return [error.line or 0 for error in errors]

    @cached_property
    def _written(self) -> dict[SectionPlan, SectionOutline]:
        """The section of the new page that each planned section has become."""
        headings = (sum(block.kind == "heading" for block in blocks) for blocks in self.blocks.values())
        indexes = dict(zip(self.blocks, accumulate(headings, initial=1), strict=False))
        indexes[self.plan.sections[0]], sections = 0, self.page.outline.sections
        return {section: sections[index] for section, index in indexes.items() if index < len(sections)}

    def _baseline(self, advances: bool) -> Iterator[tuple[RecordedSection, str]]:
        """Yields each section of the new record, with its entry in `Record.translated`.

        Unless the record `advances`, finished sections keep their old state too.
        """
        plan, hashes = self.plan, {section: short_hash(new) for section, new in self._written.items()}
        existing = {section.recorded.hash for section in plan.existing if section.recorded}
        absent = {old.hash for old in plan.row.baseline} - existing
        for section in arrange(plan.sections, list(self.blocks)):
            translation, source, now = section.translation, section.source, hashes.get(section, ABSENT)
            is_begun = section.is_edited or section.is_rebuilt
            if source and advances and section.is_finished and (section.is_followed or section.is_rebuilt):
                yield source, now
            elif translation and translation.recorded:
                as_before = now if translation.is_untouched else translation.at_mark
                yield translation.recorded, IN_PART if is_begun and not section.is_unchanged else as_before
            elif source and (is_begun or not source.level):
                yield never_current(source), IN_PART
            elif source and not translation and source.hash in absent:
                yield source, ABSENT

    def _confirmed(self, advances: bool, errors: Sequence[int]) -> Iterator[str]:
        """Yields `Record.confirmed`, which keeps an export from asking again for what was just given.

        That is everything in an unfinished section, and the doubtful pairs in any other.
        """
        languages = inspector_of(self.tree).language_pair(self.page.language)
        outlines = self.page.outline.sections
        faulty = [outlines[bisect_right(outlines, line, 1, key=lambda new: new.line) - 1] for line in errors]
        for section, blocks in (item for item in self.blocks.items() if item[0].source):
            translation, written = section.translation, self._written.get(section)
            is_sound = not any(outline is written for outline in faulty)
            is_unfinished = not (section.is_finished and (advances or section.is_unchanged))
            is_unfinished &= (
                section.is_edited
                or section.is_rebuilt
                or bool(translation and translation.at_mark == IN_PART)
            )
            doubts = pairing_of(section.blocks, blocks, languages).doubtful
            if is_unfinished and written:
                yield hash_as_imported(written)
                yield from (pair_hash(IN_PART, s.translation) for s in section.segments if s.is_ahead)
                left = [segment.source for segment in section.segments if segment.needs_work]
                left += [text for a in section.alignment if a.old and not a.new for text in a.old.texts]
                copies = {text for block in blocks for text in block.texts}
                yield from (pair_hash(text, "") for text in left if text in copies)
            for aligned in section.alignment:
                is_addition = not (aligned.old or aligned.new) and (
                    aligned.is_sure or aligned.answer == "keep"
                )
                if is_addition and (is_unfinished or doubts):
                    yield pair_hash("", aligned.parts[0].body)
                for segment in (
                    s for s in aligned.segments if not s.needs_work and (is_sound or not s.is_edited)
                ):
                    key = text_key(segment.translation)
                    is_same = key == text_key(segment.source) and (segment.has_words or "mermaid" in key[:20])
                    is_doubtful = doubts or len(aligned.parts) > 1 or (translation and translation.is_guess)
                    if is_unfinished or (segment.is_confirmed and (is_same or is_doubtful)):
                        yield pair_hash(segment.source, segment.translation)
