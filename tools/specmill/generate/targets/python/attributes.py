"""The attribute name of each key."""

import keyword
import re
from collections.abc import Collection, Sequence

from specmill.schema.names import Names, identifier_words

IMPORTED = ("Any", "Literal", "Union", "Field", "TypeAliasType")
"""The names that the classes take from other modules."""

_TAKEN_IN_A_CLASS = frozenset(
    {*keyword.kwlist, *IMPORTED, "bool", "dict", "float", "int", "list", "str", "Config", "mro", "register"}
    | {"construct", "copy", "from_orm", "json", "parse_file", "parse_obj", "parse_raw", "schema"}
    | {"schema_json", "update_forward_refs", "validate", "model_computed_fields", "model_config"}
    | {"model_construct", "model_copy", "model_dump", "model_dump_json", "model_extra", "model_fields"}
    | {"model_fields_set", "model_json_schema", "model_parametrized_name", "model_post_init"}
    | {"model_rebuild", "model_validate", "model_validate_json", "model_validate_strings"}
)
# Before a capital that follows a small letter or digit, and before the last capital of `HTTPServer`.
# The plural of an acronym, as in `URLs`, stays one word.
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s(?![a-z]))[a-z])")


def attribute_names(keys: Sequence[str], type_names: Collection[str], *, snake: bool) -> dict[str, str]:
    """For each key of one object, a name that no other key has. With `snake`, in Python's spelling."""

    def spelled(key: str) -> str:
        name = "_".join(identifier_words(key)) or "field"
        if snake:
            name = _WORD_BREAK.sub("_", name).lower()
        if not name.isidentifier():
            name = f"field_{name}"
        is_taken = (
            name in _TAKEN_IN_A_CLASS or name in type_names or (name == "object" and "Any" in type_names)
        )
        return f"{name}_" if is_taken else name

    names = Names(keys)
    wishes = {key: spelled(key) for key in keys}
    return {key: key if wish == key else names.claim(wish, f"{wish}_") for key, wish in wishes.items()}
