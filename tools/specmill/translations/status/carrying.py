"""Lets a copy of a translation, such as a release makes, keep the state of its original."""

from msgspec.structs import replace

from specmill.docs.markdown.frontmatter import set_entry
from specmill.docs.page import Page
from specmill.docs.reading import read_outline
from specmill.docs.record import TRANSLATED_FROM, Record, short_hash, stamps, with_record
from specmill.translations.compare.links import working_links
from specmill.translations.status.by_hand import has_hand_mark
from specmill.translations.status.clearing import translated_hashes
from specmill.translations.status.marking import at_last_mark
from specmill.translations.status.states import Row


def record_for_copy(row: Row) -> Record | None:
    """A record that gives the row's state with no history and no `translated_from`, which a copy cannot
    use. None for a page that is merely unverified."""
    page, source = row.page, row.source
    if not (page and source and (row.marked or row.changes)):
        return page.outline.record if page else None
    record = page.record or Record(source.name, row.language, (), working_links(row.inspector.links, page))
    translated = at_last_mark(row) if row.changes else record.translated
    if not row.changes and has_hand_mark(page):
        translated = translated_hashes(page, source, row.baseline)
    return replace(record, sections=stamps(row.baseline), translated=tuple(translated or ()))


def with_carried_record(page: Page, data: bytes, record: Record) -> bytes:
    """`data`, a copy of the page with the same sections, with the record. A section does not count as touched
    because the copy has other links."""
    copied = read_outline(data, page.path).sections
    renamed = dict(zip(map(short_hash, page.outline.sections), map(short_hash, copied), strict=False))
    translated = tuple(renamed.get(each, each) for each in record.translated)
    data = with_record(data, page.path, replace(record, translated=translated))
    return set_entry(data, page.path, TRANSLATED_FROM, None) if has_hand_mark(page) else data
