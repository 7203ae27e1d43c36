"""The anchors of a schema's reference, to which other pages may link."""

from specmill.generate.reference.entries import Reference
from specmill.generate.targets.mdx import heading_anchors


def anchors_of(reference: Reference) -> set[str]:
    """Those of the overview, of each type in both spellings, and of each field."""
    anchors = heading_anchors(reference)
    sections = (section for entry in reference.entries for section in (entry.section, *entry.nested))
    fields = (f"{section.name}.{row.name}" for section in sections for row in section.fields)
    return {"overview", *anchors, *anchors.values(), *fields}
