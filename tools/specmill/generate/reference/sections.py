"""What the reference says of one type or nested object, and of each of its fields."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from specmill.core.phrases import Span
from specmill.generate.model.annotations import is_deprecated
from specmill.generate.model.shapes import NEVER, Field, Object, Shape, TypedModel, own_object
from specmill.generate.reference.remarks import Detail, RemarkFinder, ValueRow
from specmill.generate.reference.type_words import type_in_words
from specmill.generate.reference.wording import Wording
from specmill.schema.model import Node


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

    def section(self, name: str, shape: Shape, nodes: Sequence[Node]) -> TypeSection:
        own = own_object(shape)
        shown = own or own_object(self._model.resolved(shape))
        remarks = self._remarks.of_type(nodes, shape)
        return TypeSection(
            name,
            remarks.description,
            is_deprecated(nodes),
            None if own else type_in_words(shape),
            tuple(self._row(shown, field) for field in shown.fields) if shown else (),
            remarks.values,
            remarks.details,
            tuple(self._wording.conditions(nodes, shape)),
        )

    def _row(self, owner: Object, field: Field) -> FieldRow:
        is_forbidden = self._model.resolved(field.shape) == NEVER
        remarks = self._remarks.of_field(owner, field)
        nested = own_object(field.shape)
        return FieldRow(
            field.key,
            type_in_words(field.shape),
            field.required,
            is_deprecated(field.nodes),
            () if is_forbidden else tuple(self._wording.constraints(field.nodes, field.shape)),
            remarks.description,
            remarks.values,
            remarks.details,
            nested.name if nested else None,
        )
