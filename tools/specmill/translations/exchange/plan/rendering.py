"""Writes a page as planned. A block that does not change keeps its bytes."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.markdown.frontmatter import set_entry
from specmill.docs.record import quoted
from specmill.translations.exchange.blocks import (
    FRONT_MATTER,
    WrittenBlock,
    framed,
    split_document,
    unclosed,
    with_lead,
)
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan, arrange
from specmill.translations.exchange.plan.pieces import Piece, Segment

_IN_A_TABLE = {"row", "rule"}
_DEFINED = re.compile(r"\[[^\]]+\](?=:)")
_IMPORT = re.compile(r"^import ([^\"']+) from .*", re.M)


def planned_sections(plan: PagePlan) -> dict[SectionPlan, list[WrittenBlock]]:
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


def _definitions(blocks: Sequence[WrittenBlock]) -> dict[str, WrittenBlock]:
    """Those of links, footnotes and components, by the text that uses them."""
    found = {label[0].casefold(): block for block in blocks if (label := _DEFINED.match(block.body))}
    for block in (each for each in blocks if each.kind == "markup"):
        for line in _IMPORT.finditer(block.body):
            names = re.findall(r"\b[A-Z]\w*", line[1])
            found |= {
                f"<{name.casefold()}": replace(block, frame=(line[0],), written=line[0]) for name in names
            }
    return found


def _planned_blocks(section: SectionPlan) -> list[WrittenBlock]:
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


def render_page(plan: PagePlan, blocks: Sequence[WrittenBlock]) -> bytes:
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


def _gap(before: WrittenBlock, block: WrittenBlock) -> str:
    is_in_table = block.kind == "row" and {before.kind, block.follows} <= _IN_A_TABLE
    is_tight = is_in_table or before.kind == block.follows
    return block.gap or ("" if is_tight else "\n")


def _rearranged(section: SectionPlan, standing: Sequence[Piece]) -> list[Piece]:
    """The translator's order holds for all that the source has not moved."""

    def stays(piece: Piece) -> bool:
        if piece.new:
            return not piece.is_moved or any(text.needs_work for text in piece.texts)
        return not piece.old or bool(piece.dropped and not section.drops_text)

    def is_close(piece: Piece) -> bool:
        return bool(piece.new and (piece.new.lead or (piece.new.kind in _IN_A_TABLE and not piece.new.gap)))

    # A translator who fills in what was left out needs the code and the structure around it.
    is_filled_in = any(text.is_edited for piece in section.pieces if not piece.parts for text in piece.texts)
    is_filled_in |= bool(section.base and section.base.earlier is None)
    wanted = [
        piece for piece in section.pieces if piece.new and (piece.parts or is_filled_in or not piece.old)
    ]
    return arrange([*filter(stays, standing)], wanted, is_close, lambda piece: not piece.new)


def _blocks(
    section: SectionPlan, piece: Piece, takes_leads: bool, follows_code: bool
) -> Iterator[WrittenBlock]:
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


def _merged_frame(old: WrittenBlock, own: WrittenBlock, new: WrittenBlock) -> tuple[str, ...]:
    """The translation's frame, with the pieces that the source has changed: a level, an anchor, a type."""
    if not len(old.frame) == len(own.frame) == len(new.frame):
        return own.frame
    changed = [before.strip() != after.strip() for before, after in zip(old.frame, new.frame, strict=True)]
    if any(changed) and "\n" in own.frame[-1] + old.frame[-1] + new.frame[-1]:
        return new.frame
    return tuple(new.frame[i] if changed[i] else piece for i, piece in enumerate(own.frame))


def _carried(block: WrittenBlock, carry: Callable[[str], str]) -> WrittenBlock:
    if block.family == "code":
        return block
    contents = tuple(map(carry, block.contents))
    return _placed(block, *((block.frame, contents) if block.texts else (contents, ())), block)


def _placed(
    place: WrittenBlock, frame: tuple[str, ...], texts: tuple[str, ...], *models: WrittenBlock | None
) -> WrittenBlock:
    """With the lead and the gap of `place`. One of the `models` that says the same lends its bytes."""
    body = framed(frame, texts)
    same = next((each for each in models if each and (each.lead, each.body) == (place.lead, body)), None)
    return replace(
        place, frame=frame, texts=texts, written=same.written if same else with_lead(place.lead, body)
    )
