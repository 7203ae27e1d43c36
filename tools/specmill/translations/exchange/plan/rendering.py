"""Writes a page as planned. A block that does not change keeps its bytes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.markdown.frontmatter import set_entry
from specmill.docs.record import quoted
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan
from specmill.translations.exchange.plan.pieces import Piece, Segment
from specmill.translations.exchange.text.blocks import FRONT_MATTER, WrittenBlock, framed, with_lead
from specmill.translations.exchange.text.fitting import for_page
from specmill.translations.exchange.text.running_text import text_key
from specmill.translations.exchange.text.splitting import split_document


def planned_blocks(plan: PagePlan) -> list[WrittenBlock]:
    """The blocks of the page as planned."""
    return [block for section in plan.sections for block in _blocks(section)]


def render_page(plan: PagePlan) -> bytes:
    """The page as planned, with the record that it had. Raises `SpecmillError` if it would not read back."""
    document, blocks = plan.document, planned_blocks(plan)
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
    _require_same_blocks(plan, body, data)
    return data


def _gap(before: WrittenBlock, block: WrittenBlock) -> str:
    return block.gap or ("" if before.kind == block.follows else "\n")


def _require_same_blocks(plan: PagePlan, body: Sequence[WrittenBlock], data: bytes) -> None:
    found = [block for block in split_document(data, plan.path).blocks if block.kind not in FRONT_MATTER]
    for wanted, block in zip(body, [*found, None], strict=False):
        if not block or (block.family[0], block.written) != (wanted.family[0], wanted.written):
            message = (
                f"Left as it is: {wanted.body[:60]!r} would not stay a block of its own in the new text."
            )
            raise SpecmillError(Finding("page-not-written", message, plan.path, fix="Edit the page by hand."))


def _blocks(section: SectionPlan) -> Iterator[WrittenBlock]:
    if not section.rebuilt and section.base and section.is_rewritten and not section.borrowed:
        yield from section.base.blocks
        return
    if not section.rebuilt:
        piece_of = {piece.own: piece for piece in section.pieces}
        for own in section.base.blocks if section.base else ():
            yield _block(section, piece_of[own], own)
        return
    is_filled_in = any(text.edited for each in section.pieces if not each.own for text in each.texts)
    pieces = [piece for piece in section.pieces if _is_written(piece, is_filled_in)]
    follow_leads = _lists_change(section, pieces)
    for piece in pieces:
        placed = piece.new if follow_leads and piece.new else piece.own or piece.new
        assert placed
        yield _block(section, piece, placed)


def _is_written(piece: Piece, is_filled_in: bool) -> bool:
    if not piece.new:
        return piece.stays
    if piece.own or not piece.old or any(text.state != "omitted" for text in piece.texts):
        return True
    # A translator who fills in what was left out needs the code and the structure around it.
    return is_filled_in and piece.new.kind != "paragraph"


def _lists_change(section: SectionPlan, pieces: Sequence[Piece]) -> bool:
    """Whether lists or quotes gain, lose or move a block. Their bullets and indents are then the source's."""
    if any(piece.new and piece.old and piece.new.lead != piece.old.lead for piece in pieces):
        return True
    before = [block for block in (section.base.blocks if section.base else ()) if block.lead]
    return before != [
        piece.own for piece in pieces for block in (piece.own or piece.new,) if block and block.lead
    ]


def _block(section: SectionPlan, piece: Piece, placed: WrittenBlock) -> WrittenBlock:
    """The piece in translation, with the lead and the gap of `placed`."""
    own, new = piece.own, piece.new
    if new:
        frame, texts = _framed_texts(section, piece, new)
    else:
        assert own
        carried = own.contents if own.kind == "code" else tuple(map(section.carry, own.contents))
        frame, texts = (own.frame, carried) if own.texts else (carried, ())
    body = framed(frame, texts)
    same = next((each for each in (own, new) if each and (each.lead, each.body) == (placed.lead, body)), None)
    return replace(
        placed, frame=frame, texts=texts, written=same.written if same else with_lead(placed.lead, body)
    )


def _framed_texts(
    section: SectionPlan, piece: Piece, new: WrittenBlock
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    own, old = piece.own, piece.old
    texts = tuple(_said(new, text) for text in piece.texts)
    if not new.texts:
        return texts, ()
    if not (own and old):
        return new.frame, texts
    if len(own.texts) == len(old.texts) == len(new.texts):
        return _merged_frame(old, own, new), texts
    same_cells = len(old.texts) == len(new.texts)
    if same_cells and len(own.texts) > len(texts):
        return own.frame, texts + own.texts[len(texts) :]
    is_edited = any(text.edited for text in piece.texts)
    return (new.frame, texts) if is_edited or (section.rebuilt and not same_cells) else (own.frame, own.texts)


def _merged_frame(old: WrittenBlock, own: WrittenBlock, new: WrittenBlock) -> tuple[str, ...]:
    """The translation's frame, with the pieces that the source has changed: a level, an anchor, a type."""
    changed = [before.strip() != after.strip() for before, after in zip(old.frame, new.frame, strict=True)]
    is_underlined = "\n" in own.frame[-1] + old.frame[-1] + new.frame[-1]
    if any(changed) and is_underlined:
        return new.frame
    return tuple(new.frame[i] if changed[i] else piece for i, piece in enumerate(own.frame))


def _said(block: WrittenBlock, text: Segment) -> str:
    if text.state != "done":
        return text.source if text.standing is None else text.standing
    if text.lender and block.texts:
        # It may come from another kind of block.
        fitted = for_page(block, text.translation, None)
        is_fit = fitted and text_key(fitted) == text_key(text.translation) and block.family[0] == "paragraph"
        return text.translation if is_fit else fitted or text.source
    return text.translation
