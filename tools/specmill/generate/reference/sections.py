"""What the reference says of one type or nested object, and of each of its fields."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from specmill.core.phrases import Span, say
from specmill.generate.model.annotations import is_deprecated
from specmill.generate.model.shapes import ANY, NEVER, Field, Object, Shape, TypedModel, own_object, union
from specmill.generate.reference.phrases import Say
from specmill.generate.reference.remarks import Detail, RemarkFinder, ValueRow
from specmill.generate.reference.type_words import type_in_words, unresolved_in
from specmill.generate.reference.wording import Wording
from specmill.schema.keywords import DECLARING
from specmill.schema.model import Node
from specmill.schema.nodes import gather, properties_of


@dataclass(frozen=True)
class FieldRow:
    """A field. Here and in a section, descriptions are as their author wrote them."""

    name: str
    type: Span
    required: bool
    deprecated: bool
    constraints: tuple[Span, ...]
    description: str
    values: tuple[ValueRow, ...]
    details: tuple[Detail, ...]
    nested: str | None
    """The name of the section of the object that is written in place as its type."""


@dataclass(frozen=True)
class TypeSection:
    name: str
    description: str
    deprecated: bool
    type: Span | None
    """None for an object, which has fields instead."""
    fields: tuple[FieldRow, ...]
    values: tuple[ValueRow, ...]
    details: tuple[Detail, ...]
    conditions: tuple[Span, ...]

    def descriptions(self) -> Iterator[str]:
        """Every description that the section shows."""
        parts: tuple[TypeSection | FieldRow, ...] = (self, *self.fields)
        for part in parts:
            yield part.description
            yield from (each.description for each in part.values)
            yield from (each.description for each in part.details)


class SectionWriter:
    """Makes the sections of one model."""

    def __init__(self, model: TypedModel) -> None:
        self._model = model
        self._wording = Wording(model)
        self._remarks = RemarkFinder(model)
        nested = (part.name for definition in model.definitions.values() for part in definition.nested)
        self._names = {*model.definitions, *nested}

    def section(self, name: str, shape: Shape, nodes: Sequence[Node]) -> TypeSection:
        own = own_object(shape)
        shown = own or own_object(self._model.resolved(shape))
        remarks = self._remarks.of_type(nodes, shape)
        return TypeSection(
            name,
            remarks.description,
            is_deprecated(nodes),
            None if own else type_in_words(shape, nodes=nodes),
            tuple(self._rows(shown)) if shown else (),
            remarks.values,
            remarks.details,
            (*self._wording.conditions(nodes, shape), *remarks.keywords),
        )

    def _rows(self, owner: Object) -> Iterator[FieldRow]:
        general, in_unions, anywhere = (
            properties_of(gather(self._model.schema, owner.nodes, through))
            for through in ({"allOf"}, {"allOf", "anyOf", "oneOf"}, DECLARING)
        )
        for field in owner.fields:
            # An object may list a key only to allow it, and leave its type to the branches of a union.
            declarations = (in_unions if field.key in general else anywhere).get(field.key, ())
            in_branches = set(map(id, declarations)).difference(map(id, general.get(field.key, ())))
            possible = [case for case in field.cases if case.shape != NEVER]
            declaring = [case for case in possible if not in_branches.isdisjoint(map(id, case.nodes))]
            # A field that only some branches declare has the shape of any value, since the others allow any.
            shape = (
                union(case.shape for case in declaring) if declaring and field.shape == ANY else field.shape
            )
            if shape != field.shape:
                cases, notes = declaring, [say(Say.IN_SOME_CASES)] if len(declaring) < len(possible) else []
            else:
                cases, notes = possible if possible and field.key not in general else [field], []
            limits = [self._constraints(case) for case in cases]
            constraints = [limit for limit in limits[0] if all(limit in each for each in limits)]
            remarks = self._remarks.of_field(owner, field)
            nested = own_object(field.shape)
            yield FieldRow(
                field.key,
                type_in_words(shape, self._names, field.nodes),
                field.required,
                all(is_deprecated(case.nodes) for case in cases),
                (*constraints, *notes, *remarks.keywords),
                remarks.description,
                remarks.values,
                remarks.details,
                nested.name if nested else None,
            )

    def _constraints(self, field: Field) -> list[Span]:
        is_forbidden = self._model.resolved(field.shape) == NEVER and not any(map(unresolved_in, field.nodes))
        return [] if is_forbidden else self._wording.constraints(field.nodes, field.shape)
