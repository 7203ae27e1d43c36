"""Writes a page as planned. A block that does not change keeps its bytes.

Checks planned pages, brings their records in line, and writes them all or none.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from specmill.core.findings import Finding, SpecmillError
from specmill.core.phrases import first_few
from specmill.docs.frontmatter import set_entry
from specmill.docs.page import Page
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
    framed,
    pair_hash,
    split_document,
    text_key,
    unclosed,
    with_lead,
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


def planned_sections(plan: PagePlan) -> dict[SectionPlan, list[RawBlock]]:
    """The blocks of each. A definition serves the whole page, so it stays or comes where a text needs it."""
    found = {section: _planned_blocks(section) for section in plan.written}
    standing = _definitions(plan.document.blocks) if plan.page else {}
    source = _definitions([block for each in plan.sections for block in each.blocks if not block.texts])
    here = _definitions([block for blocks in found.values() for block in blocks])
    for section, blocks in found.items():
        there, text = {}, "".join(block.body for block in blocks if block.family != "code").casefold()
        if section.base and (page := section.base.page) is not plan.page:
            wanted = "".join(block.body for block in section.blocks).casefold()
            there = _definitions(split_document(page.data, page.path).blocks)
            there = {k: _carried(v, section.relinker.carry) for k, v in there.items() if k not in wanted}
        for label, block in (each for each in (source | standing | there).items() if each[0] in text):
            if label not in here:
                here[label] = block
                blocks.append(replace(block, gap="\n"))
            elif label in there and here[label].body != block.body:
                message = f"Left as it is: a section from another page has another {label} than this one."
                raise SpecmillError(Finding("page-not-written", message, plan.path, fix="Rename one."))
        for label, block in _definitions(blocks).items() if section.is_rebuilt else ():
            # It has come with a new last section, and the first of two would win.
            for others in (each for each in found.values() if each is not blocks and label in source):
                if (old := _definitions(others).get(label)) and label[0] == "[":
                    holder, spare = (others, old) if old.body == block.body else (blocks, block)
                    holder.remove(spare)
                    break
    return found


def _definitions(blocks: Sequence[RawBlock]) -> dict[str, RawBlock]:
    """Those of links, footnotes and components, by the text that uses them."""
    found = {label[0].casefold(): block for block in blocks if (label := _DEFINED.match(block.body))}
    for block in (each for each in blocks if each.kind == "markup"):
        for line in _IMPORT.finditer(block.body):
            names = re.findall(r"\b[A-Z]\w*", line[1])
            found |= {
                f"<{name.casefold()}": replace(block, frame=(line[0],), written=line[0]) for name in names
            }
    return found


def _planned_blocks(section: SectionPlan) -> list[RawBlock]:
    base, added = section.base, section.base.added_below if section.base else []
    if not (section.section and (section.is_followed or section.is_rebuilt or section.is_edited)):
        return [_carried(block, section.relinker.carry) for block in (*(base.blocks if base else ()), *added)]
    standing = [piece for piece in section.pieces if piece.parts and piece.answer != "remove"]
    standing.sort(key=lambda piece: piece.parts[0].line)
    pieces = _rearranged(section, standing) if section.is_rebuilt else standing
    # Where lists or quotes gain, lose or move a block, their bullets and indents are the source's.
    before, after = ([piece for piece in each if piece.lead] for each in (standing, pieces))
    has_other_leads = before != after or any(p.old and p.new and p.old.lead != p.new.lead for p in pieces)
    is_in_order = [p for p in pieces if p.new] == [
        p for p in filter(set(pieces).__contains__, section.pieces) if p.new
    ]
    takes_leads = section.is_rebuilt and has_other_leads and is_in_order
    # New code would not fit a section that has other blocks now, or none of its old words.
    pending = [text.is_pending and text.needs_work for text in section.texts if text.has_words]
    is_other = any(piece.is_reshaped for piece in section.pieces) or (pending and all(pending))
    follows_code = section.is_rebuilt or not is_other
    blocks = [block for piece in pieces for block in _blocks(section, piece, takes_leads, follows_code)]
    return blocks + [_carried(block, section.following.carry) for block in added]


def render_page(plan: PagePlan, blocks: Sequence[RawBlock]) -> bytes:
    """The page with these blocks, and the record that it had. Raises if it would not read back."""
    document = plan.document
    if plan.page and [(b.gap, b.written, b.body) for b in blocks] == [
        (b.gap, b.written, b.body) for b in document.blocks
    ]:
        return plan.page.data
    body = [block for block in blocks if block.kind not in FRONT_MATTER]
    first = next((block for block in document.blocks if block.kind not in FRONT_MATTER), None)
    lines = [
        (_gap(body[index - 1], block) if index else first.gap if first else "") + block.written
        for index, block in enumerate(body)
    ]
    head = document.head + "\n" * document.head.endswith(("---", "..."))
    text = head + "\n".join(lines) + (document.tail if first else "\n")
    data = text.replace("\n", document.newline).encode()
    for key in FRONT_MATTER:
        before, after = ([b.texts[0] for b in each if b.kind == key] for each in (document.blocks, blocks))
        if before != after:
            data = set_entry(data, plan.path, key, f"{key}: {quoted(after[0])}\n" if after else None)
    found = [block for block in split_document(data, plan.path).blocks if block.kind not in FRONT_MATTER]
    for wanted, block in zip(body, [*found, None], strict=False):
        if not block or (block.family, block.written) != (wanted.family, wanted.written):
            message = (
                f"Left as it is: {wanted.body[:60]!r} would not stay a block of its own in the new text."
            )
            raise SpecmillError(Finding("page-not-written", message, plan.path, fix="Edit the page by hand."))
    sides = blocks, document.blocks, [block for section in plan.sections for block in section.blocks]
    now, then, source = (unclosed("".join(b.body for b in each if b.kind == "html")) for each in sides)
    if stray := next((tag for tag in now if now[tag] < min(0, then[tag], source[tag])), None):
        message = f"Left as it is: the new text would have a </{stray}> too many."
        raise SpecmillError(Finding("page-not-written", message, plan.path, fix="Edit the page by hand."))
    return data


def _gap(before: RawBlock, block: RawBlock) -> str:
    is_in_table = block.kind == "row" and {before.kind, block.follows} <= _IN_A_TABLE
    is_tight = is_in_table or before.kind == block.follows
    return block.gap or ("" if is_tight else "\n")


def _rearranged(section: SectionPlan, standing: Sequence[AlignedBlock]) -> list[AlignedBlock]:
    """The translator's order holds for all that the source has not moved."""

    def stays(piece: AlignedBlock) -> bool:
        if piece.new:
            return not piece.is_moved or any(text.needs_work for text in piece.texts)
        return not piece.old or bool(piece.dropped and not section.drops_text)

    def is_close(piece: AlignedBlock) -> bool:
        return bool(piece.new and (piece.new.lead or (piece.new.kind in _IN_A_TABLE and not piece.new.gap)))

    # A translator who fills in what was left out needs the code and the structure around it.
    is_filled_in = any(text.is_edited for piece in section.pieces if not piece.parts for text in piece.texts)
    is_filled_in |= bool(section.base and section.base.earlier is None)
    wanted = [
        piece for piece in section.pieces if piece.new and (piece.parts or is_filled_in or not piece.old)
    ]
    return arrange([*filter(stays, standing)], wanted, is_close, lambda piece: not piece.new)


def _blocks(
    section: SectionPlan, piece: AlignedBlock, takes_leads: bool, follows_code: bool
) -> Iterator[RawBlock]:
    old, new, carry = piece.old, piece.new, section.following.carry
    own = piece.parts[0] if piece.parts else None
    is_edited = any(text.is_edited and text.translation != text.standing for text in piece.texts)
    may_follow = follows_code or (old and new and old.key == new.key)
    is_followed = may_follow and not any(text.is_pending and text.needs_work for text in piece.texts)
    is_followed = is_followed and not (own and new and new.texts and not own.texts)
    gains_cells = any(text.is_edited and text.place is None for text in piece.texts)
    is_reframed = section.is_rebuilt and (piece.has_other_cells or gains_cells)
    if not new or (own and not (is_edited or is_reframed or (is_followed and len(piece.parts) == 1))):
        first, *rest = piece.parts
        first = _placed(new, first.frame, first.texts, first) if new and takes_leads else first
        yield from (_carried(block, carry) for block in (first, *rest))
        return
    frame, texts = new.frame, [_said(text, carry) for text in piece.texts]
    if not new.texts:
        frame, texts = tuple(texts), []
    elif own and own.texts and not is_reframed:
        pairs = zip(piece.texts, texts, strict=True)
        said = {text.place: each for text, each in pairs if text.translation or new.kind == "diagram"}
        frame = _merged_frame(old or own, own, new)
        texts = [said.get(place, carry(each)) for place, each in enumerate(own.texts)]
    yield _placed(new if takes_leads or not own else own, frame, tuple(texts), own, new)


def _said(text: Segment, carry: Callable[[str], str]) -> str:
    """The source's text stands in for what is not translated yet."""
    if not text.needs_work:
        return text.translation
    return carry(text.standing) if text.standing and text.translation else text.source


def _merged_frame(old: RawBlock, own: RawBlock, new: RawBlock) -> tuple[str, ...]:
    """The translation's frame, with the pieces that the source has changed: a level, an anchor, a type."""
    if not len(old.frame) == len(own.frame) == len(new.frame):
        return own.frame
    changed = [before.strip() != after.strip() for before, after in zip(old.frame, new.frame, strict=True)]
    if any(changed) and "\n" in own.frame[-1] + old.frame[-1] + new.frame[-1]:
        return new.frame
    return tuple(new.frame[i] if changed[i] else piece for i, piece in enumerate(own.frame))


def _carried(block: RawBlock, carry: Callable[[str], str]) -> RawBlock:
    if block.family == "code":
        return block
    contents = tuple(map(carry, block.contents))
    return _placed(block, *((block.frame, contents) if block.texts else (contents, ())), block)


def _placed(
    place: RawBlock, frame: tuple[str, ...], texts: tuple[str, ...], *models: RawBlock | None
) -> RawBlock:
    """With the lead and the gap of `place`. One of the `models` that says the same lends its bytes."""
    body = framed(frame, texts)
    same = next((each for each in models if each and (each.lead, each.body) == (place.lead, body)), None)
    return replace(
        place, frame=frame, texts=texts, written=same.written if same else with_lead(place.lead, body)
    )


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
    blocks: dict[SectionPlan, list[RawBlock]]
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
        after = read_tree(Repo(self.tree.repo.root, saves_cache=False), pages) if pages else self.tree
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
                each
                for row in rows_of(tree, pages)
                for each in row.findings
                if each.rule == Rule.ANCHOR_BROKEN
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
    blocks: dict[SectionPlan, list[RawBlock]]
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
        record = structs.replace(
            before, source=source.name, language=page.language.tag, sections=as_recorded(baseline)
        )
        if outcome.is_import and is_current and is_copy(page, source):
            record = structs.replace(record, verbatim=True)
        confirmed = frozenset(self._confirmed(advances, errors)) if outcome.is_import else before.confirmed
        return with_mark(
            page, structs.replace(record, links=links, translated=translated, confirmed=confirmed), machine
        )

    def _new_errors(self, source: Page) -> list[int]:
        """Reports what the checks find, and gives the errors' lines. What a mark put up with is left out."""
        row, baseline = self.plan.row, [stamp for stamp, _ in self._entries(advances=True)]
        findings = inspector_of(self.tree).findings_of(self.page, source, baseline, copy=False)
        known = Counter(each.rule for each in ungrouped(row.findings if row.marked else ()))
        new = Counter(each.rule for each in ungrouped(findings)) - known
        told = [group for group in findings if any(each.rule in new for each in ungrouped([group]))]
        found = [each for each in told if each.rule != Rule.UNTRANSLATED]
        self.outcome.findings += (each for each in found if each.level == "error" or self.outcome.is_import)
        return [each.line or 0 for each in found if each.level == "error"]

    def _written(self) -> dict[SectionPlan, RecordedSection]:
        """The page's section for each planned one."""
        headings = (sum(block.kind == "heading" for block in each) for each in self.blocks.values())
        places = dict(zip(self.blocks, accumulate(headings, initial=1), strict=False))
        places[self.plan.sections[0]], sections = 0, self.page.outline.sections
        return {each: sections[place] for each, place in places.items() if place < len(sections)}

    def _entries(self, advances: bool) -> Iterator[tuple[RecordedSection, str]]:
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
                yield never_current(section), IN_PART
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
