"""What other pages need to know of a version's reference, small enough to read in every build."""

from collections.abc import Iterator, Sequence

import msgspec

from specmill.core.findings import Finding


class SectionFacts(msgspec.Struct, array_like=True):
    """A named type, or an object nested in one."""

    anchor: str
    is_nested: bool
    is_object: bool
    """Whether `fields` is all that it declares. A union's members may declare more."""
    members: tuple[str, ...]
    """The sections that its own type names: a union's members, or an array's items."""
    fields: dict[str, tuple[str, ...]]
    """For each field, the sections that its type names."""


class SchemaFacts(msgspec.Struct):
    key: str = ""
    """Changes with anything that the reference or the outputs are made from."""
    title: str = ""
    sections: dict[str, SectionFacts] = {}
    slips: tuple[Finding, ...] = ()
    fault: Finding | None = None
    """Why the version cannot be read. It then has no sections."""

    def has_anchor(self, anchor: str) -> bool:
        """The overview has one, each section one in two spellings, and each field `Section.field`."""
        name, _, field = anchor.partition(".")
        if name in self.sections:
            return anchor == name or field in self.sections[name].fields
        return anchor == "overview" or any(section.anchor == anchor for section in self.sections.values())

    def rows_along(self, type_name: str, path: Sequence[str]) -> list[tuple[str, str]]:
        """The section and field for each property name of a path down from a type, as far as there is one."""
        rows = []
        reached: Sequence[str] = [type_name]
        for name in path:
            holders = list(self._holders(reached, name))
            if len(holders) != 1:
                break
            rows.append((holders[0], name))
            reached = self.sections[holders[0]].fields[name]
        return rows

    def _holders(self, start: Sequence[str], field: str) -> Iterator[str]:
        """The sections that have the field: these, or else the members of these."""
        seen = list(dict.fromkeys(start))
        for name in seen:
            section = self.sections.get(name)
            if section and field in section.fields:
                yield name
            elif section:
                seen += [member for member in section.members if member not in seen]
