"""How the objects of a model are used, which decides how TypeScript declares them."""

from collections import defaultdict
from collections.abc import Iterator

from specmill.generate.model.shapes import Map, Object, Shape, TypedModel, members_of


def passed_as_maps(model: TypedModel) -> set[Object]:
    """The objects that code will pass where any keys are allowed, which TypeScript refuses for an interface.

    An object that declares every field of another one is taken for a special case of it, as a request
    for one method is of the general request. Then its `params` must fit the other's map of any keys.
    """
    objects = [shape for shape in model.all_shapes() if isinstance(shape, Object)]
    declaring: dict[str, set[Object]] = defaultdict(set)
    for shape in objects:
        for field in shape.fields:
            declaring[field.key].add(shape)
    passed: set[Object] = set()
    for general in objects:
        maps = {field.key for field in general.fields if model.resolved(field.shape) == Map()}
        is_open = general.expects_other_keys and general.others == Map()
        if not (maps or is_open):
            continue
        special = set.intersection(*(declaring[field.key] for field in general.fields)) - {general}
        if is_open:
            passed |= special
        for field in (field for shape in special for field in shape.fields if field.key in maps):
            passed.update(_objects_in(model, field.shape))
    return {shape for shape in passed if not shape.expects_other_keys}


def _objects_in(model: TypedModel, shape: Shape) -> Iterator[Object]:
    for member in members_of(model.resolved(shape)):
        resolved = model.resolved(member)
        if isinstance(resolved, Object):
            yield resolved
        elif resolved is not member:
            yield from _objects_in(model, resolved)
