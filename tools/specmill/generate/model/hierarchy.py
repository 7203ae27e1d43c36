"""Which named objects an object can be declared to extend, so that the schema's `allOf` shows in code."""

from collections.abc import Callable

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

    def bases(self, child: Object) -> list[Object]:
        """The direct bases, none of which extends another."""
        if child not in self._bases:
            # A recursive field that asks meanwhile hears of no bases, which is the cautious answer.
            self._bases[child] = []
            sound = [base for base in self._candidates(child) if self._extends(child, base)]
            further = {ancestor for base in sound for ancestor in self.ancestors(base)}
            self._bases[child] = [base for base in sound if base not in further]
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
        return self._narrows(field.shape, above.shape, set())

    def _narrows(self, narrow: Shape, wide: Shape, around: set[tuple[int, int]]) -> bool:
        """Whether the checker is sure to take `narrow` for `wide`. `around` is being compared."""
        narrow, wide = self._resolved(narrow), self._resolved(wide)
        if narrow in (wide, NEVER) or wide == ANY:
            return True
        if (id(narrow), id(wide)) in around:
            return False
        around = around | {(id(narrow), id(wide))}
        match narrow, wide:
            case Union(), _:
                return all(self._narrows(member, wide, around) for member in members_of(narrow))
            case _, Union():
                return any(self._narrows(narrow, member, around) for member in members_of(wide))
            case Const(value=value), Primitive():
                return self._narrows(Primitive(kind_of(value)), wide, around)
            case (Array(), Array(prefix=(), min_items=least, rest=rest)) if not (least and self._structural):
                return self._holds_only(narrow, rest, around)
            case (Map(), Map(patterns=(), rest=rest)):
                return self._holds_only(narrow, rest, around)
            case (Object() as child, Object() as base):
                return base in self.ancestors(child) or self._has_fields_of(child, base, around)
        return (narrow, wide) == (INTEGER, NUMBER)

    def _holds_only(self, container: Shape, wide: Shape, around: set[tuple[int, int]]) -> bool:
        if self._structural:
            return all(self._narrows(part, wide, around) for part in parts(container))
        return wide == ANY or set(parts(container)) == {wide}

    def _has_fields_of(self, child: Object, base: Object, around: set[tuple[int, int]]) -> bool:
        own = {field.key: field for field in child.fields}
        return (self._structural and self._may_extend(base, child)) and all(
            field.key in own
            and own[field.key].required >= field.required
            and self._narrows(own[field.key].shape, field.shape, around)
            for field in base.fields
        )

    def _resolved(self, shape: Shape) -> Shape:
        """In Python, a schema that lists properties but no type is a class like any other."""
        shape = self._model.resolved(shape)
        return shape if self._structural else own_object(shape) or shape
