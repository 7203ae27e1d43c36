"""Records translations as current."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.outline import Section
from specmill.docs.page import Page
from specmill.docs.reading import read_outline
from specmill.docs.record import Record, stamps, with_record
from specmill.docs.sections.changes import same_content
from specmill.docs.tree import Tree
from specmill.translations.compare.copies import is_copy
from specmill.translations.compare.link_rules import working_links
from specmill.translations.status.history import open_history
from specmill.translations.status.inspector import Inspector
from specmill.translations.status.states import Row


@dataclass(frozen=True)
class Marking:
    page: Page
    marked: bool
    findings: list[Finding]


def mark_pages(
    tree: Tree, pages: Iterable[Page], *, force: bool = False, machine: bool | None = None
) -> list[Marking]:
    """`machine` says whether a machine translated the pages. None keeps what each record says."""
    inspector = Inspector(tree)
    return [_mark(tree, inspector, page, force, machine) for page in pages]


def _mark(tree: Tree, inspector: Inspector, page: Page, force: bool, machine: bool | None) -> Marking:
    def refuse(message: str, fix: str, findings: Iterable[Finding] = ()) -> Marking:
        refusal = Finding("not-marked", f"Not marked: {message}", page.path, fix=fix)
        return Marking(page, False, [*findings, refusal])

    if page.language == tree.languages.base:
        fix = "Name its translation, or after a typo fix use `specmill translations remark`."
        return refuse("this is a source.", fix)
    source = tree.sources.get(page.source or "")
    copy = bool(source and is_copy(page, source))
    found = inspector.problems(Row(page.language.tag, source, page))
    found = [finding for finding in found if finding.rule != "record-invalid"]
    if not source:
        return refuse("it has no source.", "Name one with --source.", found)
    if not (page.readable and source.readable) or any(each.rule == "record-too-new" for each in found):
        return refuse("it cannot be compared with its source.", "Repair that first.", found)
    if page.path.is_symlink():
        return refuse("it is a link to another file.", "Replace the link with a translation.")
    if not force and any(finding.level == "error" for finding in found):
        return refuse("it has errors.", "Correct them, or use --force.", found)
    if copy and not force and not (page.record and page.record.verbatim):
        return refuse("it is still in the source's language.", "Translate it, or use --force.")
    earlier = page.outline.record
    record = Record(
        source=source.name,
        language=page.language.tag,
        sections=stamps(source.outline.sections),
        links=working_links(inspector.links, page),
        machine=bool(earlier and earlier.machine) if machine is None else machine,
        verbatim=copy,
    )
    try:
        data = with_record(page.data, page.path, record)
    except SpecmillError as error:
        return refuse("the record cannot be written.", "Repair that first.", [error.finding])
    if data != page.data:
        write_atomically(page.path, data)
    return Marking(page, True, found)


def settle(tree: Tree, page: Page, source: Page) -> None:
    """Pairs a translation with the source that its translator names."""
    declared = tree.source_index.named(page.outline.declared_source, page.language, page.name)
    if declared and declared != source.name:
        message = f"The front matter names another source, {declared}."
        raise SpecmillError(Finding("source-conflict", message, page.path, 1, fix="Change `source` there."))
    if page.language != tree.languages.base:
        tree.pair(page, source.name)


def before_fix(tree: Tree, source: Page, since: str | Path | None) -> tuple[Section, ...]:
    """The source as it was in a file, at a git ref, or else in its last commit with other content."""
    if isinstance(since, Path):
        return read_outline(since.read_bytes(), source.path).sections
    with open_history(tree.repo) as history:
        if history:
            for data in [history.at(since, source.path)] if since else history.versions(source.path):
                sections = read_outline(data, source.path).sections if data is not None else ()
                if sections and (since or not same_content(sections, source.outline.sections)):
                    return sections
    message = (
        f"Git has no version of this page at {since}."
        if since
        else "Git has no earlier version of this page."
    )
    fix = "Give --since a git ref, or a file with the text before the fix."
    raise SpecmillError(Finding("earlier-source-unknown", message, source.path, fix=fix))


def current_before(tree: Tree, source: Page, before: tuple[Section, ...]) -> list[Page]:
    pages = (tree.translation(language.tag, source.name) for language in tree.languages.others)
    return [page for page in pages if page and page.record and same_content(page.record.sections, before)]
