"""Which named objects an object can be declared to extend, so that the schema's `allOf` shows in code."""

from collections.abc import Callable
from contextlib import suppress

from specmill.generate.model.annotations import description_of, own_parts
from specmill.generate.model.shapes import (
    ANY,
    INTEGER,
    NEVER,
    NUMBER,
    Array,
    Const,
    Field,
    Map,
    Object,
    Primitive,
    Shape,
    TypedModel,
    Union,
    members_of,
    own_object,
    parts,
)
from specmill.schema.values import kind_of


class Hierarchy:
    """The bases of each object, where a type checker will agree that it narrows them.

    A `structural` language (TypeScript) compares objects by their fields, and lets a list of a narrow type
    stand for a list of a wide one. Python does neither. `may_extend(base, child)` adds further terms.
    """

    def __init__(
        self, model: TypedModel, may_extend: Callable[[Object, Object], bool], *, structural: bool
    ) -> None:
        self._model = model
        self._may_extend = may_extend
        self._structural = structural
        self._bases: dict[Object, list[Object]] = {}
        self._answers: dict[tuple[Shape, Shape], bool] = {}
        self._stand_ins: dict[Object, type] = {}

    def bases(self, child: Object) -> list[Object]:
        """The direct bases, none of which extends another."""
        if child not in self._bases:
            # A recursive field that asks meanwhile hears of no bases, which is the cautious answer.
            self._bases[child] = []
            sound = [base for base in self._candidates(child) if self._extends(child, base)]
            further = {ancestor for base in sound for ancestor in self.ancestors(base)}
            direct = [base for base in sound if base not in further]
            self._bases[child] = direct if self._structural else self._in_one_order(child, direct)
        return self._bases[child]

    def ancestors(self, child: Object) -> set[Object]:
        """The bases, their bases, and so on."""
        found = list(self.bases(child))
        for each in found:
            found += [base for base in self.bases(each) if base not in found]
        return set(found)

    def own_fields(self, child: Object) -> list[Field]:
        """The fields to declare: those that are new, or that differ from what some base says."""
        inherited: dict[str, list[Field]] = {}
        for base in self.bases(child):
            for field in base.fields:
                inherited.setdefault(field.key, []).append(field)

        def is_inherited(field: Field) -> bool:
            text = description_of(field.nodes)
            above = inherited.get(field.key, [])
            return bool(above) and all(each == field and description_of(each.nodes) == text for each in above)

        return [field for field in child.fields if not is_inherited(field)]

    def _in_one_order(self, child: Object, bases: list[Object]) -> list[Object]:
        """As many of the bases as Python can put into one order of lookup, found by trying empty classes."""
        kept: list[Object] = []
        self._stand_ins[child] = type("StandIn", (), {})
        for base in bases:
            with suppress(TypeError, KeyError):
                above = tuple(self._stand_ins[each] for each in (*kept, base))
                self._stand_ins[child] = type("StandIn", above, {})
                kept.append(base)
        return kept

    def _candidates(self, child: Object) -> list[Object]:
        definitions = self._model.definitions
        names = (part.ref for node in child.nodes for part in own_parts([node]) if part.ref in definitions)
        shapes = (self._resolved(definitions[str(name)].shape) for name in names)
        return list(dict.fromkeys(each for each in shapes if isinstance(each, Object) and each is not child))

    def _extends(self, child: Object, base: Object) -> bool:
        if not self._may_extend(base, child):
            return False
        own = {field.key: field for field in child.fields}
        return all(field.key in own and self._overrides(own[field.key], field) for field in base.fields)

    def _overrides(self, field: Field, above: Field) -> bool:
        if above.required and not field.required:
            return False
        if self._structural and self._resolved(above.shape) == Map():
            # The printer declares an object in this place so that it fits a map.
            members = members_of(self._resolved(field.shape))
            return all(isinstance(self._resolved(member), Object | Map) for member in members)
        return self._narrows(field.shape, above.shape)

    def _narrows(self, narrow: Shape, wide: Shape) -> bool:
        """Whether the checker is sure to take `narrow` for `wide`."""
        pair = self._resolved(narrow), self._resolved(wide)
        if pair not in self._answers:
            # If recursion leads back to this pair, the cautious answer is no.
            self._answers[pair] = False
            self._answers[pair] = self._compare(*pair)
        return self._answers[pair]

    def _compare(self, narrow: Shape, wide: Shape) -> bool:
        if narrow in (wide, NEVER) or wide == ANY:
            return True
        match narrow, wide:
            case Union(), _:
                return all(self._narrows(member, wide) for member in members_of(narrow))
            case _, Union():
                return any(self._narrows(narrow, member) for member in members_of(wide))
            case Const(value=value), Primitive():
                return self._narrows(Primitive(kind_of(value)), wide)
            case (Array(), Array(prefix=(), min_items=least, rest=rest)) if not (least and self._structural):
                return self._holds_only(narrow, rest)
            case (Map(), Map(patterns=(), rest=rest)):
                return self._holds_only(narrow, rest)
            case (Object() as child, Object() as base):
                return base in self.ancestors(child) or self._has_fields_of(child, base)
        return (narrow, wide) == (INTEGER, NUMBER)

    def _holds_only(self, container: Shape, wide: Shape) -> bool:
        if self._structural:
            return all(self._narrows(part, wide) for part in parts(container))
        return wide == ANY or set(parts(container)) == {wide}

    def _has_fields_of(self, child: Object, base: Object) -> bool:
        own = {field.key: field for field in child.fields}
        return (self._structural and self._may_extend(base, child)) and all(
            field.key in own
            and own[field.key].required >= field.required
            and self._narrows(own[field.key].shape, field.shape)
            for field in base.fields
        )

    def _resolved(self, shape: Shape) -> Shape:
        """In Python, a schema that lists properties but no type is a class like any other."""
        shape = self._model.resolved(shape)
        return shape if self._structural else own_object(shape) or shape
