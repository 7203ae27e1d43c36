"""Says what a planned page still needs."""

from collections.abc import Iterator

from specmill.core.findings import Finding
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan


def leftover_findings(plan: PagePlan, *, vouched: bool) -> Iterator[Finding]:
    """One notice for each kind of work that is left, with the sections that need it."""
    by_cause: dict[tuple[str, str, str], list[str]] = {}
    for section in plan.unfinished(vouched):
        stamp = section.section or section.old_stamp
        for cause in _causes(section, vouched):
            by_cause.setdefault(cause, []).append(stamp.name if stamp else "")
    for (rule, message, fix), names in by_cause.items():
        listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
        yield Finding(rule, f"{message}: {listed}.", plan.path, fix=fix, level="notice")


def _causes(section: SectionPlan, vouched: bool) -> Iterator[tuple[str, str, str]]:
    left = [
        (piece.new, text)
        for piece in section.pieces
        for text in piece.texts
        if piece.new and text.state != "done"
    ]
    if any(block.texts and (text.needs_work or (vouched and text.has_words)) for block, text in left):
        fix = "Fill in its empty and fuzzy entries." if vouched else "Edit the page, or export it."
        yield "needs-translator", "Still to translate", fix
    waiting = (
        text.lender
        for piece in section.pieces
        for text in piece.texts
        if not piece.own and text.state == "done"
    )
    for page in dict.fromkeys(lender.page for lender in waiting if lender and not section.rebuilt):
        fix = "Copy it from there, or export the page, which fills it in."
        yield "text-known", f"Text that is translated in {page.name} is wanted in", fix
    if any(not block.texts and text.needs_work for block, text in left):
        fix = "Update it and mark the page, or export the page with --code."
        yield "own-code-kept", "The translation has its own form of code that may have changed in", fix
    if any(piece.stays and piece.dropped for piece in section.pieces):
        if vouched:
            fix = "Run `specmill translations sync`, and translate what it moves to."
            yield "text-kept", "Text that the source has moved elsewhere is kept in", fix
        else:
            fix = "Delete it and mark the page, or export and import the page."
            yield "text-kept", "Text that the source no longer has here is kept in", fix
    elif not left and section.rebuilt:
        fix = "Read it, and mark the page."
        yield "not-marked", "Text was taken from a page that was never marked for", fix
