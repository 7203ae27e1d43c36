"""What other pages need to know of a version's reference, small enough to read in every build."""

from collections.abc import Iterator, Sequence

import msgspec

from specmill.core.findings import Finding
from specmill.core.phrases import Code, Span, Text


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
    maps: tuple[str, ...]
    """The fields whose type has a map."""
    keyed: tuple[tuple[str | None, str, str], ...]
    """A field or None for the section itself, a step to undeclared keys there, and a section they hold."""
    unheld: tuple[str, ...] = ()
    """Its nested objects that none of the above leads to, such as those of a condition."""


class SchemaFacts(msgspec.Struct):
    key: str = ""
    """Changes with anything that the reference or the outputs are made from."""
    title: str = ""
    sections: dict[str, SectionFacts] = {}
    slips: tuple[Finding, ...] = ()
    fault: Finding | None = None
    """Why the version cannot be read. It then has no sections."""
    unresolved: tuple[str, ...] = ()
    """The references that lead nowhere, and are taken as any value."""
    roots: dict[str, str] = {}
    """For each file, the type that its root is or points to, or an empty name."""
    titled: tuple[str, ...] = ()
    """The roots that do not just point to a definition, and so take their name from their title."""

    def types(self) -> dict[str, SectionFacts]:
        return {name: section for name, section in self.sections.items() if not section.is_nested}

    def retitled_in(self, new: "SchemaFacts") -> Iterator[tuple[str, str]]:
        """Both names of each root. As in the diff's `Lineage`, a root stays the root whatever its title."""
        for file, name in self.roots.items():
            if name in self.titled:
                yield (
                    name,
                    next(iter(new.roots.values()))
                    if len(self.roots) == len(new.roots) == 1
                    else new.roots.get(file, ""),
                )

    def held_by(self, name: str) -> dict[object, list[str]]:
        """The sections that are one step down from this one, by that step."""
        section = self.sections[name]
        ways: dict[object, Sequence[str]] = {(): section.members, None: section.unheld}
        ways |= section.fields.items()
        ways |= {(field, step): self._held(name, field, step) for field, step, _ in section.keyed}
        return {
            way: [each for each in dict.fromkeys(held) if each in self.sections] for way, held in ways.items()
        }

    def has_anchor(self, anchor: str) -> bool:
        """The overview has one, each section one in two spellings, and each field `Section.field`."""
        name, _, field = anchor.partition(".")
        if name in self.sections:
            return anchor == name or field in self.sections[name].fields
        return anchor == "overview" or any(section.anchor == anchor for section in self.sections.values())

    def rows_along(self, type_name: str, way: Sequence[Span]) -> list[tuple[str, str]]:
        """The section and field for each property on a way down from a type, as far as there is one."""
        rows: list[tuple[str, str]] = []
        reached: Sequence[str] = [type_name]
        row: tuple[str, str] | None = None
        for step in way:
            if isinstance(step, Code):
                holders = list(self._holders(reached, step.text))
                if len(holders) != 1:
                    break
                rows.append(row := (holders[0], step.text))
                reached = self.sections[holders[0]].fields[step.text]
            elif isinstance(step, Text) and step.text.startswith("."):
                known = [name for name in reached if name in self.sections]
                spots = [*([row] if row else []), *((name, None) for name in known)]
                if held := [name for spot in spots for name in self._held(*spot, step.text)]:
                    reached, row = held, None
                elif not (row and row[1] in self.sections[row[0]].maps):
                    # An object's own fields are not those of the values under its other keys.
                    reached = [name for name in known if not self.sections[name].fields]
        return rows

    def _held(self, name: str, field: str | None, step: str) -> list[str]:
        return [each[2] for each in self.sections[name].keyed if each[:2] == (field, step)]

    def _holders(self, start: Sequence[str], field: str) -> Iterator[str]:
        """The sections that have the field: these, or else the members of these."""
        seen = list(dict.fromkeys(start))
        for name in seen:
            section = self.sections.get(name)
            if section and field in section.fields:
                yield name
            elif section:
                seen += [member for member in section.members if member not in seen]
