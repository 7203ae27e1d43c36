"""What the reference says of one type or nested object, and of each of its fields."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from specmill.core.phrases import Code, Join, Span, say
from specmill.generate.model.annotations import is_deprecated
from specmill.generate.model.shapes import (
    ANY,
    NEVER,
    Field,
    Object,
    Shape,
    TypedModel,
    objects_in,
    own_object,
    union,
)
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
    applies: tuple[Span, ...] = ()
    """For an object that a field has only in some branches, the field and each of those."""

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
        self._names = set(model.definitions)
        self._branches: dict[tuple[Object, str], list[tuple[Span, Shape]]] = {}
        self._applies: dict[Shape, dict[Span, None]] = defaultdict(dict)
        self.nested: dict[str, list[Object]] = {}
        """For each definition, the objects that have a section below it."""
        for name, definition in model.definitions.items():
            own = own_object(definition.shape)
            self.nested[name] = list(self._inside(own) if own else self._new_objects([definition.shape]))

    def _new_objects(self, shapes: Iterable[Shape]) -> Iterator[Object]:
        for part in objects_in(shapes):
            if part.name and part.name not in self._names:
                self._names.add(part.name)
                yield part
                yield from self._inside(part)

    def _inside(self, owner: Object) -> Iterator[Object]:
        """The code has an object for each mix of branches, even an impossible one. Here each is alone."""
        for field in owner.fields:
            shapes = [field.shape]
            if len({case.shape for case in field.cases}) > 1 and any(
                objects_in(c.shape for c in field.cases)
            ):
                general = self._model.shape_of(self._wording.logic.case(owner.nodes).member(field.key))
                found = self._remarks.branches_of(owner, field.key)
                branches = list(dict.fromkeys((when, self._model.shape_of(nodes)) for when, nodes in found))
                self._branches[owner, field.key] = branches
                shapes = [general, *(shape for _, shape in branches)]
                for when, shape in branches:
                    for part in set(objects_in([shape])).difference(objects_in([general])):
                        self._applies[part][say(Join.COMMA, Code(field.key), when)] = None
            yield from self._new_objects(shapes)
        yield from self._new_objects([owner.others])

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
            tuple(self._applies.get(shape, ())),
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
            branches = self._branches.get((owner, field.key), [])
            if branches and (field.key not in general or shape != field.shape):
                others = [case.shape for case in cases if in_branches.isdisjoint(map(id, case.nodes))]
                shape = union([*(each for _, each in branches), *(each for each in others if each != ANY)])
            notes += [
                say(Say.KEYWORD, when, type_in_words(each, self._names))
                for when, each in branches
                if any(part in self._applies for part in objects_in([each]))
            ]
            remarks = self._remarks.of_field(owner, field, (each for _, each in branches))
            nested = own_object(shape if branches else field.shape)
            yield FieldRow(
                field.key,
                type_in_words(shape, self._names, field.nodes),
                field.required,
                all(is_deprecated(case.nodes) for case in cases),
                (*constraints, *notes, *remarks.keywords),
                remarks.description,
                remarks.values,
                remarks.details,
                nested.name if nested and nested.name in self._names else None,
            )

    def _constraints(self, field: Field) -> list[Span]:
        is_forbidden = self._model.resolved(field.shape) == NEVER and not any(map(unresolved_in, field.nodes))
        return [] if is_forbidden else self._wording.constraints(field.nodes, field.shape)
